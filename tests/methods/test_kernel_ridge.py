import numpy as np
import pytest
from support import blobs, close

from discrim.core.rows import Batch, Rows, Schema
from discrim.methods.kernel_fisher.ridge import LeftOutValues, Regression
from discrim.tuning.inner_cv import InnerCV


@pytest.mark.parametrize(
    "groups", [None, np.sqrt(np.arange(40)).astype(int)], ids=["rows", "groups"]
)
def test_the_closed_form_equals_refits(groups):
    X, y = blobs(40, 6)
    batch = Batch(X, y, np.linspace(0.5, 1.5, 40), groups)
    cv = InnerCV.of(Rows.of(batch, Schema(list("uvwxyz"), list("abc"))), np.ones(3))
    X, y, weights = cv.batch.X, cv.batch.codes, cv.batch.weights
    features, ridges = X.copy(), np.array([0.5, 0.001])
    fit = Regression.of(features, y, weights, 3)
    values = LeftOutValues(fit, features, weights, cv, ridges)
    for position, ridge in enumerate(ridges):
        found = values.at(position)
        for unit in np.unique(cv.units):
            rest = cv.units != unit
            centred = X - np.average(X[rest], axis=0, weights=weights[rest])
            weighted = centred[rest].T * weights[rest]
            scatter = weighted @ centred[rest] + ridge * fit.ridge_unit * np.eye(6)
            slopes = np.linalg.solve(scatter, weighted @ np.eye(3)[y[rest]])
            close(found[:, ~rest].T, centred[~rest] @ slopes)


def test_sums_merge():
    X, y = blobs()
    first, second, whole = (
        Regression.of(X[rows].copy(), y[rows], np.arange(1.0, 121)[rows], 3)
        for rows in (slice(50), slice(50, None), slice(None))
    )
    for name, value in vars(first.merge(second)).items():
        close(value, getattr(whole, name))
