import random

import pytest

from tests.support.random_policies import awkward_rows, random_policy
from tests.support.reasons import engine_reasons, with_reasons


def check_reasons(database, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        policy = with_reasons(random_policy(rng, regression=False, awkward=seed % 2 == 1), rng)
        rows = [
            {name: database.storable(value) if isinstance(value, float) else value for name, value in row.items()}
            for row in awkward_rows(policy, rng, 200)
        ]
        database.load_inputs(policy, rows)
        given = [[text for text in row[2:] if text is not None] for row in database.decide(policy, reasons=3)]
        assert given == engine_reasons(policy, rows, 3), f"seed {seed}"


@pytest.mark.servers
def test_reasons_agree_with_the_engine(database):
    check_reasons(database, range(10 if database.dialect == "spark" else 80))


@pytest.mark.parametrize("database", ["sqlite", "duckdb"], indirect=True)
def test_reasons_of_a_few_policies(database):
    check_reasons(database, range(80, 100))
