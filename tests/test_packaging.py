import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_lists_every_package():
    """The list is explicit because two packages live outside the folder, and an editable install hides a gap."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "rerx_rules").rglob("*.py")}
    assert set(listed) == found | {"rerx_rules.grammar", "rerx_rules.templates"}
