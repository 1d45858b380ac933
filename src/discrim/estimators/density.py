"""The density rule as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.density.method import Density


@fill_docstring
class DensityDiscriminant(Posteriors):
    """Bayes' rule with class densities that are estimated without a model, or are given.

    A rule with estimated densities keeps its training rows, and so does its model file.

    Parameters
    ----------
    density : {"kernel", "neighbors"} or mapping, default="kernel"
        Where each class's density comes from.

        - "kernel" averages Gaussian kernels on the class's training rows.
        - "neighbors" takes the share of the class's rows that are among a row's nearest, by
          Mahalanobis distance in the pooled covariance.
        - A mapping gives each label's distribution. That has a `logpdf` or `logpmf` method, as
          SciPy's do, or is a function from rows to their densities. A univariate distribution is
          applied to each column independently. Such a rule cannot be saved.
    {priors}
    {costs}
    covariance : {"pooled", "separate"}, default="pooled"
        For `density="kernel"`, whether the kernels have the shape of the pooled covariance or of
        their class's own. "separate" equals SciPy's `gaussian_kde` for each class, and takes no
        `shrinkage`.
    bandwidth : float, default=None
        For `density="kernel"`, the kernels' width, in standard deviations of that covariance. None
        takes Scott's rule.
    neighbors : int, default=None
        For `density="neighbors"`, how many neighbours are counted. None takes an odd number near
        the square root of the mean class size.
    {shrinkage}
    {preprocessing}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Scott, D. W. (1992). Multivariate Density Estimation: Theory, Practice, and
       Visualization. Wiley.
    .. [2] Cover, T. M. and Hart, P. E. (1967). Nearest neighbor pattern classification. IEEE
       Transactions on Information Theory, 13, 21–27.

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
        calibrate: bool = False,
    ) -> None:
        self.density = density
        self.priors = priors
        self.costs = costs
        self.covariance = covariance
        self.bandwidth = bandwidth
        self.neighbors = neighbors
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
        self.calibrate = calibrate
