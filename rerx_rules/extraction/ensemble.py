"""The Three-Ensemble Re-RX of Hayashi, Sato and Mitra, for any number of stages."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rerx_rules.extraction.base import DEFAULT_MAX_CONDITIONS, require_share, require_whole
from rerx_rules.extraction.dataset import Dataset, Mask
from rerx_rules.extraction.encoding import NetworkTrainer
from rerx_rules.extraction.finishing import finish
from rerx_rules.extraction.overrides import with_overrides
from rerx_rules.extraction.phrasing import as_draft
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.rerx import ReRXClassifier
from rerx_rules.extraction.tree import Tree, classify, majority
from rerx_rules.language import nodes as n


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

    def __init__(
        self,
        *,
        n_stages: int = 3,
        sample_proportion: float = 1.0,
        max_conditions: int = DEFAULT_MAX_CONDITIONS,
        split_continuous: bool = False,
        min_support: float = 0.05,
        max_error: float = 0.05,
        hidden_units: int | None = None,
        adverse: object = None,
        categorical: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            max_conditions=max_conditions,
            split_continuous=split_continuous,
            min_support=min_support,
            max_error=max_error,
            hidden_units=hidden_units,
            adverse=adverse,
            categorical=categorical,
            ignore=ignore,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_stages = n_stages
        self.sample_proportion = sample_proportion

    def _check_settings(self) -> None:
        super()._check_settings()
        require_whole("n_stages", self.n_stages, 1)
        require_share("sample_proportion", self.sample_proportion, zero=False)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        trainer = NetworkTrainer(data, rng, progress)
        unexplained = np.ones(len(data.labels), dtype=bool)
        deployed: Tree = majority(data, data.rows)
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
            deployed = tree if stage == 1 else with_overrides(deployed, tree, stage, data, ~drawn, self.max_conditions)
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
