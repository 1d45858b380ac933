"""Counts, sampling weights, copies and test rows: what is held out, and what counts once."""

import itertools

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_score
from support import EXAMPLES, blob_table, blobs, close

import discrim
from discrim import LinearDiscriminant, cross_validate
from discrim.validation import observations

SONAR = pd.read_csv(EXAMPLES / "sonar.csv")


def codes(result):
    return [each.code.removeprefix("notice.") for each in result.notices]


def coarse_table(most=40):
    cells = np.array(list(itertools.product(range(3), range(2), range(2), range(2))))
    counts = np.random.default_rng(0).integers(0, most, len(cells))
    counts += most * (cells[:, 1] == cells[:, 3])
    return pd.DataFrame(cells, columns=[*"abcy"]).assign(n=counts)


def written_out(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)


@pytest.mark.parametrize(
    "table", [coarse_table(), blob_table().assign(n=np.arange(120) % 4)], ids=["coarse", "fine"]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"folds": 4, "stepwise": True},
        {"validate": "holdout"},
        {"method": "density", "repeats": 2},
    ],
    ids=str,
)
def test_counts_give_the_figures_of_the_table_written_out(table, options):
    table = table[table["n"] > 0]
    found = discrim.analyze(table, "y", weights="n", **options)
    expected = discrim.analyze(written_out(table), "y", **options)
    for key in ("confusion", "metrics", "roc", "manova"):
        assert_frame_equal(found.tables[key], expected.tables[key], rel_tol=1e-7)
    assert found.predictions.height == len(table)


def test_one_case_of_a_coarse_table_is_left_out_at_a_time():
    table = coarse_table(8)
    rows, model = written_out(table), LinearDiscriminant("equal")
    expected = cross_val_score(model, rows[[*"abc"]], rows["y"], cv=LeaveOneOut()).mean()
    held_out = cross_validate(model, table[[*"abc"]], table["y"], sample_weight=table["n"])
    close(held_out.metrics.accuracy, expected)
    assert held_out.rows.tolist() == np.flatnonzero(table["n"]).tolist()
    close(
        held_out.metrics.accuracy_interval,
        binomtest(round(expected * len(rows)), len(rows)).proportion_ci(method="wilson"),
    )


def test_huge_counts_take_little_memory():
    table = coarse_table().eval("n = n * 10_000_000")
    loo, kfold = (
        discrim.analyze(table, "y", weights="n", folds=each).summary for each in (None, 5)
    )
    close([loo.accuracy, kfold.accuracy], loo.training_accuracy, 1e-3)


@pytest.mark.parametrize("scale", [1e-4, 1, 300])
def test_the_scale_of_sampling_weights_changes_nothing(scale):
    table, weights = blob_table(), np.random.default_rng(0).uniform(1, 10, 120)
    found, expected = (
        discrim.analyze(table.assign(w=each), "y", weights="w")
        for each in (weights * scale, weights / weights.mean())
    )
    for key in ("summary", "metrics", "roc", "univariate", "manova", "box_m"):
        assert_frame_equal(found.tables[key], expected.tables[key], rel_tol=1e-7)
    low, high = found.metrics["held_out"].accuracy_interval
    size, rate = weights.sum() ** 2 / (weights**2).sum(), found.summary.accuracy
    close(
        (np.array([low, high]) - rate) ** 2 * size / [low * (1 - low), high * (1 - high)],
        1.959964**2,
        1e-6,
    )


def test_weights_that_sum_to_one_work_whole_and_in_chunks():
    X, y = blobs()
    close(
        LinearDiscriminant().fit(X, y, np.full(120, 1 / 120)).predict_proba(X),
        LinearDiscriminant().fit(X, y).predict_proba(X),
    )
    weights = np.random.default_rng(0).dirichlet(np.ones(120))
    chunked = (
        LinearDiscriminant()
        .fit(X[:60], y[:60], weights[:60])
        .partial_fit(X[60:], y[60:], sample_weight=weights[60:])
    )
    close(chunked.predict_proba(X), LinearDiscriminant().fit(X, y, weights).predict_proba(X))


@pytest.mark.parametrize("whole", [False, True])
def test_weighted_noise_seldom_beats_the_baseline(whole):
    rng, found = np.random.default_rng(0), []
    for _ in range(50):
        weights = rng.uniform(50, 500, 100)
        table = pd.DataFrame(rng.normal(size=(100, 4))).assign(
            y=np.arange(100) % 2, w=weights.round(0 if whole else 2)
        )
        result = discrim.analyze(table, "y", weights="w")
        found.append([result.summary.beats_baseline, result.tables["manova"]["p_value"][0] < 0.05])
    assert np.mean(found, axis=0)[: 1 if whole else 2].max() <= 0.08


@pytest.mark.parametrize("options", [{}, {"folds": 5}], ids=str)
def test_a_table_written_twice_scores_as_it_does_once(options):
    once, twice, blind = (
        discrim.analyze(table, "Class", method="quadratic", independent_rows=independent, **options)
        for table, independent in (
            (SONAR, False),
            (pd.concat([SONAR] * 2), False),
            (pd.concat([SONAR] * 2), True),
        )
    )
    close(
        twice.metrics["held_out"].accuracy_interval,
        once.metrics["held_out"].accuracy_interval,
        0.01,
    )
    assert twice.predictions["validated"][:208].equals(twice.predictions["validated"][208:])
    assert "copies" in codes(twice)
    assert blind.summary.accuracy > 0.9


@pytest.mark.parametrize("model", [LinearDiscriminant(), LogisticRegression()])
@pytest.mark.parametrize(("columns", "noise"), [(3, 0.01), (30, 0.0), (30, 0.2), (400, 0.1)])
def test_triplicates_score_as_if_their_groups_were_given(model, columns, noise):
    rng = np.random.default_rng(0)
    cases = rng.permutation(np.arange(60).repeat(3))
    X = rng.normal(size=(60, columns))[cases] + noise * rng.normal(size=(180, columns))
    held_out = cross_validate(model, X, cases % 2)
    low, high = held_out.metrics.accuracy_interval
    close(
        (low, high),
        cross_validate(model, X, cases % 2, groups=cases).metrics.accuracy_interval,
        0.06,
    )
    assert high - low > 0.19
    assert held_out.rows.tolist() == list(range(180))


@pytest.mark.parametrize("seed", range(12))
def test_independent_rows_are_not_taken_for_copies(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([15, 40, 200, 5000]), rng.integers(1, 7)
    X = rng.normal(size=(rows, columns)) @ rng.normal(size=(columns, columns))
    for values in (
        X,
        X.round(1),
        X.round(),
        X > 0,
        np.exp(X),
        np.hstack([X[:, :1], X > 0]),
        X.clip(0),
    ):
        assert (
            codes(
                cross_validate(
                    discrim.DistanceDiscriminant("identity"), values, np.arange(rows) % 3
                )
            )
            == []
        )


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_copies_count_once_in_a_table_too_large_to_regroup(noise, monkeypatch):
    monkeypatch.setattr(observations, "_MAX_REGROUPED_ROWS", 1000)
    once = blob_table(4000, 6, gap=0.3)
    table = once.loc[once.index.repeat(3)] if noise else pd.concat([once] * 3)
    table.iloc[:, :6] += noise * np.random.default_rng(0).normal(size=(12_000, 6))
    found, expected = (discrim.analyze(each, "y") for each in (table, once))
    assert "many_copies" in codes(found)
    widths = [np.ptp(each.metrics["held_out"].accuracy_interval) for each in (found, expected)]
    close(widths[0] / widths[1], 1, 0.05)


@pytest.mark.parametrize(
    "test", [SONAR.sample(frac=1, random_state=0), SONAR[::3], SONAR[:2]], ids=len
)
def test_training_rows_are_refused_as_test_rows(test):
    with pytest.raises(discrim.DiscrimError, match=f"{len(test)} of its {len(test)} samples"):
        discrim.analyze(SONAR, "Class", test=test)


def test_a_few_training_rows_among_the_test_rows_are_not_scored():
    found, expected = (
        discrim.analyze(SONAR[::2], "Class", test=test)
        for test in (pd.concat([SONAR[1::2], SONAR[:40:2]]), SONAR[1::2])
    )
    assert found.summary.accuracy_low == expected.summary.accuracy_low
    assert "test_overlap" in codes(found)


def test_a_coarse_table_may_be_split_but_not_tested_on_itself():
    rows = written_out(coarse_table()).sample(frac=1, random_state=0)
    assert (
        discrim.analyze(rows[:500], "y", test=rows[500:]).summary.held_out_rows == len(rows) - 500
    )
    with pytest.raises(discrim.DiscrimError, match="test set is not independent"):
        discrim.analyze(rows, "y", test=rows[::-1])


def test_counts_choose_the_reference_category_as_their_rows_would():
    table = blob_table().assign(soil=["clay", "clay", "sand"] * 40, w=[1, 1, 5] * 40)
    table["soil"], table["w"] = (
        table[name].sample(frac=1, random_state=0).to_numpy() for name in ("soil", "w")
    )
    counted = discrim.analyze(table, "y", weights="w", categorical="soil").model
    written = table.loc[table.index.repeat(table["w"])].drop(columns="w")
    close(counted.coef_, discrim.analyze(written, "y", categorical="soil").model.coef_)
    close(
        clone(counted).fit(table.drop(columns=["y", "w"]), table["y"], table["w"]).coef_,
        counted.coef_,
    )
