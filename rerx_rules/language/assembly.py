"""Puts a file's items together as a policy, and checks their order and the header."""

from itertools import pairwise
from typing import Any

from rerx_rules.language import nodes as n
from rerx_rules.language.source import Source
from rerx_rules.language.transformer import Clause
from rerx_rules.language.typecheck import outcome_fault

_WORDS: dict[type, str] = {
    n.Input: "input",
    n.Let: "let",
    n.Score: "score",
    n.Odds: "odds",
    n.Rule: "rule",
    n.Verdict: "otherwise",
    n.OutcomeAssertion: "assert",
    n.TrendAssertion: "assert",
    n.Example: "test",
}
_SECTIONS = ["input", "outcomes", "adverse", "invalid", "let and score", "odds", "rule", "otherwise", "assert and test"]
_SECTION_OF = {word: index for index, section in enumerate(_SECTIONS) for word in section.split(" and ")}
_ONCE_ONLY = {"outcomes", "adverse", "invalid", "odds", "otherwise"}


def assemble(items: list[Any], source: Source) -> n.Policy:
    _check_order(items, source)
    header = {item.word: item for item in items if isinstance(item, Clause)}
    if "outcomes" not in header:
        place = next((item.span for item in items if not isinstance(item, n.Input)), None)
        source.fail(place, "the file has no `outcomes` item", 'after the inputs, add one like `outcomes "yes", "no"`')
    outcomes = _distinct(header["outcomes"].value, source) or None
    adverse = header["adverse"].value if "adverse" in header else ()
    invalid = header["invalid"].value if "invalid" in header else None
    if adverse and outcomes is None:
        source.fail(header["adverse"].span, "`outcomes number` has no adverse outcomes")
    for value in [*adverse, *([invalid] if invalid else [])]:
        if fault := outcome_fault(value, outcomes):
            source.fail(value.span, *fault)
    return n.Policy(
        inputs=_only(items, n.Input),
        outcomes=outcomes,
        adverse=_distinct(adverse, source),
        invalid=None if invalid is None else invalid.value,
        definitions=_only(items, n.Definition),
        odds=next(iter(_only(items, n.Odds)), None),
        rules=_only(items, n.Rule),
        otherwise=next(iter(_only(items, n.Verdict)), None),
        promises=_only(items, n.Promise),
    )


def _only(items: list[Any], sort: Any) -> tuple[Any, ...]:
    return tuple(item for item in items if isinstance(item, sort))


def _check_order(items: list[Any], source: Source) -> None:
    words = [item.word if isinstance(item, Clause) else _WORDS[type(item)] for item in items]
    for (before, word), item in zip(pairwise(words), items[1:], strict=True):
        if _SECTION_OF[word] < _SECTION_OF[before]:
            source.fail(item.span, f"`{word}` cannot come after `{before}`", f"the order is: {', '.join(_SECTIONS)}")
        if word == before and word in _ONCE_ONLY:
            source.fail(item.span, f"a second `{word}`", "keep only one")


def _distinct(texts: tuple[n.Text, ...], source: Source) -> tuple[str, ...]:
    seen: dict[str, None] = {}
    for text in texts:
        if text.value in seen:
            source.fail(text.span, "this outcome is listed twice")
        seen[text.value] = None
    return tuple(seen)
