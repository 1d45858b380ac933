"""The scoring kernel for rows on a device: a linear or quadratic rule, in the array API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from discrim.core.arrays import Floats, Labels, spans
from discrim.core.canonical import Axes
from discrim.core.kernels.device import DeviceRows, to_host
from discrim.core.rows import not_finite
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules.linear import LinearRule
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule

Block = Callable[[Any], Any]  # From a block of rows to results, with the rows first.


def has_device_kernel(rule: Rule) -> bool:
    return type(rule) in (LinearRule, QuadraticRule)


def rule_for(rule: Rule, X: Any) -> Rule:
    """What scores these rows where they lie."""
    return cast(Rule, DeviceRule(rule, X)) if isinstance(X, DeviceRows) else rule


@dataclass(frozen=True)
class DeviceRule:
    """What the estimators ask of a `Rule`, with results on the rows' device."""

    rule: Any
    like: DeviceRows

    def scores(self, X: DeviceRows) -> Any:
        return self._over(X, self._scores()).T

    def distances(self, X: DeviceRows) -> Any:
        return self._over(X, self._distances())

    def generalized_distances(self, X: DeviceRows) -> Any:
        return self.distances(X) - 2 * self._put(self.rule.bias)

    def log_posterior(self, X: DeviceRows) -> Any:
        return self._over(X, self._scores(), self._normalized)

    def posterior(self, X: DeviceRows) -> Any:
        return self._over(X, self._scores(), self._normalized, self._xp.exp)

    def decision(self, X: DeviceRows) -> Any:
        merits = self._over(X, self._scores(), self._merits)
        return merits[:, 1] - merits[:, 0] if self.rule.n_classes == 2 else merits

    def predict(self, X: DeviceRows, labels: Labels) -> Any:
        xp = self._xp

        def first_best(merits: Any) -> Any:
            near = merits >= xp.max(merits, axis=1, keepdims=True) - self.rule.tie
            return xp.argmax(xp.astype(near, xp.int8), axis=1)

        codes, placed = self._over(X, self._scores(), self._merits, first_best), self._put(labels)
        return labels.take(to_host(codes)) if placed is labels else xp.take(placed, codes)

    def project(self, X: DeviceRows, axes: Axes) -> Any:
        return self._over(X, self._affine(axes.centre, axes.coefficients, axes.shift))

    def textbook_function(self, X: DeviceRows) -> Any:
        origin = self.rule.moments.centre[None]
        shift = (
            self.rule.textbook_function(origin)
            - np.subtract(*self.rule.distances(origin)[0, ::-1]) / 2
        )
        distances = self.distances(X)
        return (distances[:, 1] - distances[:, 0]) / 2 + float(shift[0])

    @property
    def _xp(self) -> Any:
        return self.like.device.xp

    def _put(self, values: Any) -> Any:
        return self.like.device.put(values)

    def _affine(self, origin: Floats, slopes: Floats, constants: Floats) -> Block:
        origin, slopes, constants = map(self._put, (origin, slopes, np.asarray(constants)))
        return lambda block: (block - origin) @ slopes + constants

    def _linear(self, bias: Floats) -> Block:
        moments = self.rule.moments
        slopes, constants = self.rule.linear_form(moments.centred_means)
        return self._affine(moments.centre, slopes.T, constants + bias)

    def _scores(self) -> Block:
        if isinstance(self.rule, LinearRule):
            return self._linear(self.rule.bias)
        distances, bias = self._distances(), self._put(self.rule.bias)
        return lambda block: bias - distances(block) / 2

    def _distances(self) -> Block:
        xp, moments = self._xp, self.rule.moments
        absent = np.where(moments.present, 0.0, np.inf)
        if isinstance(self.rule, LinearRule):
            length, scores = self._length(self.rule.metric, moments.centre), self._linear(-absent)
            return lambda block: xp.clip(length(block)[:, None] - 2 * scores(block), min=0.0)
        metrics = [self.rule.metrics[at] for at in (moments.present.cumsum() - 1).clip(0)]
        lengths, padding = list(map(self._length, metrics, moments.means)), self._put(absent)
        return lambda block: xp.stack([each(block) for each in lengths], axis=1) + padding

    def _length(self, metric: Metric, origin: Floats) -> Block:
        """The squared distance from `origin`."""
        xp, centre = self._xp, self._put(origin)
        if isinstance(metric, DenseMetric):
            matrix = self._put(metric.matrix)
            return lambda block: xp.sum(((block - centre) @ matrix) ** 2, axis=1)
        scale, vectors, stretch = map(self._put, (metric.scale, metric.vectors, metric.stretch))

        def of_block(block: Any) -> Any:
            scaled = (block - centre) * scale
            return xp.sum((scaled + (scaled @ vectors * stretch) @ vectors.T) ** 2, axis=1)

        return of_block

    def _normalized(self, scores: Any) -> Any:
        xp = self._xp
        shifted = scores - xp.max(scores, axis=1, keepdims=True)
        return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))

    def _merits(self, scores: Any) -> Any:
        if self.rule.costs is None:
            return scores
        expected = self._xp.exp(self._normalized(scores)) @ self._put(self.rule.costs)
        return -self._xp.log(self._xp.clip(expected, min=1e-320))

    def _over(self, X: DeviceRows, first: Block, *further: Block) -> Any:
        xp, results, checks = self._xp, [], []
        for span in spans(0, len(X), X.block_size(X.shape[1] + self.rule.n_classes)) or [
            slice(0, 0)
        ]:
            with np.errstate(invalid="ignore", over="ignore"):
                found = first(X[span].doubles())
                checks.append(xp.all(xp.any(xp.isfinite(found), axis=1)) & ~xp.any(xp.isnan(found)))
                for work in further:
                    found = work(found)
            results.append(found)
        if not xp.all(xp.stack(checks)):
            raise not_finite(X, self.rule.moments.schema.columns)  # type: ignore[arg-type]
        return xp.concat(results)
