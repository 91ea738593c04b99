"""Whose decision changes between two policies."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

from rerx_rules.analysis.diffing.edits import Edit, declaration_edits, side_edits
from rerx_rules.analysis.diffing.regions import Regions
from rerx_rules.analysis.solver.logic import Formula, key_of
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover, UndecidedError
from rerx_rules.analysis.solver.rows import Record, SymbolicRow
from rerx_rules.analysis.solver.witnesses import Holds, Replay, find_record, polish
from rerx_rules.language import nodes as n
from rerx_rules.language.arguments import require_policy
from rerx_rules.render.layout import ShownAsText

if TYPE_CHECKING:
    import pandas as pd

    from rerx_rules.analysis.diffing.impact import Impact


@dataclass(frozen=True)
class Change:
    """Some rows move from one rule to another. All of them fit `region`, and `witness` is one."""

    old_outcome: str | float | None
    new_outcome: str | float | None
    old_rule: str | None
    new_rule: str | None
    witness: Record
    region: str
    old_reason: str | None
    new_reason: str | None


@dataclass(frozen=True)
class Difference(ShownAsText):
    """`equivalent` is about outcomes: True is a proof, and None means undecided. `complete` says no change is missing.

    `reason_changes` keep the outcome but not the `because`. `declarations` are edits to what is valid, adverse or
    worded as a reason, and `other_edits` those that play no part in a decision.
    """

    equivalent: bool | None
    complete: bool
    changes: tuple[Change, ...]
    reason_changes: tuple[Change, ...]
    declarations: tuple[Edit, ...]
    other_edits: tuple[Edit, ...]
    impact: "Impact | None" = None

    @property
    def matters(self) -> bool:
        return not (self.equivalent and self.complete) or bool(self.reason_changes or self.declarations)

    def __str__(self) -> str:
        # The report imports this module.
        from rerx_rules.analysis.diffing.report import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        return asdict(replace(self, impact=None)) | {"impact": self.impact and self.impact.to_dict()}


def diff(
    old: n.Policy,
    new: n.Policy,
    data: "pd.DataFrame | None" = None,
    target: Any = None,
    *,
    bad: object = None,
    timeout: float = 60,
) -> Difference:
    """Every pair of rules between which some row's outcome changes, or a proof that there is none.

    Rows that only one of the policies finds valid count too. With `data`, `impact` counts its rows in each
    old-to-new cell, and with `target` (a column's name, or values) it gives their rates of the class `bad`.
    """
    require_policy(old, new)
    search = _Search(old, new, Prover(timeout))
    changes: list[Change] = []
    reason_changes: list[Change] = []
    complete = True
    try:
        changes.extend(search.outcome_changes())
        equivalent: bool | None = not changes
    except UndecidedError:
        equivalent, complete = False if changes else None, False
    try:
        reason_changes.extend(search.reason_changes())
    except UndecidedError:
        complete = False
    difference = Difference(
        equivalent,
        complete,
        tuple(sorted(changes, key=search.order)),
        tuple(sorted(reason_changes, key=search.order)),
        declaration_edits(old, new),
        side_edits(old, new),
    )
    if data is None:
        return difference
    from rerx_rules.analysis.diffing.impact import measure_impact

    return replace(difference, impact=measure_impact(old, new, data, data, target, bad))


class _Side:
    def __init__(self, symbolic: SymbolicPolicy) -> None:
        self.symbolic = symbolic
        self.decide = Replay(symbolic.policy).decide
        self.reasons: dict[str | None, str | None] = {arm.name: arm.verdict.because for arm in symbolic.arms}
        self.decides: dict[str | None, Formula] = dict(zip(self.reasons, symbolic.fires, strict=True))
        self.decides |= {None: symbolic.undecided, n.INVALID_RULE: symbolic.logic.not_(symbolic.valid)}
        self.places = {rule: place for place, rule in enumerate(self.decides)}

    def signatures(self) -> list[object]:
        """Equal for two arms that match the same rows and say the same."""
        symbolic = self.symbolic
        return [
            (key_of(match), arm.verdict.because, symbolic.expressions.identity(arm.verdict.value))
            for arm, match in zip(symbolic.arms, symbolic.matches, strict=True)
        ]

    def gives_reason(self) -> dict[str, Formula]:
        ways: dict[str, list[Formula]] = {}
        for rule, reason in self.reasons.items():
            if reason is not None:
                ways.setdefault(reason, []).append(self.decides[rule])
        return {reason: self.symbolic.logic.any(formulas) for reason, formulas in ways.items()}


class _Search:
    def __init__(self, old: n.Policy, new: n.Policy, prover: Prover) -> None:
        self._logic = prover.logic
        self._row = SymbolicRow(prover, [old.inputs, new.inputs], with_invalid=old.invalid != new.invalid)
        before = SymbolicPolicy(old, self._row)
        self._old, self._new = _Side(before), _Side(before.variant(new))
        self._regions = Regions(before, self._new.symbolic)
        self._outcome_differs = before.outcome_differs(self._new.symbolic)
        self._is_edited = self._an_edit_decides()

    def _an_edit_decides(self) -> Formula:
        """A row can only change if it is invalid, or an arm outside the common sequence fires: a large shortcut."""
        sides = self._old, self._new
        ways = [side.decides[n.INVALID_RULE] for side in sides]
        for tag, *ends in SequenceMatcher(
            None, self._old.signatures(), self._new.signatures(), autojunk=False
        ).get_opcodes():
            if tag != "equal":
                ways += self._old.symbolic.fires[ends[0] : ends[1]] + self._new.symbolic.fires[ends[2] : ends[3]]
        return self._logic.any(ways)

    def order(self, change: Change) -> tuple[int, int]:
        return self._old.places[change.old_rule], self._new.places[change.new_rule]

    def outcome_changes(self) -> Iterator[Change]:
        return self._moves(self._outcome_differs, lambda row: self._old.decide(row)[0] != self._new.decide(row)[0])

    def reason_changes(self) -> Iterator[Change]:
        logic, before, after = self._logic, self._old.gives_reason(), self._new.gives_reason()
        differs = logic.any(logic.differ(before.get(r, logic.false), after.get(r, logic.false)) for r in before | after)

        def holds(row: Record) -> bool:
            (old_outcome, old_rule), (new_outcome, new_rule) = self._old.decide(row), self._new.decide(row)
            return old_outcome == new_outcome and self._old.reasons.get(old_rule) != self._new.reasons.get(new_rule)

        return self._moves(logic.all([differs, logic.not_(self._outcome_differs)]), holds)

    def _moves(self, wanted: Formula, holds: Holds) -> Iterator[Change]:
        """One change for each pair of rules that some wanted row falls under."""
        logic, row, searching = self._logic, self._row, self._logic.named(self._logic.boolean())
        listed: set[tuple[str | None, str | None]] = set()

        def is_new(record: Record) -> bool:
            return self._rules(record) not in listed and holds(record)

        while (record := find_record(row, row.cells, [self._is_edited, wanted, searching], is_new)) is not None:
            rules = self._rules(record)
            listed.add(rules)
            move = [self._old.decides[rules[0]], self._new.decides[rules[1]]]
            logic.assume(logic.not_(logic.all([searching, *move])))
            yield self._change(record, holds, move)

    def _change(self, record: Record, holds: Holds, move: list[Formula]) -> Change:
        rules = self._rules(record)
        witness = polish(self._row, self._row.cells, record, lambda row: self._rules(row) == rules and holds(row))
        outcomes = self._old.decide(witness)[0], self._new.decide(witness)[0]
        reasons = self._old.reasons.get(rules[0]), self._new.reasons.get(rules[1])
        return Change(*outcomes, *rules, witness, self._regions.describe(rules, move), *reasons)

    def _rules(self, record: Record) -> tuple[str | None, str | None]:
        return self._old.decide(record)[1], self._new.decide(record)[1]
