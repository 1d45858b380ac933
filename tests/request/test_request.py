"""Options are declared once, and one that cannot be used is refused."""

import inspect

import pytest
from support import blob_table

import discrim
from discrim.core.options import options_of
from discrim.estimators.base import PARAMETER_NAMES
from discrim.methods import METHODS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"predictors": []}, "predictors"),
        ({"classes": ""}, "classes"),
        ({"stepwise": "maybe"}, "True or False"),
        ({"no_header": "no way"}, "True or False"),
        (
            {"method": "distance", "covariance": "identity", "convention": "spss"},
            "distance method cannot use `convention`",
        ),
        ({"direction": "both"}, "only together with `stepwise`"),
        ({"method": "density", "covariance": "identity"}, "pooled, separate"),
        ({"method": "fisher", "min_posterior": 0.5}, "fisher method cannot use"),
        ({"shrinkage": True}, "from 0 to 1"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(discrim.DiscrimError, match=cause):
        discrim.analyze(blob_table(), "y", **options)


@pytest.mark.parametrize(("value", "on"), [("false", False), (0, False), ("True", True), (1, True)])
def test_a_flag_means_what_it_says(value, on):
    assert ("stepwise" in discrim.analyze(blob_table(), "y", stepwise=value).tables) == on


def test_a_convention_serves_the_distance_rules_selection():
    result = discrim.analyze(blob_table(), "y", method="distance", stepwise=True, convention="sas")
    assert "p to enter 0.15" in " ".join(result.text(full=True).split())


@pytest.mark.parametrize("method", METHODS.values())
def test_an_estimator_has_its_methods_options_and_defaults(method):
    parameters = inspect.signature(getattr(discrim, f"{method.__name__}Discriminant")).parameters
    declared = {
        PARAMETER_NAMES.get(name, name): each.default for name, each in options_of(method).items()
    }
    if method.probabilistic:
        declared["calibrate"] = method.chooses_a_method
    assert {name: each.default for name, each in parameters.items()} == declared | {
        "preprocessing": None
    }
