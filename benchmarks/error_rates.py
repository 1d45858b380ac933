"""How often each 95% interval holds the truth, and each 5% test rejects a true hypothesis.

Five figures have a correction whose size no theory gives. Each is measured here with the correction
and without it, which is the evidence for it.
"""

from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
from measuring import Row
from scipy.stats import norm

import discrim
from discrim.core.kernels.moments import moments_of
from discrim.core.rows import Batch, Rows, Schema
from discrim.inference import resemblance
from discrim.inference.means import pairwise
from discrim.model.recipe import Recipe
from discrim.rules.linear import nearest_mean
from discrim.steps import gaps
from discrim.steps.step import TrainingData
from discrim.validation import calibration, class_sums, metrics
from discrim.validation.assessment import assess
from discrim.validation.schemes import Plan
from discrim.validation.validatable import ValidatableModel

DRAWS = 1000
LEAST_COVERAGE = 0.93
# A 5% test passes if it rejects no more than chance allows in so many draws: 2.5 standard errors.
GREATEST_SIZE = 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / DRAWS)


def as_rows(X, y):
    return Rows.of(Batch(X, y), Schema([f"x{column}" for column in range(X.shape[1])], ["0", "1"]))


def normal_classes(rng, n_rows, n_columns, separation):
    """Two classes of equal size, whose means differ in the first column alone."""
    y = np.arange(n_rows) % 2
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 0] += separation * y
    return X, y


def true_recalls(model, separation, variance=1.0):
    """Each class's chance of being recognized by a fitted linear rule."""
    slopes = model.coef_[0]
    constant = model.intercept_[0]
    margins = np.array([-constant, constant + separation * slopes[0]])
    return norm.cdf(margins / np.sqrt(variance * slopes @ slopes))


def accuracy_covers(rng, n_rows, n_columns, separation):
    X, y = normal_classes(rng, n_rows, n_columns, separation)
    model = discrim.LinearDiscriminant().fit(X, y)
    low, high = discrim.cross_validate(model, X, y).metrics.accuracy_interval
    return low <= true_recalls(model, separation).mean() <= high


def recall_covers(rng, n_rows, n_columns, separation):
    X, y = normal_classes(rng, n_rows, n_columns, separation)
    model = discrim.LinearDiscriminant().fit(X, y)
    recall = discrim.cross_validate(model, X, y).metrics.rates["recall"]
    return recall.low[1] <= true_recalls(model, separation)[1] <= recall.high[1]


def grouped_accuracy_covers(rng, n_groups, size, separation, mixed):
    """A group's own effect has four times the variance of a row's."""
    groups = np.arange(n_groups).repeat(size)
    y = np.arange(len(groups)) % 2 if mixed else groups % 2
    X = rng.normal(size=(n_groups, 3))[groups] + 0.5 * rng.normal(size=(len(groups), 3))
    X[:, 0] += separation * y
    model = discrim.LinearDiscriminant().fit(X, y)
    low, high = discrim.cross_validate(model, X, y, groups=groups).metrics.accuracy_interval
    return low <= true_recalls(model, separation, 1.25).mean() <= high


def auc_covers(rng, n_rows, area):
    X, y = normal_classes(rng, n_rows, 1, np.sqrt(2) * norm.ppf(area))
    interval = discrim.cross_validate(discrim.LinearDiscriminant(), X, y, 5).auc[1]
    return interval.low <= area <= interval.high


def calibration_covers(rng, figure, n_rows, n_columns, separation):
    """The truth is the fitted rule's own figure, on 20,000 new rows."""
    rows = as_rows(*normal_classes(rng, n_rows, n_columns, separation))
    fitted = ValidatableModel.fit(Recipe.of("linear", {}, {}, rows.schema.classes), rows)
    sample = assess(fitted, Plan().scheme(rows, True, False), 0).roc_sample
    held_out = calibration.Forecasts.of(sample, 1)
    X, y = normal_classes(rng, 20_000, n_columns, separation)
    log_odds = np.diff(fitted.model.scores(X), axis=0)[0]
    ones = np.ones(len(y))
    new = calibration.Forecasts(log_odds, y == 1, ones, np.arange(len(y)), ones, True)
    if figure == "intercept":
        interval = held_out.intercept()
        truth = new.intercept()
    else:
        interval = getattr(held_out, figure)(cross_validated=True)
        truth = getattr(new, figure)(cross_validated=False)
    return interval.low <= truth.value <= interval.high


def noise_beats_baseline(rng, n_rows, n_columns):
    X, y = normal_classes(rng, n_rows, n_columns, 0.0)
    model = discrim.LinearDiscriminant(priors="equal")
    measured = discrim.cross_validate(model, X, y).metrics
    return measured.expected_cost_high < measured.constant_costs.min()


def gaps_reject(rng, n_rows, n_columns, correlation):
    """Hotelling's test of equal means, with 30% of the values missing at random."""
    X, y = normal_classes(rng, n_rows, n_columns, 0.0)
    X = np.sqrt(1 - correlation) * X + np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    X[rng.random(X.shape) < 0.3] = np.nan
    kept = ~np.isnan(X).all(axis=1)
    data = TrainingData(as_rows(X[kept], y[kept]), per_class_covariance=False)
    moments = gaps.Estimation(rough=True).transform_training(data).moments_for_tests
    return pairwise(nearest_mean(moments))[2].p_value[0] < 0.05


def fresh_rows_taken_for_training(rng, n_rows, n_columns):
    """The columns are rare indicators, for which the test's normal theory is at its worst."""
    y = np.arange(n_rows) % 2
    samples = (rng.random((2, n_rows, n_columns)) < 0.15).astype(float)
    return resemblance.too_alike(*(moments_of(as_rows(X, y), False) for X in samples))


def permutations_reject(rng, n_rows):
    X, y = normal_classes(rng, n_rows, 2, 0.0)
    table = {"a": X[:, 0], "b": X[:, 1], "y": y}
    seed = int(rng.integers(1 << 30))
    summary = discrim.analyze(table, "y", permutations=19, seed=seed).summary
    return summary.permutation_p_value <= 0.05


def share(trial, change=None, draws=DRAWS):
    """The share of seeded draws in which the trial is true, perhaps with one constant changed."""
    rng = np.random.default_rng(0)
    with patch.object(*change) if change else nullcontext():
        return float(np.mean([trial(rng) for _ in range(draws)]))


def covering(case, trial, correction=None):
    measured = share(trial)
    without = f"{share(trial, correction):.1%} uncorrected" if correction else ""
    target = f"at least {LEAST_COVERAGE:.0%}"
    return Row(case, f"{measured:.1%}", without, "", target, measured >= LEAST_COVERAGE)


def rejecting(case, trial, correction=None):
    measured = share(trial)
    without = f"{share(trial, correction):.1%} uncorrected" if correction else ""
    target = f"at most {GREATEST_SIZE:.1%}"
    return Row(case, f"{measured:.1%}", without, "", target, measured <= GREATEST_SIZE)


def error_rates():
    """Coverage of intervals, and size of tests"""
    yield (
        f"Each figure is from {DRAWS:,} seeded draws of two normal classes, whose means lie "
        "D apart. An interval must hold the fitted rule's true figure. Where it has an empirical "
        "correction, the third column gives the figure without it."
    )
    for n_rows, n_columns, separation in [(30, 3, 2), (100, 10, 1), (100, 4, 4)]:
        design = {"n_rows": n_rows, "n_columns": n_columns, "separation": separation}
        shape = f"{n_rows} × {n_columns}, D = {separation}"
        yield covering(f"Accuracy, {shape}", partial(accuracy_covers, **design))
        yield covering(f"Sensitivity, {shape}", partial(recall_covers, **design))
    for n_groups, size, separation in [(10, 20, 0), (10, 20, 1), (10, 20, 3), (30, 4, 1)]:
        design = {"n_groups": n_groups, "size": size, "separation": separation}
        case = f"Accuracy, {n_groups} groups of {size}, D = {separation}"
        trial = partial(grouped_accuracy_covers, **design)
        yield covering(f"{case}, both classes in each", partial(trial, mixed=True))
        correction = (class_sums, "_GROUP_CORRELATION_SCALE", 0)
        yield covering(f"{case}, one class in each", partial(trial, mixed=False), correction)
    for n_rows, area in [(30, 0.75), (30, 0.96), (120, 0.99)]:
        yield covering(
            f"AUC of {area}, {n_rows} rows", partial(auc_covers, n_rows=n_rows, area=area)
        )
    for n_columns in (4, 15):
        trial = partial(calibration_covers, n_rows=100, n_columns=n_columns, separation=1.3)
        shape = f"100 × {n_columns}, D = 1.3"
        correction = (calibration, "_MAX_WIDENING", 1.0)
        yield covering(f"Calibration slope, {shape}", partial(trial, figure="slope"), correction)
        yield covering(f"Calibration intercept, {shape}", partial(trial, figure="intercept"))
        yield covering(f"Brier score, {shape}", partial(trial, figure="brier"), correction)
    for n_rows, n_columns in [(40, 3), (200, 10)]:
        yield rejecting(
            f"Noise beats the constant answer, {n_rows} × {n_columns}",
            partial(noise_beats_baseline, n_rows=n_rows, n_columns=n_columns),
            (metrics, "_COST_SHARE_FOR_DOUBLED_VARIANCE", np.inf),
        )
    for n_rows, n_columns, correlation in [(60, 5, 0.8), (120, 4, 0.0)]:
        yield rejecting(
            f"Equal means with 30% missing, {n_rows} × {n_columns}, r = {correlation}",
            partial(gaps_reject, n_rows=n_rows, n_columns=n_columns, correlation=correlation),
            (gaps, "_ROWS_SPENT", 0),
        )
    yield rejecting("Permutation test, 30 × 2", partial(permutations_reject, n_rows=30))
    # The nominal rate is one in a thousand, so it takes more draws to see.
    trial = partial(fresh_rows_taken_for_training, n_rows=200, n_columns=8)
    measured = share(trial, draws=10 * DRAWS)
    without = share(trial, (resemblance, "_SAFETY_FACTOR", 1.0), draws=10 * DRAWS)
    case = f"Fresh rows taken for the training rows, 200 × 8 indicators, {10 * DRAWS:,} draws"
    yield Row(
        case, f"{measured:.2%}", f"{without:.2%} uncorrected", "", "at most 0.1%", measured <= 0.001
    )
