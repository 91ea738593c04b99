"""Which rows break the input declarations."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from rerx_rules.engine.columns import Column, Mask
from rerx_rules.language import nodes as n
from rerx_rules.language.formatter import format_input


@dataclass(frozen=True)
class InvalidRows:
    """How many rows were invalid, and through which inputs. Tallies of several chunks add up."""

    count: int = 0
    by_input: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "InvalidRows") -> "InvalidRows":
        return InvalidRows(self.count + other.count, self.by_input + other.by_input)

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def message(self) -> str:
        inputs = ", ".join(f"`{name}` ({count:,})" for name, count in self.by_input.most_common())
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        return f"{rows} broke the input declarations and took the `invalid` outcome: {inputs}"


def find_faults(item: n.Input, column: Column) -> Mask:
    """The rows in which this input is missing but required, of the wrong type, or outside its domain."""
    faults = ~_in_domain(item, column)
    if item.optional:
        faults &= ~column.missing()
    return faults if column.wrong is None else faults | column.wrong


def _in_domain(item: n.Input, column: Column) -> Mask:
    values = column.values
    if column.categories is not None:
        if item.allowed is None:
            return ~column.missing()
        allowed = set(item.allowed)
        listed: Mask = np.array([*(level in allowed for level in column.categories), False])[values]
        return listed
    inside: Mask = np.isfinite(values) if item.allowed is None else np.isin(values, item.allowed)
    if item.low is not None:
        inside &= values >= item.low
    if item.high is not None:
        inside &= values <= item.high
    if item.type == "integer":
        inside &= np.floor(values) == values
    for code in item.special:
        inside |= values == code
    return inside


def describe_fault(item: n.Input, column: Column, position: int, value: object) -> str:
    if column.wrong is not None and column.wrong[position]:
        problem = f"the value {value!r} is of the wrong type"
    elif column.missing()[position]:
        problem = "the value is missing"
    else:
        problem = f"the value {value!r} is not allowed"
    return f"column `{item.name}`: {problem} ({format_input(item)})"
