import csv
import json
import sys
from pathlib import Path

import pytest

from tests.support.logs import RULES, entries_of, forged

LOG = Path("log.jsonl")
RUN = ["run", "p.rules", "d.csv", "--keep", "id"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.rules").write_text(RULES)
    Path("new.rules").write_text(RULES.replace("> 5", "> 2"))
    Path("d.csv").write_text('id,x\n007,1\n"é,\x1b",3.50\nc,9\nd,n/k\n', encoding="utf-8")


def test_run_logs_what_it_writes_and_prints_the_head(rerx):
    result = rerx(*RUN, "--keep", "x", "--log", LOG)
    assert (result.status, result.out) == (0, rerx(*RUN, "--keep", "x").out)
    entries = entries_of(LOG)
    assert [entry["inputs"]["x"] for entry in entries] == [1, 3.5, 9, "n/k"]
    assert entries[1]["kept"] == {"id": "é,\x1b", "x": "3.50"}
    assert [len(entry["reasons"]) for entry in entries] == [0, 0, 1, 1]
    head = f"5:{entries[-1]['hash']}"
    assert f"logged 4 decisions in log.jsonl; head {head}\n" in result.err
    replayed = rerx("replay", LOG, "--head", head)
    assert replayed.status == 0
    assert f"Replayed 4 decisions: no findings.\nHead {head}\nThe given head is on line 5" in replayed.out


def test_findings_as_text_and_json(rerx):
    rerx(*RUN, "--log", LOG)
    entries = entries_of(LOG, None)
    entries[2]["outcome"] = "no"
    LOG.write_bytes(forged(entries) + b"junk\n" * 102)
    result = rerx("replay", LOG)
    assert result.status == 1
    assert result.out.startswith('line 3 (id = é,\\x1b): decision-differs: logged as "no" by otherwise, but its')
    assert "and 2 more: altered\n" in result.out
    assert "Replayed 4 decisions: 1 decision-differs, 102 altered.\n" in result.out
    assert rerx("replay", LOG, "--format", "json", "-o", "r.json").status == 1
    report = json.loads(Path("r.json").read_text())
    assert (report["passed"], report["counts"]) == (False, {"decision-differs": 1, "altered": 102})
    assert report["findings"][0]["kept"] == {"id": "é,\x1b"}


def test_an_empty_log_is_not_passed_in_silence(rerx):
    LOG.touch()
    assert rerx("replay", LOG).err == "warning: log.jsonl holds no decisions\n"


def test_against(rerx):
    rerx(*RUN, "--log", LOG)
    assert rerx("replay", LOG, "--against", "p.rules").status == 0
    result = rerx("replay", LOG, "--against", "new.rules", "--rows", "r.csv", "--keep", "id", "--keep", "x")
    assert result.status == 1
    assert "changes for 1 of 4 decisions (25.0%)" in result.out
    _, row = csv.reader(Path("r.csv").read_text(encoding="utf-8").splitlines())
    assert [row[0], *row[2:]] == ["3", "é,\x1b", "3.5", "yes", "no", "otherwise", "high"]
    report = json.loads(rerx("replay", LOG, "--against", "new.rules", "--format", "json").out)
    assert report["passed"]
    assert {"old_outcome": "yes", "new_outcome": "no", "changed": True, "rows": 1} in report["against"]["cells"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*RUN, "--log", "d.csv"], "both the log and DATA"),
        ([*RUN, "--log", "p.rules"], "both the log and RULES"),
        ([*RUN, "--log", "new.rules"], "not a decision log"),
        ([*RUN, "--log", LOG, "-o", "./log.jsonl"], "both the log and -o"),
        ([*RUN, "--log", "fresh", "-o", "fresh"], "both the log and -o"),
        ([*RUN, "--log", "."], "must be an ordinary file"),
        ([*RUN, "--log", "-"], "--log takes a file"),
        ([*RUN, "--log", "absent/log"], "No such file"),
        ([*RUN, "--log", LOG, "-o", "absent/out.csv"], "No such file"),
        (["replay", LOG, "-o", LOG], "both the log and -o"),
        (["replay", LOG, "--against", "new.rules", "--rows", LOG], "both the log and --rows"),
        (["replay", LOG, "--against", "new.rules", "--rows", "r.csv", "--keep", "Id"], "no changed record has `Id`"),
        (["replay", LOG, "--rows", "r.csv"], "--rows needs --against"),
        (["replay", "d.csv"], "d.csv: this is not a decision log"),
        (["replay", "absent"], "No such file"),
    ],
)
def test_a_mistake_changes_no_file(rerx, arguments, message):
    rerx(*RUN, "--log", LOG)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = rerx(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_results_redirected_into_the_log_are_refused(rerx, monkeypatch):
    with LOG.open("a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert "both the log and standard output" in rerx(*RUN, "--log", LOG).err
    assert LOG.read_bytes() == b""
