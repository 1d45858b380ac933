"""Changes of scale: logarithms, roots, normal scores of ranks, and corrections for spectra."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula, where
from discrim.core.options import ValueKind, as_list, choices_in_order, number_where, option
from discrim.core.quantiles import SortedColumns, minima
from discrim.core.rows import Rows, Schema
from discrim.core.skewness import skewness
from discrim.steps import spectra
from discrim.steps.step import FittedStep, Step, TrainingData

# Normal scores are kept at no more than this many values, which bounds the model file. They stop
# at ±3, so that the extremes of a large table have no more pull than those of a small one.
_MOST_KNOTS = 500
_LARGEST_SCORE = 3.0
# The usual rule of thumb: a column with less skewness than this is about symmetric.
_LEAST_SKEWNESS = 0.5
# A row of two values always standardizes to ±0.71, and lies on its own line or quadratic. So the
# corrections for spectra need three.
_LEAST_SPECTRUM_COLUMNS = 3
_USUAL_WINDOW = 11  # Of Savitzky and Golay's filter: the commonest in papers on near infrared.
# How each transform is written in a column's name.
_FUNCTION_NAMES = {"log": "ln", "power": "ln", "ranks": "z", "snv": "snv", "msc": "msc"}
_FILTER_NAMES = ("sg", "sg1", "sg2")  # By the order of the derivative.

_KINDS = choices_in_order("log", "power", "ranks", "snv", "msc", "savgol")
_WINDOW = ValueKind(
    "window",
    "N",
    number_where(lambda size: size >= _LEAST_SPECTRUM_COLUMNS and size % 2 == 1, whole=True),
)
_DERIVATIVE = ValueKind("derivative", "0|1|2", number_where(lambda order: order <= 2, whole=True))


@dataclass(frozen=True, kw_only=True)
class Transformed(FittedStep):
    """A fitted transform. Each kind sets only its own fields."""

    kind: str
    columns: Ints  # Those that it changes. One with only two values, such as an indicator, stays.
    # For "log" and "power", which take ln(x + shift) of `columns`.
    shifts: Floats | None = None
    floors: Floats | None = None  # What stands for x + shift where that is not positive.
    negative: Sequence[str] = ()  # The columns that were left alone, since they have no logarithm.
    shifted: Sequence[str] = ()  # The columns whose shift is not zero.
    # For "ranks". Both have shape (len(columns), n_knots).
    knots: Floats | None = None  # Values, in order.
    scores: Floats | None = None  # Their normal scores.
    # For "power": other columns, whose square roots are taken.
    rooted: Ints | None = None
    # For "msc": the training rows' mean on `columns`.
    reference: Floats | None = None
    # For "savgol".
    window: int | None = None
    derivative: int = 0
    # False in model files before version 4, which take the floor, or zero under a root, instead.
    gaps_outside_domain: bool = False

    @property
    def makes_gaps(self) -> bool:
        return self.gaps_outside_domain

    @property
    def hides_outliers(self) -> bool:
        return self.kind == "ranks"

    @lazy
    def _filter(self) -> spectra.SavitzkyGolay:
        assert self.window is not None
        return spectra.SavitzkyGolay.of(len(self.columns), self.window, self.derivative)

    def transform(self, X: Floats) -> Floats:
        # Infinities are passed on, so that the rule can refuse them.
        changed = np.array(X, np.float64, order="F")
        values: Floats = changed[:, self.columns]
        if self.shifts is not None and self.floors is not None:
            values += self.shifts
            values = np.log(
                np.where(values <= 0, np.nan if self.makes_gaps else self.floors, values)
            )
        elif self.knots is not None and self.scores is not None:
            for column, knots, scores in zip(values.T, self.knots, self.scores, strict=True):
                column[:] = np.where(np.isinf(column), column, np.interp(column, knots, scores))
        elif self.reference is not None:
            values = spectra.scatter_corrected(values, self.reference)
        elif self.window is not None:
            values = self._filter.apply(values)
        else:
            values = spectra.standardized(values)
        changed[:, self.columns] = values
        if self.rooted is not None:
            values = changed[:, self.rooted]
            roots = np.sqrt(np.where(values < 0, np.nan if self.makes_gaps else 0.0, values))
            changed[:, self.rooted] = np.where(np.isinf(values), values, roots)
        return changed

    def transform_training(self, data: TrainingData) -> TrainingData:
        # Only a row of weight zero can be outside the domain, and a gap in it would spoil the sums.
        return FittedStep.transform_training(replace(self, gaps_outside_domain=False), data)

    def formula(self, x: Formula) -> Formula:
        if self.rooted is not None and len(self.rooted):
            values = x[self.rooted]
            values = where(values * -1 <= 0, values, np.nan) if self.makes_gaps else values
            x = x.replacing(self.rooted, where(values <= 0, 0.0, values).sqrt())
        if not len(self.columns):
            return x
        values = x[self.columns]
        if self.shifts is not None and self.floors is not None:
            values += self.shifts
            values = where(values <= 0, np.nan if self.makes_gaps else self.floors, values).log()
        elif self.knots is not None and self.scores is not None:
            values = values.interpolated(self.knots, self.scores)
        elif self.reference is not None:
            values = spectra.scatter_corrected_formula(values, self.reference)
        elif self.window is not None:
            values = self._filter.formula(values)
        else:
            values = spectra.standardized_formula(values)
        return x.replacing(self.columns, values)

    def formula_with_gaps(self, x: Formula) -> Formula:
        if self.kind not in ("snv", "msc"):  # Only these two go by all the values that a row has.
            return self.formula(x)
        values = x[self.columns]
        if self.reference is not None:
            values = spectra.scatter_corrected_formula_with_gaps(values, self.reference)
        else:
            values = spectra.standardized_formula_with_gaps(values)
        return x.replacing(self.columns, values)

    def example_inputs(self, outputs: Floats) -> Floats | None:
        if self.kind == "snv" or self.derivative:
            return None  # Nothing is left of the rows' level, on which their rounding depends.
        inputs = outputs.copy()
        if self.rooted is not None:
            inputs[:, self.rooted] **= 2
        if self.shifts is not None:
            inputs[:, self.columns] = np.exp(inputs[:, self.columns]) - self.shifts
        elif self.knots is not None and self.scores is not None:
            for column, knots, scores in zip(self.columns, self.knots, self.scores, strict=True):
                inputs[:, column] = np.interp(inputs[:, column], scores, knots)
        return inputs

    def output_schema(self, schema: Schema) -> Schema:
        names = list(schema.columns)
        function = _FILTER_NAMES[self.derivative] if self.window else _FUNCTION_NAMES[self.kind]
        for index, column in enumerate(self.columns.tolist()):
            argument = names[column]
            if self.shifts is not None and self.shifts[index]:
                argument += f" + {self.shifts[index]:g}"
            names[column] = f"{function}({argument})"
        if self.rooted is not None:
            for column in self.rooted.tolist():
                names[column] = f"sqrt({names[column]})"
        return replace(
            schema, columns=names, former_columns=schema.former_columns or schema.columns
        )

    def sentences(self) -> list[Message]:
        return [Message("report.paper_window", {"window": self.window})] if self.window else []

    def needed_inputs(self, outputs: Mask) -> Mask:
        needed = outputs.copy()
        if self.kind in ("snv", "msc") and outputs[self.columns].any():
            needed[self.columns] = True  # A row's level and spread take in all of them.
        elif self.window is not None:
            starts = self._filter.starts[outputs[self.columns]]
            needed[self.columns[starts[:, None] + np.arange(self.window)]] = True
        return needed


@dataclass(frozen=True, kw_only=True)
class Transform(Step[Transformed]):
    """Applies one kind of transform to every column that has more than two values.

    The option may name several kinds. Each is then a step of its own.
    """

    name = "transform"
    needs_all_rows = False

    transform: str = option(_KINDS, group="steps")
    window: int | None = option(_WINDOW, group="steps", needs={"transform": ("savgol",)})
    derivative: int = option(_DERIVATIVE, 0, group="steps", needs={"transform": ("savgol",)})

    @classmethod
    def all_of(cls, options: Mapping[str, Any]) -> list[Self]:
        (step,) = super().all_of(options)
        kinds = options["transform"]
        return [replace(step, transform=kind) for kind in as_list(kinds)]

    def fit(self, data: TrainingData) -> Transformed:
        ordered = SortedColumns(data.rows)
        columns = np.flatnonzero(ordered.starts_run.sum(axis=1) > 2)
        if self.transform == "log":
            return _logarithms(data.rows, columns)
        if self.transform == "power":
            return _least_skewed(data.rows, ordered, columns)
        if self.transform == "ranks":
            return _normal_scores(ordered, columns)
        if len(columns) < _LEAST_SPECTRUM_COLUMNS:
            raise DiscrimError(
                "too_few_for_spectrum", option="transform", value=self.transform, count=len(columns)
            )
        if self.transform == "msc":
            reference = spectra.mean_spectrum(data.rows, columns)
            return Transformed(kind="msc", columns=columns, reference=reference)
        if self.transform == "savgol":
            return self._filtered(ordered, columns)
        return Transformed(kind="snv", columns=columns)

    def _filtered(self, ordered: SortedColumns, measured: Ints) -> Transformed:
        """Return the filter along the columns from the first to the last of the `measured` ones.

        A flat stretch between those is part of the spectrum, but an indicator is not.
        """
        columns = np.arange(measured[0], measured[-1] + 1)
        values = ordered.values[columns]
        is_binary = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=1)
        columns = columns[~(is_binary & (ordered.starts_run[columns].sum(axis=1) == 2))]
        widest = len(columns) if len(columns) % 2 else len(columns) - 1
        window = self.window or min(_USUAL_WINDOW, widest)
        if window > widest:
            raise DiscrimError("window_too_wide", option="window", most=widest, count=len(columns))
        return Transformed(
            kind="savgol", columns=columns, window=window, derivative=self.derivative
        )

    def sentence(self) -> Message:
        if self.transform == "savgol":
            return Message(f"report.paper_transform_savgol_{self.derivative}")
        return Message(f"report.paper_transform_{self.transform}")

    def notices(self, fitted: Transformed, assumes_proportions: bool) -> list[Message]:
        notices = []
        if fitted.shifted:
            notices.append(notice("log_of_zeros", columns=list(fitted.shifted)))
        if fitted.negative:
            notices.append(notice("log_of_negatives", columns=list(fitted.negative)))
        return notices


def _logarithms(rows: Rows, columns: Ints) -> Transformed:
    """Return the logarithms of those columns that have no negative value.

    A column with zeros is shifted by half its least positive value, to two digits.
    """
    least = minima(rows)
    negative = columns[least[columns] < 0]
    columns = columns[least[columns] >= 0]
    half_least_positive = minima(rows, 0.0)[columns] / 2
    has_zeros = least[columns] == 0
    shifts = np.array([float(f"{half:.2g}") for half in half_least_positive * has_zeros])
    return Transformed(
        kind="log",
        columns=columns,
        shifts=shifts,
        floors=np.where(has_zeros, shifts, half_least_positive),
        negative=rows.schema.of(negative),
        shifted=rows.schema.of(columns[has_zeros]),
        gaps_outside_domain=True,
    )


def _least_skewed(rows: Rows, ordered: SortedColumns, columns: Ints) -> Transformed:
    """Return, for each column skewed to the right, its root or logarithm if that is less so."""
    # Here the columns come first. A missing value has no weight, and the median stands in for it.
    values = np.where(ordered.weights > 0, ordered.values, ordered.medians()[:, None])
    skewed = columns[skewness(values[columns], ordered.weights[columns]) > _LEAST_SKEWNESS]
    possible = _logarithms(rows, skewed)
    assert possible.shifts is not None
    values = values[possible.columns]
    weights = ordered.weights[possible.columns]
    ladder = (values, np.sqrt(values), np.log(values + possible.shifts[:, None]))
    best_rung = np.abs([skewness(rung, weights) for rung in ladder]).argmin(axis=0)
    return replace(
        _logarithms(rows, possible.columns[best_rung == 2]),
        kind="power",
        negative=possible.negative,
        rooted=possible.columns[best_rung == 1],
    )


def _normal_scores(ordered: SortedColumns, columns: Ints) -> Transformed:
    """Return Φ⁻¹((rank − ½)/n), with ties at their mean rank, and straight lines between knots."""
    from scipy.special import ndtr, ndtri

    values = ordered.values[columns]
    mid_shares = ordered.mid_shares()[columns]
    last_present = (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    if values.shape[1] <= _MOST_KNOTS:
        ranks = np.minimum(np.arange(values.shape[1]), last_present)
    else:  # The knots are evenly spaced in their scores, so that the tails get enough of them.
        shares = ndtr(np.linspace(-_LARGEST_SCORE, _LARGEST_SCORE, _MOST_KNOTS))
        ranks = np.rint((shares * (last_present + 1) - 0.5).clip(0, last_present)).astype(np.intp)
    scores = ndtri(np.take_along_axis(mid_shares, ranks, 1)).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    knots = np.take_along_axis(values, ranks, 1)
    return Transformed(kind="ranks", columns=columns, knots=knots, scores=scores)
