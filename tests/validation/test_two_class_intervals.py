"""Each 95% interval holds its true value about as often as it says."""

import numpy as np
import pytest
from support import close, covers

from discrim.core.kernels.moments import moments_of
from discrim.core.rows import Batch, Rows, Schema
from discrim.inference.log_odds import log_odds
from discrim.model.recipe import Recipe
from discrim.rules.linear import nearest_mean
from discrim.validation.assessment import assess
from discrim.validation.calibration import Forecasts
from discrim.validation.intervals import Estimate, ratio_interval, wilson
from discrim.validation.schemes import Plan
from discrim.validation.validatable import ValidatableModel

GAP = np.array([0.9, 0.9, 0, 0])
SCHEMA = Schema(list("abcd"), ["0", "1"])


def drawn(rng, count):
    y = (rng.random(count) < 0.4).astype(np.intp)
    return Batch(rng.normal(size=(count, 4)) + y[:, None] * GAP + 2, y)


def test_log_odds_of_thirty_rows():
    rng, hits = np.random.default_rng(0), []
    truth = np.append(GAP, np.log(0.4 / 0.6) - GAP @ (2 + GAP / 2))
    for _ in range(400):
        rows = Rows.of(drawn(rng, 30), SCHEMA)
        odds = np.log(rows.sizes[1] / rows.sizes[0])
        found = log_odds(nearest_mean(moments_of(rows, False)), 1, odds, True)
        hits.append((found.low <= truth) & (truth <= found.high))
        assert (((found.low > 0) | (found.high < 0)) == (found.p_value < 0.05))[:-1].all()
    assert (np.abs(np.mean(hits, axis=0) - 0.955) < 0.035).all()


def test_leave_one_out_calibration_of_the_fitted_rule():
    rng, hits, count = np.random.default_rng(0), [], 5000
    new = drawn(rng, count)
    for _ in range(200):
        rows = Rows.of(drawn(rng, 100), SCHEMA)
        subject = ValidatableModel.fit(Recipe.of("linear", {}, {}, SCHEMA.classes), rows)
        ours = Forecasts.of(assess(subject, Plan().scheme(rows, True, False), 0).roc_sample, 1)
        odds, ones = np.diff(subject.model.scores(new.X), axis=0)[0], np.ones(count)
        true = Forecasts(odds, new.codes == 1, ones, np.arange(count), ones, True)
        pairs = [
            (ours.slope(True), true.slope(False)),
            (ours.intercept(), true.intercept()),
            (ours.brier(True), true.brier(False)),
        ]
        hits.append([found.low <= each.value <= found.high for found, each in pairs])
    assert covers(hits).all()
    assert not np.all(hits, axis=0).any()  # Nor is an interval so wide that it never misses.


def test_copies_in_a_group_do_not_narrow_the_slope_s_interval():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=400) * 2
    positive, units, ones = rng.logistic(size=400) < odds, np.arange(400), np.ones(400)
    single = Forecasts(odds, positive, ones, units, ones, True).slope(False)
    copies = Forecasts(*(each.repeat(5) for each in (odds, positive, ones, units)), ones, False)
    close(list(vars(copies.slope(False)).values()), list(vars(single).values()), 0.02)


def rate(count, size):
    return Estimate(count / size, *wilson(np.array(count / size), size))


@pytest.mark.parametrize(("sizes", "rates"), [((20, 30), (0.8, 0.2)), ((50, 200), (0.9, 0.03))])
def test_likelihood_ratios(sizes, rates):
    counts = np.random.default_rng(0).binomial(sizes, rates, (1500, 2))
    ratios = [ratio_interval(*map(rate, pair, sizes)) for pair in counts]
    truth = rates[0] / rates[1]
    assert abs(np.mean([ratio.low <= truth <= ratio.high for ratio in ratios]) - 0.95) < 0.02
