"""Users' data files to DataFrames, typed by a policy or by inference. Rows are indexed from 1."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError
from rerx_rules.tables import inference
from rerx_rules.tables.delimited import read_sheet
from rerx_rules.tables.notation import notations
from rerx_rules.tables.options import ReadOptions
from rerx_rules.tables.sheet import Cells, Sheet
from rerx_rules.tables.streams import STANDARD_INPUT, open_text
from rerx_rules.tables.values import Column

_CONVERTERS = {"number": Column.numbers, "boolean": Column.booleans, "text": Column.texts}


class Rows(NamedTuple):
    """Two frames with one index, since a column may be both an input and kept as it was written."""

    inputs: pd.DataFrame
    kept: pd.DataFrame


class Reader:
    """Reads a file once, from start to end."""

    def __init__(self, sheet: Sheet, options: ReadOptions, note: Callable[[str], None]) -> None:
        self._sheet = sheet
        self._missing = options.missing
        self._notations = notations(sheet, options.decimal)
        self._note = note

    def chunks(self, policy: n.Policy, keep: Sequence[str]) -> Iterator[Rows]:
        self._sheet.locate([*(item.name for item in policy.inputs), *keep])
        start = 1
        for cells in self._sheet.chunks:
            yield self._rows(cells, policy, keep, start)
            start += len(cells.lines)

    def whole(self, policy: n.Policy, keep: Sequence[str]) -> Rows:
        return self._rows(self._gather([*(item.name for item in policy.inputs), *keep]), policy, keep)

    def labelled(self, policy: n.Policy, target: str) -> tuple[pd.DataFrame, pd.Series]:
        cells = self._gather([*(item.name for item in policy.inputs), target])
        convert = inference.quantities if policy.outcomes is None else inference.labels
        truth = _frame({target: convert(self._column(cells, target))}, cells)[target]
        return self._rows(cells, policy, ()).inputs, truth

    def for_each(
        self, policies: Sequence[n.Policy], keep: Sequence[str], target: str | None
    ) -> tuple[list[pd.DataFrame], pd.DataFrame, pd.Series | None]:
        inputs = [item.name for policy in policies for item in policy.inputs]
        cells = self._gather([*inputs, *keep, *([] if target is None else [target])])
        rows = [self._rows(cells, policy, keep) for policy in policies]
        truth = (
            None if target is None else _frame({target: inference.labels(self._column(cells, target))}, cells)[target]
        )
        return [each.inputs for each in rows], rows[0].kept, truth

    def inferred(self) -> pd.DataFrame:
        cells = self._gather(list(self._sheet.sample.columns))
        return _frame(
            {name: inference.inferred(self._column(cells, name), self._note) for name in cells.columns}, cells
        )

    def for_learning(
        self, target: str, categorical: Sequence[str], numeric: Sequence[str], ignore: Sequence[str]
    ) -> tuple[pd.DataFrame, pd.Series]:
        located = self._sheet.locate([target, *categorical, *numeric, *ignore])
        left_out = {located[name] for name in [target, *ignore]}
        forced: dict[str, Callable[[Column], Any]] = {located[name]: inference.categories for name in categorical}
        for name in numeric:
            if forced.setdefault(located[name], inference.quantities) is not inference.quantities:
                raise DataError(f"column `{name}` cannot be both categorical and numeric")
        names = [name for name in self._sheet.sample.columns if name not in left_out]
        cells = self._gather([*names, target])
        inference.note_lookalikes(self._column(cells, target), self._note)
        features = {}
        for name in names:
            column = self._column(cells, name)
            features[name] = forced[name](column) if name in forced else inference.inferred(column, self._note)
        return _frame(features, cells), _frame({target: inference.labels(self._column(cells, target))}, cells)[target]

    def _gather(self, names: Sequence[str]) -> Cells:
        located = self._sheet.locate(names)
        chunks = list(self._sheet.chunks)
        columns = {name: np.concatenate([chunk.columns[name] for chunk in chunks]) for name in located.values()}
        return Cells(columns, [line for chunk in chunks for line in chunk.lines])

    def _rows(self, cells: Cells, policy: n.Policy, keep: Sequence[str], start: int = 1) -> Rows:
        inputs = {item.name: _CONVERTERS[item.kind](self._column(cells, item.name)) for item in policy.inputs}
        kept = {name: self._column(cells, name).cells for name in keep}
        return Rows(_frame(inputs, cells, start), _frame(kept, cells, start))

    def _column(self, cells: Cells, name: str) -> Column:
        name = name.strip()
        return Column(name, cells.columns[name], cells.lines, self._notations[name], self._missing)


@contextmanager
def open_reader(
    path: str, options: ReadOptions, note: Callable[[str], None], policy: n.Policy | None
) -> Iterator[Reader]:
    """Every error and note from the reader starts with the file's name."""
    name = "standard input" if path == STANDARD_INPUT else path

    def note_on_file(message: str) -> None:
        note(f"{name}: {message}")

    optional = [item.name for item in policy.inputs if item.optional] if policy else []
    try:
        with open_text(path, options.encoding) as text:
            yield Reader(read_sheet(text, options, note_on_file, optional), options, note_on_file)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None


def _frame(columns: Mapping[str, Any], cells: Cells, start: int = 1) -> pd.DataFrame:
    index = pd.RangeIndex(start, start + len(cells.lines))
    # Naming each dtype keeps pandas from inferring another, which differs between its versions.
    series = {name: pd.Series(values, index, dtype=values.dtype, copy=False) for name, values in columns.items()}
    return pd.DataFrame(series, index, copy=False)
