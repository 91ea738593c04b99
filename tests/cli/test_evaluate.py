import json

import pytest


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
