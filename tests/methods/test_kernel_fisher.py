import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import StandardScaler
from support import blobs, close, reference

import discrim
from discrim import (
    KernelFisherDiscriminant,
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


def slow_eigenvalues(X, y, kernel="rbf", gamma=None, degree=3, ridge=None, landmarks=None):
    """Fisher's problem, with a ridge, on explicit features from scikit-learn's kernels."""
    Z = StandardScaler().fit_transform(X)
    basis = Z if landmarks is None else landmarks
    shape = {"gamma": gamma} | ({"degree": degree} if kernel == "polynomial" else {})
    features = Nystroem(kernel, n_components=len(basis), **shape).fit(basis).transform(Z)
    means = np.array([features[y == label].mean(axis=0) for label in np.unique(y)])
    residuals, gaps = features - means[y], means[y] - features.mean(axis=0)
    n, dof = len(y), len(y) - len(means)
    within, between = residuals.T @ residuals / dof, gaps.T @ gaps
    added = ridge * (np.trace(within) + np.trace(between) / n)
    return eigh(between / dof, within + added * np.eye(len(within)))[0][:-3:-1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ridge": 0.05},
        {"gamma": 0.7},
        {"kernel": "laplacian", "gamma": 0.3, "ridge": 0.01},
        {"kernel": "polynomial"},
        {"kernel": "polynomial", "degree": 2, "gamma": 0.5},
    ],
)
def test_ridge_gamma_and_degree_are_what_the_manual_says(options):
    X, y = blobs(60)
    model = KernelFisherDiscriminant(**options).fit(X, y)
    used = {"gamma": model.gamma_, "ridge": model.ridge_} | options
    close(model.eigenvalues_, slow_eigenvalues(X, y, **used), 1e-6)


def test_landmarks_are_so_many_rows_drawn_evenly_from_the_classes():
    X, y = blobs(200)
    model = KernelFisherDiscriminant(landmarks=21).fit(X, y)
    landmarks = model._rule.state.landmarks
    rows = cdist(landmarks, StandardScaler().fit_transform(X))
    assert rows.min(axis=1).max() < 1e-9
    assert np.bincount(y[rows.argmin(axis=1)]).tolist() == [7, 7, 7]
    close(
        model.eigenvalues_,
        slow_eigenvalues(X, y, gamma=model.gamma_, ridge=model.ridge_, landmarks=landmarks),
        1e-6,
    )


def rings(rows, seed):
    return make_circles(rows, noise=0.2, factor=0.5, random_state=seed)


@pytest.mark.parametrize(("kernel", "rows"), [("rbf", 400), ("laplacian", 400), ("rbf", 8000)])
def test_posteriors_are_calibrated(kernel, rows):
    new, truth = rings(20_000, 1)
    found = KernelFisherDiscriminant(kernel).fit(*rings(rows, 0)).predict_proba(new)[:, 1]
    bins = np.digitize(found, [0.1, 0.3, 0.5, 0.7, 0.9])
    assert np.abs(np.bincount(bins, found - truth)).sum() / len(truth) < 0.035


def test_noise_gets_no_confidence():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    found = [
        KernelFisherDiscriminant().fit(X[:60], y).predict_proba(X[60:]).max(axis=1).mean()
        for X in rng.normal(size=(10, 200, 30))
    ]
    assert np.mean(found) < 0.66


def test_priors_and_costs_move_the_decision_and_not_the_distances():
    X, y = rings(300, 0)
    plain, tilted, costly = (
        KernelFisherDiscriminant(gamma=0.5, ridge=0.01, **options).fit(X, y)
        for options in ({}, {"priors": [0.1, 0.9]}, {"costs": {1: {0: 9}}})
    )
    close(tilted.distances(X), plain.distances(X))
    assert tilted.predict(X).sum() == costly.predict(X).sum() > plain.predict(X).sum() + 20


def test_tuning_finds_a_fine_pattern():
    X = np.random.default_rng(0).uniform(0, 4, (1600, 2))
    y = np.floor(X).sum(axis=1) % 2
    tuned, fixed = KernelFisherDiscriminant(), KernelFisherDiscriminant(gamma=0.5, ridge=1 / 1200)
    scores = [model.fit(X[:600], y[:600]).score(X[600:], y[600:]) for model in (tuned, fixed)]
    assert scores[0] > 0.88 > scores[1] + 0.05


def test_a_remote_class_does_not_blur_the_others():
    X, y = blobs(600, 4, 4, gap=1.5)
    X[y == 0, 0] += 100
    model = KernelFisherDiscriminant(gamma=0.05, ridge=1e-7).fit(X[:300], y[:300])
    nearest = model.distances(X[300:]).argmin(axis=1)
    assert model.score(X[300:], y[300:]) > (nearest == y[300:]).mean() - 0.03


def test_many_classes_along_a_line_are_not_read_from_leaving_rows_out():
    rng, y = np.random.default_rng(0), np.arange(1400) % 7
    X = y[:, None] + 0.35 * rng.normal(size=(1400, 1))
    model = KernelFisherDiscriminant().fit(X[:140], y[:140])
    assert model.score(X[140:], y[140:]) > 0.82
