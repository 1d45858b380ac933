"""Every engine gives what the library gives."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import blob_table, blobs, close

import discrim

COSTS = [[0, 1, 9], [4, 0, 1], [1, 6, 0]]
MODELS = {
    "linear": {},
    "linear with costs": {"costs": COSTS, "priors": "equal"},
    "robust and undecided": {"robust": True, "min_posterior": 0.8},
    "quadratic": {"method": "quadratic", "costs": COSTS, "min_posterior": 0.6},
    "regularized": {"method": "quadratic", "pooling": 0.3, "shrinkage": 1},
    "distance": {"method": "distance"},
    "own distances": {"method": "distance", "covariance": "separate"},
    "euclidean": {"method": "distance", "covariance": "identity"},
    "fisher": {"method": "fisher", "components": 1},
    "fisher with own spreads": {"method": "fisher", "spread": "separate"},
    "mixture": {"method": "mixture", "subclasses": 3, "shrinkage": 1e-4, "costs": COSTS},
    "pls": {"method": "pls", "components": 2},
    "log": {"transform": "log", "missing": "half-minimum"},
    "ranks": {"transform": "ranks", "missing": "median", "method": "quadratic"},
    "power": {"transform": "power", "missing": "median"},
    "snv": {"transform": "snv", "pca": 3},
    "selected": {"select": 3, "stepwise": True},
    "smote": {"balance": "smote"},
    "ensemble": {"balance": "easy-ensemble"},
    "ensemble of distances": {"balance": "easy-ensemble", "method": "distance"},
}


@cache
def table():
    rows = blob_table(600, 4)
    rows["x0"] = np.exp(rows["x0"])
    rows["x1"] = (rows["x1"] - rows["x1"].quantile(0.1)).clip(0).round(1)
    rows["x2"] = np.square(rows["x2"] - rows["x2"].min())
    rows["kind"] = np.random.default_rng(0).choice(["a", "b", "c"], len(rows))
    return rows


def analyzed(rows, **options):
    return discrim.analyze(rows, target="y", categorical="kind", validate="none", **options).model


@cache
def fitted(name):
    return analyzed(table(), **MODELS[name])


def predictions(model, rows):
    return pd.DataFrame(discrim.predict(model, rows).predictions.to_dict(as_series=False))


def assert_same(actual, expected):
    assert actual["predicted"].fillna("").tolist() == expected["predicted"].fillna("").tolist()
    assert list(actual) == [name for name in expected if name.startswith(("pred", "post", "dist"))]
    close(actual.iloc[:, 1:], expected[actual.columns[1:]], 1e-9)


def assert_as_estimator(exported, model, X):
    actual = exported(model, X)
    assert actual["predicted"].tolist() == model.predict(X).tolist()
    close(actual.iloc[:, 1:], model.predict_proba(X), 1e-9)


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


@pytest.mark.parametrize("name", MODELS)
def test_near_and_far_rows(exported, name):
    rows, rng = table()[:200].drop(columns="y"), np.random.default_rng(1)
    rows.iloc[:, :4] += rng.normal(size=(200, 4)) * 0.3
    rows.iloc[140:, :4] *= 10.0 ** np.repeat([1, 2, 4, 8, 30, 100], 10)[:, None]
    actual, expected = exported(fitted(name), rows), predictions(fitted(name), rows)
    has_gap = expected["note"].fillna("").str.contains("cannot be transformed")
    assert has_gap.any() == (name in ("log", "power"))
    assert_same(actual[~has_gap], expected[~has_gap])
    assert actual[has_gap].isna().all(axis=None)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((300, 6), {}),
        ((300, 6), {"transform": "ranks", "select": 5, "pca": 2, "method": "distance"}),
        ((39, 2), {"method": "quadratic"}),
        ((24, 30), {}),
    ],
    ids=["held out", "before components", "few rows", "wide"],
)
def test_an_export_rejects_the_rows_that_the_model_does(exported, shape, options):
    n_rows, width = shape
    rows = blob_table(n_rows + 90, width)
    model = discrim.analyze(rows[:n_rows], "y", validate="none", reject=0.1, **options).model
    new = rows[n_rows:].drop(columns="y").reset_index(drop=True)
    new[::3] *= 3
    expected = predictions(model, new)
    assert 0 < expected["predicted"].isna().sum() < 60
    assert_same(exported(model, new), expected)


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"selected"}))
def test_gaps_are_filled_or_get_no_class_and_bad_values_never_get_one(exported, name):
    rows = table()[:9].drop(columns="y")
    rows.loc[0, "x0"], rows.loc[1, "x3"], rows.loc[2, "kind"] = np.nan, np.nan, None
    rows.loc[5, "x0"], rows.loc[6, "x2"], rows.loc[7, "x3"] = -np.inf, np.inf, 1e300
    rows.loc[8, "kind"] = "unseen"
    actual, first = exported(fitted(name), rows), 0 if "missing" in MODELS[name] else 3
    assert_same(actual[first:5], predictions(fitted(name), rows[first:5]))
    assert actual.drop(range(first, 5)).isna().all(axis=None)


def test_columns_that_were_not_selected_do_no_harm(exported):
    model = analyzed(table(), select=2, missing="median")
    rows = table()[:20].drop(columns="y")
    assert_same(exported(model, rows.assign(kind="unseen")), predictions(model, rows))


def test_codes_for_missing_values_and_categories(exported):
    rows = table().assign(kind=lambda rows: rows["kind"].map({"a": 1, "b": 2, "c": 30}))
    rows.loc[::7, "x2"], rows.loc[::11, "kind"] = -999, -9
    model, rows = analyzed(rows, missing_values="-999,-9", missing="median"), rows.drop(columns="y")
    assert_same(exported(model, rows), predictions(model, rows))
    assert_same(exported(model, rows.astype({"kind": float})), predictions(model, rows))


@pytest.mark.parametrize("kind", [discrim.LinearDiscriminant, discrim.QuadraticDiscriminant])
@pytest.mark.parametrize("change", ["offset", "units", "remote class", "constant", "one column"])
def test_hard_numbers(exported, kind, change):
    X, y = blobs()
    X = {
        "offset": X + 1e5,
        "units": X * [1e-12, 1, 1e12, 1e3],
        "remote class": X + 1e5 * (y == 2)[:, None],
        "constant": np.c_[X, np.ones(len(X)), X[:, 0] + X[:, 1]],
        "one column": X[:, :1],
    }[change]
    assert_as_estimator(exported, kind().fit(frame(X), y - 1), frame(X))


@pytest.mark.parametrize(
    "kind", [discrim.LinearDiscriminant, discrim.QuadraticDiscriminant, discrim.MixtureDiscriminant]
)
def test_a_class_without_weight_is_never_chosen(exported, kind):
    X, y = blobs()
    model = kind().fit(frame(X), y, sample_weight=1.0 * (y != 0))
    assert_as_estimator(exported, model, frame(np.r_[X, X * 1e9]))


@pytest.mark.parametrize(
    "steps",
    [
        {"transform": "snv", "missing": "half-minimum"},
        {"transform": "snv", "pca": 3},
        {"transform": "msc"},
        {"transform": "savgol", "window": 5, "derivative": 1},
        {"transform": "ranks"},
        {"transform": "power"},
        {"pca": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("width", [5, 19])
def test_a_column_that_dwarfs_the_others(exported, steps, width):
    X, y = blobs(60, width)
    X[:, 0] = 1e7 + 1e3 * X[:, 0]
    model = discrim.LinearDiscriminant(preprocessing=steps).fit(frame(X), y)
    assert_as_estimator(exported, model, frame(X))


def test_a_tie_goes_to_the_first_class(exported):
    X = frame([-3.0, -2, -1, 1, 2, 3])
    model = discrim.LinearDiscriminant().fit(X, list("aaabbb"))
    assert exported(model, frame([0.0, 1e-200, 1e-9]))["predicted"].tolist() == list("aab")


def test_a_row_all_but_at_a_mean_does_not_underflow(exported):
    model = discrim.QuadraticDiscriminant().fit(frame([-1.0, 0, 1, 1, 3, 5]), list("aaabbb"))
    assert_as_estimator(exported, model, frame([1e-200]))


@pytest.mark.parametrize(
    ("model", "columns", "classes"),
    [
        (discrim.LinearDiscriminant(), 1010, 2),
        (discrim.LinearDiscriminant(costs=1 + np.eye(40)[::-1] - np.eye(40)), 3, 40),
        (discrim.QuadraticDiscriminant(shrinkage=0.5), 60, 3),
    ],
    ids=["columns", "classes", "quadratic"],
)
def test_wide_models(exported, model, columns, classes):
    X, y = blobs(max(10 * classes, 60), columns, classes, gap=0.1)
    new = frame(blobs(20, columns, seed=1, gap=0.1)[0])
    assert_as_estimator(exported, model.fit(frame(X), y), new)


def test_an_automatic_choice(exported):
    X, y = blobs(90, 2, 2, gap=2)
    X[::9, 0] = np.nan
    assert_as_estimator(exported, discrim.AutoDiscriminant().fit(frame(X), y), frame(X))
