import numpy as np
import pandas as pd
import pytest
from support import DATA, blob_table, blobs, close

import discrim
from discrim import DistanceDiscriminant, LinearDiscriminant, QuadraticDiscriminant

RULES = [LinearDiscriminant, QuadraticDiscriminant, DistanceDiscriminant]


def slipped(X, y, bad, rng):
    X[bad, rng.integers(0, X.shape[1], len(bad))] *= 10


def scattered(X, y, bad, rng):
    X[bad] += 15 * rng.normal(size=X[bad].shape)


def clumped(X, y, bad, rng):
    X[np.flatnonzero(y == 2)[: len(bad)]] += 20


@pytest.mark.parametrize("kind", RULES)
@pytest.mark.parametrize("spoil", [slipped, scattered, clumped])
def test_a_tenth_of_gross_errors_costs_under_two_points(kind, spoil):
    found = []
    for seed in range(6):
        X, y = blobs(2300, 5, seed=seed)
        (X, new), (y, truth) = np.split(X + 8, [300]), np.split(y, [300])
        spoilt = X.copy()
        spoil(spoilt, y, np.arange(0, 300, 10), np.random.default_rng(seed))
        fits = [kind(robust=robust).fit(rows, y) for rows in (X, spoilt) for robust in (0, 1)]
        found.append([each.score(new, truth) for each in fits])
    clean, robust_clean, plain, robust = np.mean(found, axis=0)
    assert robust_clean > clean - 0.01 and robust > clean - 0.02 > plain


def test_it_agrees_with_linda():
    peer = pd.read_csv(DATA / "peers" / "linda.csv")
    X, y = peer.iloc[:, :3], peer["y"]
    model = LinearDiscriminant(robust=True).fit(X, y)
    assert model.outliers_.tolist() == np.flatnonzero(peer["slip"]).tolist()
    assert (model.predict(X) == peer["linda"]).mean() >= 0.97
    close(model.priors_, [0.5, 0.5])


def test_long_tails_that_carry_the_classes_are_kept():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    X = rng.normal(size=(4000, 4)) * np.exp(rng.normal(size=(4000, 1))) * (1 + 2 * y[:, None])
    plain, robust = (
        QuadraticDiscriminant(robust=each).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for each in (False, True)
    )
    assert robust > plain - 0.01


def test_the_report_names_the_row_and_the_variable():
    table = blob_table()
    table.loc[3, "y"], table.loc[17, "x2"] = None, 300
    result = discrim.analyze(table, "y", robust=True)
    assert result.tables["outliers"].select("row", "variable").rows() == [
        (result.tables["unlabelled"]["row"][0] + 14, "x2")
    ]
    assert "1 training sample was left out of the fit" in result.text() and "剔除" in result.text(
        "zh"
    )
    assert result.summary.validation == "kfold"


@pytest.mark.parametrize("kind", RULES)
def test_slips_in_a_grade_are_found_and_amounts_that_are_mostly_zero_are_kept(kind):
    rng, (X, y) = np.random.default_rng(0), blobs(600, 2)
    grade = np.where(rng.random(600) < 0.7, 3.0, np.where(rng.random(600) < 0.1 + 0.4 * y, 4, 2))
    amount = np.exp(2 * rng.normal(size=600)) * (rng.random(600) < 0.3)
    count = rng.geometric(0.3, 600) * (rng.random(600) < 0.3)
    grade[:12] *= 10
    model = kind(robust=True).fit(np.column_stack([X, grade, amount, count]), y)
    assert model.outliers_.tolist() == list(range(12))


def test_rows_stay_if_the_rule_cannot_be_fitted_without_them():
    X, y = blobs(90)
    X[y == 0, 3] = 0.0
    X[np.flatnonzero(y == 0)[0]] = 40.0
    robust, plain = (QuadraticDiscriminant(robust=each).fit(X, y) for each in (True, False))
    close(robust.predict_proba(X), plain.predict_proba(X))
