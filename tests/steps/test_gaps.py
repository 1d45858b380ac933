import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway
from sklearn.base import clone
from support import blob_table, blobs, close

import discrim
from discrim.methods import METHODS

ESTIMATE = {"missing": "estimate"}


def punched(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def table_of(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def slow_em(X, y):
    """Row by row, as in Little and Rubin."""
    means = np.array([np.nanmean(X[y == label], axis=0) for label in range(y.max() + 1)])
    covariance = np.diag(np.nanvar(X, axis=0))
    for _ in range(120):
        filled, added = X.copy(), np.zeros_like(covariance)
        for row, label in zip(filled, y, strict=True):
            m, o = np.isnan(row), ~np.isnan(row)
            slopes = np.linalg.solve(covariance[np.ix_(o, o)], covariance[np.ix_(o, m)]).T
            row[m] = means[label, m] + slopes @ (row[o] - means[label, o])
            added[np.ix_(m, m)] += covariance[np.ix_(m, m)] - slopes @ covariance[np.ix_(o, m)]
        means = np.array([filled[y == label].mean(axis=0) for label in range(len(means))])
        covariance = ((filled - means[y]).T @ (filled - means[y]) + added) / len(y)
    return means, covariance


def test_estimates_agree_with_a_plain_em():
    X, y = blobs(200)
    X = punched(X * [1, 1e4, 1e-3, 1], 0.2)
    means, covariance = slow_em(X, y)
    model = discrim.LinearDiscriminant(preprocessing=ESTIMATE).fit(X, y)
    close(model.means_ / means, 1, 1e-5)
    close(model.covariance_ * 197 / 200 / covariance, 1, 1e-5)
    own, size = discrim.QuadraticDiscriminant(preprocessing=ESTIMATE).fit(X, y), (y == 2).sum()
    close(own.covariances_[2] * (size - 1) / size / slow_em(X[y == 2], y[y == 2] * 0)[1], 1, 1e-4)


@pytest.mark.parametrize("shape", [(400, 12), (30, 80)])
@pytest.mark.parametrize(
    "model",
    [
        discrim.LinearDiscriminant(shrinkage=0.2),
        discrim.QuadraticDiscriminant(pooling=0.3, shrinkage=0.2),
        discrim.DistanceDiscriminant("identity"),
    ],
)
def test_a_row_is_scored_as_by_a_rule_fitted_to_its_own_columns(model, shape):
    X, y = blobs(*shape)
    new = punched(np.tile(X[:25], (16, 1)), np.linspace(0.05, 0.8, 400)[:, None])
    new[:, 0] = np.tile(X[:25, 0], 16)
    found = clone(model).set_params(preprocessing=ESTIMATE).fit(X, y).decision_function(new)
    for row, scores in zip(new[::20], found[::20], strict=True):
        has = ~np.isnan(row)
        expected = clone(model).fit(X[:, has], y).decision_function([row[has]])[0]
        close(scores - scores[0], expected - expected[0], 1e-7)


@pytest.mark.parametrize("shape", [(150, 5), (40, 300)])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_gaps_and_noise_scores_chance(method, shape, tmp_path):
    rng, y = np.random.default_rng(1), np.arange(shape[0]) % 2
    options = {"method": method, "folds": 4}
    if method == "quadratic" and shape[1] > 5:
        options |= {"shrinkage": 0.5, "pooling": 0.5}
    noise = punched(rng.normal(size=shape), 0.3)
    assert discrim.analyze(table_of(noise, y), "y", **options).summary.accuracy_low < 0.5
    table = table_of(noise + y[:, None] * 4 / shape[1] ** 0.35, y)
    result = discrim.analyze(table, "y", **options)
    assert result.summary.accuracy > 0.85
    assert result.summary.rows >= shape[0] - 1
    discrim.save(result.model, tmp_path / "m.json")
    again = discrim.predict(tmp_path / "m.json", table).predictions
    assert again["predicted"].equals(result.predictions["predicted"])


@pytest.mark.parametrize("shape", [(120, 4), (70, 10)])
def test_tests_keep_their_size(shape):
    rng, found = np.random.default_rng(2), []
    for seed in range(150):
        table = table_of(punched(rng.normal(size=shape), 0.3, seed), np.arange(shape[0]) % 3)
        tables = discrim.analyze(table, "y", validate="none").tables
        found.append(
            [tables[key]["p_value"][0] for key in ("univariate", "manova", "wilks", "pairwise")]
        )
    rates = (np.array(found) < 0.05).mean(axis=0)
    assert rates.max() <= 0.08
    assert rates.min() > 0


def test_a_variables_own_test_uses_the_values_it_has():
    X, y = blobs()
    X = punched(X, 0.2)
    expected = f_oneway(*(X[y == label, 1] for label in range(3)), nan_policy="omit")
    close(discrim.analyze(table_of(X, y), "y").tables["univariate"]["p_value"][1], expected.pvalue)


@pytest.mark.parametrize(
    ("gaps", "options", "rows"),
    [
        (12, {}, 108),
        (13, {}, 120),
        (13, {"convention": "spss"}, 107),
        (13, {"missing": "drop"}, 107),
    ],
)
def test_the_default_drops_up_to_a_tenth(gaps, options, rows):
    table = blob_table()
    table.loc[: gaps - 1, "x1"] = None
    result = discrim.analyze(table, "y", **options)
    assert result.summary.rows == rows
    assert ("notice.gaps_estimate" in [each.code for each in result.notices]) == (rows == 120)


@pytest.mark.parametrize("missing", ["median", "half-minimum"])
def test_constants_fill_the_cells(missing):
    X, y = blobs()
    X = punched(np.exp(X), 0.2)
    values = np.nanmedian(X, axis=0) if missing == "median" else np.nanmin(X, axis=0) / 2
    filled = np.where(np.isnan(X), values, X)
    model = discrim.LinearDiscriminant(preprocessing={"missing": missing}).fit(X, y)
    close(model.predict_proba(X), discrim.LinearDiscriminant().fit(filled, y).predict_proba(filled))


@pytest.mark.parametrize("method", ["linear", "fisher"])
def test_incomplete_test_rows_are_scored(method):
    table = blob_table(200, gap=2).assign(part=["train", "test"] * 100)
    table.loc[1:80:2, "x0"] = None
    result = discrim.analyze(table, "y", split="part", method=method)
    assert (result.summary.rows, result.summary.held_out_rows) == (100, 100)
    assert discrim.predict(result.model, table[1::2]).summary.accuracy == result.summary.accuracy


def test_a_nearly_empty_column_and_an_uneven_loss_are_named():
    table = blob_table(200).assign(rare=[1.5, 2.5, 7.0] + [None] * 197)
    table.loc[table.index[table["y"] == "c0"][:12], "x0"] = None
    text = " ".join(map(str, discrim.analyze(table, "y").notices))
    assert "nearly empty, and was not used: rare" in text
    assert "'c0' makes up 100%" in text


def test_dropping_half_the_rows_is_refused():
    table = blob_table()
    table.loc[:70, "x1"] = None
    with pytest.raises(discrim.DiscrimError, match=r"71 of the 120.*x1 \(71\).*estimate"):
        discrim.analyze(table, "y", missing="drop")
