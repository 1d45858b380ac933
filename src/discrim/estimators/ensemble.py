"""EasyEnsemble as an estimator."""

from typing import Any

from sklearn.utils.metaestimators import available_if

from discrim.core.options import COUNT, Option
from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Discriminant, seed_of
from discrim.estimators.linear import LinearDiscriminant
from discrim.methods.method import Method


def _has_posteriors(ensemble: "EasyEnsembleDiscriminant") -> bool:
    return ensemble._method.probabilistic


class EasyEnsembleDiscriminant(Discriminant):
    """The mean of several rules, each fitted to a balanced undersample of the rows.

    Parameters
    ----------
    estimator : a discrim estimator
        None takes `LinearDiscriminant()`.
    n_estimators : int
    random_state : int or a NumPy generator

    Examples
    --------
    >>> from discrim import EasyEnsembleDiscriminant
    >>> X, y = [[x] for x in range(20)], ["rare"] * 3 + ["common"] * 17
    >>> EasyEnsembleDiscriminant().fit(X, y).predict([[3], [15]]).tolist()
    ['rare', 'common']
    """

    def __init__(
        self, estimator: Discriminant | None = None, n_estimators: int = 10, random_state: Any = 0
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
    def _method(self) -> type[Method]:  # type: ignore[override]
        return self._member._method

    def _options(self) -> dict[str, Any]:
        return self._member._options()

    def _preprocessing(self) -> dict[str, Any]:
        members = Option(COUNT).parse("n_estimators", self.n_estimators)
        balance = {"balance": "easy-ensemble", "members": members}
        return self._member._preprocessing() | balance | {"seed": seed_of(self.random_state)}
