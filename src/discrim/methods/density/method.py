"""Bayes' rule with any class densities: given, or estimated by kernels or by neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints
from discrim.core.moments import Moments
from discrim.core.options import COUNT, POSITIVE, choice, option
from discrim.core.priors import by_class
from discrim.core.rows import Batch, Rows
from discrim.methods.density.rules import Cloud, GivenDensityRule, KernelDensityRule, NeighborRule
from discrim.methods.method import PooledMethod, costs_option, priors_option, shrinkage_option
from discrim.rules.covariance import class_metrics, pooled_metric
from discrim.rules.rule import Rule, State, stated

# Time grows as rows × rows: ten-fold validation at the limit takes minutes.
MOST_ROWS = 200_000


@dataclass(frozen=True, kw_only=True)
class DensityState(State):
    rows: Floats
    codes: Ints
    weights: Floats
    bandwidth: float | None = None
    neighbors: int | None = None

    @property
    def held_rows(self) -> int:
        return len(self.rows)

    def sentences(self) -> list[Message]:
        return super().sentences() + stated(bandwidth=self.bandwidth, neighbors=self.neighbors)


def _by_class(density: Any, classes: Sequence[str]) -> Any:
    return density if isinstance(density, str) else by_class(density, classes, "density")


@dataclass(frozen=True, kw_only=True)
class Density(PooledMethod):
    name = "density"
    needs_all_rows = True
    probabilistic = True
    state_type = DensityState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    shrinkage: float | str = shrinkage_option(needs={"covariance": ("pooled",)})
    density: str | Sequence[Any] = option(
        choice("kernel", "neighbors", or_else=Mapping), "kernel", for_classes=_by_class
    )
    covariance: str = option(choice("pooled", "separate"), "pooled", needs={"density": ("kernel",)})
    bandwidth: float | None = option(POSITIVE, needs={"density": ("kernel",)})
    neighbors: int | None = option(COUNT, needs={"density": ("neighbors",)})

    @property
    def per_class_covariance(self) -> bool:
        return self.covariance == "separate"

    @property
    def title(self) -> Message:
        return self.variant(self.density) if isinstance(self.density, str) else super().title

    def restore(self, moments: Moments, state: DensityState) -> Rule:
        rows = Rows.of(Batch(state.rows, state.codes, state.weights), moments.schema)
        settled = replace(
            self,
            shrinkage=state.shrinkage or 0.0,
            bandwidth=state.bandwidth or self.bandwidth,
            neighbors=state.neighbors,
        )
        return settled.build(moments, rows)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        shared: dict[str, Any] = {"priors": self.class_priors(moments), "costs": self.costs}
        if not isinstance(self.density, str):
            return GivenDensityRule(moments=moments, distributions=self.density, **shared)
        assert rows is not None
        if rows.count > MOST_ROWS:
            raise DiscrimError("too_many_for_density", rows=rows.count, most=MOST_ROWS)
        batch = rows.where(lambda batch: batch.frequencies > 0).concatenate()
        X, weights = batch.X.astype(np.float64), batch.frequencies
        state: dict[str, Any] = {"rows": X, "codes": batch.codes, "weights": weights}
        if self.per_class_covariance:
            moments, metrics, notices = class_metrics(moments, rows)
        else:
            moments, pooled, state["shrinkage"], notices = pooled_metric(
                moments, rows, self.shrinkage
            )
            metrics = [pooled] * moments.n_present
        shared |= {"moments": moments, "notices": notices}
        typical_size = moments.n / moments.n_present

        if self.density == "neighbors":
            count = state["neighbors"] = self.neighbors or int(np.sqrt(typical_size)) | 1
            cloud = Cloud(
                metrics[0], moments.centre, metrics[0].whiten(X - moments.centre), weights
            )
            return NeighborRule(
                cloud=cloud,
                codes=batch.codes,
                neighbors=count,
                state=DensityState(**state),
                **shared,
            )
        # Scott's rule. In one metric the classes share a bandwidth, so that none is favoured.
        sizes = (
            moments.counts.clip(1)
            if self.per_class_covariance
            else np.full(len(moments.counts), typical_size)
        )
        bandwidths = (
            np.full(len(sizes), self.bandwidth)
            if self.bandwidth
            else sizes ** (-1 / (metrics[0].rank + 4))
        )
        if not self.per_class_covariance:
            state["bandwidth"] = float(bandwidths[0])
        clouds = {}
        for label, metric in zip(np.flatnonzero(moments.present).tolist(), metrics, strict=True):
            members, mean = batch.codes == label, moments.means[label]
            clouds[label] = Cloud(metric, mean, metric.whiten(X[members] - mean), weights[members])
        return KernelDensityRule(
            clouds=clouds, bandwidths=bandwidths, state=DensityState(**state), **shared
        )
