"""`cross_validate`: held-out predictions and metrics for an estimator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from discrim.core import decisions
from discrim.core.arrays import Floats, Labels
from discrim.core.learner import Learner
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.rule import Rule
from discrim.core.settings import label_text, whole_number
from discrim.estimators import inputs
from discrim.estimators.base import Discriminant
from discrim.estimators.labels import check_classes, encode
from discrim.estimators.selector import StepwiseSelector
from discrim.evaluation import schemes
from discrim.evaluation.assessment import Assessment, areas_within_folds, tally_rows
from discrim.evaluation.foreign import refit
from discrim.evaluation.leave_one_out import has_closed_form
from discrim.evaluation.metrics import Metrics
from discrim.evaluation.roc import Auc, Roc
from discrim.evaluation.schemes import Scheme
from discrim.evaluation.scored import Scored
from discrim.evaluation.tally import Tallier
from discrim.evaluation.validation import Validator, stored_scores, validate
from discrim.inference.stepwise import Selecting
from discrim.messages import DiscrimError, Message, notice, warn


class HeldOut:
    """Predictions for rows while they were held out: repeat by repeat, each in row order.

    For Dask input the arrays are lazy. `scheme` is "loo", "kfold", "holdout" or "splitter".
    """

    def __init__(
        self,
        classes: Labels,
        rows: Rows,
        scheme: Scheme,
        validator: Validator,
        assess: Callable[[], Assessment],
        probabilistic: bool,
        fold_areas: Callable[[], list[Auc] | None] = lambda: None,
    ) -> None:
        self.classes, self.scheme, self.repeats = classes, scheme.kind, scheme.repeats
        self._rows, self._validator, self._probabilistic = rows, validator, probabilistic
        self._assess, self._fold_areas = assess, fold_areas

    @cached_property
    def predicted(self) -> Labels:
        classes = self.classes
        return self._collect(lambda scored: classes.take(scored.predicted), classes[:0])

    @cached_property
    def posterior(self) -> Floats | None:
        """Rows × classes; None for a rule without posteriors."""
        if not self._probabilistic:
            return None
        return self._collect(
            lambda scored: decisions.posterior(scored.scores).T, np.empty((0, len(self.classes)))
        )

    @cached_property
    def scores(self) -> Floats:
        """Rows × classes: log posteriors or −d²/2, up to a term that a row's classes share."""
        return self._collect(lambda scored: scored.scores.T, np.empty((0, len(self.classes))))

    @cached_property
    def rows(self) -> Floats:
        """The row, from 0, that each prediction is for."""
        return self._collect(lambda scored: scored.positions, np.empty(0, np.intp))

    @cached_property
    def unfitted(self) -> Floats:
        """True where the row's class could not be fitted without it. It then counts as an error."""
        return self._collect(lambda scored: scored.unfitted, np.empty(0, bool))

    @property
    def metrics(self) -> Metrics:
        return self._assessment.metrics

    @property
    def roc(self) -> list[Roc]:
        """For each class against the rest, from the pooled held-out scores."""
        return self._assessment.roc

    @cached_property
    def auc(self) -> list[Auc]:
        """As in `roc`, but for leave-one-out on few rows, averaged within stratified folds."""
        return self._fold_areas() or [curve.area for curve in self.roc]

    @cached_property
    def notices(self) -> list[Message]:
        count = (
            np.count_nonzero(self.unfitted)
            if self._rows.batches.resident
            else self.metrics.unfitted
        )
        return [notice("unfitted_rows", rows=f"{count / self.repeats:g}")] if count else []

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess()

    def _collect(self, pick: Callable[[Scored], Floats], like: Floats) -> Floats:
        validator = self._validator
        repeats = [
            self._rows.batches.map(lambda batch, at=at: pick(validator.scored(batch, at)))
            for at in range(self.repeats)
        ]
        if self._rows.batches.resident:
            arrays = [array for parts in repeats for array in parts]
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        from discrim.estimators.dask_inputs import lazy_array

        return np.concatenate([lazy_array(parts, like) for parts in repeats])


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    repeats: int = 1,
    train_share: float = 0.7,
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
    train_share : for a holdout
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
    rows, classes = (
        _labels_alone(y, sample_weight)
        if estimator is None
        else inputs.as_rows(X, y, sample_weight)
    )
    check_classes(classes, rows.totals())
    if not rows.batches.resident and (
        groups is not None or not isinstance(cv, str | Integral | None)
    ):
        raise DiscrimError("lazy_validation")
    if groups is not None:
        codes = encode(groups)[1].astype(np.intp)
        if len(codes) != rows.count:
            raise DiscrimError("length_mismatch", name="groups", length=len(codes), rows=rows.count)
        rows = rows.holding(replace(rows.gather(), groups=codes))

    def scheme_for(closed_form: bool) -> Scheme:
        if hasattr(cv, "split") and not isinstance(cv, str):
            grouping = {} if groups is None else {"groups": groups}
            return schemes.from_splits(cv.split(X, y, **grouping), rows.count, groups is not None)
        if not isinstance(cv, str | Integral | None):
            return schemes.from_splits(cv, rows.count, groups is not None)
        kind, folds = ("kfold", int(cv)) if isinstance(cv, Integral) else (cv, None)
        plan = schemes.Plan(kind, folds, whole_number("repeats", repeats), train_share, seed)
        return plan.scheme(rows, closed_form, groups is not None)

    def assessment(
        validator: Validator, probabilistic: bool, priors: Any = None, costs: Any = None
    ) -> Assessment:
        tallier = (
            Tallier(np.ones(len(classes)), seed)
            if rows.batches.resident
            else Tallier.sampling(rows.sizes, scheme.repeats, seed)
        )
        tallies = tally_rows(validator, rows, scheme.repeats, tallier)
        return Assessment(tallies, tallier, probabilistic, scheme.grouped, priors, costs)

    if estimator is None:
        scheme, probabilistic = scheme_for(False), hasattr(model, "predict_proba")
        stored = refit(model, X, rows.gather(), classes, scheme)
        result = HeldOut(
            classes, rows, scheme, stored, lambda: assessment(stored, probabilistic), probabilistic
        )
    else:
        learner = estimator._learner(rows.schema)
        priors = learner.priors
        if selector is not None:
            learner = Selecting(inner=learner, stepwise=selector.stepwise_for(rows.schema.columns))
        if learner.gathers and not rows.batches.resident:
            raise DiscrimError("needs_memory", method=estimator._method)
        whole = learner.fit(rows)
        warn(whole.notices)
        scheme = scheme_for(has_closed_form(learner, whole))
        result = _held_out(
            learner,
            rows,
            whole,
            scheme,
            classes,
            lambda each: assessment(each, whole.probabilistic, priors, whole.costs),
            seed,
        )
    warn(result.notices)
    return result


def _held_out(
    learner: Learner,
    rows: Rows,
    whole: Rule,
    scheme: Scheme,
    classes: Labels,
    assess: Callable[[Validator], Assessment],
    seed: int,
) -> HeldOut:
    def fold_areas() -> list[Auc] | None:
        return (
            areas_within_folds(learner, rows, whole, seed)
            if scheme.kind == "loo" and not scheme.grouped
            else None
        )

    if not rows.batches.resident:
        validator, found = validate(learner, rows, whole, scheme, assess)
        return HeldOut(
            classes, rows, scheme, validator, lambda: found, whole.probabilistic, fold_areas
        )
    stored = stored_scores(learner, rows, whole, scheme)
    return HeldOut(
        classes, rows, scheme, stored, lambda: assess(stored), whole.probabilistic, fold_areas
    )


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


def _labels_alone(y: Any, sample_weight: Any) -> tuple[Rows, Labels]:
    classes, codes = encode(y)
    batch = Batch(np.empty((len(codes), 0)), codes, inputs.as_weights(sample_weight, len(codes)))
    return Rows.of(batch, Schema([], [label_text(label) for label in classes])), classes
