"""What a policy does with an unknown row, as formulas."""

from functools import cached_property
from typing import NamedTuple

from rerx_rules.analysis.solver.doubles import Double
from rerx_rules.analysis.solver.logic import Formula, key_of
from rerx_rules.analysis.solver.prover import Prover
from rerx_rules.analysis.solver.rows import SymbolicRow
from rerx_rules.language import nodes as n
from rerx_rules.language.kinds import kind_of, kinds_of_names
from rerx_rules.language.walk import Arm, flatten

_COUNT_COMPARATORS = {"at least": ">=", "at most": "<=", "exactly": "="}


class Amount(NamedTuple):
    double: Double
    present: Formula


class Truth(NamedTuple):
    true: Formula
    false: Formula


class SymbolicExpressions:
    """The expressions over a policy's inputs and definitions."""

    def __init__(self, policy: n.Policy, row: SymbolicRow) -> None:
        self._row, self._logic, self._arithmetic = row, row.prover.logic, row.prover.arithmetic
        self._inputs = {item.name: item for item in policy.inputs}
        self._kinds = kinds_of_names(policy)
        self._amounts: dict[n.Expression, Amount] = {}
        self._truths: dict[n.Expression, Truth] = {}
        for definition in policy.definitions:
            name = n.Name(definition.name)
            if isinstance(definition, n.Let) and self._kinds[definition.name] == "boolean":
                self._truths[name] = self.truth(definition.value)
                continue
            amount = self.amount(definition.value) if isinstance(definition, n.Let) else self._score(definition)
            # With a term of its own, it is not expanded again at each use.
            self._arithmetic.term(amount.double)
            self._amounts[name] = amount

    def truth(self, condition: n.Expression) -> Truth:
        if (truth := self._truths.get(condition)) is None:
            truth = self._truths[condition] = self._truth(condition)
        return truth

    def amount(self, expression: n.Expression) -> Amount:
        if (amount := self._amounts.get(expression)) is None:
            amount = self._amounts[expression] = self._amount(expression)
        return amount

    def identity(self, value: n.Expression) -> object:
        """Equal for two verdicts' values, of any policies on this row, that are computed alike."""
        return value if isinstance(value, n.Text) else (self.amount(value).double, key_of(self.amount(value).present))

    def _score(self, score: n.Score) -> Amount:
        arithmetic = self._arithmetic
        total = arithmetic.constant(score.start)
        for line in score.lines:
            options = [arithmetic.constant(line.change), arithmetic.constant(0)]
            total = arithmetic.operation("+", total, arithmetic.choice([self.truth(line.condition).true], options))
        return Amount(total, self._logic.true)

    def _amount(self, e: n.Expression) -> Amount:
        logic, arithmetic = self._logic, self._arithmetic
        match e:
            case n.Number():
                return Amount(arithmetic.constant(e.value), logic.true)
            case n.Name():
                return Amount(self._itself(e).double, self._row.cells[e.name].is_ordinary(self._inputs[e.name]))
            case n.Negate():
                double, present = self.amount(e.operand)
                return Amount(arithmetic.operation("*", arithmetic.constant(-1), double), present)
            case n.Fill():
                double, present = self.amount(e.operand)
                return Amount(arithmetic.choice([present], [double, arithmetic.constant(e.fallback)]), logic.true)
            case n.Arithmetic():
                result, present = self.amount(e.operands[0])
                needs = [present]
                for sign, operand in zip(e.operators, e.operands[1:], strict=True):
                    double, present = self.amount(operand)
                    needs += [
                        present,
                        *([arithmetic.compare(double, "!=", arithmetic.constant(0))] if sign == "/" else []),
                    ]
                    result = arithmetic.operation(sign, result, double)
                return Amount(result, logic.all(needs))
        raise TypeError(f"not a number: {e}")

    def _itself(self, e: n.Expression) -> Amount:
        """An operand of `=`, `!=`, `in` or `is missing` as a number, where a special code is an ordinary value."""
        logic, arithmetic = self._logic, self._arithmetic
        kind = kind_of(e, self._kinds)
        if isinstance(e, n.Boolean):
            return Amount(arithmetic.constant(float(e.value)), logic.true)
        if kind == "boolean":
            truth = self.truth(e)
            return Amount(
                arithmetic.choice([truth.true], [arithmetic.constant(1), arithmetic.constant(0)]), logic.any(truth)
            )
        if isinstance(e, n.Text):
            return Amount(arithmetic.constant(self._row.code_of(e.value)), logic.true)
        if isinstance(e, n.Name) and e.name in self._inputs:
            cell = self._row.cells[e.name]
            double = cell.code if kind == "text" else cell.double
            assert double is not None
            return Amount(double, cell.is_kind[kind])
        return self.amount(e)

    def _when_present(self, holds: Formula, *amounts: Amount) -> Truth:
        present = [amount.present for amount in amounts]
        return Truth(self._logic.all([*present, holds]), self._logic.all([*present, self._logic.not_(holds)]))

    def _truth(self, e: n.Expression) -> Truth:
        logic, arithmetic = self._logic, self._arithmetic
        match e:
            case n.Boolean():
                return self._when_present(logic.constant(e.value))
            case n.Name():
                cell = self._row.cells[e.name]
                return Truth(
                    *(logic.all([cell.is_kind["boolean"], cell.is_one_of([value])]) for value in (True, False))
                )
            case n.Compare():
                left, right = map(self._itself if e.operator in ("=", "!=") else self.amount, (e.left, e.right))
                return self._when_present(arithmetic.compare(left.double, e.operator, right.double), left, right)
            case n.In():
                operand = self._itself(e.operand)
                found = logic.any([arithmetic.compare(operand.double, "=", self._itself(m).double) for m in e.members])
                return self._when_present(logic.not_(found) if e.negated else found, operand)
            case n.IsMissing():
                present = self._itself(e.operand).present
                return self._when_present(present if e.negated else logic.not_(present))
            case n.Not():
                return Truth(*self.truth(e.operand)[::-1])
            case n.And() | n.Or():
                trues, falses = zip(*map(self.truth, e.operands), strict=True)
                if isinstance(e, n.And):
                    return Truth(logic.all(trues), logic.any(falses))
                return Truth(logic.any(trues), logic.all(falses))
            case n.Count():
                count = self._score(n.Score("", 0.0, tuple(n.ScoreLine("add", 1.0, member) for member in e.operands)))
                return self._when_present(
                    arithmetic.compare(count.double, _COUNT_COMPARATORS[e.quantifier], arithmetic.constant(e.count))
                )
        raise TypeError(f"not a condition: {e}")


class SymbolicPolicy:
    """The lists run parallel to `arms`. Only a valid row reaches an arm."""

    def __init__(self, policy: n.Policy, row: SymbolicRow, expressions: SymbolicExpressions | None = None) -> None:
        self.policy, self.row, self.prover, self.logic = policy, row, row.prover, row.prover.logic
        self.expressions = expressions or SymbolicExpressions(policy, row)
        self.arms: tuple[Arm, ...] = flatten(policy)

    @classmethod
    def over_valid_rows(cls, policy: n.Policy, prover: Prover) -> "SymbolicPolicy":
        return cls(policy, SymbolicRow(prover, [policy.inputs]))

    def variant(self, policy: n.Policy) -> "SymbolicPolicy":
        """Another policy on the same row. What the two have in common gives the same formulas."""
        alike = (policy.inputs, policy.definitions) == (self.policy.inputs, self.policy.definitions)
        return SymbolicPolicy(policy, self.row, self.expressions if alike else None)

    def true(self, condition: n.Expression) -> Formula:
        return self.expressions.truth(condition).true

    def false(self, condition: n.Expression) -> Formula:
        return self.expressions.truth(condition).false

    @cached_property
    def valid(self) -> Formula:
        return self.logic.named(
            self.logic.all([self.row.cells[item.name].satisfies(item) for item in self.policy.inputs])
        )

    @cached_property
    def matches(self) -> list[Formula]:
        """The arm's conditions are true, whatever comes before it."""
        return [self.logic.named(self.logic.all(map(self.true, arm.conditions))) for arm in self.arms]

    @cached_property
    def misses(self) -> list[Formula]:
        return [self.logic.not_(match) for match in self.matches]

    @cached_property
    def reached(self) -> list[Formula]:
        """No earlier arm matches. It has one more entry than there are arms."""
        reached = [self.valid]
        for miss in self.misses:
            reached.append(self.logic.named(self.logic.all([reached[-1], miss])))
        return reached

    @cached_property
    def fires(self) -> list[Formula]:
        return [self.logic.all(pair) for pair in zip(self.reached, self.matches, strict=False)]

    @property
    def undecided(self) -> Formula:
        """The row is valid and no arm fires."""
        return self.reached[-1]

    def gives(self, outcome: str) -> Formula:
        ways = [fires for arm, fires in zip(self.arms, self.fires, strict=True) if arm.verdict.value == n.Text(outcome)]
        return self.logic.any([*ways, *([self.logic.not_(self.valid)] if self.policy.invalid == outcome else [])])

    @cached_property
    def amount(self) -> Amount:
        """The outcome as a number, which only a regression has."""
        arithmetic, invalid = self.prover.arithmetic, self.policy.invalid
        if self.policy.outcomes is not None:
            return Amount(arithmetic.constant(0), self.logic.false)
        fallback = Amount(arithmetic.constant(float(invalid or 0)), self.logic.constant(invalid is not None))
        amounts = [*(self.expressions.amount(arm.verdict.value) for arm in self.arms), fallback]
        guards = [*self.fires, self.logic.not_(self.valid)]
        present = self.logic.any([self.logic.all([g, a.present]) for g, a in zip(guards, amounts, strict=True)])
        return Amount(arithmetic.choice(self.fires, [amount.double for amount in amounts]), present)

    def ranks_above(self, other: "SymbolicPolicy") -> Formula:
        """Whether this gives an outcome earlier in the list than the other does. No outcome comes last."""
        logic, ways = self.logic, []
        other_is_as_good = logic.false
        for outcome in self.policy.outcomes or ():
            other_is_as_good = logic.any([other_is_as_good, other.gives(outcome)])
            ways.append(logic.all([self.gives(outcome), logic.not_(other_is_as_good)]))
        return logic.any(ways)

    def outcome_differs(self, other: "SymbolicPolicy") -> Formula:
        logic, (mine, theirs) = self.logic, (self.amount, other.amount)
        outcomes = dict.fromkeys([*(self.policy.outcomes or ()), *(other.policy.outcomes or ())])
        unequal = logic.all([mine.present, self.prover.arithmetic.compare(mine.double, "!=", theirs.double)])
        ways = [logic.differ(self.gives(outcome), other.gives(outcome)) for outcome in outcomes]
        return logic.any([*ways, logic.differ(mine.present, theirs.present), unequal])


def hiding_arms(symbolic: SymbolicPolicy, index: int) -> list[int]:
    """For an arm that never fires, earlier arms that between them match all its rows; none if it matches no row."""
    if not symbolic.prover.possible(symbolic.valid, symbolic.matches[index]):
        return []
    return symbolic.prover.minimal([symbolic.valid, symbolic.matches[index]], symbolic.misses[:index])
