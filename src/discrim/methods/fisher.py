"""Fisher's rule: project on the canonical axes, and take the nearest class centroid there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import choice, option
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric
from discrim.methods.method import PooledMethod, components_option, priors_option
from discrim.rules.linear import LinearRule, nearest_mean, no_bias
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule, State

# On all its axes, Fisher's rule would only repeat the distance rule in a comparison. So it keeps
# the axes that hold this share of the discriminating power, a common rule in the textbooks.
_COMPARED_POWER = 0.7
# The pooled variance on an axis is 1, so a class whose own is below this has none.
_NO_VARIANCE = 1e-14


def _for_two_classes(threshold: str, classes: Sequence[str]) -> str:
    if len(classes) > 2:
        raise DiscrimError("two_classes_only", option="threshold", count=len(classes))
    return threshold


@dataclass(frozen=True, kw_only=True)
class Fisher(PooledMethod[State]):
    """The rule of least distance on the first canonical axes.

    For two classes, `threshold` says where the one axis is cut. `spread` says whether distances on
    the axes are in the pooled covariance or in each class's own. `weighting` says whether the
    between-class scatter weights the classes by their sizes or equally.
    """

    name = "fisher"
    needs_all_rows = False
    fits_from_moments = True
    exportable = True
    complexity = 30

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
        pooled = self.pooled_metric(moments, rows)
        moments = pooled.moments
        weights = moments.counts if self.weighting == "size" else np.ones(len(moments.counts))
        axes = canonical_axes(moments, pooled.metric, weights).keep(self.components)
        common: dict[str, Any] = {
            "moments": moments,
            "bias": self._bias(moments, axes),
            "axes": axes,
            "notices": pooled.notices,
            "state": State(shrinkage=pooled.shrinkage),
        }
        if self.spread == "pooled":
            return LinearRule(metric=DenseMetric(axes.coefficients), **common)
        metrics = [
            DenseMetric(axes.coefficients @ _class_whitening(moments, axes, label))
            for label in np.flatnonzero(moments.present).tolist()
        ]
        return QuadraticRule(metrics=metrics, **common)

    def restore(self, moments: Moments, state: State) -> Rule:
        # The rule is a function of the moments and the amount alone, so it is simply built again.
        return self.with_shrinkage_of(state).build(moments, None)

    def closed_form(self, rule: Rule) -> Rule | None:
        # On all its axes, Fisher's rule ranks the classes as the pooled distance does. The other
        # thresholds move with each row that is left out.
        all_axes = self.components is None or self.components >= rule.n_classes - 1
        fixed_threshold = self.threshold in ("midpoint", "prior")
        if not isinstance(rule, LinearRule) or rule.state.regularized:
            return None
        if not (all_axes and fixed_threshold):
            return None
        return replace(nearest_mean(rule.moments), bias=rule.bias)

    def _bias(self, moments: Moments, axes: Axes) -> Floats:
        """Return what each class adds to −d²/2 to place the threshold, shape (n_classes,)."""
        if self.threshold == "prior":
            return log(self.class_priors(moments))
        bias = no_bias(moments)
        if self.threshold != "midpoint" and axes.count:
            first, second = axes.centroids[:, 0]
            midpoint = (first + second) / 2
            bias[0] = (first - second) * (midpoint - self._weighted_threshold(moments, axes))
        return bias

    def _weighted_threshold(self, moments: Moments, axes: Axes) -> float:
        """Return the weighted mean of the two centroids on the one axis."""
        weights = moments.counts
        if self.threshold == "spread-weighted":
            # Each centroid is weighted by the other class's deviation, that is, by 1/its own.
            weights = np.array([_class_whitening(moments, axes, label)[0, 0] for label in (0, 1)])
        return float(weights @ axes.centroids[:, 0] / weights.sum())

    @classmethod
    def compared_settings(cls) -> dict[str, Mapping[str, Any]]:
        return {cls.name: {"components": _COMPARED_POWER}}

    def sentences(self, rule: Rule) -> list[Message]:
        if rule.axes is None:
            return rule.state.sentences()
        sentences = rule.state.sentences()
        if rule.n_classes > 2 and self.weighting == "equal":
            sentences.append(Message("report.paper_weighting_equal"))
        if rule.n_classes == 2 and self.spread == "pooled":
            return [*sentences, Message(f"report.paper_threshold_{self.threshold}")]
        return [*sentences, Message(f"report.paper_axes_{self.spread}", {"count": rule.axes.count})]


def _class_whitening(moments: Moments, axes: Axes, label: int) -> Floats:
    """Return what whitens one class's own covariance on the axes, shape (n_axes, n_axes)."""
    scatter = moments.scatters[label].project(axes.coefficients)
    dof = moments.counts[label] - 1
    inverse_root = scatter.inverse_root
    if dof < axes.count or inverse_root is None or (scatter.diagonal < _NO_VARIANCE * dof).any():
        raise DiscrimError("no_class_spread", label=moments.schema.classes[label])
    return np.asarray(inverse_root * np.sqrt(dof))
