import pytest

from rerx_rules.tables.options import ReadOptions
from rerx_rules.tables.source import DataSource


@pytest.fixture
def notes():
    return []


@pytest.fixture
def source(tmp_path, notes):
    def write(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return DataSource(str(path), ReadOptions(**options), notes.append)

    return write
