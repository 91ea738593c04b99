"""Taking a later stage's rules into the deployed tree, as exceptions that have to earn their place."""

from dataclasses import dataclass

from scipy.special import betainc

from rerx_rules.extraction.arrays import Mask, Rows
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.trees.splits import Override, Simple, conditions_to_ask
from rerx_rules.extraction.trees.tree import Branch, Leaf, Tree, paths, reached, size

_SIGNIFICANCE = 0.05
_ENOUGH_UNSEEN_ROWS = 30


@dataclass(frozen=True)
class _Proposal:
    override: Override
    label: int
    leaf_index: int
    gain: float


def with_overrides(tree: Tree, later: Tree, stage: int, data: Dataset, unseen: Mask, limit: int) -> Tree:
    """Put rules of `later` inside the leaves that they improve, best first, within `limit` conditions.

    `unseen` marks rows set aside, whatever their label, before the later stage was trained.
    """
    while True:
        proposals = [
            proposal
            for proposal in _proposals(tree, later, stage, data, unseen)
            if size(tree) + conditions_to_ask(proposal.override) <= limit
        ]
        if not proposals:
            return tree
        tree = _insert(tree, max(proposals, key=lambda proposal: proposal.gain), 0)[0]


def _proposals(tree: Tree, later: Tree, stage: int, data: Dataset, unseen: Mask) -> list[_Proposal]:
    overlaps = [
        (index, old.label, new.label, parts, rows, overlap)
        for index, (old, rows) in enumerate(reached(tree, data.rows))
        for (parts, new), (_, overlap) in zip(paths(later), reached(later, rows), strict=True)
        if parts and new != old and len(overlap)
    ]
    proposals = []
    for index, old_label, new_label, parts, rows, overlap in overlaps:
        counts, held_out = data.counts(overlap), data.counts(overlap[unseen[overlap]])
        # Every overlap is a chance of a fluke, so they share the significance level.
        if not _beats_chance(counts[new_label], counts[old_label], _SIGNIFICANCE / len(overlaps)):
            continue
        is_checkable = held_out.sum() >= _ENOUGH_UNSEEN_ROWS
        if is_checkable and not _beats_chance(held_out[new_label], held_out[old_label], _SIGNIFICANCE):
            continue
        override = Override(_needed(parts, rows), stage)
        proposals.append(_Proposal(override, new_label, index, counts[new_label] - counts[old_label]))
    return proposals


def _beats_chance(mended: float, broken: float, significance: float) -> bool:
    """A one-sided sign test."""
    return bool(mended > broken and betainc(mended, broken + 1, 0.5) <= significance)


def _needed(parts: tuple[Simple, ...], rows: Rows) -> tuple[Simple, ...]:
    """Leave out each part that the others, or the enclosing rule, make redundant on its rows."""
    kept = list(parts)
    covered = Override(parts, 0).holds(rows).sum()
    for part in parts:
        others = [other for other in kept if other is not part]
        if others and Override(tuple(others), 0).holds(rows).sum() == covered:
            kept = others
    return tuple(kept)


def _insert(tree: Tree, proposal: _Proposal, leaves_before: int) -> tuple[Tree, int]:
    if isinstance(tree, Leaf):
        is_target = leaves_before == proposal.leaf_index
        return Branch(proposal.override, Leaf(proposal.label), tree) if is_target else tree, leaves_before + 1
    yes, leaves_before = _insert(tree.yes, proposal, leaves_before)
    no, leaves_before = _insert(tree.no, proposal, leaves_before)
    return Branch(tree.question, yes, no), leaves_before
