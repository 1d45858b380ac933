"""Validation of any other scikit-learn classifier, by refitting it."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from discrim.base.progress import tracked
from discrim.core.arrays import Floats, Ints, Labels
from discrim.core.decisions import log
from discrim.core.folds import UNUSED
from discrim.core.rows import Batch
from discrim.estimators.inputs.labels import encode, places_in
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.validatable import T, Validatable, store


@dataclass(frozen=True, kw_only=True)
class ValidatableEstimator(Validatable):
    """X is passed on as it came, since a pipeline may need a frame. `rows` has all the rest."""

    estimator: Any
    X: Any
    classes: Labels
    places: Ints | None = None  # Each of the rows' place in X, if it is not its own.

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        batch = self.rows.concatenate()

        def score_folds(plan: Ints) -> Iterator[Scored]:
            for fold in tracked(range(scheme.folds), scheme.folds):
                train = np.flatnonzero((plan != fold) & (plan != UNUSED))
                yield self._scored(batch, train, np.flatnonzero(plan == fold), fold)

        return use(store(batch, scheme, score_folds))

    def detached(self) -> Self:
        return replace(self, estimator=clone(self.estimator), X=copy.deepcopy(self.X))

    def _of(self, rows: Ints) -> Any:
        return _safe_indexing(self.X, rows if self.places is None else self.places[rows])

    def _scored(self, batch: Batch, train: Ints, test: Ints, fold: int) -> Scored:
        model, classes = self.estimator, self.classes
        weights = {} if batch.weights is None else _weight_arguments(model, batch.weights[train])
        fitted = _with_a_score_a_class(model).fit(
            self._of(train), classes[batch.codes[train]], **weights
        )
        held, seen = self._of(test), places_in(fitted.classes_, classes)
        found, codes = encode(fitted.predict(held))
        predicted = places_in(found, classes)[codes]
        scores = np.full((len(classes), len(test)), -np.inf)
        scores[seen] = _scores(fitted, held, seen[:, None] == predicted)
        return Scored.of(
            batch.take(test), scores, predicted, ~np.isin(batch.codes[test], seen), fold
        )


def _weight_arguments(model: Any, weights: Floats) -> dict[str, Floats]:
    if sklearn.get_config()["enable_metadata_routing"]:  # Each step then asks for them itself.
        return {"sample_weight": weights}
    return dict.fromkeys(_weight_names(model, last=True), weights)


def _weight_names(model: Any, last: bool) -> list[str]:
    """The classifier must take weights. Steps before it get them if they can."""
    if not hasattr(model, "steps"):
        takes = last or (hasattr(model, "fit") and has_fit_parameter(model, "sample_weight"))
        return ["sample_weight"] * takes
    return [
        f"{name}__{inner}"
        for name, step in model.steps
        for inner in _weight_names(step, last and step is model.steps[-1][1])
    ]


def _with_a_score_a_class(model: Any) -> Any:
    """A support vector machine can score pairs of classes instead. It predicts the same."""
    model = clone(model)
    shapes = [name for name in model.get_params() if name.endswith("decision_function_shape")]
    return model.set_params(**dict.fromkeys(shapes, "ovr"))


def _scores(fitted: Any, X: Any, chosen: Floats) -> Floats:
    if hasattr(fitted, "predict_proba"):
        return log(fitted.predict_proba(X).T)
    if not hasattr(fitted, "decision_function"):
        return chosen.astype(np.float64)
    scores: Floats = fitted.decision_function(X).T
    return np.array([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
