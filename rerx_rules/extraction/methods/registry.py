"""Every method, by name."""

from rerx_rules.extraction.methods.auto.classifier import RuleClassifier
from rerx_rules.extraction.methods.base import PolicyClassifier, PolicyEstimator
from rerx_rules.extraction.methods.discrete.decompositional import DecompositionalClassifier
from rerx_rules.extraction.methods.discrete.mofn import MofNClassifier
from rerx_rules.extraction.methods.oblique.classifier import ObliqueClassifier
from rerx_rules.extraction.methods.refann.regressor import RefannRegressor
from rerx_rules.extraction.methods.refne.classifier import RefneClassifier
from rerx_rules.extraction.methods.rerx.classifier import ReRXClassifier
from rerx_rules.extraction.methods.rerx.ensemble import EnsembleReRXClassifier
from rerx_rules.extraction.methods.scorecard import ScorecardClassifier

METHODS: dict[str, type[PolicyClassifier]] = {
    estimator.method: estimator
    for estimator in (
        RuleClassifier,
        ReRXClassifier,
        EnsembleReRXClassifier,
        ScorecardClassifier,
        DecompositionalClassifier,
        MofNClassifier,
        ObliqueClassifier,
        RefneClassifier,
    )
}
"""Those that learn classes."""
REGRESSION = RefannRegressor.method
ESTIMATORS: dict[str, type[PolicyEstimator]] = {**METHODS, REGRESSION: RefannRegressor}


def methods_with(setting: str) -> list[str]:
    return [method for method, estimator in ESTIMATORS.items() if setting in estimator().get_params()]
