"""Quick simulations of coverage and size. benchmarks/error_rates.py has the exact figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support import blob_table, close, covers, keeps_size

import discrim
from discrim import LinearDiscriminant, cross_validate
from discrim.validation.intervals import effective_size, wilson


@pytest.mark.parametrize(("rows", "area"), [(30, 0.96), (30, 0.75), (120, 0.99)])
def test_the_interval_of_an_auc_covers(rows, area):
    rng, y, covered = np.random.default_rng(0), np.arange(rows) % 2, []
    for _ in range(120):
        X = rng.normal(size=(rows, 1)) + np.sqrt(2) * norm.ppf(area) * y[:, None]
        found = cross_validate(LinearDiscriminant(), X, y).auc[1]
        covered.append(found.low <= area <= found.high)
    assert covers(covered)


def intervals_for_ten_groups(gap, mixed, draws, **validation):
    """Whether each draw's interval holds the fitted rule's accuracy on new groups."""
    rng = np.random.default_rng(0)
    groups = np.arange(10).repeat(20)
    y = np.arange(200) % 2 if mixed else groups % 2
    covered = []
    for _ in range(draws):
        X = rng.normal(size=(10, 3))[groups] + 0.5 * rng.normal(size=(200, 3))
        X[:, 0] += gap * y
        model = LinearDiscriminant().fit(X, y)
        slopes = model.coef_[0]
        constant = model.intercept_[0]
        margins = np.array([-constant, constant + gap * slopes[0]])
        truth = norm.cdf(margins / np.sqrt(1.25 * slopes @ slopes)).mean()
        held_out = cross_validate(model, X, y, **(validation or {"groups": groups}))
        low, high = held_out.metrics.accuracy_interval
        covered.append(low <= truth <= high)
    return covered


@pytest.mark.parametrize("mixed", [False, True], ids=["one class a group", "both classes"])
@pytest.mark.parametrize("gap", [0.0, 1.0, 3.0])
def test_the_interval_covers_with_ten_groups(gap, mixed):
    assert covers(intervals_for_ten_groups(gap, mixed, 150), 0.95)


def test_the_simulation_catches_an_interval_that_ignores_the_groups():
    assert not covers(intervals_for_ten_groups(3.0, True, 150, independent_rows=True), 0.95)


@pytest.mark.parametrize(("n_groups", "size"), [(5, 4), (10, 20), (54, 3), (200, 50)])
def test_errors_never_raise_the_lower_limit_above_that_of_none(n_groups, size):
    """The errors are spread as evenly as can be, which is what narrows the interval most."""
    n_rows = n_groups * size
    lows = []
    for n_errors in range(min(n_rows // 2, 400)):
        errors = np.bincount(np.arange(n_errors) % n_groups, minlength=n_groups)
        accuracy = np.array([1 - n_errors / n_rows])
        variance = np.array([np.var(errors / size, ddof=1) / n_groups])
        n = effective_size(accuracy, variance, np.array([n_groups]), np.array([n_rows]))
        lows.append(wilson(accuracy, n)[0].item())
    assert max(lows) <= lows[0] + 1e-12


@pytest.mark.parametrize("design", ["weights", "split", "groups"])
def test_the_permutation_test_keeps_its_size(design):
    rng, y, rejected = np.random.default_rng(0), np.arange(60) % 2, []
    column = np.where(y, 1, 5)
    if design == "split":
        y, column = (
            (np.arange(60) % 5 == 0) ^ (np.arange(60) % 20 > 17),
            np.where(np.arange(60) < 40, "train", "test"),
        )
        y[:40] = np.arange(40) % 4 == 0
        y[40:] = np.arange(20) % 10 == 0
    if design == "groups":
        column = np.concatenate([np.arange(6).repeat(8), np.arange(6, 12).repeat(2)])
        y = column > 5
    for seed in range(60):
        table = pd.DataFrame(rng.normal(size=(60, 2))).assign(y=y, c=column)
        options = {design: "c"} | ({"folds": 3} if design == "groups" else {})
        summary = discrim.analyze(table, "y", permutations=19, seed=seed, **options).summary
        rejected.append(summary.permutation_p_value <= 0.05)
    assert keeps_size(rejected)


def test_permutations_count_toward_the_limit_on_refits():
    with pytest.raises(discrim.DiscrimError, match="30010 times"):
        discrim.analyze(blob_table(), "y", folds=10, permutations=3000)


@pytest.mark.parametrize("options", [{}, {"folds": 3, "repeats": 3}], ids=str)
def test_a_drawn_curve_has_the_area_in_its_legend(options):
    figure = discrim.analyze(blob_table(15, 3, gap=0.7), "y", **options).figures()["roc"]
    curves = [line.get_xydata() for line in figure.axes[0].lines if len(line.get_xdata()) > 2]
    quoted = [float(text.get_text().split()[-1]) for text in figure.legends[0].texts]
    close([np.trapezoid(curve[:, 1], curve[:, 0]) for curve in curves], quoted, 5e-4)
