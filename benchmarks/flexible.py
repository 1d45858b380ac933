"""Wide data, tuning, densities and kernels."""

from functools import partial

import numpy as np
from measuring import Row, agreeing, best, classes, measured, megabytes, versus, within
from scipy.stats import gaussian_kde
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

import discrim
from discrim.methods import quadratic
from discrim.tuning import inner_cv


def wide(kind, rows, seed):
    """2,000 columns and three classes, with the correlations of a field's data."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    y, X = np.arange(rows) % 3, rng.standard_normal((rows, 2000))
    signal = shape.normal(size=(3, 2000))
    if kind == "spectra":
        for column in range(1, 2000):
            X[:, column] = 0.95 * X[:, column - 1] + 0.31 * X[:, column]
        signal *= 0.09
    elif kind == "genes":
        X += rng.standard_normal((rows, 40)).repeat(50, axis=1)
        signal *= 0.8 * (shape.random(2000) < 0.02)
    elif kind == "embeddings":
        X += rng.standard_normal((rows, 30)) @ shape.normal(size=(30, 2000)) * 0.4
        signal *= 0.11
    else:
        signal *= 0.1
    return (X + signal[y]) * shape.uniform(0.5, 2, 2000), y


def flexible():
    """Wide, regularized and nonparametric rules"""
    ours, peer = (
        discrim.LinearDiscriminant(),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    )
    for kind in ("independent", "spectra", "genes", "embeddings"):
        training, new = wide(kind, 200, 1), wide(kind, 3000, 2)
        seconds = [best(partial(model.fit, *training), least=1) for model in (ours, peer)]
        if kind == "independent":
            yield versus(
                "shrunk fit, 200 × 2,000, against `lsqr` with `shrinkage='auto'`", *seconds, 30
            )
        scores = [model.score(*new) for model in (ours, peer)]
        yield Row(
            f"its accuracy on 3,000 new rows: {kind}",
            f"{scores[0]:.1%}",
            f"{scores[1]:.1%}",
            "",
            "within a point",
            scores[0] >= scores[1] - 0.01,
        )
    code = "X, y = classes(200, 50_000, 3); m = discrim.LinearDiscriminant().fit(X, y); "
    code += "discrim.cross_validate(m, X, y, 10).metrics"
    yield within(
        "peak memory, 200 × 50,000 fitted and validated 10-fold", measured(code)[1], 1e9, megabytes
    )

    candidates = len(quadratic.POOLINGS) * len(quadratic.SHRINKAGES)
    for rows, columns in ((600, 20), (20_000, 60)):
        X, y = classes(rows, columns, 4)
        search = GridSearchCV(
            QuadraticDiscriminantAnalysis(solver="eigen"),
            {"shrinkage": np.linspace(0.01, 1, candidates)},
            cv=inner_cv.N_FOLDS,
        )
        tuned = discrim.QuadraticDiscriminant(pooling="auto", shrinkage="auto")
        case = f"tuning {candidates} candidates, {rows:,} × {columns}, against `GridSearchCV`"
        yield versus(
            case, *(best(partial(model.fit, X, y), least=1) for model in (tuned, search)), 10
        )

    X, y = classes(20_000, 10, 3)
    (X, new), y = np.split((X - X.mean(axis=0)) / X.std(axis=0), 2), y[:10_000]
    kernels = discrim.DensityDiscriminant(covariance="separate").fit(X, y)
    peers = [(np.mean(y == at), gaussian_kde(X[y == at].T)) for at in range(3)]

    def by_scipy():
        return np.argmax([prior * density(new.T) for prior, density in peers], axis=0)

    agreeing(kernels.predict(new), by_scipy())
    case = "kernel-density prediction, 10,000 × 10, against SciPy's `gaussian_kde`"
    yield versus(case, best(partial(kernels.predict, new)), best(by_scipy), 2)
    ours = discrim.DensityDiscriminant("neighbors", neighbors=57).fit(X, y)
    # The peer is given the rows already whitened, and we whiten them as we go.
    whitening = np.linalg.cholesky(
        np.linalg.inv(discrim.LinearDiscriminant().fit(X, y).covariance_)
    )
    peer, whitened = (
        KNeighborsClassifier(57, algorithm="brute").fit(X @ whitening, y),
        new @ whitening,
    )
    agreeing(ours.predict_proba(new).round(6), peer.predict_proba(whitened).round(6))
    case = "nearest-neighbour prediction, the same, against `KNeighborsClassifier` by brute force"
    yield versus(
        case, best(partial(ours.predict_proba, new)), best(partial(peer.predict_proba, whitened)), 2
    )
    code = "X, y = classes(100_000, 20, 3); discrim.KernelFisherDiscriminant().fit(X, y).predict(X)"
    yield within("peak memory, kernel Fisher on 100,000 × 20", measured(code)[1], 2e9, megabytes)
