from contextlib import closing

import pytest

from tests.sql_engines.databases import DuckDB, MariaDB, Postgres, Spark, SQLite

SERVERS = [pytest.param(dialect, marks=pytest.mark.servers) for dialect in ("postgres", "mysql", "spark")]


@pytest.fixture(params=["sqlite", "duckdb", *SERVERS])
def database(request, tmp_path_factory):
    fixture = request.getfixturevalue
    connect = {
        "sqlite": SQLite,
        "duckdb": DuckDB,
        "postgres": lambda: Postgres(fixture("postgres_url")),
        "mysql": lambda: MariaDB(fixture("mariadb_url")),
        "spark": lambda: Spark(fixture("spark"), tmp_path_factory),
    }
    with closing(connect[request.param]()) as connected:
        yield connected
