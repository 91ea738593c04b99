import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from rerx_rules import RenderError, loads, policy_hash
from rerx_rules.language import nodes as n
from rerx_rules.render.dialects import DIALECTS
from rerx_rules.render.sql import to_sql

POLICY = loads("""rerx 1
input x: optional number
input s: optional text
input b: optional boolean
outcomes "yes", "no"
rule small: if x <= 0.1 then "yes" because "one\\nDROP TABLE cases"
rule named: if s = "a" or s in ("b", "c") then "yes"
rule flagged: if b then "yes"
otherwise "no"
""")


def connect(dialect):
    return closing(sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect(config={"threads": 1}))


def rule_for(dialect, column, type_, value):
    with connect(dialect) as database:
        types = {"x": "DOUBLE", "s": "TEXT", "b": "BOOLEAN", column: type_}
        database.execute(f"CREATE TABLE cases ({', '.join(f'{name} {each}' for name, each in types.items())})")
        database.execute(f"INSERT INTO cases ({column}) VALUES ({value})")
        return database.execute(to_sql(POLICY, dialect=dialect, table="cases")).fetchone()[1]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("column", "type_", "value", "rule"),
    [
        ("x", "TEXT", "'0'", "invalid"),
        ("x", "TEXT", "''", "invalid"),
        ("x", "TEXT", "NULL", "otherwise"),
        ("x", "DATE", "'2020-01-01'", "invalid"),
        ("x", "BIGINT", "0", "small"),
        ("x", "DECIMAL(9, 2)", "0.10", "small"),
        ("s", "INTEGER", "7", "invalid"),
        ("s", "TEXT COLLATE NOCASE", "'A'", "otherwise"),
        ("s", "TEXT COLLATE NOCASE", "'B'", "otherwise"),
        ("s", "TEXT COLLATE NOCASE", "'b'", "named"),
        ("b", "TEXT", "'true'", "invalid"),
        ("b", "INTEGER", "2", "invalid"),
        ("b", "BOOLEAN", "TRUE", "flagged"),
    ],
)
def test_column_types(dialect, column, type_, value, rule):
    assert rule_for(dialect, column, type_, value) == rule


@pytest.mark.parametrize(
    ("column", "type_", "value", "rule"),
    [
        ("x", "FLOAT", "0.1", "otherwise"),
        ("x", "UHUGEINT", "0", "small"),
        ("x", "BOOLEAN", "FALSE", "invalid"),
        ("x", "DECIMAL(9, 2)[]", "[0]", "invalid"),
        ("s", "ENUM('a', 'z')", "'a'", "named"),
        ("s", "DOUBLE", "'NaN'", "otherwise"),
        ("b", "INTEGER", "1", "invalid"),
    ],
)
def test_duckdb_column_types(column, type_, value, rule):
    assert rule_for("duckdb", column, type_, value) == rule


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("table", ["rerx_step_0", "RERX_MATCHED", "main.t", 'main."a.b ""c"""'])
def test_tables_and_kept_columns(dialect, table):
    with connect(dialect) as database:
        database.execute(f"CREATE TABLE {table} AS SELECT '007' AS arm, 0 AS x, NULL AS s, NULL AS b, 'mine' AS rule")
        cursor = database.execute(to_sql(POLICY, dialect=dialect, table=table, keep=["arm", "x"]))
        assert [column[0] for column in cursor.description] == ["arm", "x", "outcome", "rule"]
        assert cursor.fetchall() == [("007", 0, "yes", "small")]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_absent_column_is_an_error(dialect):
    with connect(dialect) as database:
        database.execute("CREATE TABLE cases (x DOUBLE, b BOOLEAN)")
        with pytest.raises((sqlite3.OperationalError, duckdb.BinderException), match="column"):
            database.execute(to_sql(POLICY, dialect=dialect, table="cases"))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_literals_arrive_unchanged(dialect):
    rng = random.Random(0)
    numbers = [round(rng.random(), 6) for _ in range(1500)] + [rng.uniform(-9, 9) * 10.0**e for e in range(-280, 300)]
    numbers += [0.296764, 0.11402397418722093, 0.0]
    texts = ["", "O'Neil", "a\\b", "50% :name ${x}?", "\r\n", "信用😀" * 200]
    engine = DIALECTS[dialect]
    literals = [*map(engine.double, numbers), *map(engine.text, texts)]
    with connect(dialect) as database:
        for start in range(0, len(literals), 500):
            read = database.execute(f"SELECT {', '.join(literals[start : start + 500])}").fetchone()
            assert list(read) == [*numbers, *texts][start : start + 500]


def test_a_reader_finds_the_hash_and_each_rule():
    sql = to_sql(POLICY, dialect="sqlite", table="cases")
    assert policy_hash(POLICY) in sql.splitlines()[1]
    assert "-- rule small -> yes (one\\nDROP TABLE cases)\n" in sql
    assert sql.count('CAST(t."x"') == 1


def chain(length):
    return tuple(n.Let(f"d{i}", n.Negate(n.Name(f"d{i - 1}" if i else "x"))) for i in range(length))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"dialect": "sqllite"}, "did you mean `sqlite`"),
        ({}, {"table": "a..b"}, "not a table name"),
        ({}, {"table": ""}, "not a table name"),
        ({}, {"keep": ["Outcome"]}, "cannot tell `Outcome` from `outcome`"),
        ({}, {"keep": ["X"]}, "cannot tell `x` from `X`"),
        ({}, {"keep": [""], "dialect": "duckdb"}, "empty name"),
        ({"outcomes": ("yes", "no", "a\0"), "invalid": "a\0"}, {}, r"U\+0000"),
        ({"inputs": (*POLICY.inputs, n.Input("z", "number", low=1e-300))}, {}, "as small as 1e-300"),
        ({"definitions": chain(251)}, {"show": ["d250"]}, "251 levels deep"),
        ({"inputs": (*POLICY.inputs, *(n.Input(f"z{i}", "text") for i in range(2000)))}, {}, "allows 2000"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(RenderError, match=message):
        to_sql(replace(POLICY, **changes), **{"dialect": "sqlite", "table": "cases", **options})
