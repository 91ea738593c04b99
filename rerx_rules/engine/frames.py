"""Any table as a pandas frame, and its columns by name."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from rerx_rules.language.errors import DataError, did_you_mean
from rerx_rules.language.extras import require_extra
from rerx_rules.phrases import list_names


def as_pandas(data: Any) -> pd.DataFrame:
    """A polars or Arrow table is wrapped, not copied."""
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "__arrow_c_stream__") or isinstance(data, pd.Series):
        raise DataError(f"the data must be a pandas, polars or Arrow table, not {type(data).__name__}")
    require_extra("parquet", "reading a polars table", "pyarrow")
    import pyarrow as pa

    table = pa.table(data)
    columns = [pd.Series(_as_array(column), copy=False) for column in table.columns]
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(table.num_rows), copy=False)
    frame.columns = table.column_names
    return frame


def _as_array(column: Any) -> Any:
    import pyarrow as pa

    # pandas has few operations on string views, which are what polars hands over.
    return pd.arrays.ArrowExtensionArray(column.cast(pa.large_string()) if column.type == pa.string_view() else column)


def columns_named(data: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    if absent := [name for name in names if name not in data.columns]:
        raise absent_columns("the data", absent, (name for name in map(str, data.columns) if name not in names))
    return [column_named(data, name) for name in names]


def absent_columns(owner: str, absent: Sequence[str], spare: Iterable[str]) -> DataError:
    """`spare` are the columns that nothing asked for, one of which may be the first absent one misspelled."""
    others = f" (also absent: {list_names(absent[1:])})" if absent[1:] else ""
    return DataError(f"{owner} has no column `{absent[0]}`{others}{did_you_mean(absent[0], spare)}")


def column_named(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data.columns:
        raise absent_columns("the data", [name], map(str, data.columns))
    if isinstance(series := data[name], pd.DataFrame):
        raise DataError(f"the data has more than one column named `{name}`")
    return series
