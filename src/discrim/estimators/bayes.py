"""Bayes' rule: linear, quadratic, and with any densities."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.linear import LinearRule
from discrim.core.quadratic import QuadraticRule
from discrim.core.theory import TheoreticalErrors, theoretical_errors
from discrim.estimators.base import Posteriors, Projecting, Textbook

Priors = str | Mapping[Any, float] | ArrayLike | None
Costs = Mapping[Any, Mapping[Any, float]] | ArrayLike | None


class _Normal(Posteriors, Textbook):
    @classmethod
    def from_parameters(
        cls,
        means: Mapping[Any, ArrayLike] | ArrayLike,
        covariance: Mapping[Any, ArrayLike] | ArrayLike,
        *,
        counts: Mapping[Any, float] | ArrayLike | None = None,
        feature_names: list[str] | None = None,
        **parameters: Any,
    ) -> Self:
        """A rule from given means and covariances, with the classes in the order given.

        `covariance` is one matrix, or one for each class. `counts` are the class sizes, which
        weight the pooled covariance and give the default priors; without them classes are equal.
        """
        return cls(**parameters)._give(means, covariance, counts, feature_names)

    def generalized_distances(self, X: Any) -> Floats:
        """d² − 2 ln prior, plus ln det S_j for the quadratic rule."""
        rule = self._rule
        assert isinstance(rule, LinearRule | QuadraticRule)
        return self._apply(X, lambda rows: rule.distances(rows) - 2 * rule.bias)


class LinearDiscriminant(Projecting, _Normal):
    """Bayes' rule for normal classes with one covariance, with the conventions of R's MASS.

    Parameters
    ----------
    priors : None, "equal", a mapping by label, or a sequence in `classes_` order
        None uses the class proportions.
    costs : nested mapping or matrix, `costs[true][predicted]`
        `predict` gives the class of least expected cost. An unlisted mistake costs 1.
    shrinkage : float from 0 to 1, "auto" or "when-needed"
        Shrinks the correlations toward zero. "auto" takes Ledoit and Wolf's amount, and
        "when-needed" does so only if the rows are too few for the classical rule (n − k ≤ p).
    n_components : int, or a share of the discriminating power such as 0.7
        The axes that `transform` returns. Classification always uses them all.

    Examples
    --------
    >>> from discrim import LinearDiscriminant
    >>> insects = LinearDiscriminant.from_parameters(
    ...     means={"female": [6, 5], "male": [8, 6]}, covariance=[[9, 2], [2, 4]]
    ... )
    >>> insects.predict([[7.2, 5.6]]).tolist()
    ['male']
    >>> insects.textbook_function([[7.2, 5.6]]).round(6).tolist()
    [-0.053125]
    """

    _method = "linear"

    def __init__(
        self,
        priors: Priors = None,
        costs: Costs = None,
        shrinkage: float | str | None = "when-needed",
        n_components: float | None = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.n_components = n_components

    @property
    def _linear(self) -> LinearRule:
        assert isinstance(self._rule, LinearRule)
        return self._rule

    @property
    def _axes(self) -> Axes:
        return self._linear.prior_axes.keep(self._model.options.get("components"))

    @property
    def scalings_(self) -> Floats:
        """The axes, columns × axes. They weight the classes by their priors, as in MASS."""
        return self._axes.coefficients

    @property
    def coef_(self) -> Floats:
        """With `intercept_`, the log posterior odds for two classes, and else a row a class."""
        return self._as_scikit_learn(self.classification_functions()[0])

    @property
    def intercept_(self) -> Floats:
        return self._as_scikit_learn(self.classification_functions()[1])

    @staticmethod
    def _as_scikit_learn(values: Floats) -> Floats:
        return np.diff(values, axis=0) if len(values) == 2 else values

    def classification_functions(self) -> tuple[Floats, Floats]:
        """Coefficients S⁻¹m_j (classes × columns) and constants −m_j'S⁻¹m_j/2 + ln prior_j."""
        return self._linear.functions()

    def theoretical_errors(self) -> TheoreticalErrors:
        """P(2|1), P(1|2) and the expected cost of misclassification, for two classes."""
        return theoretical_errors(self._two_class_rule("theoretical_errors"))


class QuadraticDiscriminant(_Normal):
    """Bayes' rule for normal classes, each with its own covariance.

    Parameters
    ----------
    priors, costs
        As for `LinearDiscriminant`.
    pooling : float from 0 to 1, or "auto"
        Moves each covariance toward the pooled one; 1 gives the linear rule.
    shrinkage : float from 0 to 1, or "auto"
        Then shrinks its correlations toward zero. "auto" chooses by cross-validation.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import QuadraticDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> QuadraticDiscriminant().fit(X, y).score(X, y)
    0.98
    """

    _method = "quadratic"

    def __init__(
        self,
        priors: Priors = None,
        costs: Costs = None,
        pooling: float | str = 0.0,
        shrinkage: float | str = 0.0,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage

    @property
    def pooling_(self) -> float:
        return float(self._rule.state["pooling"])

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
        assert isinstance(self._rule, QuadraticRule)
        return self._rule.functions()


class DensityDiscriminant(Posteriors):
    """Bayes' rule with densities that are given, or estimated without a model.

    Parameters
    ----------
    density : "kernel", "neighbors", or a mapping from each label to its distribution
        A distribution has `logpdf` or `logpmf`, as SciPy's do, or is a function from rows to
        their densities. A univariate one is applied to each column independently.
    priors, costs
        As for `LinearDiscriminant`.
    covariance : "pooled" or "separate"
        The metric of the kernels. "separate" equals SciPy's `gaussian_kde` for each class.
    bandwidth : float
        In whitened units. None takes Scott's rule.
    neighbors : int
        None takes about the square root of the mean class size.
    shrinkage
        Of the pooled metric, as for `LinearDiscriminant`.

    Examples
    --------
    >>> from scipy.stats import poisson
    >>> from discrim import DensityDiscriminant
    >>> calls = DensityDiscriminant({"quiet": poisson(2), "busy": poisson(9)}, priors="equal")
    >>> calls = calls.fit([[1], [3], [8], [10]], ["quiet", "quiet", "busy", "busy"])
    >>> calls.predict([[4], [5]]).tolist()
    ['quiet', 'busy']
    """

    _method = "density"

    def __init__(
        self,
        density: str | Mapping[Any, Any] = "kernel",
        priors: Priors = None,
        costs: Costs = None,
        covariance: str = "pooled",
        bandwidth: float | None = None,
        neighbors: int | None = None,
        shrinkage: float | str | None = "when-needed",
    ) -> None:
        self.density = density
        self.priors = priors
        self.costs = costs
        self.covariance = covariance
        self.bandwidth = bandwidth
        self.neighbors = neighbors
        self.shrinkage = shrinkage
