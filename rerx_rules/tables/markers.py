"""Text such as `NA` and `?`, which means no value among numbers, but may be a category among text."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import pandas as pd

from rerx_rules.tables.table import listed

# Not `-` or `none`, which often stand for zero.
NO_VALUE = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "?", "."})


class MarkerWatch:
    """Says once of each marker that it was read as a category, unless it is among those `expected`."""

    def __init__(self, note: Callable[[str], None], expected: Callable[[], Collection[object]] = set) -> None:
        self._note = note
        self._expected = expected
        self._seen: set[str] = {""}

    def check(self, columns: Mapping[str, Any]) -> None:
        found: dict[str, list[str]] = {}
        for name, values in columns.items():
            if values.dtype.kind == "O":
                for text in pd.unique(values):
                    if isinstance(text, str) and text.strip().lower() in NO_VALUE and text not in self._seen:
                        found.setdefault(text, []).append(name)
        self._seen.update(found)
        for text, names in found.items():
            if text not in self._expected():
                self._note(
                    f"read `{text}` as a category of {listed(names)}; if it means no value, pass --missing '{text}'"
                )
