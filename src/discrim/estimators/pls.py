"""PLS-DA as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.estimators.abilities import Posteriors, Transforming
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.methods.pls import PLS


class PLSDiscriminant(Transforming, Posteriors):
    """The linear rule on the PLS components of the standardized columns, which `transform` gives.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" takes the fewest that classify held-out rows nearly as well as the best number.
    priors, costs, preprocessing
        As for `LinearDiscriminant`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import PLSDiscriminant
    >>> model = PLSDiscriminant(2).fit(*load_iris(return_X_y=True))
    >>> round(model.r2_, 2), int(model.vip_.argmax())
    (0.56, 3)
    """

    _method = PLS

    def __init__(
        self,
        n_components: int | str = "auto",
        priors: Priors = None,
        costs: Costs = None,
        preprocessing: Preprocessing = None,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.costs = costs
        self.preprocessing = preprocessing

    @property
    def _axes(self) -> Axes:
        directions, moments = self._kept("directions"), self._rule.moments
        zeros = np.zeros(directions.shape[1])
        return Axes(zeros, directions, moments.centre, zeros, moments.centred_means @ directions)

    @property
    def n_components_(self) -> int:
        return len(self._kept("r2y"))

    @property
    def vip_(self) -> Floats:
        """Each column's importance in projection. Above 1 is more than its share."""
        return self._kept("vip")

    @property
    def r2_(self) -> float:
        """R²Y: the share of the class indicators' variance that the components explain."""
        return float(self._kept("r2y")[-1:].sum())

    @property
    def q2_(self) -> float:
        """The same for held-out rows."""
        return float(self._kept("q2")[-1:].sum())
