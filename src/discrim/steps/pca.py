"""Principal components of the standardized columns, in their place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Mask
from discrim.core.formula import Formula
from discrim.core.gaps import conditional
from discrim.core.options import option
from discrim.core.rank import standardizing
from discrim.core.rows import Schema
from discrim.core.whitening import LowRankMetric
from discrim.steps.step import FittedStep, Step, TrainingData
from discrim.tuning.components import nested_densities, principal
from discrim.tuning.inner_cv import COUNT_OR_AUTO, InnerCV

_MOST_TRIED = 60
_USUAL_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class Projection(FittedStep):
    centre: Floats
    scale: Floats
    values: Floats  # The variance of each component.
    vectors: Floats

    def transform(self, X: Floats) -> Floats:
        Z = X - self.centre
        Z[:, self.scale == 0] = 0.0
        Z *= self.scale
        if len(lacking := np.flatnonzero(np.isnan(Z).any(axis=1))):
            Z[lacking] = conditional(self._law, np.isnan(Z[lacking])).complete(Z[lacking])
        return np.asarray(Z @ self.vectors)

    def formula(self, x: Formula) -> Formula:
        used = np.flatnonzero(self.scale)
        return (x - self.centre)[used] @ (self.vectors * self.scale[:, None])[used]

    @property
    def _law(self) -> LowRankMetric:
        """Probabilistic PCA's (Tipping and Bishop 1999), by which a gap gets its expected value."""
        count = np.count_nonzero(self.scale)
        noise = max((count - self.values.sum()) / max(count - len(self.values), 1), 1e-6)
        stretch = np.sqrt(noise / self.values).clip(max=1) - 1
        return LowRankMetric(np.full(len(self.scale), noise**-0.5), self.vectors, stretch)

    @property
    def shares(self) -> Floats:
        return self.values / np.count_nonzero(self.scale)

    def transform_training(self, data: TrainingData) -> TrainingData:
        before, directions = data.moments, self.vectors * self.scale[:, None]
        schema = Schema([f"PC{at + 1}" for at in range(len(self.values))], before.schema.classes)
        means = before.means_from(self.centre) @ directions
        scatters = tuple(scatter.project(directions) for scatter in before.scatters)
        moments = replace(
            before, schema=schema, anchors=means, offsets=0 * means, scatters=scatters
        )
        return replace(
            data.with_rows(data.rows.transformed(self.transform, schema), moments), incomplete=None
        )

    def needed_inputs(self, outputs: Mask) -> Mask:
        return np.asarray(self.scale > 0)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        figures = np.column_stack([self.values, self.shares, self.shares.cumsum()]).tolist()
        records = [
            {"component": at + 1, "eigenvalue": value, "share": share, "cumulative": cumulative}
            for at, (value, share, cumulative) in enumerate(figures)
        ]
        return {"pca": records}


@dataclass(frozen=True, kw_only=True)
class PrincipalComponents(Step):
    name = "pca"
    fitted_type = Projection
    reduces = True

    pca: int | str = option(COUNT_OR_AUTO, group="steps")

    def fit(self, data: TrainingData) -> Projection:
        moments, count = data.moments, self.pca
        scale = standardizing(moments)
        if not scale.any():
            raise DiscrimError("all_constant", columns=list(moments.schema.columns))
        values, vectors = principal(moments)
        if isinstance(count, str):
            count = _chosen_count(
                InnerCV.of(data.rows, self.class_loss_weights(moments.counts)), values
            )
        elif count > moments.width:
            raise DiscrimError("more_than_columns", option="pca", most=moments.width)
        return Projection(
            centre=moments.centre,
            scale=scale,
            values=values[:count],
            vectors=vectors[:, :count].copy(),
        )

    def sentence(self) -> Message:
        return Message("report.paper_pca_auto" if self.pca == "auto" else "report.paper_pca")

    def notices(self, fitted: Projection, assumes_proportions: bool) -> list[Message]:
        return [notice("pca", count=len(fitted.values), share=fitted.shares.sum())]


def _chosen_count(trial: InnerCV, values: Floats) -> int:
    """The linear rule's best; or, if that shows nothing, enough to hold most of the variance."""
    most = max(min(len(values), max(_MOST_TRIED, 2 * len(trial.counts)), len(trial.batch) // 2), 1)

    def densities(held: Mask) -> Floats:
        moments = trial.moments(~held)
        directions = principal(moments)[1][:, :most] * standardizing(moments)[:, None]
        return nested_densities(moments, directions, trial.batch.X[held], most)

    best = trial.simplest_within_se(
        trial.score([{"pca": at + 1} for at in range(most)], trial.over_folds(densities))
    )
    (blind,) = trial.score([{}], np.zeros((1, len(trial.counts), len(trial.batch))))
    if trial.within_se(blind, best, 1.0):
        return min(int(np.searchsorted(values.cumsum(), _USUAL_SHARE * values.sum())) + 1, most)
    return int(best.options["pca"])
