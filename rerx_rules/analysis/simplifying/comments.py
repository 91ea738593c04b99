"""Keeps comments beside what they describe when rules change shape."""

from collections.abc import Iterable
from dataclasses import replace

from rerx_rules.language import nodes as n
from rerx_rules.language.build import conjuncts


def as_heading(comments: Iterable[n.Comment]) -> tuple[n.Comment, ...]:
    return tuple(replace(comment, anchor="head", inline=False) for comment in comments)


def with_condition(rule: n.Rule, condition: n.Expression) -> n.Rule:
    """The comment on a line of the condition follows that line, or goes above the rule if the line is gone."""
    lines = {part: f"if {place}" for place, part in enumerate(conjuncts(condition))}
    moves = {f"if {place}": lines.get(part) for place, part in enumerate(conjuncts(rule.condition))}
    comments: list[n.Comment] = []
    for comment in rule.comments:
        anchor = moves.get(comment.anchor, comment.anchor)
        comments += [replace(comment, anchor=anchor)] if anchor else as_heading([comment])
    return replace(rule, condition=condition, comments=tuple(comments))
