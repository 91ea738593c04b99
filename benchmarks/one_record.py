"""Times `rx.decider` against a plain `if` chain, zen-engine and rule-engine, one record at a time."""

import json
from collections.abc import Callable

import rule_engine
import workload
import zen
from protocol import least_seconds, print_table

import rerx_rules as rx

RECORDS = 2000


def square_brackets(condition: str) -> str:
    return condition.replace("(", "[").replace(")", "]")


def if_chain(policy: rx.Policy) -> Callable:
    """What a person would write, with no validation."""
    lines = ["def decide(record):", *(f"    {item.name} = record[{item.name!r}]" for item in policy.inputs)]
    for rule in policy.rules:
        condition = workload.plain_conditions(rule, str, "is not None")
        lines.append(f"    if {condition}: return {rule.result.value.value!r}, {rule.name!r}")
    namespace = {}
    exec("\n".join([*lines, "    return 'approve', 'otherwise'"]), namespace)
    return namespace["decide"]


def zen_table(policy: rx.Policy) -> Callable:
    rows = [
        {
            "_id": rule.name,
            "when": workload.plain_conditions(rule, square_brackets, "!= null"),
            "outcome": f'"{rule.result.value.value}"',
            "rule": f'"{rule.name}"',
        }
        for rule in policy.rules
    ]
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": "when", "name": "when"}],
        "outputs": [{"id": name, "name": name, "field": name} for name in ("outcome", "rule")],
        "rules": [*rows, {"_id": "otherwise", "when": "", "outcome": '"approve"', "rule": '"otherwise"'}],
    }
    graph = {
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
            {"id": "out", "name": "out", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "out"},
        ],
    }
    decision = zen.ZenEngine().create_decision(json.dumps(graph))

    def decide(record: dict) -> tuple[str, str]:
        result = decision.evaluate(record)["result"]
        return result["outcome"], result["rule"]

    return decide


def rule_engine_list(policy: rx.Policy) -> Callable:
    rules = [
        (
            rule_engine.Rule(workload.plain_conditions(rule, square_brackets, "!= null")),
            (rule.result.value.value, rule.name),
        )
        for rule in policy.rules
    ]
    return lambda record: next((said for rule, said in rules if rule.matches(record)), ("approve", "otherwise"))


if __name__ == "__main__":
    policy = workload.policy()
    records = json.loads(workload.rows(RECORDS).to_json(orient="records"))
    deciders = {
        "rx.decider": rx.decider(policy),
        "if chain": if_chain(policy),
        "zen-engine": zen_table(policy),
        "rule-engine": rule_engine_list(policy),
    }
    answers = [[tuple(decide(record)) for record in records] for decide in deciders.values()]
    assert all(each == answers[0] for each in answers)
    times = least_seconds([lambda decide=decide: list(map(decide, records)) for decide in deciders.values()])
    print_table(
        ["Decider", "µs a record", "Ratio"],
        ([name, f"{t / RECORDS * 1e6:.2f}", f"{t / times[0]:.2f}"] for name, t in zip(deciders, times, strict=True)),
    )
