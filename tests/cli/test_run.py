import csv
import io
import sys

import pytest

INPUTS = """rerx 1
input income: number from 0
input debt: optional number
outcomes "approve", "decline"
"""
RULES = """let dti = debt / income
let heavy = dti > 0.45
rule too_much: if heavy then "decline"
otherwise "approve"
"""


@pytest.fixture
def run(rerx, tmp_path):
    def run(data, *flags, invalid='invalid "decline"\n'):
        (tmp_path / "p.rules").write_text(INPUTS + invalid + RULES)
        (tmp_path / "d.csv").write_text(data)
        return rerx("run", tmp_path / "p.rules", tmp_path / "d.csv", *flags)

    return run


def test_the_reference_cases(rerx, shared):
    cases = shared / "cases"
    result = rerx("run", cases / "loan.rules", cases / "loan.csv", "--keep=expected_outcome", "--keep=expected_rule")
    rows = list(csv.reader(io.StringIO(result.out)))[1:]
    assert len(rows) == 20
    assert [row[2:] for row in rows] == [row[:2] for row in rows]


def test_kept_columns_are_exact_and_shown_ones_are_spelled_as_in_the_language(run):
    data = "id;income;debt\n007;1.000,00;500\nNA;10;\n;5;5\n"
    result = run(data, "--keep", "id", "--keep", "income", "--show", "dti", "--show", "heavy")
    assert (result.status, result.err) == (0, "")
    assert result.out.splitlines() == [
        "id,income,outcome,rule,dti,heavy",
        '007,"1.000,00",decline,too_much,0.5,true',
        "NA,10,approve,otherwise,,",
        ",5,decline,too_much,1,true",
    ]


def test_invalid_rows_give_one_warning_for_all_chunks(run):
    result = run("income,debt\n-1,1\n" + "10,1\n" * 110_000 + "10,lots\n")
    lines = result.out.splitlines()
    assert result.status == 0
    assert len(lines) == 110_003
    assert lines[1] == lines[-1] == "decline,invalid"
    (warning,) = result.err.splitlines()
    assert warning.startswith("warning: 2 ")
    assert "income" in warning
    assert "debt" in warning


def test_a_late_error_names_its_row_and_leaves_the_output_file(run, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    result = run("income,debt\n" + "10,1\n" * 110_000 + "10,lots\n", "-o", output, invalid="")
    assert result.status == 2
    assert "row 110001" in result.err
    assert "lots" in result.err
    assert output.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"p.rules", "d.csv", "out.csv"}


def test_no_rows_give_the_header(run):
    result = run("id,income,debt\n", "--keep", "id", "--show", "dti")
    assert (result.status, result.out) == (0, "id,outcome,rule,dti\n")


def test_standard_input_and_reading_flags(rerx, tmp_path, monkeypatch):
    (tmp_path / "p.rules").write_text(INPUTS + RULES)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"income;debt\n1.000;9\n1;none\n")))
    result = rerx("run", tmp_path / "p.rules", "-", "--decimal", ",", "--missing", "none")
    assert result.out == "outcome,rule\napprove,otherwise\napprove,otherwise\n"


@pytest.mark.parametrize(
    ("data", "flags", "cause"),
    [
        ("income,Debt\n1,1\n", [], "did you mean `Debt`"),
        ("income,debt\n1,1\n", ["--keep", "id"], "no column `id`"),
        ("income,debt\n1,1\n", ["--show", "dit"], "did you mean `dti`"),
        ("income,debt,rule\n1,1,1\n", ["--keep", "rule"], "two columns named `rule`"),
        ("income,debt\n1,1\n", ["--encoding", "klingon"], "--encoding"),
    ],
)
def test_mistakes_are_named(run, data, flags, cause):
    result = run(data, *flags)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_a_row_of_empty_cells_is_decided_where_every_column_may_be_missing(rerx, tmp_path):
    rules, data = tmp_path / "p.rules", tmp_path / "d.csv"
    rules.write_text('rerx 1 input x: optional number input y: optional text outcomes "a" rule r: if x > 0 then "a"')
    data.write_text("x,y\n1,p\n,\n2,q\n")
    result = rerx("run", rules, data)
    assert result.out == "outcome,rule\na,r\n,\na,r\n"
    assert "no rule fired on 1 row" in result.err


def test_a_long_run_reports_progress(run, monkeypatch):
    monkeypatch.setattr("rerx_rules.cli.row_count.monotonic", iter([0, 12]).__next__)
    assert run("income,debt\n10,1\n10,2\n").err == "decided 2 rows in 12 s\n"
