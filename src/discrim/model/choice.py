"""The automatic choice of a rule, its steps and its settings, inside the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from discrim.core.rows import Rows, not_finite
from discrim.model.recipe import Candidate, Choice, Recipe
from discrim.rules.covariance import require_spread
from discrim.rules.trial import Trial, Tried, least_loss
from discrim.runtime import progress
from discrim.steps.select import tried_counts
from discrim.steps.step import Training

_MOST_RANKED_COLUMNS = 2000
_MANY_COLUMNS = 20
# The best of a dozen beats the linear rule by chance alone, so it needs so many standard errors.
_CLEAR_GAIN = 1.5
_UNDERSTATED = 1.4  # A shortcut may raise a loss by about this factor.


def choices(asked: Recipe, rows: Rows) -> Iterator[Recipe]:
    """The simplest recipe that is near the best; then the others, should the rows refuse it."""
    totals = rows.totals()
    balanced = any(step.equalizes for step in asked.steps)
    trial = Trial.of(rows, asked.method.emphasis(1.0 * (totals > 0) if balanced else totals))
    views = [(steps, _seen(asked, steps, trial, rows)) for steps in _step_choices(asked, rows)]
    tried, entrants = list[Tried](), asked.method.entrants
    for entrant in progress.tracked(entrants, len(entrants)):
        for steps, view in views:
            tried += [_named(each, entrant.name, steps) for each in entrant.tried(view)]
        if entrant is entrants[0] and _may_select(asked, views[0][1]):
            steps, view = views[0]
            best = least_loss(tried_counts(view, view.width // 2))
            tried.append(_named(best, entrant.name, steps))
    tried = _with_second_look(tried, trial)
    candidates = [Candidate(each.options, each.accuracy, each.loss) for each in tried]
    left = dict(enumerate(tried))
    while left:
        best = _preferred(list(left.values()), trial)
        at = next(at for at, each in left.items() if each is best)
        yield asked.chosen(Choice(candidates, at), rows.schema.classes)
        del left[at]


def _preferred(tried: list[Tried], trial: Trial) -> Tried:
    """The first, unless it is clearly beaten; then the simplest within a row of the best."""
    if trial.near(tried[0], least_loss(tried), _CLEAR_GAIN):
        return tried[0]
    return trial.simplest(tried, 0.0)


def _with_second_look(tried: list[Tried], trial: Trial) -> list[Tried]:
    """The best of those that a shortcut understates is tried in full, if it could then win."""
    leader, rough = _preferred(tried, trial), [each for each in tried if each.exactly]
    best = least_loss(rough) if rough else leader
    if leader.exactly or not best.exactly or best.loss > _UNDERSTATED * leader.loss:
        return tried
    again = replace(best.exactly(), options=best.options)
    return [again if each is best else each for each in tried]


def _named(tried: Tried, method: str, steps: Mapping[str, Any]) -> Tried:
    return replace(tried, options={"method": method, **tried.options, **steps})


def _step_choices(asked: Recipe, rows: Rows) -> list[dict[str, Any]]:
    """The steps to try beside those that were asked for."""
    plain, columns = {}, rows.schema.columns
    for batch in rows.batches:
        if np.isinf(batch.X).any():
            raise not_finite(np.where(np.isnan(batch.X), 0.0, batch.X), columns, batch.start)
        if np.isnan(batch.X).any() and not any(step.takes_gaps for step in asked.steps):
            plain = {"missing": "median"}
    if asked.preprocessing.get("transform") or len(columns) > _MOST_RANKED_COLUMNS:
        return [plain]
    return [plain, plain | {"transform": "ranks"}]


def _seen(asked: Recipe, steps: Mapping[str, Any], trial: Trial, rows: Rows) -> Trial:
    """The trial's rows after the steps."""
    data = Training(rows.holding(trial.batch), False)
    for step in asked.steps_with(steps):
        after = step.for_folds().fit(data).training(data)
        data = after if after.rows.schema.columns else data
    require_spread(data.moments)
    return trial.on(np.ascontiguousarray(data.rows.gather().X), data.rows.schema)


def _may_select(asked: Recipe, trial: Trial) -> bool:
    many = trial.width >= max(_MANY_COLUMNS, len(trial.batch) / 5)
    return many and not any(step.reduces for step in asked.steps)
