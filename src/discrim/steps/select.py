"""Selection of the columns with the greatest one-way F, each judged alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.options import COUNT_OR_AUTO, option
from discrim.core.rank import standardizing_scale
from discrim.inference.means import univariate
from discrim.steps.step import Step, TrainingData
from discrim.steps.stepwise import Selected
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.paths import linear_densities

# "auto" tries these counts, which are spaced about evenly on a log scale. Each is tried with the
# linear rule at little, some and much shrinkage, so that a large count is not lost for want of it.
_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200)
_SHRINKAGES = (0.01, 0.3, 0.9)


@dataclass(frozen=True, kw_only=True)
class Ranking(Selected):
    """A selection by F, for which an analysis gives the `importance` table."""


@dataclass(frozen=True, kw_only=True)
class RankedSelection(Step[Ranking]):
    """Keeps so many columns, or the fewest with which the linear rule does nearly its best."""

    name = "select"
    needs_all_rows = False
    reads_rows = False
    reduces = True

    select: int | str = option(COUNT_OR_AUTO, group="steps")

    def fit(self, data: TrainingData) -> Ranking:
        moments = data.moments
        if isinstance(self.select, str):
            cv = InnerCV.of(data.rows, self.class_loss_weights(moments.counts))
            count = int(cv.simplest_within_se(scored_counts(cv, moments.width)).options["select"])
        elif self.select > moments.width:
            raise DiscrimError("more_than_columns", option="select", most=moments.width)
        else:
            count = self.select
        return Ranking(width=moments.width, columns=np.sort(_ranked(moments)[:count]))

    def sentence(self) -> Message:
        if self.select == "auto":
            return Message("report.paper_select_auto")
        return Message("report.paper_select", {"count": self.select})

    def notices(self, fitted: Ranking, assumes_proportions: bool) -> list[Message]:
        if self.select != "auto":
            return []
        return [notice("select_tuned", count=len(fitted.columns), total=fitted.width)]


def scored_counts(cv: InnerCV, most: int) -> list[CandidateScore]:
    """Return the linear rule's score on each count of columns up to `most`, at its best shrinkage.

    Each fold makes its own ranking.
    """
    counts = [count for count in _COUNTS if count < most]
    if most <= _COUNTS[-1]:
        counts.append(most)

    def of_fold(held_out: Mask) -> Floats:
        X = cv.batch.X[:, _ranked(cv.moments(~held_out))[: counts[-1]]]
        return np.array(
            [linear_densities(cv, X[:, :count], held_out, _SHRINKAGES) for count in counts]
        )

    scored = []
    for count, densities in zip(counts, cv.over_folds(of_fold), strict=True):
        settings = [{"select": count, "shrinkage": amount} for amount in _SHRINKAGES]
        scored.append(least_loss(cv.score(settings, densities)))
    return scored


def importance(fitted: Ranking, data: TrainingData) -> dict[str, Any]:
    """Return the columns of the `importance` table, for the data that the step was fitted to."""
    tests = univariate(data.moments_for_tests)
    return {
        "variable": list(data.moments.schema.columns),
        "F": tests.F,
        "p_value": tests.p_value,
        "fdr": _false_discovery_rates(tests.p_value),
        "selected": np.isin(np.arange(fitted.width), fitted.columns),
    }


def _ranked(moments: Moments) -> Ints:
    """Return the columns from the greatest F to the least.

    The share of a column's variance that lies between the classes orders them as F does. It is
    rounded to single precision, so that rounding error decides no tie.
    """
    shares = moments.between.diagonal * np.square(standardizing_scale(moments))
    return np.argsort(-shares.astype(np.float32), kind="stable")


def _false_discovery_rates(p_values: Floats) -> Floats:
    """Return Benjamini and Hochberg's adjusted p-values, among those that are not NaN.

    SciPy's `false_discovery_control` gives the same, but importing `scipy.stats` would take
    longer than the rest of a small analysis.
    """
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:n_tests]
    adjusted = p_values[order] * n_tests / np.arange(1, n_tests + 1)
    rates = np.full(len(p_values), np.nan)
    rates[order] = np.minimum.accumulate(adjusted[::-1])[::-1]
    return rates
