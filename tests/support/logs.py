"""Small decision logs, and ways to forge them."""

import hashlib
import json

import rerx_rules as rx

RULES = """rerx 1
input x: number from 0 label "Debt"
outcomes "yes", "no"
adverse "no"
invalid "no"
rule high: if x > 5 then "no"
otherwise "yes"
"""
A, B = rx.loads(RULES), rx.loads(RULES.replace("> 5", "> 2"))


def write_log(path, values, policy=A):
    log = rx.DecisionLog(path)
    decide = log.decider(policy, keep=["id"])
    for value in values:
        decide({"id": f"a{value}", "x": value})
    return log


def entries_of(path, kind="decision"):
    """Every whole line must be strict JSON."""

    def refuse(word):
        raise AssertionError(word)

    whole = [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line[-76:-66] == ', "hash":"']
    entries = [json.loads(line, parse_constant=refuse) for line in whole]
    return [entry for entry in entries if kind in (None, entry["type"])]


def forged(entries, *, rechain=True):
    """The entries as lines with right hashes, written from the documented format alone."""
    lines, last = [], "0" * 64
    for seq, entry in enumerate(entries, 1):
        entry = entry | {"seq": seq, "prev": last} if rechain else entry
        text = json.dumps({k: v for k, v in entry.items() if k != "hash"}, separators=(",", ":"))[:-1]
        last = hashlib.sha256(text.encode()).hexdigest()
        lines.append(f'{text}, "hash":"{last}"}}\n'.encode())
    return b"".join(lines)


def found(path, **options):
    return [(finding.code, finding.line) for finding in rx.replay(path, **options).findings]
