"""What each input of a score can lose, and which way the score runs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rerx_rules.language import nodes as n
from rerx_rules.language.build import conjuncts
from rerx_rules.language.errors import RerxError
from rerx_rules.language.kinds import kinds_of_names
from rerx_rules.language.limits import LARGE_REASONS
from rerx_rules.language.walk import flatten, names_in
from rerx_rules.render.score_table import tabulate_score

MOST_UNITS = 1_000_000


@dataclass(frozen=True)
class Characteristic:
    """The lines on one input, or on one set of inputs. Their `change` is in whole units, and more is better."""

    inputs: tuple[str, ...]
    lines: tuple[n.ScoreLine, ...]
    best: float


class Scorecards:
    """What the scores of one policy share is worked out once."""

    def __init__(self, policy: n.Policy, inputs_of: Callable[[n.Expression], tuple[str, ...]]) -> None:
        self._inputs_of, self._counting_risk = inputs_of, _counting_risk(policy)
        # A definition is tabulated as if it could take any value.
        self._free = {name: n.Input(name, kind, True) for name, kind in kinds_of_names(policy).items()}
        self._free |= {item.name: item for item in policy.inputs}

    def characteristics(self, score: n.Score) -> list[Characteristic]:
        unit = _units_per_point(score.lines) * (-1 if score.name in self._counting_risk else 1)
        grouped: dict[tuple[str, ...], list[n.ScoreLine]] = {}
        for line in score.lines:
            if change := round(line.change * unit):
                whole = replace(line, action="add" if change > 0 else "subtract", points=float(abs(change)))
                grouped.setdefault(self._inputs_of(line.condition), []).append(whole)
        return [Characteristic(inputs, tuple(lines), self._best(lines)) for inputs, lines in grouped.items()]

    def _best(self, lines: Sequence[n.ScoreLine]) -> float:
        table = tabulate_score(self._free, n.Score("", 0.0, tuple(lines)))
        if not table.is_complete:
            raise RerxError("; ".join(LARGE_REASONS))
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


def _counting_risk(policy: n.Policy) -> set[str]:
    """The names of which more is worse: as the odds say, or else as every rule with one cut-off on the name does."""
    votes: dict[str, set[bool]] = defaultdict(set)
    for arm in flatten(policy):
        tests = defaultdict(list)
        for part in (part for condition in arm.conditions for part in conjuncts(condition)):
            for name in names_in(part):
                tests[name].append(part)
        for name, own in tests.items():
            match own, arm.verdict.value:
                case [n.Compare(left, "<" | "<=" | ">" | ">=" as operator, right)], n.Text(outcome):
                    if n.Name(name) in (left, right):
                        takes_high = (operator[0] == ">") == (left == n.Name(name))
                        votes[name].add(takes_high == (outcome in policy.adverse))
    if policy.odds:
        votes[policy.odds.score] = {(policy.odds.doubling < 0) != (policy.odds.good in policy.adverse)}
    return {name for name, own in votes.items() if own == {True}}
