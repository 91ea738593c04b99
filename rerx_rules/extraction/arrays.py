"""The kinds of array that extraction passes about."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Positions: of rows in a table, or of labels among the classes."""
