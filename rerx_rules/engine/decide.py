"""Deciding a whole table."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rerx_rules.engine.columns import Codes, Column, Floats, Mask, read_column
from rerx_rules.engine.evaluator import Evaluator
from rerx_rules.engine.validity import InvalidRows, describe_fault, find_faults
from rerx_rules.language import nodes as n
from rerx_rules.language.columns import result_columns
from rerx_rules.language.errors import DataError, InvalidRowError, InvalidRowsWarning, did_you_mean
from rerx_rules.language.kinds import kinds_of_names
from rerx_rules.language.walk import Arm, flatten, names_behind, names_in, rule_expressions


def decide(policy: n.Policy, data: pd.DataFrame, *, keep: Sequence[str] = (), show: Sequence[str] = ()) -> pd.DataFrame:
    """The `outcome` and deciding `rule` of each row, on the data's index.

    `keep` copies columns of the data in front, and `show` adds scores and definitions behind.
    """
    return decide_table(policy, data).to_frame(keep=keep, show=show)


@dataclass(frozen=True)
class Decisions:
    """`arm` holds each row's place in `arms`; the two places after the last mean that no rule fired, and invalid."""

    policy: n.Policy
    data: pd.DataFrame
    columns: dict[str, Column]
    arms: tuple[Arm, ...]
    arm: Codes
    numbers: Floats | None
    invalid_rows: InvalidRows

    @property
    def valid(self) -> Mask:
        return self.arm <= len(self.arms)

    def evaluator(self, *names: str) -> Evaluator:
        """An evaluator over all the rows that knows these definitions."""
        return Evaluator(self.policy, self.columns, len(self.arm), names_behind(self.policy, names))

    def outcomes(self) -> Any:
        if self.policy.outcomes is None:
            return self.numbers
        codes: dict[object, int] = {outcome: code for code, outcome in enumerate(self.policy.outcomes)}
        given = [arm.verdict.value.value for arm in self.arms if isinstance(arm.verdict.value, n.Text)]
        return self._categorical(
            [codes.get(value, -1) for value in [*given, None, self.policy.invalid]], self.policy.outcomes
        )

    def rules(self) -> pd.Categorical:
        count = len(self.arms)
        return self._categorical([*range(count), -1, count], [*(arm.name for arm in self.arms), n.INVALID_RULE])

    def shown(self, name: str) -> Any:
        """A score or definition on every row; missing on the invalid ones."""
        evaluator = self.evaluator(name)
        if kinds_of_names(self.policy)[name] == "number":
            return np.where(self.valid, evaluator.number(n.Name(name)), np.nan)
        true, false = evaluator.where(n.Name(name)), evaluator.where(n.Name(name), truth=False)
        return pd.arrays.BooleanArray(true.copy(), ~((true | false) & self.valid))

    def to_frame(self, *, keep: Sequence[str] = (), show: Sequence[str] = ()) -> pd.DataFrame:
        names = result_columns(self.policy, keep, show)
        kept = [column_named(self.data, name).array.copy() for name in keep]
        arrays = [*kept, self.outcomes(), self.rules(), *map(self.shown, show)]
        return pd.DataFrame(dict(zip(names, arrays, strict=True)), index=self.data.index, copy=False)

    def warn_of_invalid_rows(self, opening: str = "") -> None:
        if self.invalid_rows:
            warnings.warn(opening + self.invalid_rows.message, InvalidRowsWarning, stacklevel=3)

    def _categorical(self, code_of_arm: list[int], categories: Sequence[str]) -> pd.Categorical:
        codes = np.array(code_of_arm, np.min_scalar_type(-len(categories) - 1)).take(self.arm)
        return pd.Categorical.from_codes(codes, categories=list(categories), validate=False)


def decide_table(policy: n.Policy, data: pd.DataFrame, *, strict: bool = True) -> Decisions:
    """Unless `strict`, an invalid row of a policy with no `invalid` item has no outcome, as in SQL."""
    if not isinstance(data, pd.DataFrame):
        raise DataError(f"the data must be a DataFrame with the policy's inputs as columns, not {type(data).__name__}")
    columns = {item.name: read_column(column_named(data, item.name), item.kind) for item in policy.inputs}
    invalid, invalid_rows = _validate(policy, data, columns, strict)
    arms = flatten(policy)
    evaluator = Evaluator(policy, columns, len(data), names_behind(policy, names_in(*rule_expressions(policy))))
    arm = np.zeros(len(data), np.min_scalar_type(len(arms) + 1))
    undecided = np.ones(len(data), bool)
    # Counting the arms that a row gets past finds its own without scattered writes.
    for matched in arm_matches(policy, evaluator):
        np.greater(undecided, matched, out=undecided)
        arm += undecided
    arm[invalid] = len(arms) + 1
    numbers = _regress(policy, arms, arm, evaluator) if policy.outcomes is None else None
    return Decisions(policy, data, columns, arms, arm, numbers, invalid_rows)


def arm_matches(block: n.Policy | n.Block, evaluator: Evaluator, within: Mask | None = None) -> Iterator[Mask]:
    """For each arm in order, the rows that meet its conditions, whether or not an earlier arm takes them."""
    for rule in block.rules:
        matched = evaluator.where(rule.condition)
        matched = matched if within is None else matched & within
        if isinstance(rule.result, n.Block):
            yield from arm_matches(rule.result, evaluator, matched)
        else:
            yield matched
    if block.otherwise is not None:
        yield np.ones(evaluator.size, bool) if within is None else within


def _regress(policy: n.Policy, arms: tuple[Arm, ...], arm: Codes, evaluator: Evaluator) -> Floats:
    numbers = np.full(evaluator.size, np.nan)
    for index, each in enumerate(arms):
        np.copyto(numbers, evaluator.number(each.verdict.value), where=arm == index)
    numbers[arm > len(arms)] = policy.invalid
    return numbers


def column_named(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data.columns:
        raise DataError(f"the data has no column `{name}`{did_you_mean(name, map(str, data.columns))}")
    if isinstance(series := data[name], pd.DataFrame):
        raise DataError(f"the data has more than one column named `{name}`")
    return series


def _validate(
    policy: n.Policy, data: pd.DataFrame, columns: dict[str, Column], strict: bool
) -> tuple[Mask, InvalidRows]:
    invalid = np.zeros(len(data), bool)
    by_input: Counter[str] = Counter()
    for item in policy.inputs:
        faults = find_faults(item, columns[item.name])
        if count := int(np.count_nonzero(faults)):
            by_input[item.name] = count
            invalid |= faults
    if strict and by_input and policy.invalid is None:
        row = int(invalid.argmax())
        item = next(item for item in policy.inputs if find_faults(item, columns[item.name])[row])
        fault = describe_fault(item, columns[item.name], row, data[item.name].iloc[[row]].tolist()[0])
        raise InvalidRowError(f"row {data.index[row]}, {fault}; an `invalid` item would give such rows an outcome")
    return invalid, InvalidRows(int(np.count_nonzero(invalid)), by_input)
