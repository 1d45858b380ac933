"""The density rule as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.methods.density.method import Density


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
    preprocessing
        As for `LinearDiscriminant`.

    Examples
    --------
    >>> from scipy.stats import poisson
    >>> from discrim import DensityDiscriminant
    >>> calls = DensityDiscriminant({"quiet": poisson(2), "busy": poisson(9)}, priors="equal")
    >>> calls = calls.fit([[1], [3], [8], [10]], ["quiet", "quiet", "busy", "busy"])
    >>> calls.predict([[4], [5]]).tolist()
    ['quiet', 'busy']
    """

    _method = Density

    def __init__(
        self,
        density: str | Mapping[Any, Any] = "kernel",
        priors: Priors = None,
        costs: Costs = None,
        covariance: str = "pooled",
        bandwidth: float | None = None,
        neighbors: int | None = None,
        shrinkage: float | str | None = "when-needed",
        preprocessing: Preprocessing = None,
    ) -> None:
        self.density = density
        self.priors = priors
        self.costs = costs
        self.covariance = covariance
        self.bandwidth = bandwidth
        self.neighbors = neighbors
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
