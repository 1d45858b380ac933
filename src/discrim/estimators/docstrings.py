"""Documentation that several estimators share, written once and copied into their docstrings.

In the docstring of a class decorated with `fill_docstring`, a line such as `{priors}` stands for
that entry of `SHARED_PARAMETERS`, and the line `{attributes}` for all the fitted attributes.

A fitted attribute is described in one place, the docstring of its property. The first line of that
docstring is the type, and the rest is the description.
"""

import inspect
import re
import textwrap
from typing import TypeVar

EstimatorClass = TypeVar("EstimatorClass", bound=type)

SHARED_PARAMETERS = {
    "priors": """
        priors : "equal", mapping or array-like of shape (n_classes,), default=None
            The prior probability of each class, by label or in the order of `classes_`. The priors
            must sum to 1. None, or "proportional", takes the training rows' class proportions.
        """,
    "costs": """
        costs : nested mapping or array-like of shape (n_classes, n_classes), default=None
            `costs[true][predicted]` is the cost of giving a row of class `true` the class
            `predicted`. A mistake that a mapping does not list costs 1. Given costs, `predict`
            returns the class of least expected cost. The posteriors do not include them.
        """,
    "shrinkage": """
        shrinkage : float or str, default="when-needed"
            How far the correlations of the pooled covariance are shrunk toward zero, from 0 (the
            classical rule) to 1 (a diagonal covariance). Or a word says how to choose it:

            - "auto" takes Ledoit and Wolf's amount.
            - "held-out" chooses the amount by validation inside the training rows.
            - "when-singular" is "held-out" if n_samples − n_classes ≤ n_features, and otherwise 0.
            - "when-needed" is "held-out" in that case too, and also with 20 columns or more and
              fewer than two rows for each column.
        """,
    "preprocessing": """
        preprocessing : mapping, default=None
            The steps to fit before the rule, named by the options of `analyze`, such as
            `{"missing": "median", "stepwise": True}`. The key "categorical" lists the columns of a
            data frame to dummy-code. With steps, `means_` and the other attributes that have a
            value for each column describe the columns that reach the rule.
        """,
    "robust": """
        robust : bool, default=False
            Whether to set aside the training rows that lie grossly far from their class. They are
            listed in `outliers_`. A robust estimator has no `partial_fit`.
        """,
    "calibrate": """
        calibrate : bool, default=False
            Whether to calibrate the posteriors, on rows held out inside the training rows, so that
            answers given at 90% are right about 90% of the time. Costs then act on the calibrated
            posteriors; without costs, no row's class changes. Coefficients, axes and distances
            stay those of the rule before calibration. `predict_set` needs it.
        """,
}

# The fitted attributes that are not properties, and so have no docstring to be read.
_STORED_ATTRIBUTES = """
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order that every other attribute and result follows. `fit` sorts
        them.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is absent if the training data had none.
    """

_PLACEHOLDER = re.compile(r"^\{(\w+)\}$", re.MULTILINE)


def fill_docstring(estimator: EstimatorClass) -> EstimatorClass:
    """Replace the placeholders in the class's docstring, and return the class."""
    if estimator.__doc__ is None:  # `python -OO` strips docstrings.
        return estimator
    entries = {name: inspect.cleandoc(text) for name, text in SHARED_PARAMETERS.items()}
    entries["attributes"] = _attribute_entries(estimator)
    template = inspect.cleandoc(estimator.__doc__)
    estimator.__doc__ = _PLACEHOLDER.sub(lambda placeholder: entries[placeholder[1]], template)
    return estimator


def _attribute_entries(estimator: type) -> str:
    """Return the body of an `Attributes` section, with the class's own properties first."""
    entries: dict[str, str] = {}
    for owner in estimator.__mro__:
        for name, member in vars(owner).items():
            is_fitted_attribute = name.endswith("_") and not name.startswith("_")
            if is_fitted_attribute and isinstance(member, property) and name not in entries:
                kind, _, description = inspect.cleandoc(member.__doc__ or "").partition("\n\n")
                entries[name] = f"{name} : {kind}\n{textwrap.indent(description, '    ')}"
    return "\n".join([*entries.values(), inspect.cleandoc(_STORED_ATTRIBUTES)])
