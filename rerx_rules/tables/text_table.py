"""A sheet of text as a table: its cells take their types from a policy, or else from how they are written."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rerx_rules.language import nodes as n
from rerx_rules.tables import inference
from rerx_rules.tables.notation import notations
from rerx_rules.tables.options import ReadOptions
from rerx_rules.tables.sheet import Array, Cells, Sheet
from rerx_rules.tables.stored import plain_texts
from rerx_rules.tables.table import Field, Piece, locate
from rerx_rules.tables.values import Column

_CONVERTERS = {"number": Column.numbers, "boolean": Column.booleans, "text": Column.texts}


class TextTable:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.names = list(sheet.sample.columns)
        self._sheet = sheet
        self._missing = options.missing
        self._notations = notations(sheet, options.decimal)

    def locate(self, wanted: Iterable[str]) -> dict[str, str]:
        flag = "--sheet" if self._sheet.delimiter is None else "--delimiter"
        return locate(wanted, self.names, f"; if that is wrong, see {flag}, --header-row and --no-header")

    def chunks(self, wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Piece]:
        located = self.locate(wanted)
        as_text = {column for name, column in located.items() if name not in numbers}
        for name in set(located.values()) - as_text:
            sample = self._column(self._sheet.sample, name).plain_cells()
            if sample is not None and not np.isnan(sample).any():
                self._sheet.numeric.add(name)
        return (self._piece(cells, located) for cells in self._sheet.chunks)

    def whole(self, wanted: Sequence[str]) -> Piece:
        located = self.locate(wanted)
        chunks = list(self._sheet.chunks)
        columns = {name: np.concatenate([chunk.columns[name] for chunk in chunks]) for name in located.values()}
        return self._piece(Cells(columns, [line for chunk in chunks for line in chunk.lines]), located)

    def _piece(self, cells: Cells, located: dict[str, str]) -> Piece:
        fields: dict[str, Field] = {
            wanted: _TextField(self._column(cells, name), cells.columns[name]) for wanted, name in located.items()
        }
        return Piece(fields, len(cells.lines))

    def _column(self, cells: Cells, name: str) -> Column:
        texts, notation = cells.columns[name], self._notations[name]
        if self._sheet.delimiter is None:
            texts = plain_texts(texts, notation.mark)
        return Column(name, texts, cells.lines, notation, self._missing)


@dataclass(frozen=True)
class _TextField:
    column: Column
    as_read: Array

    def declared(self, kind: n.Kind) -> Any:
        return _CONVERTERS[kind](self.column)

    def exact(self) -> Any:
        return self.as_read

    def inferred(self, note: Callable[[str], None]) -> Any:
        return inference.inferred(self.column, note)

    def quantities(self) -> Any:
        return inference.quantities(self.column)

    def categories(self) -> Any:
        return inference.categories(self.column)

    def labels(self, note: Callable[[str], None] | None = None) -> Any:
        if note:
            inference.note_lookalikes(self.column, note)
        return inference.labels(self.column)
