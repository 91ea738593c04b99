"""Limits that keep every reader of a policy within Python's recursion limit."""

from rerx_rules.language import nodes as n
from rerx_rules.language.source import Source
from rerx_rules.language.walk import children, definition_expressions

MAX_NESTING = 100


def check_nesting(policy: n.Policy, source: Source) -> None:
    expressions = [part for definition in policy.definitions for part in definition_expressions(definition)]
    expressions += [promise.condition for promise in policy.promises if isinstance(promise, n.OutcomeAssertion)]
    blocks: list[tuple[n.Policy | n.Block, int]] = [(policy, 0)]
    for block, depth in blocks:
        if depth > MAX_NESTING:
            source.fail(block.span, f"blocks may be nested {MAX_NESTING} deep at most", "join conditions with `and`")
        expressions += [rule.condition for rule in block.rules]
        for result in [*(rule.result for rule in block.rules), block.otherwise]:
            if isinstance(result, n.Block):
                blocks.append((result, depth + 1))
            elif result is not None:
                expressions.append(result.value)
    for _ in range(MAX_NESTING + 1):
        expressions = [part for expression in expressions for part in children(expression)]
    if expressions:
        source.fail(
            expressions[0].span, f"an expression may be nested {MAX_NESTING} deep at most", "name a part with `let`"
        )
