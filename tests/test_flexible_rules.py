"""Wide data, regularization, densities, kernels, and the comparison of methods."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.datasets import make_circles
from sklearn.neighbors import KNeighborsClassifier
from support import EXAMPLES, blob_table, blobs, close, reference, slow_posterior

import discrim
from discrim import (
    DensityDiscriminant,
    KernelFisherDiscriminant,
    LinearDiscriminant,
    QuadraticDiscriminant,
)
from discrim.core import tuning
from discrim.core.measure import measure
from discrim.estimators.inputs import as_rows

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
    result = discrim.analyze(blob_table(60, 50, 2, gap=0.5), "y")
    (found,) = [each for each in result.notices if each.code == "notice.narrow_margin"]
    assert found.fields["accuracy"] > result.summary.accuracy + 0.1


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_tuner_scores_with_the_rule_it_tunes(shape):
    X, y = blobs(*shape)
    moments, amounts = measure(as_rows(X, y)[0], True), np.array([0.1, 0.9])
    found = tuning._log_densities(moments, 1, 0.25, amounts, X)
    for amount, densities in zip(amounts, found, strict=True):
        model = QuadraticDiscriminant(pooling=0.25, shrinkage=amount).fit(X, y)
        close(densities, -model.generalized_distances(X)[:, 1] / 2 - np.log(model.priors_[1]))


def test_tuning_follows_the_data():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    auto = {"pooling": "auto", "shrinkage": "auto"}
    assert (
        QuadraticDiscriminant(**auto)
        .fit(rng.normal(size=(400, 4)) * (1 + 2 * y[:, None]), y)
        .pooling_
        == 0
    )
    assert (
        QuadraticDiscriminant(**auto)
        .fit(rng.normal(size=(60, 25)) + 0.6 * y[:60, None], y[:60])
        .pooling_
        >= 0.5
    )
    X, y = blobs(30, 12)
    with pytest.raises(discrim.DiscrimError, match='pooling="auto"'):
        QuadraticDiscriminant().fit(X, y)
    assert QuadraticDiscriminant(pooling="auto").fit(X, y).pooling_ > 0


def test_kernel_density_matches_scipy():
    X, y = blobs(4000, 3, 2)
    new = np.vstack([X[:200] + 0.1, [[40.0, -30.0, 9.0]]])
    logs = np.array(
        [
            stats.gaussian_kde(X[y == label].T).logpdf(new.T) + np.log((y == label).mean())
            for label in (0, 1)
        ]
    )
    close(
        DensityDiscriminant(covariance="separate").fit(X, y).decision_function(new),
        logs[1] - logs[0],
    )


def test_neighbours_match_scikit_learn_in_the_whitened_metric():
    X, y = blobs(300)
    whiten = np.linalg.inv(np.linalg.cholesky(LinearDiscriminant().fit(X, y).covariance_)).T
    expected = KNeighborsClassifier(7).fit(X @ whiten, y).predict_proba((X + 0.2) @ whiten)
    close(DensityDiscriminant("neighbors", neighbors=7).fit(X, y).predict_proba(X + 0.2), expected)


@pytest.mark.parametrize(
    "density",
    ["kernel", "neighbors", {0: stats.norm(0, 1), 1: stats.norm(0, 3)}],
    ids=["kernel", "neighbors", "given"],
)
def test_densities_approach_the_bayes_error(density):
    rng, y = np.random.default_rng(0), np.arange(12_000) % 2
    X = (rng.normal(size=12_000) * (1 + 2 * y))[:, None]
    edge = np.sqrt(9 / 4 * np.log(3))
    bayes = stats.norm.sf(edge) + stats.norm.cdf(edge / 3) - 0.5
    assert 1 - DensityDiscriminant(density).fit(X[:3000], y[:3000]).score(
        X[3000:], y[3000:]
    ) == pytest.approx(bayes, abs=0.015)


def test_given_densities_of_every_kind():
    X, y = blobs()
    quadratic = QuadraticDiscriminant().fit(X, y)
    laws = dict(enumerate(map(stats.multivariate_normal, quadratic.means_, quadratic.covariances_)))
    for given in (laws, {label: law.pdf for label, law in laws.items()}):
        close(DensityDiscriminant(given).fit(X, y).predict_proba(X), quadratic.predict_proba(X))
    counts = DensityDiscriminant({"a": stats.poisson(1), "b": stats.binom(3, 0.5)}).fit(
        [[0], [1], [2], [3]], list("aabb")
    )
    close(
        counts.predict_proba([[2], [5], [-1]])[:, 0],
        [np.exp(-1) / 2 / (np.exp(-1) / 2 + 3 / 8), 1, 0.5],
    )


def test_a_linear_kernel_is_fishers_rule():
    _, X, y = reference("wine")
    kernel, fisher = (
        KernelFisherDiscriminant("linear").fit(X, y),
        discrim.FisherDiscriminant().fit(X, y),
    )
    close(kernel.transform(X), fisher.transform(X))
    close(kernel.distances(X), fisher.distances(X))


@pytest.mark.parametrize(("kernel", "rows"), [("rbf", 200), ("polynomial", 200), ("rbf", 6000)])
def test_kernels_separate_rings_in_any_units(kernel, rows):
    X, y = make_circles(2 * rows, noise=0.06, factor=0.5, random_state=0)
    X = X * [1e6, 1e-4] + [5e6, 0]
    assert KernelFisherDiscriminant(kernel).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > 0.99


def test_compare_recommends_the_simplest_good_method():
    result = discrim.compare(EXAMPLES / "iris.csv", "Species")
    table = result.tables["comparison"]
    assert result.summary.method == "linear" and table["accuracy"].count() == 9
    alone = discrim.analyze(EXAMPLES / "iris.csv", "Species", method="quadratic", folds=10)
    close(table.filter(method="quadratic")["accuracy"], alone.summary.accuracy)
    assert result.tables["disagreements"].height == result.summary.disagreements > 0
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    assert discrim.compare({"a": X[:, 0], "b": X[:, 1], "y": y}, "y").summary.method == "quadratic"


def test_compare_says_why_a_method_cannot_be_fitted():
    result = discrim.compare(blob_table(36, 14), "y")
    assert result.tables["comparison"].filter(method="quadratic")["accuracy"].to_list() == [None]
    assert "Quadratic is not available. Class 'c0' has" in result.text()
