"""The last step of every extractor: from bare rules to a whole rule file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.dataset import Dataset, Rows
from rerx_rules.language import nodes as n
from rerx_rules.language.walk import flatten, names_behind, names_in, rule_expressions

Seen = tuple[tuple[str, float], ...]


def finish(draft: n.Policy, data: Dataset, rows: Rows, heading: Sequence[str]) -> n.Policy:
    """Declare the inputs that `draft` uses and its outcomes, and count the `rows` that the engine gives each rule."""
    used = names_behind(draft, names_in(*rule_expressions(draft)))
    policy = replace(
        draft,
        inputs=tuple(attribute.declaration() for attribute in data.attributes if attribute.name in used),
        outcomes=data.classes,
        adverse=() if data.adverse is None else (data.adverse,),
        invalid=data.classes[0] if data.adverse is None else data.adverse,
        comments=tuple(n.Comment(f" {line}") for line in heading),
    )
    counts = data.counts_by(rows, decide_table(policy, data.frame).arm[rows].astype(int), len(flatten(policy)))
    seen = (tuple(zip(data.classes, row.tolist(), strict=True)) if row.any() else () for row in counts)
    counted = _with_seen(n.Block(policy.rules, policy.otherwise), seen)
    return replace(policy, rules=counted.rules, otherwise=counted.otherwise)


def _with_seen(block: n.Block, seen: Iterator[Seen]) -> n.Block:
    """`seen` runs in the order of `flatten`."""

    def counted(result: n.Verdict | n.Block) -> n.Verdict | n.Block:
        return _with_seen(result, seen) if isinstance(result, n.Block) else replace(result, seen=next(seen))

    rules = tuple(replace(rule, result=counted(rule.result)) for rule in block.rules)
    return n.Block(rules, block.otherwise and replace(block.otherwise, seen=next(seen)))
