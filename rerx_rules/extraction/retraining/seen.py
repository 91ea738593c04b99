"""The `seen` counts against the new rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.stats import chi2_contingency

from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.arrays import Floats
from rerx_rules.extraction.retraining.evidence import Report, describe, needed
from rerx_rules.extraction.retraining.sample import Sample
from rerx_rules.language import nodes as n
from rerx_rules.language.rewrite import rewrite_rules
from rerx_rules.language.walk import flatten


def seen_counts(verdict: n.Verdict, classes: Collection[str]) -> Floats:
    return np.array([dict(verdict.seen).get(name, 0.0) for name in classes])


def refreshed(policy: n.Policy, sample: Sample, changed: Collection[str], report: Report) -> n.Policy:
    """Counts the new rows for the `changed` rules, and for those whose shares have clearly moved."""
    data, arms = sample.data, flatten(policy)
    places = decide_table(policy, data.frame).arm.astype(np.intp)
    counts = replace(data, weights=sample.weights).counts_by(data.rows, places, len(arms) + 1)
    # The old counts are taken to be in the unit of the new weights.
    worth = data.weights.sum() / sample.weights.sum()
    price = needed(sum(bool(arm.verdict.seen) for arm in arms), len(data.classes) - 1)
    verdicts = []
    for arm, new in zip(arms, counts, strict=False):
        old = seen_counts(arm.verdict, data.classes)
        shift = _shift(old * worth, new * worth)
        if shift > price and arm.name not in changed:
            shares = f"from {_shares(old, data.classes)} to {_shares(new, data.classes)}"
            report(f"Changed: `seen` of `{arm.name}` goes {shares} ({describe(shift, price)}).")
        is_due = new.any() and (shift > price or arm.name in changed)
        seen = tuple(zip(data.classes, new.round(6).tolist(), strict=True))
        verdicts.append(replace(arm.verdict, seen=seen) if is_due else arm.verdict)
    in_order = iter(verdicts)
    return rewrite_rules(policy, verdict=lambda _: next(in_order))


def _shift(old: Floats, new: Floats) -> float:
    if not (old.any() and new.any()):
        return 0.0
    table = np.array([old, new])[:, old + new > 0]
    return float(chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic)


def _shares(counts: Floats, classes: Collection[str]) -> str:
    return ", ".join(f'{count / counts.sum():.0%} "{name}"' for name, count in zip(classes, counts, strict=True))
