"""Delimited text to a sheet: finds the delimiter and the header, and holds every row to the header.

The `csv` module splits the rows, since pandas pads a short row and takes a long one's first cell for an index.
"""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, TypeAlias

import numpy as np

from rerx_rules.language.errors import DataError
from rerx_rules.tables.options import ReadOptions
from rerx_rules.tables.sheet import Array, Cells, Sheet

Record: TypeAlias = tuple[int, list[str]]
"""A row's first line in the file, and its cells."""

_SAMPLE_ROWS = 2000
_DIALECT_LINES = 200
_CHUNK_CELLS = 200_000
_TOTALS = ("total", "totals", "grand total", "sum")
_DELIMITERS = "\t;|, "  # On a tie the first wins: commas and spaces are the likeliest to stand inside a cell.


def read_sheet(
    text: Iterable[str], options: ReadOptions, note: Callable[[str], None], optional: Collection[str]
) -> Sheet:
    """A row of empty cells is a spacer, unless every column is one of the `optional` ones."""
    lines = iter(text)
    skipped = sum(1 for _ in islice(lines, (options.header_row or 1) - 1))
    start = [line.removeprefix("\ufeff") for line in islice(lines, 1)] + list(islice(lines, _DIALECT_LINES))
    if any("\0" in line for line in start):
        raise DataError("this does not look like text; if it is, name its encoding, as in --encoding utf-16-le")
    delimiter = options.separator or max(_DELIMITERS, key=lambda candidate: _regularity(start, candidate))
    if not options.separator and not _regularity(start, delimiter):
        delimiter = ","
    splitter = _Splitter(chain(start, lines), delimiter, _is_padded(start, delimiter), skipped + 1)
    first = list(islice(splitter.records(), _SAMPLE_ROWS))
    sample = [record for record in first if not _is_spacer(record)]
    if not sample:
        raise DataError(f"there is nothing from line {skipped + 1} on" if skipped else "the file is empty")
    if options.no_header:
        header = (sample[0][0], [f"column{number + 1}" for number in range(len(sample[0][1]))])
    else:
        titles = 0 if options.header_row else _count_titles(sample)
        header, sample = sample[titles], sample[titles + 1 :]
        if titles:
            note(f"took line {header[0]} as the header; if it is not, pass --header-row")
    layout = _Layout.of(header, sample)
    rows = [row for row in first if row[0] > header[0] or options.no_header]
    numeric: set[str] = set()
    chunks = _chunks(rows, splitter, layout, numeric, note, skip_spacers=not layout.places.keys() <= set(optional))
    return Sheet(layout.cells(sample), chunks, delimiter, numeric)


def _is_spacer(record: Record) -> bool:
    return len(record[1]) > 1 and not record[1][0].strip() and not _filled(record[1])


def _split(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """The rows of a sample, as far as they can be split, without the blank ones."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(
            csv.reader(
                map(str.strip, lines) if delimiter == " " else lines,
                delimiter=delimiter,
                skipinitialspace=delimiter == " ",
            )
        )
    return [row for row in rows if _filled(row)]


def _regularity(lines: list[str], delimiter: str) -> int:
    """How many rows this delimiter splits into the commonest number of cells; none if that number is one."""
    widths = Counter(map(len, _split(lines, delimiter)))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return widths[width] if width > 1 else 0


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether a space follows every delimiter, as in `a, b, c`, and so belongs to the delimiter."""
    seconds = [row[1] for row in _split(lines, delimiter) if len(row) > 1 and row[1]]
    return delimiter == " " or (bool(seconds) and all(cell.startswith(" ") for cell in seconds))


class _Splitter:
    """Splits lines into cells: row by row, or many at once where that gives the same cells."""

    def __init__(self, lines: Iterator[str], delimiter: str, padded: bool, first_line: int) -> None:
        self.lines = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
        self.last: Record = (0, [""])
        self._delimiter, self._padded, self._line = delimiter, padded, first_line

    def records(self, block: Sequence[str] = ()) -> Iterator[Record]:
        """The rows that start in `block`, which was taken from `lines`; without one, all the rows."""
        reader, first_line = self._reader(chain(block, self.lines)), self._line
        try:
            for row in reader:
                line, self._line = self._line, first_line + reader.line_num
                # A lone `""` is how a table of one column writes a missing value.
                if len(row) > 1 or row == [""] or _filled(row):
                    self.last = (line, row)
                    yield self.last
                if block and reader.line_num >= len(block):
                    return
        except csv.Error as error:
            raise DataError(
                f"line {self._line} has a quote that is not closed where its cell ends, "
                f"or a cell that is too long ({error})"
            ) from None

    def grid(self, block: list[str], width: int) -> tuple[Array, range] | None:
        """The cells and lines of a block, if each line is one row of this width, and none is a spacer."""
        flat = self._cells(block, width) if width > 1 else None
        if flat is None:
            return None
        if not all(map(str.strip, flat[::width])) and not all(map(str.strip, map("".join, _rows_of(flat, width)))):
            return None
        return np.fromiter(flat, object, len(flat)).reshape(-1, width), self._advance(len(block), flat[-width:])

    def parsed(self, block: list[str], width: int, numeric: set[int]) -> tuple[list[Array], range] | None:
        """The columns and lines of a block, if each line is one row of this width with numbers in these places."""
        if not self._is_unquoted(block) or not block[-1].strip():
            return None
        types = [(str(place), float if place in numeric else object) for place in range(width)]
        try:
            table = np.loadtxt(block, types, comments=None, delimiter=self._delimiter, ndmin=1)
        except ValueError:
            return None
        columns = [table[name].copy() for name, _ in types]
        # NumPy skips blank lines, and takes more spellings for NaN than count as missing.
        if len(table) != len(block) or any(np.isnan(columns[place]).any() for place in numeric):
            return None
        return columns, self._advance(len(block), block[-1].split(self._delimiter))

    def _advance(self, count: int, last: list[str]) -> range:
        lines = range(self._line, self._line + count)
        self._line, self.last = lines.stop, (lines[-1], last)
        return lines

    def _is_unquoted(self, block: list[str]) -> bool:
        text = "".join(block)
        return not (self._padded or '"' in text or "\0" in text) and max(map(len, block)) <= csv.field_size_limit()

    def _cells(self, block: list[str], width: int) -> list[str] | None:
        if self._is_unquoted(block):
            if set(map(str.count, block, repeat(self._delimiter))) != {width - 1}:
                return None
            return self._delimiter.join(map(str.rstrip, block, repeat("\r\n"))).split(self._delimiter)
        with suppress(csv.Error):
            rows = list(self._reader(block))
            if len(rows) == len(block) and set(map(len, rows)) == {width}:
                return list(chain.from_iterable(rows))
        return None

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=self._padded, strict=True)


def _rows_of(flat: list[str], width: int) -> Iterator[tuple[str, ...]]:
    return zip(*[iter(flat)] * width, strict=True)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _count_titles(sample: list[Record]) -> int:
    """How many rows stand above the header. They fill at most half as many cells as the table has columns."""
    widths = sorted(_filled(row) for _, row in sample)
    width = widths[len(widths) * 3 // 4]
    for count, (_, row) in enumerate(sample):
        heads_an_index = len(row) == 2 and not row[0]
        if 2 * _filled(row) > width or heads_an_index:
            return count
    return 0


@dataclass(frozen=True)
class _Layout:
    """Where each named column stands. `unnamed` are the places that have to stay empty."""

    header_line: int
    header_width: int
    width: int
    places: dict[str, int]
    unnamed: list[int]

    @classmethod
    def of(cls, header: Record, sample: list[Record]) -> "_Layout":
        line, names = header[0], [name.strip() for name in header[1]]
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise DataError(
                    f"line {line} names {count} columns `{name}`; rename them, "
                    "or pass --no-header or --header-row if that line is not the header"
                )
        places = {name: place for place, name in enumerate(names) if name}
        if not places:
            raise DataError(f"line {line} names no column; pass --header-row or --no-header")
        first, last = min(places.values()), max(places.values())
        # The header and the rows may disagree about a delimiter at the end of the line.
        widths = Counter(len(row) for _, row in sample if len(row) > last)
        width = max(widths, key=lambda width: (widths[width], width == len(names)), default=len(names))
        # pandas and R write row labels under an empty name; a shifted header leaves its last column empty.
        has_labels = first == 1 and any(cell.strip() for _, row in sample for cell in row[last : last + 1])
        unnamed = sorted(set(range(has_labels, width)) - set(places.values()))
        return cls(line, len(names), width, places, unnamed)

    def cells(self, records: Iterable[Record]) -> Cells:
        lines: list[int] = []
        flat: list[str] = []  # A list for each row would keep the garbage collector busy.
        for line, record in records:
            lines.append(line)
            flat += record if len(record) == self.width else self._fitted(line, record)
        return self.named(np.fromiter(flat, object, len(flat)).reshape(-1, self.width), lines)

    def named(self, grid: Array, lines: Sequence[int]) -> Cells:
        for place in self.unnamed:
            for row in np.flatnonzero(grid[:, place] != "").tolist():
                if grid[row, place].strip():
                    raise DataError(
                        f"line {lines[row]} has `{grid[row, place]}` in column {place + 1}, which the header on line "
                        f"{self.header_line} does not name. The header may be shifted against its rows; "
                        "name the column, or pass --header-row"
                    )
        return Cells({name: grid[:, place] for name, place in self.places.items()}, lines)

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        if len(row) == self.header_width and not _filled(row[self.width :]):
            return (row + [""] * self.width)[: self.width]
        advice = "quote any cell that holds the delimiter" if len(row) > self.header_width else "complete or remove it"
        raise DataError(
            f"line {line}, which starts with `{row[0][:40]}`, has {len(row)} cell{'s' * (len(row) > 1)} but the header "
            f"on line {self.header_line} has {self.header_width}; {advice}, or see --delimiter and --header-row"
        )


def _chunks(
    first: list[Record],
    splitter: _Splitter,
    layout: _Layout,
    numeric: set[str],
    note: Callable[[str], None],
    skip_spacers: bool,
) -> Iterator[Cells]:
    spacers = 0

    def row_by_row(records: Iterable[Record]) -> Iterator[Record]:
        nonlocal spacers
        for record in records:
            if skip_spacers and _is_spacer(record):
                spacers += 1
            else:
                yield record

    size = max(1, _CHUNK_CELLS // layout.width)
    # A small file is one chunk, so that an error anywhere in it comes before any result.
    yield layout.cells(row_by_row(chain(first, islice(splitter.records(), max(0, size - len(first))))))
    while block := list(islice(splitter.lines, size)):
        if numeric and not layout.unnamed:
            places = {layout.places[name] for name in numeric}
            if parsed := splitter.parsed(block, layout.width, places):
                yield Cells({name: parsed[0][place] for name, place in layout.places.items()}, parsed[1])
                continue
        grid = splitter.grid(block, layout.width)
        cells = layout.cells(row_by_row(splitter.records(block))) if grid is None else layout.named(*grid)
        if cells.lines:
            yield cells
    line, (label, *_) = splitter.last
    if label.strip(" :").lower() in _TOTALS:
        note(f"read line {line} as a row like any other; if `{label}` marks a sum of the rows, remove it")
    if spacers:
        note(f"skipped {spacers:,} row{'s' * (spacers > 1)} in which every cell is empty")
