"""Any table as a pandas frame, and its columns by name."""

from typing import Any

import pandas as pd

from rerx_rules.language.errors import DataError, did_you_mean


def as_pandas(data: Any) -> pd.DataFrame:
    """A polars or Arrow table is wrapped, not copied."""
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "__arrow_c_stream__") or isinstance(data, pd.Series):
        raise DataError(f"the data must be a pandas, polars or Arrow table, not {type(data).__name__}")
    try:
        import pyarrow as pa
    except ImportError:
        raise DataError("reading a polars table needs pyarrow: pip install pyarrow") from None
    table = pa.table(data)
    columns = [pd.Series(_as_array(column), copy=False) for column in table.columns]
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(table.num_rows), copy=False)
    frame.columns = table.column_names
    return frame


def _as_array(column: Any) -> Any:
    import pyarrow as pa

    # pandas has few operations on string views, which are what polars hands over.
    return pd.arrays.ArrowExtensionArray(column.cast(pa.large_string()) if column.type == pa.string_view() else column)


def column_named(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data.columns:
        raise DataError(f"the data has no column `{name}`{did_you_mean(name, map(str, data.columns))}")
    if isinstance(series := data[name], pd.DataFrame):
        raise DataError(f"the data has more than one column named `{name}`")
    return series
