"""Models too large to read, whose probabilities are a steadier target than a few hundred labels."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier

from rerx_rules.extraction.arrays import Floats
from rerx_rules.extraction.networks.network import cross_entropy
from rerx_rules.extraction.scoring.bins import BinnedColumn, BinnedTable, Line
from rerx_rules.extraction.scoring.logistic import base_logit, curvature, fit_logistic, ridges

_BENDS = 4
_MOST_EFFECTS = 400
_EVIDENCE_STEPS = 5
_EFFECT_PRIOR = 3.0
_FOREST_SHARES = np.linspace(0, 0.5, 6)
_TREES = 80
_ROWS_IN_A_TREE = 1500


def taught_chances(table: BinnedTable, labels: Floats, extras: Sequence[Line], seed: int) -> tuple[Floats, float]:
    """Each row's chance of the label 1, from a blend of three models, and the deviance saved on left-out rows.

    `extras` are lines known to matter, which the two additive models could not find.
    """
    weights = table.weights
    smooth, left_out = _smooth_logits(table, labels, extras)
    forest = _forest_logits(table, labels, seed)
    losses = np.array(
        [cross_entropy((1 - share) * left_out + share * forest, labels, weights) for share in _FOREST_SHARES]
    )
    # Each share counts by its likelihood, so that a lucky one does not take all.
    share = np.average(_FOREST_SHARES, weights=np.exp(losses.min() - losses))
    additive = (smooth + _evidence_logits(table, labels, extras)) / 2
    flat = cross_entropy(np.full(table.size, base_logit(labels, weights)), labels, weights)
    return expit((1 - share) * additive + share * forest), 2 * (flat - losses[0])


def _calibrated(predictors: Sequence[Floats], labels: Floats, weights: Floats) -> Floats:
    design = np.array([np.ones(len(labels)), *predictors])
    start = np.array([base_logit(labels, weights), *[0.0] * len(predictors)])
    return np.asarray(fit_logistic(design, labels, weights, ridges(len(predictors)), start)[0] @ design)


def _evidence_logits(table: BinnedTable, labels: Floats, extras: Sequence[Line]) -> Floats:
    """The lenders' classic model: each column's weight of evidence on its own, smoothed, with one multiplier each."""
    effects = [_marginal_effect(column, labels, table.weights)[column.codes] for column in table.columns]
    return _calibrated([*effects[:_MOST_EFFECTS], *table.design(extras)[1:]], labels, table.weights)


def _marginal_effect(column: BinnedColumn, labels: Floats, weights: Floats) -> Floats:
    mean, count = np.average(labels, weights=weights), column.ordinary
    prior = np.eye(column.size) * _EFFECT_PRIOR
    if column.is_ordered and count > 2:
        # Neighbouring ranges are pulled towards each other, and not towards zero.
        steps = np.diff(np.eye(count), axis=0)
        prior[:count, :count] = steps.T @ steps * _EFFECT_PRIOR * count + np.eye(count) / 100
    pulls = np.bincount(column.codes, weights * (labels - mean), column.size)
    return np.asarray(np.linalg.solve(np.diag(column.masses * mean * (1 - mean)) + prior, pulls))


def _forest_logits(table: BinnedTable, labels: Floats, seed: int) -> Floats:
    """Out of bag, so that a row's own label has no say."""
    inputs = [
        column.codes if column.is_ordered else _marginal_effect(column, labels, table.weights)[column.codes]
        for column in table.columns
    ]
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=3, max_samples=min(table.size, _ROWS_IN_A_TREE), oob_score=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        forest.fit(np.column_stack(inputs), labels, table.weights if np.ptp(table.weights) else None)
    votes = logit(forest.oob_decision_function_[:, -1].clip(0.01, 0.99))
    return _calibrated([votes], labels, table.weights)


def _smooth_logits(table: BinnedTable, labels: Floats, extras: Sequence[Line]) -> tuple[Floats, Floats]:
    """Each row's logit, and what it would be had the row been left out, to first order.

    Each column gets a trend and gentle bends, or an effect for each category; `extras` get weights of their own.
    How far each sort of effect is shrunk is set by the evidence for it (MacKay's update).
    """
    parts = [("intercept", np.ones((1, table.size))), ("extra", table.design(extras)[1:].astype(float))]
    parts += [(sort, basis[:, column.codes]) for column in table.columns for sort, basis in _bases(column)]
    design = np.vstack([basis for _, basis in parts])
    sorts = np.array([sort for sort, basis in parts for _ in basis])
    if len(design) > _MOST_EFFECTS:
        pulls = np.abs(design @ (table.weights * (labels - np.average(labels, weights=table.weights))))
        kept = np.sort(np.argsort(np.where(np.isin(sorts, ["intercept", "extra"]), -np.inf, -pulls))[:_MOST_EFFECTS])
        design, sorts = design[kept], sorts[kept]
    ridge = np.select([sorts == "intercept", sorts == "extra"], [1e-6, 0.5], 10.0)
    weights = np.array([base_logit(labels, table.weights), *[0.0] * (len(design) - 1)])
    for _ in range(2):
        weights, _ = fit_logistic(design, labels, table.weights, ridge, weights)
        chances = expit(weights @ design)
        hessian = curvature(design, table.weights * chances * (1 - chances))
        pull = (hessian + np.diag(ridge)) @ weights
        for _ in range(_EVIDENCE_STEPS):
            inverse = np.linalg.inv(hessian + np.diag(ridge + 1e-5 * np.diag(hessian)))
            weights, determined = inverse @ pull, (1 - ridge * np.diag(inverse)).clip(0)
            for own in (sorts == sort for sort in ("trend", "bend", "level", "gap")):
                ridge[own] = (determined[own].sum() + 0.1) / (weights[own] @ weights[own] + 1e-3)
    logits = fit_logistic(design, labels, table.weights, ridge, weights)[0] @ design
    chances, reach = expit(logits), ((inverse @ design) * design).sum(axis=0) * table.weights
    return logits, logits - reach * (labels - chances) / (1 - reach * chances * (1 - chances)).clip(0.05)


def _bases(column: BinnedColumn) -> list[tuple[str, Floats]]:
    """Functions of the bin, a row each."""
    count, masses = column.ordinary, column.masses
    bases = [("gap", np.eye(column.size)[count:][masses[count:] > 0])]
    if count < 2 or not masses[:count].any():
        return bases
    if not column.is_ordered:
        return [*bases, ("level", np.eye(column.size)[:count])]
    position = (np.arange(count) + 0.5) / count
    waves = np.zeros((min(1 + _BENDS, count - 1), column.size))
    for order, wave in enumerate(waves, 1):
        wave[:count] = np.cos(np.pi * order * position) / order if order > 1 else 3 * position
        wave[:count] -= np.average(wave[:count], weights=masses[:count])
    return [*bases, ("trend", waves[:1]), ("bend", waves[1:])]
