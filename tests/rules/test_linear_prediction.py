"""The linear rule's quick ways to classes and posteriors, each against its plain scores."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import discrim
from discrim.rules.screen import LinearScreen


def classes_of(n_classes, n_features=12, spread=1.0):
    rng = np.random.default_rng(n_classes)
    y = np.arange(max(8 * n_classes, 600)) % n_classes
    means = spread * rng.normal(size=(n_classes, n_features))
    return means[y] + rng.normal(size=(len(y), n_features)), y


def near_boundaries(model, X):
    """Rows on either side of the boundary between their two best classes, by 1e-9 to 1e-3."""
    scores = model.decision_function(X)
    second, best = scores.argsort(axis=1)[:, -2:].T
    rows = np.arange(len(X))
    normals = model.coef_[best] - model.coef_[second]
    leads = np.geomspace(1e-9, 1e-3, len(X)) * (-1) ** rows
    steps = (scores[rows, best] - scores[rows, second] - leads) / np.square(normals).sum(axis=1)
    return X - steps[:, None] * normals


@pytest.mark.parametrize("n_classes", [60, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1, 1e4), (1e-9, 0), (1e9, 0), (1e-20, 0)])
def test_the_screen_changes_no_class(n_classes, dtype, unit, origin):
    X, y = classes_of(n_classes)
    X = X * unit + origin
    model = discrim.LinearDiscriminant().fit(X, y)
    new = np.vstack([X, near_boundaries(model, X), 1e25 * X[:20]]).astype(dtype)
    assert (model.predict(new) == model.decision_function(new).argmax(axis=1)).all()
    assert (model._rule._screen is None) == (unit == 1e-20)


@pytest.mark.parametrize("n_classes", [60, 300])
def test_the_screen_is_sure_of_most_rows_and_of_no_tie_or_overflow(n_classes):
    rng = np.random.default_rng(0)
    coefficients = rng.normal(size=(n_classes, 9))
    coefficients[7] = coefficients[3] = 1.5
    screen = LinearScreen.of(np.zeros(9), np.ones(9), coefficients, np.zeros(n_classes), 1e-12)
    X = rng.normal(size=(2000, 9))
    best = (X @ coefficients.T).argmax(axis=1)
    tied = np.isin(best, [3, 7])
    codes, sure = screen.classify(X)
    assert tied.any() and not sure[tied].any()
    assert sure[~tied].mean() > 0.99
    assert (codes == best)[sure].all()
    with np.errstate(all="ignore"):
        _, sure = screen.classify(np.vstack([X * 1e37, X * 1e300, X * np.nan]))
    assert not sure.any()


def test_many_classes_take_sparse_rows_and_a_prior_of_zero():
    X, y = classes_of(60)
    model = discrim.LinearDiscriminant().fit(X, y)
    assert (model.predict(sparse.csr_array(X)) == model.predict(X)).all()
    model = discrim.LinearDiscriminant(priors=np.r_[0, np.ones(59) / 59]).fit(X, y)
    assert (model.predict(X) == model.decision_function(X).argmax(axis=1)).all()
    assert not model.predict_proba(X)[:, 0].any()


@pytest.mark.parametrize("n_classes", [2, 3, 7, 300])
@pytest.mark.parametrize("spread", [0.5, 4, 30, 1e4])
def test_posteriors_keep_their_digits_for_near_and_far_rows(n_classes, spread):
    X, y = classes_of(n_classes, spread=spread)
    model = discrim.LinearDiscriminant().fit(X, y)
    new = X * np.geomspace(1e-3, 1e4, len(X))[:, None]
    scores = model._rule.scores(new).T
    expected = softmax(scores, axis=1)
    np.testing.assert_allclose(model.predict_proba(new), expected, rtol=1e-9, atol=1e-280)
    assert (model.predict(new) == scores.argmax(axis=1)).all()


@pytest.mark.parametrize("n_classes", [2, 7, 60, 300])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "typicality"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_cell_is_named(n_classes, method, value):
    X, y = classes_of(n_classes)
    model = discrim.LinearDiscriminant().fit(X, y)
    X[555, 4] = value
    with pytest.raises(discrim.DiscrimError, match=r"(?=.*x4)(?=.*555)"):
        getattr(model, method)(X.astype(np.float32))
