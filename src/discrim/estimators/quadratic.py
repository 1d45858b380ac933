"""The quadratic rule as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.estimators.abilities import NormalBayes
from discrim.estimators.base import Costs, Preprocessing, Priors, supported
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.quadratic import Quadratic


@fill_docstring
class QuadraticDiscriminant(NormalBayes):
    """Quadratic discriminant analysis: Bayes' rule for normal classes with separate covariances.

    With `pooling` or `shrinkage`, it is a regularized discriminant analysis. Pooling mixes the
    covariances, as klaR's `rda` does, where Friedman's mixes the scatter matrices.

    Parameters
    ----------
    {priors}
    {costs}
    pooling : float or "auto", default=0.0
        How far each class's covariance is moved toward the pooled one: 0 keeps them separate, and
        1 gives the linear rule. "auto" chooses the amount by validation inside the training rows.
    shrinkage : float or "auto", default=None
        How far the correlations of each covariance are then shrunk toward zero, from 0 to 1. "auto"
        chooses the amount by validation. None means no shrinkage. But if a `pooling` above 0 still
        leaves a covariance singular, None acts as "auto".
    {preprocessing}
    {robust}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Venables, W. N. and Ripley, B. D. (2002). Modern Applied Statistics with S, 4th edition,
       chapter 12. Springer.
    .. [2] Friedman, J. H. (1989). Regularized discriminant analysis. Journal of the American
       Statistical Association, 84, 165–175.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import QuadraticDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> model = QuadraticDiscriminant().fit(X, y)
    >>> model.score(X, y), model.covariances_.shape
    (0.98, (3, 4, 4))
    """

    _method = Quadratic

    def __init__(
        self,
        priors: Priors = None,
        costs: Costs = None,
        pooling: float | str = 0.0,
        shrinkage: float | str | None = None,
        preprocessing: Preprocessing = None,
        robust: bool = False,
        calibrate: bool = False,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
        self.robust = robust
        self.calibrate = calibrate

    def classification_functions(self) -> tuple[Floats, Floats, Floats]:
        """Return the quadratic function x'A[j]x + b[j]'x + c[j] for each class j.

        Here x is a row after any `preprocessing`. Without costs, it goes to the class whose
        function is greatest.

        Returns
        -------
        A : ndarray of shape (n_classes, n_features, n_features)
            The coefficients of the squares and products.
        b : ndarray of shape (n_classes, n_features)
            The coefficients of the columns.
        c : ndarray of shape (n_classes,)
            The constants, which include the priors and the log-determinants.
        """
        functions = supported(self._rule.polynomial())
        return supported(functions.squares), functions.slopes, functions.constants

    @property
    def covariances_(self) -> Floats:
        """ndarray of shape (n_classes, n_features, n_features)

        Each class's own covariance, with its size less 1 as the divisor, before any pooling or
        shrinkage.
        """
        moments = self._rule.moments
        dofs = np.maximum(moments.counts - 1, 1e-300)  # A class of one row gets zeros, not NaN.
        return np.array(
            [scatter.dense() / dof for scatter, dof in zip(moments.scatters, dofs, strict=True)]
        )

    @property
    def pooling_(self) -> float:
        """float

        The amount of pooling that the rule uses, whether given or chosen.
        """
        return supported(self._rule.state.pooling)
