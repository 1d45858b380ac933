"""Stepwise selection as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from discrim.core.arrays import Mask
from discrim.core.measure import measure
from discrim.estimators import inputs
from discrim.estimators.labels import check_classes
from discrim.inference.stepwise import Stepwise


class StepwiseSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects columns by Wilks' lambda. Put it in a pipeline, so that validation repeats it.

    Parameters
    ----------
    direction : "both", "forward" or "backward"
    f_enter, f_remove : float
        The partial F that a column needs to enter, and to stay.
    p_enter, p_remove : float
        Limits on p instead, if either is given. The other defaults to 0.05 or 0.10.
    tolerance : float
        The least share of a column's within-class variance that the others may leave unexplained.
    force : sequence of column names or positions
        Columns that are always in.

    Attributes
    ----------
    steps_ : list of `Step`
        Each with its action, variable, tolerance, F, df1, df2, p_value and wilks.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import StepwiseSelector
    >>> X, y = load_iris(return_X_y=True)
    >>> [step.variable for step in StepwiseSelector(f_enter=10).fit(X, y).steps_]
    ['x2', 'x1', 'x3']
    """

    def __init__(
        self,
        direction: str = "both",
        f_enter: float = 3.84,
        f_remove: float = 2.71,
        p_enter: float | None = None,
        p_remove: float | None = None,
        tolerance: float = 0.001,
        force: Sequence[str | int] = (),
    ) -> None:
        self.direction = direction
        self.f_enter = f_enter
        self.f_remove = f_remove
        self.p_enter = p_enter
        self.p_remove = p_remove
        self.tolerance = tolerance
        self.force = force

    def stepwise_for(self, columns: Sequence[str]) -> Stepwise:
        positions = dict(enumerate(columns))
        force = [
            positions.get(each, str(each)) if not isinstance(each, str) else each
            for each in self.force
        ]
        return Stepwise(**(self.get_params() | {"force": force}))

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        rows, classes = inputs.as_rows(X, y, sample_weight)
        moments = measure(rows, False)
        check_classes(classes, moments.counts)
        chosen, self.steps_ = self.stepwise_for(rows.schema.columns).select(moments)
        self.support_ = np.isin(np.arange(moments.width), chosen)
        self.n_features_in_ = moments.width
        self.__dict__.pop("feature_names_in_", None)
        if (names := inputs.column_names(X)) and names == list(X.columns):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns."""
        names = getattr(self, "feature_names_in_", None)
        return super().transform(inputs.by_name(X, None if names is None else list(names)))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
