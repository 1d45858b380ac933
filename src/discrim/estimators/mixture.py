"""The mixture rule as an estimator."""

from __future__ import annotations

from typing import Any

from discrim.core.arrays import Floats, Labels
from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Costs, Preprocessing, Priors
from discrim.methods.mixture.method import Mixture


class MixtureDiscriminant(Posteriors):
    """Bayes' rule for classes that are each a mixture of normal subclasses with one covariance.

    Parameters
    ----------
    subclasses : int or "auto"
        For each class; a small class gets fewer. "auto" chooses by validation.
    priors, costs
        As for `LinearDiscriminant`.
    random_state : int or a NumPy generator
        Seeds the k-means starts.
    shrinkage : float from 0 to 1, or "auto"
        Toward the within-class variances. None is "auto", except for a given number of
        subclasses with four rows a column or more, when it is 0.0001.
    preprocessing
        As for `LinearDiscriminant`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from discrim import MixtureDiscriminant
    >>> X, corner = make_blobs(200, centers=[[0, 0], [9, 0], [9, 9], [0, 9]], random_state=0)
    >>> model = MixtureDiscriminant().fit(X, corner % 2)
    >>> model.subclasses_, model.score(X, corner % 2)
    (2, 1.0)
    """

    _method = Mixture

    def __init__(
        self,
        subclasses: int | str = "auto",
        priors: Priors = None,
        costs: Costs = None,
        random_state: Any = 0,
        shrinkage: float | str | None = None,
        preprocessing: Preprocessing = None,
    ) -> None:
        self.subclasses = subclasses
        self.priors = priors
        self.costs = costs
        self.random_state = random_state
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing

    @property
    def subclasses_(self) -> int:
        return int(self._kept("subclasses"))

    @property
    def shrinkage_(self) -> float:
        return float(self._kept("shrinkage"))

    @property
    def subclass_means_(self) -> Floats:
        return self._kept("means")

    @property
    def subclass_shares_(self) -> Floats:
        """Each subclass's share of its class."""
        return self._kept("shares")

    @property
    def subclass_labels_(self) -> Labels:
        return self.classes_[self._kept("owners")]
