"""The kernel Fisher rule as an estimator."""

from __future__ import annotations

from typing import Any

from discrim.core.arrays import Floats
from discrim.estimators.abilities import Distances, Posteriors, Projecting
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.methods.kernel_fisher.method import KernelFisher


class KernelFisherDiscriminant(Projecting, Posteriors, Distances):
    """Fisher's rule in a kernel's feature space, for classes that no plane separates.

    Columns are standardized first, so their units change nothing. The posteriors come from a
    linear rule on the leave-one-out scores.

    Parameters
    ----------
    kernel : "rbf", "laplacian", "polynomial" or "linear"
        exp(−γ‖x − z‖²), exp(−γ Σ|x − z|), (γ x'z + 1)^degree, or x'z, which is Fisher's own rule.
    gamma : float
        None chooses among a few widths by leave-one-out; a polynomial takes 1 / columns.
    degree : int
    ridge : float
        Added to the within-class covariance, as a share of the total variance in the feature
        space. None chooses it by leave-one-out.
    landmarks : int
        With more rows than this, the feature space is spanned by a sample of them (Nyström),
        which favours rows near the boundaries.
    n_components : int, or a share of the discriminating power
    random_state : int or a NumPy generator
        Seeds the sample of landmarks.
    relevance : bool
        Scales each column by how much a first fit depends on it, so that useless ones fade.
    preprocessing, priors, costs
        As for `LinearDiscriminant`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from discrim import KernelFisherDiscriminant
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> KernelFisherDiscriminant().fit(X * [1000, 0.001], y).score(X * [1000, 0.001], y)
    1.0
    """

    _method = KernelFisher

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        ridge: float | None = None,
        landmarks: int = 500,
        n_components: float | None = None,
        random_state: Any = 0,
        preprocessing: Preprocessing = None,
        priors: Priors = None,
        costs: Costs = None,
        relevance: bool = False,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.ridge = ridge
        self.landmarks = landmarks
        self.n_components = n_components
        self.random_state = random_state
        self.preprocessing = preprocessing
        self.priors = priors
        self.costs = costs
        self.relevance = relevance

    @property
    def gamma_(self) -> float:
        return float(self._kept("gamma"))

    @property
    def ridge_(self) -> float:
        return float(self._kept("ridge"))

    @property
    def relevance_(self) -> Floats:
        """With `relevance=True`, what each standardized column is multiplied by."""
        return self._kept("relevance")
