"""What must not change a result, and the fast kernels against their slow twins."""

import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import threadpoolctl
from sklearn.base import clone
from support import blobs, close, slow_posterior

import discrim

FROM_MOMENTS = [
    discrim.LinearDiscriminant(),
    discrim.LinearDiscriminant(shrinkage=0.3),
    discrim.QuadraticDiscriminant(),
    discrim.QuadraticDiscriminant(pooling=0.4, shrinkage=0.2),
    discrim.DistanceDiscriminant(),
    discrim.DistanceDiscriminant("separate"),
    discrim.FisherDiscriminant(1, spread="separate"),
]
ALL = [
    *FROM_MOMENTS,
    discrim.LinearDiscriminant(shrinkage="auto"),
    discrim.DensityDiscriminant(),
    discrim.DensityDiscriminant("neighbors"),
    discrim.KernelFisherDiscriminant(),
]


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.distances(X)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ALL, ids=repr)
def test_units_origin_order_and_weights(model, seed):
    X, y = blobs(seed=seed)
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 4, len(y))
    expected = answers(clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights)), X)
    moved = (X + rng.normal(size=4) * 1e3) * 10.0 ** rng.integers(-8, 8, 4)
    order = rng.permutation(len(y))
    close(answers(clone(model).fit(moved[order], y[order], weights[order]), moved), expected, 1e-6)


@pytest.mark.parametrize("size", [1, 5, 50])
@pytest.mark.parametrize("model", FROM_MOMENTS, ids=repr)
def test_chunks_change_nothing(model, size):
    X, y = blobs()
    order, chunked = np.argsort(-y, kind="stable"), clone(model)
    for start in range(0, len(y), size):
        chunked.partial_fit(X[order[start : start + size]], y[order[start : start + size]])
    close(answers(chunked, X), answers(clone(model).fit(X, y), X), 1e-10)


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "float32": lambda X: X.astype(np.float32),
    "int16": lambda X: X.astype(np.int16),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(150_000, 3, 2), (20_000, 40, 30), (3000, 130, 3)], ids=str)
def test_blocked_threaded_kernels_equal_the_formulas(shape, layout):
    X, y = blobs(*shape, gap=0.3)
    X = np.round(X * 100)
    for model, pooling in ((discrim.LinearDiscriminant(), 1), (discrim.QuadraticDiscriminant(), 0)):
        given = LAYOUTS[layout](X)
        expected = slow_posterior(X, y, X[::50], pooling)
        close(model.fit(given, y).predict_proba(given)[::50], expected, 1e-9)
        assert (model.predict(given)[::50] == expected.argmax(axis=1)).all()


def test_single_precision_screening_changes_no_class():
    X, y = blobs(2000, 30)
    model = discrim.QuadraticDiscriminant().fit(X, y)
    inside, outside = X[model.predict(X) == 0][:400], X[model.predict(X) != 0][:400]
    for _ in range(30):  # Close in on the boundary, far beyond what single precision resolves.
        middle = (inside + outside) / 2
        first = (model.predict_proba(middle).argmax(axis=1) == 0)[:, None]
        inside, outside = np.where(first, middle, inside), np.where(first, outside, middle)
    rows = np.vstack([inside, outside, X * 1e25, X])
    assert model._rule._screen is not None
    assert (model.predict(rows) == model.predict_log_proba(rows).argmax(axis=1)).all()


def test_an_outlying_anchor_costs_no_digits():
    X, y = blobs(5000)
    X[-3:] = 1e7
    weights = np.r_[np.ones(4997), np.zeros(3)]
    close(
        discrim.LinearDiscriminant().fit(X, y, weights).predict_proba(X[:50]),
        slow_posterior(X[:-3], y[:-3], X[:50]),
        1e-11,
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "model", [discrim.LinearDiscriminant(), discrim.QuadraticDiscriminant()], ids=repr
)
def test_a_fit_does_not_copy_the_rows(model, dtype):
    rng = np.random.default_rng(0)
    X, y = rng.random((500_000, 40), dtype), rng.integers(0, 5, 500_000)
    with threadpoolctl.threadpool_limits(2):
        model.fit(X[:50_000], y[:50_000])
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 0.15 * X.nbytes


def test_blas_threads_come_back_after_errors_and_concurrent_fits():
    X, y = blobs(200_000)
    spoilt = X.copy()
    spoilt[-1, 2] = np.nan
    before = [each["num_threads"] for each in threadpoolctl.threadpool_info()]
    model = discrim.LinearDiscriminant().fit(X, y)
    with pytest.raises(discrim.DiscrimError, match=r"'x2' has NaN.* 199999"):
        model.predict(spoilt)
    threads = [
        threading.Thread(target=discrim.LinearDiscriminant().fit, args=(X, y)) for _ in range(4)
    ]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert [each["num_threads"] for each in threadpoolctl.threadpool_info()] == before
