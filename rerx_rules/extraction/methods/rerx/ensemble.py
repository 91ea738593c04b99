"""The Three-Ensemble Re-RX of Hayashi, Sato and Mitra, for any number of stages."""

import math
from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.arrays import Mask
from rerx_rules.extraction.methods.rerx.classifier import ReRXClassifier
from rerx_rules.extraction.methods.rerx.overrides import with_overrides
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.settings import require_share, require_whole
from rerx_rules.extraction.trees.tree import Tree, classify, majority
from rerx_rules.extraction.writing.finishing import finish
from rerx_rules.extraction.writing.phrasing import as_draft
from rerx_rules.language import nodes as n


@dataclass(kw_only=True, repr=False, eq=False)
class EnsembleReRXClassifier(ReRXClassifier):
    """Re-RX in stages, each learning from the rows that every earlier stage got wrong.

    `stages_` holds each stage's own rules as a policy. `policy_` is the first stage, with those later rules that
    prove themselves as exceptions inside it.

    Parameters
    ----------
    n_stages : the most stages to run. It stops early when the rows left hold fewer than two classes.
    sample_proportion : the share of its rows, drawn at random, on which each stage trains.

    The others are those of `ReRXClassifier`.
    """

    method = "ensemble"

    n_stages: int = 3
    sample_proportion: float = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        require_whole("n_stages", self.n_stages, 1)
        require_share("sample_proportion", self.sample_proportion, zero=False)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        trainer = self._trainer(data, rng, progress)
        unexplained = np.ones(len(data.labels), dtype=bool)
        deployed: Tree = majority(trainer.data, data.rows)
        self.stages_: list[n.Policy] = []
        for stage in range(1, self.n_stages + 1):
            drawn = self._draw(data, rng)
            rows = np.flatnonzero(unexplained & drawn)
            if np.count_nonzero(data.counts(rows)) < 2:
                progress.say(f"Stage {stage}: stopped, as the rows left ({len(rows):,}) have no two classes")
                break
            progress.say(f"Stage {stage} of {self.n_stages}: learning from {len(rows):,} rows")
            tree = self._tree(trainer, rows)
            heading = [_stage_title(stage), *self._heading(len(rows))]
            self.stages_.append(finish(as_draft(tree, data.classes, f"s{stage}_"), data, rows, heading))
            if stage > 1:
                deployed = with_overrides(deployed, tree, stage, trainer.data, ~drawn, self.max_conditions)
            else:
                deployed = tree
            unexplained &= classify(tree, data) != data.labels
        return as_draft(deployed, data.classes)

    def _draw(self, data: Dataset, rng: np.random.Generator) -> Mask:
        """The same share of each class. Drawn from all rows, so that those left over are a fair test of the stage."""
        drawn = np.ones(len(data.labels), dtype=bool)
        if self.sample_proportion < 1:
            for label in range(len(data.classes)):
                members = rng.permutation(np.flatnonzero(data.labels == label))
                drawn[members[math.ceil(self.sample_proportion * len(members)) :]] = False
        return drawn


def _stage_title(stage: int) -> str:
    if stage == 1:
        return "Stage 1 of an ensemble."
    return f"Stage {stage} of an ensemble, learned only from rows that earlier stages got wrong. Not for use alone."
