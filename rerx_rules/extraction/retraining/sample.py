"""The new rows, read as the old file declares them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from rerx_rules.engine.columns import Column, read_column
from rerx_rules.engine.decide import decide_table
from rerx_rules.engine.frames import column_named
from rerx_rules.engine.validity import find_faults
from rerx_rules.extraction.arrays import Floats, Mask, Rows
from rerx_rules.extraction.intake import read_dataset
from rerx_rules.extraction.preparing.dataset import Attribute, Dataset
from rerx_rules.extraction.retraining.evidence import as_evidence
from rerx_rules.extraction.retraining.guard import Guard
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError
from rerx_rules.language.walk import names_in
from rerx_rules.language.words import format_value

Report: TypeAlias = Callable[[str], None]

# More categories than this suggest names or identifiers, which should not be written into a rule file.
_MOST_NEW_CATEGORIES = 60
_DIRECTIONS = {"never worsens with": 1, "never improves with": -1}


@dataclass(frozen=True)
class Sample:
    """The valid rows. The attributes of `data` are those that a new condition may test, and its weights evidence."""

    data: Dataset
    weights: Floats
    """As an extraction counts them in `seen`."""

    def truths(self, policy: n.Policy, conditions: Sequence[n.Expression]) -> Mask:
        """A row for each condition."""
        truths = np.zeros((len(conditions), len(self.weights)), bool)
        for rows, evaluator in decide_table(policy, self.data.frame).blocks(conditions):
            for truth, condition in zip(truths, conditions, strict=True):
                truth[rows] = evaluator.where(condition)
        return truths

    def declaring(self, policy: n.Policy, conditions: Sequence[n.Expression]) -> n.Policy:
        """With the inputs that `conditions` newly use. They are optional if there are tests, which leave them out."""
        wanted = set(names_in(*conditions)) - {item.name for item in policy.inputs}
        added = [attribute.declaration() for attribute in self.data.attributes if attribute.name in wanted]
        if any(isinstance(promise, n.Example) for promise in policy.promises):
            added = [replace(item, optional=True) for item in added]
        return replace(policy, inputs=(*policy.inputs, *added))


def widened(policy: n.Policy, frame: pd.DataFrame, guard: Guard, report: Report) -> n.Policy:
    """Admits new categories and newly missing values. A range or a type is a deliberate limit, and stays."""
    for place, item in enumerate(policy.inputs):
        column = read_column(column_named(frame, item.name), item.kind)
        for widen in (_with_new_categories, _with_missing):
            wider, change = widen(policy.inputs[place], column)
            if wider == policy.inputs[place]:
                continue
            trial = replace(policy, inputs=(*policy.inputs[:place], wider, *policy.inputs[place + 1 :]))
            objection = guard.objection(trial)
            report(f"Not made: {change}; {objection}." if objection else f"Changed: {change}.")
            policy = policy if objection else trial
    return policy


def _with_missing(item: n.Input, column: Column) -> tuple[n.Input, str]:
    count = np.count_nonzero(column.missing() if column.wrong is None else column.missing() & ~column.wrong)
    change = f"input `{item.name}` becomes optional, since it is missing in {count:,} of the rows"
    return replace(item, optional=item.optional or bool(count)), change


def _with_new_categories(item: n.Input, column: Column) -> tuple[n.Input, str]:
    if item.allowed is None:
        return item, ""
    rows = find_faults(item, column) & ~find_faults(replace(item, allowed=None), column) & ~column.missing()
    new = _values_in(column, rows)
    if len(new) > _MOST_NEW_CATEGORIES:
        raise DataError(
            f"column `{item.name}` has {len(new):,} values that the old file does not list, such as "
            f"{format_value(new[0])}; if they are categories, add them to its declaration or remove the list"
        )
    change = f"input `{item.name}` admits {', '.join(map(format_value, new))}, found in {rows.sum():,} of the rows"
    return replace(item, allowed=(*item.allowed, *new)), change


def _values_in(column: Column, rows: Mask) -> list[n.Value]:
    found = set(np.unique(column.widened().values[rows]).tolist())
    return sorted(found if column.categories is None else (k for k, code in column.categories.items() if code in found))


def valid_sample(policy: n.Policy, data: Dataset, categorical: Sequence[str], report: Report) -> Sample:
    """`data` has every row, and no attributes yet."""
    decisions = decide_table(policy, data.frame, strict=False)
    if invalid := decisions.invalid_rows:
        inputs = ", ".join(f"`{name}` ({count:,})" for name, count in invalid.by_input.most_common())
        report(f"Left out: {invalid.count:,} of the rows, which break the declaration of {inputs}.")
    rows = np.flatnonzero(decisions.valid)
    if len(np.unique(data.labels[rows])) < 2:
        cause = f"; {invalid.count:,} rows break the declaration of {inputs}" if invalid else ""
        raise DataError(f"retraining needs valid rows of at least two classes{cause}")
    frame, labels, weights = data.frame.iloc[rows], data.labels[rows], data.weights[rows]
    trends = [promise for promise in policy.promises if isinstance(promise, n.TrendAssertion)]
    attributes = [
        _declared(item, decisions.columns[item.name].rows(rows), {t.trend for t in trends if t.input.name == item.name})
        for item in policy.inputs
    ]
    others = frame.drop(columns=[item.name for item in (*policy.inputs, *policy.definitions)], errors="ignore")
    attributes += _undeclared(others, labels, [name for name in categorical if name in others])
    usable = tuple(filter(None, attributes))
    return Sample(replace(data, frame=frame, attributes=usable, labels=labels, weights=as_evidence(weights)), weights)


def _declared(item: n.Input, column: Column, trends: set[n.Trend]) -> Attribute | None:
    """Nothing for an input that no new condition may test."""
    values = np.where(column.missing(), np.nan, column.values).astype(np.float64)
    special = {code: values == code for code in item.special}
    values[np.isin(values, item.special)] = np.nan
    present = ~np.isnan(values)
    if "ignores" in trends or len(trends) > 1 or not present.any():
        return None
    direction = sum(_DIRECTIONS[trend] for trend in trends)
    if column.categories is None and item.allowed is None:
        return Attribute(item.name, item.type, values, None, special, direction)
    levels = sorted({*_values_in(column, present), *(item.allowed or ())} - set(item.special))
    codes: Mapping[n.Value, object] = column.categories or {level: level for level in levels}
    places = {codes[level]: place for place, level in enumerate(levels) if level in codes}
    values[present] = pd.Series(values[present]).map(places)
    return Attribute(item.name, item.type, values, tuple(levels), special, direction)


def _undeclared(frame: pd.DataFrame, labels: Rows, categorical: Sequence[str]) -> list[Attribute]:
    if not frame.notna().any(axis=None):
        return []
    data = read_dataset(frame.reset_index(drop=True), labels, categorical=categorical)
    # Reading may put the rows in another order.
    order = np.argsort(data.frame.index)
    usable = (each for each in data.attributes if len(each.codes) <= _MOST_NEW_CATEGORIES)
    return [replace(each, values=each.values[order]) for each in usable]
