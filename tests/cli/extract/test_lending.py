import pytest

import rerx_rules as rx
from tests.support.applications import applications


@pytest.fixture
def extract(rerx, tmp_path):
    X, y = applications(600)
    X.assign(balance=X["income"].abs() * 100, status=y).to_csv(tmp_path / "loans.csv", index=False)
    return lambda flags: rerx("extract", tmp_path / "loans.csv", "--target", "status", *flags.split())


def test_the_flags_reach_the_file(extract):
    result = extract(
        "--method scorecard --adverse bad --weight balance --special months=-7 --special months=-9 --never-hurts income"
        " --refer-band 0.1 0.4 --base-score 500 --base-odds 20 --points-to-double 40"
    )
    assert rx.dumps(rx.loads(result.out)) == result.out
    for text in ("special (-9, -7)", "20 at points = 500 doubling every 40", "never worsens with income", "weighted"):
        assert text in result.out
    assert "balance" not in result.out and "date from before" not in result.out
    assert rx.count_conditions(rx.loads(result.out)) <= 32
    assert '"refer"' in result.err and "Right on" not in result.err


def test_the_summary_gives_the_cost_and_the_rate(extract):
    assert "Mean cost on those rows" in extract("--method rerx --adverse bad --cost bad=5").err
    assert "set to approve 60.0%" in extract("--method scorecard --adverse bad --approval-rate 0.6").out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--special months", "as in months=-7,-9"),
        ("--special month=-7", "`months`"),
        ("--weight balanc", "`balance`"),
        ("--weight months", "the weight of row"),
        ("--refer-band 0.1 0.2", "needs --adverse"),
        ("--adverse bad --refer-band 10 20", "between 0 and 1"),
        ("--adverse bad --refer-band 0.1 0.2 --approval-rate 0.5", "give one"),
        ("--method rerx --base-score 500", "--base-score needs --method"),
        ("--method ensemble --adverse bad --never-helps income", "`scorecard` can"),
    ],
)
def test_mistakes_are_named(extract, flags, cause):
    result = extract(flags)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize("method", ["auto", "refann"])
@pytest.mark.parametrize("flags", ["--refer-band 0.1 0.2", "--save-stages out", "--approval-rate 0.5", "--cost 1=2"])
def test_a_flag_for_classes_is_refused_for_a_quantity(rerx, tmp_path, method, flags):
    (data := tmp_path / "d.csv").write_text("\n".join(["x,y", *(f"{x % 9},{x * 1.5}" for x in range(40))]))
    result = rerx("extract", data, "--target", "y", "--method", method, *flags.split())
    assert (result.status, result.out) == (2, "")
    assert f"{flags.split()[0]} needs a target of classes" in result.err
