from dataclasses import asdict
from pathlib import Path

from rerx_rules.analysis.notes import IntegrationNote
from rerx_rules.cli.common import Format, Output, ReportFormat, Rules, Timeout, emit, emit_json, note
from rerx_rules.language import nodes as n
from rerx_rules.language.files import dumps, load
from rerx_rules.language.size import count_conditions, count_rules


def simplify(
    rules: Rules, timeout: Timeout = 60, report_format: Format = ReportFormat.text, output: Output = None
) -> None:
    """Give the same outcome on every row in fewer conditions, proving each step."""
    from rerx_rules.analysis.simplifying.simplify import simplify

    notes: list[IntegrationNote] = []
    old = load(rules)
    new = simplify(old, timeout=timeout, report=notes.append)
    emit_with_notes(new, notes, report_format, output)
    if report_format == ReportFormat.text:
        conditions = f"{count_conditions(old)} -> {count_conditions(new)}"
        note(f"conditions: {conditions}, rules: {count_rules(old)} -> {count_rules(new)}")


def emit_with_notes(
    policy: n.Policy, notes: list[IntegrationNote], report_format: ReportFormat, output: Path | None
) -> None:
    if report_format == ReportFormat.json:
        emit_json({"policy": dumps(policy), "notes": [asdict(each) for each in notes]}, output)
        return
    emit(dumps(policy), output)
    for each in notes:
        note(each.message)
