"""`rerx run`: decide every row of a data file."""

from rerx_rules.cli.common import Keep, Output, Rules, Show, note, output_stream
from rerx_rules.cli.data import DataSource, with_data_options


@with_data_options
def run(rules: Rules, data: DataSource, keep: Keep = None, show: Show = None, output: Output = None) -> None:
    """Decide each row of DATA, and write its outcome and rule as CSV."""
    from rerx_rules.engine.decide import decide_table
    from rerx_rules.engine.validity import InvalidRows
    from rerx_rules.language.columns import result_columns
    from rerx_rules.language.files import load
    from rerx_rules.tables.writer import CsvWriter

    policy = load(rules)
    columns = result_columns(policy, keep or (), show or ())
    invalid_rows, undecided = InvalidRows(), 0
    with output_stream(output) as stream:
        writer = CsvWriter(stream, columns)
        for inputs, kept in data.chunks(policy, keep or ()):
            decisions = decide_table(policy, inputs)
            invalid_rows += decisions.invalid_rows
            undecided += int((decisions.arm == len(decisions.arms)).sum())
            writer.write(kept.join(decisions.to_frame(show=show or ())))
    if invalid_rows:
        note(f"warning: {invalid_rows.message}")
    if undecided:
        note(f"warning: no rule fired on {undecided:,} row{'s' * (undecided > 1)}; add an `otherwise` to decide them")
