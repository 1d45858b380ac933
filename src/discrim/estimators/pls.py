"""PLS-DA as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.estimators.abilities import Posteriors, Transforming
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.pls import PLS, PLSState


@fill_docstring
class PLSDiscriminant(Transforming, Posteriors):
    """Partial least squares discriminant analysis (PLS-DA), for many correlated columns.

    The standardized class indicators are regressed on the standardized columns by partial least
    squares, and the linear rule is applied to the components. `transform` returns the components.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of components, at most n_features. "auto" takes the fewest that classify
        held-out rows nearly as well as the best number does.
    {priors}
    {costs}
    {preprocessing}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Barker, M. and Rayens, W. (2003). Partial least squares for discrimination. Journal of
       Chemometrics, 17, 166–173.
    .. [2] Dayal, B. S. and MacGregor, J. F. (1997). Improved PLS algorithms. Journal of
       Chemometrics, 11, 73–85.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import PLSDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> model = PLSDiscriminant(n_components=2).fit(X, y)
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
        calibrate: bool = False,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.costs = costs
        self.preprocessing = preprocessing
        self.calibrate = calibrate

    @property
    def n_components_(self) -> int:
        """int

        The number of components that the rule uses.
        """
        return len(self._state(PLSState).r2y)

    @property
    def vip_(self) -> Floats:
        """ndarray of shape (n_features,)

        Each column's variable importance in projection. Above 1 is more than an equal share.
        """
        return self._state(PLSState).vip

    @property
    def r2_(self) -> float:
        """float

        R²Y, the share of the class indicators' variance that the components explain.
        """
        return _total(self._state(PLSState).r2y)

    @property
    def q2_(self) -> float:
        """float

        Q², the share of the class indicators' variance that is explained in held-out rows.
        """
        return _total(self._state(PLSState).q2)

    @property
    def _axes(self) -> Axes:
        """The PLS components, as axes for `transform`. They have no eigenvalues."""
        directions = self._state(PLSState).directions
        moments = self._rule.moments
        zeros = np.zeros(directions.shape[1])
        return Axes(
            eigenvalues=zeros,
            coefficients=directions,
            centre=moments.centre,
            shift=zeros,
            centroids=moments.centred_means @ directions,
        )


def _total(cumulative: Floats) -> float:
    """Return the last of the figures accumulated over the components; 0 if there are none."""
    return float(cumulative[-1]) if len(cumulative) else 0.0
