"""One generated lending policy of about 100 conditions, rows for it, and its rules as other tools would have them."""

import random
from collections.abc import Callable

import numpy as np
import pandas as pd

import rerx_rules as rx
from rerx_rules.language import nodes as n
from rerx_rules.language.build import conjuncts
from rerx_rules.language.formatter import format_expression

AMOUNTS = {"income": 20_000, "debt": 8_000, "savings": 50_000, "amount": 40_000, "utilisation": 100, "rate": 25}
COUNTS = {"age": 90, "months": 120, "late_payments": 12, "enquiries": 20}
OPTIONAL = ("savings", "utilisation")
CATEGORIES = {
    "purpose": ["car", "furniture", "education", "repairs", "business", "holiday", "consolidation", "other"],
    "housing": ["owner", "tenant", "with_family", "other"],
    "employment": ["permanent", "temporary", "self_employed", "retired", "unemployed"],
    "region": [f"region_{number}" for number in range(12)],
}
OUTCOMES = ["approve", "refer", "decline"]


def policy() -> rx.Policy:
    rng = random.Random(0)
    lines = ["rerx 1", *(f"input {name}: {'optional ' * (name in OPTIONAL)}number from 0" for name in AMOUNTS)]
    lines += [f"input {name}: integer from 0 to {top}" for name, top in COUNTS.items()]
    lines += [f"input {name}: text in ({_listed(levels)})" for name, levels in CATEGORIES.items()]
    lines += ["input guarantor: boolean", f"outcomes {_listed(OUTCOMES)}", 'adverse "refer", "decline" invalid "refer"']
    for index in range(30):
        subjects = rng.sample([*AMOUNTS, *COUNTS, *CATEGORIES, "guarantor", "debt / income"], 3 + (index % 3 == 0))
        condition = " and ".join(_condition(rng, subject) for subject in subjects)
        lines.append(f'rule r{index}: if {condition} then "{rng.choice(OUTCOMES)}"')
    return rx.loads("\n".join([*lines, 'otherwise "approve"']))


def _listed(values: list[str]) -> str:
    return ", ".join(f'"{value}"' for value in values)


def _condition(rng: random.Random, subject: str) -> str:
    if subject in CATEGORIES:
        return f"{subject} in ({_listed(rng.sample(CATEGORIES[subject], 2))})"
    if subject == "guarantor":
        return rng.choice(["guarantor", "not guarantor"])
    top, share = (AMOUNTS | COUNTS).get(subject, 1), rng.uniform(0.2, 0.6)
    return rng.choice([f"{subject} <= {share * top:.3g}", f"{subject} > {(1 - share) * top:.3g}"])


def rows(count: int, seed: int = 0) -> pd.DataFrame:
    """Valid rows, with text as pandas categories and a twentieth of each optional column missing."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.uniform(1, top, count).round(2) for name, top in AMOUNTS.items()}
    for name in OPTIONAL:
        columns[name][rng.random(count) < 0.05] = np.nan
    columns |= {name: rng.integers(0, top + 1, count) for name, top in COUNTS.items()}
    for name, levels in CATEGORIES.items():
        columns[name] = pd.Categorical.from_codes(rng.integers(0, len(levels), count), levels)
    return pd.DataFrame(columns | {"guarantor": rng.random(count) < 0.3})


def plain_case(policy: rx.Policy, result: str = "outcome") -> str:
    """The `outcome` or `rule` as a person would write it in SQL, with no casts and no validation."""

    def said(name: str, verdict: n.Verdict) -> str:
        return f"'{verdict.value.value if result == 'outcome' else name}'"

    arms = [f"WHEN {format_expression(r.condition)} THEN {said(r.name, r.result)}" for r in policy.rules]
    return f"CASE {' '.join(arms)} ELSE {said('otherwise', policy.otherwise)} END".replace('"', "'")


def plain_conditions(rule: n.Rule, spell: Callable[[str], str], missing: str) -> str:
    """The rule's condition for a language in which comparing a missing value is an error."""
    guards = [f"{name} {missing}" for name in OPTIONAL if name in format_expression(rule.condition)]
    return " and ".join([*guards, *(spell(format_expression(part)) for part in conjuncts(rule.condition))])
