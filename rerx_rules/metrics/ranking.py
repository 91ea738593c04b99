"""How well a score puts the positive rows above the others."""

import numpy as np
from numpy.typing import ArrayLike


def auc(positive: ArrayLike, score: ArrayLike) -> float | None:
    """The area under the ROC curve, ties counting half; None unless both kinds of row occur."""
    is_positive = np.asarray(positive, bool)
    levels, level = np.unique(np.asarray(score, float), return_inverse=True)
    positives = np.bincount(level[is_positive], minlength=len(levels)).astype(float)
    negatives = np.bincount(level[~is_positive], minlength=len(levels)).astype(float)
    pairs = positives.sum() * negatives.sum()
    return float((positives * (negatives.cumsum() - negatives / 2)).sum() / pairs) if pairs else None
