"""Rendered SQL against the plain, unsafe CASE on PostgreSQL: a million rows, about 100 conditions, one thread."""

import sys
from pathlib import Path

import sqlalchemy
import workload
from protocol import print_table

import rerx_rules as rx

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.servers import postgres_server

ROWS = 1_000_000
ROUNDS = 3
SQL_TYPES = {"number": "float8", "integer": "integer", "text": "text", "boolean": "boolean"}


def load(cursor, policy: rx.Policy) -> None:
    columns = ", ".join(f"{item.name} {SQL_TYPES[item.type]}" for item in policy.inputs)
    cursor.execute(f"CREATE UNLOGGED TABLE applications ({columns})")
    with cursor.copy("COPY applications FROM STDIN (FORMAT csv)") as copy:
        copy.write(workload.rows(ROWS)[[item.name for item in policy.inputs]].to_csv(index=False, header=False))
    cursor.execute("VACUUM ANALYZE applications")


def seconds(cursor, query: str) -> float:
    """The server's processor time to compute every column of every row and send none."""
    process = cursor.execute("SELECT pg_backend_pid()").fetchone()[0]
    statistics = Path(f"/proc/{process}/schedstat")
    before = int(statistics.read_text().split()[0])
    cursor.execute(f"EXPLAIN (ANALYZE, TIMING OFF) {query}", prepare=False)
    return (int(statistics.read_text().split()[0]) - before) / 1e9


def compare(cursor, plain: str, ours: str) -> list[str]:
    counts = [cursor.execute(f"SELECT d, count(*) FROM ({sql}) d GROUP BY d").fetchall() for sql in (plain, ours)]
    assert sorted(counts[0]) == sorted(counts[1]), "the two queries decide differently"
    times = [(seconds(cursor, plain), seconds(cursor, ours)) for _ in range(ROUNDS)]
    theirs, mine = map(min, zip(*times, strict=True))
    return [f"{theirs:.2f}", f"{mine:.2f}", f"{mine / theirs:.2f}"]


def main() -> None:
    policy = workload.policy()
    outcome, rule = workload.plain_case(policy), workload.plain_case(policy, "rule")
    query, case = (rx.to_sql(policy, dialect="postgres", form=form) for form in ("select", "case"))
    selecting = "SELECT {} FROM applications".format
    pairs = {
        "`select`, outcome and rule": (selecting(f"{outcome} AS outcome, {rule} AS rule"), query),
        "`select`, outcome alone": (selecting(outcome), f"SELECT outcome FROM ({query}) AS decisions"),
        "`case`, outcome alone": (selecting(outcome), selecting(case)),
    }
    with postgres_server() as url, sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        cursor = connection.connection.cursor()
        cursor.execute("SET max_parallel_workers_per_gather = 0")
        load(cursor, policy)
        rows = []
        for jit in ("on", "off"):
            cursor.execute(f"SET jit = {jit}")
            rows += [[name, jit, *compare(cursor, *pair)] for name, pair in pairs.items()]
        print_table(["Form and columns", "JIT", "Plain CASE, s", "Ours, s", "Ratio"], rows)


if __name__ == "__main__":
    main()
