"""What taking one row out of a fit does to its class and to a covariance: a rank-one update."""

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Batch

# A row with leverage this close to 1 holds nearly all the variance in some direction.
# The update would lose its digits, so that row is refitted.
_LEAST_REMAINDER = 1e-5


class Removal:
    """Removing weight w at u from its class mean takes w·stretch·uu' from the scatter.

    The row then lies at stretch·u, stretch = n_j/(n_j − w). Sherman-Morrison gives the rest.
    A class needs more than `least` weight left, and the covariance had `dof` degrees of freedom.
    """

    def __init__(
        self,
        distances: Floats,
        codes: Ints,
        weights: Floats,
        sizes: Floats,
        least: Floats | float,
        dof: Floats | float,
    ) -> None:
        self.cells = (codes, np.arange(len(codes)))
        self.unfitted = unfitted = sizes - weights <= least
        self.own = np.where(unfitted, 0.0, distances[self.cells])
        self.stretch = np.where(unfitted, 0.0, sizes / np.where(unfitted, 1.0, sizes - weights))
        self.shrink = (dof - weights + unfitted) / dof
        self.pull = weights * self.stretch / dof
        self.remainder = 1 - self.pull * self.own
        self.delicate = ((self.remainder < _LEAST_REMAINDER) | (self.shrink <= 0)) & ~unfitted
        self.remainder = self.remainder.clip(1e-12)
        self.shrink[self.delicate | (self.shrink <= 0)] = 1.0

    @property
    def own_distance(self) -> Floats:
        """To the row's class, in the updated scatter over the old degrees of freedom."""
        return np.asarray(self.stretch**2 * self.own / self.remainder)

    def pooled(self, distances: Floats, separations: Floats) -> Floats:
        """The same to every class, in place, if they share the scatter. Both are squared."""
        products = (self.own + distances - separations[:, self.cells[0]]) / 2
        products[np.isinf(distances)] = 0.0
        distances += self.pull / self.remainder * np.square(products)
        distances[self.cells] = self.own_distance
        return distances


def regularized_densities(
    residuals: Floats, means: Floats, batch: Batch, counts: Floats, dof: float
) -> Floats:
    """A linear rule's log densities without each row: classes × rows.

    The residuals and means are whitened by the scatter over `dof` plus a part that stays fixed.
    """
    codes, gram, products = batch.codes, means @ means.T, means @ residuals.T
    separations = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    distances = separations[:, codes] + 2 * (products[codes, np.arange(len(codes))] - products)
    distances += np.vecdot(residuals, residuals)
    removal = Removal(distances, codes, batch.frequencies, counts[codes], 1e-9 * counts[codes], dof)
    distances = removal.pooled(distances, separations)
    alone = removal.unfitted  # Its class is gone, and so is the least likely.
    distances[codes[alone], alone] = distances[:, alone].max(axis=0) + 1
    return -distances / 2
