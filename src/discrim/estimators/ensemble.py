"""EasyEnsemble as an estimator."""

from typing import Any

from sklearn.utils.metaestimators import available_if

from discrim.core.learner import Learner
from discrim.core.rows import Schema
from discrim.core.settings import whole_number
from discrim.estimators.balancing import Balancing
from discrim.estimators.base import Discriminant, Posteriors
from discrim.estimators.bayes import LinearDiscriminant


def _has_posteriors(ensemble: "EasyEnsembleDiscriminant") -> bool:
    return isinstance(ensemble._member, Posteriors)


class EasyEnsembleDiscriminant(Discriminant):
    """The mean of several rules, each fitted to a balanced undersample of the rows.

    Parameters
    ----------
    estimator : a discrim estimator
        None takes `LinearDiscriminant()`.
    n_estimators : int
    random_state : int

    Examples
    --------
    >>> from discrim import EasyEnsembleDiscriminant
    >>> X, y = [[x] for x in range(20)], ["rare"] * 3 + ["common"] * 17
    >>> EasyEnsembleDiscriminant().fit(X, y).predict([[3], [15]]).tolist()
    ['rare', 'common']
    """

    def __init__(
        self, estimator: Discriminant | None = None, n_estimators: int = 10, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state

    predict_proba = available_if(_has_posteriors)(Posteriors.predict_proba)
    predict_log_proba = available_if(_has_posteriors)(Posteriors.predict_log_proba)

    @property
    def _member(self) -> Discriminant:
        return LinearDiscriminant() if self.estimator is None else self.estimator

    @property
    def _method(self) -> str:  # type: ignore[override]
        return self._member._method

    def _options(self) -> dict[str, Any]:
        return self._member._options()

    def _learner(self, schema: Schema) -> Learner:
        members = whole_number("n_estimators", self.n_estimators)
        inner = self._member._learner(schema)
        return Balancing(
            inner=inner, method="easy-ensemble", seed=self.random_state or 0, members=members
        )
