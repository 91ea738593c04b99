"""Results as CSV, with values spelled as the language spells them."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd

from rerx_rules.language.formatter import format_number

# Before Python 3.13, the `csv` module leaves a carriage return unquoted when lines end in a line feed.
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


class CsvWriter:
    """Writes frames as one table. The header waits for the first, so that an early error leaves no output."""

    def __init__(self, stream: IO[str], columns: Sequence[str]) -> None:
        self._stream = stream
        self._columns = columns
        self._header = [tuple(map(_cell, columns))]

    def write(self, frame: pd.DataFrame) -> None:
        rows = zip(*(_cells(frame[name]) for name in self._columns), strict=True)
        self._stream.write("\n".join([*map(",".join, chain(self._header, rows)), ""]))
        self._header = []


def _cells(column: pd.Series) -> list[str]:
    if isinstance(column.dtype, pd.ArrowDtype):
        return list(map(_stored_cell, column.array.__arrow_array__().to_pylist()))
    codes, distinct = pd.factorize(column)
    # A missing value has the code -1, which picks the last text.
    cells: list[str] = np.array([*map(_cell, distinct.tolist()), ""], dtype=object)[codes].tolist()
    return cells


def _stored_cell(value: object) -> str:
    """A value of any Parquet type. Integers and decimals keep every digit."""
    if value is None:
        return ""
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return _cell(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return _cell(value.hex() if isinstance(value, bytes) else str(value))


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return format_number(float(value))
