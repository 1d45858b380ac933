"""Fisher's rule: project on the canonical axes, then classify by distance there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import choice, option
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric
from discrim.methods.method import PooledMethod, components_option, priors_option
from discrim.rules.linear import LinearRule, nearest_mean
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule, State


@dataclass(frozen=True, kw_only=True)
class _FisherRule(LinearRule):
    fixed_cut: bool  # Whether it keeps every axis, and a threshold that no one row moves.

    @lazy
    def closed_form(self) -> Rule | None:
        """On all its axes, Fisher's rule ranks the classes as the pooled distance does."""
        if self.state.regularized or not self.fixed_cut:
            return None
        return replace(nearest_mean(self.moments), bias=self.bias)


def _for_two_classes(threshold: str, classes: Sequence[str]) -> str:
    if len(classes) > 2:
        raise DiscrimError("two_classes_only", option="threshold", count=len(classes))
    return threshold


@dataclass(frozen=True, kw_only=True)
class Fisher(PooledMethod):
    name = "fisher"
    fits_from_moments = True

    priors: Floats | None = priors_option(needs={"threshold": ("prior",)})
    components: float | None = components_option()
    threshold: str = option(
        choice("midpoint", "size-weighted", "spread-weighted", "prior"),
        "midpoint",
        needs={"spread": ("pooled",)},
        for_classes=_for_two_classes,
    )
    spread: str = option(choice("pooled", "separate"), "pooled")
    weighting: str = option(choice("size", "equal"), "size")

    @property
    def per_class_covariance(self) -> bool:
        return self.spread == "separate" or self.threshold == "spread-weighted"

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        moments, metric, amount, notices = self.pooled_metric(moments, rows)
        weights = moments.counts if self.weighting == "size" else np.ones(len(moments.counts))
        axes = canonical_axes(moments, metric, weights).keep(self.components)
        bias = log(moments.present.astype(np.float64))
        shared: dict[str, Any] = {
            "moments": moments,
            "axes": axes,
            "notices": notices,
            "state": State(shrinkage=amount),
        }
        if self.spread == "separate":
            metrics = [
                DenseMetric(axes.coefficients @ _own_whitener(moments, axes, label))
                for label in np.flatnonzero(moments.present).tolist()
            ]
            return QuadraticRule(metrics=metrics, bias=bias, **shared)
        if self.threshold == "prior":
            bias = log(self.class_priors(moments))
        elif self.threshold != "midpoint" and axes.count:
            first, second = axes.centroids[:, 0]
            bias[0] = (first - second) * ((first + second) / 2 - self._cut(moments, axes))
        all_axes = self.components is None or self.components >= len(moments.counts) - 1
        fixed_cut = all_axes and self.threshold in ("midpoint", "prior")
        metric = DenseMetric(axes.coefficients)
        return _FisherRule(metric=metric, bias=bias, fixed_cut=fixed_cut, **shared)

    def sentences(self, rule: Rule) -> list[Message]:
        axes = [Message("report.paper_axes", {"count": rule.axes.count})] if rule.axes else []
        return axes + rule.state.sentences()

    def _cut(self, moments: Moments, axes: Axes) -> float:
        weights = moments.counts
        if self.threshold == "spread-weighted":
            # Each mean is weighted by the other class's deviation, that is, by 1/its own.
            weights = np.array([_own_whitener(moments, axes, label)[0, 0] for label in (0, 1)])
        return float(weights @ axes.centroids[:, 0] / weights.sum())


def _own_whitener(moments: Moments, axes: Axes, label: int) -> Floats:
    """What whitens one class's own covariance on the axes."""
    scatter, dof = moments.scatters[label].project(axes.coefficients), moments.counts[label] - 1
    inverse = scatter.inverse_root
    if dof < axes.count or inverse is None or (scatter.diagonal < 1e-14 * dof).any():
        raise DiscrimError("no_class_spread", label=moments.schema.classes[label])
    return np.asarray(inverse * np.sqrt(dof))
