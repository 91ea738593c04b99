"""Results as Parquet."""

from collections.abc import Sequence
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_ROWS = 1 << 17


class ParquetWriter:
    """Writes frames as one file, in row groups large enough to keep its footer small."""

    def __init__(self, file: IO[bytes], columns: Sequence[str]) -> None:
        self._file = file
        self._columns = list(columns)
        self._waiting: list[pa.Table] = []
        self._writer: pq.ParquetWriter | None = None

    def write(self, frame: pd.DataFrame) -> None:
        self._waiting.append(pa.table([_to_arrow(frame[name]) for name in self._columns], self._columns))
        if sum(table.num_rows for table in self._waiting) >= _ROW_GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        if self._writer is not None:
            self._writer.close()

    def _flush(self) -> None:
        if self._waiting:
            table, self._waiting = pa.concat_tables(self._waiting), []
            self._writer = self._writer or pq.ParquetWriter(self._file, table.schema)
            self._writer.write_table(table)


def _to_arrow(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.array(column.array)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column).cast(pa.string())
    return pa.array(column, pa.string() if column.dtype == object else None, from_pandas=True)
