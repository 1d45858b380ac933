"""`cross_validate`: held-out predictions and metrics for an estimator."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from discrim.api.held_out import HeldOut
from discrim.base.messages import DiscrimError, warn
from discrim.core.arrays import Labels
from discrim.core.host import to_host
from discrim.core.labels import label_text
from discrim.core.options import COUNT, SEED, Option, options_of
from discrim.core.rows import Batch, Rows, Schema, check_classes
from discrim.core.weights import with_normalized_weights
from discrim.estimators.base import Discriminant
from discrim.estimators.foreign import ValidatableEstimator
from discrim.estimators.inputs.arrays import (
    as_matrix,
    as_weights,
    check_alignment,
    device_of,
    is_dask_collection,
    unmasked,
)
from discrim.estimators.inputs.labels import encode_labels
from discrim.estimators.selector import StepwiseSelector
from discrim.model.recipe import Recipe
from discrim.steps.balance import Balance
from discrim.validation.observations import Observations
from discrim.validation.schemes import Plan, Scheme, from_splits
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
    """Predict each row by a rule that was fitted without it, and measure the predictions.

    Whatever the model learns from the data, such as a selection of variables or an amount of
    shrinkage, is learned again in each fold. `model` itself is not changed.

    Parameters
    ----------
    model : classifier
        A discrim estimator, alone or in a pipeline after `StepwiseSelector`, which is validated
        from class moments or in closed form where it can be. Any other scikit-learn classifier or
        pipeline is cloned and refitted in each fold.
    X : array-like of shape (n_samples, n_features)
        The predictors, in any form that the model takes.
    y : array-like of shape (n_samples,)
        The class labels.
    cv : {"loo", "kfold", "holdout"}, int, splitter or iterable, default=None
        How the rows are divided:

        - None: leave-one-out where it has a closed form and there are no groups or repeats, and
          otherwise ten stratified folds.
        - "loo": leave out each row in turn, or each group. The priors stay those of the whole fit.
        - "kfold", or an int: ten stratified folds, or so many.
        - "holdout": one stratified division into training and test rows.
        - A scikit-learn splitter, or an iterable of (train, test) arrays of row indices.

        Dask input takes no splitter or iterable.
    sample_weight : array-like of shape (n_samples,), default=None
        Whole numbers are counts of cases, and other numbers are sampling weights.
    groups : array-like of shape (n_samples,), default=None
        Labels, such as subjects, whose rows are held out together. Intervals then allow for the
        dependence within a group. A splitter is passed them. Dask input takes none.
    independent_rows : bool, default=False
        Whether to take every row as it comes. By default, copies and near copies of a row are held
        out together, unless `cv` is a splitter or an iterable.
    repeats : int, default=1
        The number of random divisions, for k-fold or a holdout. A splitter takes none.
    train_share : float, default=None
        The share of the rows that a holdout trains on, between 0 and 1. None means 0.7. Giving it
        makes a holdout the default `cv`.
    seed : int, default=0
        The seed of the random divisions.

    Returns
    -------
    held_out : HeldOut
        The predictions, as `predicted` of shape (n_predictions,) and `posterior` of shape
        (n_predictions, n_classes); the `rows` that they are for; and `metrics`, `roc` and `auc`.

    Raises
    ------
    DiscrimError
        If the data or an option cannot be used, or a discrim estimator cannot be fitted in a fold.

    Warns
    -----
    DiscrimWarning
        If rows were held out together as copies, or a class cannot be fitted without one of its
        rows.

    See Also
    --------
    HeldOut : Everything that the result holds.
    compare : Validate every method on the same folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import discrim
    >>> X, y = load_iris(return_X_y=True)
    >>> held_out = discrim.cross_validate(discrim.LinearDiscriminant(), X, y, cv="loo")
    >>> held_out.metrics.accuracy, held_out.posterior.shape
    (0.98, (150, 3))

    Each repeat predicts every row once:

    >>> held_out = discrim.cross_validate(discrim.QuadraticDiscriminant(), X, y, cv=5, repeats=3)
    >>> held_out.scheme, held_out.predicted.shape
    ('kfold', (450,))
    """
    inputs = _read_inputs(model, X, y, sample_weight)
    _check_options(inputs.rows, cv, groups, repeats, train_share)
    observations = _observations(inputs.rows, X, cv, groups, independent_rows)
    validatable = _validatable(model, X, inputs, observations)
    if isinstance(validatable, ValidatableModel):
        warn(validatable.model.rule.notices)
    if _is_splitter(cv):
        scheme = _splitter_scheme(cv, X, y, groups, observations)
    else:
        plan = _plan(cv, repeats, train_share, seed)
        scheme = plan.scheme(observations.rows, validatable.has_closed_form, observations.grouped)
    held_out = HeldOut(
        classes=inputs.classes,
        validatable=validatable,
        scheme=scheme,
        seed=seed,
        observations=observations,
        device=device_of(X),
    )
    warn(held_out.notices)
    return held_out


@dataclass(frozen=True)
class _Inputs:
    """The caller's model and arrays, checked and in the package's own forms."""

    recipe: Recipe | None  # None for a classifier that is refitted through its own `fit`.
    rows: Rows
    classes: Labels  # (n_classes,)


def _read_inputs(model: Any, X: Any, y: Any, sample_weight: Any) -> _Inputs:
    """Return the labelled rows and, if the model is one of ours, its recipe."""
    if sample_weight is not None and not is_dask_collection(sample_weight):
        check_alignment(X, sample_weight=sample_weight)
        # A copy, since the result keeps the weights and the caller may change theirs.
        sample_weight = np.array(unmasked(sample_weight), np.float64)

    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    *earlier_steps, estimator = steps
    if not _has_recipe(earlier_steps, estimator):
        return _inputs_for_any_classifier(X, y, sample_weight)
    selection = {}
    if earlier_steps:
        selection = {"stepwise": True, **earlier_steps[0]._options(X)}
    recipe, rows, classes, _ = estimator._prepared(X, y, sample_weight, **selection)
    return _Inputs(recipe, rows, classes)


def _has_recipe(earlier_steps: list[Any], estimator: Any) -> bool:
    """Return whether one recipe does what this pipeline does, so that moments can validate it."""
    # A user's subclass may override `fit`, so it is refitted like any other classifier.
    is_ours = type(estimator).__module__.startswith("discrim.")
    if not (is_ours and isinstance(estimator, Discriminant)):
        return False
    if not earlier_steps:
        return True
    if [type(step) for step in earlier_steps] != [StepwiseSelector]:
        return False
    # A recipe puts its steps in a fixed order, which need not be the pipeline's. Only resampling
    # comes after selection in either case.
    return estimator._preprocessing().keys() <= options_of(Balance).keys()


def _inputs_for_any_classifier(X: Any, y: Any, sample_weight: Any) -> _Inputs:
    """Return the rows for a classifier that reads X itself, whatever X holds."""
    classes, codes = encode_labels(y)
    n_samples = X.shape[0] if hasattr(X, "shape") else len(X)
    if len(codes) != n_samples:
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=n_samples)
    check_alignment(X, y=y, sample_weight=sample_weight)
    try:  # The values serve only to find copies by. A pipeline may take text, or a sparse matrix.
        values = as_matrix(X).astype(np.float64, copy=False)
    except (ValueError, TypeError):
        values = np.empty((n_samples, 0))
    schema = Schema([""] * values.shape[1], [label_text(label) for label in classes])
    batch = Batch(values, codes, as_weights(sample_weight, n_samples))
    rows = with_normalized_weights(Rows.of(batch, schema))
    check_classes(classes, rows.totals())
    return _Inputs(None, rows, classes)


def _is_splitter(cv: Any) -> bool:
    """Return whether `cv` gives the splits itself, and does not just name a scheme."""
    return not isinstance(cv, str | Integral | None)


def _check_options(
    rows: Rows, cv: Any, groups: Any, repeats: int, train_share: float | None
) -> None:
    """Refuse options that do not go with each other, or with Dask input."""
    if not rows.batches.resident and (groups is not None or _is_splitter(cv)):
        raise DiscrimError("lazy_validation")
    if repeats != 1 and _is_splitter(cv):
        raise DiscrimError("repeats_with_splitter")
    if train_share is not None and cv not in (None, "holdout"):
        raise DiscrimError("option_needs", option="train_share", other="cv", value="holdout")


def _observations(rows: Rows, X: Any, cv: Any, groups: Any, independent_rows: bool) -> Observations:
    """Return the independent units of the rows, which are what is held out."""
    grouped = groups is not None
    if grouped:
        check_alignment(X, groups=groups)
        _, codes = encode_labels(groups)
        if len(codes) != rows.count:
            raise DiscrimError("length_mismatch", name="groups", length=len(codes), rows=rows.count)
        rows = rows.with_batch(replace(rows.concatenate(), groups=codes.astype(np.intp)))
    if _is_splitter(cv):  # It has settled what is held out: whole rows.
        return Observations(replace(rows, whole_rows=True), grouped)
    return Observations.of(rows, grouped, independent_rows)


def _validatable(model: Any, X: Any, inputs: _Inputs, observations: Observations) -> Validatable:
    """Return the model ready for validation. One of ours is first fitted to all the rows."""
    if inputs.recipe is None:
        return ValidatableEstimator(
            rows=observations.rows,
            probabilistic=hasattr(model, "predict_proba"),
            estimator=model,
            X=to_host(X),
            classes=inputs.classes,
            rows_in_X=observations.first_rows,
        )
    return ValidatableModel.fit(inputs.recipe, observations.rows)


def _plan(cv: Any, repeats: int, train_share: float | None, seed: int) -> Plan:
    """Return the plan for a `cv` that is a name, a number of folds or None."""
    is_number = isinstance(cv, Integral)
    plan = Plan(
        kind="kfold" if is_number else cv,
        folds=int(cv) if is_number else None,
        repeats=Option(COUNT).parse("repeats", repeats),
        seed=Option(SEED).parse("seed", seed),
    )
    if train_share is None:
        return plan
    return replace(plan, kind="holdout", train_share=train_share)


def _splitter_scheme(cv: Any, X: Any, y: Any, groups: Any, observations: Observations) -> Scheme:
    """Return the scheme of a scikit-learn splitter, or of an iterable of its splits."""
    n_samples = observations.rows.count
    splits = cv
    if hasattr(cv, "split"):
        # Rows on a device stay there: the splitter is shown only how many they are.
        X_on_host = np.empty((n_samples, 0)) if device_of(X) else X
        splits = cv.split(X_on_host, to_host(y), to_host(groups))
    splits = [(to_host(train), to_host(test)) for train, test in splits]
    return from_splits(splits, n_samples, observations.grouped)
