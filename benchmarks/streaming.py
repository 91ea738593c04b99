"""`rerx run` on one and ten million rows: processor time and peak memory, beside pandas. Needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

MILLION = 1_000_000


def write_files(folder):
    """Each file's million rows once, and ten times over."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyarrow import csv
    from workload import policy, rows

    import rerx_rules as rx

    rx.dump(policy(), folder / "policy.rules")
    table = pa.Table.from_pandas(rows(MILLION))
    csv.write_csv(table, folder / "body", csv.WriteOptions(include_header=False, quoting_style="none"))
    body = (folder / "body").read_bytes()
    for millions in (1, 10):
        with (folder / f"{millions}.csv").open("wb") as text:
            text.writelines([",".join(table.column_names).encode() + b"\n", *[body] * millions])
        pq.write_table(pa.concat_tables([table] * millions), folder / f"{millions}.parquet")


def measure(*arguments):
    """Processor seconds and peak MiB of one Python process."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def figures(folder):
    for kind in ("csv", "parquet"):
        run = ["-m", "rerx_rules", "run", folder / "policy.rules", "-o", folder / f"result.{kind}"]
        (time, peak), (long_time, long_peak) = (measure(*run, folder / f"{size}.{kind}") for size in (1, 10))
        peer, _ = measure("-c", f"import pandas, sys; pandas.read_{kind}(sys.argv[1])", folder / f"1.{kind}")
        times = f"{time:.1f}", f"{long_time:.1f}", f"{long_time / time:.1f}"
        yield kind, *times, f"{peak:.0f}", f"{long_peak:.0f}", f"{long_peak / peak:.2f}", f"{time / peer:.1f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        # A child's peak starts at its parent's, so this process stays small until all is measured.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_files, Path(name)).result()
        results = list(figures(Path(name)))

    from protocol import print_table

    print_table(["Format", "1M s", "10M s", "Ratio", "1M MiB", "10M MiB", "Ratio", "1M / pandas reading"], results)
