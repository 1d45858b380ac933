"""The mixture rule as an estimator."""

from __future__ import annotations

from discrim.core.arrays import Floats, Labels
from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Costs, Preprocessing, Priors, RandomState, supported
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.mixture.method import Mixture, MixtureState


@fill_docstring
class MixtureDiscriminant(Posteriors):
    """Mixture discriminant analysis: Bayes' rule for classes that are mixtures of normals.

    All the subclasses of all the classes share one covariance. They are fitted by the EM algorithm,
    from k-means starts. With one subclass for each class, this is the linear rule.

    Parameters
    ----------
    subclasses : int or "auto", default="auto"
        The number of subclasses in each class; a small class gets fewer. "auto" chooses the number
        by validation inside the training rows.
    {priors}
    {costs}
    random_state : int, RandomState or Generator, default=0
        Seeds the k-means starts. A generator gives a new seed for each fit.
    shrinkage : float or "auto", default=None
        How far the shared covariance is shrunk toward the within-class variances, from 0 to 1.
        "auto" chooses the amount by validation. None is "auto", unless `subclasses` is a number
        and there are four rows or more for each column. It is then 0.0001, or 0 for one subclass.
    {preprocessing}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Hastie, T. and Tibshirani, R. (1996). Discriminant analysis by Gaussian mixtures. Journal
       of the Royal Statistical Society, Series B, 58, 155–176.

    Examples
    --------
    Each of these two classes lies in two opposite corners of a square:

    >>> from sklearn.datasets import make_blobs
    >>> from discrim import MixtureDiscriminant
    >>> X, corner = make_blobs(200, centers=[[0, 0], [9, 0], [9, 9], [0, 9]], random_state=0)
    >>> y = corner % 2
    >>> model = MixtureDiscriminant().fit(X, y)
    >>> model.subclasses_, model.score(X, y)
    (2, 1.0)
    """

    _method = Mixture

    def __init__(
        self,
        subclasses: int | str = "auto",
        priors: Priors = None,
        costs: Costs = None,
        random_state: RandomState = 0,
        shrinkage: float | str | None = None,
        preprocessing: Preprocessing = None,
        calibrate: bool = False,
    ) -> None:
        self.subclasses = subclasses
        self.priors = priors
        self.costs = costs
        self.random_state = random_state
        self.shrinkage = shrinkage
        self.preprocessing = preprocessing
        self.calibrate = calibrate

    @property
    def subclasses_(self) -> int:
        """int

        The most subclasses that a class may have, whether given or chosen.
        """
        return int(self._state(MixtureState).subclasses)

    @property
    def shrinkage_(self) -> float:
        """float

        The amount of shrinkage that the rule uses, whether given or chosen.
        """
        return float(supported(self._rule.state.shrinkage))

    @property
    def subclass_means_(self) -> Floats:
        """ndarray of shape (n_subclasses, n_features)

        The mean of every subclass, class by class. n_subclasses is their total over the classes.
        """
        return self._state(MixtureState).means

    @property
    def subclass_shares_(self) -> Floats:
        """ndarray of shape (n_subclasses,)

        Each subclass's share of its class.
        """
        return self._state(MixtureState).shares

    @property
    def subclass_labels_(self) -> Labels:
        """ndarray of shape (n_subclasses,)

        The label of the class that each subclass belongs to.
        """
        return self.classes_[self._state(MixtureState).owners]
