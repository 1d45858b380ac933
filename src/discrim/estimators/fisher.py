"""The Fisher rule as an estimator."""

from __future__ import annotations

from discrim.core.arrays import Floats
from discrim.estimators.abilities import FromMoments, Projecting
from discrim.estimators.base import Preprocessing, Priors
from discrim.methods.fisher import Fisher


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
    preprocessing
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

    _method = Fisher

    def __init__(
        self,
        n_components: float | None = None,
        threshold: str = "midpoint",
        spread: str = "pooled",
        weighting: str = "size",
        priors: Priors = None,
        shrinkage: float | str | None = "when-needed",
        preprocessing: Preprocessing = None,
    ) -> None:
        self.n_components = n_components
        self.threshold = threshold
        self.spread = spread
        self.weighting = weighting
        self.priors = priors
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing

    @property
    def scalings_(self) -> Floats:
        """The kept axes, columns × axes."""
        return self._axes.coefficients

    @property
    def threshold_(self) -> float | None:
        """The cut between two classes, on the scale of `transform`."""
        return self._rule.threshold_on(self._axes)

    @property
    def within_scatter_(self) -> Floats:
        return self._rule.moments.within.dense()

    @property
    def between_scatter_(self) -> Floats:
        """B as `weighting` defines it; with equal weights each class counts as n/k rows."""
        moments = self._rule.moments
        equal = self._model.recipe.options.get("weighting") == "equal"
        return moments.between_with(moments.present if equal else moments.counts).dense()
