"""A difference as text for a terminal, or as Markdown for a pull request."""

from typing import TYPE_CHECKING

from rerx_rules.analysis.diffing.diff import Change, Difference
from rerx_rules.analysis.diffing.edits import Edit
from rerx_rules.analysis.findings import describe_row
from rerx_rules.language.words import format_value
from rerx_rules.phrases import between, counted, outcome_name, percent
from rerx_rules.render.layout import fill_template, printable, text_table
from rerx_rules.render.wording import escape

if TYPE_CHECKING:
    from rerx_rules.analysis.diffing.impact import Impact, Swap

# GitHub refuses a comment of more than 65,536 characters.
_MOST_IN_A_COMMENT = 40


def as_text(difference: Difference) -> str:
    paragraphs = [_headline(difference)]
    moved = difference.impact.rows_moved() if difference.impact else None
    for change in (*difference.changes, *difference.reason_changes):
        details = _details(change, moved)
        paragraphs.append("\n".join([_title(change), *(f"  {label:8}{text}" for label, text in details.items())]))
    for edits in filter(None, [difference.declarations, difference.other_edits]):
        paragraphs.append("\n".join(map(_edit_words, edits)))
    if impact := difference.impact:
        paragraphs += [_impact_headline(impact), text_table(_swap_rows(impact), 2).rstrip("\n")]
    return printable("\n\n".join(paragraphs)) + "\n"


def as_markdown(difference: Difference) -> str:
    impact, changes = difference.impact, (*difference.changes, *difference.reason_changes)
    moved = impact.rows_moved() if impact else None
    return fill_template(
        "diff.md.jinja",
        headline=_headline(difference),
        changes=[
            (escape(_title(change)), {label: escape(text) for label, text in _details(change, moved).items()})
            for change in changes[:_MOST_IN_A_COMMENT]
        ],
        left_out=len(changes[_MOST_IN_A_COMMENT:]),
        edits=[escape(_edit_words(edit)) for edit in (*difference.declarations, *difference.other_edits)],
        impact=impact and escape(_impact_headline(impact)),
        swaps=[[escape(cell) for cell in row] for row in _swap_rows(impact)] if impact else [],
    )


def _headline(difference: Difference) -> str:
    if difference.equivalent is None:
        return "Undecided: no changed outcome was found, but none is ruled out. A longer --timeout may settle it."
    count = len(difference.changes)
    words = f"Outcomes change in {counted(count, 'way')}." if count else "Same decisions on every row: proved."
    if difference.reason_changes:
        words += " Some rows keep their outcome for another reason."
    return words + ("" if difference.complete else " The search was cut short, so there may be more changes.")


def _title(change: Change) -> str:
    before, after = (_outcome_words(outcome) for outcome in (change.old_outcome, change.new_outcome))
    rules = f"{change.old_rule or 'no rule'} → {change.new_rule or 'no rule'}"
    return f"{before}, for another reason ({rules})" if before == after else f"{before} → {after} ({rules})"


def _details(change: Change, moved: dict[tuple[str | None, str | None], int] | None) -> dict[str, str]:
    details = {"where": change.region, "such as": describe_row(change.witness)}
    if change.old_outcome == change.new_outcome:
        details["reason"] = " → ".join(
            "none" if r is None else format_value(r) for r in (change.old_reason, change.new_reason)
        )
    elif moved is not None:
        details["rows"] = f"{moved.get((change.old_rule, change.new_rule), 0):,}"
    return details


def _outcome_words(outcome: str | float | None) -> str:
    return "no outcome" if outcome is None else format_value(outcome)


def _edit_words(edit: Edit) -> str:
    if edit.old is None or edit.new is None:
        return f"{'Added' if edit.old is None else 'Removed'} {edit.item}: {edit.old or edit.new}"
    return f"Changed {edit.item}: {edit.old} → {edit.new}"


def _impact_headline(impact: "Impact") -> str:
    changed = len(impact.changed_rows)
    share = changed / max(impact.rows, 1)
    return f"In the data, the outcome changes for {changed:,} of {counted(impact.rows)} ({percent(share)})."


def _swap_rows(impact: "Impact") -> list[list[str]]:
    has_target = any(cell.observed is not None for cell in impact.cells)
    header = ["old", "new", "rows", *(["observed", "bad rate", "95% interval"] if has_target else [])]
    return [header, *(_swap_cells(cell)[: len(header)] for cell in impact.cells)]


def _swap_cells(cell: "Swap") -> list[str]:
    outcomes = map(outcome_name, (cell.old_outcome, cell.new_outcome))
    rate = "unknown" if cell.bad_rate is None else percent(cell.bad_rate)
    interval = between(cell.bad_rate_interval) if cell.bad_rate_interval else ""
    return [*outcomes, f"{cell.rows:,}", f"{cell.observed or 0:,}", rate, interval]
