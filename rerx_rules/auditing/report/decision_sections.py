"""The sections on how the rows were decided."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rerx_rules.auditing.report.cells import BAD_RATE, bad_rate_columns, count_cell, rate_cells, share_cell
from rerx_rules.auditing.report.document import Block, Cell, Rich, Table, Text
from rerx_rules.auditing.report.words import clipped, quoted
from rerx_rules.language.build import all_of
from rerx_rules.language.formatter import format_expression
from rerx_rules.language.walk import flatten
from rerx_rules.phrases import NO_RULE, counted, outcome_name, series

if TYPE_CHECKING:
    from rerx_rules.auditing.report.audit import Audit

_MOST_REASONS = 15
_LONGEST_CONDITION = 160


def outcomes(audit: Audit) -> Iterator[Block]:
    listed = audit.outcomes
    yield Table.of(
        {
            "Outcome": [outcome_name(each.outcome) for each in listed],
            "Rows": [count_cell(each.rows) for each in listed],
            "Share": [share_cell(each.rows, audit.rows) for each in listed],
            **bad_rate_columns([each.bad_rate for each in listed]),
        }
    )
    if audit.performance and audit.performance.bad_class is not None:
        bad = quoted(audit.performance.bad_class)
        yield Text(f"Observed rows have a known result. The bad rate is the share of them that are {bad}.", aside=True)


def rules(audit: Audit) -> Iterator[Block]:
    listed = audit.rules
    conditions: dict[str | None, str] = {
        arm.name: clipped(format_expression(all_of(arm.conditions)), _LONGEST_CONDITION)
        for arm in flatten(audit.policy)
        if not arm.is_default
    }
    columns: dict[str, list[Cell]] = {
        "Rule": [Rich(each.rule or NO_RULE, conditions.get(each.rule)) for each in listed],
        "Outcome": [clipped(outcome_name(each.outcome), _LONGEST_CONDITION) for each in listed],
        "Matched": [count_cell(each.matched) for each in listed],
        "Decided": [count_cell(each.decided) for each in listed],
        "Alone": [count_cell(each.alone) for each in listed],
    }
    kind = " of its kind, adverse or not," if audit.policy.adverse else ""
    meaning = (
        "Matched: valid rows that meet the rule’s conditions. Decided: those that no earlier rule took. "
        f"Alone: those that no other rule{kind} matches, defaults aside."
    )
    if audit.policy.outcomes is not None:
        columns["Decisive"] = [count_cell(each.decisive) for each in listed]
        meaning += " Decisive: those whose outcome would change without the rule."
    yield Table.of(columns | {"Share decided": [share_cell(each.decided, audit.rows) for each in listed]}, 2)
    yield Text(meaning, aside=True)
    busy = [each for each in listed if each.decided]
    if rates := bad_rate_columns([each.bad_rate for each in busy]):
        # Where no rules overlap, the second column would repeat the first.
        if any(each.alone not in (None, each.decided) for each in busy):
            both = rate_cells([*(each.bad_rate for each in busy), *(each.alone_bad_rate for each in busy)])
            rates |= {BAD_RATE: both[: len(busy)], "Of rows caught alone": both[len(busy) :]}
        names = [each.rule or NO_RULE for each in busy]
        yield Table.of({"Rule": names, **rates}, title="Bad rates of the rows decided")


def reasons(audit: Audit) -> Iterator[Block]:
    if audit.reasons is None:
        yield Text("Reasons are given for adverse outcomes, and the policy declares none.")
        return
    adverse = sum(each.first for each in audit.reasons)
    yield Text(f"Reasons are owed for {series(map(quoted, audit.policy.adverse), 'or')}: {counted(adverse)}.")
    rows = [
        [each.text, count_cell(each.first), count_cell(each.given), share_cell(each.given, adverse)]
        for each in audit.reasons[:_MOST_REASONS]
    ]
    yield Table(["Reason", "Given first", "In the first four", "Share of adverse rows"], rows)
    if rarer := audit.reasons[_MOST_REASONS:]:
        yield Text(f"The JSON report also lists {counted(len(rarer), 'rarer reason')}.", aside=True)


def data(audit: Audit) -> Iterator[Block]:
    flawed = [each for each in audit.inputs if each.missing or each.special or each.invalid]
    if not flawed:
        yield Text("No input has a missing value, a special code or an invalid value.")
        return
    labels = {item.name: item.label for item in audit.policy.inputs}
    columns: dict[str, list[Cell]] = {
        "Input": [Rich(each.input, labels[each.input]) for each in flawed],
        "Missing": [count_cell(each.missing) for each in flawed],
        "Share missing": [share_cell(each.missing, audit.rows) for each in flawed],
        "Special codes": [count_cell(each.special) for each in flawed],
        "Wrong type": [count_cell(each.wrong_type) for each in flawed],
        "Not allowed": [count_cell(each.not_allowed) for each in flawed],
        "Invalid rows": [
            Rich(count_cell(e.invalid), None if e.example is None else f"such as {quoted(clipped(e.example, 30))}")
            for e in flawed
        ],
    }
    yield Table.of(columns)
    note = "A missing value makes a row invalid only where the input is required."
    if clean := len(audit.inputs) - len(flawed):
        note += f" Not listed: {counted(clean, 'input')} with none of these."
    yield Text(note, aside=True)
