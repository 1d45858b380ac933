"""Fitting and scoring any classifier that is written in scikit-learn's manner.

This module imports scikit-learn, so the command line imports it only when it is needed.
"""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from discrim.core.arrays import Floats, Mask
from discrim.core.decisions import log


def weight_arguments(estimator: Any, weights: Floats) -> dict[str, Floats]:
    """Return the keyword arguments that pass sample weights to the estimator's `fit`."""
    if sklearn.get_config()["enable_metadata_routing"]:  # Each step then asks for them itself.
        return {"sample_weight": weights}
    return dict.fromkeys(_weight_parameters(estimator, is_classifier=True), weights)


def _weight_parameters(estimator: Any, is_classifier: bool) -> list[str]:
    """Return the names under which `fit` takes weights, such as "scaler__sample_weight".

    The final classifier is always given them, so that one which takes none raises an error. The
    steps of a pipeline before it get them if they can.
    """
    if hasattr(estimator, "steps"):
        _, last_step = estimator.steps[-1]
        names = []
        for step_name, step in estimator.steps:
            for parameter in _weight_parameters(step, is_classifier and step is last_step):
                names.append(f"{step_name}__{parameter}")
        return names
    if is_classifier:
        return ["sample_weight"]
    # A step may also be "passthrough" or None.
    if hasattr(estimator, "fit") and has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    return []


def clone_scoring_classes(estimator: Any) -> Any:
    """Return a clone whose `decision_function` has a column for each class.

    A support vector machine can be set to score pairs of classes instead. It predicts the same
    either way.
    """
    cloned = clone(estimator, safe=False)
    if not hasattr(cloned, "get_params"):
        return cloned
    names = [name for name in cloned.get_params() if name.endswith("decision_function_shape")]
    return cloned.set_params(**dict.fromkeys(names, "ovr"))


def class_scores(fitted: Any, X: Any, is_predicted: Mask) -> Floats:
    """Return the best scores that the classifier offers, shape (n_fitted_classes, n_samples).

    Those are its log posteriors, or else its decision function, or else 1 for the predicted class
    and 0 for the rest, which `is_predicted` marks.
    """
    if hasattr(fitted, "predict_proba"):
        return log(fitted.predict_proba(X).T)
    if not hasattr(fitted, "decision_function"):
        return is_predicted.astype(np.float64)
    scores: Floats = fitted.decision_function(X).T
    if scores.ndim == 1:  # For two classes, it is the second's lead over the first.
        return np.array([np.zeros_like(scores), scores])
    return scores
