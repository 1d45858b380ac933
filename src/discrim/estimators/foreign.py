"""Validation of any other scikit-learn classifier, by refitting a clone of it in each fold."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from discrim.core.arrays import Ints, Labels
from discrim.core.folds import Fold, over_folds
from discrim.core.rows import Batch
from discrim.estimators.inputs.labels import class_indices, encode_labels
from discrim.validation.classifiers import class_scores, clone_scoring_classes, weight_arguments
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
        arguments = {}
        if batch.weights is not None:
            arguments = weight_arguments(self.estimator, batch.weights[train])
        labels = self.classes[batch.codes[train]]
        return clone_scoring_classes(self.estimator).fit(self._X_of(train), labels, **arguments)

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
        scores[fitted_classes] = class_scores(fitted, X_test, fitted_classes[:, None] == predicted)
        unfitted = ~np.isin(batch.codes[test], fitted_classes)
        return Scored.of(batch.take(test), scores, predicted, unfitted, fold.number)
