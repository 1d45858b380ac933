"""Each class's weight, mean and centred scatter: all that the Gaussian rules need of the rows.

`kernels.moments` computes them from rows. The moments of separate sets of rows merge exactly, which
is how threads, `partial_fit`, streamed files and the folds of a validation all share one path.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter, sum_scatters

# The class size that stands for parameters that are known exactly. Its n − 1 is a power of two, so
# a covariance becomes a scatter with no rounding.
KNOWN_EXACTLY = 2.0**40 + 1


@dataclass(frozen=True)
class Moments:
    """The weight, mean and scatter of each class.

    Attributes
    ----------
    schema : Schema
        The names of the columns and classes.
    counts : array of shape (n_classes,)
        Each class's total weight, which is its number of rows if there are no weights.
    anchors, offsets : arrays of shape (n_classes, n_features)
        Each class's mean is `anchors + offsets`, where the anchor is a point near the class. Two
        terms keep the mean's digits when the class lies far from the origin.
    scatters : tuple of Scatter
        Sums of squares and products about the class means.
    separate : bool
        Whether `scatters` holds one for each class, or else only their sum.
    """

    schema: Schema
    counts: Floats
    anchors: Floats
    offsets: Floats
    scatters: tuple[Scatter, ...]
    separate: bool

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.anchors.shape[1])

    @property
    def factored(self) -> bool:
        """Whether the scatters are held as roots."""
        return self.scatters[0].factored

    @lazy
    def n(self) -> float:
        """The total weight of all rows."""
        return float(self.counts.sum())

    @lazy
    def present(self) -> Mask:
        """Which classes have rows. A fold, or the first rows of a `partial_fit`, may lack one."""
        return self.counts > 0

    @lazy
    def n_present(self) -> int:
        """The number of classes that have rows."""
        return int(np.count_nonzero(self.counts))

    @property
    def dof(self) -> float:
        """The degrees of freedom of the pooled covariance, n − k."""
        return self.n - self.n_present

    @lazy
    def means(self) -> Floats:
        """The class means, of shape (n_classes, n_features)."""
        return np.asarray(self.anchors + self.offsets)

    @lazy
    def centre(self) -> Floats:
        """The mean of all rows, of shape (n_features,): rounded, but good enough for an origin."""
        return np.asarray(self.counts @ self.means / self.n)

    @lazy
    def centred_means(self) -> Floats:
        """The class means less `centre`, of shape (n_classes, n_features)."""
        return self.means_from(self.centre)

    def means_from(self, origin: Floats) -> Floats:
        """Return the class means less `origin`, without the rounding of `means - origin`.

        `origin` is one point, or one for each class. The result has shape (n_classes, n_features),
        and is zero for a class with no rows.
        """
        return np.asarray(((self.anchors - origin) + self.offsets) * self.present[:, None])

    @lazy
    def within(self) -> Scatter:
        """The within-class scatter W, which is the sum of the classes' scatters."""
        return sum_scatters(self.scatters)

    @lazy
    def between(self) -> Scatter:
        """The between-class scatter B, as a root with a row for each class."""
        return self.between_with(self.counts)

    def between_with(self, weights: Floats) -> Scatter:
        """Return B as it would be if the classes shared the n rows in proportion to `weights`."""
        shares = weights / weights.sum()
        differences = self.centred_means - shares @ self.centred_means
        return Scatter(np.sqrt(self.n * shares)[:, None] * differences, factored=True)

    @property
    def deviations(self) -> Floats:
        """The pooled within-class standard deviations, of shape (n_features,)."""
        variances: Floats = self.within.diagonal / self.dof
        return np.sqrt(variances)

    def pooled(self) -> Moments:
        """Return the moments with the classes' scatters added into one."""
        return replace(self, scatters=(self.within,), separate=False) if self.separate else self

    def with_effective_counts(self, counts: Floats) -> Moments:
        """Return the same means and covariances, as if they came from classes of these sizes.

        Each scatter is multiplied by its new degrees of freedom over its old ones.
        """
        if self.separate:
            ratios = (counts - 1).clip(0) / (self.counts - 1).clip(1e-300)
            factors = np.where(self.counts > 1, ratios, 0.0)
        else:
            factors = np.array([max(counts.sum() - self.n_present, 1e-9) / max(self.dof, 1e-9)])
        scatters = tuple(map(Scatter.times, self.scatters, factors))
        return replace(self, counts=counts, scatters=scatters)

    def times(self, factor: float) -> Moments:
        """Return the moments as they would be with every row's weight multiplied by `factor`."""
        scatters = tuple(scatter.times(factor) for scatter in self.scatters)
        return replace(self, counts=self.counts * factor, scatters=scatters)

    def as_roots(self) -> Moments:
        """Return the same moments with every scatter held as a root."""
        roots = tuple(Scatter(scatter.root(), factored=True) for scatter in self.scatters)
        return replace(self, scatters=roots)

    def select(self, columns: Ints) -> Moments:
        """Return the moments of the columns with these indices."""
        return replace(
            self,
            schema=self.schema.select(columns),
            anchors=self.anchors[:, columns],
            offsets=self.offsets[:, columns],
            scatters=tuple(scatter.select(columns) for scatter in self.scatters),
        )

    def with_more_classes(self, schema: Schema, places: Ints) -> Moments:
        """Return these moments for the longer list of classes in `schema`.

        Class i here becomes class `places[i]` there, and the other classes have no rows.
        """
        n_classes = len(schema.classes)

        def padded(values: Floats) -> Floats:
            full = np.zeros((n_classes, *values.shape[1:]))
            full[places] = values
            return full

        scatters = list(self.scatters)
        if self.separate:
            scatters = [Scatter(np.empty((0, self.width)), factored=True)] * n_classes
            for place, scatter in zip(places, self.scatters, strict=True):
                scatters[place] = scatter
        return Moments(
            schema=schema,
            counts=padded(self.counts),
            anchors=padded(self.anchors),
            offsets=padded(self.offsets),
            scatters=tuple(scatters),
            separate=self.separate,
        )

    def merge(self, other: Moments) -> Moments:
        """Return the moments of these rows and the other's together."""
        return merged([self, other])


def merged(parts: Sequence[Moments]) -> Moments:
    """Return the moments of all the parts' rows together, by Chan, Golub and LeVeque's update.

    A class's scatter is the sum of its scatters in the parts, plus the scatter of the parts' means
    about their common mean.
    """
    first = parts[0]
    part_counts = np.array([part.counts for part in parts])  # (n_parts, n_classes)
    counts = part_counts.sum(axis=0)

    # Each class takes its anchor from the part that holds most of it.
    heaviest_parts = part_counts.argmax(axis=0)
    anchors = np.array([parts[part].anchors[label] for label, part in enumerate(heaviest_parts)])
    part_offsets = np.array([part.means_from(anchors) for part in parts])
    shares = part_counts / np.where(counts > 0, counts, 1.0)
    offsets = np.einsum("fk,fkp->kp", shares, part_offsets)

    # These rows, of shape (n_parts, n_classes, n_features), are a root of the means' scatter. A
    # class that lies in one part alone has a row of zeros, which would only lengthen the root.
    differences = np.sqrt(part_counts)[:, :, None] * (part_offsets - offsets)
    is_split = (part_counts > 0) & (part_counts < counts)
    if first.separate:
        scatters = tuple(
            sum_scatters(
                [part.scatters[label] for part in parts], differences[is_split[:, label], label]
            )
            for label in range(len(counts))
        )
    else:
        scatters = (sum_scatters([part.within for part in parts], differences[is_split]),)
    return Moments(
        schema=first.schema,
        counts=counts,
        anchors=anchors,
        offsets=offsets,
        scatters=scatters,
        separate=first.separate,
    )
