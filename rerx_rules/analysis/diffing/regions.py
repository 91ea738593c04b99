"""Says in the language's own terms which rows move from one rule to another."""

from collections.abc import Iterator
from dataclasses import replace

from rerx_rules.analysis.solver.logic import Formula
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import UndecidedError
from rerx_rules.language import nodes as n
from rerx_rules.language.build import all_of, conjuncts, negation
from rerx_rules.language.formatter import format_expression, format_input
from rerx_rules.language.rewrite import renaming
from rerx_rules.language.walk import Arm, definition_expressions, names_in


def changed_definitions(old: n.Policy, new: n.Policy) -> list[str]:
    """The names that both policies define, but not alike."""
    before = {definition.name: definition for definition in old.definitions}
    changed: list[str] = []
    for definition in new.definitions:
        rests_on = names_in(*definition_expressions(definition))
        if definition.name in before and (before[definition.name] != definition or set(rests_on) & set(changed)):
            changed.append(definition.name)
    return changed


class Regions:
    """A description is true of every row in the move, but may also fit rows that earlier rules take."""

    def __init__(self, old: SymbolicPolicy, new: SymbolicPolicy) -> None:
        self._sides = old, new
        changed = changed_definitions(old.policy, new.policy)
        self._dated = [renaming({name: f"{age} {name}" for name in changed}) for age in ("old", "new")]
        self._places = [{arm.name: index for index, arm in enumerate(side.arms)} for side in self._sides]

    def describe(self, rules: tuple[str | None, str | None], move: list[Formula]) -> str:
        if n.INVALID_RULE in rules:
            return self._invalid(rules)
        places = [self._places[side].get(rule or "", len(self._sides[side].arms)) for side, rule in enumerate(rules)]
        arms = [
            side.arms[place] if place < len(side.arms) else None
            for side, place in zip(self._sides, places, strict=True)
        ]
        parts = [self._dated[side](part) for side, arm in enumerate(arms) if arm for part in _parts(arm)]
        for side, arm in enumerate(arms):
            if arm is not None and arm.path:
                parts += self._no_longer(1 - side, arm, places[1 - side], set(parts), move)
        parts = _tightest(list(dict.fromkeys(parts)))
        return format_expression(all_of(parts)) if parts else "no earlier rule fires"

    def _no_longer(
        self, side: int, arm: Arm, decided_at: int, known: set[n.Expression], move: list[Formula]
    ) -> Iterator[n.Expression]:
        """What fails in the other version of `arm`, if the row had to get past that."""
        symbolic = self._sides[side]
        place = self._places[side].get(arm.name, decided_at)
        if place >= decided_at:
            return
        failing = all_of(part for part in _parts(symbolic.arms[place]) if self._dated[side](part) not in known)
        opposite = negation(self._dated[side](failing))
        try:
            is_never_unknown = not symbolic.prover.possible(*move, symbolic.logic.not_(symbolic.false(failing)))
        except UndecidedError:
            is_never_unknown = False
        yield opposite if is_never_unknown else n.Or((opposite, n.IsMissing(_subject(self._dated[side](failing)))))

    def _invalid(self, rules: tuple[str | None, str | None]) -> str:
        if rules[0] == rules[1]:
            return "the row is invalid"
        strict, other = self._sides if rules[0] == n.INVALID_RULE else self._sides[::-1]
        stricter = [
            format_input(replace(item, label=None)) for item in strict.policy.inputs if item not in other.policy.inputs
        ]
        return f"the row breaks the {'old' if strict is self._sides[0] else 'new'} " + " or ".join(stricter)


def _parts(arm: Arm) -> list[n.Expression]:
    return [part for condition in arm.conditions for part in conjuncts(condition)]


def _subject(condition: n.Expression) -> n.Expression:
    """What is missing when the condition is unknown. A special code makes an ordering unknown without being missing."""
    if (
        isinstance(condition, n.Compare)
        and condition.operator in ("=", "!=")
        and isinstance(condition.right, n.Constant)
    ):
        return condition.left
    return condition.operand if isinstance(condition, n.In) else condition


def _tightest(parts: list[n.Expression]) -> list[n.Expression]:
    """Drops each bound that another on the same quantity implies."""

    def strength(part: n.Expression) -> tuple[object, tuple[float, bool]] | None:
        if not (isinstance(part, n.Compare) and part.operator[0] in "<>" and isinstance(part.right, n.Number)):
            return None
        direction = part.operator[0]
        return (part.left, direction), (part.right.value * (1 if direction == ">" else -1), part.operator == direction)

    best: dict[object, tuple[float, bool]] = {}
    for bound, level in filter(None, map(strength, parts)):
        best[bound] = max(best.get(bound, level), level)
    return [part for part in parts if (own := strength(part)) is None or best[own[0]] == own[1]]
