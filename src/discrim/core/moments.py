"""Each class's weight, mean and centred scatter: all that the Gaussian rules need of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter, total

# The class size that stands for parameters known exactly.
KNOWN = 2.0**40 + 1


@dataclass(frozen=True)
class Moments:
    """A mean is `anchors + offsets`: two terms keep its digits when the origin is far away."""

    schema: Schema
    counts: Floats  # (classes,)
    anchors: Floats  # (classes, columns)
    offsets: Floats  # (classes, columns)
    scatters: tuple[Scatter, ...]
    separate: bool  # One scatter for each class, or else their sum alone.

    @property
    def width(self) -> int:
        return int(self.anchors.shape[1])

    @property
    def factored(self) -> bool:
        return self.scatters[0].factored

    @lazy
    def n(self) -> float:
        return float(self.counts.sum())

    @lazy
    def present(self) -> Mask:
        """A fold, or the first rows given to `partial_fit`, may lack a class."""
        return self.counts > 0

    @lazy
    def n_present(self) -> int:
        return int(np.count_nonzero(self.counts))

    @property
    def dof(self) -> float:
        return self.n - self.n_present

    @lazy
    def means(self) -> Floats:
        return np.asarray(self.anchors + self.offsets)

    @lazy
    def centre(self) -> Floats:
        """The mean of all rows, near enough to serve as an origin."""
        return np.asarray(self.counts @ self.means / self.n)

    @lazy
    def centred_means(self) -> Floats:
        return self.means_from(self.centre)

    def means_from(self, origin: Floats) -> Floats:
        return np.asarray(((self.anchors - origin) + self.offsets) * self.present[:, None])

    @lazy
    def within(self) -> Scatter:
        return total(self.scatters)

    @lazy
    def between(self) -> Scatter:
        return self.between_with(self.counts)

    def between_with(self, weights: Floats) -> Scatter:
        """The between-class scatter, if the n rows were shared out in proportion to `weights`."""
        shares = weights / weights.sum()
        gaps = self.centred_means - shares @ self.centred_means
        return Scatter(np.sqrt(self.n * shares)[:, None] * gaps, True)

    @property
    def deviations(self) -> Floats:
        """Pooled within-class standard deviations."""
        return np.sqrt(self.within.diagonal / self.dof)

    def pooled(self) -> Moments:
        return replace(self, scatters=(self.within,), separate=False) if self.separate else self

    def with_effective_counts(self, counts: Floats) -> Moments:
        """The same means and covariances, as if from classes of these sizes."""
        if self.separate:
            factors = (counts - 1).clip(0) / (self.counts - 1).clip(1e-300) * (self.counts > 1)
        else:
            factors = np.array([max(counts.sum() - self.n_present, 1e-9) / max(self.dof, 1e-9)])
        scatters = tuple(map(Scatter.times, self.scatters, factors))
        return replace(self, counts=counts, scatters=scatters)

    def times(self, factor: float) -> Moments:
        """As if every row had had so many times its weight."""
        scatters = tuple(scatter.times(factor) for scatter in self.scatters)
        return replace(self, counts=self.counts * factor, scatters=scatters)

    def as_roots(self) -> Moments:
        return replace(self, scatters=tuple(Scatter(s.root(), True) for s in self.scatters))

    def select(self, columns: Ints) -> Moments:
        return replace(
            self,
            schema=self.schema.select(columns),
            anchors=self.anchors[:, columns],
            offsets=self.offsets[:, columns],
            scatters=tuple(scatter.select(columns) for scatter in self.scatters),
        )

    def among(self, schema: Schema, places: Ints) -> Moments:
        """These classes, put at `places` in a longer list of classes."""

        def spread(values: Floats) -> Floats:
            full = np.zeros((len(schema.classes), *values.shape[1:]))
            full[places] = values
            return full

        scatters = [Scatter(np.empty((0, self.width)), True)] * len(schema.classes)
        for place, scatter in zip(places, self.scatters, strict=False):
            scatters[place] = scatter
        kept = tuple(scatters) if self.separate else self.scatters
        counts, anchors, offsets = map(spread, (self.counts, self.anchors, self.offsets))
        return Moments(schema, counts, anchors, offsets, kept, self.separate)

    def merge(self, other: Moments) -> Moments:
        return merged([self, other])


def merged(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows together (Chan, Golub and LeVeque's update)."""
    first = parts[0]
    weights = np.array([part.counts for part in parts])  # (parts, classes)
    counts = weights.sum(axis=0)
    largest = weights.argmax(axis=0)
    anchors = np.array([parts[part].anchors[label] for label, part in enumerate(largest)])
    means = np.array([part.means_from(anchors) for part in parts])
    offsets = np.einsum("fk,fkp->kp", weights / np.where(counts > 0, counts, 1.0), means)
    gaps = np.sqrt(weights)[:, :, None] * (means - offsets)
    # A class that lies in one part alone has no gap, and would only lengthen a root.
    moved = (weights > 0) & (weights < counts)
    if first.separate:
        scatters = tuple(
            total([part.scatters[label] for part in parts], gaps[moved[:, label], label])
            for label in range(len(counts))
        )
    else:
        scatters = (total([part.within for part in parts], gaps[moved]),)
    return Moments(first.schema, counts, anchors, offsets, scatters, first.separate)
