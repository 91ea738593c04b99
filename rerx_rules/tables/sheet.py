"""A table whose cells are still text. Each file format yields one, and typing starts from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from rerx_rules.language.errors import DataError, did_you_mean

Array: TypeAlias = NDArray[Any]

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Cells:
    """Some rows: each column's text by name, and the line of the file on which each row starts."""

    columns: dict[str, Array]
    lines: Sequence[int]


@dataclass(frozen=True)
class Sheet:
    """`sample` repeats the first rows of `chunks`, which holds at least one chunk, even for no rows."""

    sample: Cells
    chunks: Iterator[Cells]
    delimiter: str

    def locate(self, wanted: Iterable[str]) -> dict[str, str]:
        """The column for each wanted name. Spaces around a name do not count."""
        names = list(self.sample.columns)
        located = {name: name.strip() for name in wanted}
        absent = [name for name, column in located.items() if column not in names]
        if not absent:
            return located
        hint = did_you_mean(absent[0], set(names) - set(located.values()))
        others = f" (also absent: {_listed(absent[1:])})" if absent[1:] else ""
        advice = f". The columns are {_listed(names)}; if that is wrong, see --delimiter, --header-row and --no-header"
        raise DataError(f"there is no column `{absent[0]}`{others}{hint or advice}")


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
