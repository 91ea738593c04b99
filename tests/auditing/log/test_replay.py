import gzip
import hashlib
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rerx_rules as rx
from rerx_rules.auditing.log import replay as replay_module
from tests.support.logs import RULES, A, B, entries_of, forged, found, write_log
from tests.support.policies import policy_of


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The policy on line 1, and x = 1 to 7 on lines 2 to 8."""
    monkeypatch.setattr(replay_module, "_BATCH_ENTRIES", 3)
    write_log(tmp_path / "log.jsonl", range(1, 8))
    return tmp_path / "log.jsonl"


@pytest.fixture
def lines(path):
    return path.read_bytes().splitlines(keepends=True)


def found_in(path, lines, **options):
    path.write_bytes(b"".join(lines))
    return found(path, **options)


def test_a_change_to_any_byte_of_a_record_is_found_on_its_line(path, lines):
    before, line, after = lines[:2], lines[2], lines[3]
    for at in range(len(line) - 1):
        flipped = line[:at] + bytes([line[at] ^ 3]) + line[at + 1 :]
        assert found_in(path, [*before, flipped, after]) == [("altered", 3)], at


def test_an_edit_of_the_last_record_or_of_the_policy(path, lines):
    assert found_in(path, [*lines[:-1], lines[-1].replace(b'"no"', b'"yes"')]) == [("altered", 8)]
    assert found_in(path, [lines[0].replace(b"> 5", b"> 6"), *lines[1:]]) == [("altered", 1), ("policy-missing", 2)]
    assert (rx.replay(path).replayed, rx.replay(path).decisions) == (0, 7)


def test_deleted_records(path, lines):
    for first, last in itertools.combinations(range(1, 8), 2):
        assert found_in(path, lines[:first] + lines[last:]) == [("removed", first + 1)]
    assert found_in(path, lines[2:]) == [("policy-missing", 1), ("removed", 1)]
    assert found_in(path, [*lines[:2], b"x\n", *lines[4:]]) == [("altered", 3), ("removed", 4)]


def test_every_other_order_is_reordered_and_nothing_else(path, lines):
    for order in itertools.islice(itertools.permutations(lines[1:5]), 1, None):
        assert {code for code, _ in found_in(path, [lines[0], *order, *lines[5:]])} == {"reordered"}
    assert found_in(path, [lines[0], lines[6], *lines[1:6], lines[7]]) == [("reordered", 3)]


def test_repeated_records(path, lines):
    assert found_in(path, lines[:5] + lines[3:]) == [("repeated", 6)]


def test_a_record_with_its_own_hash_made_right_breaks_the_next(path, lines):
    lines[2] = forged([entries_of(path)[1] | {"inputs": {"x": 3}}], rechain=False)
    assert found_in(path, lines) == [("altered", 4)]


def test_a_torn_line_cannot_hide_a_removed_record(path, lines):
    assert found_in(path, [*lines[:3], lines[3][:200] + b"\n", *lines[4:]]) == [("altered", 4)]
    path.write_bytes(b"".join([*lines[:3], lines[3][:200]]))
    write_log(path, [9])
    *start, torn, note, record = path.read_bytes().splitlines(keepends=True)
    assert found(path) == []
    assert found_in(path, [*start, torn, note, *lines[4:]]) == [("altered", 6)]
    assert found_in(path, [*start, torn[:150] + b"\n", note, record]) == [("altered", 4)]
    assert found_in(path, [*start, note, record]) == [("removed", 4)]


def test_only_a_head_shows_a_removed_end_or_a_rewritten_chain(path, lines):
    head, entries = rx.replay(path).head, entries_of(path, None)
    for short in (lines[:-1], [*lines[:-1], lines[-1][:-9]], [forged(entries[:3] + entries[4:])], []):
        assert found_in(path, short) == []
        for given in (head, str(head), head.hash.upper()):
            assert [code for code, _ in found(path, head=given)] == ["head-missing"]
    path.write_bytes(b"".join(lines))
    write_log(path, [8])
    assert (found(path, head=head), rx.replay(path, head=head).head_line) == ([], 8)
    with pytest.raises(rx.RerxError, match="COUNT:HASH"):
        rx.replay(path, head=head.hash[:12])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"outcome": "yes"}, "decision-differs"),
        ({"rule": "otherwise"}, "decision-differs"),
        ({"inputs": {"x": 1}}, "decision-differs"),
        ({"inputs": {"x": {"number": []}}}, "decision-differs"),
        ({"inputs": {"x": [6]}}, "decision-differs"),
        ({"outcome": "yes", "release": "0.0"}, "decision-differs"),
        ({"reasons": ["Other words"]}, "reasons-differ"),
        ({"reasons": ["Other words"], "release": "0.0"}, "reasons-of-another-release"),
        ({"inputs": {}}, "altered"),
        ({"inputs": None}, "altered"),
        ({"inputs": {"x": float("nan")}}, "altered"),
        ({"type": []}, "altered"),
        ({"policy": "f" * 64}, "policy-missing"),
    ],
)
def test_a_rewritten_chain_must_still_follow_from_its_policy(path, change, code):
    entries = entries_of(path, None)
    entries[6] |= change
    path.write_bytes(forged(entries))
    result = rx.replay(path)
    assert [(each.code, each.line) for each in (*result.findings, *result.notices)] == [(code, 7)]
    assert result.passed == (code == "reasons-of-another-release")


def test_a_policy_is_checked_against_its_hash(path):
    policy, *decisions = entries_of(path, None)
    path.write_bytes(forged([policy | {"text": rx.dumps(B)}, *decisions]))
    assert found(path) == [("policy-altered", 1), ("policy-missing", 2)]
    path.write_bytes(forged([policy | {"text": "rerx 9", "policy": hashlib.sha256(b"rerx 9").hexdigest()}]))
    assert found(path) == [("policy-unreadable", 1)]


def test_a_log_as_it_comes_back_from_an_editor_or_an_archive(path):
    path.write_bytes(path.read_bytes()[:-20])
    write_log(path, [8])
    plain, expected = path.read_bytes(), rx.replay(path)
    for content in (plain.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + plain, plain[:-1], plain + b"\n \n"):
        path.write_bytes(content)
        assert rx.replay(path) == expected
        for policy in (B, A):
            write_log(path, [9], policy)
        assert (found(path, head=expected.head), len(entries_of(path, "policy"))) == ([], 2)
    path.write_bytes(gzip.compress(plain))
    assert rx.replay(path) == expected
    path.write_bytes(gzip.compress(plain)[:-30])
    with pytest.raises(rx.RerxError, match="damaged or cut short"):
        rx.replay(path)


def test_the_documented_check_needs_only_the_standard_library(path):
    text = (Path(__file__).parents[3] / "docs" / "decision-log.md").read_text(encoding="utf-8")
    script = re.findall(r"```python elsewhere\n(.*?)```", text, re.DOTALL)[-1]

    def check(lines):
        path.write_bytes(b"".join(lines))
        return subprocess.run([sys.executable, "-I", "-S", "-c", script, path], capture_output=True, text=True)

    path.write_bytes(path.read_bytes()[:-2])
    head = write_log(path, [8]).head
    lines = path.read_bytes().splitlines(keepends=True)
    assert check(lines).stdout == f"{head}\n"
    assert "broken at line 3" in check(lines[:2] + lines[3:]).stderr
    assert "broken at line 3" in check([line.replace(b'"x":2', b'"x":3') for line in lines]).stderr


def cells(result):
    return [(cell.old_outcome, cell.new_outcome, cell.rows) for cell in result.against.cells]


def test_against_a_new_policy(path):
    write_log(path, [4], B)
    write_log(path, [0, 4])
    changes = []
    result = rx.replay(path, against=rx.loads(RULES.replace("from 0", "from 1").replace("> 5", "> 4")))
    assert cells(result) == [("yes", "yes", 5), ("yes", "no", 2), ("no", "yes", 1), ("no", "no", 2)]
    assert (result.passed, result.against.changed, result.against.newly_invalid) == (True, 3, 1)
    rx.replay(path, against=B, on_change=changes.append)
    assert [(c["line"], c["kept"]["id"], c["new_rule"]) for c in changes] == [
        (line, name, "high") for line, name in [(4, "a3"), (5, "a4"), (6, "a5"), (12, "a4")]
    ]


def test_against_a_policy_that_needs_what_the_log_lacks(path):
    wider = rx.loads(RULES.replace("outcomes", "input y: optional number outcomes"))
    for policy, message in [
        (wider, "needs `y`, which the logged inputs lack"),
        (policy_of('otherwise "no"', "input x: text"), "`x` as text, and it was logged as number"),
        (policy_of("otherwise x", "input x: number", "outcomes number"), "numbers and the other classes"),
    ]:
        with pytest.raises(rx.RerxError, match=message):
            rx.replay(path, against=policy)
    rx.DecisionLog(path).decider(wider)({"x": 1, "y": 1})
    against = rx.replay(path, against=wider).against
    assert (against.compared, list(against.left_out.values())) == (1, [7])


def test_against_a_regression(tmp_path):
    old, new = (policy_of(f"otherwise {value}", "input x: optional number", "outcomes number") for value in ("x", "2"))
    rx.DecisionLog(tmp_path / "log").decide(old, pd.DataFrame({"x": [1, 2, 3, 4, None]}))
    result = rx.replay(tmp_path / "log", against=new)
    assert [cell[1:] for cell in cells(result)] == [("lower", 2), ("same", 1), ("higher", 1), ("changed", 1)]
