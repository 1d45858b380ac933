"""What must not change a result, and the fast kernels against their slow twins."""

import numpy as np
import pytest
from sklearn.base import clone
from support import blobs, close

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
