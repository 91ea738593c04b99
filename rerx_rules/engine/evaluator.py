"""Expressions over arrays of rows."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, assert_never

import numpy as np

from rerx_rules.engine.columns import Codes, Column, Floats, Mask, is_in
from rerx_rules.language import nodes as n
from rerx_rules.language.build import negation
from rerx_rules.language.kinds import kind_of, kinds_of_names
from rerx_rules.language.operators import COMPARISONS, COUNT_COMPARATORS, ORDERINGS
from rerx_rules.language.walk import children, definition_expressions, descendants, names_behind, names_in

# Small enough for a block's columns to stay in the cache, and large enough for Python's share to be slight.
BLOCK_ROWS = 2**16


def _divide(dividend: Any, divisor: Any) -> Any:
    is_zero = divisor == 0
    return dividend / (np.where(is_zero, np.nan, divisor) if is_zero.any() else divisor)


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
}


class Program:
    """What evaluating some of a policy's expressions needs, worked out once for all blocks of rows."""

    def __init__(self, policy: n.Policy, expressions: Sequence[n.Expression]) -> None:
        self.kinds = kinds_of_names(policy)
        self.special = {item.name: item.special for item in policy.inputs}
        self.needed = names_behind(policy, names_in(*expressions))
        self.definitions = [definition for definition in policy.definitions if definition.name in self.needed]
        defined = [part for definition in self.definitions for part in definition_expressions(definition)]
        # Holding the expressions keeps their ids from being given to others.
        self._uses: dict[n.Expression, list[n.Expression]] = {}
        for part in descendants(*defined, *expressions):
            if children(part):
                self._uses.setdefault(part, []).append(part)
        self.shared = {id(use): id(uses[0]) for uses in self._uses.values() if len(uses) > 1 for use in uses}
        """From the id of each expression written more than once to a key for them all."""


class Evaluator:
    """A condition is asked where it is true, or where it is false; elsewhere it is unknown. NaN is a missing number.

    Results may be shared, so callers must not write to them.
    """

    def __init__(self, program: Program, columns: Mapping[str, Column], size: int) -> None:
        self.size = size
        self._program, self._kinds = program, program.kinds
        self._columns = {name: column.widened() for name, column in columns.items() if name in program.needed}
        self._numbers: dict[str | int, Floats] = {}
        self._truths: dict[tuple[str | int, bool], Mask] = {}
        self._compared: dict[n.Expression, Column] = {}
        # In file order, so that a long chain of definitions needs no recursion.
        for definition in program.definitions:
            self._define(definition)

    def on_rows(self, rows: Codes) -> "Evaluator":
        return Evaluator(self._program, {name: column.rows(rows) for name, column in self._columns.items()}, len(rows))

    def add_column(self, name: str, column: Column) -> None:
        self._columns[name] = column

    def number(self, expression: n.Expression) -> Floats:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._quantity(expression), self.size)

    def where(self, condition: n.Expression, truth: bool = True) -> Mask:
        with np.errstate(all="ignore"):
            return self._where(condition, truth)

    def _define(self, definition: n.Definition) -> None:
        if isinstance(definition, n.Score):
            total = np.full(self.size, definition.start)
            for line in definition.lines:
                total += self.where(line.condition) * line.change
            self._numbers[definition.name] = total
        elif self._kinds[definition.name] == "number":
            self._numbers[definition.name] = self.number(definition.value)
        else:
            for truth in (True, False):
                self._truths[definition.name, truth] = self.where(definition.value, truth)

    def _quantity(self, e: n.Expression) -> Any:
        if (key := self._program.shared.get(id(e))) is None:
            return self._compute(e)
        if key not in self._numbers:
            self._numbers[key] = self._compute(e)
        return self._numbers[key]

    def _where(self, e: n.Expression, truth: bool) -> Mask:
        if (key := self._program.shared.get(id(e))) is None:
            return self._test(e, truth)
        if (key, truth) not in self._truths:
            self._truths[key, truth] = self._test(e, truth)
        return self._truths[key, truth]

    def _compute(self, e: n.Expression) -> Any:
        match e:
            case n.Number():
                return np.float64(e.value)
            case n.Name():
                if e.name not in self._numbers:
                    values, codes = self._columns[e.name].values, self._program.special[e.name]
                    self._numbers[e.name] = np.where(is_in(values, codes), np.nan, values) if codes else values
                return self._numbers[e.name]
            case n.Negate():
                return -self._quantity(e.operand)
            case n.Fill():
                values = self._quantity(e.operand)
                return np.where(np.isnan(values), e.fallback, values)
            case n.Arithmetic():
                result = self._quantity(e.operands[0])
                for sign, operand in zip(e.operators, e.operands[1:], strict=True):
                    result = _ARITHMETIC[sign](result, self._quantity(operand))
                return result
            case n.Text() | n.Boolean() | n.Compare() | n.In() | n.IsMissing() | n.Not() | n.And() | n.Or() | n.Count():
                raise TypeError(f"not a number: {e}")
            case _:
                assert_never(e)

    def _test(self, e: n.Expression, truth: bool) -> Mask:
        match e:
            case n.Compare(operator="=" | "!="):
                return self._equal(e.left, e.right, truth == (e.operator == "="))
            case n.Compare() if not truth:
                return self._test(negation(e), True)
            case n.Compare():
                return self._full(ORDERINGS[e.operator](self._quantity(e.left), self._quantity(e.right)))
            case n.And() | n.Or():
                join = operator.and_ if isinstance(e, n.And) == truth else operator.or_
                result = self._where(e.operands[0], truth)
                for operand in e.operands[1:]:
                    result = join(result, self._where(operand, truth))
                return result
            case n.In():
                return self._member(e.operand, e.values, truth != e.negated)
            case n.IsMissing():
                missing = self._tested(e.operand).missing()
                return missing if truth != e.negated else ~missing
            case n.Not():
                return self._where(e.operand, not truth)
            case n.Name():
                return (
                    self._full(self._columns[e.name].values == int(truth))
                    if e.name in self._columns
                    else self._truths[e.name, truth]
                )
            case n.Count():
                count = np.zeros(self.size, np.min_scalar_type(len(e.operands) + 1))
                for operand in e.operands:
                    count += self._where(operand, True)
                compare = COMPARISONS[COUNT_COMPARATORS[e.quantifier]]
                holds: Mask = compare(count, min(e.count, len(e.operands) + 1))
                return holds if truth else ~holds
            case n.Boolean():
                return np.full(self.size, e.value == truth)
            case n.Number() | n.Text() | n.Negate() | n.Arithmetic() | n.Fill():
                raise TypeError(f"not a condition: {e}")
            case _:
                assert_never(e)

    def _full(self, result: Any) -> Mask:
        return result if np.ndim(result) else np.full(self.size, result)

    def _tested(self, e: n.Expression) -> Column:
        """An operand of `=`, `!=`, `in` or `is missing`, where an input's special codes are themselves."""
        if isinstance(e, n.Name) and e.name in self._columns:
            return self._columns[e.name]
        if isinstance(e, n.Text):
            return Column(np.zeros(self.size, np.int8), {e.value: 0})
        if kind_of(e, self._kinds) == "number":
            return Column(self.number(e))
        # This takes both truths, so without a memory nested equalities of conditions would take exponential time.
        if e not in self._compared:
            codes = self._where(e, True) * np.int8(2) + self._where(e, False) - np.int8(1)
            self._compared[e] = Column(codes, {False: 0, True: 1})
        return self._compared[e]

    def _member(self, operand: n.Expression, values: Iterable[n.Value], inside: bool) -> Mask:
        column = self._tested(operand)
        codes = column.categories
        found = is_in(column.values, [*values] if codes is None else [codes[v] for v in values if v in codes])
        return found if inside else ~(found | column.missing())

    def _equal(self, left: n.Expression, right: n.Expression, equal: bool) -> Mask:
        if isinstance(right, n.Constant):
            return self._member(left, [right.value], equal)
        one, other = self._tested(left), self._tested(right)
        values = other.values
        if one.categories is not None and other.categories is not None:
            no_match = len(one.categories)
            values = np.array([*(one.categories.get(level, no_match) for level in other.categories), no_match])[values]
        same: Mask = one.values == values
        return same if equal else ~(same | one.missing() | other.missing())
