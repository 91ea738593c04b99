"""What the comparisons and the counting words mean, for every back end."""

import operator
from collections.abc import Callable
from typing import Any

from rerx_rules.language import nodes as n

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
COMPARISONS = ORDERINGS | {"=": operator.eq, "!=": operator.ne}
OPPOSITES: dict[str, n.Comparator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
COUNT_COMPARATORS: dict[n.Quantifier, n.Comparator] = {"at least": ">=", "at most": "<=", "exactly": "="}
