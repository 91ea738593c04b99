"""Names and texts that look like code, in every place where a rule file can hold one."""

import json
from html.parser import HTMLParser

import pandas as pd
import pytest

import rerx_rules as rx
from rerx_rules.language.words import format_name
from tests.support.back_ends import assert_agreement

CALL = "open('ran', 'w').close()"
TEXTS = [
    f"' + str({CALL}) + '",
    f'"""\n{CALL}\n"""',
    f"x\r{CALL}\n#\\",
    f"{{{CALL}}} {{{{ 7 * 7 }}}} {{% raw %}}",
    "'); DROP TABLE cases; -- */",
    "</td><script>alert(1)</script><img src=x onerror='alert(1)'>",
    "\x1b]0;title\x07\x1b[2J\x9b31m",
]


def source(text):
    name, quoted = format_name(text), json.dumps(text)
    let, score = format_name(f"{text}1"), format_name(f"{text}2")
    return f"""rerx 1
        input {name}: text in ({quoted}, "other") label {quoted}
        outcomes "yes", {quoted} adverse {quoted}
        let {let} = {name} = {quoted}
        score {score} {{ start 0 add 1 if {let} because {quoted} }}
        rule {name}: if {score} > 0 then {quoted} because {quoted} seen ({quoted} 1)
        otherwise "yes"
        test {quoted}: given ({name} = {quoted}) expect "yes"
    """


@pytest.mark.parametrize("text", TEXTS)
def test_loading_and_deciding_run_no_code(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy, rows = rx.loads(source(text)), [{text: text}, {text: "other"}]
    assert_agreement(policy, rows)
    assert rx.decider(policy, reasons=1)(rows[0]) == (text, text, (text,))
    assert rx.decide(policy, pd.DataFrame(rows), reasons=1)["reason_1"][0] == text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", TEXTS)
def test_a_notebook_gets_no_markup_but_the_table(text):
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(rx.loads(source(text))._repr_html_())
    assert tags == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.parametrize("text", TEXTS)
def test_no_control_character_reaches_a_terminal(text):
    policy = rx.loads(source(text))
    with pytest.raises(rx.RuleFileError) as caught:
        rx.loads(source(text) + f'assert "a": outcome ignores {format_name(text + "3")}')
    assert len(str(caught.value).split("\n")) == 4
    for shown in (repr(policy), str(caught.value), rx.to_markdown(policy), rx.to_python(policy, reasons=1)):
        assert shown.replace("\n", "").isprintable()
