"""The distance rule as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from discrim.core.given import is_per_class
from discrim.estimators.abilities import Textbook
from discrim.estimators.base import Preprocessing
from discrim.methods.distance import Distance


class DistanceDiscriminant(Textbook):
    """Each row goes to the class whose mean is nearest.

    Parameters
    ----------
    covariance : "pooled", "separate" or "identity"
        Mahalanobis distance in the pooled covariance or in each class's own, or Euclidean
        distance. "separate" has no log-determinant, so it is not the quadratic Bayes rule.
    shrinkage
        Of the pooled covariance, as for `LinearDiscriminant`.
    preprocessing
        As for `LinearDiscriminant`.
    robust : bool
        Sets aside the training rows that lie grossly far from their class; see `outliers_`.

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
        """A rule from given means and one covariance, one for each class, or none (Euclidean)."""
        kind = (
            "identity"
            if covariance is None
            else "separate"
            if is_per_class(covariance)
            else "pooled"
        )
        return cls(kind)._give(means, covariance, counts, feature_names)
