"""A table whose cells are still text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Cells:
    """Some rows: each column's text by name, and the line of the file on which each row starts."""

    columns: dict[str, Array]
    lines: Sequence[int]


@dataclass(frozen=True)
class Sheet:
    """`sample` repeats the first rows of `chunks`, which holds at least one chunk, even for no rows.

    A column that is added to `numeric` may come as doubles, in the chunks where each of its cells is a plain number.
    A workbook has no `delimiter`, and its cells are `Stored`.
    """

    sample: Cells
    chunks: Iterator[Cells]
    delimiter: str | None
    numeric: set[str]
