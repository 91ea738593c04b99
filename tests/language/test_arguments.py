from pathlib import Path

import pandas as pd
import pytest

import rerx_rules as rx
from tests.support.policies import policy_of

POLICY = policy_of('rule r: if x > 1 then "no" otherwise "yes"', "input x: number")
DATA = pd.DataFrame({"x": [0.0, 2.0], "y": ["yes", "no"]})
ALONE = "check simplify decider dumps policy_hash count_rules count_conditions to_sql to_python to_markdown"
CALLS = {
    **{name: lambda p, name=name: getattr(rx, name)(p) for name in ALONE.split()},
    "decide": lambda p: rx.decide(p, DATA),
    "probabilities": lambda p: rx.probabilities(p, DATA),
    "evaluate": lambda p: rx.evaluate(p, DATA, "y"),
    "retrain": lambda p: rx.retrain(p, DATA, "y"),
    "audit": lambda p: rx.audit(p, DATA),
    "audit previous": lambda p: rx.audit(POLICY, DATA, previous=p),
    "explain": lambda p: rx.explain(p, {"x": 1}),
    "diff": lambda p: rx.diff(POLICY, p),
    "merge": lambda p: rx.merge(POLICY, POLICY, p),
    "integrate": lambda p: rx.integrate([POLICY, p]),
    "verify": lambda p: rx.verify(p, "sqlite:///absent.db", "t"),
    "with_refer_band": lambda p: rx.with_refer_band(p, 0.1, 0.2),
    "with_approval_rate": lambda p: rx.with_approval_rate(p, DATA, 0.5),
    "read_table": lambda p: rx.read_table("data.csv", p),
    "dump": lambda p: rx.dump(p, "out.rules"),
    "replay": lambda p: rx.replay("log.jsonl", against=p),
    "log.decide": lambda p: rx.DecisionLog("log.jsonl").decide(p, DATA),
    "log.decider": lambda p: rx.DecisionLog("log.jsonl").decider(p),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_path_or_text_in_place_of_a_policy_points_to_load(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    for given in (Path("credit.rules"), rx.dumps(POLICY)):
        with pytest.raises(rx.RerxError, match=r"a Policy is needed here, not (\w+Path|str); .*rx\.load\(path\)"):
            CALLS[name](given)


def test_one_policy_in_place_of_a_list():
    with pytest.raises(rx.RerxError, match="is a list"):
        rx.integrate(POLICY)
