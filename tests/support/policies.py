"""Short ways to write a policy in a test."""

from itertools import combinations

import rerx_rules as rx

INPUTS = """
input x: optional number
input y: optional number
input k: optional integer from 0 special (-9)
input s: optional text in ("a", "b", "c")
input b: optional boolean
"""


def policy_of(body, inputs=INPUTS, header='outcomes "yes", "no"'):
    return rx.loads(f"rerx 1\n{inputs}\n{header}\n{body}")


def row_of(policy, **values):
    return {item.name: values.get(item.name) for item in policy.inputs}


def pigeonhole(holes, outcome="no"):
    """Its rule never fires, as one pigeon more than there are holes cannot each have one. That is hard to prove."""
    seats = [[f"p{pigeon}_{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    parts = [f"({' or '.join(row)})" for row in seats]
    parts += [f"not ({a} and {b})" for hole in zip(*seats, strict=True) for a, b in combinations(hole, 2)]
    body = f'rule r: if {" and ".join(parts)} then "{outcome}" otherwise "yes" assert "never": if true then never "no"'
    return policy_of(body, " ".join(f"input {seat}: boolean" for row in seats for seat in row))
