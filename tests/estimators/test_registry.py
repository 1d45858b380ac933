"""A method's estimator is found by the estimator's own declaration."""

import pytest

import discrim
from discrim.estimators.registry import estimator_class
from discrim.methods import METHODS
from discrim.methods.linear import Linear


@pytest.mark.parametrize("method", METHODS.values())
def test_every_method_has_a_public_estimator(method):
    estimator = estimator_class(method)
    assert estimator._method is method
    assert getattr(discrim, estimator.__name__) is estimator


def test_a_method_without_an_estimator_is_named():
    class Shrunken(Linear):
        pass

    with pytest.raises(TypeError, match="_method = Shrunken"):
        estimator_class(Shrunken)
