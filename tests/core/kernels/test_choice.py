"""Every summing kernel gives the same moments, and Numba costs only time, and only when earned."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import close

import discrim
from discrim.core.kernels import choice, summing

ESTIMATORS = [discrim.LinearDiscriminant, discrim.QuadraticDiscriminant]
COMPILED = {"_CELLS_THAT_REPAY_LOADING": 0, "_LEAST_COMPILED_CELLS": 0}
KERNELS = {
    "numpy, sorting": {},
    "numpy, a class at a time": {"_MOST_SORTED_COLUMNS": 0},
    "compiled, sorting": COMPILED,
    "compiled, a class at a time": COMPILED | {"_MOST_BUFFERED_COLUMNS": 0},
}
# It fits once in NumPy, and again after the compiled kernel has been earned.
TWO_FITS = """
import sys, numpy as np, discrim
from discrim.core.kernels import choice
X = np.random.default_rng(0).normal(size=(150_000, 8))
choice._CELLS_THAT_REPAY_LOADING = X.size
first = discrim.QuadraticDiscriminant().fit(X, X[:, 0] > 0)
assert not sys.modules.get("numba")
second = discrim.QuadraticDiscriminant().fit(X, X[:, 0] > 0)
np.testing.assert_allclose(first.covariances_, second.covariances_, rtol=0, atol=1e-12)
print("numpy" if choice._compiler.failed else "compiled")
"""


def output_of(script, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_kernel_gives_numpys_covariances(estimator, kernel, layout, weighted, monkeypatch):
    if kernel.startswith("compiled"):
        pytest.importorskip("numba")
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(1e6, size=(1001, 7)), order=layout)
    y = np.sort(rng.integers(0, 3, 1001))  # So that some blocks lack a class.
    rng.shuffle(y[:700])
    weights = rng.integers(0, 4, 1001) if weighted else np.ones(1001, int)
    collinear = X - 1e6
    collinear[:, 1] = collinear[:, 0] + 1e-5 * collinear[:, 1]  # So that there is a second pass.
    held_out = discrim.cross_validate(estimator(), collinear, y, 5).posterior

    monkeypatch.setattr(summing, "cached_rows", lambda width: 64)
    for name, value in KERNELS[kernel].items():
        monkeypatch.setattr(choice, name, value)
    model = estimator().fit(X, y, weights if weighted else None)
    own = [np.cov(X[y == label].T, fweights=weights[y == label]) for label in range(3)]
    close(model.covariance_, np.average(own, axis=0, weights=np.bincount(y, weights) - 1))
    close(getattr(model, "covariances_", own), own)
    close(model.means_[1], np.average(X[y == 1], axis=0, weights=weights[y == 1]))
    close(discrim.cross_validate(model, collinear, y, 5).posterior, held_out)
    assert not (kernel.startswith("compiled") and choice._compiler.failed)


def test_a_few_large_fits_give_the_same_bits_and_do_not_load_the_compiler():
    script = """
import sys, numpy as np, polars as pl, discrim
from discrim.core.kernels import choice
X = np.random.default_rng(0).normal(size=(150_000, 8))
fits = [discrim.LinearDiscriminant().fit(X, X[:, 0] > 0).coef_.tobytes() for _ in range(5)]
choice._CELLS_THAT_REPAY_LOADING = 0  # Even so, an analysis does not load it.
discrim.analyze(pl.DataFrame(X).with_columns(y=X[:, 0] > 0), "y")
print(len(set(fits)), "numba" in sys.modules)
"""
    assert output_of(script) == "1 False"


def test_a_damaged_cache_is_written_again(tmp_path):
    pytest.importorskip("numba")
    assert output_of(TWO_FITS, NUMBA_CACHE_DIR=tmp_path) == "compiled"
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert output_of(TWO_FITS, NUMBA_CACHE_DIR=tmp_path) == "compiled"
    assert index.stat().st_size


@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_a_numba_that_will_not_load_leaves_numpy_to_do_the_work(error, tmp_path):
    (tmp_path / "numba.py").write_text(f"raise {error}")
    prelude = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
    assert output_of(prelude + TWO_FITS) == "numpy"


def test_numbas_own_switch_turns_the_compiled_kernel_off():
    assert output_of(TWO_FITS, NUMBA_DISABLE_JIT=1) == "numpy"
