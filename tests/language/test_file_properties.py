"""The fuzzer's properties, on inputs of the kinds that it tries."""

import random

import pytest

import rerx_rules as rx
from tests.support.file_properties import check_rule_file
from tests.support.random_policies import random_policy


@pytest.mark.parametrize("seed", range(30))
def test_a_stray_character_is_refused_or_kept(seed):
    rng = random.Random(seed)
    text = rx.dumps(random_policy(rng, awkward=True, max_rules=2))
    for stray in ("", "#", "\r", "\x85", "# a\u2028b\n", "\ufeff"):
        cut = rng.randrange(len(text))
        check_rule_file((text[:cut] + stray + text[cut:]).encode())
