"""Removing a network's connections, after Setiono's N2P2F."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from rerx_rules.extraction.arrays import Floats
from rerx_rules.extraction.networks.network import Examples, Network, Penalty, misfit, train

# 4·η2: removing a connection whose effect is below this moves no output by more than η2 = 0.1.
_NEGLIGIBLE = 0.4
_RETRAINING_ITERATIONS = 40
# One bad removal is often made good by the next, as when two inputs cancel each other.
_PATIENCE = 3


def prune(
    network: Network,
    examples: Examples,
    penalty: Penalty,
    *,
    columns: Sequence[Hashable] = (),
    max_inputs: int | None = None,
    on_step: Callable[[Network], None] = lambda _: None,
) -> Network:
    """Remove connections and retrain, for as long as what they explain is no more than chance would.

    Networks are compared by an information criterion, since a floor on accuracy would let every connection go when
    one class is rare. `columns` names the column behind each input. Its first connection costs what the Bayesian
    criterion charges, and each further one what Akaike's does: a column is slow to get in, but then keeps its detail.
    """
    entry_price = max(math.log(examples.weights.sum()) / 2 - 1, 0)
    owners = columns or range(len(network.hidden))
    reach = np.abs(examples.inputs).max(axis=0)
    spread = np.sqrt(np.einsum("r,ri,ri->i", examples.weights, *[examples.inputs] * 2) / examples.weights.sum())

    def criterion(candidate: Network) -> float:
        complexity = candidate.connections + entry_price * len({owners[index] for index in candidate.live_inputs})
        return misfit(candidate.logits(examples.inputs), examples) + complexity

    def retrained_without(removed: np.ndarray) -> Network:
        return train(_without(network, removed), examples, penalty, _RETRAINING_ITERATIONS)

    best, best_score, failures, negligible = network, math.inf, 0, _NEGLIGIBLE
    while True:
        on_step(network)
        score = criterion(network)
        if max_inputs is None or len(network.live_inputs) <= max_inputs:
            best, best_score, failures = (network, score, 0) if score < best_score else (best, best_score, failures + 1)
        if failures == _PATIENCE or not network.hidden.any():
            return best
        batch = _effects(network, reach) <= negligible
        if batch.any():
            smaller = retrained_without(batch)
            if criterion(smaller) <= score:
                network = smaller
                continue
            negligible /= 2
        # Only an input's connection is forced out: losing an output's would take a whole unit with it.
        weakest = _effects(network, spread)[: network.hidden.size].argmin()
        network = retrained_without(np.arange(len(batch)) == weakest)


def _effects(network: Network, input_sizes: Floats) -> Floats:
    """How far each connection can move a logit: the hidden layer's, then the output layer's. Infinite once pruned."""
    hidden = np.abs(network.hidden) * np.abs(network.output).max(axis=1) * input_sizes[:, None]
    effects = np.concatenate([hidden.ravel(), np.abs(network.output).ravel()])
    return np.where(np.concatenate([network.hidden.ravel(), network.output.ravel()]) == 0, np.inf, effects)


def _without(network: Network, removed: np.ndarray) -> Network:
    """The network less these connections, and less any unit left with no input or no output."""
    hidden = np.where(removed[: network.hidden.size].reshape(network.hidden.shape), 0, network.hidden)
    output = np.where(removed[network.hidden.size :].reshape(network.output.shape), 0, network.output)
    alive = np.asarray(hidden.any(axis=0) & output.any(axis=1))
    constant = np.tanh(network.hidden_bias[~alive]) @ output[~alive]
    return replace(
        network,
        hidden=np.where(alive, hidden, 0),
        output=np.where(alive[:, None], output, 0),
        output_bias=network.output_bias + constant,
    )
