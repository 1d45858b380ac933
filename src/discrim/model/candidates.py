"""What an automatic choice tries: which methods, after which steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from discrim.base import progress, threads
from discrim.core.rows import Rows, not_finite_error
from discrim.methods import METHODS
from discrim.methods.linear import Linear
from discrim.methods.method import AnyMethod
from discrim.model.recipe import Recipe
from discrim.rules.covariance import require_spread
from discrim.steps.select import scored_counts
from discrim.steps.step import TrainingData
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.outliers import far_rows

# Beyond these numbers of columns, transforms and the search for outliers take too long to try.
_MOST_TRANSFORMED_COLUMNS = 2000
_MOST_ROBUST_COLUMNS = 300
# Fewer columns are tried only where noise among them can do harm: from this many columns, and for
# selection with at most this many rows to each.
_LEAST_REDUCED_COLUMNS = 20
_MOST_ROWS_PER_COLUMN_TO_SELECT = 5
# A rule with a covariance for each class is also tried on so many principal components, if that
# at least halves the columns.
_COMPONENTS = 20
# On fewer rows, the work is Python's own, which threads cannot share.
_LEAST_THREADED_ROWS = 400

_Job = Callable[[], list[CandidateScore]]


@dataclass(frozen=True)
class _Prepared:
    """The inner folds' rows after some steps, and the options that name those steps.

    The steps are fitted once, to all these rows. That only ranks the candidates: the headline's
    validation repeats the whole choice in each of its folds.
    """

    options: Mapping[str, Any]
    cv: InnerCV

    @staticmethod
    def of(recipe: Recipe, options: Mapping[str, Any], cv: InnerCV, rows: Rows) -> _Prepared:
        data = TrainingData(rows.with_batch(cv.batch), per_class_covariance=False)
        for step in recipe.steps_with(options):
            after = recipe.fit_step(step.for_folds(), data).transform_training(data)
            if after.rows.schema.columns:  # A selection that keeps nothing could rank nothing.
                data = after
        require_spread(data.moments)
        X = np.ascontiguousarray(data.rows.concatenate().X)
        return _Prepared(options, cv.with_columns(X, data.rows.schema))

    def candidates(self, method: AnyMethod) -> list[CandidateScore]:
        return [self._named(scored, method) for scored in method.auto_candidates(self.cv)]

    def robust_candidates(self, method: AnyMethod) -> list[CandidateScore]:
        """Return the method's best score when the far rows do not train, if there are any."""
        batch = self.cv.batch
        outliers = far_rows(Rows.of(batch, self.cv.schema), batch, method.per_class_covariance)
        if not len(outliers.positions):
            return []
        cleaned = _Prepared({"robust": True, **self.options}, self.cv.without(outliers.positions))
        candidates = cleaned.candidates(method)
        return [self.cv.simplest_within_se(candidates)] if candidates else []

    def selection_candidates(self) -> list[CandidateScore]:
        """Return the linear rule's best score on up to half of the columns."""
        return [self._named(least_loss(scored_counts(self.cv, self.cv.width // 2)), Linear())]

    def _named(self, scored: CandidateScore, method: AnyMethod) -> CandidateScore:
        """Return the score with all the options of `analyze` that fit its rule."""
        return replace(scored, options={"method": method.name, **scored.options, **self.options})


def scored_candidates(recipe: Recipe, rows: Rows, cv: InnerCV) -> list[CandidateScore]:
    """Return every candidate's score, simplest first. The first is the plain linear rule."""
    filling = _filling_options(recipe, rows)

    def prepared(**options: Any) -> _Prepared:
        return _Prepared.of(recipe, filling | options, cv, rows)

    scales = _scales(recipe, cv, prepared)
    plain = scales[0]
    linear_by_scale = [scale.candidates(Linear()) for scale in scales]
    # The other rules take the scale that suits the linear one, at a third of the cost.
    losses = [least_loss(candidates).rounded_loss for candidates in linear_by_scale]
    best_scale = scales[int(np.argmin(losses))]

    width = plain.cv.width
    n_rows = len(cv.batch)
    reducible = width >= _LEAST_REDUCED_COLUMNS and not any(step.reduces for step in recipe.steps)
    methods = _competing_methods(recipe.options.get("seed", 0))
    jobs: list[_Job] = []
    if reducible and width >= n_rows / _MOST_ROWS_PER_COLUMN_TO_SELECT:
        jobs.append(plain.selection_candidates)
    for method in methods:
        if not isinstance(method, Linear):
            jobs.append(partial(best_scale.candidates, method))
        if method.takes("robust", {}) and width < min(n_rows / 2, _MOST_ROBUST_COLUMNS):
            jobs.append(partial(plain.robust_candidates, method))
        if method.per_class_covariance and reducible and min(width, n_rows) >= 2 * _COMPONENTS:
            jobs.append(partial(prepared(pca=_COMPONENTS).candidates, method))
    if best_scale is not scales[-1]:
        # The linear rule may be blind to the classes, and so a poor guide to the scale. So the
        # most complex method is tried on ranks as well.
        jobs.append(partial(scales[-1].candidates, methods[-1]))

    parallel = n_rows > _LEAST_THREADED_ROWS
    by_job = threads.parallel_map(call, progress.tracked(jobs, len(jobs)), parallel)
    return [scored for group in (*linear_by_scale, *by_job) for scored in group]


def _competing_methods(seed: int) -> list[AnyMethod]:
    """Return the variants of all the registered methods that compete, simplest first."""
    by_complexity = sorted(METHODS.values(), key=lambda method: method.complexity)
    return [variant for method in by_complexity for variant in method.auto_variants(seed)]


def _scales(recipe: Recipe, cv: InnerCV, prepared: Callable[..., _Prepared]) -> list[_Prepared]:
    """Return the rows as they are; with roots and logarithms, if any is taken; and as ranks."""
    plain = prepared()
    if "transform" in recipe.preprocessing or cv.width > _MOST_TRANSFORMED_COLUMNS:
        return [plain]
    scales = [plain]
    powers = prepared(transform="power")
    if powers.cv.schema.columns != plain.cv.schema.columns:
        scales.append(powers)
    scales.append(prepared(transform="ranks"))
    return scales


def _filling_options(recipe: Recipe, rows: Rows) -> dict[str, Any]:
    """Return the option that fills missing values, if no step deals with them. Refuse infinity."""
    has_missing = False
    for batch in rows.batches:
        if np.isinf(batch.X).any():
            X = np.where(np.isnan(batch.X), 0.0, batch.X)
            raise not_finite_error(X, rows.schema.columns, batch.start)
        has_missing = has_missing or bool(np.isnan(batch.X).any())
    if has_missing and not any(step.accepts_missing for step in recipe.steps):
        return {"missing": "median"}
    return {}
