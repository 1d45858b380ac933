"""The linear rule as an estimator."""

from __future__ import annotations

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.estimators.abilities import NormalBayes, Projecting
from discrim.estimators.base import Costs, Preprocessing, Priors, supported
from discrim.methods.linear import Linear
from discrim.rules.rule import Polynomial
from discrim.rules.two_classes import TheoreticalErrors


class LinearDiscriminant(Projecting, NormalBayes):
    """Bayes' rule for normal classes with one covariance, with the conventions of R's MASS.

    Parameters
    ----------
    priors : None, "equal", a mapping by label, or a sequence in `classes_` order
        None uses the class proportions.
    costs : nested mapping or matrix, `costs[true][predicted]`
        `predict` gives the class of least expected cost. An unlisted mistake costs 1.
    shrinkage : float from 0 to 1, "auto", "held-out", "when-needed" or "when-singular"
        Shrinks the correlations toward zero. "auto" takes Ledoit and Wolf's amount, and
        "held-out" chooses one by validation. "when-singular" does that only if n − k ≤ p, and
        "when-needed" also with 20 columns or more and fewer than two rows a column.
    n_components : int, or a share of the discriminating power such as 0.7
        The axes that `transform` returns. Classification always uses them all.
    preprocessing : mapping
        Steps to fit before the rule, by the options of `analyze`, such as `{"stepwise": True}`.
    robust : bool
        Sets aside the training rows that lie grossly far from their class; see `outliers_`.

    Examples
    --------
    >>> from discrim import LinearDiscriminant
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
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.n_components = n_components
        self.preprocessing = preprocessing
        self.robust = robust

    @property
    def _axes(self) -> Axes:
        return supported(self._rule.prior_axes).keep(self._model.recipe.method.components)

    @property
    def scalings_(self) -> Floats:
        """The axes, columns × axes. They weight the classes by their priors, as in MASS."""
        return self._axes.coefficients

    @property
    def coef_(self) -> Floats:
        """Without costs, `decision_function` is X @ coef_.T + intercept_."""
        return self._as_scikit_learn(self._about_the_mean().slopes)

    @property
    def intercept_(self) -> Floats:
        functions = self._about_the_mean()
        return self._as_scikit_learn(
            functions.constants - functions.slopes @ self._rule.moments.centre
        )

    def _about_the_mean(self) -> Polynomial:
        return supported(self._rule.polynomial(self._rule.moments.centre))

    @staticmethod
    def _as_scikit_learn(values: Floats) -> Floats:
        return np.diff(values, axis=0) if len(values) == 2 else values

    def classification_functions(self) -> tuple[Floats, Floats]:
        """Coefficients S⁻¹m_j (classes × columns) and constants −m_j'S⁻¹m_j/2 + ln prior_j."""
        functions = supported(self._rule.polynomial())
        return functions.slopes, functions.constants

    def theoretical_errors(self) -> TheoreticalErrors:
        """P(2|1), P(1|2) and the expected cost of misclassification, for two classes."""
        self._require_two_classes("theoretical_errors")
        return supported(self._rule.theoretical_errors())
