"""Checking a log: its chain, its policies, and each decision by making it again."""

import io
import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

from xopen import xopen

from rerx_rules.auditing.log.against import Comparer, Comparison
from rerx_rules.auditing.log.chain import Chain
from rerx_rules.auditing.log.findings import NOTICES, Findings, LogFinding
from rerx_rules.auditing.log.lines import SAMPLE_BYTES, Entry, Head, require_log
from rerx_rules.auditing.log.values import restored_table
from rerx_rules.auditing.log.verdicts import verdicts_of
from rerx_rules.auditing.log.writer import release
from rerx_rules.engine.decide import decide_table
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError
from rerx_rules.language.files import loads
from rerx_rules.tables.streams import open_bytes

_BATCH_ENTRIES = 2**12


@dataclass(frozen=True)
class LoggedPolicy:
    """`first` and `last` are the times of the first and last of its decisions."""

    hash: str
    line: int
    decisions: int
    first: str | None
    last: str | None


@dataclass(frozen=True)
class Replay:
    """`findings` and `notices` list the first hundred of each code by line, and `counts` counts them all.

    Of the log's `decisions`, `replayed` were made again. `head_line` is where the head given to check was found.
    """

    decisions: int
    replayed: int
    head: Head
    head_line: int | None
    policies: tuple[LoggedPolicy, ...]
    findings: tuple[LogFinding, ...]
    notices: tuple[LogFinding, ...]
    counts: dict[str, int]
    against: Comparison | None

    @property
    def passed(self) -> bool:
        """Whether the log has no findings. What another policy would change is no fault of the log."""
        return not self.findings

    def to_dict(self) -> dict[str, Any]:
        against = self.against and self.against.to_dict()
        return {"passed": self.passed, **asdict(self), "head": str(self.head), "against": against}


def replay(
    path: str | os.PathLike[str],
    *,
    head: Head | str | None = None,
    against: n.Policy | None = None,
    on_change: Callable[[dict[str, Any]], None] | None = None,
    progress: Callable[[int], None] | None = None,
) -> Replay:
    """Follow a log's chain, and decide each of its records again with the policy that the log holds for it.

    `head` is one that was stored elsewhere; the log must still hold it. `against` decides the records with another
    policy too, and `on_change` gets each entry whose outcome that changes, with `line`, `new_outcome` and `new_rule`.
    `progress` is called with each further number of entries.
    """
    findings = Findings()
    chain = Chain(findings, None if head is None else str(head))
    comparer = None if against is None else Comparer(against, on_change)
    replayer = _Replayer(findings, comparer)
    try:
        entries = chain.entries(_read_lines(os.fspath(path)))
        while batch := list(islice(entries, _BATCH_ENTRIES)):
            replayer.add(batch)
            if progress:
                progress(len(batch))
        comparison = comparer.result() if comparer else None
    except RerxError as error:
        raise RerxError(f"{path}: {error}") from None
    listed = sorted(findings.listed, key=lambda finding: finding.line)
    return Replay(
        decisions=replayer.decisions.total(),
        replayed=replayer.replayed,
        head=chain.head,
        head_line=chain.anchor_line,
        policies=replayer.policies(),
        findings=tuple(finding for finding in listed if finding.code not in NOTICES),
        notices=tuple(finding for finding in listed if finding.code in NOTICES),
        counts=dict(findings.counts),
        against=comparison,
    )


def _read_lines(path: str) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        try:
            unpacked = io.BufferedReader(xopen(stream, "rb", threads=0), SAMPLE_BYTES)  # type: ignore[type-var]
            require_log(unpacked.peek())
            yield from unpacked
        except RerxError:
            raise
        except Exception as error:  # Each decompressor has an error class of its own.
            raise RerxError(f"the file is damaged or cut short ({error})") from None


class _Replayer:
    def __init__(self, findings: Findings, comparer: Comparer | None) -> None:
        self._findings, self._comparer = findings, comparer
        self._policies: dict[str, n.Policy] = {}
        self._lines: dict[str, int] = {}
        self._first: dict[str, str] = {}
        self._last: dict[str, str] = {}
        self.decisions: Counter[str] = Counter()
        self.replayed = 0

    def policies(self) -> tuple[LoggedPolicy, ...]:
        return tuple(
            LoggedPolicy(key, line, self.decisions[key], self._first.get(key), self._last.get(key))
            for key, line in self._lines.items()
        )

    def add(self, batch: list[tuple[int, Entry]]) -> None:
        by_policy: defaultdict[str, list[Entry]] = defaultdict(list)
        for line, entry in batch:
            entry["line"] = line
            if entry["type"] == "decision":
                by_policy[entry["policy"]].append(entry)
            elif entry["type"] == "policy":
                self._add_policy(entry)
        for key, entries in by_policy.items():
            if key in self._policies:
                self._decide(self._policies[key], entries)
            elif key not in self.decisions:
                message = f"the log has no usable text of policy {key[:12]}, so its decisions cannot be made again"
                self._findings.add("policy-missing", entries[0]["line"], message)
            self.decisions[key] += len(entries)
            self._first.setdefault(key, entries[0]["time"])
            self._last[key] = entries[-1]["time"]
        if self._comparer:
            self._comparer.end_batch()

    def _add_policy(self, entry: Entry) -> None:
        key, line, text = entry["policy"], entry["line"], entry["text"].encode(errors="surrogatepass")
        if sha256(text).hexdigest() != key:
            self._findings.add("policy-altered", line, f"the text of policy {key[:12]} does not have that hash")
            return
        try:
            self._policies[key] = loads(text, name="policy")
        except RerxError as error:
            self._findings.add("policy-unreadable", line, str(error).partition("\n")[0])
        else:
            self._lines.setdefault(key, line)

    def _decide(self, policy: n.Policy, entries: list[Entry]) -> None:
        names = [item.name for item in policy.inputs]
        wanted, whole = set(names), []
        for entry in entries:
            if entry["inputs"].keys() == wanted:
                whole.append(entry)
            else:
                self._report("altered", entry, "its inputs are not those of its policy")
        inputs = restored_table([entry["inputs"] for entry in whole], names)
        for entry, outcome, rule, reasons in zip(
            whole, *verdicts_of(decide_table(policy, inputs, strict=False)), strict=True
        ):
            if entry["outcome"] != outcome or entry["rule"] != rule:
                was, now = _said(entry["outcome"], entry["rule"]), _said(outcome, rule)
                self._report("decision-differs", entry, f"logged as {was}, but its policy gives {now}")
            elif entry["reasons"] != reasons:
                code = "reasons-differ" if entry["release"] == release() else "reasons-of-another-release"
                was = f"release {entry['release']} logged the reasons {_shown(entry['reasons'])}"
                self._report(code, entry, f"{was}, and {release()} gives {_shown(reasons)}")
        self.replayed += len(whole)
        if self._comparer:
            self._comparer.add(policy, whole, inputs)

    def _report(self, code: str, entry: Entry, message: str) -> None:
        self._findings.add(code, entry["line"], message, entry["kept"])


def _said(outcome: object, rule: str | None) -> str:
    return f"{'no outcome' if outcome is None else _shown(outcome)} by {rule or 'no rule'}"


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
