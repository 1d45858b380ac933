"""Wide data, regularization, densities, kernels, and the comparison of methods."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage
from support import blob_table, blobs, close, slow_posterior

import discrim
from discrim import (
    LinearDiscriminant,
    QuadraticDiscriminant,
)

SHAPES = [(120, 6), (30, 80)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("amount", [0.05, 0.6, 1.0])
def test_shrinkage_equals_the_formula(shape, amount):
    X, y = blobs(*shape, gap=0.1)
    new = blobs(*shape, seed=1, gap=0.1)[0]
    close(
        LinearDiscriminant(shrinkage=amount).fit(X, y).predict_proba(new),
        slow_posterior(X, y, new, 1, amount),
    )
    close(
        QuadraticDiscriminant(pooling=0.7, shrinkage=amount).fit(X, y).predict_proba(new),
        slow_posterior(X, y, new, 0.7, amount),
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_ledoit_wolf_amount_matches_scikit_learn(shape):
    X, y = blobs(*shape)
    model = LinearDiscriminant(shrinkage="auto").fit(X, y)
    residuals = X - model.means_[y]
    close(model.shrinkage_, ledoit_wolf_shrinkage(residuals / residuals.std(axis=0)))


def test_wide_data_never_forms_a_square_matrix(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 6000)) + 0.4 * y[:, None]
    table = pd.DataFrame(X).add_prefix("g").assign(y=y)
    discrim.analyze(table.iloc[:, -60:], "y").save(tmp_path / "warm.html")
    tracemalloc.start()
    result = discrim.analyze(table, "y")
    result.save(tmp_path / "report.html")
    discrim.save(result.model, tmp_path / "model.json")
    discrim.StepwiseSelector().fit(X, y)
    QuadraticDiscriminant(pooling="auto", shrinkage="auto").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    close(
        discrim.load(tmp_path / "model.json").decision_function(X),
        result.model.decision_function(X),
    )
    assert peak < 6000**2 * 8 / 3
    assert result.summary.accuracy > 0.95 and result.notices[0].code == "notice.shrunk"


def test_a_narrow_margin_shows_what_shrinkage_would_score():
    result = discrim.analyze(blob_table(60, 50, 2, gap=0.5), "y", shrinkage=0)
    (found,) = [each for each in result.notices if each.code == "notice.narrow_margin"]
    assert found.fields["accuracy"] > result.summary.accuracy + 0.1
