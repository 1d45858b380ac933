"""The quadratic rule as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.estimators.abilities import NormalBayes
from discrim.estimators.base import Costs, Preprocessing, Priors, supported
from discrim.methods.quadratic import Quadratic


class QuadraticDiscriminant(NormalBayes):
    """Bayes' rule for normal classes, each with its own covariance.

    Parameters
    ----------
    priors, costs
        As for `LinearDiscriminant`.
    pooling : float from 0 to 1, or "auto"
        Moves each covariance toward the pooled one; 1 gives the linear rule.
    shrinkage : float from 0 to 1, or "auto"
        Then shrinks its correlations toward zero. "auto" chooses by cross-validation.
        None is 0, or "auto" if a pooled rule would otherwise be singular.
    preprocessing
        As for `LinearDiscriminant`.
    robust : bool
        Sets aside the training rows that lie grossly far from their class; see `outliers_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import QuadraticDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> QuadraticDiscriminant().fit(X, y).score(X, y)
    0.98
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
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
        self.robust = robust

    @property
    def pooling_(self) -> float:
        return supported(self._rule.state.pooling)

    @property
    def covariances_(self) -> Floats:
        """Each class's own covariance W_j/(n_j − 1), before any pooling or shrinkage."""
        moments = self._rule.moments
        dofs = np.maximum(moments.counts - 1, 1e-300)
        return np.array(
            [each.dense() / dof for each, dof in zip(moments.scatters, dofs, strict=True)]
        )

    def classification_functions(self) -> tuple[Floats, Floats, Floats]:
        """A, b and c, such that class j scores x'A[j]x + b[j]'x + c[j]."""
        functions = supported(self._rule.polynomial())
        return supported(functions.squares), functions.slopes, functions.constants
