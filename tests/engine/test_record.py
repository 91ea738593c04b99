from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rerx_rules as rx
from tests.support.policies import policy_of

POLICY = policy_of('let twice = 2 * x rule r: if twice > 2 then "yes" otherwise "no"', "input x: number from 0")


def test_threads_share_one_decider():
    with ThreadPoolExecutor(8) as pool:
        decisions = pool.map(rx.decider(POLICY, show=["twice"]), ({"x": np.int64(x)} for x in range(2000)))
    assert [(d.rule, d.shown["twice"]) for d in decisions] == [
        ("r" if x > 1 else "otherwise", 2 * x) for x in range(2000)
    ]


@pytest.mark.parametrize(
    ("record", "error"), [({"x": -1}, rx.InvalidRowError), ({"x": "2"}, rx.InvalidRowError), ({"X": 2}, rx.DataError)]
)
def test_it_raises_the_packages_own_errors(record, error):
    with pytest.raises(error, match="`x`"):
        rx.decider(POLICY)(record)


@pytest.mark.parametrize("kind", ["number", "text", "boolean"])
@pytest.mark.parametrize(
    ("value", "rule"),
    [
        *((value, "gone") for value in (np.datetime64("NaT"), np.timedelta64("NaT"), pd.NaT, Decimal("NaN"))),
        *((value, "invalid") for value in (np.datetime64("2020-01-01"), np.timedelta64(1, "D"))),
    ],
)
def test_a_table_and_a_record_agree_on_rare_values(kind, value, rule):
    header = 'outcomes "yes", "no" invalid "no"'
    policy = policy_of('rule gone: if x is missing then "yes" otherwise "no"', f"input x: optional {kind}", header)
    table = pd.DataFrame({"x": pd.Series([value, None], dtype=object)})
    assert (rx.decider(policy)({"x": value}).rule, rx.decide(policy, table)["rule"][0]) == (rule, rule)


def test_a_signalling_nan_is_an_invalid_number():
    policy = policy_of(
        'rule big: if x > 1 then "yes" otherwise "no"', "input x: number", 'outcomes "yes", "no" invalid "no"'
    )
    record = {"x": Decimal("sNaN")}
    assert (rx.decider(policy)(record).rule, rx.decide(policy, pd.DataFrame([record]))["rule"][0]) == ("invalid",) * 2
