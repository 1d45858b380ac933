"""Stepwise selection as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from discrim.core.arrays import Mask
from discrim.core.options import options_of, parsed
from discrim.core.rows import check_classes
from discrim.core.weights import with_settled_weights
from discrim.estimators.inputs.arrays import by_name, column_names, own_names
from discrim.estimators.inputs.rows import as_rows
from discrim.inference.stepwise import Stepwise
from discrim.steps.step import TrainingData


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

    def _options(self, X: Any) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in options_of(Stepwise)}
        if self.p_enter is not None or self.p_remove is not None:
            del options["f_enter"], options["f_remove"]
        names = dict(enumerate(column_names(X) or ()))
        forced = [
            each if isinstance(each, str) else names.get(each, f"x{each}") for each in self.force
        ]
        return parsed(options_of(Stepwise), options | {"force": forced})

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        rows, classes = as_rows(X, y, sample_weight)
        data = TrainingData(with_settled_weights(rows), False)
        check_classes(classes, data.moments.counts)
        moments = data.moments_for_tests
        chosen, self.steps_ = Stepwise(**self._options(X)).select(moments)
        self.support_ = np.isin(np.arange(moments.width), chosen)
        self.n_features_in_, self._names = moments.width, column_names(X)
        self.__dict__.pop("feature_names_in_", None)
        # scikit-learn keeps only names that are text. Others are matched all the same.
        if self._names and self._names == own_names(X):
            self.feature_names_in_ = np.array(self._names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns."""
        return super().transform(by_name(X, getattr(self, "_names", None)))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
