"""Keeps the columns with the greatest one-way F, each judged alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.options import option
from discrim.core.rank import standardizing
from discrim.inference.means import univariate
from discrim.steps.step import Step, TrainingData
from discrim.steps.stepwise import Selected
from discrim.tuning.inner_cv import COUNT_OR_AUTO, CandidateScore, InnerCV, least_loss
from discrim.tuning.shrinkage import linear_densities

_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200)
_AMOUNTS = (0.01, 0.3, 0.9)


def ranked(moments: Moments) -> Ints:
    """By the share of variance that lies between the classes, which orders columns as F does."""
    shares = moments.between.diagonal * np.square(standardizing(moments))
    return np.argsort(-shares.astype(np.float32), kind="stable")


def false_discovery_rates(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values, among those that are not NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    rates, scaled = np.full(len(p_values), np.nan), p_values[order] * len(order)
    rates[order] = np.minimum.accumulate((scaled / np.arange(1, len(order) + 1))[::-1])[::-1]
    return rates


def tried_counts(trial: InnerCV, most: int) -> list[CandidateScore]:
    """For each count, the linear rule's best shrinkage. Each fold makes its own ranking."""
    counts = [count for count in _COUNTS if count < most] + [most] * (most <= _COUNTS[-1])

    def densities(held: Mask) -> Floats:
        X = trial.batch.X[:, ranked(trial.moments(~held))[: counts[-1]]]
        return np.array([linear_densities(trial, X[:, :each], held, _AMOUNTS) for each in counts])

    return [
        least_loss(trial.score([{"select": count, "shrinkage": a} for a in _AMOUNTS], each))
        for count, each in zip(counts, trial.over_folds(densities), strict=True)
    ]


@dataclass(frozen=True, kw_only=True)
class Ranking(Selected):
    """A selection that has an `importance` table."""


def importance(fitted: Ranking, data: TrainingData) -> dict[str, Any]:
    tests = univariate(data.moments_for_tests)
    return {
        "variable": list(data.moments.schema.columns),
        "F": tests.F,
        "p_value": tests.p_value,
        "fdr": false_discovery_rates(tests.p_value),
        "selected": np.isin(np.arange(fitted.width), fitted.columns),
    }


@dataclass(frozen=True, kw_only=True)
class RankedSelection(Step):
    name = "select"
    fitted_type = Ranking
    reduces = True

    select: int | str = option(COUNT_OR_AUTO, group="steps")

    def fit(self, data: TrainingData) -> Ranking:
        moments, count = data.moments, self.select
        if isinstance(count, str):
            trial = InnerCV.of(data.rows, self.class_loss_weights(moments.counts))
            count = int(
                trial.simplest_within_se(tried_counts(trial, moments.width)).options["select"]
            )
        elif count > moments.width:
            raise DiscrimError("more_than_columns", option="select", most=moments.width)
        return Ranking(width=moments.width, columns=np.sort(ranked(moments)[:count]))

    def sentence(self) -> Message:
        return Message(
            "report.paper_select_auto" if self.select == "auto" else "report.paper_select"
        )

    def notices(self, fitted: Ranking, assumes_proportions: bool) -> list[Message]:
        found = notice("select_tuned", count=len(fitted.columns), total=fitted.width)
        return [found] * (self.select == "auto")
