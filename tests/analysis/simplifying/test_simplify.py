import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

import rerx_rules as rx
from rerx_rules.analysis.simplifying.simplify import simplify_each_rule
from rerx_rules.language import nodes as n
from rerx_rules.language.rewrite import rewrite_rules
from rerx_rules.language.walk import flatten
from tests.support.policies import policy_of
from tests.support.random_policies import all_rows, random_policy
from tests.support.reference import decide_record, shown_values

SMALL = 'input k: optional integer from 0 to 4 special (-9) input s: text in ("a", "b", "c", "d") input b: boolean'


def neighbourly_policy(rng):
    """Rules that differ in one range or category, which those of `random_policy` rarely do."""

    def rule(name, depth):
        low = rng.randint(0, 4)
        test = rng.choice(
            [
                *(f"k >= {low} and k < {low + 1}", f"k {rng.choice(['<', '<=', '=', '!=', '>', '>='])} {low}"),
                *(f's {rng.choice(["=", "=", "!="])} "{rng.choice("abcd")}"', f"(k = {low} or k = -9 or k > {low})"),
            ]
        )
        result = rng.choice(['"yes"', '"yes"', '"no"', '"no" because "Why"'])
        if depth and rng.random() < 0.2:
            inner = " ".join(rule(f"{name}_{place}", depth - 1) for place in range(rng.randint(1, 3)))
            result = f"{{ {inner} {rng.choice(['', f'otherwise {result}'])} }}"
        return f"rule {name}: if {rng.choice(['', 'b and ', 'b and '])}{test} then {result}"

    body = " ".join(rule(f"r{place}", 2) for place in range(rng.randint(2, 7))) + rng.choice(["", ' otherwise "no"'])
    return policy_of(body, SMALL, 'outcomes "yes", "no" adverse "no"')


def seeded_policy(seed):
    rng = random.Random(seed)
    return neighbourly_policy(rng) if seed % 2 else random_policy(rng, small=True, awkward=seed % 10 == 0)


def endings(policy, rows):
    reasons = {arm.name: arm.verdict.because for arm in flatten(policy)}
    return [(outcome, reasons.get(rule)) for outcome, rule in (decide_record(policy, row) for row in rows)]


def rules_deciding(policy, rows):
    return [decide_record(policy, row)[1] for row in rows]


@pytest.mark.parametrize("seed", range(80))
def test_agrees_with_brute_force(seed):
    old = seeded_policy(seed)
    notes, rows = [], all_rows(old)
    new = rx.simplify(old, report=notes.append)
    assert rx.loads(rx.dumps(new)) == new
    assert (new.inputs, new.invalid, new.promises) == (old.inputs, old.invalid, old.promises)
    assert endings(new, rows) == endings(old, rows)
    names = [definition.name for definition in new.definitions]
    assert all(shown_values(new, row, names) == shown_values(old, row, names) for row in rows)
    assert rx.count_conditions(new) <= rx.count_conditions(old)
    before, after = rules_deciding(old, rows), rules_deciding(new, rows)
    tested = {promise.rule for promise in old.promises if isinstance(promise, n.Example) and promise.rule}
    assert all(one == other for one, other in zip(before, after, strict=True) if one in tested)
    assert "undecided" not in [note.code for note in notes]
    assert {arm.name for arm in flatten(new)} <= {*after, *tested}
    assert rx.simplify(new) == new


def counted(policy, rows):
    """With `seen` counting the rows, each as a class of its own."""
    seen = defaultdict(Counter)
    for number, rule in enumerate(rules_deciding(policy, rows)):
        seen[rule][str(number)] += 1.0
    counts = (tuple(seen[arm.name].items()) for arm in flatten(policy))
    return rewrite_rules(policy, verdict=lambda verdict: replace(verdict, seen=next(counts)))


@pytest.mark.parametrize("seed", range(101, 161, 2))
def test_seen_still_counts_the_rows_of_each_rule(seed):
    rows = all_rows(policy := seeded_policy(seed))
    new = rx.simplify(counted(policy, rows))
    for arm, recounted in zip(flatten(new), flatten(counted(new, rows)), strict=True):
        assert dict(arm.verdict.seen) == dict(recounted.verdict.seen)


@pytest.mark.parametrize("seed", range(200, 220))
def test_rules_can_be_kept_apart(seed):
    rows = all_rows(old := seeded_policy(seed))
    before, after = rules_deciding(old, rows), rules_deciding(simplify_each_rule(old), rows)
    assert len(set(before)) == len(set(after)) == len(set(zip(before, after, strict=True)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x >= 1 and x < 2 | x >= 2 and x < 4", "x >= 1 and x < 4"),
        ("x >= 2 and x < 4 | y > 7 | x >= 1 and x < 2", "x >= 1 and x < 4 | y > 7"),
        ("x > 1 and y > 2 | y > 2 and x > 1", "x > 1 and y > 2"),
        ("x > 0.3 | x > 0.45", "x > 0.3"),
        ("y > 1 | x > 5 and x < 3", "y > 1"),
        ("x > 1 and x > 2", "x > 2"),
        ('b and s = "a" | b and s = "c"', 'b and s in ("a", "c")'),
        ('s != "a" and s != "b"', 's not in ("a", "b")'),
        ("k >= 1 and k <= 3 | k >= 4 and k <= 6", "k >= 1 and k <= 6"),
        ("b and (x = 3 or x > 3)", "b and x >= 3"),
        ("x < 1 | x >= 1", "x is not missing"),
        ("at least 2 of (b, x > 1, y > 1, k < 0)", "at least 2 of (b, x > 1, y > 1)"),
        ("x >= 1 and x <= 3 | x >= 4 and x <= 6", None),
        ("k < 1 | k >= 1", None),
        ("k = -9 or k > 0", None),
        ("0.1 * x + 0.2 * y > 0.3 and x = 1 and y = 1", "x = 1 and y = 1"),
    ],
)
def test_conditions(old, new):
    def policy(conditions):
        rules = [f'rule r{place}: if {each} then "yes"' for place, each in enumerate(conditions.split("|"))]
        return policy_of(" ".join(rules) + ' otherwise "no"')

    assert rx.simplify(policy(old)) == policy(new or old)


LOW, HIGH = 'rule p: if x >= 1 and x < 2 then "yes"', 'rule q: if x >= 2 and x < 4 then "yes"'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f'{LOW} because "One" {HIGH} because "Two"', None),
        (
            f'{LOW} seen ("g" 1) {HIGH} seen ("g" 2, "b" 3)',
            'rule p: if x >= 1 and x < 4 then "yes" seen ("g" 3, "b" 3)',
        ),
        (f'{LOW} seen ("g" 1) {HIGH}', None),
        (f'{LOW} {HIGH} test "t": given (x = 3) expect "yes" by q', None),
        ('rule p: if b then { rule q: if x > 1 then "yes" }', 'rule q: if b and x > 1 then "yes"'),
        ('rule p: if b then { rule q: if x > 1 then "yes" otherwise "yes" }', 'rule p: if b then "yes"'),
        (
            'rule p: if x is missing then "yes" rule q: if x is not missing then "no"',
            'rule p: if x is missing then "yes" otherwise "no"',
        ),
        ('let d = x > 1 and x > 2 rule p: if not d then "yes"', 'let d = x > 2 rule p: if not d then "yes"'),
        ('let d = x > 2 or (y > 1 and y < 1) rule p: if not d then "yes"', None),
        ('let shown = y + 1 let d = x + 1 rule p: if d > 1 and d < 0 then "yes"', "let shown = y + 1"),
        ("score t { start 0 add 1 if x > 1 and x > 2 add 2 if k < 0 }", "score t { start 0 add 1 if x > 2 }"),
        ('rule p: if x < 1 then "no" because "Low" rule q: if x >= 1 and x < 2 then "no" because "Middling"', None),
    ],
)
def test_rules(old, new):
    header = 'outcomes "yes", "no" adverse "no"'
    assert rx.simplify(policy_of(old, header=header)) == policy_of(new or old, header=header)


def test_comments_stay():
    old = policy_of(f'# low\n{LOW}\n# high\n{HIGH}\nrule r: if y > 0 # implied\nand y > 1 # kept\nand b then "no"')
    text = rx.dumps(rx.simplify(old))
    assert "# low\n# high\nrule p:" in text
    assert "# implied\nrule r:\n  if y > 1  # kept\n" in text


def test_what_is_not_proved_in_time_stays():
    notes, policy = [], policy_of(f"{LOW} {HIGH}")
    assert rx.simplify(policy, timeout=1e-9, report=notes.append) == policy
    assert [note.code for note in notes] == ["undecided"]
