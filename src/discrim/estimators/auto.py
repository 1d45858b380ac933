"""The automatic choice of a rule as an estimator."""

from __future__ import annotations

from typing import Any

import narwhals as nw

from discrim.estimators.abilities import Posteriors
from discrim.estimators.base import (
    Costs,
    PreparedFit,
    Preprocessing,
    Priors,
    RandomState,
    supported,
)
from discrim.estimators.docstrings import fill_docstring
from discrim.estimators.inputs.arrays import is_dask_collection, is_frame
from discrim.methods.auto import Auto

_TEXT_DTYPES = (nw.String, nw.Categorical, nw.Enum)


@fill_docstring
class AutoDiscriminant(Posteriors):
    """The rule, steps and settings that do best on rows held out inside the training rows.

    The candidates are compared by their Brier scores after temperature scaling, under the priors
    and costs, and all of them have the steps in `preprocessing`. The linear rule stays unless it
    is beaten by a standard error. Otherwise the simplest candidate within a quarter of a standard
    error of the best is taken, and is fitted to all the rows. For an honest accuracy use
    `discrim.cross_validate`, which repeats the choice in every fold.

    It accepts NaN, a data frame's text columns, more columns than rows, and very small classes.

    Parameters
    ----------
    {priors}
    {costs}
    random_state : int, RandomState or Generator, default=0
        Seeds the candidates that draw at random. A generator gives a new seed for each fit.
    {preprocessing}
    calibrate : bool, default=True
        Whether to calibrate the chosen rule's posteriors, on the rows that the choice held out.
        Without costs, no row's class changes. `predict_set` needs it.

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Hastie, T., Tibshirani, R. and Friedman, J. (2009). The Elements of Statistical Learning,
       2nd edition, chapter 7. Springer.
    .. [2] Brier, G. W. (1950). Verification of forecasts expressed in terms of probability. Monthly
       Weather Review, 78, 1–3.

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
        random_state: RandomState = 0,
        preprocessing: Preprocessing = None,
        calibrate: bool = True,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.random_state = random_state
        self.preprocessing = preprocessing
        self.calibrate = calibrate

    @property
    def choice_(self) -> dict[str, Any]:
        """dict

        The options of `analyze` that fit the chosen rule directly, such as "method".
        """
        return dict(supported(self._model.recipe.choice).options)

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """list of dict

        Each rule that was tried, from the simplest, with its "method", "options", "accuracy" and
        "loss", and whether it was "chosen". These figures guided the choice, and so flatter it.
        """
        return supported(self._model.recipe.choice).records()

    def _prepared(self, X: Any, y: Any, sample_weight: Any, **further_steps: Any) -> PreparedFit:
        """Prepare the fit, dummy-coding text unless `preprocessing` has the key "categorical"."""
        if "categorical" not in (self.preprocessing or {}):
            text_columns = _text_columns(X)
            if text_columns:
                further_steps["categorical"] = text_columns
        return super()._prepared(X, y, sample_weight, **further_steps)


def _text_columns(X: Any) -> list[str]:
    """Return the names of the text and categorical columns, if X is a frame in memory."""
    if not is_frame(X) or is_dask_collection(X):
        return []
    dtypes = nw.from_native(X, eager_only=True).schema
    return [
        name for name, dtype in dtypes.items() if dtype in _TEXT_DTYPES and isinstance(name, str)
    ]
