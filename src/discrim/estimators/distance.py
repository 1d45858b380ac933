"""The distance rule as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from discrim.core.given import is_per_class
from discrim.core.host import parameter_on_host
from discrim.estimators.abilities import Textbook
from discrim.estimators.base import Preprocessing
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.distance import Distance


@fill_docstring
class DistanceDiscriminant(Textbook):
    """The distance rule: each row goes to the class whose mean is nearest.

    It has no priors, costs or posteriors.

    Parameters
    ----------
    covariance : {"pooled", "separate", "identity"}, default="pooled"
        The metric: Mahalanobis distance in the pooled covariance or in each class's own, or
        Euclidean distance. "separate" has no log-determinant, so it is not the quadratic Bayes
        rule. Only "pooled" takes `shrinkage`.
    {shrinkage}
    {preprocessing}
    {robust}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Mahalanobis, P. C. (1936). On the generalised distance in statistics. Proceedings of the
       National Institute of Sciences of India, 2, 49–55.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import DistanceDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> DistanceDiscriminant().fit(X, y).distances(X[:1]).round(1).tolist()
    [[0.3, 98.9, 191.8]]

    A rule can also be given its parameters, as in a textbook exercise:

    >>> insects = DistanceDiscriminant.from_parameters(
    ...     means={"female": [6, 5], "male": [8, 6]},
    ...     covariance={"female": [[9, 2], [2, 4]], "male": [[6, 2], [2, 3]]},
    ... )
    >>> insects.textbook_function([[6.3, 4.9]]).round(4).tolist()
    [0.2929]
    """

    _method = Distance

    def __init__(
        self,
        covariance: str = "pooled",
        shrinkage: float | str | None = "when-needed",
        preprocessing: Preprocessing = None,
        robust: bool = False,
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
        self.robust = robust

    @classmethod
    def from_parameters(
        cls,
        means: Mapping[Any, ArrayLike] | ArrayLike,
        covariance: Mapping[Any, ArrayLike] | ArrayLike | None = None,
        *,
        counts: Mapping[Any, float] | ArrayLike | None = None,
        feature_names: list[str] | None = None,
    ) -> Self:
        """Return a fitted estimator from given means and covariances, with no training rows.

        Parameters
        ----------
        means : mapping, pandas frame or array-like of shape (n_classes, n_features)
            The mean of each class. The labels are a mapping's keys, a frame's index, or 0, 1, …
            for an array. `classes_` keeps their order.
        covariance : mapping or array-like, default=None
            One matrix of shape (n_features, n_features) gives the "pooled" rule. One for each
            class, by label or as an array of shape (n_classes, n_features, n_features), gives the
            "separate" rule. None gives Euclidean distance.
        counts : mapping or array-like of shape (n_classes,), default=None
            The class sizes. `partial_fit` can add rows only to a rule that has them.
        feature_names : list of str, default=None
            The names by which a frame's columns are matched. None takes those of `means`, if it is
            a frame.

        Returns
        -------
        estimator
            A fitted instance of this class.
        """
        if covariance is None:
            metric = "identity"
        elif is_per_class(parameter_on_host(covariance)):
            metric = "separate"
        else:
            metric = "pooled"
        return cls(metric)._fit_to_parameters(means, covariance, counts, feature_names)
