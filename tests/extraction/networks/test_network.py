from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, check_grad

from rerx_rules.extraction.networks.network import Examples, Network, Objective, Penalty, class_targets, train
from rerx_rules.extraction.networks.pruning import prune


def examples_of(inputs, labels, classes=2):
    return Examples(inputs, class_targets(labels.astype(int), classes), np.ones(len(inputs)))


def pruned(examples, units=1, **settings):
    start = Network.random(examples.inputs.shape[1], units, examples.targets.shape[1], np.random.default_rng(0))
    return prune(train(start, examples, Penalty()), examples, Penalty(), **settings)


@pytest.mark.parametrize(("units", "classes"), [(1, 2), (3, 2), (2, 4)])
def test_gradient_matches_finite_differences(units, classes):
    rng = np.random.default_rng(0)
    examples = examples_of(rng.normal(size=(40, 5)), rng.integers(classes, size=40), classes)
    examples = replace(examples, weights=rng.uniform(0, 3, 40))
    network = Network.random(5, units, examples.targets.shape[1], rng)
    network.hidden[1] = network.hidden[3, 0] = 0
    objective = Objective(network, examples, Penalty())
    point = rng.normal(size=len(objective.start))
    expected = approx_fprime(point, lambda parameters: objective(parameters)[0], 1e-7)
    np.testing.assert_allclose(objective(point)[1], expected, rtol=1e-4, atol=1e-4)


def test_a_row_of_weight_two_counts_as_two_rows():
    rng = np.random.default_rng(0)
    inputs, labels, weights = rng.normal(size=(20, 3)), rng.integers(2, size=20), rng.integers(3, size=20)
    network = Network.random(3, 2, 1, rng)
    weighted = Objective(network, replace(examples_of(inputs, labels), weights=weights * 1.0), Penalty())
    repeated = Objective(network, examples_of(inputs.repeat(weights, axis=0), labels.repeat(weights)), Penalty())
    assert weighted(weighted.start)[0] == pytest.approx(repeated(repeated.start)[0])


@pytest.mark.parametrize("cut", [0, 2.5], ids=["balanced", "rare class"])
def test_pruning_removes_planted_noise_columns(cut):
    noise_kept = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=(800, 12))
        live = set(pruned(examples_of(inputs, inputs[:, 2] - inputs[:, 7] + rng.normal(0, 0.5, 800) > cut)).live_inputs)
        assert live >= {2, 7}
        noise_kept += len(live) - 2
    # The criterion is a test at about the 1% level, and there are 50 noise columns in all.
    assert noise_kept <= 2


def test_several_units_learn_an_exclusive_or():
    inputs = np.random.default_rng(0).choice([-0.5, 0.5], size=(400, 5))
    labels = inputs[:, 0] != inputs[:, 1]
    network = pruned(examples_of(inputs, labels), units=4)
    assert list(network.live_inputs) == [0, 1]
    assert (network.classify(inputs) == labels).all()


def test_a_limit_on_inputs_keeps_the_strongest():
    inputs = np.random.default_rng(0).normal(size=(500, 4))
    assert list(pruned(examples_of(inputs, inputs @ [1, 4, 1, 3] > 0), max_inputs=2).live_inputs) == [1, 3]


def test_the_gradient_of_squared_error():
    rng = np.random.default_rng(0)
    examples = Examples(rng.normal(size=(20, 3)), rng.normal(size=(20, 1)), rng.random(20), noise=0.3)
    objective = Objective(Network.random(3, 2, 1, rng), examples, Penalty())
    assert check_grad(lambda at: objective(at)[0], lambda at: objective(at)[1], objective.start) < 1e-4
