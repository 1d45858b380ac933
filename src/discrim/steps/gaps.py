"""The two steps for missing values: filling them with constants, and estimating them by EM."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import Message
from discrim.core.arrays import Floats, Mask
from discrim.core.formula import Formula, where
from discrim.core.kernels.incomplete import Observed, estimated_moments
from discrim.core.options import choice, option
from discrim.core.quantiles import SortedColumns, minima
from discrim.rules.incomplete import Marginal
from discrim.steps.step import AnyStep, FittedStep, FittedT, Step, TrainingData, TrainingOnlyStep

# EM stops at this change in the moments. A fold's estimate need only be within this share of its
# standard error.
_TOLERANCE = 1e-7
_FOLD_SHARE_OF_ERROR = 0.02
# A number of rows that is charged for the estimation itself. No theory gives it;
# benchmarks/error_rates.py measures the size of Hotelling's T² with it and without.
_ROWS_SPENT = 10


@dataclass(frozen=True, kw_only=True)
class _MissingValueStep(Step[FittedT]):
    """The option that the two steps share. With "drop", neither is on."""

    name = "missing"
    needs_all_rows = False
    accepts_missing = True

    missing: str = option(choice("drop", "estimate", "median", "half-minimum"), group="steps")

    def sentence(self) -> Message:
        return Message(f"report.paper_missing_{self.missing}")


@dataclass(frozen=True, kw_only=True)
class Constants(FittedStep):
    values: Floats  # (n_features,): what stands for a missing value in each column.

    def transform(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.values, X)

    def formula(self, x: Formula) -> Formula:
        return where(x.is_gap(), self.values, x)

    def example_inputs(self, outputs: Floats) -> Floats:
        return outputs

    def needed_inputs(self, outputs: Mask) -> Mask:
        return outputs


@dataclass(frozen=True, kw_only=True)
class FillGaps(_MissingValueStep[Constants]):
    """Fills with each column's median or, for values below a detection limit, half its minimum.

    A minimum that is not positive is used unhalved, and a column with no value gets 0.
    """

    fills_missing = True

    @classmethod
    def wanted(cls, options: Mapping[str, Any]) -> bool:
        return options.get("missing") in ("median", "half-minimum")

    def fit(self, data: TrainingData) -> Constants:
        if self.missing == "median":
            values = SortedColumns(data.rows).medians()
        else:
            least = minima(data.rows)
            values = np.where(least > 0, least / 2, least)
        return Constants(values=np.where(np.isfinite(values), values, 0.0))


@dataclass(frozen=True, kw_only=True)
class Estimation(TrainingOnlyStep):
    """Runs EM on the training rows. A new row keeps its gaps, which the rule integrates out."""

    rough: bool  # Whether EM stops at a looser tolerance, which is enough for a validation fold.

    def transform_training(self, data: TrainingData) -> TrainingData:
        rows = data.rows
        observed = Observed.of(rows)
        if observed.share > 1 - 1e-12 and observed.counts.any(axis=0).all():
            return data
        tolerance = _TOLERANCE
        if self.rough:
            tolerance = max(_FOLD_SHARE_OF_ERROR / np.sqrt(observed.totals.sum()), _TOLERANCE)
        moments = estimated_moments(
            rows, observed, data.per_class_covariance, data.separate, tolerance
        )
        # The rows are filled as a new row would be, for the rules that keep rows and for tuning.
        filled = rows.transformed(Marginal.pooled(moments).filled)
        information = _effective_size_factor(observed, rows.count, moments.width)
        return replace(data.with_rows(filled, moments), incomplete=rows, information=information)


@dataclass(frozen=True, kw_only=True)
class EstimateGaps(_MissingValueStep[Estimation]):
    """Estimates the moments from all the values that there are, by EM under the normal model."""

    rough: bool = False

    @classmethod
    def wanted(cls, options: Mapping[str, Any]) -> bool:
        return options.get("missing") == "estimate"

    def for_folds(self) -> AnyStep:
        return replace(self, rough=True)

    def fit(self, data: TrainingData) -> Estimation:
        return Estimation(rough=self.rough)


def _effective_size_factor(observed: Observed, n_rows: int, width: int) -> float:
    """Return the factor by which significance tests multiply each class's size.

    A mean rests on the observed share of the rows, and a covariance on its square. The result lies
    between the two, and is lower the more columns there are for each row.
    """
    if observed.allow_full_covariance(n_rows):
        rows_spent = _ROWS_SPENT + width
    else:
        # A few factors stand in for the covariances, so more columns cost no more rows. That the
        # fixed charge fades out as the table widens is a judgement, with no theory behind it.
        rows_spent = max(_ROWS_SPENT - width, 0)
    share = observed.share
    return float(max(share - rows_spent / observed.totals.sum() * (1 / share - 1), share**2))
