"""Wide data, regularization, densities, kernels, and the comparison of methods."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.datasets import load_digits
from support import blob_table, blobs, close, slow_posterior

import discrim
from discrim import (
    LinearDiscriminant,
    QuadraticDiscriminant,
)
from discrim.core.rows import Batch, Rows, Schema
from discrim.tuning.inner_cv import InnerCV
from discrim.tuning.paths import leave_one_out_densities
from discrim.tuning.shrinkage import scored_amounts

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


def spectra(rows, seed, columns=64):
    """Smooth curves, whose classes differ by a ripple far below the curves' own variation."""
    rng, places, y = np.random.default_rng(seed), np.linspace(0, 1, columns), np.arange(rows) % 2
    waves = np.cos(np.pi * np.outer(np.arange(12), places)) / 2.0 ** np.arange(12)[:, None]
    X = (rng.normal(size=(rows, 12)) + 4 * np.outer(y, np.arange(12) == 8)) @ waves
    return X + 0.002 * rng.normal(size=X.shape), y


def test_the_default_has_no_cliff_and_suits_smooth_spectra():
    new = spectra(2000, 0)
    scores = [LinearDiscriminant().fit(*spectra(rows, 1)).score(*new) for rows in range(62, 74, 2)]
    assert min(scores) > 0.92
    assert LinearDiscriminant(shrinkage="auto").fit(*spectra(66, 1)).score(*new) < 0.8


@pytest.mark.parametrize("method", ["linear", "distance", "fisher"])
def test_a_convention_is_classical_wherever_that_can_be_fitted(method):
    def amount(rows, columns, **options):
        table = blob_table(rows, columns)
        return discrim.analyze(
            table, "y", method=method, validate="none", **options
        ).summary.shrinkage

    assert amount(39, 20) > 0 == amount(40, 20) == amount(30, 19)
    assert amount(39, 20, convention="spss") == 0 < amount(20, 20, convention="spss")


def test_partial_fit_says_that_it_could_not_choose():
    with pytest.warns(discrim.DiscrimWarning, match="not regularized"):
        assert LinearDiscriminant().partial_fit(*blobs(39, 20)).shrinkage_ == 0


@pytest.mark.parametrize(
    "model",
    [
        LinearDiscriminant(shrinkage="auto"),
        LinearDiscriminant(shrinkage=0.1),
        QuadraticDiscriminant(shrinkage=0.1),
        QuadraticDiscriminant(shrinkage="auto"),
        QuadraticDiscriminant(pooling="auto", shrinkage="auto"),
        discrim.MixtureDiscriminant(2),
        discrim.PLSDiscriminant(),
        discrim.AutoDiscriminant(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_regularized_rules_never_refuse_for_rank(model, shape):
    X, y = blobs(*shape, gap=2)
    y[0] = 3
    rare = np.arange(len(y)) == 5
    X = np.column_stack([X, y == 1, X[:, 0] * (y > 0), X[:, :2].sum(axis=1), rare, 0 * y])
    with pytest.warns(discrim.DiscrimWarning, match="constant within every class"):
        assert model.fit(X, y).score(X, y) > 0.9
    with pytest.raises(discrim.DiscrimError, match="constant within every class"):
        LinearDiscriminant(shrinkage=0).fit(X, y)


def test_the_tuned_quadratic_rule_reads_digits():
    X, y = load_digits(return_X_y=True)
    model = QuadraticDiscriminant(pooling="auto", shrinkage="auto").fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.96


def test_one_fold_of_a_large_table_still_finds_a_small_amount():
    assert LinearDiscriminant().fit(*spectra(650, 1, 640)).score(*spectra(1000, 0, 640)) > 0.95


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_leaving_each_row_out_equals_refits_at_the_same_scale(shape):
    X, y = blobs(*shape)
    schema = Schema([f"x{at}" for at in range(shape[1])], list("abc"))
    cv = InnerCV.of(Rows.of(Batch(X, y, np.linspace(0.5, 1.5, len(y))), schema), np.ones(3))
    X, y, weights = cv.batch.X, cv.batch.codes, cv.batch.weights
    dof = weights.sum() - 3

    def estimates(weights):
        means = np.array([np.average(X, 0, weights * (y == label)) for label in range(3)])
        return means, (X - means[y]).T * weights @ (X - means[y]) / dof

    target = np.diag(estimates(weights)[1].diagonal())
    found = leave_one_out_densities(cv, [0.3])[0]
    for row in range(0, len(y), 7):
        means, covariance = estimates(weights * (np.arange(len(y)) != row))
        gaps = X[row] - means
        distances = (gaps @ np.linalg.inv(0.7 * covariance + 0.3 * target) * gaps).sum(axis=1)
        close(found[:, row], -distances / 2, 1e-7)


@pytest.mark.parametrize("columns", [10, 280, 5000])
def test_the_linear_candidate_scores_noise_at_chance(columns):
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    schema, found = Schema([f"x{at}" for at in range(columns)], list("ab")), []
    for X in rng.normal(size=(60, 30, columns)):
        cv = InnerCV.of(Rows.of(Batch(X, y), schema), np.full(2, 0.5))
        found.append(scored_amounts(cv, [0.5])[0].accuracy)
    assert abs(np.mean(found) - 0.5) < 0.05


@pytest.mark.parametrize("pooling", [0.5, "auto"])
@pytest.mark.parametrize("shape", [(30, 80), (120, 6)], ids=["wide", "separating"])
def test_a_pooled_rule_shrinks_only_if_it_must(pooling, shape):
    X, y = blobs(*shape)
    X[:, 0] = y == 0
    model = QuadraticDiscriminant(pooling=pooling).fit(X, y)
    assert model.shrinkage_ > 0 and model.score(X, y) > 0.8
    close(
        model.predict_proba(X), clone(model).set_params(shrinkage="auto").fit(X, y).predict_proba(X)
    )
    assert clone(model).fit(X[:, 1:4], y).shrinkage_ == 0
    with pytest.raises(discrim.DiscrimError):
        QuadraticDiscriminant(pooling=pooling, shrinkage=0).fit(X, y)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    options = {"method": "quadratic", "pooling": pooling, "folds": 2}
    said = "and a shrinkage of " if pooling == "auto" else "singular after pooling"
    assert said in " ".join(discrim.analyze(table, "y", **options).text().split())
