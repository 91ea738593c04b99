"""Confidence intervals."""

import math
from statistics import NormalDist


def wilson_interval(count: float, total: float, level: float = 0.95) -> tuple[float, float] | None:
    """Wilson's interval for a share, which stays sensible for few rows and for shares near 0 or 1."""
    if total == 0:
        return None
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (count + z * z / 2) / (total + z * z)
    margin = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - margin), min(1.0, centre + margin)
