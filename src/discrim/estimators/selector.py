"""Stepwise selection as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from discrim.core.arrays import Mask
from discrim.core.host import parameter_on_host, to_host
from discrim.core.options import options_of, parsed
from discrim.core.rows import check_classes
from discrim.core.weights import with_normalized_weights
from discrim.estimators.inputs.arrays import (
    column_names,
    device_of,
    native_column_names,
    select_columns,
)
from discrim.estimators.inputs.rows import as_rows
from discrim.inference.stepwise import Stepwise
from discrim.steps.step import TrainingData


class StepwiseSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Stepwise selection of columns by Wilks' lambda.

    Put it in a pipeline before a classifier, so that validation repeats the selection in every
    fold. Selecting once, on all the rows, makes the held-out accuracy optimistic.

    Parameters
    ----------
    direction : {"both", "forward", "backward"}, default="both"
        "forward" starts with no columns and enters one at a time. "backward" starts with all and
        removes one at a time. "both" goes forward, but also removes a column that later ones have
        made redundant.
    f_enter : float, default=3.84
        The partial F that a column needs to enter.
    f_remove : float, default=2.71
        The partial F that a column needs to stay.
    p_enter : float, default=None
        The greatest p-value with which a column enters. If this or `p_remove` is given, the limits
        on F are not used. None is then 0.05, or `p_remove` if that is less.
    p_remove : float, default=None
        The greatest p-value with which a column stays. If only `p_enter` is given, None is 0.10, or
        `p_enter` if that is greater.
    tolerance : float, default=0.001
        The least share of a column's within-class variance that the other selected columns may
        leave unexplained.
    force : sequence of str or int, default=()
        Columns that are always selected, by name or by position from 0.

    Attributes
    ----------
    steps_ : list of StepRecord
        The steps in order. Each has its `action` ("enter", "remove" or "force"), `variable`,
        `tolerance`, `F`, `df1`, `df2` and `p_value`, and the `wilks` lambda after it.
    support_ : ndarray of shape (n_features_in_,)
        True for the selected columns.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is absent unless they all had names that are text.

    References
    ----------
    .. [1] McLachlan, G. J. (1992). Discriminant Analysis and Statistical Pattern Recognition,
       chapter 12. Wiley.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from discrim import StepwiseSelector
    >>> X, y = load_iris(return_X_y=True)
    >>> selector = StepwiseSelector(f_enter=10).fit(X, y)
    >>> [step.variable for step in selector.steps_]
    ['x2', 'x1', 'x3']
    >>> selector.transform(X).shape
    (150, 3)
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

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Select the columns that separate the classes.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts if all the weights are whole numbers, and otherwise sampling weights.

        Returns
        -------
        self
            The fitted selector.
        """
        rows, classes = as_rows(X, y, sample_weight)
        data = TrainingData(with_normalized_weights(rows), per_class_covariance=False)
        check_classes(classes, data.moments.counts)
        moments = data.moments_for_tests
        selected, self.steps_ = Stepwise(**self._options(X)).select(moments)
        self.support_ = np.isin(np.arange(moments.width), selected)
        self.n_features_in_ = moments.width
        # `transform` matches columns by any names, but scikit-learn allows only text in
        # `feature_names_in_`.
        self._names = column_names(X)
        self.__dict__.pop("feature_names_in_", None)
        if self._names and self._names == native_column_names(X):
            self.feature_names_in_ = np.array(self._names, dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        """Return the selected columns, in their order in the training data.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Rows with all the training columns. If the selector was fitted to a frame, a frame's
            columns are matched by name.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_selected)
            The selected columns, as a data frame if `set_output` asked for one. Otherwise a
            dense array's are on its own device.
        """
        # Before `fit` there are no names, and scikit-learn raises its NotFittedError.
        names = self._names if hasattr(self, "_names") else None
        return _like(X, super().transform(select_columns(to_host(X), names)))

    def inverse_transform(self, X: Any) -> Any:
        """Return the selected columns in their places, with zeros in the columns that were dropped.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_selected)
            Rows as `transform` gives them.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The rows at their width in the training data.
        """
        return _like(X, super().inverse_transform(to_host(X)))

    def _options(self, X: Any) -> dict[str, Any]:
        """Return the parsed options of `Stepwise`, with each forced column by its name in X."""
        declared = options_of(Stepwise)
        options = {name: getattr(self, name) for name in declared}
        if self.p_enter is not None or self.p_remove is not None:
            del options["f_enter"], options["f_remove"]
        name_at = dict(enumerate(column_names(X) or ()))
        options["force"] = [
            column if isinstance(column, str) else name_at.get(column, f"x{column}")
            for column in parameter_on_host(self.force)
        ]
        return parsed(declared, options)

    def _get_support_mask(self) -> Mask:
        """Return `support_`, on which scikit-learn's `SelectorMixin` builds its methods."""
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that y is required, and which inputs are taken as they are."""
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _like(X: Any, result: Any) -> Any:
    """Return a result on the device of X, if X is on one and the result is a NumPy array."""
    device = device_of(X)
    return result if device is None else device.put(result)
