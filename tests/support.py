"""Data, and slow but obvious twins of the fast paths."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import binom

import discrim

ROOT = Path(__file__).parent.parent
DATA, EXAMPLES = ROOT / "tests" / "data", ROOT / "examples"
DATASETS = ["iris", "wine", "sonar", "drought"]


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


@cache
def reference(name):
    """R's results, the rows and the labels."""
    expected = read_json(DATA / "expected" / f"{name}.json")
    table = pd.read_csv(EXAMPLES / f"{name}.csv")
    return expected, table[expected["variables"]], table[expected["class_column"]].astype(str)


def close(actual, expected, tolerance=1e-8):
    np.testing.assert_allclose(
        np.asarray(actual, dtype=float), expected, rtol=tolerance, atol=tolerance, equal_nan=False
    )


def covers(hits, coverage=0.93):
    """False only if so few intervals would hold the truth at under one seed in 10,000."""
    return np.sum(hits, axis=0) >= binom.ppf(1e-4, len(hits), coverage)


def keeps_size(rejections, size=0.05):
    """False only if a test of this size would reject so often at under one seed in 10,000."""
    return np.sum(rejections, axis=0) <= binom.isf(1e-4, len(rejections), size)


def blobs(rows=120, columns=4, classes=3, seed=0, gap=1.0):
    """Correlated normal classes of unequal sizes and spreads."""
    rng = np.random.default_rng(seed)
    shares = np.linspace(1, 2, classes)
    y = rng.permutation(np.searchsorted(shares.cumsum() / shares.sum(), np.arange(rows) / rows))
    mixing = np.eye(columns) + rng.normal(size=(columns, columns)) * 0.4 / np.sqrt(columns)
    noise = rng.normal(size=(rows, columns)) @ mixing * (1 + y / classes / 2)[:, None]
    return noise + gap * rng.normal(size=(classes, columns))[y], y


def blob_table(*arguments, **options):
    X, y = blobs(*arguments, **options)
    return pd.DataFrame(X).add_prefix("x").assign(y=[f"c{label}" for label in y])


def slow_posterior(X, y, new, pooling=1.0, shrinkage=0.0, priors=None):
    """Bayes' rule straight from the formulas. Pooling 1 is the linear rule."""
    groups = [X[y == label] for label in np.unique(y)]
    covariances = [np.atleast_2d(np.cov(group.T)) for group in groups]
    pooled = sum((len(g) - 1) * c for g, c in zip(groups, covariances, strict=True)) / (
        len(X) - len(groups)
    )
    scores = []
    for at, group in enumerate(groups):
        mixed = (1 - pooling) * covariances[at] + pooling * pooled
        covariance = (1 - shrinkage) * mixed + shrinkage * np.diag(np.diag(mixed))
        gaps = new - group.mean(axis=0)
        distances = (gaps * np.linalg.solve(covariance, gaps.T).T).sum(axis=1)
        prior = len(group) / len(X) if priors is None else priors[at]
        scores.append(np.log(prior) - (distances + np.linalg.slogdet(covariance)[1]) / 2)
    return softmax(np.array(scores).T, axis=1)


def one_of_each():
    return [
        discrim.LinearDiscriminant(),
        discrim.QuadraticDiscriminant(),
        discrim.QuadraticDiscriminant(pooling=0.3, shrinkage=0.3),
        discrim.DistanceDiscriminant(),
        discrim.FisherDiscriminant(),
        discrim.DensityDiscriminant(),
        discrim.DensityDiscriminant("neighbors"),
        discrim.KernelFisherDiscriminant(),
        discrim.EasyEnsembleDiscriminant(n_estimators=2),
    ]


@cache
def tables(name, **options):
    return discrim.analyze(
        EXAMPLES / f"{name}.csv", reference(name)[0]["class_column"], **options
    ).tables


def same(table, records, **names):
    for ours, theirs in names.items():
        np.testing.assert_allclose(
            table[ours], [record[theirs] for record in records], rtol=1e-8, atol=1e-300
        )
