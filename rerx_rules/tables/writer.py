"""Results as CSV, with values spelled as the language spells them."""

import re
from collections.abc import Iterable
from typing import IO

import numpy as np
import pandas as pd

from rerx_rules.language.formatter import format_number

# Before Python 3.13, the `csv` module leaves a carriage return unquoted when lines end in a line feed.
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def write_csv(frames: Iterable[pd.DataFrame], stream: IO[str]) -> None:
    """Write frames with the same columns as one table, each as soon as it arrives."""
    for number, frame in enumerate(frames):
        if number == 0:
            stream.write(",".join(map(_cell, frame.columns)) + "\n")
        if len(frame):
            columns = [_cells(column) for _, column in frame.items()]
            stream.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def _cells(column: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(column)
    # A missing value has the code -1, which picks the last text.
    cells: list[str] = np.array([*map(_cell, distinct.tolist()), ""], dtype=object)[codes].tolist()
    return cells


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return format_number(float(value))
