"""What an automatic choice tries: which rules, after which steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from discrim.base import progress, threads
from discrim.core.rows import Rows, not_finite
from discrim.methods.method import Method
from discrim.model.recipe import Recipe
from discrim.rules.covariance import require_spread
from discrim.steps.select import tried_counts
from discrim.steps.step import TrainingData
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.outliers import far_rows

_MOST_TRANSFORMED_COLUMNS = 2000
_MOST_ROBUST_COLUMNS = 300
_MANY_COLUMNS = 20
_COMPONENTS = 20
_THREADED_ROWS = 400  # On fewer, the work is Python's own, which threads cannot share.


@dataclass(frozen=True)
class _View:
    """The trial's rows after some steps, which are named by their options."""

    options: Mapping[str, Any]
    trial: InnerCV

    @staticmethod
    def of(asked: Recipe, options: Mapping[str, Any], trial: InnerCV, rows: Rows) -> _View:
        data = TrainingData(rows.with_batch(trial.batch), False)
        for step in asked.steps_with(options):
            after = asked.fit_step(step.for_folds(), data).transform_training(data)
            data = after if after.rows.schema.columns else data
        require_spread(data.moments)
        X = np.ascontiguousarray(data.rows.concatenate().X)
        return _View(options, trial.with_columns(X, data.rows.schema))

    def tried(self, method: Method) -> list[CandidateScore]:
        return [self._named(each, method) for each in method.auto_candidates(self.trial)]

    def robustly(self, method: Method) -> list[CandidateScore]:
        batch = self.trial.batch
        far = far_rows(
            Rows.of(batch, self.trial.schema), batch, method.per_class_covariance
        ).positions
        view = _View({"robust": True, **self.options}, self.trial.without(far))
        found = view.tried(method) if len(far) else []
        return found and [self.trial.simplest_within_se(found)]

    def on_few_columns(self, method: Method) -> list[CandidateScore]:
        return [self._named(least_loss(tried_counts(self.trial, self.trial.width // 2)), method)]

    def _named(self, tried: CandidateScore, method: Method) -> CandidateScore:
        return replace(tried, options={"method": method.name, **tried.options, **self.options})


def tried_candidates(asked: Recipe, rows: Rows, trial: InnerCV) -> list[CandidateScore]:
    """From the simplest. The first is the linear rule on the columns as they are."""
    filling, (linear, *others) = _filling(asked, rows), asked.method.entrants

    def view(**options: Any) -> _View:
        return _View.of(asked, filling | options, trial, rows)

    views = [plain := view()]
    if "transform" not in asked.preprocessing and trial.width <= _MOST_TRANSFORMED_COLUMNS:
        powers = view(transform="power")
        views += [powers] * (powers.trial.schema.columns != plain.trial.schema.columns)
        views.append(view(transform="ranks"))
    by_view = [each.tried(linear) for each in views]
    # The other rules take the scale that suits the linear one, at a third of the cost.
    best = views[int(np.argmin([round(least_loss(each).loss, 7) for each in by_view]))]

    width, count = plain.trial.width, len(trial.batch)
    reducible = width >= _MANY_COLUMNS and not any(step.reduces for step in asked.steps)
    jobs: list[Callable[[], list[CandidateScore]]] = []
    if reducible and width >= count / 5:
        jobs.append(partial(plain.on_few_columns, linear))
    for method in (linear, *others):
        if method is not linear:
            jobs.append(partial(best.tried, method))
        if method.takes("robust", {}) and width < min(count / 2, _MOST_ROBUST_COLUMNS):
            jobs.append(partial(plain.robustly, method))
        if method.per_class_covariance and reducible and min(width, count) >= 2 * _COMPONENTS:
            jobs.append(partial(view(pca=_COMPONENTS).tried, method))
    if best is not views[-1]:  # The linear rule may be blind to the classes, and so a poor guide.
        jobs.append(partial(views[-1].tried, others[-1]))
    found = threads.parallel_map(call, progress.tracked(jobs, len(jobs)), count > _THREADED_ROWS)
    return [each for group in (*by_view, *found) for each in group]


def _filling(asked: Recipe, rows: Rows) -> dict[str, Any]:
    """The step for gaps that no other deals with."""
    found = {}
    for batch in rows.batches:
        if np.isinf(batch.X).any():
            X = np.where(np.isnan(batch.X), 0.0, batch.X)
            raise not_finite(X, rows.schema.columns, batch.start)
        if np.isnan(batch.X).any() and not any(step.accepts_missing for step in asked.steps):
            found = {"missing": "median"}
    return found
