"""Widening the old file's inputs to admit what the new rows hold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rerx_rules.engine.columns import Column, read_column
from rerx_rules.engine.frames import column_named
from rerx_rules.engine.validity import find_faults
from rerx_rules.extraction.arrays import Mask
from rerx_rules.extraction.retraining.evidence import Report
from rerx_rules.extraction.retraining.guard import Guard
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError
from rerx_rules.language.words import format_value

# More categories than this suggest names or identifiers, which should not be written into a rule file.
MOST_NEW_CATEGORIES = 60


def widened(policy: n.Policy, frame: pd.DataFrame, guard: Guard, report: Report) -> n.Policy:
    """Admits new categories and newly missing values. A range or a type is a deliberate limit, and stays."""
    for place, item in enumerate(policy.inputs):
        column = read_column(column_named(frame, item.name), item.kind)
        for widen in (_with_new_categories, _with_missing):
            wider, change = widen(policy.inputs[place], column)
            if wider == policy.inputs[place]:
                continue
            trial = replace(policy, inputs=(*policy.inputs[:place], wider, *policy.inputs[place + 1 :]))
            objection = guard.objection(trial)
            report(f"Not made: {change}; {objection}." if objection else f"Changed: {change}.")
            policy = policy if objection else trial
    return policy


def _with_missing(item: n.Input, column: Column) -> tuple[n.Input, str]:
    count = np.count_nonzero(column.missing() if column.wrong is None else column.missing() & ~column.wrong)
    change = f"input `{item.name}` becomes optional, since it is missing in {count:,} of the rows"
    return replace(item, optional=item.optional or bool(count)), change


def _with_new_categories(item: n.Input, column: Column) -> tuple[n.Input, str]:
    if item.allowed is None:
        return item, ""
    rows = find_faults(item, column) & ~find_faults(replace(item, allowed=None), column) & ~column.missing()
    new = values_in(column, rows)
    if len(new) > MOST_NEW_CATEGORIES:
        raise DataError(
            f"column `{item.name}` has {len(new):,} values that the old file does not list, such as "
            f"{format_value(new[0])}; if they are categories, add them to its declaration or remove the list"
        )
    change = f"input `{item.name}` admits {', '.join(map(format_value, new))}, found in {rows.sum():,} of the rows"
    return replace(item, allowed=(*item.allowed, *new)), change


def values_in(column: Column, rows: Mask) -> list[n.Value]:
    found = set(np.unique(column.widened().values[rows]).tolist())
    return sorted(found if column.categories is None else (k for k, code in column.categories.items() if code in found))
