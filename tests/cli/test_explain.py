import json
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
RULES, DATA = ROOT / "examples" / "card_limit.rules", ROOT / "examples" / "requests.csv"


def test_json_has_the_fixed_keys(rerx):
    result = rerx("explain", RULES, DATA, "--row", 2, "--format", "json")
    report = json.loads(result.out)
    assert (result.status, report["row"], report["outcome"], report["rule"]) == (0, 2, "reject", "unproven")
    assert report["reasons"][0]["text"] == "The limit is high for an income that is not verified"
    assert report["reasons"][0]["inputs"] == ["requested", "salary", "employment", "salary_verified"]
    assert report["smallest_change"] == {"requested": 7500}
    assert (report["change"]["status"], report["change"]["outcome"]) == ("found", "accept")


def test_the_manual_shows_what_the_command_prints(rerx, tmp_path):
    manual = (ROOT / "docs" / "explaining.md").read_text(encoding="utf-8")
    assert rerx("explain", RULES, DATA, "--id", "id=003").out.partition("\nInputs\n")[0] in manual
    flags = ["--id", "id=003", "--fixed", "missed_payments", "--format", "markdown", "-o", tmp_path / "letter.md"]
    assert rerx("explain", RULES, DATA, *flags).out == ""
    assert (tmp_path / "letter.md").read_text(encoding="utf-8") in manual


def test_a_row_is_found_deep_in_a_file_and_in_parquet(rerx, tmp_path):
    frame = pd.read_csv(DATA).sample(70_000, replace=True, random_state=0).assign(id=range(2**60, 2**60 + 70_000))
    frame.iloc[-1, frame.columns.get_loc("salary")] = 12345
    frame.to_csv(tmp_path / "d.csv", index=False)
    frame.to_parquet(tmp_path / "d.parquet", index=False)
    for name in ("d.csv", "d.parquet"):
        for flags in (["--row", 70_000], ["--id", f"id={2**60 + 69_999}"]):
            report = json.loads(rerx("explain", RULES, tmp_path / name, *flags, "--format", "json").out)
            assert (report["row"], report["inputs"]["salary"]) == (70_000, 12345)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "either --row N or --id"),
        (["--row", 1, "--id", "id=001"], "either --row N or --id"),
        (["--row", 9], "no row 9: the data has 8 rows"),
        (["--id", "007"], "a column and a value"),
        (["--id", "id=7"], "no row has `7` in column `id`"),
        (["--id", "ID=007"], "did you mean `id`"),
        (["--id", "employment=retired"], "2 rows have `retired` in column `employment` (4, 8)"),
        (["--row", 1, "--fixed", "salry"], "did you mean `salary`"),
    ],
)
def test_mistakes_are_named(rerx, flags, message):
    result = rerx("explain", RULES, DATA, *flags)
    assert (result.status, result.out) == (2, "") and message in result.err


def test_an_invalid_row_is_explained_without_an_invalid_item(rerx, tmp_path):
    (tmp_path / "p.rules").write_text(
        'rerx 1 input x: number from 0 outcomes "a", "b" rule r: if x = 3 then "a" otherwise "a"'
    )
    (tmp_path / "d.csv").write_text("x\n1\n-4\n")
    result = rerx("explain", tmp_path / "p.rules", tmp_path / "d.csv", "--row", 2)
    assert result.status == 0 and "No outcome: the row is invalid" in result.out and "x: -4 -> 0" in result.out
    assert (
        "no `adverse` item"
        in rerx("explain", tmp_path / "p.rules", tmp_path / "d.csv", "--row", 2, "--format", "markdown").err
    )


def test_the_sender_is_told_of_reasons_left_out_of_the_letter(rerx):
    result = rerx("explain", RULES, DATA, "--row", 3, "--format", "markdown", "--reasons", 1)
    assert "The principal reason is" in result.out and "1 of 3 reasons" in result.err


def test_the_suffix_of_the_output_chooses_the_format(rerx, tmp_path):
    rerx("explain", RULES, DATA, "--row", 2, "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["outcome"] == "reject"


def test_outcomes_listed_worst_first_are_flagged_and_give_no_letter(rerx, tmp_path):
    rules = tmp_path / "reversed.rules"
    rules.write_text(RULES.read_text().replace('"accept", "review", "reject"', '"reject", "review", "accept"'))
    assert "outcome-order" in rerx("check", rules).out
    assert "best first" in rerx("explain", rules, DATA, "--row", 1).err
    assert "best first" in rerx("audit", rules, DATA, "-o", tmp_path / "a.md").err
    letter = rerx("explain", rules, DATA, "--row", 1, "--format", "markdown")
    assert (letter.status, letter.out) == (2, "")
