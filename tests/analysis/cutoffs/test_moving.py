import numpy as np
import pandas as pd
import pytest

import rerx_rules as rx

HEAD = """rerx 1
input x: integer from 0 to 9
outcomes "good", "bad"
adverse "bad"
invalid "bad"
"""
TREND = 'assert "more x never hurts": outcome never worsens with x\n'
LINES = " ".join(f"add 10 if x > {step}" for step in range(9))
SCORE = f'score points {{ start 560 {LINES} }} odds "good" to "bad": 1 at points = 600 doubling every 10\n'
CUT = 'rule passes: if points >= 600 then "good" seen ("good" 9, "bad" 1) otherwise "bad" seen ("good" 1, "bad" 4)\n'
CARD = rx.loads(HEAD + SCORE + CUT + TREND)
LEAVES = rx.loads(
    HEAD
    + """rule top: if x > 6 then "good" seen ("good" 19, "bad" 1)
    rule middle: if x > 3 then "good" seen ("good" 7, "bad" 3)
    otherwise "bad" because "Low x" seen ("good" 1, "bad" 9)
    """
    + TREND
)
ROWS = pd.DataFrame({"x": range(10)})
both = pytest.mark.parametrize("policy", [CARD, LEAVES], ids=["score", "seen"])


def outcomes(policy):
    return "".join(outcome[0] for outcome in rx.decide(rx.loads(rx.dumps(policy)), ROWS)["outcome"])


@both
@pytest.mark.parametrize(("low", "high"), [(0.2, 0.5), (0.1, 0.95), (0.0001, 0.4), (0.3, 0.8)])
def test_a_band_follows_the_probabilities_and_keeps_them(policy, low, high):
    banded = rx.with_refer_band(policy, low, high)
    risk = rx.probabilities(policy, ROWS)["bad"].round(12)
    assert outcomes(banded) == "".join(np.select([risk < low, risk <= high], ["g", "r"], "b"))
    assert (banded.outcomes, banded.promises) == (("good", "refer", "bad"), policy.promises)
    with_invalid = pd.DataFrame({"x": range(11)})
    pd.testing.assert_frame_equal(rx.probabilities(banded, with_invalid), rx.probabilities(policy, with_invalid))
    assert not [found for found in rx.check(banded) if found.severity == "error" or found.code == "never-fires"]


@both
def test_a_second_move_replaces_the_first(policy):
    twice = rx.with_refer_band(rx.with_refer_band(policy, 0.01, 0.95), 0.2, 0.5)
    assert outcomes(twice) == outcomes(rx.with_refer_band(policy, 0.2, 0.5))
    assert rx.dumps(twice).count("referred") == 1
    assert outcomes(rx.with_approval_rate(twice, ROWS, 0.3)) == "bbbbbbbggg"


def test_counts_are_taken_again_or_marked_as_old():
    stale = rx.with_refer_band(CARD, 0.2, 0.5)
    assert "date from before" in rx.dumps(stale)
    text = rx.dumps(rx.with_refer_band(stale, 0.2, 0.5, data=ROWS, target=["bad"] * 5 + ["good"] * 5))
    assert 'seen ("good" 2, "bad" 1)' in text and "date from before" not in text


def test_the_rate_is_by_weight_and_allows_for_earlier_rules():
    policy = rx.loads(HEAD + SCORE + 'rule knock_out: if x = 9 then "bad" ' + CUT)
    assert outcomes(rx.with_approval_rate(policy, ROWS, 0.3)) == "bbbbbbgggb"
    assert outcomes(rx.with_approval_rate(policy, ROWS, 0.5, sample_weight=[1] * 8 + [9, 1])) == "bbbbbbbbgb"


def test_a_miss_an_empty_band_and_a_broken_promise_are_told():
    with pytest.warns(UserWarning, match="nearest approval rate to 50.0% .* is 60.0%"):
        rx.with_approval_rate(LEAVES, ROWS, 0.5)
    with pytest.warns(UserWarning, match="none is referred"):
        rx.with_refer_band(LEAVES, 0.4, 0.5)
    with pytest.warns(UserWarning, match='test "five" expects "good"'):
        rx.with_refer_band(rx.loads(HEAD + SCORE + CUT + 'test "five": given (x = 5) expect "good"'), 0.2, 0.5)


@pytest.mark.parametrize(
    ("text", "band", "message"),
    [
        (HEAD + SCORE + CUT, (0.5, 0.2), "the lower first"),
        (HEAD.replace('adverse "bad"', "") + SCORE + CUT, (0.2, 0.5), "`adverse` item"),
        (HEAD + 'otherwise "bad"', (0.2, 0.5), "`odds` item, or `seen`"),
        (HEAD + SCORE + 'rule a: if points > 600 then "good" rule b: if x = 1 then "bad"', (0.2, 0.5), "`b` is in"),
    ],
)
def test_mistakes_are_named(text, band, message):
    with pytest.raises(rx.RerxError, match=message):
        rx.with_refer_band(rx.loads(text), *band)
