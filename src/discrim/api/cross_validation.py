"""`cross_validate`: held-out predictions and metrics for an estimator."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from discrim.api.held_out import HeldOut
from discrim.base.messages import DiscrimError, warn
from discrim.core.arrays import Labels
from discrim.core.kernels.device import to_host
from discrim.core.labels import label_text
from discrim.core.options import COUNT, SEED, Option, options_of
from discrim.core.rows import Batch, Rows, Schema, check_classes
from discrim.core.weights import with_settled_weights
from discrim.estimators.base import Discriminant
from discrim.estimators.foreign import ValidatableEstimator
from discrim.estimators.inputs.arrays import (
    as_matrix,
    as_weights,
    check_alignment,
    device_of,
    is_lazy,
    unmasked,
)
from discrim.estimators.inputs.labels import encode
from discrim.estimators.selector import StepwiseSelector
from discrim.steps.balance import Balance
from discrim.validation.observations import Observations
from discrim.validation.schemes import Plan, from_splits
from discrim.validation.validatable import Validatable, ValidatableModel


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    independent_rows: bool = False,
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
    sample_weight : counts if they are whole, and else sampling weights
    groups : labels, such as subjects, whose rows are held out together
    independent_rows : if true, copies and near copies of a row are not held out together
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
    if sample_weight is not None and not is_lazy(sample_weight):
        check_alignment(X, sample_weight=sample_weight)
        sample_weight = np.array(unmasked(sample_weight), np.float64)  # The result keeps them.
    further_steps, estimator = _our_parts(model, X)
    if estimator is None:
        rows, classes = _rows_of_any(X, y, sample_weight)
    else:
        recipe, rows, classes, _ = estimator._prepared(X, y, sample_weight, **further_steps)
    named, grouped = isinstance(cv, str | Integral | None), groups is not None
    if not rows.batches.resident and (grouped or not named):
        raise DiscrimError("lazy_validation")
    if train_share is not None and cv not in (None, "holdout"):
        raise DiscrimError("option_needs", option="train_share", other="cv", value="holdout")
    if grouped:
        check_alignment(X, groups=groups)
        codes = encode(groups)[1].astype(np.intp)
        if len(codes) != rows.count:
            raise DiscrimError("length_mismatch", name="groups", length=len(codes), rows=rows.count)
        rows = rows.with_batch(replace(rows.concatenate(), groups=codes))

    if named:
        observations = Observations.of(rows, grouped, independent_rows)
    else:  # A splitter has settled what is held out: whole rows.
        observations = Observations(replace(rows, whole_rows=True), grouped)
    rows, grouped = observations.rows, observations.grouped

    subject: Validatable
    if estimator is None:
        subject = ValidatableEstimator(
            rows=rows,
            probabilistic=hasattr(model, "predict_proba"),
            estimator=model,
            X=X,
            classes=classes,
            places=observations.first_rows,
        )
    else:
        subject = fitted = ValidatableModel.fit(recipe, rows)
        warn(fitted.model.rule.notices)
    if named:
        kind, folds = ("kfold", int(cv)) if isinstance(cv, Integral) else (cv, None)
        plan = Plan(
            kind,
            folds,
            Option(COUNT).parse("repeats", repeats),
            seed=Option(SEED).parse("seed", seed),
        )
        if train_share is not None:
            plan = replace(plan, kind="holdout", train_share=train_share)
        scheme = plan.scheme(rows, subject.closed_form, grouped)
    else:
        splits = (
            cv.split(np.empty((rows.count, 0)) if device_of(X) else X, to_host(y), to_host(groups))
            if hasattr(cv, "split")
            else cv
        )
        scheme = from_splits(splits, rows.count, grouped)
    result = HeldOut(classes, subject, scheme, seed, observations, device_of(X))
    warn(result.notices)
    return result


def _our_parts(model: Any, X: Any) -> tuple[dict[str, Any], Discriminant | None]:
    """Our estimators, alone or after our selector, are validated on moments."""
    *before, last = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    # A user's subclass may override `fit`, so it is refitted like any other classifier.
    if isinstance(last, Discriminant) and type(last).__module__.startswith("discrim."):
        if not before:
            return {}, last
        if [type(step) for step in before] == [StepwiseSelector] and not _has_own_steps(last):
            return {"stepwise": True, **before[0]._options(X)}, last
    return {}, None


def _has_own_steps(estimator: Discriminant) -> bool:
    """Any but resampling, which comes after selection in either case."""
    return bool(estimator._preprocessing().keys() - options_of(Balance).keys())


def _rows_of_any(X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Labels]:
    classes, codes = encode(y)
    if len(codes) != (count := X.shape[0] if hasattr(X, "shape") else len(X)):
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=count)
    check_alignment(X, y=y, sample_weight=sample_weight)
    try:  # Only to find copies by. A pipeline may take text, or a sparse matrix.
        values = as_matrix(X).astype(np.float64, copy=False)
    except (ValueError, TypeError):
        values = np.empty((len(codes), 0))
    schema = Schema([""] * values.shape[1], [label_text(label) for label in classes])
    rows = with_settled_weights(
        Rows.of(Batch(values, codes, as_weights(sample_weight, len(codes))), schema)
    )
    check_classes(classes, rows.totals())
    return rows, classes
