"""Validation of any other scikit-learn classifier, by refitting it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints, Labels
from discrim.core.decisions import log
from discrim.core.progress import tracked
from discrim.core.rows import Batch
from discrim.estimators.labels import encode, places_in
from discrim.evaluation.schemes import UNUSED, Scheme
from discrim.evaluation.scored import Scored
from discrim.evaluation.validation import StoredScores, store


def refit(model: Any, X: Any, batch: Batch, classes: Labels, scheme: Scheme) -> StoredScores:
    """X is passed on as it came, since a pipeline may need a frame. `batch` has all the rest."""
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    def score_folds(plan: Ints) -> Iterator[Scored]:
        for fold in tracked(range(scheme.folds), scheme.folds):
            train, test = (
                np.flatnonzero((plan != fold) & (plan != UNUSED)),
                np.flatnonzero(plan == fold),
            )
            weights = (
                {} if batch.weights is None else _weight_arguments(model, batch.weights[train])
            )
            fitted = clone(model).fit(
                _safe_indexing(X, train), classes[batch.codes[train]], **weights
            )
            held, seen = _safe_indexing(X, test), places_in(fitted.classes_, classes)
            found, codes = encode(fitted.predict(held))
            predicted = places_in(found, classes)[codes]
            scores = np.full((len(classes), len(test)), -np.inf)
            scores[seen] = _scores(fitted, held, seen[:, None] == predicted)
            yield Scored.of(
                batch.take(test), scores, predicted, ~np.isin(batch.codes[test], seen), fold
            )

    return store(batch, scheme, score_folds)


def _weight_arguments(model: Any, weights: Floats) -> dict[str, Floats]:
    from sklearn.utils.validation import has_fit_parameter

    if not hasattr(model, "steps"):
        return {"sample_weight": weights}
    takers = [
        name
        for name, step in model.steps[:-1]
        if hasattr(step, "fit") and has_fit_parameter(step, "sample_weight")
    ]
    return {f"{name}__sample_weight": weights for name in [*takers, model.steps[-1][0]]}


def _scores(fitted: Any, X: Any, chosen: Floats) -> Floats:
    if hasattr(fitted, "predict_proba"):
        return log(fitted.predict_proba(X).T)
    if not hasattr(fitted, "decision_function"):
        return chosen.astype(np.float64)
    scores: Floats = fitted.decision_function(X).T
    return np.array([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
