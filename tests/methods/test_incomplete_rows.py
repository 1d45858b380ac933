"""A row with missing values gets the posterior that its other values warrant, from every rule."""

import numpy as np
import pandas as pd
import pytest
from support import blobs, close

import discrim
from discrim.methods import METHODS

WITH_POSTERIORS = [name for name, method in METHODS.items() if method.probabilistic]


def one_useful_column(n_rows, seed=0):
    """Seven rows in ten are well, and only `a` tells them from the ill."""
    rng = np.random.default_rng(seed)
    ill = np.arange(n_rows) % 10 < 3
    columns = {"a": rng.normal(size=n_rows) + 5 * ill, "b": rng.normal(size=n_rows)}
    return pd.DataFrame(columns).assign(y=np.where(ill, "ill", "well"))


@pytest.mark.parametrize(("priors", "expected"), [(None, 0.7), ("equal", 0.5)])
@pytest.mark.parametrize("method", WITH_POSTERIORS)
def test_without_the_only_useful_value_the_posterior_is_the_prior(method, priors, expected):
    table = one_useful_column(400)
    model = discrim.analyze(table, "y", method=method, priors=priors, validate="none").model
    new = discrim.predict(model, pd.DataFrame({"a": [np.nan], "b": [0.0]})).predictions
    assert abs(new["posterior_well"][0] - expected) < 0.08


@pytest.mark.parametrize("n_classes", [2, 7])
def test_averaging_comes_near_the_exact_marginal(n_classes):
    """With one subclass the mixture is the linear rule, whose marginal is exact."""
    X, y = blobs(600, 5, n_classes)
    incomplete = np.where(np.random.default_rng(0).random(X.shape) < 0.4, np.nan, X)
    gaps = {"missing": "estimate"}
    exact = discrim.LinearDiscriminant(preprocessing=gaps).fit(X, y).predict_proba(incomplete)
    mixture = discrim.MixtureDiscriminant(1, preprocessing=gaps).fit(X, y)
    averaged = mixture.predict_proba(incomplete)
    assert np.abs(averaged - exact).max(axis=1).mean() < 0.04
    close(mixture.predict_proba(incomplete[7:8]), averaged[7:8])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "from the values it has"),
        ({"method": "mixture"}, "averaged over likely values"),
        ({"method": "fisher"}, "were filled in"),
        ({"missing": "median"}, "were filled in"),
    ],
)
def test_the_note_says_what_was_done(options, words):
    table = one_useful_column(60)
    table.loc[0, ["a", "y"]] = np.nan
    assert words in discrim.analyze(table, "y", **options).predictions["note"][0]


@pytest.mark.parametrize("options", [{"density": "neighbors"}, {"density": "kernel"}])
def test_all_the_rows_may_be_incomplete(options):
    model = discrim.analyze(one_useful_column(60), "y", method="density", **options).model
    assert model.predict([[5.0, np.nan], [0.0, np.nan]]).tolist() == ["ill", "well"]


def test_a_test_file_and_predict_score_the_same_rows():
    test = one_useful_column(100, seed=1)
    test.loc[:39, "a"] = np.nan
    test.loc[:4, "b"] = np.nan
    result = discrim.analyze(one_useful_column(100), "y", select=1, test=test)
    again = discrim.predict(result.model, test)
    assert result.metrics["held_out"].n == again.metrics["held_out"].n == 100
    assert result.summary.accuracy == again.summary.accuracy < 0.93
