"""Seeded tables with and without replicates, for the benchmark of grouping and for its tests.

The class column is `y`. A maker of independent rows takes a generator and a number of rows.
"""

import itertools

import numpy as np
import polars as pl


def frame(X, y, **columns):
    return pl.DataFrame(np.asarray(X, float), orient="row").with_columns(
        y=pl.Series(np.asarray(y, int)), **{name: pl.Series(v) for name, v in columns.items()}
    )


def noisy_class(rng, score):
    score = (score - score.mean()) / score.std() * rng.uniform(0.5, 3)
    return score + rng.logistic(size=len(score)) > 0


def normal(rng, n):
    y = rng.permutation(n) % rng.integers(2, 5)
    width = rng.choice([1, 3, 8, 25])
    X = rng.normal(size=(n, width)) @ rng.normal(size=(width, width))
    return (X + y[:, None]).round(rng.integers(1, 4)), y


def heavy_tails(rng, n):
    y = rng.permutation(n) % 2
    shape = (n, rng.choice([2, 5, 12]))
    shared = rng.standard_t(2, (n, 1))
    X = rng.standard_t(2, shape) + shared if rng.random() < 0.5 else rng.lognormal(0, 1.5, shape)
    return X * (1 + 3 * y[:, None]), y


def ratings(rng, n):
    trait = rng.normal(size=n)
    X = 3 + trait[:, None] + rng.uniform(0.3, 1) * rng.normal(size=(n, rng.choice([3, 6, 12])))
    return X.round().clip(1, 5), noisy_class(rng, trait)


def counts(rng, n):
    activity = rng.normal(size=n)
    rates = np.exp(rng.uniform(1, 2) * activity - rng.uniform(0, 1.5))
    return rng.poisson(rates[:, None], (n, rng.choice([3, 6, 10]))), noisy_class(rng, activity)


def doses(rng, n):
    dose = 0.5 * (np.arange(n) % rng.choice([4, 6, 15]))
    response = np.log1p(dose)[:, None] + 0.3 * rng.normal(size=(n, 2))
    return np.column_stack([dose, response]), noisy_class(rng, dose)


def site_covariates(rng, n):
    n_sites = max(n // rng.choice([5, 15]), 8)
    X = rng.normal(size=(n_sites, 4)).round(3)[rng.integers(n_sites, size=n)]
    return X, noisy_class(rng, X[:, 0])


def jittered_factorial(rng, n):
    levels = [range(rng.integers(2, 5)) for _ in range(rng.integers(2, 4))]
    cells = np.array(list(itertools.product(*levels)))
    X = cells[np.arange(n) % len(cells)]
    score = X.sum(axis=1)
    y = noisy_class(rng, score) if rng.random() < 0.7 else score > score.mean()
    return X + rng.choice([0.003, 0.02, 0.05]) * rng.normal(size=X.shape), y


INDEPENDENT = (normal, heavy_tails, ratings, counts, doses, site_covariates, jittered_factorial)


def ordinary_table(make, seed, sizes=(40, 100, 300, 1000)):
    """Independent rows, shuffled or sorted, beside columns that repeat and mean nothing."""
    rng = np.random.default_rng(seed)
    n = rng.choice(sizes)
    X, y = make(rng, n)
    order = (rng.permutation(n), np.argsort(y, kind="stable"), np.lexsort([X[:, 0], y]))[seed % 3]
    labels = {
        "town": [f"town {each}" for each in rng.integers(12, size=n)],
        "地区编号": 110 + rng.integers(8, size=n),
        "name": [f"S{each // 4}-{each % 4}" for each in range(n)],
    }
    return frame(X, y, **labels)[order]


def specimen_labels(kind, specimens, takes, classes):
    """The columns by which a table of this kind tells its specimens."""
    if kind == "an identifier":
        return {"subject_id": specimens}
    if kind == "a column of text":
        return {"mouse": [f"M{each}" for each in specimens]}
    if kind == "numbers that start again in each class":
        return {"mouse": [f"M{each // classes}" for each in specimens]}
    if kind == "the stem of a name":
        return {"file": [f"P{s:02}_take{t}.wav" for s, t in zip(specimens, takes, strict=True)]}
    return {}


# Each way of telling the specimens, with the replicates' deviations in units of the specimens'.
REPLICATED = {
    "an identifier": (0.3, 1, 2),
    "a column of text": (0.3, 1, 2),
    "numbers that start again in each class": (0.3, 1, 2),
    "the stem of a name": (0.3, 1, 2),
    "nothing: near copies": (0.01, 0.05),
    "nothing: exact copies": (0,),
}


def replicated_table(kind, seed):
    """A table of replicates, each row's specimen, and 4,000 rows of new specimens."""
    rng = np.random.default_rng(seed)
    width = rng.choice([4, 12, 30])
    noise = rng.choice(REPLICATED[kind])
    gap = rng.choice([0, 1.5]) / np.sqrt(width)

    def measure(specimens):
        centres = rng.normal(size=(specimens.max() + 1, width))
        X = centres[specimens] + noise * rng.normal(size=(len(specimens), width))
        return X + gap * (specimens % 2)[:, None], specimens % 2

    n_takes = rng.choice([2, 3, 6])
    rows = np.arange(rng.choice([16, 30, 60]) * n_takes)
    specimens, takes = np.divmod(rng.permutation(rows) if seed % 2 else rows, n_takes)
    table = frame(*measure(specimens), **specimen_labels(kind, specimens, takes, 2))
    return table, specimens, frame(*measure(np.arange(4000)))
