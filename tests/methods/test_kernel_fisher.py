import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_circles, make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import StandardScaler
from support import blob_table, blobs, close, reference

import discrim
from discrim import (
    KernelFisherDiscriminant,
)
from discrim.methods.kernel_fisher import ridge as kernel_ridge
from discrim.methods.kernel_fisher.kernels import KernelFunction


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


def slow_eigenvalues(X, y, kernel="rbf", gamma=None, degree=3, ridge=None, landmarks=None, by=1.0):
    """Fisher's problem, with a ridge, on explicit features from scikit-learn's kernels."""
    Z = StandardScaler().fit_transform(X) * by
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


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_relevance_finds_two_columns_among_twenty(kernel):
    X = np.random.default_rng(0).normal(size=(1400, 20))
    X[:, :2], y = make_moons(1400, noise=0.15, random_state=0)
    plain, scaled = (
        KernelFisherDiscriminant(kernel, relevance=each).fit(X[:400], y[:400])
        for each in (False, True)
    )
    assert scaled.relevance_[:2].min() > 4 * scaled.relevance_[2:].max()
    assert scaled.score(X[400:], y[400:]) > max(plain.score(X[400:], y[400:]) + 0.01, 0.97)


def test_relevance_is_a_scale_for_the_standardized_columns():
    X, y = blobs(60)
    model = KernelFisherDiscriminant(relevance=True).fit(X, y)
    expected = slow_eigenvalues(X, y, gamma=model.gamma_, ridge=model.ridge_, by=model.relevance_)
    close(model.eigenvalues_, expected, 1e-6)
    close(np.square(model.relevance_).mean(), 1.0)
    close(clone(model).fit(X * [1e5, 1, 1e-5, 3] + 7, y).relevance_, model.relevance_, 1e-5)


def test_relevance_is_reported_and_needs_a_kernel_with_a_width():
    table = blob_table(300, 3, gap=2.0).assign(x3=np.random.default_rng(1).normal(size=300))
    result = discrim.analyze(table, "y", method="kernel-fisher", relevance=True, folds=2)
    assert result.tables["importance"].sort("relevance")["variable"][0] == "x3"
    assert "Relevance" in result.text() and "重要度" in result.text("zh")
    with pytest.raises(discrim.DiscrimError, match="relevance"):
        KernelFisherDiscriminant("polynomial", relevance=True).fit(*blobs())


def test_further_landmarks_lie_near_the_boundary():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    model = KernelFisherDiscriminant(landmarks=400).fit(X, X[:, 0] > 0)
    near = np.abs(model._rule.state.landmarks[:, 0]) < 0.1 * np.sqrt(3)  # A tenth of the rows.
    assert len(near) == 400 and near.mean() > 0.14  # An even draw passes this once in 200.


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("step", [1e-9, 1.0])
def test_choosing_in_single_precision_changes_little(kernel, step, monkeypatch):
    X, y = rings(1500, 0)
    X, model = (3 * X / step).round(), KernelFisherDiscriminant(kernel, landmarks=200)
    quick = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(kernel_ridge, "_TALL_ROWS_PER_LANDMARK", np.inf)
    assert np.abs(quick - model.fit(X, y).predict_proba(X)).max() < 1e-3


def test_many_small_classes_get_no_undue_confidence():
    rng, y = np.random.default_rng(0), np.arange(3600) % 100
    X = rng.normal(size=(3600, 10)) + rng.normal(size=(100, 10))[y]
    found = KernelFisherDiscriminant().fit(X[:600], y[:600]).predict_proba(X[600:])
    accuracy = (found.argmax(axis=1) == y[600:]).mean()
    assert abs(found.max(axis=1).mean() - accuracy) < 0.06
    assert (
        accuracy > discrim.LinearDiscriminant().fit(X[:600], y[:600]).score(X[600:], y[600:]) - 0.03
    )


@pytest.mark.parametrize("kind", ["rbf", "laplacian"])
def test_gradients_are_the_slopes_of_the_weighted_kernel(kind):
    rng, kernel = np.random.default_rng(0), KernelFunction(kind, 0.3)
    rows, landmarks, weights = rng.normal(size=(9, 3)), rng.normal(size=(7, 3)), rng.normal(size=7)
    rows[0, 0] = landmarks[0, 0]
    slopes = [
        (kernel(rows + step, landmarks) - kernel(rows - step, landmarks)) @ weights / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    found = kernel.gradients(rows, landmarks, kernel(rows, landmarks) * weights)
    close(found * (0.6 if kind == "rbf" else 0.3), np.transpose(slopes), 1e-5)


def test_a_rule_with_little_to_learn_is_not_turned_round():
    """Held-out scores lean away from their classes, which must not be taken for a signal."""
    for seed in range(40):
        rng, y = np.random.default_rng(seed), np.arange(20) % 2
        X = rng.normal(size=(20, 30))
        assert KernelFisherDiscriminant().fit(X, y).score(X, y) >= 0.5
