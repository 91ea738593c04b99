"""Growing and pruning on a quadratic model of the loss, where the effect of each move is known exactly.

Removing a line costs its saliency, as in Optimal Brain Surgeon: what is lost once the others have adjusted.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.arrays import Floats, Mask
from rerx_rules.extraction.scoring.logistic import curvature, ridges

_OVERSHOOT = 6
_MOST_SWAPS = 40
_WORTHWHILE = 0.02


@dataclass(frozen=True)
class Quadratic:
    """Weights `w` lower the deviance by `2 w·pull - w·hessian·w`. Candidate 0 is the intercept, and always chosen.

    A candidate takes `costs` conditions, must gain `prices` to be worth having, and needs a weight of its `signs`.
    """

    hessian: Floats
    pull: Floats
    costs: Floats
    prices: Floats
    signs: Floats

    @classmethod
    def around(
        cls,
        weights: Floats,
        design: Mask,
        gradient: Floats,
        hessian: Floats,
        *,
        costs: Iterable[float],
        prices: Iterable[float],
        signs: Iterable[int | None],
    ) -> "Quadratic":
        """The loss near a fit that gives `weights` to the first candidates of `design`, and nothing to the rest.

        `gradient` and `hessian` go by row of the data. The other three leave out the intercept.
        """
        matrix = curvature(design, hessian)
        return cls(
            matrix + np.diag(ridges(len(design) - 1) + 1e-6 * np.diag(matrix)),
            design @ gradient.astype(np.float32) + matrix[:, : len(weights)] @ weights,
            *(np.array([0, *each], float) for each in (costs, prices, signs)),
        )


class Subset:
    def __init__(self, problem: Quadratic, chosen: list[int]) -> None:
        self.problem, self.chosen = problem, chosen
        crosses = problem.hessian[chosen]
        inverse = np.linalg.inv(crosses[:, chosen])
        self.weights = inverse @ problem.pull[chosen]
        self.cost = float(problem.costs[chosen].sum())
        self.worth = float(self.weights @ problem.pull[chosen] - problem.prices[chosen].sum())
        self._spread = np.diag(inverse)
        self._shadows = inverse @ crosses
        self._pulls = problem.pull - self.weights @ crosses
        self._stiffness = np.diag(problem.hessian) - (crosses * self._shadows).sum(axis=0)

    def grown(self, budget: float) -> "Subset":
        subset = self
        for _ in range(2 * int(budget)):
            gains = subset._net_gains(subset._pulls, subset._stiffness, np.array(budget - subset.cost))
            best = int((gains / np.maximum(self.problem.costs, 1)).argmax())
            if gains[best] <= 0:
                break
            subset = Subset(self.problem, [*subset.chosen, best]).signed()
        return subset

    def pruned(self, budget: float) -> "Subset":
        subset = self.signed()
        while len(subset.chosen) > 1:
            merits = subset._merits()[1:] / self.problem.costs[subset.chosen[1:]]
            if subset.cost <= budget and merits.min() > 0:
                break
            subset = subset._without(1 + int(merits.argmin())).signed()
        return subset

    def swapped(self, budget: float) -> "Subset":
        """Trades one line for another while that helps, which also moves thresholds."""
        subset = self
        for _ in range(_MOST_SWAPS if len(self.chosen) > 1 else 0):
            shadows, spread = subset._shadows[1:], subset._spread[1:, None]
            pulls = subset._pulls + shadows * subset.weights[1:, None] / spread
            room = budget - subset.cost + self.problem.costs[subset.chosen[1:], None]
            gains = subset._net_gains(pulls, subset._stiffness + shadows**2 / spread, room) - subset._merits()[1:, None]
            leaving, joining = np.unravel_index(gains.argmax(), gains.shape)
            if gains[leaving, joining] < _WORTHWHILE:
                break
            trial = Subset(self.problem, [*subset._without(1 + int(leaving)).chosen, int(joining)]).signed()
            if trial.worth <= subset.worth:
                break
            subset = trial
        return subset

    def signed(self) -> "Subset":
        subset = self
        while (agreement := subset.weights * self.problem.signs[subset.chosen]).min() < 0:
            subset = subset._without(int(agreement.argmin()))
        return subset

    def _without(self, place: int) -> "Subset":
        return Subset(self.problem, self.chosen[:place] + self.chosen[place + 1 :])

    def _merits(self) -> Floats:
        return np.asarray(self.weights**2 / self._spread - self.problem.prices[self.chosen])

    def _net_gains(self, pulls: Floats, stiffness: Floats, room: Floats) -> Floats:
        problem = self.problem
        allowed = (problem.costs <= room) & (pulls * problem.signs >= 0)
        allowed[..., self.chosen] = False
        return np.where(allowed, pulls**2 / np.maximum(stiffness, 1e-6) - problem.prices, -np.inf)


def best_subset(problem: Quadratic, start: Iterable[int], budget: int) -> Subset:
    best = Subset(problem, list(start)).pruned(budget)
    for _ in range(2):
        trial = best.grown(budget + _OVERSHOOT).pruned(budget).grown(budget).swapped(budget).pruned(budget)
        if trial.worth <= best.worth + _WORTHWHILE:
            return best.swapped(budget)
        best = trial
    return best
