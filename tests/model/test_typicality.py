"""Typicality: against Hotelling's formula, against refits, and by simulation."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from support import EXAMPLES, blob_table, close

import discrim
from discrim.core.kernels.moments import moments_of
from discrim.core.rows import Batch, Rows, Schema
from discrim.rules.typicality.gauge import Gauge
from discrim.rules.typicality.held_out import left_out, measured

IRIS = EXAMPLES / "iris.csv"


def frame(X, y=None):
    table = pd.DataFrame(X).add_prefix("x")
    return table if y is None else table.assign(y=y)


def draw(rng, n_rows, width, df=None):
    """Three classes that lie apart, of different spreads, with Student's tails if `df` is given."""
    y = np.arange(n_rows) % 3
    X = rng.normal(size=(n_rows, width)) * (1 + y[:, None] / 2)
    if df:
        X /= np.sqrt(rng.chisquare(df, (n_rows, 1)) / df)
    return X + 30 * np.eye(3, width)[y], y


def gauge_of(batch, per_class):
    schema = Schema([f"x{index}" for index in range(batch.X.shape[1])], list("abc"))
    return Gauge(moments_of(Rows.of(batch, schema), True), per_class)


@pytest.mark.parametrize(
    ("width", "per_class", "tolerance"),
    # The last two hold the pooled degrees of freedom, or the variances, nearly fixed.
    [(6, False, 1e-9), (6, True, 0.02), (300, False, 0.08)],
)
def test_the_closed_form_is_that_of_refits(width, per_class, tolerance):
    X, y = draw(np.random.default_rng(0), 60, width)
    batch = Batch(X, y)
    gauge = gauge_of(batch, per_class)
    found = left_out(gauge, measured(gauge, batch, True), False)
    for row in range(6):
        others = gauge_of(batch.take(np.arange(60) != row), per_class)
        expected = measured(others, batch.take(np.array([row])), True)
        assert found.lengths[row] == pytest.approx(expected.lengths[0] * 19 / 20, rel=tolerance)
        if width == 6:
            close(np.diff(found.products[row]), np.diff(expected.products[0]), 1e-8)


@pytest.mark.parametrize("from_analysis", [False, True])
@pytest.mark.parametrize(("n_rows", "width", "df"), [(300, 8, 3), (150, 60, None), (60, 400, None)])
def test_ordinary_rows_are_under_a_level_as_often_as_it_says(from_analysis, n_rows, width, df):
    rng, found = np.random.default_rng(0), []
    for _ in range(6):
        X, y = draw(rng, n_rows, width, df)
        if from_analysis:
            model = discrim.analyze(frame(X, y), "y", validate="none").model
        else:
            model = discrim.LinearDiscriminant().fit(frame(X), y)
        found.append(model.typicality(frame(draw(rng, 600, width, df)[0])))
    assert 0.01 < np.mean(np.array(found) < 0.05) < 0.085
    assert np.mean(np.array(found) < 0.001) < 0.015


@pytest.mark.parametrize(
    "model",
    [
        discrim.QuadraticDiscriminant(),
        discrim.FisherDiscriminant(n_components=1),
        discrim.DistanceDiscriminant(covariance="identity"),
        discrim.DensityDiscriminant(),
        discrim.KernelFisherDiscriminant(),
        discrim.MixtureDiscriminant(2),
        discrim.PLSDiscriminant(2),
        discrim.EasyEnsembleDiscriminant(),
        discrim.LinearDiscriminant(robust=True),
        discrim.LinearDiscriminant(preprocessing={"transform": "ranks", "pca": 2}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_classifier_sees_what_its_rule_ignores(model, tmp_path):
    rng = np.random.default_rng(0)
    model.fit(*draw(rng, 300, 6))
    new, _ = draw(rng, 600, 6)
    new[0, 5] = 40
    found = model.typicality(new)
    assert found[0] < 1e-4
    assert 0.01 < np.mean(found < 0.05) < 0.12
    discrim.save(model, tmp_path / "model.json")
    close(discrim.load(tmp_path / "model.json").typicality(new), found, 1e-7)


def test_a_new_group_is_not_a_stranger():
    rng = np.random.default_rng(0)
    X, y = draw(rng, 330, 40)
    copies = np.repeat(X[:30], 5, axis=0) + 0.05 * rng.normal(size=(150, 40))
    table = frame(copies, np.repeat(y[:30], 5)).assign(sample=np.repeat(np.arange(30), 5))
    model = discrim.analyze(table, "y", groups="sample").model
    assert np.mean(model.typicality(frame(X[30:])) < 0.01) < 0.1


def test_a_foreign_spectrum_is_flagged_though_its_components_are_ordinary():
    rng = np.random.default_rng(0)
    y = np.arange(70) % 2
    X = np.c_[y + 0.1 * rng.normal(size=70), rng.normal(size=(70, 3))] @ rng.normal(size=(4, 200))
    X += 0.01 * rng.normal(size=X.shape)
    X[65:] += 0.1 * np.sin(np.arange(200))
    found = discrim.PLSDiscriminant(3).fit(X[:60], y[:60]).typicality(X[60:])
    assert found[:5].min() > 0.001 > found[5:].max()


def test_a_slip_in_a_wide_training_row_is_flagged():
    table = frame(*draw(np.random.default_rng(0), 45, 200))
    table.iloc[7, :200] *= 10
    assert "atypical" in discrim.analyze(table, "y", validate="none").predictions["note"][7]


@pytest.mark.parametrize(("n_rows", "width"), [(600, 12), (60, 200)])
def test_rows_with_gaps_are_judged_on_the_values_they_have(n_rows, width):
    rng = np.random.default_rng(0)
    model = discrim.analyze(frame(*draw(rng, n_rows, width)), "y", validate="none").model
    new, _ = draw(rng, 300, width)
    new[:, 6:] = np.nan
    new[0, 5] = 60
    found = model.typicality(frame(new))
    assert found[0] < 0.001
    assert np.mean(found < 0.05) < 0.1


def test_the_forensic_table_has_hotellings_f_as_has_a_small_tables_typicality():
    X, y = draw(np.random.default_rng(0), 26, 4)
    X[:, :3] /= 10
    result = discrim.analyze(frame(X, [*y[:24], None, None]), "y", priors="equal")
    means = np.array([X[:24][y[:24] == label].mean(axis=0) for label in range(3)])
    residuals = X[:24] - means[y[:24]]
    precision = np.linalg.inv(residuals.T @ residuals / 21)
    distances = np.sort(np.einsum("kp,pq,kq->k", X[24] - means, precision, X[24] - means))
    chances = stats.f.sf(distances * 8 / 9 * 18 / (4 * 21), 4, 18)
    table = result.tables["unlabelled_classes"]
    assert list(table["rank"]) == [1, 2, 3] * 2
    close(table["distance"][:3], distances)
    close(table["typicality"][:3], chances)
    close(table["posterior"][:3], np.exp(-distances / 2) / np.exp(-distances / 2).sum())
    close(result.predictions["typicality"][24], chances[0])
    assert "Typicality (F)" in result.text()


def test_rejection_is_remembered_and_agrees_with_the_typicality(tmp_path):
    table = blob_table(400, 5)
    result = discrim.analyze(table[:200], "y", reject=0.2, validate="none")
    discrim.save(result.model, tmp_path / "model.json")
    model = discrim.load(tmp_path / "model.json")
    for options, level in (({}, 0.2), ({"reject": 0.5}, 0.5)):
        found = discrim.predict(model, table[200:], **options).predictions
        rejected = np.array([label is None for label in found["predicted"].to_list()])
        assert rejected.any()
        assert (rejected == (found["typicality"].to_numpy() < level)).all()
        assert "no class given" in found["note"][int(rejected.argmax())]


def test_rejection_is_refused_where_there_is_no_typicality():
    table = pd.DataFrame({"x": [0, 1, 0, 0, 1, 1, 0, 1], "y": list("aaaabbbb")})
    with pytest.raises(discrim.DiscrimError, match="cannot judge how typical"):
        discrim.analyze(table, "y", reject=0.01)


def test_a_value_without_a_logarithm_is_a_gap():
    table = pd.read_csv(IRIS)
    table.loc[150] = [6.0, 2.9, -999, 1.7, None]
    table.loc[151] = [6.0, 2.9, None, 1.7, None]
    result = discrim.analyze(table, "Species", transform="log")
    found = result.predictions
    for column in ("posterior_virginica", "typicality"):
        close(found[column][150], found[column][151])
    assert "cannot be transformed" in found["note"][150]
    assert "Petal.Length" in found["note"][150]
    assert "cannot be transformed" not in found["note"][151]

    X, y = table.iloc[:151, :4], table["Species"][:151].fillna("setosa")
    model = discrim.LinearDiscriminant(preprocessing={"transform": "log"})
    model.fit(X, y, sample_weight=np.arange(151) < 150)
    close(model.predict_proba(X[150:])[0, 2], found["posterior_virginica"][150])


def test_sparse_rows_are_judged_as_dense_ones():
    X, y = draw(np.random.default_rng(0), 900, 5)
    expected = discrim.LinearDiscriminant().fit(X, y).typicality(X)
    rows = sparse.csr_matrix(X)
    close(discrim.LinearDiscriminant().fit(rows, y).typicality(rows), expected, 1e-7)


def test_a_model_does_not_grow_with_the_rows_or_with_a_wide_table(tmp_path):
    rng = np.random.default_rng(0)
    model = discrim.LinearDiscriminant().fit(*draw(rng, 9000, 40))
    assert len(pickle.dumps(model)) < 300 * 40 * 8  # Less than its sample would take.
    model = discrim.LinearDiscriminant(preprocessing={"pca": 2}).fit(*draw(rng, 60, 30_000))
    discrim.save(model, tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_bytes())["typicality"]
    assert np.prod(saved["moments"]["roots"][0]["shape"]) <= 1 << 20


@pytest.mark.parametrize("width", [5, 200])
def test_a_fit_is_not_changed_by_its_rows_later_and_pickles_none_of_them(width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, width))
    y = np.arange(60) % 3
    new_rows = rng.normal(size=(20, width))
    expected = discrim.PLSDiscriminant(2).fit(X, y).typicality(new_rows)
    model = discrim.PLSDiscriminant(2).fit(X, y)
    pickled = pickle.dumps(model)
    # A class's mean is kept as an offset from one of its rows.
    assert sum(row.tobytes() in pickled for row in X) <= 3
    X[:] = 0
    np.testing.assert_allclose(model.typicality(new_rows), expected)
    np.testing.assert_allclose(pickle.loads(pickled).typicality(new_rows), expected)
