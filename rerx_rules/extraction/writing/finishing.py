"""The last step of every extractor: from bare rules to a whole rule file."""

from collections.abc import Sequence
from dataclasses import replace

from rerx_rules.analysis.cutoffs.counts import with_counts
from rerx_rules.analysis.simplifying.simplify import simplify_each_rule
from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.preparing.dataset import Attribute, Dataset
from rerx_rules.extraction.writing.assertions import direction_assertion
from rerx_rules.language import nodes as n
from rerx_rules.language.walk import flatten, names_behind, names_in, rule_expressions


def finish(draft: n.Policy, data: Dataset, rows: Rows, heading: Sequence[str]) -> n.Policy:
    """Declare the inputs and outcomes of `draft`, simplify it, and count the `rows` that the engine gives each rule."""
    declared = replace(
        draft,
        inputs=_inputs_used(draft, data.attributes),
        outcomes=data.classes,
        adverse=() if data.adverse is None else (data.adverse,),
        invalid=data.classes[0] if data.adverse is None else data.adverse,
        comments=as_comments(heading),
    )
    # Two leaves of one class still rank their rows differently, so they stay apart.
    policy = simplify_each_rule(declared)
    inputs = _inputs_used(policy, data.attributes)
    directed = [each for each in data.attributes if each.direction and each.name in {item.name for item in inputs}]
    policy = replace(policy, inputs=inputs, promises=tuple(map(direction_assertion, directed)))
    counts = data.counts_by(rows, decide_table(policy, data.frame).arm[rows].astype(int), len(flatten(policy)))
    return with_counts(policy, data.classes, counts)


def as_comments(lines: Sequence[str]) -> tuple[n.Comment, ...]:
    return tuple(n.Comment(f" {line}") for line in lines)


def _inputs_used(policy: n.Policy, attributes: Sequence[Attribute]) -> tuple[n.Input, ...]:
    used = _names_used(policy)
    return tuple(attribute.declaration() for attribute in attributes if attribute.name in used)


def with_declarations(draft: n.Policy, attributes: Sequence[Attribute]) -> n.Policy:
    """With the inputs that it uses, and without the definitions that it does not, so that it can be run and sized."""
    used = _names_used(draft)
    definitions = tuple(each for each in draft.definitions if each.name in used)
    return replace(draft, inputs=_inputs_used(draft, attributes), definitions=definitions)


def _names_used(policy: n.Policy) -> set[str]:
    return names_behind(policy, [*names_in(*rule_expressions(policy)), *([policy.odds.score] if policy.odds else [])])
