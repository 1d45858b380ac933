import numpy as np
import pytest
from scipy import stats
from scipy.stats import multivariate_normal
from sklearn.neighbors import KNeighborsClassifier
from support import blobs, close

from discrim import (
    DensityDiscriminant,
    LinearDiscriminant,
    QuadraticDiscriminant,
)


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


@pytest.mark.parametrize("bandwidth", [None, 0.4])
def test_the_pooled_bandwidth_is_scotts_or_the_one_given(bandwidth):
    X, y = blobs(90, 3)
    residuals = X - np.array([X[y == label].mean(axis=0) for label in range(3)])[y]
    width = bandwidth or 30 ** (-1 / 7)
    kernel = multivariate_normal(cov=width**2 * residuals.T @ residuals / 87)
    sums = np.array([kernel.pdf(X[:20, None] - X[y == label]).sum(axis=1) for label in range(3)]).T
    found = DensityDiscriminant(bandwidth=bandwidth).fit(X, y).predict_proba(X[:20])
    close(found, sums / sums.sum(axis=1, keepdims=True))
