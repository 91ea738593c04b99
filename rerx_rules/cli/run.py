"""`rerx run`: decide every row of a data file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rerx_rules.cli.common import Keep, Output, Reasons, Rules, Show, note, output_stream
from rerx_rules.cli.data import DataSource, with_data_options
from rerx_rules.cli.row_count import counting_rows
from rerx_rules.language.extras import require_extra
from rerx_rules.language.files import load, replacing


@with_data_options
def run(
    rules: Rules, data: DataSource, keep: Keep = None, show: Show = None, reasons: Reasons = 0, output: Output = None
) -> None:
    """Decide each row of DATA, and write its outcome and rule as CSV, or as Parquet to -o FILE.parquet."""
    from rerx_rules.engine.decide import decide_table
    from rerx_rules.engine.validity import InvalidRows
    from rerx_rules.language.columns import result_columns

    policy = load(rules)
    columns = result_columns(policy, keep or (), show or (), reasons)
    invalid_rows, undecided = InvalidRows(), 0
    with _writing(output, columns) as write, counting_rows("decided", beside_results=output is None) as advance:
        for inputs, kept in data.chunks(policy, keep or ()):
            decisions = decide_table(policy, inputs)
            invalid_rows += decisions.invalid_rows
            undecided += int((decisions.arm == len(decisions.arms)).sum())
            write(kept.join(decisions.to_frame(show=show or (), reasons=reasons)))
            advance(len(inputs))
    if invalid_rows:
        note(f"warning: {invalid_rows.message}")
    if undecided:
        note(f"warning: no rule fired on {undecided:,} row{'s' * (undecided > 1)}; add an `otherwise` to decide them")


@contextmanager
def _writing(output: Path | None, columns: Sequence[str]) -> Iterator[Callable[[Any], None]]:
    if output is not None and output.suffix.lower() == ".parquet":
        require_extra("parquet", "writing Parquet", "pyarrow")
        from rerx_rules.tables.parquet import ParquetWriter

        with replacing(output) as draft, draft.open("wb") as file, closing(ParquetWriter(file, columns)) as writer:
            yield writer.write
    else:
        from rerx_rules.tables.writer import CsvWriter

        with output_stream(output) as stream:
            yield CsvWriter(stream, columns).write
