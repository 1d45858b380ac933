"""Gives a fitted model its `Reference`: the variables on which rows are judged, and their law."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_sample
from discrim.model.model import Model
from discrim.rules.typicality.empirical_law import HeldOutLaw
from discrim.rules.typicality.gauge import Gauge, affords_class_covariances, with_overall_spread
from discrim.rules.typicality.held_out import in_folds, uses_axes
from discrim.rules.typicality.reference import PendingSample, Reference, law_of, suffice
from discrim.steps.step import TrainingData
from discrim.steps.stepwise import Selected

# Rows are judged on evenly spaced columns where the moments of all would have more cells than this.
# It bounds the time, and what a model with components adds to its file.
_MOST_CELLS = 1 << 20
# With fewer rows than this for each candidate column, chance has a large part in which columns are
# selected, and typicality must allow for that. The number is a judgement.
_ROWS_PER_CANDIDATE_COLUMN = 10
# The most rows that set the law. They fix a rate of 5% to within about one point.
_MOST_SAMPLED = 2000
# A quick fit keeps one row in fifty, so as to stay quick, but no fewer rows than this.
_ROWS_PER_SAMPLED_ROW = 50
_LEAST_SAMPLED = 300
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def with_reference(
    model: Model, stages: Sequence[TrainingData], prepared_sample: Batch | None = None
) -> Model:
    """Return the model with its record of ordinary rows.

    `stages` are those of `Model.fit_stages`. An analysis gives its sample of the last stage's rows,
    and gets the classes' own covariances, as does any fit that is slow already.
    """
    if not model.rule.moments.width:
        return model
    thorough = prepared_sample is not None or model.recipe.needs_all_rows
    n_steps = _steps_before_judging(model, stages)
    overall = _selected_by_luck(model)
    data = stages[n_steps]
    if model.rule.outliers is not None:
        data = _without(data, model.rule.outliers.positions)
    of_rule = data is stages[-1]
    moments = model.real_moments if of_rule else None

    columns = _judged_columns(model, n_steps, data)
    if columns is not None:
        data = _on_columns(data, columns, moments)
        moments = data.known_moments
    if moments is None:
        moments = data.moments

    n_classes = len(moments.counts)
    per_class = thorough and not overall and affords_class_covariances(n_classes, moments.width)
    if per_class and not moments.separate:
        moments = data.moments if data.separate else moments_of(data.rows, True)
        of_rule = False
    elif not (per_class or of_rule or model.rule.class_metrics):
        moments = moments.pooled()

    gauge = Gauge(with_overall_spread(moments) if overall else moments, per_class)
    if not (data is stages[-1] and data.incomplete is None):
        prepared_sample = None
    sample = prepared_sample or _sample(data, thorough)
    with_axes = not overall and uses_axes(n_classes, moments.width)
    source = _source_of_law(gauge, data.rows, sample, with_axes)
    reference = Reference(n_steps, columns, None if of_rule else moments, overall, source)
    return replace(model, reference=reference)


def rejecting(model: Model, level: float | None) -> Model:
    """Return the model that gives no class under this typicality. Refuse if it can find none."""
    if level is None:
        return model
    model = replace(model, reject=level)
    if model.typicality is None:
        raise DiscrimError("no_typicality_to_reject", option="reject")
    return model


def _steps_before_judging(model: Model, stages: Sequence[TrainingData]) -> int:
    """Return the number of steps before the first that could hide how far out a row lies.

    Rows with missing values have no moments, so it comes after any step that estimates those.
    """
    n_steps = len(model.steps)
    for index in reversed(range(n_steps)):
        if stages[index + 1].incomplete is not None and stages[index].incomplete is None:
            break
        if model.steps[index].hides_outliers:
            n_steps = index
    return n_steps


def _selected_by_luck(model: Model) -> bool:
    """Return whether the judged columns were selected from many, on few rows."""
    for step, fitted in zip(model.recipe.steps, model.steps, strict=True):
        if step.reduces:  # If the first such step makes components, all the columns are judged.
            return isinstance(fitted, Selected) and has_few_rows_to_select(model)
    return False


def has_few_rows_to_select(model: Model) -> bool:
    """Return whether chance would have a large part in a selection among the model's columns."""
    return model.rule.moments.dof < _ROWS_PER_CANDIDATE_COLUMN * len(model.schema.columns)


def _without(data: TrainingData, positions: Ints) -> TrainingData:
    """Return the data without the rows that a robust fit set aside, which are not ordinary."""
    return data.with_rows(data.rows.where(lambda batch: ~np.isin(batch.positions, positions)))


def _judged_columns(model: Model, n_steps: int, data: TrainingData) -> Ints | None:
    """Return the columns of `data` that the rule depends on, thinned if many, or None for all."""
    rows = data.rows
    width = len(rows.schema.columns)
    n_classes = len(rows.sizes)
    if n_steps == len(model.steps) and width * (width + n_classes) <= _MOST_CELLS:
        return None
    columns = np.flatnonzero(model.needed_after(n_steps, width))
    # A scatter is kept as a square or, for wide data, as the rows' root.
    most = max(_MOST_CELLS // (rows.count + n_classes), int(_MOST_CELLS**0.5))
    if len(columns) > most:
        columns = columns[np.arange(most) * len(columns) // most]
    return None if len(columns) == width else columns


def _on_columns(data: TrainingData, columns: Ints, moments: Moments | None) -> TrainingData:
    """Return the data on these columns. Unless `moments` are at hand, only theirs are summed."""
    moments = moments or data.known_moments
    incomplete = None if data.incomplete is None else data.incomplete.select(columns)
    selected = None if moments is None else moments.select(columns)
    return replace(data.with_rows(data.rows.select(columns), selected), incomplete=incomplete)


def _sample(data: TrainingData, thorough: bool) -> Batch | None:
    """Return a sample of the complete rows, or None if a quick fit would read them again."""
    if data.incomplete is not None:  # A row that was filled in lies too near its class.
        sample = class_sample(data.incomplete, _MOST_SAMPLED, 0)
        return sample.take(np.flatnonzero(~np.isnan(sample.X).any(axis=1)))
    if thorough:
        return class_sample(data.rows, _MOST_SAMPLED, 0)
    if not data.rows.batches.resident:
        return None
    sample = data.rows.concatenate()
    n_rows = len(sample)
    if n_rows > _LEAST_SAMPLED:
        count = min(max(n_rows // _ROWS_PER_SAMPLED_ROW, _LEAST_SAMPLED), _MOST_SAMPLED)
        # One row from each of `count` equal stretches, at places that follow no period.
        places = np.arange(count)
        positions = (places + places * _GOLDEN_RATIO % 1) * (n_rows / count)
        sample = sample.take(positions.astype(np.intp))
    if isinstance(sample.X, np.ndarray):
        return sample
    return replace(sample, X=np.asarray(sample.X))


def _source_of_law(
    gauge: Gauge, rows: Rows, sample: Batch | None, with_axes: bool
) -> HeldOutLaw | PendingSample | None:
    """Return the law of the sample when it is held out, or what that can be worked out from."""
    whole_rows = rows.sampling or rows.whole_rows
    try:
        if sample is None or gauge.moments.dof <= 0 or not suffice(gauge, len(sample)):
            return None
        if sample.groups is not None:
            return law_of(gauge, in_folds(gauge, rows, sample, with_axes))
    except DiscrimError:  # Every column is constant.
        return None
    # The user may change their own arrays.
    weights = None if sample.weights is None else sample.weights.copy()
    copied = Batch(np.array(sample.X), sample.codes.copy(), weights)
    return PendingSample(gauge, copied, with_axes, whole_rows)
