import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

import rerx_rules as rx
from rerx_rules.extraction.methods.refne.classifier import RefneClassifier


@pytest.fixture
def square():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=["a", "b", "id"])
    return X, X["b"] + X["id"] > 1


def test_the_rules_follow_the_ensemble_on_unseen_rows(loans):
    X, y = loans(rows=900)
    model = RefneClassifier(n_networks=3).fit(X[:500], y[:500])
    votes, decisions = model.oracle_.predict(X), model.predict(X)
    assert np.mean(votes[500:] == y[500:]) > 0.85
    assert np.mean(votes[500:] == decisions[500:]) > 0.9
    assert model.fidelity_ == pytest.approx(np.mean(votes[:500] == decisions[:500]))
    assert model.connections_ > 3


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda oracle: oracle])
@pytest.mark.parametrize("as_array", [False, True])
def test_a_clone_follows_the_oracle_and_not_the_labels(square, wrap, as_array):
    X, y = square
    table, (used, ignored) = (X.to_numpy(), ["x0", "x2"]) if as_array else (X, ["a", "id"])
    oracle = DecisionTreeClassifier().fit(table, X["a"] > 0.3)
    model = clone(RefneClassifier(oracle=wrap(oracle), ignore=[ignored])).fit(table, y)
    assert [item.name for item in model.policy_.inputs] == [used]
    assert (model.fidelity_, model.connections_) == (1, None)


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        ("model.pkl", "a `predict` method"),
        (DummyClassifier().fit([[0]], ["maybe"]), 'predicts "maybe"'),
    ],
)
def test_an_unusable_oracle_is_named(square, oracle, message):
    with pytest.raises(rx.RerxError, match=message):
        RefneClassifier(oracle=oracle).fit(*square)
