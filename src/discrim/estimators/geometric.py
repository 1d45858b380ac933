"""The rules that go by distance and give no posteriors: distance, Fisher and kernel Fisher."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.fisher import two_class_cut
from discrim.core.given import is_per_class
from discrim.core.kernel_fisher import KernelFisherRule
from discrim.estimators.base import Distances, FromMoments, Projecting, Textbook
from discrim.estimators.bayes import Priors


class DistanceDiscriminant(Textbook):
    """Each row goes to the class whose mean is nearest.

    Parameters
    ----------
    covariance : "pooled", "separate" or "identity"
        Mahalanobis distance in the pooled covariance or in each class's own, or Euclidean
        distance. "separate" has no log-determinant, so it is not the quadratic Bayes rule.
    shrinkage
        Of the pooled covariance, as for `LinearDiscriminant`.

    Examples
    --------
    >>> from discrim import DistanceDiscriminant
    >>> insects = DistanceDiscriminant.from_parameters(
    ...     means={"female": [6, 5], "male": [8, 6]},
    ...     covariance={"female": [[9, 2], [2, 4]], "male": [[6, 2], [2, 3]]},
    ... )
    >>> insects.textbook_function([[6.3, 4.9]]).round(4).tolist()
    [0.2929]
    """

    _method = "distance"

    def __init__(
        self, covariance: str = "pooled", shrinkage: float | str | None = "when-needed"
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage

    @classmethod
    def from_parameters(
        cls,
        means: Mapping[Any, ArrayLike] | ArrayLike,
        covariance: Mapping[Any, ArrayLike] | ArrayLike | None = None,
        *,
        counts: Mapping[Any, float] | ArrayLike | None = None,
        feature_names: list[str] | None = None,
    ) -> Self:
        """A rule from given means and one covariance, one for each class, or none (Euclidean)."""
        kind = (
            "identity"
            if covariance is None
            else "separate"
            if is_per_class(covariance)
            else "pooled"
        )
        return cls(kind)._give(means, covariance, counts, feature_names)


class FisherDiscriminant(Projecting, FromMoments):
    """Projects rows on the axes that best separate the classes, and classifies by distance there.

    Parameters
    ----------
    n_components : int, or a share of the discriminating power such as 0.7
        The axes to keep, for `transform` and for classifying. None keeps them all.
    threshold : "midpoint", "size-weighted", "spread-weighted" or "prior"
        Where to cut the axis between two classes.
    spread : "pooled" or "separate"
        Whether distances on the axes use each class's own covariance there.
    weighting : "size" or "equal"
        How the between-class scatter weights the classes.
    priors
        For `threshold="prior"` alone.
    shrinkage
        As for `LinearDiscriminant`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import FisherDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> fisher = FisherDiscriminant(n_components=0.7).fit(X, y)
    >>> fisher.cumulative_power_.round(4).tolist(), fisher.transform(X).shape
    ([0.9912, 1.0], (150, 1))
    """

    _method = "fisher"

    def __init__(
        self,
        n_components: float | None = None,
        threshold: str = "midpoint",
        spread: str = "pooled",
        weighting: str = "size",
        priors: Priors = None,
        shrinkage: float | str | None = "when-needed",
    ) -> None:
        self.n_components = n_components
        self.threshold = threshold
        self.spread = spread
        self.weighting = weighting
        self.priors = priors
        self.shrinkage = shrinkage

    @property
    def _axes(self) -> Axes:
        assert self._rule.axes is not None
        return self._rule.axes

    @property
    def scalings_(self) -> Floats:
        """The kept axes, columns × axes."""
        return self._axes.coefficients

    @property
    def threshold_(self) -> float | None:
        """The cut between two classes, on the scale of `transform`."""
        return two_class_cut(self._rule, self._axes)

    @property
    def within_scatter_(self) -> Floats:
        return self._rule.moments.within.dense()

    @property
    def between_scatter_(self) -> Floats:
        """B as `weighting` defines it; with equal weights each class counts as n/k rows."""
        moments = self._rule.moments
        equal = self._model.options.get("weighting") == "equal"
        return moments.between_with(moments.present if equal else moments.counts).dense()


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
    random_state : int
        Seeds the sample of landmarks.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from discrim import KernelFisherDiscriminant
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> KernelFisherDiscriminant().fit(X * [1000, 0.001], y).score(X * [1000, 0.001], y)
    1.0
    """

    _method = "kernel-fisher"

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        ridge: float | None = None,
        landmarks: int = 500,
        n_components: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.ridge = ridge
        self.landmarks = landmarks
        self.n_components = n_components
        self.random_state = random_state

    @property
    def _axes(self) -> Axes:
        assert isinstance(self._rule, KernelFisherRule)
        return self._rule.projection
