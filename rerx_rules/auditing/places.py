"""The rules and outcomes that rows are counted under."""

import numpy as np

from rerx_rules.engine.columns import Codes
from rerx_rules.engine.decide import Decisions
from rerx_rules.language import nodes as n
from rerx_rules.language.formatter import format_expression


def places_of(decisions: Decisions) -> list[tuple[str | None, str | None]]:
    """The rule name and outcome behind each value of `decisions.arm`."""
    values = [(arm.name, arm.verdict.value) for arm in decisions.arms]
    invalid = decisions.policy.invalid
    return [
        *((name, value.value if isinstance(value, n.Text) else format_expression(value)) for name, value in values),
        (None, None),
        (n.INVALID_RULE, None if invalid is None else str(invalid)),
    ]


def outcome_codes(decisions: Decisions) -> Codes:
    """Each row's place among the policy's classes, or the place after them for no outcome."""
    outcomes = decisions.outcomes()
    codes: Codes = outcomes.codes.astype(np.intp)
    codes[codes < 0] = len(outcomes.categories)
    return codes
