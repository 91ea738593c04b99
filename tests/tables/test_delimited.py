import random

import pytest

from rerx_rules.language.errors import DataError
from rerx_rules.tables import delimited
from rerx_rules.tables.options import ReadOptions

ODD_LINES = [
    ",,\n",
    "\n",
    ' ,"", \n',
    '1,"two\nlines",3\n',
    '1,"a,b",3\r\n',
    ",2,3\r",
    "1,2\n",
    '1,"2,3\n',
    "Total,2,3\n",
]


def read(lines):
    notes = []
    try:
        chunks = delimited.read_sheet(lines, ReadOptions(), notes.append, ()).chunks
        return [row for chunk in chunks for row in zip(chunk.lines, *chunk.columns.values(), strict=True)], notes
    except DataError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(60))
def test_splitting_in_blocks_gives_the_rows_notes_and_errors_of_splitting_row_by_row(monkeypatch, seed):
    rng = random.Random(seed)
    body = [rng.choice(ODD_LINES) if rng.random() < 0.1 else f"{row},x,y\n" for row in range(30)]
    lines = "".join(["a,b,c\n", "1,2,3\n" * 9, *body]).splitlines(keepends=True)
    monkeypatch.setattr(delimited, "_SAMPLE_ROWS", 5)
    row_by_row = read(lines)
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 9)
    assert read(lines) == row_by_row
