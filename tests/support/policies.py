"""Short ways to write a policy in a test."""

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
