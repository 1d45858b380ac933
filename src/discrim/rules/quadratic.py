"""Rules with a metric for each class, whose boundaries are quadrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.decisions import TIE, first_best, log
from discrim.core.formula import Formula, joined
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules.covariance import class_metrics
from discrim.rules.leave_one_out import Removal
from discrim.rules.rule import Polynomial, Rule

_STACKED_ROWS = 384
_SINGLE_ROUNDING = 2.0**-24
Panels = list[tuple[slice, Floats]]


@dataclass(frozen=True, kw_only=True)
class QuadraticRule(Rule):
    """Score = −d_j²/2 + bias_j."""

    metrics: Sequence[Metric]  # One for each class that has rows.
    bias: Floats

    @lazy
    def _panels(self) -> Panels | None:
        """The metrics cut into panels and stacked, for few large products with [1, x − centre].

        A panel of a triangular metric ends in zeros; leaving them off nearly halves the work.
        """
        matrices = [metric.matrix for metric in self.metrics if isinstance(metric, DenseMetric)]
        means = self.moments.centred_means[self.moments.present]
        if len(matrices) < len(self.metrics):
            return None
        shifts = np.array([-mean @ matrix for mean, matrix in zip(means, matrices, strict=True)])
        if np.abs(shifts).max(initial=0.0) > 1e4:  # Too remote to share an origin.
            return None
        rank = shifts.shape[1]
        size = -(-rank // max(min(rank // 12, 24), 1)) or 1
        panels = []
        for classes in spans(0, len(matrices), max(_STACKED_ROWS // min(size, max(rank, 1)), 1)):
            for outputs in spans(0, rank, size):
                stacked = np.array([matrix[:, outputs].T for matrix in matrices[classes]])
                depth = np.flatnonzero(stacked.any(axis=(0, 1))).max(initial=0) + 1
                panel = np.concatenate(
                    [shifts[classes, outputs, None], stacked[:, :, :depth]], axis=2
                )
                panels.append((classes, panel.reshape(-1, depth + 1)))
        return panels

    @lazy
    def block_size(self) -> int:
        width = max(self.moments.width, 1)
        stacked = min(self.n_classes * min(width, 16), _STACKED_ROWS)
        return min(
            max((1 << 19) // (width + stacked + self.n_classes), 1024), max((1 << 21) // width, 8)
        )

    def _centred(self, block: Floats, precision: type[np.floating[Any]]) -> Floats:
        centred = np.empty((self.moments.width + 1, len(block)), precision)
        centred[0] = 1.0
        np.subtract(block.T, self.moments.centre[:, None], out=centred[1:])
        return centred

    def _summed(self, panels: Panels, centred: Floats) -> Floats:
        distances = np.zeros((len(self.metrics), centred.shape[1]))
        for classes, panel in panels:
            count = classes.stop - classes.start
            whitened = (panel @ centred[: panel.shape[1]]).reshape(count, len(panel) // count, -1)
            distances[classes] += np.einsum("kpb,kpb->kb", whitened, whitened)
        return distances

    @lazy
    def _screen(self) -> tuple[Panels, Floats, float] | None:
        """Single-precision panels, weights for the squares of [1, x − centre], and an error rate.

        A whitened row is off by at most that rate times its weighted length (Cauchy-Schwarz).
        """
        moments = self.moments
        if self._panels is None or self.costs is not None or not moments.present.all():
            return None
        spreads = np.concatenate([[1.0], moments.within.scale / np.sqrt(moments.n)])
        squares = np.zeros(self.n_classes)
        for classes, panel in self._panels:
            scaled = np.square(panel * spreads[: panel.shape[1]])
            squares[classes] += scaled.reshape(classes.stop - classes.start, -1).sum(axis=1)
        rate = (moments.width + 4) * _SINGLE_ROUNDING * float(np.sqrt(squares.max()))
        if moments.width < 8 or rate * moments.width > 4 or np.abs(np.log10(spreads)).max() > 12:
            return None
        single = [(classes, panel.astype(np.float32)) for classes, panel in self._panels]
        return single, (spreads**-2).astype(np.float32), rate

    def block_classes(self, block: Floats) -> Ints:
        """Single precision is twice as fast. Rows it cannot be sure of are done in double."""
        if len(block) < 256 or self._screen is None:
            return super().block_classes(block)
        panels, weights, rate = self._screen
        centred = self._centred(block, np.float32)
        distances = self._summed(panels, centred)
        drift = rate * np.sqrt(weights @ np.square(centred, out=centred))
        # Twice the drift covers the squaring and the summing, which round less than the products.
        errors = 2 * drift * (np.sqrt(distances) + drift) + TIE
        scores = self.scores_at(distances)
        rivals = (scores + errors >= (scores - errors).max(axis=0)).sum(axis=0)
        unsure = (rivals != 1) | ~np.isfinite(errors.sum(axis=0))
        classes = first_best(scores)
        if unsure.any():
            classes[unsure] = super().block_classes(block[unsure])
        return classes

    def block_distances(self, block: Floats) -> Floats:
        moments, present = self.moments, self.moments.present
        if self._panels is None:
            distances = np.empty((len(self.metrics), len(block)))
            for at, label in enumerate(np.flatnonzero(present)):
                residuals = block - moments.anchors[label] - moments.offsets[label]
                whitened = self.metrics[at].whiten(residuals)
                distances[at] = np.einsum("ij,ij->i", whitened, whitened)
        else:
            centred = self._centred(block, np.float64)
            # The panels may stop short of a last column that was left out.
            distances = self._summed(
                self._panels, centred if self.metrics[0].rank == moments.width else finite(centred)
            )
        finite(distances)
        if present.all():
            return distances
        padded = np.full((self.n_classes, len(block)), np.inf)
        padded[present] = distances
        return padded

    def block_scores(self, block: Floats) -> Floats:
        return self.scores_at(self.block_distances(block))

    def scores_at(self, distances: Floats) -> Floats:
        scores = distances * -0.5
        scores += self.bias[:, None]
        return scores

    def formula(self, x: Formula) -> Formula:
        return self.distance_formula(x) * -0.5 + self.bias

    def distance_formula(self, x: Formula) -> Formula:
        present = self.moments.present
        pairs = zip(self.moments.means[present], self.metrics, strict=True)
        distances = joined([(x - mean).squared_length(metric) for mean, metric in pairs])
        return distances[(present.cumsum() - 1).clip(0)] - log(1.0 * present)

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self.block_distances(block)
        log_dets = self.metrics[1].log_det - self.metrics[0].log_det
        return np.asarray((second - first + log_dets * self.probabilistic) / 2)

    def generalized_distances(self, X: Floats) -> Floats:
        return np.asarray(self.distances(X) - 2 * self.bias)

    @property
    def degree(self) -> int | None:
        return None if self.axes else 2

    def polynomial(self, origin: Floats | None = None) -> Polynomial | None:
        if not self.degree:
            return None
        identity = np.eye(self.moments.width)
        inverses = np.array([metric.directions(metric.whiten(identity)) for metric in self.metrics])
        means = self.moments.means if origin is None else self.moments.means_from(origin)
        means = means[self.moments.present]
        slopes = np.einsum("kij,kj->ki", inverses, means)
        constants = self.bias[self.moments.present] - 0.5 * (slopes * means).sum(axis=1)
        return Polynomial(-0.5 * inverses, slopes, constants)

    @property
    def class_metrics(self) -> Sequence[Metric] | None:
        return None if self.axes else self.metrics

    @property
    def normal_laws(self) -> tuple[Sequence[Metric], Floats] | None:
        return None if self.axes else (self.metrics, self.bias)

    def in_plane(self, plane: Moments) -> Rule | None:
        metrics = class_metrics(plane, None)[1]
        bias = class_bias(plane, metrics, self.priors)
        return QuadraticRule(
            moments=plane, metrics=metrics, bias=bias, priors=self.priors, costs=self.costs
        )

    @property
    def closed_form(self) -> Rule | None:
        return None if self.axes or self.state.regularized else self

    def without_row(
        self, distances: Floats, codes: Ints, weights: Floats
    ) -> tuple[Floats, Mask, Mask]:
        sizes, rank = self.moments.counts[codes], self.metrics[0].rank
        removal = Removal(distances, codes, weights, sizes, rank, (sizes - 1).clip(1e-300))
        log_det_change = np.log(removal.remainder) - rank * np.log(removal.shrink)
        distances[removal.cells] = (
            removal.shrink * removal.own_distance + log_det_change * self.probabilistic
        )
        return self.scores_at(distances), removal.unfitted, removal.delicate


def class_bias(moments: Moments, metrics: Sequence[Metric], priors: Floats | None) -> Floats:
    """ln prior − ln det / 2 for Bayes' rule, and nothing for a rule of distances."""
    if priors is None:
        return log(moments.present.astype(np.float64))
    bias = log(priors)
    bias[moments.present] -= [0.5 * metric.log_det for metric in metrics]
    return bias
