"""Fisher's rule as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.estimators.abilities import FromMoments, Projecting
from discrim.estimators.base import Preprocessing, Priors
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.fisher import Fisher


@fill_docstring
class FisherDiscriminant(Projecting, FromMoments):
    """Fisher's discriminant analysis: the nearest centroid on the axes that separate the classes.

    The axes, or canonical variates, maximize the ratio of between-class to within-class scatter.
    The rule assumes no distribution, and gives no posteriors.

    Parameters
    ----------
    n_components : int or float, default=None
        The axes to keep, both for `transform` and for classifying: a number of them, at most
        n_classes − 1, or enough to reach a share of the discriminating power such as 0.7. None
        keeps them all.
    threshold : {"midpoint", "size-weighted", "spread-weighted", "prior"}, default="midpoint"
        Where the axis is cut between the centroids of two classes. All but "midpoint" need exactly
        two classes, and `spread="pooled"`.

        - "midpoint" cuts halfway.
        - "size-weighted" weights each centroid by its class's size, which favours the smaller.
        - "spread-weighted" weights each centroid by the other class's standard deviation.
        - "prior" moves the midpoint by the priors, which gives the linear Bayes rule.
    spread : {"pooled", "separate"}, default="pooled"
        Whether distances on the axes are Euclidean, or are in each class's own covariance there.
    weighting : {"size", "equal"}, default="size"
        Whether the between-class scatter weights the classes by their sizes, or equally.
    {priors}
        Only `threshold="prior"` takes priors.
    {shrinkage}
    {preprocessing}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Fisher, R. A. (1936). The use of multiple measurements in taxonomic problems. Annals of
       Eugenics, 7, 179–188.
    .. [2] Rao, C. R. (1948). The utilization of multiple measurements in problems of biological
       classification. Journal of the Royal Statistical Society, Series B, 10, 159–203.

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
        """ndarray of shape (n_features, n_components)

        The coefficients of the kept axes.
        """
        return self._axes.coefficients

    @property
    def threshold_(self) -> float | None:
        """float or None

        The cut between two classes, on the scale of `transform`. It is None if there is no single
        cut, as with more classes or with `spread="separate"`.
        """
        return self._rule.threshold_on(self._axes)

    @property
    def within_scatter_(self) -> Floats:
        """ndarray of shape (n_features, n_features)

        W, the sums of squares and products of the rows about their class means.
        """
        return self._rule.moments.within.dense()

    @property
    def between_scatter_(self) -> Floats:
        """ndarray of shape (n_features, n_features)

        B, the sums of squares and products of the class means about the overall mean. Each class
        counts as its size or, with `weighting="equal"`, as n_samples / n_classes rows.
        """
        moments = self._rule.moments
        class_weights = moments.counts
        if self._model.recipe.options.get("weighting") == "equal":
            class_weights = moments.present.astype(np.float64)
        return moments.between_with(class_weights).dense()
