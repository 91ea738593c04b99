"""Helpers for comparing reasons between back ends."""

from dataclasses import replace

import pandas as pd

import rerx_rules as rx


def with_reasons(policy, rng):
    return replace(policy, adverse=policy.outcomes[1:], invalid=rng.choice(policy.outcomes))


def engine_reasons(policy, rows, count):
    frame = rx.decide(policy, pd.DataFrame(rows, dtype=object), reasons=count)
    return [[text for text in row if isinstance(text, str)] for row in frame.iloc[:, 2:].to_numpy()]
