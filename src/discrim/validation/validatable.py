"""Scores for held-out rows, from rules that were fitted without them.

A `Validatable` is a classifier with its rows. Given a scheme, its `validate` supplies a `Validator`
of one of three kinds:

- `LeaveOneOut` takes each row out of the fit in closed form.
- `StoredScores` holds the scores that the folds' models gave to rows in memory.
- `FoldModels` holds the folds' models, and scores rows as they stream by.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.folds import UNUSED, Fold, over_folds
from discrim.core.kernels.moments import fold_moments
from discrim.core.moments import Moments, merged
from discrim.core.rows import Batch, Rows
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.steps.step import TrainingData
from discrim.validation.leave_one_out import LeaveOneOut, NeedsRefit
from discrim.validation.schemes import Division, Scheme
from discrim.validation.scored import Scored, Validator

T = TypeVar("T")

# The limits below are judgements about time and memory.

# A run that would take more fits than this is refused, and not left to go on for hours.
MOST_REFITS = 20_000
# Moments or a model are kept for each fold only up to so many folds. Their memory grows with the
# number of folds, and the merging of moments with its square.
_MOST_KEPT_FOLDS = 32
# Scores are stored, in place of the folds' models, if rows × classes × repeats is at most this,
_MOST_STORED_SCORES = 20_000_000
# or if there are under so many rows to a column, since a model grows as the square of the columns.
_FEW_ROWS_PER_COLUMN = 20
# Folds of a table with no more cells than this are too quick to gain from threads.
_MOST_UNTHREADED_CELLS = 5000
# A fold that copies its training rows runs alone if the table has so many cells, to bound the
# memory. So does one that merges moments of more than so many columns.
_LARGE_TABLE_CELLS = 2_000_000
_MOST_THREADED_COLUMNS = 500
# From so many folds on, more would add few training rows, so a failed fold does not advise them.
_ENOUGH_FOLDS = 10


@dataclass(frozen=True)
class FoldModels(Validator):
    """Keeps the folds' models, and scores rows as they stream by."""

    scheme: Scheme
    models: Sequence[Sequence[Model]]  # By repeat, and then by fold.

    def scored(self, batch: Batch, repeat: int) -> Scored:
        return self._scored_in(self.scheme.assign(batch, repeat), batch, repeat)

    def scored_among(self, batch: Batch, repeat: int, wanted: Mask) -> Scored:
        folds = np.where(wanted, self.scheme.assign(batch, repeat), UNUSED)
        return self._scored_in(folds, batch, repeat)

    def _scored_in(self, folds: Ints, batch: Batch, repeat: int) -> Scored:
        by_fold = [
            Scored.by_model(model, batch.take(folds == fold), fold)
            for fold, model in enumerate(self.models[repeat])
        ]
        return Scored.joined(by_fold).in_row_order()


@dataclass(frozen=True)
class StoredScores(Validator):
    """Keeps the held-out scores of rows that lie in memory, so that no fold's model is kept."""

    repeats: Sequence[Scored]  # Each in row order.

    def scored(self, batch: Batch, repeat: int) -> Scored:
        stored = self.repeats[repeat]
        start, stop = np.searchsorted(stored.positions, [batch.start, batch.start + len(batch)])
        return stored.take(slice(start, stop))


def score_each_repeat(
    batch: Batch, scheme: Scheme, score_folds: Callable[[Division], Sequence[Scored]]
) -> StoredScores:
    """Return the held-out scores of all the rows, which are in `batch`, for every repeat.

    `score_folds` is given each repeat's division in turn, and returns the scored rows of each of
    its folds. The division is worked out once, so it is valid for this batch alone.
    """
    fits = scheme.folds * scheme.repeats
    if fits > MOST_REFITS:
        raise DiscrimError("too_many_refits", fits=fits, most=MOST_REFITS)

    def score_repeat(repeat: int) -> Scored:
        folds: Ints = scheme.assign(batch, repeat)
        return Scored.joined(score_folds(lambda _: folds)).in_row_order()

    repeats: Iterable[int] = range(scheme.repeats)
    if scheme.repeats > 1:  # Otherwise the folds report the progress.
        repeats = tracked(repeats, scheme.repeats)
    return StoredScores([score_repeat(repeat) for repeat in repeats])


@dataclass(frozen=True, kw_only=True)
class Validatable:
    """A way of classifying, with the rows on which to validate it.

    Attributes
    ----------
    rows : Rows
        All the rows, held-out ones included.
    probabilistic : bool
        Whether its scores give posterior probabilities.
    priors : ndarray of shape (n_classes,) or None
        The class weights by which it is judged, if they are not the classes' proportions.
    costs : ndarray of shape (n_classes, n_classes) or None
        The costs by which it is judged, if errors do not all count alike.
    """

    rows: Rows
    probabilistic: bool
    priors: Floats | None = None
    costs: Floats | None = None

    @property
    def has_closed_form(self) -> bool:
        """Whether leave-one-out takes a single fit."""
        return False

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        """Return `use(validator)`, where the validator gives the scheme's held-out scores.

        `use` may be interrupted and called a second time, so it must have no lasting side effects.
        That happens when a closed form turns out to need refits for some rows, which is known only
        once they are scored. Looking for them beforehand would cost a further pass.
        """
        raise NotImplementedError

    def stored_scores(self, scheme: Scheme) -> StoredScores:
        """Return the held-out scores of all the rows, which must lie in memory."""
        batch = self.rows.concatenate()

        def store(validator: Validator) -> StoredScores:
            repeats = range(scheme.repeats)
            return StoredScores([validator.scored(batch, repeat) for repeat in repeats])

        return self.validate(scheme, store)

    def count_fits(self, scheme: Scheme) -> int:
        """Return the number of fits that validation by this scheme takes."""
        if scheme.leaves_out_single_rows and self.has_closed_form:
            return 1
        return scheme.folds * scheme.repeats

    def detached(self) -> Self:
        """Return a copy that no later change to the caller's X can reach."""
        batch = self.rows.concatenate()
        copied = replace(batch, X=batch.X.copy("K"))
        return replace(self, rows=self.rows.with_batch(copied))


@dataclass(frozen=True, kw_only=True)
class ValidatableModel(Validatable):
    """One of this package's models, already fitted, with the rows on which to validate it.

    Attributes
    ----------
    model : Model
        The fit to all the rows or, with a `holdout`, to their training part.
    class_totals : ndarray of shape (n_classes,)
        Each class's total weight in the rows that the model was fitted to.
    moments : Moments or None
        The moments of those rows, if a fit can begin with moments.
    holdout : Scheme or None
        The scheme whose one training part the model was fitted to, if not to all the rows.
    """

    model: Model
    class_totals: Floats
    moments: Moments | None
    holdout: Scheme | None = None

    @staticmethod
    def fit(recipe: Recipe, rows: Rows, holdout: Scheme | None = None) -> ValidatableModel:
        """Fit the recipe to the rows, or to the holdout's training part, and return the result."""
        data = TrainingData(training_part(rows, holdout), recipe.method.per_class_covariance)
        return ValidatableModel.of(Model.fit(recipe, data), data, rows, holdout)

    @staticmethod
    def of(
        model: Model, data: TrainingData, rows: Rows, holdout: Scheme | None
    ) -> ValidatableModel:
        """Return a model that was fitted to `data`, ready for validation on `rows`."""
        recipe = model.recipe
        moments = None
        if recipe.from_moments:
            moments = data.moments if model.steps else model.rule.moments
            if not recipe.method.per_class_covariance:
                moments = moments.pooled()
        return ValidatableModel(
            rows=rows,
            probabilistic=model.rule.probabilistic,
            priors=judged_priors(recipe, model.rule.n_classes),
            costs=judged_costs(recipe),
            model=model,
            class_totals=data.rows.totals() if moments is None else moments.counts,
            moments=moments,
            holdout=holdout,
        )

    @property
    def has_closed_form(self) -> bool:
        return self.model.closed_form is not None

    def validate(self, scheme: Scheme, use: Callable[[Validator], T]) -> T:
        if scheme is self.holdout:  # The model is the one fold's model already.
            return use(FoldModels(scheme, [[self.model]]))
        rule = self.model.closed_form if scheme.leaves_out_single_rows else None
        if rule is None:
            return use(self._by_refits(scheme))
        leave_one_out = LeaveOneOut(rule, self.rows.whole_rows)
        try:
            return use(leave_one_out)
        except NeedsRefit:
            return use(leave_one_out.with_refits(self._recipe_for_folds(scheme), self.rows))

    def _recipe_for_folds(self, scheme: Scheme) -> Recipe:
        """Return the recipe that is fitted to each training part of the scheme."""
        rule = self.model.rule
        recipe = self.model.recipe_for_folds(self.class_totals / self.class_totals.sum())
        if not scheme.leaves_out_single_rows:
            return recipe
        # Priors stay fixed, as in MASS: re-estimating them would tilt each fit against its row.
        if rule.probabilistic:
            return recipe.with_priors(rule.priors)
        priors = recipe.method.class_priors(replace(rule.moments, counts=self.class_totals))
        return recipe.with_priors(priors)

    def _by_refits(self, scheme: Scheme) -> Validator:
        """Fit a model without each fold, and return what gives their held-out scores."""
        refits = _Refits(self._recipe_for_folds(scheme), self.rows, scheme, self.moments)
        if refits.keeps_models:
            return refits.fold_models()
        if not self.rows.batches.resident:
            raise DiscrimError("too_many_streamed_folds", most=_MOST_KEPT_FOLDS)
        return refits.stored_scores()


@dataclass(frozen=True)
class _Refits:
    """The fits of a recipe without each fold of a scheme, and the decisions on how to run them."""

    recipe: Recipe
    rows: Rows
    scheme: Scheme
    moments: Moments | None  # Those of the whole fit, if a fit can begin with moments.

    @property
    def _needs_rows_in_memory(self) -> bool:
        """Whether the method takes all rows at once, or the folds are too many to keep."""
        return self.recipe.needs_all_rows or self.scheme.folds > _MOST_KEPT_FOLDS

    @property
    def _merges_moments(self) -> bool:
        """Whether a training part's moments are merged from those of the other folds.

        One pass over the rows then serves every fold. Wide moments are kept as the rows
        themselves, so merging those would save nothing. Nor would merging roots, if each were
        larger than its fold's rows.
        """
        if self.moments is None or self._needs_rows_in_memory:
            return False
        if self.moments.factored:
            return self.rows.count > self.scheme.folds * self.moments.width
        return True

    @property
    def _scores_are_smaller(self) -> bool:
        """Whether every row's scores are judged cheaper to keep than every fold's model."""
        rows = self.rows
        n_scores = rows.count * len(rows.sizes) * self.scheme.repeats
        few_scores = rows.batches.count == 1 and n_scores <= _MOST_STORED_SCORES
        large_models = rows.count < _FEW_ROWS_PER_COLUMN * len(rows.schema.columns)
        return few_scores or large_models

    @property
    def keeps_models(self) -> bool:
        """Whether the folds' models are kept, and not the scores that they give."""
        if self._needs_rows_in_memory:
            return False
        return not (self.rows.batches.resident and self._scores_are_smaller)

    def _runs_in_parallel(self, n_cells: int) -> bool:
        """Return whether the folds of a table in memory are fitted on several threads at once."""
        if self.scheme.folds <= 1 or n_cells <= _MOST_UNTHREADED_CELLS:
            return False
        n_features = len(self.rows.schema.columns)
        takes_little_memory = self._merges_moments and n_features <= _MOST_THREADED_COLUMNS
        return takes_little_memory or n_cells < _LARGE_TABLE_CELLS

    def fold_models(self) -> FoldModels:
        """Return the model of every fold of every repeat."""
        folds = range(self.scheme.folds)
        models = []
        for repeat in range(self.scheme.repeats):
            division = self.scheme.division(repeat)
            models.append(over_folds(self._fitter(self.rows, division), division, folds))
        return FoldModels(self.scheme, models)

    def stored_scores(self) -> StoredScores:
        """Return the held-out scores of rows in memory. Each model is dropped after its fold."""
        batch = self.rows.concatenate()
        rows = self.rows.with_batch(batch)
        parallel = self._runs_in_parallel(batch.X.size)

        def score_folds(division: Division) -> list[Scored]:
            fit_without = self._fitter(rows, division)

            def score(fold: Fold) -> Scored:
                model = fit_without(fold)
                return Scored.by_model(model, batch.take(fold.holds_out(batch)), fold.number)

            return over_folds(score, division, range(self.scheme.folds), parallel)

        return score_each_repeat(batch, self.scheme, score_folds)

    def _fitter(self, rows: Rows, division: Division) -> Callable[[Fold], Model]:
        """Return a function that fits the recipe without a given fold of this division."""
        recipe = self.recipe
        n_folds = self.scheme.folds
        # The moments of each fold and, last, of the rows that are never held out.
        by_fold: list[Moments] = []
        if self.moments is not None and self._merges_moments:
            by_fold = fold_moments(rows, division, n_folds, self.moments)

        def fit_without(fold: Fold) -> Model:
            # A fit that is given its moments may never read the rows, so they are not copied.
            training = fold.training_rows(rows, copy=not by_fold)
            moments = None
            if by_fold:
                moments = merged(by_fold[: fold.number] + by_fold[fold.number + 1 :])
            data = TrainingData(training, recipe.method.per_class_covariance, moments)
            try:
                return Model.fit(recipe, data)
            except DiscrimError as error:
                code = "fold_failed" if n_folds < _ENOUGH_FOLDS else "small_fold_failed"
                raise DiscrimError(code, cause=error.message) from error

        return fit_without


def training_part(rows: Rows, holdout: Scheme | None) -> Rows:
    """Return the rows that a holdout trains on, with exact class sizes; without one, all rows."""
    if holdout is None:
        return rows
    training = Fold(0, holdout.division(0)).training_rows(rows)
    if rows.batches.resident:
        return training
    return replace(training, sizes=training.exact_sizes())


def judged_priors(recipe: Recipe, classes: int) -> Floats | None:
    """Return the class weights by which a model is judged, shape (n_classes,).

    They are the priors, if any were given. Balancing asks for equal weights, and so does a cut-off
    chosen by Youden's index. None means the classes' proportions in the rows.
    """
    balanced = any(step.balances_classes for step in recipe.steps)
    by_youden = recipe.cutoff is not None and recipe.cutoff.chosen
    if recipe.method.priors is None and (balanced or by_youden):
        return np.full(classes, 1 / classes)
    return recipe.method.priors


def judged_costs(recipe: Recipe) -> Floats | None:
    """Return the costs by which a model is judged, shape (n_classes, n_classes).

    They are those that were given, or that a cut-off implies. None means that every error costs 1.
    """
    cutoff = recipe.cutoff
    if cutoff is None:
        return recipe.method.costs
    if not cutoff.chosen:
        return cutoff.costs
    # Youden's index weighs both classes' error rates alike, so its costs undo any given priors.
    priors = recipe.method.priors
    if priors is None:
        return None
    return np.asarray((1 - np.eye(2)) / (2 * priors.clip(1e-300)[:, None]))
