"""Sparse matrices and devices, each against the plain NumPy fit."""

import pickle
import tracemalloc

import array_api_strict as strict
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold
from support import blobs, close

import discrim
from discrim.core.host import to_host
from discrim.core.kernels import device

RULES = [
    discrim.LinearDiscriminant(),
    discrim.LinearDiscriminant(shrinkage="auto", costs=[[0, 1, 9], [1, 0, 1], [1, 1, 0]]),
    discrim.LinearDiscriminant(shrinkage="held-out"),
    discrim.QuadraticDiscriminant(),
    discrim.QuadraticDiscriminant(pooling="auto", shrinkage=1.0),
    discrim.DistanceDiscriminant("separate"),
    discrim.DistanceDiscriminant("identity"),
    discrim.FisherDiscriminant(n_components=1),
]
OUTPUTS = [
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "distances",
    "generalized_distances",
    "transform",
]
ELSEWHERE = strict.Device("device1")  # NumPy refuses to read an array that is there.


@pytest.fixture(params=["strict", "torch"])
def put(request, monkeypatch):
    monkeypatch.setattr(device, "_LEAST_BLOCK_CELLS", 200)
    if request.param == "strict":
        return lambda values: strict.asarray(values, device=ELSEWHERE)
    return pytest.importorskip("torch").asarray


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_a_device_gives_the_hosts_results_and_keeps_them(rule, precision, put, tmp_path):
    X, y = blobs()
    X, weights = (X + 100).astype(precision), np.arange(120) % 3 + 0.5
    rows, expected = put(X), clone(rule).fit(X, y, weights)
    model = clone(rule).fit(rows, put(y), put(weights))
    for name in (each for each in OUTPUTS if hasattr(rule, each)):
        found = getattr(model, name)(rows)
        assert (type(found), found.device) == (type(rows), rows.device)
        close(to_host(found), getattr(expected, name)(X))
    assert model.score(rows, put(y)) == expected.score(X, y)
    discrim.save(model, tmp_path / "m.json")
    for copy in (discrim.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        close(copy.decision_function(X), expected.decision_function(X))


@pytest.mark.parametrize("rule", [RULES[0], RULES[3], RULES[7]], ids=str)
@pytest.mark.parametrize(
    "cv", [None, 5, "holdout", KFold(3, shuffle=True, random_state=0)], ids=str
)
def test_validation_on_a_device(rule, cv, put):
    X, y = blobs()
    found, expected = (
        discrim.cross_validate(rule, each(X), each(y), cv) for each in (put, np.asarray)
    )
    assert found.scores.device == found.predicted.device == put(X).device
    close(to_host(found.scores), expected.scores)
    close(found.auc[0].auc, expected.auc[0].auc)


def test_a_large_fit_reads_only_a_sample_back_from_the_device(put, monkeypatch):
    X, y = blobs(30_000)
    read, plain = [], device.DeviceRows._on_host
    monkeypatch.setattr(device, "_LEAST_BLOCK_CELLS", 20_000)
    monkeypatch.setattr(
        device.DeviceRows,
        "_on_host",
        lambda rows, columns: read.append(len(rows)) or plain(rows, columns),
    )
    model = discrim.QuadraticDiscriminant()
    for half in (slice(0, 15_000), slice(15_000, None)):
        model.partial_fit(put(X[half]), y[half].astype(str))
    assert (model.predict(put(X)) == clone(model).fit(X, y.astype(str)).predict(X)).all()
    assert sum(read) < 50


@pytest.mark.parametrize("estimator", [discrim.LinearDiscriminant, discrim.QuadraticDiscriminant])
def test_awkward_rows_on_a_device(estimator, put):
    X, y = blobs(classes=2)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    model, expected = estimator().fit(put(X), y), estimator().fit(X, y)
    close(to_host(model.textbook_function(put(X))), expected.textbook_function(X), 1e-6)
    X[77, 2] = np.nan
    for work in (model.predict, lambda rows: estimator().fit(rows, y)):
        with pytest.raises(discrim.DiscrimError, match=r"x2.*77"):
            work(put(X))


def test_other_rules_copy_the_rows_and_return_results_to_the_device(put):
    X, y = blobs()
    found = discrim.DensityDiscriminant().fit(put(X), put(y)).predict_proba(put(X))
    assert found.device == put(X).device
    close(to_host(found), discrim.DensityDiscriminant().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize("filled", [0.04, 0.5])
def test_a_sparse_matrix_gives_the_dense_ones_results(rule, filled):
    rng = np.random.default_rng(0)
    X, y = (
        rng.normal(size=(3000, 40)) * (rng.random((3000, 40)) < filled * 0.6),
        np.arange(3000) % 3,
    )
    X[:, 0] = 1e5 + y + rng.normal(size=3000)
    rows, weights = sparse.csc_matrix(X), rng.uniform(1, 2, 3000)
    close(
        clone(rule).fit(rows, y, weights).decision_function(rows),
        clone(rule).fit(X, y, weights).decision_function(X),
        1e-6,
    )
    close(*(discrim.cross_validate(rule, each, y, 3).scores for each in (rows, X)), 1e-6)


@pytest.mark.parametrize("filled", [0.01, 0.08])
def test_a_sparse_matrix_is_never_dense_whole(filled, one_thread):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(
        rng.random((100_000, 200), np.float32) * (rng.random((100_000, 200), np.float32) < filled)
    )
    y = np.arange(100_000) % 2
    tracemalloc.start()
    discrim.LinearDiscriminant().fit(X, y).predict(X)
    discrim.cross_validate(discrim.LinearDiscriminant(), X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 200 * 8 / 3
