"""The linear rule as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.estimators.abilities import NormalBayes, Projecting
from discrim.estimators.base import Costs, Preprocessing, Priors, supported
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.linear import Linear
from discrim.rules.rule import Polynomial
from discrim.rules.two_classes import TheoreticalErrors


@fill_docstring
class LinearDiscriminant(Projecting, NormalBayes):
    """Linear discriminant analysis: Bayes' rule for normal classes that share one covariance.

    The conventions are those of `lda` in R's MASS. The pooled covariance has the divisor
    n_samples − n_classes, and the axes weight the classes by their priors.

    Parameters
    ----------
    {priors}
    {costs}
    {shrinkage}
    n_components : int or float, default=None
        The axes that `transform` returns: a number of them, at most n_classes − 1, or enough to
        reach a share of the discriminating power such as 0.7. None keeps them all. Classification
        always uses them all.
    {preprocessing}
    {robust}
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Venables, W. N. and Ripley, B. D. (2002). Modern Applied Statistics with S, 4th edition,
       chapter 12. Springer.
    .. [2] Ledoit, O. and Wolf, M. (2004). A well-conditioned estimator for large-dimensional
       covariance matrices. Journal of Multivariate Analysis, 88, 365–411.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import LinearDiscriminant
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearDiscriminant().fit(X, y)
    >>> model.score(X, y), model.predict_proba(X).shape, model.transform(X).shape
    (0.98, (150, 3), (150, 2))

    A rule can also be given its parameters, as in a textbook exercise:

    >>> insects = LinearDiscriminant.from_parameters(
    ...     means={"female": [6, 5], "male": [8, 6]}, covariance=[[9, 2], [2, 4]]
    ... )
    >>> insects.predict([[7.2, 5.6]]).tolist()
    ['male']
    >>> insects.textbook_function([[7.2, 5.6]]).round(6).tolist()
    [-0.053125]
    """

    _method = Linear

    def __init__(
        self,
        priors: Priors = None,
        costs: Costs = None,
        shrinkage: float | str | None = "when-needed",
        n_components: float | None = None,
        preprocessing: Preprocessing = None,
        robust: bool = False,
        calibrate: bool = False,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.n_components = n_components
        self.preprocessing = preprocessing
        self.robust = robust
        self.calibrate = calibrate

    def classification_functions(self) -> tuple[Floats, Floats]:
        """Return the textbooks' linear function for each class.

        Without costs, a row x goes to the class with the greatest `coefficients @ x + constants`.
        Below, S is the pooled covariance, after any shrinkage, and m_j is the mean of class j.

        Returns
        -------
        coefficients : ndarray of shape (n_classes, n_features)
            S⁻¹m_j for each class.
        constants : ndarray of shape (n_classes,)
            −m_j'S⁻¹m_j/2 + ln prior_j for each class.
        """
        functions = supported(self._rule.polynomial())
        return functions.slopes, functions.constants

    def theoretical_errors(self) -> TheoreticalErrors:
        """Return a two-class rule's error rates, if the fitted means and covariance were true.

        Returns
        -------
        TheoreticalErrors
            A record of floats. `second_given_first` is P(2|1), `first_given_second` is P(1|2), and
            `expected_cost` is the expected cost of misclassification. `squared_distance` is that
            between the means, and the first class is chosen when W(x) is at least `cutoff`.
        """
        self._require_two_classes("theoretical_errors")
        return supported(self._rule.theoretical_errors())

    @property
    def coef_(self) -> Floats:
        """ndarray of shape (n_classes, n_features), or (1, n_features) for two classes

        The slopes of the scores: without costs, `decision_function` is `X @ coef_.T + intercept_`.
        For the textbooks' coefficients, see `classification_functions`.
        """
        return _difference_if_two(self._centred_functions().slopes)

    @property
    def intercept_(self) -> Floats:
        """ndarray of shape (n_classes,), or (1,) for two classes

        The constants that go with `coef_`.
        """
        functions = self._centred_functions()
        constants = functions.constants - functions.slopes @ self._rule.moments.centre
        return _difference_if_two(constants)

    @property
    def scalings_(self) -> Floats:
        """ndarray of shape (n_features, n_components)

        The coefficients of the kept axes. The classes are weighted by their priors, as in MASS.
        """
        return self._axes.coefficients

    @property
    def _axes(self) -> Axes:
        """The first `n_components` axes that weight the classes by their priors."""
        return supported(self._rule.prior_axes).keep(self._model.recipe.method.components)

    def _centred_functions(self) -> Polynomial:
        """Return the classification functions of a row less the overall mean.

        Their slopes do not depend on the origin of the data, as the textbooks' do.
        """
        return supported(self._rule.polynomial(self._rule.moments.centre))


def _difference_if_two(by_class: Floats) -> Floats:
    """Return the values as they are or, for two classes, the second's less the first's.

    That is scikit-learn's convention for a linear classifier.
    """
    return np.diff(by_class, axis=0) if len(by_class) == 2 else by_class
