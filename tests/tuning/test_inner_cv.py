import numpy as np
import pytest
from support import blobs, close

import discrim
from discrim.core.rows import Batch, Rows, Schema
from discrim.tuning.inner_cv import MOST_ROWS, InnerCV

TUNED = [
    discrim.AutoDiscriminant(),
    discrim.KernelFisherDiscriminant(),
    discrim.MixtureDiscriminant(),
    discrim.PLSDiscriminant(),
    discrim.LinearDiscriminant(shrinkage="held-out"),
    discrim.QuadraticDiscriminant(pooling="auto", shrinkage="auto"),
]


def inner_cv_of(X, y, weights=None, groups=None):
    schema = Schema([f"x{at}" for at in range(X.shape[1])], list("abc"))
    return InnerCV.of(Rows.of(Batch(X, y, weights, groups), schema), np.ones(3) / 3)


@pytest.mark.parametrize("model", TUNED, ids=repr)
def test_counts_row_order_and_units_change_no_choice(model):
    X, y = blobs(60, gap=0.6)
    counts = np.arange(60) % 3 + 1
    written = np.random.default_rng(0).permutation(np.repeat(np.arange(60), counts))
    expected = model.fit(X, y, counts).predict_proba(X)
    Z = X * [1e3, 1, 1e-3, 7] + 50
    close(model.fit(Z[written], y[written]).predict_proba(Z), expected, 1e-4)


def test_a_group_lies_in_one_fold():
    X, y = blobs()
    cv = inner_cv_of(X, y, groups=np.arange(120) // 4)
    assert len(set(zip(cv.batch.groups, cv.folds, strict=True))) == 30
    assert np.bincount(cv.folds).tolist() == [24] * 5


def test_large_counts_are_thinned_and_small_classes_kept():
    X, y = blobs()
    cv = inner_cv_of(X, y, np.where(y == 0, 1.0, 1e6))
    assert cv.sampled and len(cv.batch) < 1.1 * MOST_ROWS
    assert cv.counts[0] == (y == 0).sum()
    close(np.bincount(cv.batch.codes, cv.shares), [1 / 3] * 3)
