"""Made-up rows for the oracle to label."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.preparing.intake import as_frame

_INSTANCES_PER_ROW = 20
_MOST_INSTANCES = 20_000
# Instances that stay near real rows spend the conditions where later rows will fall.
_SWAPPED_SHARE = 0.3


def generate_instances(data: Dataset, rng: np.random.Generator) -> Dataset:
    """The training rows, and then copies of them in which some cells come from other rows. Labels are yet to be set."""
    count, shares = min(_INSTANCES_PER_ROW * len(data.rows), _MOST_INSTANCES), data.weights / data.weights.sum()
    bases = rng.choice(data.rows, count, p=shares)
    sources = {}
    for name in data.frame.columns:
        donors = np.where(rng.random(count) < _SWAPPED_SHARE, rng.choice(data.rows, count, p=shares), bases)
        sources[name] = np.concatenate([data.rows, donors])
    return replace(
        data,
        frame=pd.DataFrame({name: _cells(data.frame[name], rows) for name, rows in sources.items()}),
        attributes=tuple(replace(each, values=each.values[sources[each.name]]) for each in data.attributes),
        weights=np.concatenate([shares * len(shares), np.ones(count)]),
    )


def _cells(column: pd.Series, rows: Rows) -> pd.Series:
    return column.iloc[rows].reset_index(drop=True)


def shaped_like(X: Any, instances: pd.DataFrame, rng: np.random.Generator) -> Any:
    """The instances in the form of the user's table. Ignored columns are drawn at random, so no rule can echo them."""
    given = as_frame(X)
    ignored = {
        name: _cells(given[name], rng.integers(len(given), size=len(instances)))
        for name in given.columns.difference(instances.columns)
    }
    whole = pd.DataFrame({**dict(instances.items()), **ignored})[given.columns]
    return whole.set_axis(X.columns, axis="columns") if hasattr(X, "columns") else whole.to_numpy()
