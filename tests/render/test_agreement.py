"""The engine, rendered Python, SQLite and DuckDB give the same decision on every row."""

import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from rerx_rules import load, loads
from rerx_rules.language import nodes as n
from tests.support.back_ends import BACK_ENDS, assert_agreement, by_reference
from tests.support.random_policies import awkward_rows, random_policy

every_back_end = pytest.mark.parametrize("decide", [by_reference, *BACK_ENDS.values()], ids=["reference", *BACK_ENDS])


def policy_of(body, inputs="input x: optional number input y: optional number"):
    return loads(f'rerx 1 {inputs} outcomes "yes", "no" {body}')


@every_back_end
def test_loan_cases(shared, decide):
    policy = load(shared / "cases/loan.rules")
    with (shared / "cases/loan.csv").open(newline="") as file:
        cases = list(csv.DictReader(file))
    readers = {"number": float, "text": str, "boolean": json.loads}
    rows = [{i.name: readers[i.kind](case[i.name]) if case[i.name] else None for i in policy.inputs} for case in cases]
    assert decide(policy, rows) == [(case["expected_outcome"], case["expected_rule"]) for case in cases]


@pytest.mark.parametrize("seed", range(120))
def test_random_policies(seed):
    rng = random.Random(seed)
    policy = random_policy(rng, awkward=seed % 2 == 1, depth=3 if seed % 4 == 0 else 2)
    show = [definition.name for definition in policy.definitions] if seed % 3 else []
    assert_agreement(policy, awkward_rows(policy, rng, 120), show)


@pytest.mark.parametrize("seed", range(30))
def test_values_of_the_wrong_type(seed):
    rng = random.Random(seed)
    policy = random_policy(rng)
    rows = awkward_rows(policy, rng, 60, invalid_share=0.5, wrong_types=True)
    assert_agreement(policy, rows, back_ends=["engine", "python"])
    # SQLite has no boolean type, and stores true as the number 1.
    numbers = [item.name for item in policy.inputs if item.kind == "number"]
    storable = [row for row in rows if not any(row[name] is True for name in numbers)]
    assert_agreement(policy, storable, back_ends=["sqlite"])


@every_back_end
@pytest.mark.parametrize(
    ("condition", "x", "y", "truth"),
    [
        ("0.1 * x + 0.2 * y <= 0.3", 1, 1, False),
        ("x <= 93", 93, 0, True),
        ("x <= 0.1", float(np.float32(0.1)), 0, False),
        ("x = 0.296764", 0.296764, 0, True),
        ("not (x > 10)", None, 0, None),
        ("x != y", float("nan"), 0, None),
        ("x not in (1, 2)", None, 0, None),
        ("x / y > 0.4", 1, 0, None),
        ("x / 0 > 0.4", 1, 0, None),
        ("x / y > 0.4", 4500, 10000, True),
        ("fill(x, 1) / fill(y, 2) > 0.4", None, None, True),
        ("1 / 2 > 0.4", 0, 0, True),
        ("x - -1 > -(-y)", 1, 1, True),
        ("x * x - y * y >= 0", 1e200, 1e200, None),
        ("at most 0 of (x > 1, y > 1)", None, 0, True),
        ("(x > 1) = (y > 1)", None, None, None),
        ("(x > 1) is missing", None, 0, True),
    ],
)
def test_known_traps(decide, condition, x, y, truth):
    policy = policy_of(f'rule holds: if {condition} then "yes" rule fails: if not ({condition}) then "no"')
    expected = {True: ("yes", "holds"), False: ("no", "fails"), None: (None, None)}[truth]
    assert decide(policy, [{"x": x, "y": y}]) == [expected]


def nested(wrap, innermost, depth):
    for level in range(depth):
        innermost = wrap(innermost, level)
    return innermost


def only_rule(condition):
    return f' rule r: if {condition} then "yes" otherwise "no"'


LARGE = {
    "long sum": "let s = " + " + ".join(f"0.{i % 97 + 1} * {'xy'[i % 2]}" for i in range(5000)) + only_rule("s > 1"),
    "long or": only_rule(" or ".join(f"x = {i}" for i in range(4200))),
    "long count": only_rule(f"at least 298 of ({', '.join(f'x < {i}' for i in range(300))})"),
    "long score": "score s { start 0.1 "
    + " ".join(f"add 0.3 if x < {i}" for i in range(600))
    + "}"
    + only_rule("s > 1"),
    "many rules": " ".join(f'rule r{i}: if x > {1000 - i} and y > 0 then "yes"' for i in range(1000)),
    "deep blocks": nested(
        lambda inner, i: f'rule b{i}: if x > {3 - i} then {{ {inner} otherwise "no" }}',
        'rule r: if y > 0 then "yes"',
        95,
    ),
    "deep counts": only_rule(nested(lambda inner, i: f"at least 1 of (y > {i}, {inner})", "x > 1", 95)),
    "deep divisors": only_rule(nested(lambda inner, _: f"y / ({inner})", "x / 3", 45) + " > 1"),
    "doubling definitions": "let d0 = x "
    + " ".join(f"let d{i + 1} = d{i} + d{i}" for i in range(60))
    + only_rule("d60 > y"),
}


@pytest.mark.parametrize("shape", LARGE)
def test_large_policies(shape):
    policy = policy_of(LARGE[shape])
    rows = [{"x": x, "y": y} for x in (None, -1.5, 2.0, 3.0, 777.7) for y in (None, 0.0, 7.1)]
    assert_agreement(policy, rows, [definition.name for definition in policy.definitions[-1:]])


def test_equalities_of_conditions_render_in_linear_size():
    policy = policy_of(only_rule(nested(lambda inner, i: f"({inner}) = (y > {i})", "x > 1", 45)))
    rows = [{"x": x, "y": y} for x in (None, 0.0, 2.0) for y in (None, 0.0, 7.1)]
    assert_agreement(policy, rows)


def test_policies_with_next_to_nothing():
    policy = replace(policy_of('otherwise "no"'), invalid="yes")
    rows = [{"x": 1.0, "y": None}, {"x": float("inf"), "y": None}]
    assert_agreement(policy, rows)
    assert_agreement(replace(policy, otherwise=None), rows)
    assert_agreement(replace(policy, outcomes=None, invalid=None, otherwise=n.Verdict(n.Number(2.0))), rows)
