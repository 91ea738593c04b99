"""A regression's training rows: the network that fits them, and that network as policies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.extraction.methods.refann.equations import (
    MOST_DIGITS,
    ROUNDING_LOSS,
    Regions,
    rounded,
    short_constant,
    sum_definitions,
)
from rerx_rules.extraction.methods.refann.pieces import Pieces, ever_fewer_pieces
from rerx_rules.extraction.networks.encoding import Encoding
from rerx_rules.extraction.networks.network import LEAST_NOISE, Examples, Network, Penalty, mean_squared_error, train
from rerx_rules.extraction.preparing.dataset import Attribute
from rerx_rules.extraction.writing.finishing import with_declarations
from rerx_rules.language import nodes as n


@dataclass(frozen=True)
class Problem:
    """`target` holds the numbers of the training `rows`."""

    attributes: Sequence[Attribute]
    encoding: Encoding
    rows: Rows
    target: Floats

    def trained(self, units: int, rng: np.random.Generator) -> tuple[Network, Examples]:
        """The penalty is weighed against the errors' variance, which a first training estimates."""
        standard = (self.target - self.target.mean()) / self.target.std()
        examples = Examples(self.encoding.inputs(self.rows), standard[:, None], np.ones(len(standard)), noise=1.0)
        network = train(Network.random(len(self.encoding.features), units, 1, rng), examples, Penalty())
        examples = replace(examples, noise=mean_squared_error(network.logits(examples.inputs), examples) + LEAST_NOISE)
        return train(network, examples, Penalty()), examples

    def outputs(self, network: Network) -> Floats:
        standard = network.logits(self.encoding.inputs(self.rows))[:, 0]
        return np.asarray(self.target.mean() + self.target.std() * standard)

    def constant(self) -> n.Policy:
        mean = short_constant(self.target.mean(), self.target.std()) if np.ptp(self.target) else float(self.target[0])
        return n.Policy(inputs=(), outcomes=None, invalid=mean, otherwise=n.Verdict(n.Number(mean)))

    def policies(self, network: Network) -> Iterator[tuple[float, n.Policy]]:
        """The network in ever fewer pieces, each with its squared error."""
        live, units = network.live_inputs, network.hidden.any(axis=0)
        features = [self.encoding.features[index] for index in live]
        values = np.column_stack([feature.column(self.rows) for feature in features])
        # With its output weight folded in, a sum is in the target's units and rises with it.
        exact = (network.hidden * network.output.T / self.encoding.scales[:, None])[live][:, units] * self.target.std()
        weights = self._short_weights(values, exact)
        names, definitions = sum_definitions(features, weights, {each.name for each in self.attributes})
        for pieces in ever_fewer_pieces(values @ weights, self.target):
            block = Regions(pieces, names).block()
            policy = replace(self.constant(), definitions=definitions, rules=block.rules, otherwise=block.otherwise)
            yield pieces.error(), with_declarations(policy, self.attributes)

    def _short_weights(self, values: Floats, exact: Floats) -> Floats:
        best = next(ever_fewer_pieces(values @ exact, self.target))
        for digits in range(2, MOST_DIGITS):
            weights = rounded(exact, digits)
            shifts = values.mean(axis=0) @ (weights - exact)
            error = Pieces(values @ weights - shifts, self.target, best.knots).error()
            if error <= (1 + ROUNDING_LOSS) * best.error() + 1e-8 * self.target.var():
                break
        return weights
