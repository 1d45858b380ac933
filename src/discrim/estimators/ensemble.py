"""EasyEnsemble as an estimator.

It has no method of its own. It fits its member's method, with the step `balance="easy-ensemble"`.
"""

from __future__ import annotations

from typing import Any

from sklearn.utils.metaestimators import available_if

from discrim.base.messages import DiscrimError
from discrim.core.options import COUNT, FLAG, Option
from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Discriminant, RandomState, seed_of
from discrim.estimators.docstrings import fill_docstring
from discrim.estimators.linear import LinearDiscriminant
from discrim.methods.method import AnyMethod


def _has_posteriors(ensemble: EasyEnsembleDiscriminant) -> bool:
    return ensemble._method.probabilistic


@fill_docstring
class EasyEnsembleDiscriminant(Discriminant):
    """The mean of several rules, each fitted to a balanced undersample of the rows.

    It is for classes of very unequal sizes. The members' posteriors are averaged or, if they have
    none, their squared distances; `predict_proba` exists only in the first case. Liu, Wu and Zhou's
    members are boosted trees, whereas these are discriminant rules.

    Parameters
    ----------
    estimator : a discrim classifier, default=None
        The rule to fit to each undersample. Its steps are fitted once, to all the rows. None takes
        `LinearDiscriminant()`.
    n_estimators : int, default=10
        The number of undersamples, and so of rules.
    random_state : int, RandomState or Generator, default=0
        Seeds the undersamples. A generator gives a new seed for each fit.
    calibrate : bool, default=False
        Whether to calibrate the averaged posteriors, on rows held out inside the training rows.
        That is also done if `estimator` asks for it. `predict_set` needs it.

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Liu, X.-Y., Wu, J. and Zhou, Z.-H. (2009). Exploratory undersampling for class-imbalance
       learning. IEEE Transactions on Systems, Man, and Cybernetics, Part B, 39, 539–550.

    Examples
    --------
    >>> from discrim import EasyEnsembleDiscriminant
    >>> X = [[x] for x in range(20)]
    >>> y = ["rare"] * 3 + ["common"] * 17
    >>> EasyEnsembleDiscriminant().fit(X, y).predict([[3], [15]]).tolist()
    ['rare', 'common']
    """

    calibrate: bool = False  # For an estimator pickled by an older release.

    def __init__(
        self,
        estimator: Discriminant | None = None,
        n_estimators: int = 10,
        random_state: RandomState = 0,
        calibrate: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.calibrate = calibrate

    predict_proba = available_if(_has_posteriors)(Posteriors.predict_proba)
    predict_log_proba = available_if(_has_posteriors)(Posteriors.predict_log_proba)
    predict_set = available_if(_has_posteriors)(Posteriors.predict_set)

    @property
    def _member(self) -> Discriminant:
        """The estimator whose parameters all the rules share. It is never fitted itself."""
        return LinearDiscriminant() if self.estimator is None else self.estimator

    @property
    def _method(self) -> type[AnyMethod]:  # type: ignore[override]
        """The member's method."""
        return self._member._method

    @property
    def _calibrates(self) -> bool:
        asked = Option(FLAG).parse("calibrate", self.calibrate)
        if asked and not self._method.probabilistic:
            raise DiscrimError(
                "option_not_for_method", option="calibrate", method=self._method.name
            )
        return bool(asked) or self._member._calibrates

    def _options(self) -> dict[str, Any]:
        """Return the options of the member's method."""
        return self._member._options()

    def _preprocessing(self) -> dict[str, Any]:
        """Return the options of the member's steps, with those of the undersampling."""
        n_members = Option(COUNT).parse("n_estimators", self.n_estimators)
        return {
            **self._member._preprocessing(),
            "balance": "easy-ensemble",
            "members": n_members,
            "seed": seed_of(self.random_state),
        }
