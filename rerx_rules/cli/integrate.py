from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from rerx_rules.cli.common import Format, Output, ReportFormat, RuleFiles, emit, emit_json, note
from rerx_rules.language.files import dumps, load


class Strategy(StrEnum):
    paper = "paper"


def integrate(
    files: RuleFiles,
    strategy: Annotated[Strategy, typer.Option(help="paper: Hayashi's steps, which can change decisions.")],
    report_format: Format = ReportFormat.text,
    output: Output = None,
) -> None:
    """Join rule sets into one, earlier files first, and say what was dropped and why."""
    from rerx_rules.analysis.combine import IntegrationNote
    from rerx_rules.analysis.integrate import integrate

    notes: list[IntegrationNote] = []
    text = dumps(integrate([load(path) for path in files], strategy=strategy.value, report=notes.append))
    if report_format == ReportFormat.json:
        emit_json({"policy": text, "notes": [asdict(each) for each in notes]}, output)
        return
    emit(text, output)
    for each in notes:
        note(each.message)
