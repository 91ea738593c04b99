"""What another policy would have done with the logged records."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rerx_rules.analysis.diffing.impact import Swap
from rerx_rules.auditing.log.lines import Entry
from rerx_rules.auditing.log.values import restored
from rerx_rules.auditing.log.verdicts import as_stored
from rerx_rules.engine.decide import decide_table
from rerx_rules.language import nodes as n
from rerx_rules.language.arguments import require_policy
from rerx_rules.language.errors import DataError, did_you_mean
from rerx_rules.language.formatter import policy_hash
from rerx_rules.phrases import list_names


@dataclass(frozen=True)
class Comparison:
    """The old outcome in `cells` is the logged one. `left_out` counts the records not compared, by the cause."""

    policy: str
    cells: tuple[Swap, ...]
    newly_invalid: int
    left_out: dict[str, int]

    @property
    def compared(self) -> int:
        return sum(cell.rows for cell in self.cells)

    @property
    def changed(self) -> int:
        return sum(cell.rows for cell in self.cells if cell.changed)

    def to_dict(self) -> dict[str, Any]:
        keys = ("old_outcome", "new_outcome", "changed", "rows")
        cells = [{key: getattr(cell, key) for key in keys} for cell in self.cells]
        return {**vars(self), "compared": self.compared, "changed": self.changed, "cells": cells}


class Comparer:
    def __init__(self, new: n.Policy, on_change: Callable[[Entry], None] | None) -> None:
        require_policy(new)
        self._new, self._on_change = new, on_change
        self._cells: Counter[tuple[str | None, str | None, bool]] = Counter()
        self._left_out: Counter[str] = Counter()
        self._newly_invalid = 0
        self._changes: list[Entry] = []

    def add(self, old: n.Policy, entries: Sequence[Entry], inputs: pd.DataFrame) -> None:
        if obstacle := _obstacle(old, self._new):
            self._left_out[obstacle] += len(entries)
            return
        # A stricter declaration is a change to count, not a reason to stop.
        after = decide_table(self._new, inputs, strict=False)
        cell_of = _number_cell if old.outcomes is None else _class_cell
        for entry, outcome, rule in zip(entries, as_stored(after.outcomes()), as_stored(after.rules()), strict=True):
            cell = cell_of(entry["outcome"], outcome)
            self._cells[cell] += 1
            self._newly_invalid += rule == n.INVALID_RULE != entry["rule"]
            if cell[-1] and self._on_change:
                self._changes.append(entry | {"new_outcome": outcome, "new_rule": rule})

    def end_batch(self) -> None:
        """Hands out the changes in the log's order, though they were found a policy at a time."""
        changes, self._changes = self._changes, []
        if self._on_change:
            for change in sorted(changes, key=lambda entry: entry["line"]):
                self._on_change(change)

    def result(self) -> Comparison:
        if self._left_out and not self._cells:
            raise DataError(f"no record can be compared: {next(iter(self._left_out))}")
        order = {name: place for place, name in enumerate(self._new.outcomes or ("lower", "same", "higher"))}
        ranked = sorted(self._cells, key=lambda cell: [(order.get(c or "", len(order)), c or "") for c in cell[:2]])
        cells = tuple(Swap(*cell, self._cells[cell]) for cell in ranked)
        return Comparison(policy_hash(self._new), cells, self._newly_invalid, dict(self._left_out))


def _obstacle(old: n.Policy, new: n.Policy) -> str | None:
    if (old.outcomes is None) != (new.outcomes is None):
        return "one policy gives numbers and the other classes"
    kinds = {item.name: item.kind for item in old.inputs}
    if lacking := [item.name for item in new.inputs if item.name not in kinds]:
        hint = did_you_mean(lacking[0], kinds.keys() - {item.name for item in new.inputs})
        return f"the new policy needs {list_names(lacking)}, which the logged inputs lack{hint}"
    for item in new.inputs:
        if item.kind != kinds[item.name]:
            return f"the new policy needs `{item.name}` as {item.kind}, and it was logged as {kinds[item.name]}"
    return None


def _class_cell(old: Any, new: str | None) -> tuple[str | None, str | None, bool]:
    return None if old is None else str(old), new, old != new


def _number_cell(old: Any, new: Any) -> tuple[str, str, bool]:
    was, now = restored(old), restored(new)
    if was == now:
        return "before", "same", False
    if isinstance(was, int | float) and now is not None:
        return "before", "lower" if now < was else "higher", True
    return "before", "changed", True
