"""What an audit of a million rows costs, against one of 100,000. Every section is on, and the HTML is written."""

import numpy as np
import workload
from protocol import least_seconds, print_table

import rerx_rules as rx


def audit_of(policy: rx.Policy, previous: rx.Policy, count: int):
    data, baseline = workload.rows(count), workload.rows(count, seed=1)
    options = {"bad": "bad", "groups": {"age": [25, 62], "region": None}, "baseline": baseline, "previous": previous}
    target = results(data)
    # The proofs take the same time at any size, which would flatter the ratio.
    return lambda: rx.audit(policy, data, target, timeout=1e-9, **options).to_html()


def results(data):
    risk = data["late_payments"] / 4 - data["income"] / 8000 + np.random.default_rng(2).logistic(size=len(data))
    return (risk > 1).map({True: "bad", False: "good"})


def row(title: str, policy: rx.Policy, previous: rx.Policy) -> list[str]:
    runs = [audit_of(policy, previous, count) for count in (100_000, 1_000_000)]
    small, large, proofs = least_seconds([*runs, lambda: rx.check(policy)], rounds=3)
    return [title, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}", f"{proofs:.2f}"]


if __name__ == "__main__":
    rules, sample = workload.policy(), workload.rows(20_000)
    scorecard = rx.ScorecardClassifier(adverse="bad").fit(sample, results(sample)).policy_
    print_table(
        ["Policy", "100,000 rows, s", "A million, s", "Ratio", "Proofs besides, s"],
        [row("31 rules", rules, scorecard), row("A scorecard", scorecard, rules)],
    )
