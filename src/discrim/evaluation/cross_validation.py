"""`cross_validate`: held-out predictions and metrics for an estimator."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from discrim.core.arrays import Labels
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.settings import label_text, seed_number, whole_number
from discrim.estimators import inputs
from discrim.estimators.base import Discriminant
from discrim.estimators.labels import check_classes, encode
from discrim.estimators.selector import StepwiseSelector
from discrim.evaluation.foreign import refit
from discrim.evaluation.held_out import HeldOut, Subject
from discrim.evaluation.leave_one_out import LeaveOneOut, has_closed_form
from discrim.evaluation.schemes import Plan, Scheme, from_splits
from discrim.evaluation.validation import Validator, stored_scores, validate
from discrim.inference.stepwise import Selecting
from discrim.messages import DiscrimError, warn


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    repeats: int = 1,
    train_share: float | None = None,
    seed: int = 0,
) -> HeldOut:
    """Predict each row from a rule that was fitted without it. `model` itself is not changed.

    Parameters
    ----------
    model : a discrim estimator, or any scikit-learn classifier, which is then refitted
    cv : "loo", "kfold", a number of stratified folds, "holdout", or a scikit-learn splitter
        None takes leave-one-out where it has a closed form, and otherwise ten folds.
    sample_weight : frequencies. A row is held out with all its weight.
    groups : labels, such as subjects, whose rows are held out together
    repeats : for folds or a holdout, the number of random divisions
    train_share : for a holdout, 0.7 unless given
    seed : for the random divisions

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import discrim
    >>> X, y = load_iris(return_X_y=True)
    >>> held_out = discrim.cross_validate(discrim.LinearDiscriminant(), X, y, cv="loo")
    >>> held_out.metrics.accuracy, held_out.posterior.shape
    (0.98, (150, 3))
    """
    selector, estimator = _our_parts(model)
    if estimator is None:
        rows, classes = _labels_alone(X, y, sample_weight)
    else:
        rows, classes = inputs.as_rows(X, y, sample_weight)
    check_classes(classes, rows.totals())
    named, grouped = isinstance(cv, str | Integral | None), groups is not None
    if not rows.batches.resident and (grouped or not named):
        raise DiscrimError("lazy_validation")
    if train_share is not None and cv not in (None, "holdout"):
        raise DiscrimError("option_needs", option="train_share", other="cv", value="holdout")
    if grouped:
        codes = encode(groups)[1].astype(np.intp)
        if len(codes) != rows.count:
            raise DiscrimError("length_mismatch", name="groups", length=len(codes), rows=rows.count)
        rows = rows.holding(replace(rows.gather(), groups=codes))

    if estimator is None:
        refitted = partial(refit, model, X, rows.gather(), classes)
        subject = Subject(rows, refitted, hasattr(model, "predict_proba"))
    else:
        subject = _our_subject(selector, estimator, rows)
    if named:
        kind, folds = ("kfold", int(cv)) if isinstance(cv, Integral) else (cv, None)
        plan = Plan(kind, folds, whole_number("repeats", repeats), seed=seed_number(seed))
        if train_share is not None:
            plan = replace(plan, kind="holdout", train_share=train_share)
        scheme = plan.scheme(rows, subject.closed_form, grouped)
    else:
        splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
        scheme = from_splits(splits, rows.count, grouped)
    result = HeldOut(classes, subject, scheme, seed)
    warn(result.notices)
    return result


def _our_subject(selector: StepwiseSelector | None, estimator: Discriminant, rows: Rows) -> Subject:
    learner = plain = estimator._learner(rows.schema)
    if selector is not None:
        learner = Selecting(inner=plain, stepwise=selector.stepwise_for(rows.schema.columns))
    if learner.gathers and not rows.batches.resident:
        raise DiscrimError("needs_memory", method=estimator._method)
    whole = learner.fit(rows)
    warn(whole.notices)

    def validator(scheme: Scheme) -> Validator:
        if rows.batches.resident:
            return stored_scores(learner, rows, whole, scheme)
        # One pass now finds any row that the closed form must refit, before results are lazy.
        return validate(learner, rows, whole, scheme, partial(_scored_rows, rows))[0]

    closed_form = has_closed_form(learner, whole)
    return Subject(rows, validator, whole.probabilistic, closed_form, plain.priors, whole.costs)


def _scored_rows(rows: Rows, validator: Validator) -> int:
    if not isinstance(validator, LeaveOneOut):
        return 0
    return sum(rows.batches.map(lambda batch: len(validator.scored(batch, 0))))


def _our_parts(model: Any) -> tuple[StepwiseSelector | None, Discriminant | None]:
    """Our estimators, alone or after our selector, are validated on moments."""
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    last = steps[-1]
    # A user's subclass may override `fit`, so it is refitted like any other classifier.
    if isinstance(last, Discriminant) and type(last).__module__.startswith("discrim."):
        if len(steps) == 1:
            return None, last
        if len(steps) == 2 and type(steps[0]) is StepwiseSelector:
            return steps[0], last
    return None, None


def _labels_alone(X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Labels]:
    classes, codes = encode(y)
    if len(codes) != (count := X.shape[0] if hasattr(X, "shape") else len(X)):
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=count)
    batch = Batch(np.empty((len(codes), 0)), codes, inputs.as_weights(sample_weight, len(codes)))
    return Rows.of(batch, Schema([], [label_text(label) for label in classes])), classes
