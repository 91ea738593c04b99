from functools import cache

import pytest

from rerx_rules.auditing.log import replay


@pytest.fixture(autouse=True)
def parse_each_policy_once(monkeypatch):
    """The tests that try every byte replay one policy thousands of times."""
    monkeypatch.setattr(replay, "loads", cache(replay.loads))
