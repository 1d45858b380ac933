"""Changes of scale: logarithms, roots, normal scores of ranks, and the standard normal variate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula, where
from discrim.core.options import choice, option
from discrim.core.quantiles import SortedColumns, minima
from discrim.core.rows import Rows
from discrim.core.skewness import skewness
from discrim.steps.step import FittedStep, Step, TrainingData

_MOST_KNOTS = 500
_LARGEST_SCORE = 3.0
_SKEWED = 0.5


@dataclass(frozen=True, kw_only=True)
class Transformed(FittedStep):
    kind: str
    columns: Ints  # Those it changes. One with only two values, such as an indicator, stays.
    shifts: Floats | None = None  # ln(x + shift)
    floors: Floats | None = None  # What stands for x + shift where that is not positive.
    negative: Sequence[str] = ()  # Columns that have no logarithm.
    shifted: Sequence[str] = ()
    knots: Floats | None = None  # Columns × knots: values in order,
    scores: Floats | None = None  # and their normal scores.
    rooted: Ints | None = None  # Other columns, whose square roots are taken.

    def transform(self, X: Floats) -> Floats:
        changed = np.array(X, np.float64, order="F")
        values = changed[:, self.columns]
        if self.shifts is not None:
            values += self.shifts
            values = np.log(np.where(values <= 0, self.floors, values))  # type: ignore[arg-type]
        elif self.knots is not None and self.scores is not None:
            for at, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
                found = np.interp(values[:, at], knots, scores)
                values[:, at] = np.where(np.isinf(values[:, at]), values[:, at], found)
        else:
            values = _standardized_rows(values)
        changed[:, self.columns] = values
        if self.rooted is not None:
            values = changed[:, self.rooted]
            changed[:, self.rooted] = np.where(np.isinf(values), values, np.sqrt(values.clip(0)))
        return changed

    def formula(self, x: Formula) -> Formula:
        if self.rooted is not None and (values := x[self.rooted]).width:
            x = x.replacing(self.rooted, where(values <= 0, 0.0, values).sqrt())
        if not (values := x[self.columns]).width:
            return x
        if self.shifts is not None and self.floors is not None:
            values += self.shifts
            values = where(values <= 0, self.floors, values).log()
        elif self.knots is not None and self.scores is not None:
            values = values.interpolated(self.knots, self.scores)
        else:
            values -= values.sum() / values.width
            variances = values.square().sum() / (values.width - 1)
            values /= where(variances <= 0, 1.0, variances).sqrt()
        return x.replacing(self.columns, values)

    def transform_training(self, data: TrainingData) -> TrainingData:
        schema = data.rows.schema
        names, function = (
            list(schema.columns),
            {"log": "ln", "power": "ln", "ranks": "z"}.get(self.kind, self.kind),
        )
        for at, column in enumerate(self.columns.tolist()):
            shift = f" + {self.shifts[at]:g}" if self.shifts is not None and self.shifts[at] else ""
            names[column] = f"{function}({names[column]}{shift})"
        for column in () if self.rooted is None else self.rooted.tolist():
            names[column] = f"sqrt({names[column]})"
        renamed = replace(schema, columns=names, former=schema.columns)
        return data.with_rows(data.rows.transformed(self.transform, renamed))

    def needed_inputs(self, outputs: Mask) -> Mask:
        needed = outputs.copy()
        needed[self.columns] |= self.kind == "snv" and outputs[self.columns].any()
        return needed


def _standardized_rows(values: Floats) -> Floats:
    """Over the values that each row has. A flat row becomes zeros."""
    there = ~np.isnan(values)
    counts = there.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        centred = values - values.sum(axis=1, where=there, keepdims=True) / counts.clip(1)
        variances = np.square(centred).sum(axis=1, where=there, keepdims=True) / (counts - 1).clip(
            1
        )
        return np.where(
            np.isinf(values), values, centred / np.sqrt(np.where(variances > 0, variances, 1.0))
        )


@dataclass(frozen=True, kw_only=True)
class Transform(Step):
    name = "transform"
    fitted_type = Transformed
    reads_rows = True

    transform: str = option(choice("log", "power", "ranks", "snv"), group="steps")

    def fit(self, data: TrainingData) -> Transformed:
        ordered = SortedColumns(data.rows)
        columns = np.flatnonzero(ordered.new.sum(axis=1) > 2)
        if self.transform == "log":
            return _logarithms(data.rows, columns)
        if self.transform == "power":
            return _least_skewed(data.rows, ordered, columns)
        if self.transform == "ranks":
            return _normal_scores(ordered, columns)
        if len(columns) < 3:
            raise DiscrimError("too_few_for_snv", option="transform", count=len(columns))
        return Transformed(kind="snv", columns=columns)

    def sentence(self) -> Message:
        return Message(f"report.paper_transform_{self.transform}")

    def notices(self, fitted: Transformed, assumes_proportions: bool) -> list[Message]:
        found = {"log_of_zeros": fitted.shifted, "log_of_negatives": fitted.negative}
        return [notice(code, columns=list(columns)) for code, columns in found.items() if columns]


def _logarithms(rows: Rows, columns: Ints) -> Transformed:
    """A column with zeros is shifted by half its least positive value, to two digits."""
    least, names = minima(rows), rows.schema.of
    negative, columns = columns[least[columns] < 0], columns[least[columns] >= 0]
    halves, zeros = minima(rows, 0.0)[columns] / 2, least[columns] == 0
    shifts = np.array([float(f"{half:.2g}") for half in halves * zeros])
    return Transformed(
        kind="log",
        columns=columns,
        shifts=shifts,
        floors=np.where(zeros, shifts, halves),
        negative=names(negative),
        shifted=names(columns[zeros]),
    )


def _least_skewed(rows: Rows, ordered: SortedColumns, columns: Ints) -> Transformed:
    """A column that is skewed to the right takes its root or its logarithm, as suits it."""
    X = np.where(ordered.weights > 0, ordered.values, ordered.medians()[:, None])
    columns = columns[skewness(X[columns], ordered.weights[columns]) > _SKEWED]
    logs = _logarithms(rows, columns)
    assert logs.shifts is not None
    X, weights = X[logs.columns], ordered.weights[logs.columns]
    ladder = X, np.sqrt(X), np.log(X + logs.shifts[:, None])
    best = np.abs([skewness(each, weights) for each in ladder]).argmin(axis=0)
    found = _logarithms(rows, logs.columns[best == 2])
    return replace(found, kind="power", negative=logs.negative, rooted=logs.columns[best == 1])


def _normal_scores(ordered: SortedColumns, columns: Ints) -> Transformed:
    """Φ⁻¹((rank − ½)/n), ties at their mean rank. Between knots it is a straight line."""
    from scipy.special import ndtr, ndtri

    values, shares = ordered.values[columns], ordered.mid_shares()[columns]
    lasts = (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    if values.shape[1] <= _MOST_KNOTS:
        places = np.minimum(np.arange(values.shape[1]), lasts)
    else:
        spaced = ndtr(np.linspace(-_LARGEST_SCORE, _LARGEST_SCORE, _MOST_KNOTS))
        places = np.rint((spaced * (lasts + 1) - 0.5).clip(0, lasts)).astype(np.intp)
    scores = ndtri(np.take_along_axis(shares, places, 1)).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    return Transformed(
        kind="ranks", columns=columns, knots=np.take_along_axis(values, places, 1), scores=scores
    )
