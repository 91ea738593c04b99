"""The report's curves, as points in a unit square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rerx_rules.metrics.calibration import Calibration
from rerx_rules.metrics.ranking import Ranking

Points: TypeAlias = Sequence[tuple[float, float]]

_SCALES = (0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


class Line(NamedTuple):
    """`style` is a class in the style sheet, and `label` an entry in the legend."""

    points: Points
    style: str
    label: str | None = None


@dataclass(frozen=True)
class Plot:
    """Both axes are shares, from 0 to `top`."""

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    dots: Points = ()
    top: float = 1

    def ticks(self) -> list[tuple[float, str]]:
        return [(self.top * step / 4, f"{self.top * step * 25:.3g}%") for step in range(5)]


def roc_plot(ranking: Ranking) -> Plot:
    lines = [Line([(0, 0), (1, 1)], "guide", "Chance"), Line(ranking.roc, "main", "Policy")]
    return Plot(f"ROC curve: AUC {ranking.auc:.3f}", "Other rows flagged", "Bad rows flagged", lines)


def ks_plot(ranking: Ranking, bad_rate: float) -> Plot:
    def depth(others: float, bad: float) -> float:
        return bad_rate * bad + (1 - bad_rate) * others

    lines = [
        Line([(depth(*point), point[1]) for point in ranking.roc], "main", "Bad"),
        Line([(depth(*point), point[0]) for point in ranking.roc], "second", "Other"),
        Line([(depth(*ranking.ks_at), end) for end in ranking.ks_at], "whisker", "KS"),
    ]
    return Plot(f"Separation: KS {ranking.ks:.3f}", "All rows, riskiest first", "Share of the class reached", lines)


def calibration_plot(calibration: Calibration) -> Plot:
    whiskers = [[(band.predicted, end) for end in band.observed.interval or ()] for band in calibration.bands]
    top = scale_for(max(max(point) for whisker in whiskers for point in whisker))
    lines = [Line([(0, 0), (top, top)], "guide", "As predicted"), *(Line(whisker, "whisker") for whisker in whiskers)]
    dots = [(band.predicted, band.observed.rate or 0) for band in calibration.bands]
    return Plot("Calibration, with 95% intervals", "Predicted bad rate", "Observed bad rate", lines, dots, top)


def scale_for(share: float) -> float:
    """A round top for an axis, so that low rates are not squeezed into a corner."""
    return next((top for top in _SCALES if top >= share), 1)
