"""Cross-validation of drafts and of the gradient-boosting reference, on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from rerx_rules.engine.decide import decide_table
from rerx_rules.engine.probabilities import probabilities_of
from rerx_rules.extraction.arrays import Floats, Rows, sample_of
from rerx_rules.extraction.methods.auto.selection import Trial
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError
from rerx_rules.language.size import count_conditions
from rerx_rules.metrics.ranking import auc

# Past this, more rows hardly change which method wins.
_MOST_ROWS = 30_000
_MOST_CATEGORIES = 250
_BOOSTING_ROUNDS = 100
# A leaf that saw no row of a class says it is impossible, which one row would make infinitely wrong.
_LEAST_CHANCE = 0.002


def thinned(data: Dataset, rng: np.random.Generator) -> Dataset:
    return data.subset(sample_of(data.rows, _MOST_ROWS, rng))


def cross_validation_splits(data: Dataset, folds: int, rng: np.random.Generator) -> Iterator[tuple[Dataset, Dataset]]:
    numbers = _fold_numbers(data, folds, rng)
    if numbers.max() < 0:
        raise DataError("every class has one row, so no method can be tested; name one, such as `rerx`")
    for fold in np.unique(numbers[numbers >= 0]):
        yield data.subset(np.flatnonzero(numbers != fold)), data.subset(np.flatnonzero(numbers == fold))


def _fold_numbers(data: Dataset, folds: int, rng: np.random.Generator) -> Rows:
    """Each class is dealt out evenly. The only row of a class is never held out, and gets -1."""
    order = np.lexsort((rng.random(len(data.labels)), data.labels))
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.arange(len(order)) % folds
    return np.where(np.bincount(data.labels)[data.labels] > 1, numbers, -1)


@dataclass
class HeldOut:
    """One method's answers, gathered fold by fold."""

    method: str
    limit: int | None
    chances: list[Floats] = field(default_factory=list)
    decided: list[Rows] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)

    def add_policy(self, policy: n.Policy, test: Dataset) -> None:
        decisions = decide_table(policy, test.frame)
        self.chances.append(probabilities_of(decisions).reindex(columns=test.classes).fillna(0).to_numpy())
        self.decided.append(decisions.outcomes().codes)
        self.sizes.append(count_conditions(policy))

    def add_boosting(self, train: Dataset, test: Dataset, seed: int) -> None:
        usable = [place for place, each in enumerate(train.attributes) if not np.isnan(each.values).all()]
        chances = np.tile(train.counts(train.rows) / train.weights.sum(), (len(test.labels), 1))
        if usable:
            is_category = [0 < len(train.attributes[place].codes) <= _MOST_CATEGORIES for place in usable]
            # Its defaults overfit a small table, which would flatter the rules.
            leaves = int(np.clip(len(train.labels) // 200, 4, 31))
            model = HistGradientBoostingClassifier(
                max_iter=_BOOSTING_ROUNDS,
                max_leaf_nodes=leaves,
                early_stopping=False,
                categorical_features=is_category,
                random_state=seed,
            )
            model.fit(_matrix(train, usable), train.labels, train.weights if np.ptp(train.weights) else None)
            chances[:, model.classes_] = model.predict_proba(_matrix(test, usable))
        self.chances.append(chances)
        self.decided.append((chances * train.costs).argmax(axis=1))

    def trial(self, labels: Rows, weights: Floats, costs: Floats) -> Trial:
        chances, is_wrong = np.vstack(self.chances), np.concatenate(self.decided) != labels
        losses = -np.log(chances[np.arange(len(labels)), labels].clip(_LEAST_CHANCE))
        # Fold by fold, since two folds' probabilities are not on one scale.
        parts = np.split(labels, np.cumsum([len(part) for part in self.decided])[:-1])
        areas = [auc(part == 1, own[:, 1]) for part, own in zip(parts, self.chances, strict=True) if len(costs) == 2]
        known = [area for area in areas if area is not None]
        return Trial(
            self.method,
            self.limit,
            float(np.mean(self.sizes)) if self.sizes else None,
            accuracy=1 - float(np.average(is_wrong, weights=weights)),
            auc=float(np.mean(known)) if known else None,
            cost=float(np.average(is_wrong * costs[labels], weights=weights)),
            log_loss=float(np.average(losses, weights=weights)),
            row_losses=losses,
        )


def _matrix(data: Dataset, places: list[int]) -> Floats:
    columns = [data.attributes[place].values.copy() for place in places]
    for place, column in zip(places, columns, strict=True):
        for code, holders in data.attributes[place].special.items():
            column[holders] = code if data.attributes[place].levels is None else np.nan
    return np.column_stack(columns)
