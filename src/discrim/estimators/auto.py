"""The automatic choice as an estimator."""

from __future__ import annotations

from typing import Any

import narwhals as nw

from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import Costs, Preprocessing, Priors, supported
from discrim.estimators.inputs.arrays import is_frame, is_lazy
from discrim.methods.auto import Auto

_TEXT = (nw.String, nw.Categorical, nw.Enum)


class AutoDiscriminant(Posteriors):
    """The rule, steps and settings that do best on rows held out inside the training rows.

    It takes NaN, a frame's text columns, wide tables and tiny classes. Of two near equals it
    takes the simpler.

    Parameters
    ----------
    priors, costs
        As for `LinearDiscriminant`. The choice follows them too.
    random_state : int or a NumPy generator
    preprocessing
        As for `LinearDiscriminant`. Every candidate has these steps.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from discrim import AutoDiscriminant
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> AutoDiscriminant().fit(X, y).choice_["method"]
    'quadratic'
    """

    _method = Auto

    def __init__(
        self,
        priors: Priors = None,
        costs: Costs = None,
        random_state: Any = 0,
        preprocessing: Preprocessing = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.random_state = random_state
        self.preprocessing = preprocessing

    def _prepared(self, X: Any, y: Any, sample_weight: Any, **further_steps: Any) -> Any:
        if is_frame(X) and not is_lazy(X) and "categorical" not in (self.preprocessing or {}):
            types = nw.from_native(X, eager_only=True).schema
            text = [name for name, kind in types.items() if kind in _TEXT and isinstance(name, str)]
            further_steps |= {"categorical": text} if text else {}
        return super()._prepared(X, y, sample_weight, **further_steps)

    @property
    def choice_(self) -> dict[str, Any]:
        """The options of `analyze` that fit the chosen rule directly."""
        return dict(supported(self._model.recipe.choice).options)

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """Each rule tried, from the simplest. Having guided the choice, its figures flatter it."""
        return supported(self._model.recipe.choice).records()
