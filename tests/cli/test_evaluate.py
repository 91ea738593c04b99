import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import rerx_rules as rx


@pytest.fixture
def files(tmp_path):
    rules, data = tmp_path / "p.rules", tmp_path / "d.csv"
    rules.write_text('rerx 1 input x: number outcomes "good", "bad" rule r: if x > 1 then "bad" otherwise "good"')
    data.write_text("x,y\n0,good\n0,bad\n2,bad\n2,bad\n")
    return rules, data


def test_text_and_json_reports(rerx, files):
    assert "75.0%" in rerx("evaluate", *files, "--target", "y").out
    report = json.loads(rerx("evaluate", *files, "--target", "y", "--cost", "bad=5", "--format", "json").out)
    assert (report["accuracy"], report["cost"]) == (0.75, 1.25)


@pytest.mark.parametrize(("flags", "cause"), [(["z"], "no column `z`"), (["y", "--cost", "5"], "bad=5")])
def test_a_mistake_leaves_the_output_as_it_was(rerx, files, tmp_path, flags, cause):
    (output := tmp_path / "report.txt").write_text("earlier")
    result = rerx("evaluate", *files, "-o", output, "--target", *flags)
    assert (result.status, output.read_text()) == (2, "earlier")
    assert cause in result.err


def test_results_print_and_show_in_a_notebook_as_their_commands_do(rerx, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    old, new, loans = rx.load("credit.rules"), rx.load("proposed.rules"), pd.read_csv("later_loans.csv")
    for result, command in [
        (
            rx.evaluate(old, loans, "status", costs={"bad": 5}),
            "evaluate credit.rules later_loans.csv --target status --cost bad=5",
        ),
        (rx.diff(old, new), "diff credit.rules proposed.rules"),
    ]:
        shown = []
        result._repr_pretty_(SimpleNamespace(text=shown.append), cycle=False)
        assert shown == [str(result)] == [rerx(*command.split()).out]
        assert "no costs" not in shown[0]
