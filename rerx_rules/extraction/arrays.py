"""The kinds of array that extraction passes about, and how work on them is kept repeatable."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Positions: of rows in a table, or of labels among the classes."""


def sample_of(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """All the rows or, if they are more than `most`, that many at random. They stay in order."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def one_thread() -> AbstractContextManager[object]:
    """The matrices are too small to share out, and threads would make the sums depend on the machine."""
    limits: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limits


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes as long as a small fit."""
    return ThreadpoolController()
