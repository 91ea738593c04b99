import random
import re
from dataclasses import replace

import pytest

import rerx_rules as rx
from rerx_rules.analysis.merging.items import Versions
from rerx_rules.analysis.merging.lists import orders
from rerx_rules.analysis.merging.parts import PolicyMerger
from rerx_rules.language.rewrite import rewrite_rules, without_rules
from rerx_rules.language.walk import all_rules
from tests.support.random_policies import random_policy

DEBT = 'rule debt: if load > 50 and age < 30 then "no" because "Debt"\n'
SHOP = 'rule shop: if kind = "shop" then "no"\n'
SMALL = 'rule small: if amount < 5 then "yes"\n'
FARM = f'rule farm: if kind = "farm" then {{\n{SMALL}rule late: if age > 70 then "no"\n}}\n'
GOOD = 'rule good: if points > 10 then "yes"\n'
BASE = f"""# Lending.
rerx 1
input age: integer from 18 to 99
input amount: integer from 0 to 100
input kind: text in ("shop", "farm", "home")
outcomes "yes", "no"
let load = amount + 1
score points {{
  start 0
  add 20 if age > 40
  add 5 if kind = "home"
}}
{DEBT}{SHOP}{FARM}{GOOD}otherwise "no"
assert "Not the young": if age < 25 and kind = "home" then never "yes"
test "A farm": given (age = 50, amount = 1, kind = "farm") expect "yes" by small
"""


def edited(*edits):
    """`BASE` after replacements, given as old, new, old, new…"""
    text = BASE
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return rx.loads(text)


def refusal(ours, theirs, base=(), **options):
    with pytest.raises(rx.MergeConflictError) as caught:
        rx.merge(edited(*base), edited(*base, *ours), edited(*base, *theirs), **options)
    with pytest.raises(rx.RuleFileError, match="merge conflict is not resolved"):
        rx.loads(caught.value.text)
    return caught.value


def resolved(text, side):
    return rx.loads(re.sub(r"(?s)<{7} ours\n(?P<ours>.*?)={7}\n(?P<theirs>.*?)>{7} theirs\n", rf"\g<{side}>", text))


def before(rule, added):
    return rule, f"{added}\n{rule}"


CLEAN = {
    "conditions of one rule": (("load > 50", "load > 60"), ("age < 30", "age < 35")),
    "condition and reason": (("load > 50", "load > 60"), ('"Debt"', '"Much debt" seen ("bad" 3)')),
    "nested rules": (("amount < 5", "amount < 6"), ("age > 70", "age > 75")),
    "parts of an input": (("18 to 99", "19 to 99"), ("to 99", 'to 98 label "Age"')),
    "categories": (('in ("shop"', 'in ("bar", "shop"'), ('"home")', '"home", "inn")')),
    "header": (before("let", 'adverse "no"'), ("let load", 'invalid "no" let load')),
    "score lines": (("add 20", "add 21"), ("age > 40", "age > 41", "start 0", "start 1")),
    "default and test": (('otherwise "no"', 'otherwise "no" because "Else"'), ("amount = 1,", "amount = 2,")),
    "renamed rule": (("amount < 5", "amount < 6"), ("small", "tiny")),
    "renamed and edited rule": (("age < 30", "age < 35"), ("rule debt", "rule owes", "load > 50", "load > 60")),
    "renamed block": (("age > 70", "age > 75"), ("rule farm", "rule rural")),
    "renamed input": (("age > 70", "age > 70 and amount > 9"), ("amount", "size")),
    "renamed definition": (("age > 70", "age > 70 and load > 9"), ("load", "burden")),
    "retitled assertion": (("age < 25", "age < 24"), ("Not the young", "No youths")),
    "move": ((GOOD, "", *before(DEBT, GOOD)), ("points > 10", "points > 11")),
    "move out of a block": ((SMALL, "", *before(DEBT, SMALL)), ("amount < 5", "amount < 6")),
    "move into a new block": ((GOOD, f"rule adult: if age > 20 then {{ {GOOD} }}"), ("points > 10", "points > 11")),
    "deletions": ((SHOP, ""), (DEBT, "")),
    "additions that cannot meet": (
        before(DEBT, 'rule a: if amount = 98 and age = 50 then "no"'),
        before(DEBT, 'rule b: if amount = 99 and age = 50 then "yes"'),
    ),
    "comment and edit": (before(SHOP, "# Risky."), ('kind = "shop" then "no"', 'kind = "shop" then "no" because "S"')),
    "comments alone": (("# Lending.", "# Loans."), before("rerx 1", "# Reviewed.")),
    "comment follows its condition": (("age < 30", "age < 30 # young\n"), ("if load", 'if kind != "shop" and load')),
}


@pytest.mark.parametrize("case", CLEAN)
def test_independent_edits_both_land(case):
    ours, theirs = CLEAN[case]
    expected = rx.dumps(edited(*ours, *theirs))
    assert rx.dumps(rx.merge(edited(), edited(*ours), edited(*theirs))) == expected
    mirrored = rx.dumps(rx.merge(edited(), edited(*theirs), edited(*ours)))
    assert sorted(mirrored.splitlines()) == sorted(expected.splitlines())


CLASHES = {
    "one threshold": (("load > 50", "load > 60"), ("load > 50", "load >= 40")),
    "one condition replaced": (("load > 50", "amount > 60"), ("load > 50", "points > 4")),
    "every condition removed": (("load > 50 and ", ""), (" and age < 30", "")),
    "delete and edit": ((DEBT, ""), ("load > 50", "load > 60")),
    "delete and comment": ((SHOP, ""), before(SHOP, "# Keep this.")),
    "delete and rename": ((SHOP, ""), ("rule shop", "rule store")),
    "delete a block and edit in it": ((FARM, "", " by small", ""), ("age > 70", "age > 75", " by small", "")),
    "delete a block and rename in it": ((FARM, "", " by small", ""), ("rule late", "rule old", " by small", "")),
    "replace a block and rename in it": (
        (FARM, 'rule farm: if kind = "farm" then "yes"', " by small", ""),
        ("rule late", "rule old", " by small", ""),
    ),
    "two new names": (("rule shop", "rule store"), ("rule shop", "rule retail")),
    "one name, two rules": (
        before(DEBT, 'rule a: if age = 20 then "no"'),
        before(DEBT, 'rule a: if age = 21 then "no"'),
    ),
    "one comment": (("# Lending.", "# Loans."), ("# Lending.", "# Credit.")),
    "sign and size of points": (("add 5", "subtract 5"), ("add 5", "add 6")),
    "one score line": (("add 20 if age > 40", "add 21 if age > 41"), ("add 20 if age > 40", "add 22 if age > 42")),
    "two destinations": ((SHOP, "", *before(SMALL, SHOP)), (SHOP, f"rule outer: if age > 19 then {{ {SHOP} }}")),
}


@pytest.mark.parametrize("case", CLASHES)
def test_clashing_edits_are_marked_and_either_side_can_be_chosen(case):
    ours, theirs = CLASHES[case]
    error = refusal(ours, theirs)
    assert {conflict.code for conflict in error.conflicts} == {"edit"}
    if case != "two destinations":
        assert rx.dumps(resolved(error.text, "ours")) == rx.dumps(edited(*ours))
    assert rx.dumps(resolved(error.text, "theirs")) == rx.dumps(edited(*theirs))


def test_edits_outside_a_clash_are_merged():
    error = refusal(("load > 50", "load > 60"), ("load > 50", "load > 40", "age > 70", "age > 75"))
    assert resolved(error.text, "ours") == edited("load > 50", "load > 60", "age > 70", "age > 75")


def test_additions_at_one_place_conflict_if_order_decides():
    ours, theirs = before(DEBT, 'rule a: if age > 90 then "no"'), before(DEBT, 'rule b: if age > 80 then "yes"')
    error = refusal(ours, theirs)
    (conflict,) = error.conflicts
    assert conflict.code == "order"
    assert conflict.witnesses[0]["age"] > 90
    assert error.text.count("<<<<<<<") == 2, "the explanation, and one stretch that holds both rules"
    assert resolved(error.text, "ours") == edited(*ours, *theirs)
    assert resolved(error.text, "theirs") == edited(*theirs, *ours)


def test_blocks_moved_into_each_other_are_not_lost():
    town = f"rule town: if age > 19 then {{\n{GOOD}}}\n"
    error = refusal((FARM, "", *before(GOOD, FARM)), (town, "", *before(SMALL, town)), base=(GOOD, town))
    assert "no place" in str(error)


def test_a_use_of_what_the_other_side_deleted_is_a_conflict():
    error = refusal(("let load = amount + 1\n", "", "load > 50", "amount > 49"), ("age > 70", "age > 70 and load > 9"))
    assert [conflict.code for conflict in error.conflicts] == ["ill-formed"]
    assert "load" in str(error)


def test_an_unrelated_input_declared_alike_is_no_rename():
    ours = ("input pets", "input cars")
    error = refusal(
        ours, ("age > 70", "age > 70 and pets > 1"), base=before("outcomes", "input pets: optional integer")
    )
    assert [conflict.code for conflict in error.conflicts] == ["ill-formed"]


BREAKS_ASSERTION = ("add 5 if", "add 8 if"), ("points > 10", "points > 7")


def test_edits_that_break_an_assertion_only_together():
    error = refusal(*BREAKS_ASSERTION)
    (conflict,) = error.conflicts
    assert conflict.code == "assertion-failed"
    both = edited(*BREAKS_ASSERTION[0], *BREAKS_ASSERTION[1])
    assert resolved(error.text, "theirs") == both
    assert conflict.witnesses[0]["age"] < 25
    assert conflict.witnesses[0]["kind"] == "home"
    assert "Not the young" in error.text.partition("=======")[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "code"),
    [
        (("amount < 5", "amount < 3"), ("amount = 1,", "amount = 4,"), "test-failed"),
        (("18 to 99", "18 to 80"), ("age > 70", "age > 85"), "never-fires"),
    ],
)
def test_edits_that_fail_a_test_or_kill_a_rule_only_together(ours, theirs, code):
    assert [conflict.code for conflict in refusal(ours, theirs).conflicts] == [code]


def test_what_one_side_broke_alone_is_no_conflict_even_if_the_other_renamed_it():
    ours = ("18 to 99", "18 to 60", "points > 10", "points > 1")
    theirs = ("rule late", "rule elderly", "Not the young", "No youths")
    assert rx.merge(edited(), edited(*ours), edited(*theirs)) == edited(*ours, *theirs)


def test_running_out_of_time_is_not_a_pass():
    assert {conflict.code for conflict in refusal(*BREAKS_ASSERTION, timeout=1e-9).conflicts} == {"undecided"}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("abcd", "bacd", "abdc", ("badc", "badc")),
        ("abc", "bac", "acb", ("bac", "acb")),
        ("ab", "axyb", "azb", ("axyzb", "azxyb")),
        ("abc", "cab", "abxc", ("cabx", "xcab")),
    ],
)
def test_orders(base, ours, theirs, expected):
    assert tuple(map("".join, orders(set(ours + theirs), base, ours, theirs))) == expected


@pytest.mark.parametrize("seed", range(100))
def test_a_side_merged_with_the_base_or_with_itself_is_that_side(seed):
    rng = random.Random(seed)
    base = random_policy(rng, awkward=True)
    names = [rule.name for rule in all_rules(base)]
    side = without_rules(base, rng.sample(names, len(names) // 3))
    side = rewrite_rules(side, verdict=lambda v: replace(v, because="New") if rng.random() < 0.3 else v)
    side = replace(side, rules=tuple(rng.sample(side.rules, len(side.rules))), inputs=side.inputs[::-1])
    for ours, theirs in [(side, base), (base, side), (side, side)]:
        merger = PolicyMerger(Versions(base, ours, theirs), Versions({}, {}, {}), leans_to_ours=seed % 2 == 0)
        assert rx.dumps(merger.policy()) == rx.dumps(side)
        assert not merger.clashes
        assert not merger.open_orders
