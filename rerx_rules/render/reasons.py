"""The order of reasons, worked out once as arithmetic that every back end can do.

Each possible reason gets a whole-number key on each row, or `ABSENT`. A row's reasons are those with the lowest keys.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from rerx_rules.language import nodes as n
from rerx_rules.language.build import all_of, any_of, conjuncts
from rerx_rules.language.errors import RerxError
from rerx_rules.language.limits import LARGE_REASONS, MAX_REASON_TERMS
from rerx_rules.language.rewrite import unused_name
from rerx_rules.language.walk import Arm, children, definition_expressions, descendants, flatten, names_in
from rerx_rules.render.reason_scores import MOST_UNITS, Characteristic, Scorecards
from rerx_rules.render.reason_wording import NO_APPROVAL, ReasonWording

ABSENT = 2.0**52
_LEAST_TERMS_PER_PART = 5
"""Two to name the default, two to name the nearest approval, and one for the part."""


class Option(NamedTuple):
    condition: n.Expression
    value: n.Expression


@dataclass
class Least:
    """The least value among the options whose condition is true, or `ABSENT`."""

    name: str
    options: list[Option] = field(default_factory=list)


@dataclass(frozen=True)
class Reason:
    text: str
    inputs: tuple[str, ...]


def require_adverse(policy: n.Policy) -> None:
    if not policy.adverse:
        example = f'such as `adverse "{policy.outcomes[-1]}"`' if policy.outcomes else "which a regression cannot have"
        raise RerxError(f"reasons are given for adverse outcomes, and the policy has none; it needs an item {example}")


class ReasonPlan:
    """For a valid row with an adverse outcome, `keys[i]` ranks `reasons[i]`, and is `i` modulo their number.

    The key of a reason that applies is below `key_limit`.

    `policy` is the original with more definitions, and with `arm`, `helpers` and `keys` declared as inputs.
    """

    def __init__(self, policy: n.Policy) -> None:
        require_adverse(policy)
        self._source, self._wording, self._arms = policy, ReasonWording(policy), flatten(policy)
        self._terms = 0
        self._behind = {item.name: {item.name} for item in policy.inputs}
        for definition in policy.definitions:
            self._behind[definition.name] = self._names_behind(*definition_expressions(definition))
            if isinstance(definition, n.Score):
                self._behind[definition.name].add(definition.name)
        self._order = {name: place for place, name in enumerate(self._behind)}
        self._scores = {each.name: each for each in policy.definitions if isinstance(each, n.Score)}
        self._taken = set(self._behind)
        self._definitions: list[n.Definition] = []
        self._routes: dict[str, list[tuple[n.Expression, n.Expression]]] = {}
        self._inputs: dict[str, dict[str, None]] = {}
        self._score_places: dict[str, Least] = {}
        self._losses: dict[str, list[tuple[Characteristic, n.Name]]] = {}
        self._places = 0
        self.helpers: list[Least] = []
        self.arm = Least(self._name("arm"))
        for index, arm in enumerate(self._arms):
            self.arm.options.append(Option(self._counted(all_of(arm.conditions)), _number(index)))
        self._cards = Scorecards(policy, self._inputs_of)
        self.adverse_arms = [index for index, arm in enumerate(self._arms) if self._is_adverse(arm)]
        self._approving = [i for i, arm in enumerate(self._arms) if not arm.is_default and not self._is_adverse(arm)]
        self._approvals = [self._arms[index] for index in self._approving]
        self._foresee_nearest()
        for index in self.adverse_arms:
            self._add_arm(index, self._arms[index])
        for score in self._scores.values():
            if score.name in self._score_places:
                self._add_score(score)
        self.reasons = [Reason(text, tuple(inputs)) for text, inputs in self._inputs.items()]
        self.keys = [self._key(index, routes) for index, routes in enumerate(self._routes.values())]
        self.key_limit = (self._places + 1) * MOST_UNITS * max(len(self.keys), 2)
        self.invalid = [Reason(self._wording.invalid(item), (item.name,)) for item in policy.inputs]
        self.policy = replace(
            policy,
            inputs=(*policy.inputs, *(n.Input(each.name, "number") for each in (self.arm, *self.helpers, *self.keys))),
            definitions=(*policy.definitions, *self._definitions),
        )

    def _name(self, stem: str) -> str:
        self._taken.add(name := unused_name(f"{stem} {len(self._taken)}", self._taken))
        return name

    def _is_adverse(self, arm: Arm) -> bool:
        return isinstance(arm.verdict.value, n.Text) and arm.verdict.value.value in self._source.adverse

    def _spend(self, terms: int) -> None:
        self._terms += terms
        if self._terms > MAX_REASON_TERMS:
            raise RerxError("; ".join(LARGE_REASONS))

    def _foresee_nearest(self) -> None:
        """Refuses at once where comparing defaults with the approvals above them is sure to take too many terms."""
        parts = [0, *accumulate(len(_parts(approval)) for approval in self._approvals)]
        bare = [i for i in self.adverse_arms if self._arms[i].is_default and self._arms[i].verdict.because is None]
        if _LEAST_TERMS_PER_PART * sum(parts[bisect_left(self._approving, i)] for i in bare) > MAX_REASON_TERMS:
            raise RerxError("; ".join(LARGE_REASONS))

    def _counted(self, condition: n.Expression) -> n.Expression:
        self._spend(sum(not children(part) for part in descendants(condition)))
        return condition

    def _names_behind(self, *expressions: n.Expression) -> set[str]:
        """The inputs and scores that the expressions test, themselves or through definitions."""
        behind: set[str] = set().union(*(self._behind[name] for name in names_in(*expressions)))
        self._spend(len(behind))
        return behind

    def _inputs_of(self, *expressions: n.Expression) -> tuple[str, ...]:
        names = (name for name in self._names_behind(*expressions) if name not in self._scores)
        return tuple(sorted(names, key=self._order.__getitem__))

    def _scores_of(self, expression: n.Expression) -> list[str]:
        names = (name for name in self._names_behind(expression) if name in self._scores)
        return sorted(names, key=self._order.__getitem__)

    def _next_place(self) -> n.Number:
        self._places += 1
        return _number(self._places * MOST_UNITS)

    def _offer(self, text: str, inputs: Iterable[str], when: n.Expression, rank: n.Expression | None = None) -> None:
        self._routes.setdefault(text, []).append((self._counted(when), rank or self._next_place()))
        self._inputs.setdefault(text, {}).update(dict.fromkeys(inputs))

    def _offer_condition(
        self,
        condition: n.Expression,
        inputs: Sequence[str],
        when: n.Expression,
        rank: n.Expression | None = None,
        *,
        met: bool,
    ) -> None:
        """A condition that is not met is false or unknown, and an applicant is owed the one that it is."""
        if met:
            self._offer(self._wording.met(condition), inputs, when, rank)
        elif (unknown := self._wording.unknown(condition)) is None:
            self._offer(self._wording.failed(condition), inputs, when, rank)
        else:
            is_false = n.Not(condition)
            self._offer(self._wording.failed(condition), inputs, all_of([when, is_false]), rank)
            self._offer(unknown, inputs, all_of([when, _not_true(is_false)]), rank)

    def _key(self, index: int, routes: Sequence[tuple[n.Expression, n.Expression]]) -> Least:
        # At least 2, so that an absent place less a loss still comes out absent.
        stride = max(len(self._routes), 2)

        def key(rank: n.Expression) -> n.Expression:
            if isinstance(rank, n.Number):
                return _number(rank.value * stride + index)
            return n.Arithmetic((n.Arithmetic((rank, _number(stride)), ("*",)), _number(index)), ("+",))

        by_rank: dict[n.Expression, list[n.Expression]] = {}
        for when, rank in routes:
            by_rank.setdefault(rank, []).append(when)
        return Least(self._name("reason"), [Option(any_of(whens), key(rank)) for rank, whens in by_rank.items()])

    def _add_arm(self, index: int, arm: Arm) -> None:
        """Arms are tried in order, so file order alone puts the deciding one before the others that are true."""
        when = _equals(n.Name(self.arm.name), _number(index)) if arm.is_default else all_of(arm.conditions)
        if arm.verdict.because is not None:
            self._offer(arm.verdict.because, self._inputs_of(*arm.conditions), when)
        elif arm.is_default and (approvals := self._approvals[: bisect_left(self._approving, index)]):
            self._add_nearest(approvals, when)
        elif arm.path:
            self._add_conditions(_parts(arm), when, met=True)
        else:
            self._offer(NO_APPROVAL, (), when)

    def _add_nearest(self, approvals: Sequence[Arm], when: n.Expression) -> None:
        distances = []
        for order, approval in enumerate(approvals):
            misses = tuple(n.ScoreLine("add", float(len(approvals)), _not_true(part)) for part in _parts(approval))
            distances.append(self._define(n.Score(self._name("distance"), float(order), misses)))
        nearest = Least(self._name("nearest"), [Option(n.Boolean(True), distance) for distance in distances])
        self.helpers.append(nearest)
        for approval, distance in zip(approvals, distances, strict=True):
            for part in _parts(approval):
                self._add_conditions(
                    [part], all_of([when, _equals(n.Name(nearest.name), distance), _not_true(part)]), met=False
                )

    def _add_conditions(self, parts: Sequence[n.Expression], when: n.Expression, *, met: bool) -> None:
        """One reason for the plain conditions together, and the inputs of each score that the others test."""
        plain = [part for part in parts if not self._scores_of(part)]
        for part in parts:
            if plain and part is plain[0]:
                self._offer_condition(all_of(plain), self._inputs_of(*plain), when, met=met)
            for name in self._scores_of(part):
                if name not in self._score_places:
                    self._score_places[name] = Least(self._name("place"))
                self._score_places[name].options.append(Option(when, self._next_place()))
                # A row can fail a cut-off without losing a point, and is still owed a reason.
                self._offer_condition(part, self._inputs_of(part), all_of([when, self._is_perfect(name)]), met=met)

    def _is_perfect(self, score: str) -> n.Expression:
        if score not in self._losses:
            characteristics = self._cards.characteristics(self._scores[score])
            self._losses[score] = [(each, self._loss(each)) for each in characteristics]
        return all_of(n.Compare(loss, "<=", _number(0)) for _, loss in self._losses[score])

    def _loss(self, characteristic: Characteristic) -> n.Name:
        taken = tuple(replace(line, action="subtract" if line.change > 0 else "add") for line in characteristic.lines)
        return self._define(n.Score(self._name("loss"), characteristic.best, taken))

    def _add_score(self, score: n.Score) -> None:
        self.helpers.append(place := self._score_places[score.name])
        for characteristic, loss in self._losses[score.name]:
            rank = n.Arithmetic((n.Name(place.name), loss), ("-",))
            costlier: list[n.Expression] = []
            for line in sorted(characteristic.lines, key=lambda line: -line.points):
                is_taken = line.action == "subtract"
                costs, spared = (line.condition, _not_true(line.condition))[:: 1 if is_taken else -1]
                when = all_of([n.Compare(loss, ">", _number(0)), costs, *costlier])
                if line.because is None:
                    self._offer_condition(line.condition, characteristic.inputs, when, rank, met=is_taken)
                else:
                    self._offer(line.because, characteristic.inputs, when, rank)
                costlier.append(spared)

    def _define(self, definition: n.Definition) -> n.Name:
        self._definitions.append(definition)
        return n.Name(definition.name)


def _parts(arm: Arm) -> list[n.Expression]:
    return [part for condition in arm.conditions for part in conjuncts(condition)]


def _number(value: float) -> n.Number:
    return n.Number(float(value))


def _equals(left: n.Expression, right: n.Expression) -> n.Expression:
    return n.Compare(left, "=", right)


def _not_true(condition: n.Expression) -> n.Expression:
    return n.Count("exactly", 0, (condition,))
