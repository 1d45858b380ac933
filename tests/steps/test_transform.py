import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from scipy.stats import norm, rankdata, zscore
from support import blob_table, blobs, close

import discrim
from discrim.api.model_files import model_of


def msc(X, training=None):
    reference = (X if training is None else training).mean(axis=0)
    slopes, intercepts = np.polyfit(reference, X.T, 1)
    return (X - intercepts[:, None]) / slopes[:, None]


def spectra(rows=60, points=25):
    X, y = blobs(rows, points, gap=0.3)
    gains = np.random.default_rng(1).uniform(0.5, 2, (rows, 1))
    return gains * (0.1 * X + 3 + np.sin(np.arange(points) / 3)), y


def prepared(X, y, new, **preprocessing):
    model = discrim.PLSDiscriminant(2, preprocessing=preprocessing).fit(X, y)
    return model_of(model).prepare(new)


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
    assert "have no logarithm: x2, x3" in text
    assert np.isfinite(result.model.predict_proba(table.assign(x0=0.0, x1=-3.0))).all()


def test_skewed_columns_get_a_suggestion_that_helps():
    table = blob_table(300, gap=1.5)
    assert "skewed" not in discrim.analyze(table, "y").text()
    table.iloc[:, :4] = np.exp(1.5 * table.iloc[:, :4])
    plain, logged = (discrim.analyze(table, "y", transform=each) for each in (None, "log"))
    assert 'transform="log"' in plain.text()
    assert "skewed" not in logged.text()
    assert (
        "may improve the accuracy" not in discrim.analyze(table, "y", method="auto", folds=2).text()
    )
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
    assert "have no logarithm: x3" in " ".join(result.text().split())
    expected = discrim.LinearDiscriminant().fit(changed, y).predict_proba(changed)
    close(result.model.predict_proba(table), expected)
    assert np.isfinite(result.model.predict_proba(table.assign(x0=-1.0, x1=-3.0))).all()


@pytest.mark.parametrize("derivative", [0, 1, 2])
@pytest.mark.parametrize("window", [None, 3, 25])
def test_savgol_is_scipys_filter(window, derivative):
    X, y = spectra()
    X[:, 9] = 4.0  # A saturated point is still part of the spectrum, but an indicator is not.
    flagged = np.insert(X, 5, np.arange(len(X)) % 2, axis=1)
    ours = prepared(flagged, y, flagged, transform="savgol", window=window, derivative=derivative)
    close(np.delete(ours, 5, axis=1), savgol_filter(X, window or 11, 2, derivative))
    close(ours[:, 5], flagged[:, 5])


def test_msc_corrects_new_rows_against_the_training_mean():
    X, y = spectra()
    new = X[:5] ** 2
    close(prepared(X, y, new, transform="msc"), msc(new, X))
    new[:, 3] = np.nan
    corrected = prepared(X, y, new, transform="msc")
    close(np.delete(corrected, 3, 1), msc(np.delete(new, 3, 1), np.delete(X, 3, 1)))
    assert np.isnan(corrected[:, 3]).all()
    close(prepared(X, y, np.full((1, 25), 0.1), transform="msc"), X.mean())


def test_transforms_apply_in_order_and_are_saved_and_exported(tmp_path):
    X, y = spectra()
    options = {"window": 7, "derivative": 1}
    forward = savgol_filter(msc(np.log(X)), 7, 2, 1)
    close(prepared(X, y, X, transform=["log", "msc", "savgol"], **options), forward)
    backward = zscore(savgol_filter(X, 7, 2, 1), axis=1, ddof=1)
    close(prepared(X, y, X, transform=("savgol", "snv"), **options), backward)

    table = pd.DataFrame(X).add_prefix("x")
    result = discrim.analyze(
        table.assign(y=y), "y", method="opls", transform=["log", "msc", "savgol"], **options
    )
    assert result.tables["importance"]["variable"][0] == "sg1(msc(ln(x0)))"
    assert "--transform log --transform msc --transform savgol" in result.text(full=True)
    expected = discrim.OPLSDiscriminant().fit(forward, y).predict_proba(forward)
    discrim.save(result.model, tmp_path / "m.json")
    close(discrim.load(tmp_path / "m.json").predict_proba(table), expected)
    discrim.export(result.model, tmp_path / "m.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("data", database, index=False)
        exported = pd.read_sql((tmp_path / "m.sql").read_text(encoding="utf-8"), database)
    close(exported.filter(like="posterior_"), expected)


def test_a_selection_after_savgol_needs_only_its_windows():
    X, y = spectra()
    steps = {"transform": "savgol", "window": 5, "select": 1}
    assert model_of(discrim.LinearDiscriminant(preprocessing=steps).fit(X, y)).needed.sum() == 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"transform": ["snv", "sgolay"]}, "'sgolay'"),
        ({"transform": ["snv", "msc"], "window": 5}, "is savgol"),
        ({"derivative": 1}, "works only when"),
        ({"transform": "savgol", "window": 4}, "odd"),
        ({"transform": "savgol", "window": 27}, "at most 25"),
        ({"transform": "savgol", "derivative": 3}, "0, 1 or 2"),
    ],
)
def test_a_filter_that_cannot_be_used_is_refused(options, words):
    with pytest.raises(discrim.DiscrimError, match=words):
        discrim.LinearDiscriminant(preprocessing=options).fit(*spectra())
