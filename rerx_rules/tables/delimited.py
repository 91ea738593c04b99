"""Delimited text to a sheet: finds the delimiter and the header, and holds every row to the header.

The `csv` module splits the rows, since pandas pads a short row and takes a long one's first cell for an index.
"""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from rerx_rules.language.errors import DataError
from rerx_rules.tables.options import ReadOptions
from rerx_rules.tables.sheet import Cells, Sheet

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
    records = _records(chain(start, lines), delimiter, _is_padded(start, delimiter), skipped + 1, note)
    first = list(islice(records, _SAMPLE_ROWS))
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
    rows: Iterator[Record] = chain((row for row in first if row[0] > header[0] or options.no_header), records)
    if not layout.places.keys() <= set(optional):
        rows = _without_spacers(rows, note)
    return Sheet(layout.cells(sample), _chunks(rows, layout), delimiter)


def _is_spacer(record: Record) -> bool:
    return len(record[1]) > 1 and not record[1][0].strip() and not _filled(record[1])


def _without_spacers(records: Iterator[Record], note: Callable[[str], None]) -> Iterator[Record]:
    skipped = 0
    for record in records:
        if _is_spacer(record):
            skipped += 1
        else:
            yield record
    if skipped:
        note(f"skipped {skipped:,} row{'s' * (skipped > 1)} in which every cell is empty")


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


def _records(
    lines: Iterable[str], delimiter: str, padded: bool, first_line: int, note: Callable[[str], None]
) -> Iterator[Record]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = first_line
    last: Record = (0, [""])
    try:
        for row in reader:
            # A lone `""` is how a table of one column writes a missing value.
            if len(row) > 1 or row == [""] or _filled(row):
                yield (last := (line, row))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"line {line} has a quote that is not closed where its cell ends, or a cell that is too long ({error})"
        ) from None
    if last[1][0].strip(" :").lower() in _TOTALS:
        note(f"read line {last[0]} as a row like any other; if `{last[1][0]}` marks a sum of the rows, remove it")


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
        grid = np.fromiter(flat, object, len(flat)).reshape(-1, self.width)
        for place in self.unnamed:
            for row in np.flatnonzero(grid[:, place] != ""):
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


def _chunks(records: Iterator[Record], layout: _Layout) -> Iterator[Cells]:
    size = max(1, _CHUNK_CELLS // layout.width)
    yield layout.cells(islice(records, size))
    while (cells := layout.cells(islice(records, size))).lines:
        yield cells
