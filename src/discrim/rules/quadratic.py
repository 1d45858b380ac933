"""Rules with a metric for each class, whose boundaries are quadrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.decisions import TIE, first_best, log
from discrim.core.formula import Formula, joined
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules.covariance import class_metrics
from discrim.rules.leave_one_out import Removal
from discrim.rules.linear import no_bias
from discrim.rules.rule import LeftOutScores, Polynomial, Rule
from discrim.rules.screen import SINGLE_ROUNDING, suit_single_precision

# A class whose mean lies more standard deviations than this from the centre would lose digits if
# it shared that origin, so each class is then measured from its own mean.
_REMOTE = 1e4

# These four change only the speed. A panel has about 12 outputs or more, a metric is cut into at
# most 24 panels, and classes are stacked until a product has 384 outputs.
_PANEL_OUTPUTS = 12
_MOST_PANELS = 24
_STACKED_OUTPUTS = 384
_LEAST_BLOCK_ROWS = 1024

# Screening in single precision changes no class. It pays only from this many rows and columns.
_LEAST_SCREENED_ROWS = 256
_LEAST_SCREENED_COLUMNS = 8
# With a larger error in a typical row's squared distance, most rows would be done twice.
_LARGEST_SCREEN_ERROR = 4


class _WhiteningPanel(NamedTuple):
    """Some outputs of some classes' whitening, as one matrix that multiplies [1, x − centre]."""

    classes: slice  # Among the classes that have rows.
    matrix: Floats  # (classes × outputs, depth): columns past `depth` are zeros, and left off.


class _Screen(NamedTuple):
    """What classifies rows in single precision, with a bound on the rounding error.

    By the Cauchy-Schwarz inequality, a whitened row is off by at most `error_rate` times the
    length of [1, x − centre], with `weights` on its squares.
    """

    panels: list[_WhiteningPanel]
    weights: Floats  # (n_features + 1,)
    error_rate: float


@dataclass(frozen=True, kw_only=True)
class QuadraticRule(Rule):
    """The rule whose score is bias − d²/2, with d the distance in the class's own metric.

    As with `LinearRule`, a rule that scores otherwise must not be a subclass.
    """

    metrics: Sequence[Metric]  # One for each class that has rows.
    bias: Floats  # (n_classes,)

    @lazy
    def _panels(self) -> list[_WhiteningPanel] | None:
        """The metrics cut into panels and stacked, so that a block takes a few large products.

        A panel of a triangular metric ends in zeros; leaving them off nearly halves the work.
        It is None if the metrics are not dense, or a class is too remote.
        """
        matrices = [metric.matrix for metric in self.metrics if isinstance(metric, DenseMetric)]
        if len(matrices) < len(self.metrics):
            return None
        means = self.moments.centred_means[self.moments.present]
        shifts = np.array([-mean @ matrix for mean, matrix in zip(means, matrices, strict=True)])
        if np.abs(shifts).max(initial=0.0) > _REMOTE:
            return None
        rank = shifts.shape[1]
        n_panels = max(min(rank // _PANEL_OUTPUTS, _MOST_PANELS), 1)
        n_outputs = max(-(-rank // n_panels), 1)  # The division is rounded up.
        n_stacked = max(_STACKED_OUTPUTS // n_outputs, 1)
        panels = []
        for classes in spans(0, len(matrices), n_stacked):
            for outputs in spans(0, rank, n_outputs):
                stacked = np.array([matrix[:, outputs].T for matrix in matrices[classes]])
                depth = np.flatnonzero(stacked.any(axis=(0, 1))).max(initial=0) + 1
                parts = [shifts[classes, outputs, None], stacked[:, :, :depth]]
                panels.append(
                    _WhiteningPanel(classes, np.concatenate(parts, axis=2).reshape(-1, depth + 1))
                )
        return panels

    @lazy
    def block_size(self) -> int:
        width = max(self.moments.width, 1)
        stacked = min(self.n_classes * min(width, 16), _STACKED_OUTPUTS)
        in_cache = (1 << 19) // (width + stacked + self.n_classes)
        in_memory = max((1 << 21) // width, 8)
        return min(max(in_cache, _LEAST_BLOCK_ROWS), in_memory)

    def _centred(self, block: Floats, precision: type[np.floating[Any]]) -> Floats:
        """Return [1, x − centre] for each row, shape (n_features + 1, n_samples)."""
        centred = np.empty((self.moments.width + 1, len(block)), precision)
        centred[0] = 1.0
        np.subtract(block.T, self.moments.centre[:, None], out=centred[1:])
        return centred

    def _distances_by_panels(self, panels: list[_WhiteningPanel], centred: Floats) -> Floats:
        distances = np.zeros((len(self.metrics), centred.shape[1]))
        for classes, matrix in panels:
            n_stacked = classes.stop - classes.start
            whitened = matrix @ centred[: matrix.shape[1]]
            whitened = whitened.reshape(n_stacked, len(matrix) // n_stacked, -1)
            distances[classes] += np.einsum("kpb,kpb->kb", whitened, whitened)
        return distances

    def _distances_class_by_class(self, block: Floats) -> Floats:
        moments = self.moments
        distances = np.empty((len(self.metrics), len(block)))
        for index, label in enumerate(np.flatnonzero(moments.present)):
            residuals = block - moments.anchors[label] - moments.offsets[label]
            whitened = self.metrics[index].whiten(residuals)
            distances[index] = np.einsum("ij,ij->i", whitened, whitened)
        return distances

    @lazy
    def _screen(self) -> _Screen | None:
        """The single-precision screen, or None where it would be unsafe or would not pay."""
        moments = self.moments
        if self._panels is None or self.costs is not None or not moments.present.all():
            return None
        spreads = np.concatenate([[1.0], moments.within.scale / np.sqrt(moments.n)])
        squared_norms = np.zeros(self.n_classes)
        for classes, matrix in self._panels:
            squares = np.square(matrix * spreads[: matrix.shape[1]])
            squared_norms[classes] += squares.reshape(classes.stop - classes.start, -1).sum(axis=1)
        error_rate = (moments.width + 4) * SINGLE_ROUNDING * float(np.sqrt(squared_norms.max()))
        if (
            moments.width < _LEAST_SCREENED_COLUMNS
            or error_rate * moments.width > _LARGEST_SCREEN_ERROR
            or not suit_single_precision(spreads)
        ):
            return None
        panels = [
            _WhiteningPanel(classes, matrix.astype(np.float32)) for classes, matrix in self._panels
        ]
        return _Screen(panels, (spreads**-2).astype(np.float32), error_rate)

    def block_classes(self, block: Floats) -> Ints:
        # Single precision is twice as fast. Rows that it cannot be sure of are done in double.
        if len(block) < _LEAST_SCREENED_ROWS or self._screen is None:
            return super().block_classes(block)
        panels, weights, error_rate = self._screen
        centred = self._centred(block, np.float32)
        distances = self._distances_by_panels(panels, centred)
        drift = error_rate * np.sqrt(weights @ np.square(centred, out=centred))
        # Twice the drift covers the squaring and the summing, which round less than the products.
        errors = 2 * drift * (np.sqrt(distances) + drift) + TIE
        scores = self.scores_at(distances)
        n_possible = (scores + errors >= (scores - errors).max(axis=0)).sum(axis=0)
        unsure = (n_possible != 1) | ~np.isfinite(errors.sum(axis=0))
        classes = first_best(scores)
        if unsure.any():
            classes[unsure] = super().block_classes(block[unsure])
        return classes

    @final
    def block_distances(self, block: Floats) -> Floats:
        if self._panels is None:
            distances = self._distances_class_by_class(block)
        else:
            centred = self._centred(block, np.float64)
            if self.metrics[0].rank != self.moments.width:
                finite(centred)  # The panels may stop short of a column that was left out.
            distances = self._distances_by_panels(self._panels, centred)
        finite(distances)
        present = self.moments.present
        if present.all():
            return distances
        padded = np.full((self.n_classes, len(block)), np.inf)
        padded[present] = distances
        return padded

    @final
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
        # A class without rows borrows a neighbour's column, which is then made infinite.
        return distances[(present.cumsum() - 1).clip(0)] - no_bias(self.moments)

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self.block_distances(block)
        difference = second - first
        if self.probabilistic:
            difference += self.metrics[1].log_det - self.metrics[0].log_det
        return np.asarray(difference / 2)

    @property
    def score_bias(self) -> Floats:
        return self.bias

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
        metrics = class_metrics(plane, None).metrics
        if self.priors is None:
            return QuadraticRule(
                moments=plane, metrics=metrics, bias=no_bias(plane), costs=self.costs
            )
        bias = bayes_bias(plane, metrics, self.priors)
        return QuadraticRule(
            moments=plane, metrics=metrics, bias=bias, priors=self.priors, costs=self.costs
        )

    def without_row(self, distances: Floats, codes: Ints, weights: Floats) -> LeftOutScores:
        # This holds only if each metric is that of the class's plain covariance. Only the row's
        # own class changes, and it needs more rows left than there are columns.
        class_sizes = self.moments.counts[codes]
        rank = self.metrics[0].rank
        dof = (class_sizes - 1).clip(1e-300)
        removal = Removal(distances, codes, weights, class_sizes, dof=dof, least_size=rank)
        own_distances = removal.dof_ratio * removal.own_after
        if self.probabilistic:
            log_det_change = np.log(removal.remainder) - rank * np.log(removal.dof_ratio)
            own_distances += log_det_change
        distances[removal.own_cells] = own_distances
        return LeftOutScores(self.scores_at(distances), removal.unfitted, removal.needs_refit)


def bayes_bias(moments: Moments, metrics: Sequence[Metric], priors: Floats) -> Floats:
    """Return ln prior − ln det / 2 for each class, shape (n_classes,)."""
    bias = log(priors)
    bias[moments.present] -= [0.5 * metric.log_det for metric in metrics]
    return bias
