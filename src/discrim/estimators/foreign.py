"""Validation of any other scikit-learn classifier, by refitting a clone of it in each fold."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from discrim.core.arrays import Floats, Ints, Labels, Mask
from discrim.core.decisions import log
from discrim.core.folds import Fold, over_folds
from discrim.core.rows import Batch
from discrim.estimators.inputs.labels import class_indices, encode_labels
from discrim.validation.schemes import Division, Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.validatable import Validatable, score_each_repeat

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ValidatableEstimator(Validatable):
    """A scikit-learn classifier or pipeline, with the rows on which to validate it.

    Attributes
    ----------
    estimator : classifier
        It is cloned for each fold, and never fitted itself.
    X : array-like of shape (n_samples, n_features)
        The caller's X as it came, since a pipeline may need a data frame. The classes, weights and
        groups are taken from `rows`.
    classes : ndarray of shape (n_classes,)
        The label of each class code.
    rows_in_X : ndarray of shape (n_observations,) or None
        The row of X that each of `rows` stands for, if they do not match one for one.
    """

    estimator: Any
    X: Any
    classes: Labels
    rows_in_X: Ints | None = None

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        batch = self.rows.concatenate()

        def score_folds(division: Division) -> list[Scored]:
            return over_folds(partial(self._score_fold, batch), division, range(scheme.folds))

        return use(score_each_repeat(batch, scheme, score_folds))

    def detached(self) -> Self:
        return replace(self, estimator=clone(self.estimator), X=copy.deepcopy(self.X))

    def _X_of(self, rows: Ints) -> Any:
        """Return the part of X for these of `self.rows`, in X's own type."""
        if self.rows_in_X is not None:
            rows = self.rows_in_X[rows]
        return _safe_indexing(self.X, rows)

    def _fit_clone(self, batch: Batch, train: Ints) -> Any:
        """Return a clone of the estimator, fitted to the rows with these indices."""
        weight_arguments = {}
        if batch.weights is not None:
            weight_arguments = _weight_arguments(self.estimator, batch.weights[train])
        labels = self.classes[batch.codes[train]]
        return _clone_scoring_classes(self.estimator).fit(
            self._X_of(train), labels, **weight_arguments
        )

    def _score_fold(self, batch: Batch, fold: Fold) -> Scored:
        """Return the fold's held-out rows, scored by a clone that was fitted without them."""
        fitted = self._fit_clone(batch, np.flatnonzero(fold.trains_on(batch)))
        test = np.flatnonzero(fold.holds_out(batch))
        X_test = self._X_of(test)

        # The training part may lack a class, so the clone's classes are mapped back to all of them.
        fitted_classes = class_indices(fitted.classes_, self.classes)
        predicted_labels, label_codes = encode_labels(fitted.predict(X_test))
        predicted = class_indices(predicted_labels, self.classes)[label_codes]
        scores = np.full((len(self.classes), len(test)), -np.inf)
        scores[fitted_classes] = _class_scores(fitted, X_test, fitted_classes[:, None] == predicted)
        unfitted = ~np.isin(batch.codes[test], fitted_classes)
        return Scored.of(batch.take(test), scores, predicted, unfitted, fold.number)


def _weight_arguments(estimator: Any, weights: Floats) -> dict[str, Floats]:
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


def _clone_scoring_classes(estimator: Any) -> Any:
    """Return a clone whose `decision_function` has a column for each class.

    A support vector machine can be set to score pairs of classes instead. It predicts the same
    either way.
    """
    cloned = clone(estimator)
    names = [name for name in cloned.get_params() if name.endswith("decision_function_shape")]
    return cloned.set_params(**dict.fromkeys(names, "ovr"))


def _class_scores(fitted: Any, X: Any, is_predicted: Mask) -> Floats:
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
