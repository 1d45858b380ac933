"""Every public estimator documents its parameters, fitted attributes and methods."""

import ast
import inspect
import re

import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from support import blobs

import discrim

PUBLIC = [getattr(discrim, name) for name in discrim.__all__]
ESTIMATORS = [item for item in PUBLIC if inspect.isclass(item) and issubclass(item, BaseEstimator)]
pytestmark = pytest.mark.parametrize("estimator", ESTIMATORS)


def entries(documented, heading):
    """Return the type of each entry in a section of the docstring, which must also describe it."""
    section = re.search(
        rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", inspect.getdoc(documented), re.M | re.S
    )
    return dict(re.findall(r"^(\w+) : (.+)\n    \S", section[1], re.M)) if section else {}


def test_every_parameter_is_documented_in_order_with_its_default(estimator):
    parameters = inspect.signature(estimator).parameters
    documented = entries(estimator, "Parameters")
    assert list(documented) == list(parameters)
    for name, parameter in parameters.items():
        stated_default = documented[name].partition(", default=")[2]
        assert repr(ast.literal_eval(stated_default)) == repr(parameter.default), name


def test_every_fitted_attribute_is_documented(estimator):
    X, y = blobs()
    fitted = estimator().fit(pd.DataFrame(X).add_prefix("x"), y)
    names = [*dir(estimator), *vars(fitted)]
    attributes = {name for name in names if name.endswith("_") and not name.startswith("_")}
    documented = entries(estimator, "Attributes")
    assert documented.keys() == attributes
    for name, kind in documented.items():
        if kind.startswith("ndarray") and hasattr(fitted, name):
            shape = re.match(r"ndarray of shape \((.+?)\)", kind)[1]
            assert getattr(fitted, name).ndim == len(re.findall(r"\w+", shape)), name


def test_the_docstring_is_complete(estimator):
    docstring = inspect.getdoc(estimator)
    assert "\nReferences\n" in docstring
    assert "\nExamples\n" in docstring
    assert not re.search(r"\{\w+\}", docstring), "Decorate the class with @fill_docstring."


def test_every_method_documents_its_arguments_and_result(estimator):
    for name, method in inspect.getmembers(estimator, inspect.isroutine):
        if name.startswith("_") or not method.__module__.startswith("discrim."):
            continue
        arguments = inspect.signature(method).parameters.values()
        named = [item.name for item in arguments if item.kind is not item.VAR_KEYWORD]
        assert list(entries(method, "Parameters")) == [item for item in named if item != "self"]
        assert "\nReturns\n" in inspect.getdoc(method), name
