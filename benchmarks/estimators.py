"""Fitting and predicting, against scikit-learn's fastest solver for each case."""

import re
import tracemalloc
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
from measuring import agreeing, best, classes, duration, geometric_mean, times, versus, within
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Linear
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from threadpoolctl import threadpool_limits

import discrim

SHAPES = [
    (2_000_000, 10, 3),
    (1_000_000, 50, 10),
    (200_000, 256, 10),
    (60_000, 784, 10),
    (200_000, 128, 500),
    (500_000, 24, 2),
    (30_000, 30, 6),
]
PREDICTION_SHAPES = [
    (50_000, 64, 900, np.float32),
    (50_000, 384, 1000, np.float32),
    (30_000, 768, 1000, np.float32),
    (100_000, 20, 200, np.float64),
    (200_000, 64, 100, np.float64),
    (300_000, 75, 20, np.float64),
    (600_000, 33, 4, np.float64),
    (400_000, 60, 2, np.float64),
]
# Geometric mean and worst case.
TARGETS = {
    "linear fit": (12, 4),
    "linear predict": (3, 2),
    "linear predict_proba": (3, 2),
    "quadratic fit": (6, 3),
    "quadratic predict": (4, 2),
    "quadratic predict_proba": (4, 2),
}
ILL_CONDITIONED = "quadratic fit", "ill conditioned (two passes)"
SLOW_LABELS = "pandas, text labels"
RULES = {
    "linear": (
        discrim.LinearDiscriminant,
        [partial(Linear, solver=each) for each in ("lsqr", "eigen")],
    ),
    "quadratic": (
        discrim.QuadraticDiscriminant,
        [partial(Quadratic, solver=each, tol=1e-12) for each in ("eigen", "svd")],
    ),
}


@cache
def fit_often():
    """Fit 1.2 billion cells, after which a process has loaded the compiled kernel if it can."""
    X, y = classes(1_000_000, 20, 3)
    for _ in range(60):
        discrim.LinearDiscriminant().fit(X, y)


def ratios(X, y, weights=None):
    """Operation → our seconds and the peer's. It has no weights, so it is timed without them."""
    found, rows, count = {}, X.shape[0], len(np.unique(np.asarray(y)[:50_000]))
    for name, (ours, peers) in RULES.items():
        if name == "quadratic" and rows / count < 2 * X.shape[1]:
            continue
        model, others = ours(), [peer() for peer in peers]
        if name == "linear" and rows <= 30_000:
            others.append(Linear(solver="svd"))
        # The slower solvers are found out on a fifth of the rows.
        part = slice(0, max(rows // 5, min(rows, 3 * count * X.shape[1], 60_000)))
        if (
            len(np.unique(np.asarray(y)[part])) == count
            and np.unique(np.asarray(y)[part], return_counts=True)[1].min() > X.shape[1]
        ):
            others = [min(others, key=lambda each: best(partial(each.fit, X[part], y[part]), 0, 2))]
        peer_fit = min(best(partial(each.fit, X, y), least=2) for each in others)
        found[f"{name} fit"] = best(partial(model.fit, X, y, weights)), peer_fit
        # Predicting costs rows × classes × columns² under the quadratic rule.
        new = (
            X
            if name == "linear"
            else X[: max(int(4e10 / count / X.shape[1] ** 2 / 8), 5000)][:500_000]
        )
        if weights is None:  # The peer divides by n, where we divide by n − 1.
            agreeing(model.predict(new[:5000]), others[0].predict(new[:5000]), 0.99)
        for method in ("predict", "predict_proba"):
            pair = (partial(getattr(each, method), new) for each in (model, others[0]))
            found[f"{name} {method}"] = tuple(best(work, least=2) for work in pair)
    return found


def has_target(case, operation):
    """The linear fit's worst case is for up to 300 columns, and ill conditioning has its own."""
    width = re.search(r"× ([\d,]+)", case)
    wide = width and int(width[1].replace(",", "")) > 300
    return not (operation == "linear fit" and wide) and (operation, case) != ILL_CONDITIONED


def summarised(cases, title):
    for operation, (mean_target, worst_target) in TARGETS.items():
        found = {case: timed[operation] for case, timed in cases.items() if operation in timed}
        gains = {case: peer / ours for case, (ours, peer) in found.items()}
        # With text labels in pandas, the peer spends its time sorting them.
        counted = [gain for case, gain in gains.items() if case != SLOW_LABELS]
        yield geometric_mean(f"{operation}, geometric mean of the {title}", counted, mean_target)
        worst = min((case for case in gains if has_target(case, operation)), key=gains.get)
        yield versus(f"{operation}, worst: {worst}", *found[worst], worst_target)
    operation, case = ILL_CONDITIONED
    if case in cases:
        yield versus(f"{operation}, {case}", *cases[case][operation], 1.5)


def matrix(cases, floors):
    lines = [
        "| Case | " + " | ".join(TARGETS) + " | our linear fit | one `X.T @ X` |",
        "| --- " * 9 + "|",
    ]
    for case, found in cases.items():
        cells = [
            times(found[each][1] / found[each][0]) if each in found else "" for each in TARGETS
        ]
        cells += [duration(found["linear fit"][0]), duration(floors[case])]
        lines.append(f"| {case} | {' | '.join(cells)} |")
    return "\n".join(lines)


def shapes():
    """Estimators on plain arrays, warm"""
    fit_often()
    cases, floors = {}, {}
    for rows, columns, count in SHAPES:
        X, y = classes(rows, columns, count)
        case = f"{rows:,} × {columns}, {count} classes"
        cases[case], floors[case] = ratios(X, y), best(lambda X=X: X.T @ X)
    yield matrix(cases, floors)
    yield from summarised(cases, "shapes")
    X, y = load_iris(return_X_y=True)
    for name, (ours, peers) in RULES.items():
        model, others = ours(), [peer() for peer in peers] + [Linear()] * (name == "linear")
        for case, method, arguments in (
            ("fit", "fit", (X, y)),
            ("one-row predict_proba", "predict_proba", (X[:1],)),
        ):
            found = [best(partial(getattr(each, method), *arguments)) for each in (model, *others)]
            yield versus(f"iris, {name} {case}", found[0], min(found[1:]), 2)
    for dtype in (np.float64, np.float32):
        X, y = classes(1_000_000, 50, 10)
        X = X.astype(dtype)
        for name, (ours, _) in RULES.items():
            tracemalloc.start()
            ours().fit(X, y)
            share = tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            yield within(
                f"{name} fit, memory over that of a {dtype.__name__} 1,000,000 × 50",
                share,
                0.15,
                "{:.1%}".format,
            )


def awkward_inputs():
    X, y = classes(400_000, 37, 7, seed=1)
    names, order = np.array([f"class {at}" for at in range(7)]), np.argsort(y)
    columns = {f"x{at}": X[:, at].copy() for at in range(37)}
    yield "Fortran order", np.asfortranarray(X), y
    yield "float32", X.astype(np.float32), y
    yield "integers", (X * 100).astype(np.int32), y
    yield SLOW_LABELS, pd.DataFrame(columns), pd.Series(names[y])
    yield "polars, text labels", pl.DataFrame(columns), pl.Series(names[y])
    yield "NumPy text labels", X, names[y]
    yield "weights", X, y, 1.0 + y % 3
    yield "sorted by class", X[order], y[order]
    yield "one rare class", X, np.arange(400_000) % 1000 == 0
    yield ILL_CONDITIONED[1], np.column_stack([X, X[:, 0] + 0.001 * X[::-1, 1]]), y
    yield "200,000 × 20, 1,000 classes", *classes(200_000, 20, 1000)
    yield "3,000,000 × 2, 2 classes", *classes(3_000_000, 2, 2)
    yield "12,000 × 2,000, 2 classes", *classes(12_000, 2000, 2)


def inputs():
    """Estimators on other inputs, warm (400,000 × 37, 7 classes, unless stated)"""
    fit_often()
    cases, floors = {}, {}
    for case, X, *rest in awkward_inputs():
        plain = np.asarray(X, dtype=np.float64)
        cases[case], floors[case] = ratios(X, *rest), best(lambda X=plain: X.T @ X)
    yield matrix(cases, floors)
    yield from summarised(cases, "inputs")


def cores():
    """Two threads against one, warm"""
    fit_often()
    gains = []
    for shape in [(4_000_000, 10, 3), (3_000_000, 3, 2), (1_000_000, 50, 10), (100_000, 256, 10)]:
        X, y = classes(*shape)
        for name, (ours, _) in RULES.items():
            seconds = []
            for threads in (2, 1):
                with threadpool_limits(threads):
                    seconds.append(best(partial(ours().fit, X, y)))
            gains.append(seconds[1] / seconds[0])
            yield versus(f"{name} fit, {shape[0]:,} × {shape[1]}", *seconds, 1.4)
    yield geometric_mean("geometric mean", gains, 1.6)


def prediction():
    """Linear prediction on further shapes, warm"""
    for rows, columns, count, dtype in PREDICTION_SHAPES:
        X, y = classes(rows, columns, count)
        X = X.astype(dtype)
        model = discrim.LinearDiscriminant().fit(X, y)
        # Only this solver keeps its coefficients in single precision, and so predicts in it.
        peer = Linear(solver="svd" if dtype is np.float32 else "lsqr").fit(X, y)
        agreeing(model.predict(X[:5000]), peer.predict(X[:5000]), 0.99)
        targets = (1.5, None) if dtype is np.float32 else (3, 3)
        for method, target in zip(("predict", "predict_proba"), targets, strict=True):
            seconds = [best(partial(getattr(each, method), X)) for each in (model, peer)]
            case = f"{method}, {rows:,} × {columns}, {count:,} classes, {dtype.__name__}"
            yield versus(case, *seconds, target)


def confidence():
    """Calibration, sets and typicality, warm"""
    yield "The peer is our own plain `fit`, or our own `predict_proba` on the same rows."
    for rows, columns, count in [(150, 4, 3), (500_000, 20, 5), (30_000, 30, 200)]:
        X, y = classes(rows, columns, count)
        shape = f"{rows:,} × {columns}, {count} classes"
        plain = discrim.LinearDiscriminant()
        calibrated = discrim.LinearDiscriminant(calibrate=True)
        fits = [best(partial(each.fit, X, y)) for each in (calibrated, plain)]
        yield versus(f"`fit` with `calibrate=True`, {shape}", *fits)
        posteriors = best(partial(plain.predict_proba, X))
        for method in (calibrated.predict_set, plain.typicality):
            yield versus(f"`{method.__name__}`, {shape}", best(partial(method, X)), posteriors)
