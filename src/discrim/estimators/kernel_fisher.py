"""The kernel Fisher rule as an estimator."""

from __future__ import annotations

from typing import Any

from discrim.estimators.abilities import Distances, Projecting
from discrim.estimators.base import Preprocessing
from discrim.methods.kernel_fisher import KernelFisher


class KernelFisherDiscriminant(Projecting, Distances):
    """Fisher's rule in a kernel's feature space, for classes that no plane separates.

    Columns are standardized first, so their units change nothing.

    Parameters
    ----------
    kernel : "rbf", "polynomial" or "linear"
        exp(−γ‖x − z‖²), (γ x'z + 1)^degree, or x'z, which is Fisher's own rule.
    gamma : float
        None takes 1 / columns.
    degree : int
    ridge : float
        Added to the within-class covariance, as a share of the total variance in the feature
        space. None takes 1 / (2 rows).
    landmarks : int
        With more rows than this, the feature space is spanned by a sample of them (Nyström).
    n_components : int, or a share of the discriminating power
    random_state : int or a NumPy generator
        Seeds the sample of landmarks.
    preprocessing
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
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.ridge = ridge
        self.landmarks = landmarks
        self.n_components = n_components
        self.random_state = random_state
        self.preprocessing = preprocessing
