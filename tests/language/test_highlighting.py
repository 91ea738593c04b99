"""The Pygments lexer and the TextMate grammar, held to the Lark grammar."""

import json
import pkgutil
import random
import re
import tomllib
from pathlib import Path

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String, Whitespace

import rerx_rules as rx
from rerx_rules.language.highlighting import RulesLexer
from rerx_rules.language.parser import lark_parser
from rerx_rules.language.words import RESERVED
from tests.support.random_policies import random_policy

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "editors" / "vscode"
(GRAMMAR,) = json.loads((EXTENSION / "package.json").read_text())["contributes"]["grammars"]
PATTERNS = [each.get("match", "") for each in json.loads((EXTENSION / GRAMMAR["path"]).read_text())["patterns"]]


def styled(text):
    return [(style, word) for _, style, word in RulesLexer().get_tokens_unprocessed(text) if style is not Whitespace]


def test_the_entry_point_names_the_lexer():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert pkgutil.resolve_name(project["entry-points"]["pygments.lexers"]["rerx"]) is RulesLexer


def test_styles():
    assert styled('if if_2 `if` >= 1e3 and "# \\"" # note') == [
        (Keyword, "if"),
        (Name, "if_2"),
        (Name, "`if`"),
        (Operator, ">="),
        (Number, "1e3"),
        (Operator.Word, "and"),
        (String.Double, '"# \\""'),
        (Comment.Single, "# note"),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_lexer_cuts_text_as_the_parser_does(seed):
    text = rx.dumps(random_policy(random.Random(seed), awkward=True))
    assert [word for _, word in styled(text)] == list(lark_parser().lex(text))


def test_both_know_every_word_and_sign_of_the_grammar():
    fixed = {each.pattern.value for each in lark_parser().terminals if each.pattern.type == "str"}
    for word in fixed:
        ((style, _),) = styled(word)
        assert style not in (Name, Error)
        assert any(re.fullmatch(pattern, word) for pattern in PATTERNS)
    keywords = [word for pattern in PATTERNS if pattern.startswith(r"\b") for word in re.findall("[a-z]{2,}", pattern)]
    assert sorted(keywords) == sorted(RESERVED)


@pytest.mark.parametrize("terminal", ["NAME", "NUMBER"])
def test_textmate_spells_names_and_numbers_as_the_grammar_does(terminal):
    spelling = re.search(rf"^{terminal}: /(.*)/$", lark_parser().source_grammar, re.MULTILINE)[1]
    assert spelling in PATTERNS
