"""Faults that show in the stream of tokens, before there is a tree."""

import re

from lark import Token

from rerx_rules.language import hints, limits
from rerx_rules.language import nodes as n
from rerx_rules.language.source import Source
from rerx_rules.language.transformer import span_of

_TERMS = {"NAME", "QUOTED_NAME", "NUMBER", "TEXT", "TRUE", "FALSE"}
_WITHIN_EXPRESSION = {"and", "or", "not", "in", "is", "missing", "fill", "at", "least", "most", "exactly", "of"}
_BEFORE_LIST = {"number", "integer", "text", "boolean", "outcomes", "adverse", "special", "seen", "given"}
_SPLIT_NUMBER = re.compile(r"(?<=[0-9],)0[0-9]")


class Screen:
    """Sees each token that the grammar accepted, so that a file far past a limit is refused without being parsed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._terms = self._brackets = self._blocks = self._signs = 0
        self._is_list = self._follows_number = False

    def check(self, previous: Token, token: Token) -> None:
        if previous.type == "RERX":
            self._check_version(token)
        if (
            token.type == "NUMBER"
            and self._follows_number
            and _SPLIT_NUMBER.match(self._source.text, token.start_pos or 0)
        ):
            self._refuse_split_number(token)
        self._follows_number = previous.type == "NUMBER"
        if excess := self._count(token):
            self._source.fail(span_of(token), *excess)

    def _count(self, token: Token) -> limits.Excess | None:
        word = token.value
        self._signs = self._signs + 1 if word in ("-", "not") else 0
        self._brackets += (word == "(") - (word == ")")
        self._blocks += (word == "{") - (word == "}")
        if token.type in _TERMS:
            self._terms += 1
        elif word.isalpha() and word not in _WITHIN_EXPRESSION:
            self._terms, self._is_list = 0, word in _BEFORE_LIST
        # The exact limits are held on the tree. A name may stand before the terms, and a minus before a number.
        if self._terms > max(limits.MAX_TERMS, limits.MAX_CATEGORIES) + 1:
            return limits.MANY_CATEGORIES if self._is_list else limits.MANY_TERMS
        if self._signs > limits.MAX_NESTING + 1:
            return limits.DEEP_EXPRESSION
        if self._blocks > limits.MAX_NESTING:
            return limits.DEEP_BLOCKS
        return limits.MANY_BRACKETS if self._brackets > limits.MAX_OPEN_BRACKETS else None

    def _check_version(self, token: Token) -> None:
        if float(token) > n.FORMAT_VERSION:
            message = f"this file has format version {token}, newer than the version {n.FORMAT_VERSION}"
            self._source.fail(span_of(token), f"{message} that is supported", "upgrade rerx-rules")
        if float(token) != n.FORMAT_VERSION:
            self._source.fail(span_of(token), f"there is no format version {token}", f"write `rerx {n.FORMAT_VERSION}`")

    def _refuse_split_number(self, token: Token) -> None:
        start, end, line = span_of(token)
        message = f"the comma before `{token}` looks like part of a number, but a comma separates two values"
        hint = f"{hints.PLAIN_NUMBERS}; between two values, put a space after the comma"
        self._source.fail(n.Span(start - 1, end, line), message, hint)
