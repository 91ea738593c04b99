import random

import pytest

from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover
from rerx_rules.analysis.solver.witnesses import find_witness, replay_condition
from tests.support.policies import policy_of
from tests.support.random_policies import all_rows, awkward_rows, random_policy
from tests.support.reference import decide_record

NUMBERS = "input a: number input b: number input c: number input i: integer input j: integer input p: number from 0"


def witness_of(condition, inputs=NUMBERS):
    policy = policy_of(f'rule r: if {condition} then "yes"', inputs)
    symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(20))
    witness = find_witness(symbolic, symbolic.fires, replay_condition(policy, policy.rules[0].condition))
    assert witness or not symbolic.prover.possible(*symbolic.fires)
    return witness and decide_record(policy, witness)[1] and witness


@pytest.mark.parametrize(
    "condition",
    [
        "a = 1 and b = 1 and 0.1 * a + 0.2 * b <= 0.3",
        "a > 0.1 and a < 0.10000000000000002",
        "i + j > 3 and i + j < 4",
        "i >= 2 and j >= 2 and i + j < 4",
        "a / 10 >= 0.5 and a < 5",
        "2 * a > 4 and a <= 2",
        "a + b > 3 and b + a <= 3",
        "-a > b and a >= -b",
        "a + p < a",
        "a * a < 0",
        "a <= b and 0.3 * a + 0.7 * c > 1 and 0.3 * b + 0.7 * c <= 1",
        "a > 0 and b > a and p / a < 0.4 and p / b >= 0.4",
        "a > 1 and b > 1 and a * b < 1",
    ],
)
def test_impossible_in_doubles(condition):
    assert witness_of(condition) is None


@pytest.mark.parametrize(
    "condition",
    [
        "a = 1 and b = 1 and 0.1 * a + 0.2 * b > 0.3",
        "a + 1 = a",
        "i + 1 = i",
        "a > 0 and a + 1 = 1",
        "i = 3 and 0.1 * i != 0.3",
        "0.1 * a + 0.2 * b = 1 and a > 1 and b > 1",
        "a * b > 12 and a < 3 and b < 5 and a > 0",
        "a * a > 2 and a < 1.5 and a > 0",
        "0.04 * i + 1.5 * a / b > 2.5 and a / b < 0.45 and b > 0",
    ],
)
def test_possible_in_doubles(condition):
    assert witness_of(condition)


def test_witnesses_are_round_and_complete():
    inputs = "input debt: optional number from 0 input income: number from 0 input age: optional integer from 18 to 90"
    assert witness_of("debt / income > 0.45", inputs) == {"debt": 500, "income": 1000, "age": 50}


@pytest.mark.parametrize("seed", range(60))
def test_the_arms_that_can_fire_are_those_that_brute_force_finds(seed):
    policy = random_policy(random.Random(seed), small=True)
    symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(20))
    names = [*(arm.name for arm in symbolic.arms), None]
    possible = {
        name
        for name, f in zip(names, [*symbolic.fires, symbolic.undecided], strict=True)
        if symbolic.prover.possible(f)
    }
    assert possible == {decide_record(policy, row)[1] for row in all_rows(policy)}


@pytest.mark.parametrize("seed", range(40))
def test_no_real_run_is_ruled_out(seed):
    """On unbounded domains, with rows on the thresholds: whatever a row does, the constraints must allow it."""
    rng = random.Random(seed)
    policy = random_policy(rng, depth=3)
    symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(60))
    decides = dict(
        zip([*(arm.name for arm in symbolic.arms), None], [*symbolic.fires, symbolic.undecided], strict=True)
    )
    for row in awkward_rows(policy, rng, 8, invalid_share=0):
        cells = [(symbolic.row.cells[name], None if value != value else value) for name, value in row.items()]
        pins = [cell.missing if value is None else cell.is_one_of([value]) for cell, value in cells]
        pins += [symbolic.logic.not_(cell.missing) for cell, value in cells if value is not None]
        rule = decide_record(policy, row)[1]
        assert symbolic.prover.find([*pins, decides[rule]]) is not None
        assert symbolic.prover.find([*pins, symbolic.logic.not_(decides[rule])]) is None
