"""Scores for held-out rows, from rules that never saw them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked
from discrim.core.arrays import Floats, Ints
from discrim.core.folds import TRAIN, UNUSED
from discrim.core.kernels.moments import fold_moments
from discrim.core.moments import Moments, merged
from discrim.core.rows import Batch, Rows
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.steps.step import TrainingData
from discrim.validation.leave_one_out import LeaveOneOut, NeedsRefit
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator

T = TypeVar("T")

MOST_REFITS = 20_000
_MOST_MERGED_FOLDS = 32
_MOST_STORED_SCORES = 20_000_000


@dataclass(frozen=True)
class FoldModels(Validator):
    """Keeps the folds' models and scores rows as they stream by."""

    scheme: Scheme
    models: Sequence[Sequence[Model]]  # By repeat and fold.

    def scored(self, batch: Batch, repeat: int) -> Scored:
        folds = self.scheme.assign(batch, repeat)
        parts = [
            Scored.by(model, batch.take(folds == fold), fold)
            for fold, model in enumerate(self.models[repeat])
        ]
        return Scored.joined(parts).in_row_order()


@dataclass(frozen=True)
class StoredScores(Validator):
    """Keeps the scores of rows that lie in memory, and lets each fold's model go."""

    repeats: Sequence[Scored]

    def scored(self, batch: Batch, repeat: int) -> Scored:
        stored = self.repeats[repeat]
        first, last = np.searchsorted(stored.positions, [batch.start, batch.start + len(batch)])
        return stored.take(slice(first, last))


def store(
    batch: Batch, scheme: Scheme, score_folds: Callable[[Ints], Iterable[Scored]]
) -> StoredScores:
    """`score_folds` is given each repeat's plan of folds in turn."""
    if scheme.folds * scheme.repeats > MOST_REFITS:
        raise DiscrimError("too_many_refits", fits=scheme.folds * scheme.repeats, most=MOST_REFITS)
    repeats = range(scheme.repeats)
    plans = (
        scheme.assign(batch, repeat)
        for repeat in (tracked(repeats, len(repeats)) if repeats[1:] else repeats)
    )
    return StoredScores([Scored.joined(list(score_folds(plan))).in_row_order() for plan in plans])


@dataclass(frozen=True, kw_only=True)
class Validatable:
    """A way of classifying, and its rows. `validate` is the one way in to every validation."""

    rows: Rows
    probabilistic: bool
    closed_form: bool = False
    priors: Floats | None = None  # Those by which it is judged, if not the proportions.
    costs: Floats | None = None

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        """What `use` makes of the held-out scores. It may be called a second time."""
        raise NotImplementedError

    def stored(self, scheme: Scheme) -> StoredScores:
        """The held-out scores of rows that lie in memory."""
        batch, repeats = self.rows.concatenate(), range(scheme.repeats)
        return self.validate(
            scheme, lambda each: StoredScores([each.scored(batch, at) for at in repeats])
        )

    def fits(self, scheme: Scheme) -> int:
        """How many fits the scheme takes."""
        return 1 if self.closed_form and scheme.single_rows else scheme.folds * scheme.repeats

    def detached(self) -> Self:
        """With its own copy of rows that lie in the caller's memory."""
        batch = self.rows.concatenate()
        return replace(self, rows=self.rows.with_batch(replace(batch, X=batch.X.copy("K"))))


@dataclass(frozen=True, kw_only=True)
class ValidatableModel(Validatable):
    model: Model
    totals: Floats  # Each class's weight in the rows that the model was fitted to,
    moments: Moments | None  # and their moments, if a fit can begin with those.
    holdout: Scheme | None = None  # If they were its training part, and not all the rows.

    @staticmethod
    def fit(recipe: Recipe, rows: Rows, holdout: Scheme | None = None) -> ValidatableModel:
        data = TrainingData(training_part(rows, holdout), recipe.method.per_class_covariance)
        return ValidatableModel.of(Model.fit(recipe, data), data, rows, holdout)

    @staticmethod
    def of(
        model: Model, data: TrainingData, rows: Rows, holdout: Scheme | None
    ) -> ValidatableModel:
        rule, recipe, moments = model.rule, model.recipe, None
        if recipe.from_moments:
            moments = data.moments if model.steps else rule.moments
            moments = moments if recipe.method.per_class_covariance else moments.pooled()
        return ValidatableModel(
            rows=rows,
            probabilistic=rule.probabilistic,
            closed_form=model.closed_form is not None,
            priors=judged_priors(recipe, rule.n_classes),
            costs=judged_costs(recipe),
            model=model,
            totals=data.rows.totals() if moments is None else moments.counts,
            moments=moments,
            holdout=holdout,
        )

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        model, rule = self.model, self.model.rule
        if scheme is self.holdout:
            return use(FoldModels(scheme, [[model]]))
        recipe = model.recipe_for_folds(self.totals / self.totals.sum())
        if not scheme.single_rows:
            return use(self._by_refits(recipe, scheme))
        # Priors stay fixed, as in MASS: re-estimating them would tilt each fit against its row.
        priors = (
            rule.priors
            if rule.probabilistic
            else recipe.method.class_priors(replace(rule.moments, counts=self.totals))
        )
        recipe = recipe.with_priors(priors)
        if model.closed_form is None:
            return use(self._by_refits(recipe, scheme))
        updates = LeaveOneOut(model.closed_form, self.rows.whole_rows)
        try:
            return use(updates)
        except NeedsRefit:
            return use(updates.with_refits(recipe, self.rows))

    def _by_refits(self, recipe: Recipe, scheme: Scheme) -> Validator:
        rows, moments, many = self.rows, self.moments, scheme.folds > _MOST_MERGED_FOLDS
        merging = moments is not None and not (recipe.needs_all_rows or many or moments.within.wide)
        width = len(rows.schema.columns)
        like = moments if merging else None
        # Keep whichever is smaller: every row's scores, or every fold's model.
        scores = rows.count * len(rows.sizes) * scheme.repeats
        small = rows.batches.count == 1 and scores <= _MOST_STORED_SCORES
        in_memory = rows.batches.resident and (small or rows.count < 20 * width)
        if not (in_memory or recipe.needs_all_rows or many):
            plans = [partial(_folds_in, scheme, repeat) for repeat in range(scheme.repeats)]
            fitters = (_fold_models(recipe, rows, like, plan, scheme.folds) for plan in plans)
            folds = range(scheme.folds)
            return FoldModels(
                scheme, [list(map(each, tracked(folds, len(folds)))) for each in fitters]
            )
        if not rows.batches.resident:
            raise DiscrimError("too_many_streamed_folds", most=_MOST_MERGED_FOLDS)
        everything = rows.concatenate()
        rows = rows.with_batch(everything)
        # A fold that copies its training rows runs alone if they are many, to bound the memory.
        most = math.inf if merging and width <= 500 else 2_000_000
        together = 5000 < everything.X.size < most and scheme.folds > 1

        def score_folds(plan: Ints) -> Iterable[Scored]:
            without = _fold_models(recipe, rows, like, lambda _: plan, scheme.folds)
            return threads.parallel_map(
                lambda fold: Scored.by(without(fold), everything.take(plan == fold), fold),
                tracked(range(scheme.folds), scheme.folds),
                together,
            )

        return store(everything, scheme, score_folds)


def judged_priors(recipe: Recipe, classes: int) -> Floats | None:
    """How the user wants the classes weighed, if not as they come.

    Balancing asks for equally, and so does Youden's index.
    """
    equally = any(step.balances_classes for step in recipe.steps) or (
        recipe.cutoff and recipe.cutoff.chosen
    )
    if recipe.method.priors is None and equally:
        return np.full(classes, 1 / classes)
    return recipe.method.priors


def judged_costs(recipe: Recipe) -> Floats | None:
    """Those given, or implied by a cut-off. Youden's index weighs both classes' errors alike."""
    cutoff, priors = recipe.cutoff, recipe.method.priors
    if cutoff is None:
        return recipe.method.costs
    if not cutoff.chosen:
        return cutoff.costs
    return None if priors is None else (1 - np.eye(2)) / (2 * priors.clip(1e-300)[:, None])


def training_part(rows: Rows, holdout: Scheme | None) -> Rows:
    if holdout is None:
        return rows
    training = rows.where(lambda batch: holdout.assign(batch, 0) == TRAIN)
    return (
        rows.with_batch(training.concatenate())
        if rows.batches.resident
        else replace(training, sizes=training.counted())
    )


def _fold_models(
    recipe: Recipe, rows: Rows, like: Moments | None, folds_of: Callable[[Batch], Ints], count: int
) -> Callable[[int], Model]:
    """What fits the model without a given fold. Given moments `like` them, folds' are merged."""
    parts = None if like is None else fold_moments(rows, folds_of, count, like)

    def without(fold: int) -> Model:
        training = rows.where(lambda batch: ~np.isin(folds_of(batch), (fold, UNUSED)))
        if parts is None and rows.batches.resident:
            training = rows.with_batch(training.concatenate())
        moments = merged(parts[:fold] + parts[fold + 1 :]) if parts else None
        try:
            return Model.fit(
                recipe, TrainingData(training, recipe.method.per_class_covariance, moments)
            )
        except DiscrimError as error:
            code = "fold_failed" if count < 10 else "small_fold_failed"
            raise DiscrimError(code, cause=error.message) from error

    return without


def _folds_in(scheme: Scheme, repeat: int, batch: Batch) -> Ints:
    return scheme.assign(batch, repeat)
