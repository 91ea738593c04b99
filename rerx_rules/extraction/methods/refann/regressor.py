"""REFANN (Setiono, Leow and Zurada, 2002): regression rules from a pruned network with a linear output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.extraction.intake import (
    as_frame,
    known_columns,
    read_attributes,
    read_quantities,
    require_rows,
    without_ignored,
)
from rerx_rules.extraction.methods.base import DEFAULT_MAX_CONDITIONS, PolicyEstimator, require_whole
from rerx_rules.extraction.methods.refann.equations import (
    MOST_DIGITS,
    ROUNDING_LOSS,
    Regions,
    rounded,
    short_constant,
    sum_definitions,
)
from rerx_rules.extraction.methods.refann.pieces import Pieces, ever_fewer_pieces
from rerx_rules.extraction.networks.drawing import NetworkSketch
from rerx_rules.extraction.networks.encoding import Encoding, features_of
from rerx_rules.extraction.networks.network import LEAST_NOISE, Examples, Network, Penalty, mean_squared_error, train
from rerx_rules.extraction.networks.pruning import prune
from rerx_rules.extraction.preparing.dataset import Attribute
from rerx_rules.extraction.progress import Progress
from rerx_rules.language import nodes as n
from rerx_rules.language.size import count_conditions
from rerx_rules.language.walk import names_behind, names_in, rule_expressions

_MOST_TRAINING_ROWS = 20_000


@dataclass(kw_only=True, repr=False, eq=False)
class RefannRegressor(RegressorMixin, PolicyEstimator):  # type: ignore[misc]
    """Rules that give a number, by one linear equation for each region of the inputs.

    After `fit`, `connections_` counts what pruning left of the network, and `fidelity_` is the policy's R² against
    the network's output on the training rows. `network_.plot(path)` draws the network.
    """

    method: ClassVar[str] = "refann"

    max_conditions: int = DEFAULT_MAX_CONDITIONS
    hidden_units: int = 1
    categorical: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    random_state: Any = 0
    verbose: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `policy_` from a DataFrame or an array, with a number for each row."""
        require_whole("max_conditions", self.max_conditions, 0)
        require_whole("hidden_units", self.hidden_units, 1)
        target, frame = read_quantities(y), as_frame(X)
        require_rows(frame, target)
        coded, rows = known_columns(self.categorical, frame, "to treat as categorical"), np.arange(len(target))
        attributes = read_attributes(without_ignored(frame, self.ignore), coded, rows)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        if len(rows) > _MOST_TRAINING_ROWS:
            rows = np.sort(rng.choice(rows, _MOST_TRAINING_ROWS, replace=False))
        problem = _Problem(attributes, Encoding.fit(features_of(attributes), rows), rows, target[rows])
        with threadpool_limits(limits=1, user_api="blas"):
            _, policy, network = min(self._candidates(problem, rng), key=lambda candidate: candidate[0])
        self.policy_ = replace(policy, comments=tuple(n.Comment(f" {line}") for line in self._heading(len(target))))
        outputs = [str(getattr(y, "name", None) or "target")]
        self.network_ = NetworkSketch.of(network, problem.encoding, outputs, rows, problem.target)
        self.connections_ = network.connections
        by_network, by_rules = problem.outputs(network), decide_table(policy, frame.iloc[rows]).outcomes()
        self.fidelity_ = float(r2_score(by_network, by_rules)) if network.connections else 1.0
        self._remember_columns(X, frame)
        return self

    def predict(self, X: Any) -> Floats:
        """The policy's number for each row."""
        decisions = self._decide(X)
        decisions.warn_of_invalid_rows()
        return np.asarray(decisions.outcomes(), dtype=np.float64)

    def _candidates(self, problem: "_Problem", rng: np.random.Generator) -> Iterator[tuple[float, n.Policy, Network]]:
        """Policies within the limit, with their errors. Room is made by giving up knots, or inputs, or both."""
        count, progress = len(problem.encoding.features), Progress(self.verbose)
        empty = Network(np.zeros((count, 1)), np.zeros(1), np.zeros((1, 1)), np.zeros(1))
        yield float(problem.target.var()), problem.constant(), empty
        if not (count and np.ptp(problem.target) and self.max_conditions):
            return
        network, examples = problem.trained(self.hidden_units, rng)
        columns, most = [feature.attribute for feature in problem.encoding.features], self.max_conditions

        def report(smaller: Network) -> None:
            progress.tick(f"pruning on {len(problem.rows):,} rows: {smaller.connections} connections")

        while most:
            network = prune(network, examples, Penalty(), columns=columns, max_inputs=most, on_step=report)
            if not network.connections:
                return
            for given_up, (error, policy) in enumerate(problem.policies(network)):
                if count_conditions(policy) <= self.max_conditions:
                    yield error, policy, network
                    if not given_up:
                        return
                    break
            most = len(network.live_inputs) - 1


@dataclass(frozen=True)
class _Problem:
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
            used = names_behind(policy, list(names_in(*rule_expressions(policy))))
            inputs = tuple(each.declaration() for each in self.attributes if each.name in used)
            kept = tuple(each for each in definitions if each.name in used)
            yield pieces.error(), replace(policy, inputs=inputs, definitions=kept)

    def _short_weights(self, values: Floats, exact: Floats) -> Floats:
        best = next(ever_fewer_pieces(values @ exact, self.target))
        for digits in range(2, MOST_DIGITS):
            weights = rounded(exact, digits)
            shifts = values.mean(axis=0) @ (weights - exact)
            error = Pieces(values @ weights - shifts, self.target, best.knots).error()
            if error <= (1 + ROUNDING_LOSS) * best.error() + 1e-8 * self.target.var():
                break
        return weights
