"""Integration as Hayashi, Sato and Mitra (2013) describe it. It compares wording, so it can change decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

from rerx_rules.analysis.notes import IntegrationNote, Report
from rerx_rules.language import nodes as n
from rerx_rules.language.build import conjuncts
from rerx_rules.language.rewrite import without_rules
from rerx_rules.language.walk import flatten, names_in


@dataclass(frozen=True)
class _SetRule:
    name: str
    conditions: frozenset[n.Expression]
    attributes: frozenset[str]
    outcome: n.Expression


def drop_as_in_paper(aligned: Sequence[n.Policy], report: Report) -> list[n.Policy]:
    """Each policy without the rules that the rules kept from earlier ones absorb."""
    earlier: list[_SetRule] = []
    kept = []
    for policy in aligned:
        notes = [note for rule in _set_rules(policy) if (note := _reason_to_drop(rule, earlier))]
        for note in notes:
            report(note)
        kept.append(without_rules(policy, {note.rule for note in notes if note.rule is not None}))
        earlier += _set_rules(kept[-1])
    return kept


def _set_rules(policy: n.Policy) -> list[_SetRule]:
    return [
        _SetRule(
            arm.name,
            frozenset(part for condition in arm.conditions for part in conjuncts(condition)),
            frozenset(names_in(*arm.conditions)),
            arm.verdict.value,
        )
        for arm in flatten(policy)
        if arm.path
    ]


def _reason_to_drop(rule: _SetRule, earlier: list[_SetRule]) -> IntegrationNote | None:
    def note(code: str, other: _SetRule, why: str) -> IntegrationNote:
        message = f"dropped `{rule.name}` ({code}): `{other.name}` {why}"
        return IntegrationNote(code, message, rule.name, (other.name,), dropped=True)

    twins = [other for other in earlier if other.conditions == rule.conditions]
    if other := next((other for other in twins if other.outcome == rule.outcome), None):
        return note("duplicate", other, "has the same conditions and outcome")
    if other := next((other for other in earlier if rule.conditions < other.conditions), None):
        return note("subsumed", other, "has all its conditions and more")
    if twins:
        return note("conflict", twins[0], "has the same conditions and another outcome")
    if other := next((o for o in earlier if (o.attributes, o.outcome) == (rule.attributes, rule.outcome)), None):
        return note("conflict", other, "gives the same outcome for other values of the same inputs")
    return None
