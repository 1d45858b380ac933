"""Gaps, sparse matrices and the newer rules, each against its nearest peer."""

from functools import partial

import numpy as np
import polars as pl
from measuring import agreeing, best, classes, duration, measured, megabytes, times, versus, within
from scipy import sparse
from sklearn.covariance import MinCovDet
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import discrim


def permutations_by_scikit_learn(X, y):
    """Each shuffle's R²Y, and the held-out predictions that give its accuracy and its Q²."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        shuffled = rng.permutation(y)
        PLSRegression(3).fit(X, shuffled).score(X, shuffled)
        cross_val_predict(PLSRegression(3), X, shuffled, cv=StratifiedKFold(10))


def untidy():
    """Gaps, other arrays and further rules"""
    rng, linear = np.random.default_rng(0), discrim.LinearDiscriminant()
    X, y = classes(100_000, 30, 3)
    X[rng.random(X.shape) < 0.1] = np.nan
    frame = pl.DataFrame(X, orient="row", nan_to_null=True).with_columns(y=y)
    yield versus(
        "`analyze`, 100,000 × 30 with 10% gaps, against one `IterativeImputer` fit",
        best(partial(discrim.analyze, frame, "y"), least=1),
        best(partial(IterativeImputer().fit, X), least=1),
        1,
    )

    X = sparse.csr_array(rng.random((100_000, 500)) * (rng.random((100_000, 500)) < 0.01))
    peer = LinearDiscriminantAnalysis(solver="lsqr")
    seconds = best(partial(linear.fit, X, y)), best(lambda: peer.fit(X.toarray(), y), least=1)
    agreeing(linear.predict(X[:5000]), peer.predict(X[:5000].toarray()), 0.99)
    yield versus("linear fit, sparse 100,000 × 500, 1% filled, against a dense fit", *seconds, 2)

    X, y = classes(20_000, 20, 3)
    yield versus(
        "robust linear fit, 20,000 × 20, against `MinCovDet` on the residuals",
        best(partial(discrim.LinearDiscriminant(robust=True).fit, X, y)),
        best(partial(MinCovDet(random_state=0).fit, X - linear.fit(X, y).means_[y]), least=1),
        2,
    )
    mixture = GaussianMixture(3, covariance_type="tied", random_state=0)
    yield versus(
        "mixture fit, the same, 3 subclasses, against a `GaussianMixture` a class",
        best(partial(discrim.MixtureDiscriminant(3).fit, X, y)),
        best(lambda: [mixture.fit(X[y == at]) for at in range(3)]),
        2,
    )
    X, y = classes(500, 2000, 3)
    yield versus(
        "PLS-DA fit, 500 × 2,000, 10 components, against `PLSRegression`",
        best(partial(discrim.PLSDiscriminant(10).fit, X, y)),
        best(partial(PLSRegression(10).fit, X, np.eye(3)[y])),
        2,
    )
    X, y = classes(100, 2000, 2)
    frame = pl.DataFrame(X, orient="row").with_columns(y=y)
    yield versus(
        "PLS-DA, 200 permutations with 10 folds, 100 × 2,000, 3 components, against a loop",
        best(partial(discrim.analyze, frame, "y", method="pls", components=3, permutations=200)),
        best(partial(permutations_by_scikit_learn, X, y)),
        5,
    )
    few, many = (
        best(partial(discrim.PLSDiscriminant().fit, *classes(6000, 10, k))) for k in (250, 1000)
    )
    case = f"PLS-DA fit, 6,000 × 10 in 1,000 classes, in {duration(many)}: over that in 250"
    yield within(case, many / few, 4, times)
    for rows, groups in ((40_000, ""), (100_000, ", groups='g'")):
        code = f"import polars as pl; X, y = classes({rows}, 5, 2000); "
        code += "table = pl.DataFrame(X, orient='row').with_columns(y=y); "
        code += "table = table.with_row_index('g'); " * bool(groups)
        seconds, peak = measured(code + f"discrim.analyze(table, 'y'{groups}).text()")
        case = f"`analyze`, {rows:,} × 5 in 2,000 classes" + " and 100,000 groups" * bool(groups)
        yield within(f"{case}, in {duration(seconds)}: peak memory", peak, 1e9, megabytes)
