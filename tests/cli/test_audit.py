import json

import pandas as pd
import pytest

RULES = 'rerx 1 input x: number outcomes "good", "bad" adverse "bad" rule r: if x > 1 then "bad" otherwise "good"'


@pytest.fixture
def files(tmp_path):
    rules, data = tmp_path / "p.rules", tmp_path / "d.csv"
    rules.write_text(RULES)
    data.write_text("x;age;sex;y\n0;24,5;f;good\n0;25,5;m;NA\n2;NA;;bad\n2;70;m;\n")
    return rules, data


def test_every_part_from_a_file_with_decimal_commas(rerx, files, tmp_path):
    (old := tmp_path / "old.rules").write_text(RULES.replace("number", "text").replace("> 1", '= "0"'))
    flags = ["--target", "y", "--group", "age=25,62", "--group", "sex", "--baseline", files[1], "--previous", old]
    result = rerx("audit", *files, *flags, "--format", "json")
    report = json.loads(result.out)
    assert [[(group["name"], group["rows"]) for group in each["groups"]] for each in report["groups"]] == [
        [("below 25", 1), ("25 to below 62", 1), ("62 and over", 1), ("(missing)", 1)],
        [("f", 1), ("m", 2), ("(missing)", 1)],
    ]
    assert (result.status, report["performance"]["bad_rate"]["total"], report["swaps"]["changed"]) == (0, 2, 4)
    assert {shift["psi"] for shift in report["drift"]["shifts"]} == {0}


def test_a_regressions_target_is_read_as_numbers(rerx, files):
    files[0].write_text("rerx 1 input x: number outcomes number otherwise 24.5")
    report = json.loads(rerx("audit", *files, "--target", "age", "--format", "json").out)
    assert report["performance"]["evaluation"]["mae"] == 15.5


@pytest.mark.parametrize(
    ("name", "flags", "start"),
    [("a.HTML", [], "<!DOCTYPE"), ("a.md", [], "# Policy"), ("a.json", [], "{"), ("a.md", ["--format", "json"], "{")],
)
def test_the_format_follows_the_suffix_unless_given(rerx, files, tmp_path, name, flags, start):
    result = rerx("audit", *files, "--target", "y", "-o", tmp_path / name, *flags)
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
    assert "note: There is no observed result for 2 rows" in result.err


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("a.pdf", [], "print the HTML"),
        ("a.md", ["--cost", "bad=5"], "--cost needs --target"),
        ("a.md", ["--group", "age=25-62"], "age=25,62"),
        ("a.md", ["--group", "age=25", "--group", "age=62"], "twice"),
        ("a.md", ["--group", "sx"], "did you mean `sex`"),
        ("a.md", ["--baseline", "absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_leaves_the_output_as_it_was(rerx, files, tmp_path, name, flags, cause):
    (output := tmp_path / name).write_text("earlier")
    result = rerx("audit", *files, "-o", output, *flags)
    assert (result.status, output.read_text()) == (2, "earlier")
    assert cause in result.err


def test_a_bad_class_that_the_odds_call_good_is_flagged(rerx, files, tmp_path):
    odds = 'score s { start 0 add 9 if x < 1 } odds "good" to "bad": 2 at s = 0 doubling every 20 rule r'
    files[0].write_text(RULES.replace("rule r", odds))
    assert "odds call good" in rerx("audit", *files, "--target", "y", "--bad", "good", "-o", tmp_path / "a.md").err


def test_the_baseline_has_a_sheet_of_its_own(rerx, files, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        for name, value in (("old", 0), ("new", 2)):
            pd.DataFrame({"x": [value] * 40}).to_excel(writer, sheet_name=name, index=False)
    command = ["audit", files[0], book, "--sheet", "new", "--baseline", book, "--format", "json"]
    assert "name one with --baseline-sheet" in rerx(*command).err
    report = json.loads(rerx(*command, "--baseline-sheet", "old").out)
    assert all(shift["significant"] for shift in report["drift"]["shifts"])
    assert report["names"]["Baseline"].endswith("book.xlsx, sheet old")
