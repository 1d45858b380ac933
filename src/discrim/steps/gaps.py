"""Missing values: filled with a constant, or estimated along with the moments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import Message
from discrim.core.arrays import Floats
from discrim.core.formula import Formula, where
from discrim.core.kernels.incomplete import Observed, estimated_moments
from discrim.core.options import choice, option
from discrim.core.quantiles import SortedColumns, minima
from discrim.rules.incomplete import Marginal
from discrim.steps.step import FittedStep, Step, TrainingData


@dataclass(frozen=True, kw_only=True)
class _Gaps(Step):
    name = "missing"
    reads_rows = True
    accepts_missing = True

    missing: str = option(choice("drop", "estimate", "median", "half-minimum"), group="steps")

    def sentence(self) -> Message:
        return Message(f"report.paper_missing_{self.missing}")


@dataclass(frozen=True, kw_only=True)
class Constants(FittedStep):
    values: Floats

    def transform(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.values, X)

    def formula(self, x: Formula) -> Formula:
        return where(x.is_gap(), self.values, x)

    def transform_training(self, data: TrainingData) -> TrainingData:
        return data.with_rows(data.rows.transformed(self.transform))


class FillGaps(_Gaps):
    fitted_type = Constants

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
class Estimation(FittedStep):
    """It leaves a new row's gaps to the rule, which classifies the row from what it has."""

    rough: bool

    def transform_training(self, data: TrainingData) -> TrainingData:
        rows, observed = data.rows, Observed.of(data.rows)
        n, share = observed.totals.sum(), observed.share
        if share > 1 - 1e-12 and observed.counts.any(axis=0).all():
            return data
        tolerance = max(0.02 / np.sqrt(n), 1e-7) if self.rough else 1e-7
        moments = estimated_moments(
            rows, observed, data.per_class_covariance, data.separate, tolerance
        )
        # A mean rests on `share` of the rows, and a covariance on its square. So many complete
        # rows give Hotelling's T² its usual size, by simulation. Factors spend none on covariances.
        width = moments.width
        spent = 10 + width if observed.pin_a_covariance(rows.count) else max(10 - width, 0)
        worth = max(share - spent / n * (1 / share - 1), share**2)
        # Filled as a new row would be, for the rules that keep rows and for any tuning on them.
        filled = rows.transformed(Marginal.pooled(moments).filled)
        return replace(data.with_rows(filled, moments), incomplete=rows, information=worth)


@dataclass(frozen=True, kw_only=True)
class EstimateGaps(_Gaps):
    fitted_type = Estimation

    rough: bool = False  # A fold's estimate need only be well within its sampling error.

    @classmethod
    def wanted(cls, options: Mapping[str, Any]) -> bool:
        return options.get("missing") == "estimate"

    def for_folds(self) -> Step:
        return replace(self, rough=True)

    def fit(self, data: TrainingData) -> Estimation:
        return Estimation(rough=self.rough)
