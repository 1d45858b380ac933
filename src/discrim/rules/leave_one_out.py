"""The rank-one update by which a row is taken out of a class mean and a covariance."""

import numpy as np

from discrim.core.arrays import Floats, Ints

# A row with a leverage this close to 1 holds nearly all the variance in some direction.
# The update would lose its digits, so that row is refitted.
_LEAST_REMAINDER = 1e-5
# A class with less than this share of its weight left has only rounding error left.
_EMPTY_SHARE = 1e-9


class Removal:
    """The effect of taking each of some training rows out of the fit, one at a time.

    Let a row of weight w lie at u from the mean of its class, which has weight n_j. Without the
    row, the mean moves away, so that the row lies at stretch·u, with stretch = n_j / (n_j − w).
    The scatter loses w·stretch·uu', and the Sherman-Morrison formula gives its new inverse.

    Parameters
    ----------
    distances : array of shape (n_classes, n_samples)
        The rows' squared distances to the class means, in the fit to all rows.
    codes, weights, class_sizes : arrays of shape (n_samples,)
        Each row's class, its w, and its n_j.
    dof : float or array of shape (n_samples,)
        The degrees of freedom of the covariance that the row leaves.
    least_size : float or None
        A class needs more than this weight left. None asks only that it be not empty.

    Attributes
    ----------
    own_cells : tuple of arrays
        The index of each row's own class in `distances`.
    unfitted, needs_refit : masks of shape (n_samples,)
        As in `LeftOutScores`.
    dof_ratio : array of shape (n_samples,)
        The degrees of freedom without the row, divided by those with it.
    remainder : array of shape (n_samples,)
        One less the row's leverage: the ratio of the scatter's determinants.
    """

    def __init__(
        self,
        distances: Floats,
        codes: Ints,
        weights: Floats,
        class_sizes: Floats,
        *,
        dof: Floats | float,
        least_size: float | None = None,
    ) -> None:
        least = _EMPTY_SHARE * class_sizes if least_size is None else least_size
        unfitted = class_sizes - weights <= least
        sizes_left = np.where(unfitted, 1.0, class_sizes - weights)
        self.unfitted = unfitted
        self.own_cells = (codes, np.arange(len(codes)))
        self.own_before = np.where(unfitted, 0.0, distances[self.own_cells])
        self.stretch = np.where(unfitted, 0.0, class_sizes / sizes_left)
        # A class that is lost with its row gives back the degree of freedom spent on its mean.
        self.dof_ratio = (dof - weights + unfitted) / dof
        self._downdate = weights * self.stretch / dof
        remainder = 1 - self._downdate * self.own_before
        self.needs_refit = ((remainder < _LEAST_REMAINDER) | (self.dof_ratio <= 0)) & ~unfitted
        self.remainder = remainder.clip(1e-12)
        self.dof_ratio[self.needs_refit | (self.dof_ratio <= 0)] = 1.0

    @property
    def own_after(self) -> Floats:
        """Each row's squared distance to its class, in the new scatter over the old `dof`."""
        return np.asarray(self.stretch**2 * self.own_before / self.remainder)

    def update_pooled(self, distances: Floats, separations: Floats) -> Floats:
        """Return the same for every class, if they share one scatter. `distances` is overwritten.

        `separations` are the squared distances between the means, shape (n_classes, n_classes).
        """
        codes = self.own_cells[0]
        # The law of cosines gives twice the product of u with the row's offset from each mean.
        products = separations.take(codes, axis=1)
        np.subtract(distances, products, out=products)
        products += self.own_before
        products[np.isinf(distances)] = 0.0
        np.square(products, out=products)
        products *= (self._downdate / self.remainder / 4).astype(products.dtype)
        distances += products
        distances[self.own_cells] = self.own_after
        return distances
