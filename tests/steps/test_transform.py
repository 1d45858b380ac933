import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata, zscore
from support import blob_table, blobs, close

import discrim

TWINS = {
    "log": np.log,
    "ranks": lambda X: norm.ppf((rankdata(X, axis=0) - 0.5) / len(X)),
    "snv": lambda X: zscore(X, axis=1, ddof=1),
}


@pytest.mark.parametrize("transform", TWINS)
def test_a_transform_equals_fitting_the_transformed_rows(transform, tmp_path):
    X, y = blobs(150, 5)
    X = np.exp(X).round(1) + 0.1
    flag = (np.arange(150) % 4 == 0)[:, None]
    model = discrim.LinearDiscriminant(preprocessing={"transform": transform})
    discrim.save(model.fit(np.hstack([X, flag]), y), tmp_path / "m.json")
    changed = np.hstack([TWINS[transform](X), flag])
    expected = discrim.LinearDiscriminant().fit(changed, y).predict_proba(changed)
    close(discrim.load(tmp_path / "m.json").predict_proba(np.hstack([X, flag])), expected)


@pytest.mark.parametrize(
    "options", [{"transform": "ranks"}, {"transform": "power"}, {"missing": "median"}]
)
def test_counts_equal_the_rows_written_out(options):
    X, y = blobs(60)
    X[:, 0] = np.exp(X[:, 0])
    counts = np.arange(60) % 3
    if "missing" in options:
        X[::7, 1] = np.nan
    model = discrim.LinearDiscriminant(preprocessing=options)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict_proba(X)
    close(model.fit(X, y, counts).predict_proba(X), expected)


def test_zeros_and_negative_values_are_explained_and_equations_show_the_logarithms():
    table = blob_table()
    table = table.assign(x0=np.exp(table["x0"]), x1=np.arange(120) % 7 * 0.1)
    result = discrim.analyze(table, "y", transform="log", stepwise=True, force="x0,x1")
    text = " ".join(result.text().split())
    assert "×ln(x0)" in text
    assert "×ln(x1 + 0.05)" in text
    assert "stay as they are: x2, x3" in text
    assert np.isfinite(result.model.predict_proba(table.assign(x0=0.0, x1=-3.0))).all()


def test_skewed_columns_get_a_suggestion_that_helps():
    table = blob_table(300, gap=1.5)
    assert "skewed" not in discrim.analyze(table, "y").text()
    table.iloc[:, :4] = np.exp(1.5 * table.iloc[:, :4])
    plain, logged = (discrim.analyze(table, "y", transform=each) for each in (None, "log"))
    assert 'transform="log"' in plain.text()
    assert "skewed" not in logged.text()
    assert "may classify better" not in discrim.analyze(table, "y", method="auto", folds=2).text()
    assert logged.summary.accuracy > plain.summary.accuracy + 0.05


def test_each_skewed_column_takes_the_power_that_makes_it_symmetric():
    X, y = blobs(400, 6, gap=0.1)
    X = zscore(X).clip(-2.4)
    counts = np.floor(np.exp(1.5 * X[:, 5]) * 4)
    raw = [
        np.exp(X[:, 0]),
        (X[:, 1] + 2.5) ** 2,
        X[:, 2] + 9,
        np.exp(X[:, 3]) - 1,
        99 - np.exp(X[:, 4]),
    ]
    changed = np.column_stack([X[:, 0], X[:, 1], *raw[2:], np.log(counts + 0.5)])
    table = pd.DataFrame(np.column_stack([*raw, counts])).add_prefix("x").assign(y=y)
    result = discrim.analyze(table, "y", transform="power")
    names = result.tables["univariate"]["variable"].to_list()
    assert names == ["ln(x0)", "sqrt(x1)", "x2", "x3", "x4", "ln(x5 + 0.5)"]
    assert "stay as they are: x3" in " ".join(result.text().split())
    expected = discrim.LinearDiscriminant().fit(changed, y).predict_proba(changed)
    close(result.model.predict_proba(table), expected)
    assert np.isfinite(result.model.predict_proba(table.assign(x0=-1.0, x1=-3.0))).all()
