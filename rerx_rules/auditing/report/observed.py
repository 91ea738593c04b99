"""What really happened: bad rates, ranking, calibration and cost, over the rows with an observed result alone."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rerx_rules.analysis.truth import Truth, as_target, bad_class, read_truth, risk_of
from rerx_rules.auditing.evaluate import Evaluation, evaluate_decisions
from rerx_rules.engine.columns import Codes, Mask
from rerx_rules.engine.decide import Decisions
from rerx_rules.engine.probabilities import classes_of
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError
from rerx_rules.language.labels import class_text
from rerx_rules.metrics.calibration import Calibration, calibration
from rerx_rules.metrics.intervals import Share, share
from rerx_rules.metrics.ranking import Ranking, ranking


@dataclass(frozen=True)
class Observed:
    """Which rows have a result, and which of those are of the class `bad`."""

    bad: str
    target: pd.Series
    known: Mask
    is_bad: Mask


@dataclass(frozen=True)
class Performance:
    """`blanket_costs` are the costs a row of approving everyone and of declining everyone."""

    evaluation: Evaluation
    costs: dict[str, float]
    bad_class: str | None = None
    other_classes: tuple[str, ...] = ()
    bad_rate: Share | None = None
    blanket_costs: tuple[float, float] | None = None
    ranking: Ranking | None = None
    calibration: Calibration | None = None


def bad_rates(observed: Observed | None, codes: Codes, count: int) -> list[Share | None]:
    """The bad rate of the rows with each code."""
    if observed is None:
        return [None] * count
    return list(map(share, *(np.bincount(codes[rows], minlength=count) for rows in (observed.is_bad, observed.known))))


def measure_performance(
    decisions: Decisions, target: Any, named: object, costs: Mapping[Any, float]
) -> tuple[Performance | None, Observed | None]:
    """There is no performance if no row has a result, and no bad class for a regression or for unranked classes."""
    policy = decisions.policy
    if policy.outcomes is None:
        if not (as_target(target, decisions).notna().to_numpy() & pd.notna(decisions.numbers)).any():
            return None, None
        return Performance(evaluate_decisions(decisions, target, named, costs), {}), None
    truth = _without_blanks(read_truth(target, decisions))
    if not truth.classes:
        return None, None
    labels = pd.Series(pd.Categorical.from_codes(truth.codes, truth.classes))
    bad = _bad_class(policy, truth, named)
    # As `evaluate` does, compare outcomes with classes directly wherever that can be done.
    is_direct = named is None and bool(set(truth.classes) & set(policy.outcomes))
    evaluation = evaluate_decisions(decisions, labels, None if is_direct else bad, costs)
    prices = {class_text(label): float(cost) for label, cost in costs.items()}
    if bad is None:
        return Performance(evaluation, prices), None
    known, is_bad = truth.known, truth.rows_of(bad)
    (risk, source), scored = risk_of(decisions, bad), known & decisions.valid
    at_stake = {
        label: prices.get(label, 1.0) * sum(counts.values()) / evaluation.rows
        for label, counts in (evaluation.confusion or {}).items()
    }
    approving = at_stake.pop(bad, 0.0)
    performance = Performance(
        evaluation,
        prices,
        bad,
        tuple(at_stake),
        share(is_bad.sum(), known.sum()),
        (approving, sum(at_stake.values())),
        ranking(is_bad[known], risk[known]),
        calibration(is_bad[scored], risk[scored]) if source == "probabilities" else None,
    )
    return performance, Observed(bad, labels, known, is_bad)


def _without_blanks(truth: Truth) -> Truth:
    """Blank text is no result. As a class, it would count as not bad."""
    classes = [label for label in truth.classes if label.strip()]
    places = pd.Index(classes, dtype=object).get_indexer(truth.classes)
    return Truth(classes, np.append(places, -1)[truth.codes])


def _bad_class(policy: n.Policy, truth: Truth, named: object) -> str | None:
    if named is not None:
        return bad_class(policy, truth, named)
    with suppress(DataError):
        return bad_class(policy, truth)
    outcomes = policy.outcomes or ()
    meant = (policy.odds.bad,) if policy.odds else policy.adverse or outcomes[1:]
    if len(meant) != 1:
        return None
    # A batch may have no bad row. But a class that the file does not know could be the bad one, spelled otherwise.
    return meant[0] if set(truth.classes) <= {*outcomes, *classes_of(policy)} else bad_class(policy, truth)
