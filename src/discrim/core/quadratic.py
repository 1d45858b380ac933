"""Rules with a metric for each class, whose boundaries are quadrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.core.arrays import Floats, spans
from discrim.core.rule import Rule, finite
from discrim.core.whitening import DenseMetric, Metric

_STACKED_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class QuadraticRule(Rule):
    """Score = −d_j²/2 + bias_j."""

    metrics: Sequence[Metric]  # One for each class that has rows.
    bias: Floats

    @cached_property
    def _panels(self) -> list[tuple[slice, Floats]] | None:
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
        size = max(-(-rank // 8), 16)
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

    @cached_property
    def block_size(self) -> int:
        width = max(self.moments.width, 1)
        stacked = min(self.n_classes * min(width, 16), _STACKED_ROWS)
        return min(
            max((1 << 16) // (width + stacked + self.n_classes), 384), max((1 << 21) // width, 8)
        )

    def block_distances(self, block: Floats) -> Floats:
        moments, present = self.moments, self.moments.present
        distances = np.zeros((len(self.metrics), len(block)))
        if self._panels is None:
            for at, label in enumerate(np.flatnonzero(present)):
                whitened = self.metrics[at].whiten(
                    block - moments.anchors[label] - moments.offsets[label]
                )
                distances[at] = np.einsum("ij,ij->i", whitened, whitened)
        else:
            centred = np.empty((moments.width + 1, len(block)))
            centred[0] = 1.0
            np.subtract(block.T, moments.centre[:, None], out=centred[1:])
            finite(centred)
            for classes, panel in self._panels:
                count = classes.stop - classes.start
                whitened = (panel @ centred[: panel.shape[1]]).reshape(
                    count, len(panel) // count, -1
                )
                distances[classes] += np.einsum("kpb,kpb->kb", whitened, whitened)
        finite(distances)
        if present.all():
            return distances
        padded = np.full((self.n_classes, len(block)), np.inf)
        padded[present] = distances
        return padded

    def block_scores(self, block: Floats) -> Floats:
        scores = self.block_distances(block)
        scores *= -0.5
        scores += self.bias[:, None]
        return scores

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self.block_distances(block)
        log_dets = self.metrics[1].log_det - self.metrics[0].log_det
        return np.asarray((second - first + log_dets * self.probabilistic) / 2)

    def functions(self) -> tuple[Floats, Floats, Floats]:
        """A_j, b_j and c_j of each class's score x'A_j x + b_j'x + c_j."""
        identity = np.eye(self.moments.width)
        inverses = np.array([metric.directions(metric.whiten(identity)) for metric in self.metrics])
        means = self.moments.means[self.moments.present]
        slopes = np.einsum("kij,kj->ki", inverses, means)
        constants = self.bias[self.moments.present] - 0.5 * (slopes * means).sum(axis=1)
        return -0.5 * inverses, slopes, constants
