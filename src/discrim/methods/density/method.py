"""Bayes' rule with any class densities: given, or estimated by kernels or by neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints
from discrim.core.moments import Moments
from discrim.core.options import COUNT, POSITIVE, choice, option
from discrim.core.priors import by_class
from discrim.core.rows import Batch, Rows
from discrim.core.whitening import Metric
from discrim.methods.density.rules import (
    GivenDensityRule,
    KernelDensityRule,
    NeighborRule,
    WhitenedRows,
)
from discrim.methods.method import PooledMethod, costs_option, priors_option, shrinkage_option
from discrim.rules.covariance import class_metrics
from discrim.rules.rule import Rule, State, sentences_stating
from discrim.tuning.shrinkage import tuned_pooled_metric

# Time grows as the square of the rows. At the first limit, ten-fold validation takes minutes; the
# second keeps a whole comparison within minutes.
MOST_ROWS = 200_000
_MOST_COMPARED_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class DensityState(State):
    """The training rows themselves, and the settings that were taken."""

    rows: Floats  # (n_samples, n_features)
    codes: Ints  # (n_samples,)
    weights: Floats  # (n_samples,)
    bandwidth: float | None = None  # None also where each class has its own.
    neighbors: int | None = None

    @property
    def held_rows(self) -> int:
        return len(self.rows)

    def sentences(self) -> list[Message]:
        settings = sentences_stating(bandwidth=self.bandwidth, neighbors=self.neighbors)
        return super().sentences() + settings


def _in_class_order(density: Any, classes: Sequence[str]) -> Any:
    return density if isinstance(density, str) else by_class(density, classes, "density")


@dataclass(frozen=True, kw_only=True)
class Density(PooledMethod[DensityState]):
    """The rule whose score is ln prior + ln density, with distances in the Mahalanobis metric."""

    name = "density"
    probabilistic = True
    complexity = 90

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    shrinkage: float | str = shrinkage_option(needs={"covariance": ("pooled",)})
    # A word, or from Python a distribution for each class.
    density: str | Sequence[Any] = option(
        choice("kernel", "neighbors", or_else=Mapping), "kernel", for_classes=_in_class_order
    )
    covariance: str = option(
        choice("pooled", "separate"), "pooled", needs={"density": ("kernel",)}, shared=True
    )
    bandwidth: float | None = option(POSITIVE, needs={"density": ("kernel",)})
    neighbors: int | None = option(COUNT, needs={"density": ("neighbors",)})

    @property
    def per_class_covariance(self) -> bool:
        return self.covariance == "separate"

    @property
    def title(self) -> Message:
        if isinstance(self.density, str):
            return self.variant_title(self.density)
        return super().title

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        n_rows = round(moments.n)
        if self.neighbors and self.neighbors > n_rows:
            raise DiscrimError(
                "too_many_neighbors", option="neighbors", count=self.neighbors, rows=n_rows
            )
        return self._rule(moments, rows)

    def _rule(self, moments: Moments, rows: Rows | None) -> Rule:
        priors = self.class_priors(moments)
        if not isinstance(self.density, str):
            return GivenDensityRule(
                moments=moments, priors=priors, costs=self.costs, distributions=self.density
            )
        rows = self.required_rows(rows)
        if rows.count > MOST_ROWS:
            raise DiscrimError("too_many_for_density", rows=rows.count, most=MOST_ROWS)
        batch = self.training_batch(rows)
        state = DensityState(
            rows=batch.X.astype(np.float64), codes=batch.codes, weights=batch.frequencies
        )
        if self.per_class_covariance:
            moments, metrics, notices = class_metrics(moments, rows)
        else:
            # The shrinkage is chosen by the class sizes alone, whatever the priors and costs.
            pooled = tuned_pooled_metric(moments, rows, self.shrinkage, moments.counts)
            moments, metric, shrinkage, notices = pooled
            metrics = [metric] * moments.n_present
            state = replace(state, shrinkage=shrinkage)
        if self.density == "neighbors":
            rule = self._neighbor_rule(moments, metrics[0], state)
        else:
            rule = self._kernel_rule(moments, metrics, state)
        return replace(rule, priors=priors, costs=self.costs, notices=notices)

    def restore(self, moments: Moments, state: DensityState) -> Rule:
        # The state holds the rows, so the rule is built again from them, with nothing to choose.
        rows = Rows.of(Batch(state.rows, state.codes, state.weights), moments.schema)
        fixed = replace(
            self,
            shrinkage=state.shrinkage or 0.0,
            bandwidth=state.bandwidth or self.bandwidth,
            neighbors=state.neighbors,
        )
        return fixed._rule(moments, rows)

    def sentences(self, rule: Rule) -> list[Message]:
        if not self.per_class_covariance:
            return super().sentences(rule)
        return [Message("report.paper_own_kernels"), *sentences_stating(bandwidth=self.bandwidth)]

    def _neighbor_rule(self, moments: Moments, metric: Metric, state: DensityState) -> Rule:
        # The usual rule of thumb is the square root of the class size, made odd to avoid ties.
        neighbors = self.neighbors or int(np.sqrt(moments.n / moments.n_present)) | 1
        return NeighborRule(
            moments=moments,
            training=WhitenedRows.of(state.rows, state.weights, metric, moments.centre),
            codes=state.codes,
            neighbors=neighbors,
            state=replace(state, neighbors=neighbors),
        )

    def _kernel_rule(
        self, moments: Moments, metrics: Sequence[Metric], state: DensityState
    ) -> Rule:
        bandwidths = self._bandwidths(moments, metrics[0].rank)
        if not self.per_class_covariance:
            state = replace(state, bandwidth=float(bandwidths[0]))
        training = {}
        for label, metric in zip(np.flatnonzero(moments.present).tolist(), metrics, strict=True):
            members = state.codes == label
            training[label] = WhitenedRows.of(
                state.rows[members], state.weights[members], metric, moments.means[label]
            )
        return KernelDensityRule(
            moments=moments, training=training, bandwidths=bandwidths, state=state
        )

    def _bandwidths(self, moments: Moments, rank: int) -> Floats:
        """Return each class's bandwidth, shape (n_classes,): the one given, or Scott's."""
        n_classes = len(moments.counts)
        if self.bandwidth:
            return np.full(n_classes, self.bandwidth)
        if self.per_class_covariance:
            sizes = moments.counts.clip(1)
        else:
            # In one metric the classes share a bandwidth, so that none is favoured.
            sizes = np.full(n_classes, moments.n / moments.n_present)
        return np.asarray(sizes ** (-1 / (rank + 4)))

    @classmethod
    def check_comparable(cls, n_rows: int) -> None:
        if n_rows > _MOST_COMPARED_ROWS:
            raise DiscrimError("too_many_for_density", rows=n_rows, most=_MOST_COMPARED_ROWS)

    @classmethod
    def auto_variants(cls, seed: int) -> Sequence[Self]:
        # Kernel Fisher covers the same curved boundaries, without keeping every training row.
        return []
