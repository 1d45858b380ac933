"""Scoring rows that lie on a GPU or another array-API device, by evaluating the rule's formula."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from discrim.core.arrays import Labels, spans
from discrim.core.canonical import Axes
from discrim.core.formula import HUGE, Formula
from discrim.core.host import to_host
from discrim.core.kernels.device import Device, DeviceRows
from discrim.core.rows import not_finite_error
from discrim.rules.rule import Rule

Array = Any  # An array of the device's own library.

# The least expected cost whose logarithm is taken, as in `decisions.merits`.
_LEAST_COST = 1e-320
# The array API's names for the operations of a formula that are a single call of it.
_FUNCTIONS = {"at_most": "less_equal", "absolute": "abs", "is_gap": "isnan"}


def can_score_on_device(rule: Rule) -> bool:
    return rule.formula(_input(rule.moments.width)) is not None


def rule_for(rule: Rule, X: Any) -> Rule:
    """Return what scores these rows where they lie: the rule itself, unless on a device."""
    if isinstance(X, DeviceRows):
        return cast(Rule, DeviceRule(rule))
    return rule


@dataclass(frozen=True)
class DeviceRule:
    """The methods of a `Rule` that estimators call, with results on the rows' own device."""

    rule: Rule

    def scores(self, X: DeviceRows) -> Array:
        return self._evaluate(X, self._scores).T

    def distances(self, X: DeviceRows) -> Array:
        return self._evaluate(X, self.rule.distance_formula)

    def generalized_distances(self, X: DeviceRows) -> Array:
        return self.distances(X) - 2 * X.device.put(self.rule.score_bias)

    def log_posterior(self, X: DeviceRows) -> Array:
        def normalized(scores: Formula) -> Formula:
            shifted = scores - scores.max()
            return shifted - shifted.exp().sum().log()

        return self._evaluate(X, self._scores, normalized)

    def posterior(self, X: DeviceRows) -> Array:
        return self._evaluate(X, self._scores, Formula.posterior)

    def decision(self, X: DeviceRows) -> Array:
        merits = self._evaluate(X, self._scores, self._merits)
        return merits[:, 1] - merits[:, 0] if self.rule.n_classes == 2 else merits

    def predict(self, X: DeviceRows, labels: Labels) -> Array:
        def best(scores: Formula) -> Formula:
            return self._merits(scores).first_best(self.rule.tie)

        codes = self._evaluate(X, self._scores, best)[:, 0]
        if not X.device.computes_with(labels.dtype):  # Text, for example.
            return labels.take(to_host(codes))
        return X.device.xp.take(X.device.put(labels), codes)

    def project(self, X: DeviceRows, axes: Axes) -> Array:
        return self._evaluate(X, lambda x: (x - axes.centre) @ axes.coefficients + axes.shift)

    def textbook_function(self, X: DeviceRows) -> Array:
        # W(x) is half the difference of two distances, plus a constant that any one row shows.
        centre = self.rule.moments.centre[None]
        first, second = self.rule.distances(centre)[0]
        constant = float(self.rule.textbook_function(centre)[0] - (second - first) / 2)
        distances = self.distances(X)
        return (distances[:, 1] - distances[:, 0]) / 2 + constant

    def _scores(self, x: Formula) -> Formula:
        scores = self.rule.formula(x)
        assert scores is not None
        return scores

    def _merits(self, scores: Formula) -> Formula:
        if self.rule.costs is None:
            return scores
        return (scores.posterior() @ self.rule.costs).floored_log(_LEAST_COST) * -1

    def _evaluate(
        self,
        X: DeviceRows,
        measure: Callable[[Formula], Formula],
        finish: Callable[[Formula], Formula] = lambda measured: measured,
    ) -> Array:
        """Return `finish(measure(rows))`, a block at a time, with the rows first.

        Rows with NaN or infinity are found between the two, and refused at the end, so that the
        device is waited for only once.
        """
        xp = X.device.xp
        measured = measure(_input(X.shape[1]))
        first_stage = _DeviceFormula(measured, X.device)
        second_stage = _DeviceFormula(finish(_input(measured.width)), X.device)
        blocks = spans(0, len(X), X.block_size(X.shape[1] + self.rule.n_classes))
        results = []
        checks = []
        for block in blocks or [slice(0, 0)]:
            with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
                values = first_stage.run(X[block].doubles())
                # A class without rows is infinitely far, but some class of each row must not be.
                checks.append(xp.all(xp.any(xp.isfinite(values), axis=1)))
                checks.append(~xp.any(xp.isnan(values)))
                results.append(second_stage.run(values))
        if not xp.all(xp.stack(checks)):
            raise not_finite_error(X, self.rule.moments.schema.columns)  # type: ignore[arg-type]
        return xp.concat(results)


def _input(width: int) -> Formula:
    return Formula("input", [], width)


class _DeviceFormula:
    """A formula whose constants are on a device, ready to be run on block after block."""

    def __init__(self, formula: Formula, device: Device) -> None:
        self._formula = formula
        self._device = device
        self._uses: Counter[Formula] = Counter()
        self._data: dict[Formula, Array] = {}
        self._prepare(formula)

    def _prepare(self, node: Formula) -> None:
        """Count each node's uses, and copy its arrays to the device."""
        self._uses[node] += 1
        if self._uses[node] > 1:
            return
        data = node.data
        if node.operation == "constant":
            data = np.where(np.abs(data) < HUGE, data, np.copysign(np.inf, data))
        self._data[node] = self._device.put(data)
        for operand in node.operands:
            self._prepare(operand)

    def run(self, block: Array) -> Array:
        return self._value(self._formula, block, {})

    def _value(self, node: Formula, block: Array, kept: dict[Formula, Array]) -> Array:
        """Return a node's value. Only one that is used again is kept, which bounds the memory."""
        if node.operation == "input":
            return block
        if node in kept:
            return kept[node]
        operands = [self._value(operand, block, kept) for operand in node.operands]
        value = self._apply(node.operation, operands, self._data[node])
        if self._uses[node] > 1:
            kept[node] = value
        return value

    def _apply(self, operation: str, operands: list[Array], data: Array) -> Array:
        xp = self._device.xp
        match operation:
            case "constant":
                return data
            case "product":
                return operands[0] @ data
            case "take":
                return xp.take(operands[0], data, axis=1)
            case "join":
                return xp.concat(operands, axis=1)
            case "sum" | "max":
                return getattr(xp, operation)(operands[0], axis=1, keepdims=True)
            case "first":
                return xp.argmax(xp.astype(operands[0], xp.int8), axis=1, keepdims=True)
            case "indicator":
                return xp.astype(xp.astype(operands[0], xp.float64) == operands[1], xp.float64)
        return getattr(xp, _FUNCTIONS.get(operation, operation))(*operands)
