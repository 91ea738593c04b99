"""What every command that writes a report has in common."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import rerx_rules as rx

CONTROLS = "\x1b[2J\x9b31m\x7f\u202e\rforged\nforged"
MARKUP = "<img src=x> *a* [b](c) `d` | ~~e~~ www.f.example"
WORDS = f"{MARKUP} {CONTROLS}"
RULES = """rerx 1
input x: number label {words}
input s: text
input `{name}`: optional number
outcomes {yes}, {no}
adverse {no}
score points {{ start 0 add 1 if s = {words} because {words} }}
rule `{name}`: if x > {limit} and points > 0 then {no} because {words}
rule hidden: if x > 9 and points > 0 then {no}
otherwise {yes}
assert {words}: if x < 0 then always {yes}
assert {false}: if s = {words} then never {no}
"""
COMMANDS = {
    "check": "check new.rules",
    "diff": "diff old.rules new.rules --data data.parquet",
    "evaluate": "evaluate new.rules data.parquet --target y",
    "explain": "explain new.rules data.parquet --row 1",
    "audit": "audit new.rules data.parquet --target y --group s --baseline data.parquet --previous old.rules",
    "verify": "verify new.rules --url sqlite:///data.db --table t",
    "simplify": "simplify new.rules",
    "integrate": "integrate old.rules new.rules --defaults last",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"words": WORDS, "yes": f"yes {WORDS}", "no": f"no {WORDS}", "false": f"false {WORDS}"}
    literals = {key: json.dumps(text) for key, text in texts.items()}
    for name, limit in [("old", 1), ("new", 2), ("other", 3)]:
        text = RULES.format(**literals, name=MARKUP.replace("`", "``"), limit=limit)
        Path(f"{name}.rules").write_text(text, encoding="utf-8")
    data = pd.DataFrame({"x": [3.0, 1.5], "s": WORDS, MARKUP: 1.0, "y": [texts["no"], texts["yes"]]})
    data.to_parquet("data.parquet")
    with closing(sqlite3.connect("data.db")) as connection:
        data.assign(x=WORDS).to_sql("t", connection)


def assert_inert(text):
    assert all(line.isprintable() and not line.lstrip().startswith("forged") for line in text.split("\n")), text


@pytest.mark.parametrize("name", COMMANDS)
def test_the_suffix_of_the_output_chooses_json_which_is_safe_to_print(rerx, name):
    result = rerx(*COMMANDS[name].split(), "-o", "report.JSON")
    assert result.status in (0, 1), result.err
    text = Path("report.JSON").read_text(encoding="utf-8")
    assert json.loads(text)
    assert_inert(text + result.err)


def test_json_gives_text_back_exactly(rerx):
    assert json.loads(rerx(*COMMANDS["explain"].split(), "--format", "json").out)["inputs"]["s"] == WORDS


def test_the_flag_outranks_the_suffix(rerx):
    rerx("check", "new.rules", "--format", "text", "-o", "report.json")
    assert Path("report.json").read_text(encoding="utf-8").startswith("new.rules:")


@pytest.mark.parametrize(
    "command", [*COMMANDS.values(), "check new.rules --format github", "merge old.rules new.rules other.rules"]
)
def test_users_text_cannot_drive_a_terminal_or_forge_a_line(rerx, command, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = rerx(*command.split())
    assert result.status in (0, 1), result.err
    assert "2J" in result.out
    assert_inert(result.out + result.err)


def test_rules_reach_a_pipe_exactly(rerx):
    assert rx.loads(rerx("simplify", "new.rules").out).outcomes == rx.load("new.rules").outcomes


@pytest.mark.parametrize("name", ["diff", "explain", "audit"])
def test_users_text_is_not_markup(rerx, name):
    rerx(*COMMANDS[name].split(), "-o", "report.md")
    text = Path("report.md").read_text(encoding="utf-8")
    assert_inert(text)
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    assert not {"html_block", "html_inline", "link_open", "image", "s_open"} & {each.type for each in blocks + inline}
    assert any(MARKUP in token.content for token in inline if token.type == "text")


def test_a_share_is_never_rounded_to_all_or_none(rerx):
    source = 'rerx 1 input x: number outcomes "a", "b" rule r: if x > {} then "b" otherwise "a"'
    for limit in (0, 1):
        rx.dump(rx.loads(source.format(limit)), f"{limit}.rules")
    Path("many.csv").write_text("x,y\n" + "0,a\n" * 2999 + "1,a\n")
    assert ">99.9% (95% interval" in rerx("evaluate", "0.rules", "many.csv", "--target", "y").out
    assert "1 of 3,000 rows (<0.1%)" in rerx("diff", "0.rules", "1.rules", "--data", "many.csv").out
