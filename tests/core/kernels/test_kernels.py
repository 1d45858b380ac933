import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import threadpoolctl
from support import blobs, close, slow_posterior

import discrim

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
