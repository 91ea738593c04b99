"""What each input of a score can lose, and which way the score runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rerx_rules.language import nodes as n
from rerx_rules.language.build import conjuncts
from rerx_rules.language.kinds import kinds_of_names
from rerx_rules.language.walk import flatten, names_in
from rerx_rules.render.score_table import tabulate_score

MOST_UNITS = 1_000_000


@dataclass(frozen=True)
class Characteristic:
    """The lines on one input, or on one set of inputs. Their `change` is in whole units, and more is better."""

    inputs: tuple[str, ...]
    lines: tuple[n.ScoreLine, ...]
    best: float


def characteristics(
    policy: n.Policy, score: n.Score, inputs_of: Callable[[n.Expression], tuple[str, ...]]
) -> list[Characteristic]:
    unit = _units_per_point(score.lines) * (-1 if _counts_risk(policy, score.name) else 1)
    grouped: dict[tuple[str, ...], list[n.ScoreLine]] = {}
    for line in score.lines:
        if change := round(line.change * unit):
            whole = replace(line, action="add" if change > 0 else "subtract", points=float(abs(change)))
            grouped.setdefault(inputs_of(line.condition), []).append(whole)
    # A definition is tabulated as if it could take any value.
    kinds = kinds_of_names(policy)
    free = replace(policy, inputs=(*policy.inputs, *(n.Input(d.name, kinds[d.name], True) for d in policy.definitions)))
    return [Characteristic(inputs, tuple(lines), _best(free, lines)) for inputs, lines in grouped.items()]


def _best(policy: n.Policy, lines: Sequence[n.ScoreLine]) -> float:
    table = tabulate_score(policy, n.Score("", 0.0, tuple(lines)))
    banded = sum(max((band.points for band in each.bands), default=0.0) for each in table.inputs)
    return banded + sum(max(line.change, 0.0) for line in table.other_lines)


def _units_per_point(lines: Sequence[n.ScoreLine]) -> float:
    """Whole units make every back end rank alike, and tie where the written points do."""
    total, unit = sum(abs(line.points) for line in lines), 1.0
    while total * unit > MOST_UNITS / 2:
        unit /= 10
    while total * unit * 10 <= MOST_UNITS / 2 and any(
        abs(line.points * unit - round(line.points * unit)) > 1e-9 for line in lines
    ):
        unit *= 10
    return unit


def _counts_risk(policy: n.Policy, name: str) -> bool:
    """Whether more points are worse: as the odds say, or else as every rule with one cut-off on the score does."""
    if policy.odds and policy.odds.score == name:
        return (policy.odds.doubling < 0) != (policy.odds.good in policy.adverse)
    votes = set()
    for arm in flatten(policy):
        tests = [part for condition in arm.conditions for part in conjuncts(condition) if name in names_in(part)]
        match tests, arm.verdict.value:
            case [n.Compare(left, "<" | "<=" | ">" | ">=" as operator, right)], n.Text(outcome) if n.Name(name) in (
                left,
                right,
            ):
                takes_high = (operator[0] == ">") == (left == n.Name(name))
                votes.add(takes_high == (outcome in policy.adverse))
    return votes == {True}
