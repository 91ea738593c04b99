from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import load_workbook

from rerx_rules.language.errors import DataError
from rerx_rules.tables import excel_writer
from rerx_rules.tables.source import DataSource


@pytest.fixture
def written(tmp_path):
    def write(column, name="x"):
        with (tmp_path / "out.xlsx").open("wb") as file:
            writer = excel_writer.ExcelWriter(file, [name])
            frame = pd.DataFrame({name: column})
            writer.write(frame[:1])
            writer.write(frame[1:])
            writer.close()
        return [cell for (cell,) in load_workbook(tmp_path / "out.xlsx").active.rows]

    return write


def texts(*cells):
    return pd.Series(cells, dtype=object)


def typed(*cells):
    return pd.arrays.ArrowExtensionArray(pa.array(cells))


def test_text_is_never_a_formula_or_an_error(written):
    cells = written(texts("=1+1", "#N/A", "007", "TRUE"), name="=A1")
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (t, "s") for t in ["=A1", "=1+1", "#N/A", "007", "TRUE"]
    ]
    assert cells[1].quotePrefix


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([0.1 + 0.2, -5.0, None, 1e300, float("inf")], [0.1 + 0.2, -5, None, 1e300, "inf"]),
        (pd.array([True, None, False]), [True, None, False]),
        (pd.Categorical(["1", "2"]), ["1", "2"]),
        (texts("12", "", "-0.5"), [12, None, -0.5]),
        (texts("12", "007"), ["12", "007"]),
        (texts("950", "1.234"), ["950", "1.234"]),
        (texts("1", "4111111111111111"), ["1", "4111111111111111"]),
        (typed("12", "13"), ["12", "13"]),
        (typed(10**15 - 1, 10**15 + 1), [10**15 - 1, "1000000000000001"]),
        (typed(Decimal("0.12345678901234567")), ["0.12345678901234567"]),
        (typed(date(2024, 2, 1), date(1899, 1, 1)), [datetime(2024, 2, 1), "1899-01-01"]),
        (typed(datetime(2024, 2, 1, tzinfo=UTC)), ["2024-02-01 00:00:00+00:00"]),
    ],
)
def test_a_value_takes_its_own_type_where_that_loses_nothing(written, column, expected):
    assert repr([cell.value for cell in written(column)[1:]]) == repr(expected)


def test_a_number_shows_the_digits_that_it_was_written_with(written):
    assert [cell.number_format for cell in written(texts("24.50", "123456789012", "7"))[1:]] == ["0.00", "0", "General"]


def test_any_text_reads_back_exactly(written, tmp_path):
    cells = ["a\x1b[2Jb", "a\0b", "a\r\nb", " a ", "_x001B_", "_x0041_", "<&>", "😀\uffff", "x" * 32_767]
    written(texts(*cells))
    assert DataSource(str(tmp_path / "out.xlsx")).read_inferred()["x"].tolist() == cells


@pytest.mark.parametrize("cell", ["x" * 32_768, "😀" * 16_384], ids=["letters", "pairs"])
def test_a_cell_that_would_be_cut_short_is_refused(written, cell):
    with pytest.raises(DataError, match=r"row 2 of `x` is longer than the 32,767.*write CSV"):
        written(texts("a", cell))


def test_more_rows_than_a_sheet_holds_are_refused(written):
    with pytest.raises(DataError, match="1,048,575 rows at most"):
        written(range(1_048_576))
