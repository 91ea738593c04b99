import numpy as np
import pandas as pd
import pytest

import rerx_rules as rx
from rerx_rules.tables.source import DataSource


def noise_columns(rows=600):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef")), rng.normal(size=rows)


def untidy():
    X, noise = noise_columns(300)
    X = X.assign(index=X["b"].mask(X["c"] > 1), kind=np.where(X["d"] > 0, 'o"ne', "two"), flag=X["e"] > 0, same=1)
    y = 3 * X["a"] + X["index"].fillna(4) + 5 * (X["kind"] == "two") - 2 * X["flag"] + 0.2 * noise
    return X[["a", "f", "index", "kind", "flag", "same"]], y


def test_a_saturating_curve_is_found_among_noise():
    X, noise = noise_columns()
    y = 100 + 40 * np.tanh(1.5 * X["a"] - X["b"]) + noise
    X["a"] *= 5000
    model = rx.RefannRegressor().fit(X[:400], y[:400])
    assert [item.name for item in model.policy_.inputs] == ["a", "b"]
    assert (rx.count_rules(model.policy_), rx.count_conditions(model.policy_), model.connections_) == (3, 6, 3)
    assert model.score(X[400:], y[400:]) > 0.99
    assert 0.99 < model.fidelity_ < 1


def test_more_units_follow_two_curves():
    X, noise = noise_columns()
    y = np.tanh(3 * X["a"]) + np.tanh(3 * X["b"]) + 0.05 * noise
    model = rx.RefannRegressor(hidden_units=3).fit(X, y)
    assert model.score(X, y) > 0.97 > rx.RefannRegressor().fit(X, y).score(X, y)
    assert rx.loads(rx.dumps(model.policy_)) == model.policy_


def test_the_reloaded_file_is_the_model_with_gaps_text_and_constants():
    X, y = untidy()
    model = rx.RefannRegressor().fit(X, y)
    policy = rx.loads(rx.dumps(model.policy_))
    assert policy == model.policy_
    assert rx.dumps(policy) == rx.dumps(rx.RefannRegressor().fit(X, y).policy_)
    assert [item.name for item in policy.inputs] == ["a", "index", "kind", "flag"]
    np.testing.assert_array_equal(rx.decide(policy, X)["outcome"], model.predict(X))
    assert model.score(X, y) > 0.99
    with pytest.warns(rx.InvalidRowsWarning, match="kind"):
        assert model.predict(X[:1].assign(kind="new")) == pytest.approx([y.mean()], abs=0.05)


@pytest.mark.parametrize("limit", [0, 1, 2, 4, 7])
def test_max_conditions_is_a_hard_limit(little_effort, limit):
    policy = rx.RefannRegressor(max_conditions=limit, hidden_units=2).fit(*untidy()).policy_
    assert limit // 2 <= rx.count_conditions(policy) <= limit


def test_nothing_to_learn_gives_the_mean():
    assert list(rx.RefannRegressor().fit([[1], [1]], [1.5, 2.5]).predict([[7]])) == [2]
    assert list(rx.RefannRegressor().fit([[1], [2], [3]], [0.1] * 3).predict([[7]])) == [0.1]


def test_a_files_target_is_read_by_its_values(tmp_path):
    def target(*cells):
        (path := tmp_path / "data.csv").write_text("x;y\n" + "".join(f"1;{cell}\n" for cell in cells))
        return list(DataSource(str(path)).read_for_learning("y", regress=None)[1])

    assert target("1,5", "2,25") == [1.5, 2.25]
    assert target(1, 2) == ["1", "2"]
    assert target(1, "3+") == ["1", "3+"]
    with pytest.raises(rx.DataError, match="`y` holds `lots`"):
        target(*range(30), "lots")
