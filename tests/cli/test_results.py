import sys
from datetime import datetime

import pandas as pd
import pytest
from openpyxl import load_workbook

from tests.support.workbooks import workbook

RULES = 'rerx 1 input x: number outcomes "=yes", "no" let less = -x rule big: if x > 5 then "=yes" otherwise "no"'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.rules").write_text(RULES)
    (tmp_path / "new.rules").write_text(RULES.replace("> 5", "> 50"))
    (tmp_path / "d.csv").write_text("id,x\n=1+1,7\n007,8.5\n")


def cells(path):
    rows = list(load_workbook(path).active.rows)
    assert "f" not in {cell.data_type for row in rows for cell in row}
    return [[cell.value for cell in row] for row in rows]


def test_run_writes_a_workbook(rerx):
    assert rerx("run", "old.rules", "d.csv", "--keep=id", "--keep=x", "--show=less", "-o", "out.XLSX").status == 0
    assert cells("out.XLSX") == [
        ["id", "x", "outcome", "rule", "less"],
        ["=1+1", 7, "=yes", "big", -7],
        ["007", 8.5, "=yes", "big", -8.5],
    ]


def test_cells_kept_from_a_workbook_keep_their_types(rerx, tmp_path):
    row = ["12", 1.234, datetime(2024, 2, 1), True]
    (tmp_path / "d.xlsx").write_bytes(workbook([["id", "x", "on", "flag"], row]))
    command = ["run", "old.rules", "d.xlsx", "--keep=id", "--keep=x", "--keep=on", "--keep=flag"]
    assert rerx(*command, "--log", "log").out.splitlines()[1] == "12,1.234,2024-02-01,true,no,otherwise"
    assert rerx("replay", "log").status == 0
    rerx(*command, "-o", "out.xlsx")
    assert repr(cells("out.xlsx")[1][:4]) == repr(row)
    rerx(*command, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").iloc[0].tolist()[:4] == ["12", "1.234", "2024-02-01", "true"]


def test_csv_is_exact_unless_it_is_for_a_spreadsheet(rerx):
    command = ["run", "old.rules", "d.csv", "--keep=id", "--show=less"]
    assert rerx(*command).out == "id,outcome,rule,less\n=1+1,=yes,big,-7\n007,=yes,big,-8.5\n"
    assert rerx(*command, "--spreadsheet").out == "\ufeffid,outcome,rule,less\n'=1+1,'=yes,big,-7\n007,'=yes,big,-8.5\n"


@pytest.mark.parametrize(
    "command", [["diff", "old.rules", "new.rules", "--data=d.csv"], ["replay", "log", "--against=new.rules"]]
)
def test_changed_rows_are_listed_in_each_format(rerx, command):
    rerx("run", "old.rules", "d.csv", "--keep=id", "--log=log")
    for flags in [["--rows=r.xlsx"], ["--rows=r.parquet"], ["--rows=r.csv", "--spreadsheet"]]:
        assert rerx(*command, "--keep=id", *flags).status == 1
    header, *rows = cells("r.xlsx")
    assert [row[header.index("id")] for row in rows] == pd.read_parquet("r.parquet")["id"].tolist() == ["=1+1", "007"]
    assert isinstance(rows[0][0], int)
    assert pd.read_csv("r.csv")["id"].tolist() == ["'=1+1", "007"]
    assert "--spreadsheet needs --rows" in rerx(*command, "--spreadsheet").err


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [("o.xlsx", [], "32,767 characters"), ("o.xls", [], "not as .xls"), ("o.parquet", ["--spreadsheet"], "is for CSV")],
)
def test_a_refusal_leaves_the_old_file(rerx, tmp_path, name, flags, cause):
    (tmp_path / "d.csv").write_text(f"id,x\n{'a' * 40_000},1\n")
    (tmp_path / name).write_text("old")
    assert cause in rerx("run", "old.rules", "d.csv", "--keep=id", "-o", name, *flags).err
    assert (tmp_path / name).read_text() == "old"


def test_control_codes_are_spelled_out_on_a_terminal_alone(rerx, tmp_path, monkeypatch):
    (tmp_path / "d.csv").write_text("id,x\n\x1b[2J,1\n")
    assert "\n\x1b[2J,no" in rerx("run", "old.rules", "d.csv", "--keep=id").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\n\\x1b[2J,no" in rerx("run", "old.rules", "d.csv", "--keep=id").out
