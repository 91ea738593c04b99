from concurrent.futures import ThreadPoolExecutor

import numpy as np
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
