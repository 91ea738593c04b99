"""What four reasons on a million rows cost, against the plain decisions."""

import workload
from protocol import least_seconds, print_table

import rerx_rules as rx


def row(title: str, policy: rx.Policy, data) -> list[str]:
    plain, with_reasons = least_seconds([lambda: rx.decide(policy, data), lambda: rx.decide(policy, data, reasons=4)])
    adverse = rx.decide(policy, data)["outcome"].isin(policy.adverse).mean()
    return [title, f"{adverse:.0%}", f"{plain * 1000:.0f}", f"{with_reasons * 1000:.0f}", f"{with_reasons / plain:.1f}"]


if __name__ == "__main__":
    rules, data = workload.policy(), workload.rows(1_000_000)
    sample = data[:20_000]
    declined = rx.decide(rules, sample)["outcome"] != "approve"
    scorecard = rx.ScorecardClassifier(adverse=True).fit(sample, declined).policy_
    print_table(
        ["Policy", "Adverse rows", "Plain, ms", "Four reasons, ms", "Ratio"],
        [row("31 rules", rules, data), row("A scorecard of 32 conditions", scorecard, data)],
    )
