"""PLS-DA and OPLS-DA as estimators."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.estimators.abilities import Posteriors, Transforming
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.pls.components import Components
from discrim.methods.pls.method import OPLS, PLS, OPLSState, PLSMethod, PLSState


class _OnComponents(Transforming, Posteriors):
    """The linear rule on partial least squares components, which `transform` returns."""

    @property
    def n_components_(self) -> int:
        """int

        The number of components that the rule uses, of any kind.
        """
        return self._state(PLSState).n_components

    @property
    def vip_(self) -> Floats:
        """ndarray of shape (n_features,)

        Each column's variable importance in projection: Wold's for PLS-DA, and the predictive VIP
        for OPLS-DA. Above 1 is more than an equal share.
        """
        return self._state(PLSState).vip

    @property
    def loadings_(self) -> Floats:
        """ndarray of shape (n_features, n_components)

        The slope of each scaled column on each component's scores.
        """
        directions = self._state(PLSState).directions
        method = self._model.recipe.method
        assert isinstance(method, PLSMethod)
        return Components(self._rule.moments, method.scaling, directions).loadings

    @property
    def r2x_(self) -> float:
        """float

        R²X, the share of the scaled columns' variance that the components explain.
        """
        return _total(self._state(PLSState).r2x)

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
        """The components, as axes for `transform`. They have no eigenvalues."""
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


@fill_docstring
class PLSDiscriminant(_OnComponents):
    """Partial least squares discriminant analysis (PLS-DA), for many correlated columns.

    The standardized class indicators are regressed on the scaled columns by partial least
    squares, and the linear rule is applied to the components. `transform` returns the components.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of components, at most n_features. "auto" takes the fewest that classify
        held-out rows nearly as well as the best number does.
    {priors}
    {costs}
    {preprocessing}
    scaling : "unit", "pareto" or "none", default="unit"
        Each centred column is divided by its standard deviation, by the root of that, or by 1.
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
        scaling: str = "unit",
        calibrate: bool = False,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.costs = costs
        self.preprocessing = preprocessing
        self.scaling = scaling
        self.calibrate = calibrate


@fill_docstring
class OPLSDiscriminant(_OnComponents):
    """Orthogonal partial least squares discriminant analysis (OPLS-DA).

    It has n_classes − 1 predictive components, and orthogonal ones that are uncorrelated with the
    classes. It classifies exactly as PLS-DA with as many components in all, but is easier to read.
    `transform` returns the predictive scores, and then the orthogonal ones.

    Parameters
    ----------
    n_orthogonal : int or "auto", default="auto"
        The number of orthogonal components, from 0. "auto" takes the fewest that classify held-out
        rows nearly as well as the best number does, and for two classes at least one.
    scaling : "unit", "pareto" or "none", default="unit"
        Each centred column is divided by its standard deviation, by the root of that, or by 1.
    {priors}
    {costs}
    {preprocessing}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Trygg, J. and Wold, S. (2002). Orthogonal projections to latent structures (O-PLS).
       Journal of Chemometrics, 16, 119–128.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import OPLSDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> model = OPLSDiscriminant(n_orthogonal=1).fit(X, y)
    >>> model.n_predictive_, model.transform(X).shape
    (2, (150, 3))
    """

    _method = OPLS

    def __init__(
        self,
        n_orthogonal: int | str = "auto",
        scaling: str = "unit",
        priors: Priors = None,
        costs: Costs = None,
        preprocessing: Preprocessing = None,
        calibrate: bool = False,
    ) -> None:
        self.n_orthogonal = n_orthogonal
        self.scaling = scaling
        self.priors = priors
        self.costs = costs
        self.preprocessing = preprocessing
        self.calibrate = calibrate

    @property
    def n_predictive_(self) -> int:
        """int

        The number of predictive components.
        """
        return self._state(OPLSState).n_predictive

    @property
    def n_orthogonal_(self) -> int:
        """int

        The number of orthogonal components.
        """
        return self._state(OPLSState).n_orthogonal

    @property
    def orthogonal_vip_(self) -> Floats:
        """ndarray of shape (n_features,)

        Each column's importance in the orthogonal components, or zeros if there are none.
        """
        return self._state(OPLSState).orthogonal_vip


def _total(cumulative: ArrayLike) -> float:
    """Return the last of the figures accumulated over the components; 0 if there are none."""
    figures = np.asarray(cumulative)
    return float(figures[-1]) if len(figures) else 0.0
