"""Groups that are found by evidence, the accuracy for a new one, and ties that are no copies."""

import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import f_oneway
from support import EXAMPLES, close

import discrim
from discrim.core.rows import Batch, Rows, Schema
from discrim.data import grouping
from discrim.data.tables.keys import Key
from discrim.inference.intraclass import Residuals
from discrim.validation.copies import CopySearch

TABLES = runpy.run_path(str(EXAMPLES.parent / "benchmarks" / "grouping_tables.py"))
GROUPING_NOTICES = ("grouped_by", "copies", "new_site", "new_stem", "drift")


def found(result):
    codes = (notice.code.removeprefix("notice.") for notice in result.notices)
    return [code for code in codes if any(word in code for word in GROUPING_NOTICES)]


def notice_text(result):
    return " ".join(map(str, result.notices))


def alike(groups, y, width=10, noise=0.6, seed=0):
    """Rows that resemble those of their group, in classes that do not differ."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(groups.max() + 1, width))[groups]
    X += noise * rng.normal(size=X.shape)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def named(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers]


MICE = np.random.default_rng(0).permutation(np.arange(16).repeat(5))
MEASURED = alike(MICE, MICE % 2)


def wells(n=400, seed=0):
    """Eight wells, each mostly of one class."""
    rng = np.random.default_rng(seed)
    well = rng.integers(8, size=n)
    return alike(well, (well + (rng.random(n) < 0.15)) % 2, noise=1), well


# The test of resemblance


def test_for_one_variable_the_ratio_is_the_one_way_f():
    rng = np.random.default_rng(0)
    groups = np.arange(60) % 12
    residuals = Residuals.of(rng.normal(size=(60, 1)), np.zeros(60, int))
    between = residuals.between(groups)
    expected = f_oneway(*(residuals.scores[groups == each, 0] for each in range(12)))
    close(between.mean_square / (residuals.total - between).mean_square, expected.statistic)


def test_groups_within_classes_lose_a_degree_for_each_class():
    residuals = Residuals.of(MEASURED.drop(columns="y").to_numpy(), MICE % 2)
    close([residuals.between(MICE).df, residuals.total.df], [16 - 2, 80 - 2])


@pytest.mark.parametrize("make", TABLES["INDEPENDENT"], ids=lambda make: make.__name__)
def test_the_p_value_holds_for_independent_rows(make):
    p_values = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = make(rng, 80)
        residuals = Residuals.of(X.astype(float), y.astype(int))
        for _ in range(5):
            groups = rng.integers(20, size=80)
            p_values.append(residuals.p_value(residuals.between(groups), residuals.within(groups)))
    assert np.mean(np.array(p_values) < 0.05) < 0.11


def test_one_tie_in_a_coarse_column_is_no_evidence():
    X = np.arange(40.0)[:, None] // 2 % 2
    assert not Residuals.of(X, np.zeros(40, int)).are_alike(np.arange(40).clip(1) - 1)


# Specimens


@pytest.mark.parametrize(
    ("cell", "parts_cut", "stem"),
    [
        ("take_P01_2", 1, "take_P01"),
        ("P01a", 1, "P01"),
        ("S12 (3)", 1, "S12"),
        ("样品7-甲", 1, "样品7"),
        ("P01_rep2.wav", 3, "P01"),
        ("P", 1, None),
    ],
)
def test_stems(cell, parts_cut, stem):
    assert Key("name", parts_cut=parts_cut).text(pl.Series([cell]))[0] == stem


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (named("M", MICE), {}),
        ([f"take_P{mouse:02}_{row}" for row, mouse in enumerate(MICE)], {}),
        ([f"{mouse}_rep{row}.wav" for row, mouse in enumerate(MICE)], {}),
        (MICE * 7, {"exclude": "tag"}),
        (MICE, {"predictors": "x0..x9"}),
    ],
    ids=["text", "stem", "file", "excluded", "not listed"],
)
def test_specimens_are_found_under_any_name(labels, options):
    result = discrim.analyze(MEASURED.assign(tag=labels), "y", validate="loo", **options)
    expected = discrim.analyze(MEASURED.assign(tag=MICE), "y", validate="loo", groups="tag")
    assert found(result) == ["grouped_by_likeness"]
    assert result.predictions["validated"].equals(expected.predictions["validated"])


def test_numbers_may_start_again_in_each_class():
    result = discrim.analyze(MEASURED.assign(mouse=named("M", MICE // 2)), "y")
    assert found(result) == ["grouped_by_likeness"]


def test_specimens_are_found_in_a_sample_and_with_gaps(monkeypatch):
    monkeypatch.setattr(grouping, "_SAMPLED_ROWS", 300)
    mice = np.random.default_rng(0).permutation(np.arange(500).repeat(3))
    table = alike(mice, mice % 2, noise=1).assign(mouse=named("M", mice))
    table.loc[::5, "x1"] = np.nan
    assert "1500 samples were treated as 500 groups" in notice_text(discrim.analyze(table, "y"))


def test_the_coarsest_specimens_are_held_out():
    table = MEASURED.assign(
        sample_id=2 * MICE + np.arange(80) % 2, mouse=named("M", MICE), trial_id=np.arange(80) % 10
    )
    assert "80 samples were treated as 16 groups" in notice_text(discrim.analyze(table, "y"))


def test_a_repeating_identifier_needs_resemblance_only_if_its_groups_differ_in_class():
    unrelated = alike(np.arange(80), MICE % 2)
    assert found(discrim.analyze(unrelated.assign(patient_id=MICE), "y")) == ["grouped_by_id"]
    assert found(discrim.analyze(unrelated.assign(mouse=named("M", MICE)), "y")) == []
    assert found(discrim.analyze(unrelated.assign(地区编号=np.arange(80) % 12), "y")) == []
    table, well = wells()
    assert found(discrim.analyze(table.assign(well_id=well), "y")) == ["grouped_by_id"]


def test_the_score_that_the_classes_were_cut_from_marks_no_groups():
    rng = np.random.default_rng(0)
    score = rng.integers(30, 90, 300)
    table = pd.DataFrame(score[:, None] / 5 + rng.normal(size=(300, 3))).add_prefix("x")
    table = table.assign(score=score, y=score >= 60)
    assert found(discrim.analyze(table, "y", exclude="score")) == []


# The second figure


@pytest.mark.parametrize("n", [400, 12_000])
def test_sites_keep_the_headline_and_add_the_figure_that_groups_would_give(n):
    table, well = wells(n)
    result = discrim.analyze(table.assign(well=named("W", well)), "y")
    grouped = discrim.analyze(table.assign(well=named("W", well)), "y", groups="well")
    assert found(result) == ["new_site"]
    assert result.summary.accuracy == discrim.analyze(table, "y").summary.accuracy
    close(result.summary.new_group_accuracy, grouped.summary.accuracy)


def test_a_few_kinds_in_each_class_are_sites():
    kinds = np.random.default_rng(0).permutation(np.arange(6).repeat(20))
    result = discrim.analyze(alike(kinds, kinds % 2).assign(subspecies=named("s", kinds)), "y")
    assert found(result) == ["new_site"]
    assert not result.summary.grouped


def test_sites_that_cost_no_accuracy_are_not_mentioned():
    table, well = wells()
    table["x0"] += 20 * table["y"]
    result = discrim.analyze(table.assign(well=named("W", well)), "y")
    assert found(result) == []
    assert result.summary.new_group_accuracy is None


def borehole():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 3))
    for row in range(1, 240):
        X[row] += 0.9 * X[row - 1]
    return pd.DataFrame(X).add_prefix("x").assign(y=np.arange(240) // 20 % 3)


@pytest.mark.parametrize("columns", [{}, {"depth": 812.5 + np.arange(240) / 2}], ids=list)
def test_neighbours_get_the_figure_of_consecutive_blocks(columns):
    table = borehole().assign(**columns)
    options = {"predictors": [name for name in table if name != "y"]}
    result = discrim.analyze(table, "y", **options)
    blocks = table.assign(block=table.groupby("y").cumcount() // 16)
    assert found(result) == ["drift"]
    expected = discrim.analyze(blocks, "y", groups="block", **options)
    close(result.summary.new_group_accuracy, expected.summary.accuracy)
    assert found(discrim.analyze(table, "y", independent_rows=True, **options)) == []


def test_a_tight_class_in_a_run_does_not_resemble_its_neighbours():
    y = np.r_[np.arange(80) % 2, np.zeros(50, int)]
    X = np.random.default_rng(0).normal(size=(130, 4)) * (0.25 + y[:, None])
    assert found(discrim.analyze(pd.DataFrame(X).add_prefix("x").assign(y=y), "y")) == []


# Copies


def search(X, y):
    schema = Schema(named("x", range(X.shape[1])), named("c", range(y.max() + 1)))
    return CopySearch(Rows.of(Batch(X, y), schema))


@pytest.mark.parametrize("n", [300, 9000])
@pytest.mark.parametrize("kind", ["counts", "site_covariates", "jittered_factorial"])
def test_ties_of_independent_rows_are_no_copies(kind, n):
    mistaken = 0
    for seed in range(10):
        X, y = TABLES[kind](np.random.default_rng(seed), n)
        copies = search(X.astype(float), y.astype(int))
        mistaken += copies.has_exact_copies() or copies.find_near_copies() is not None
    assert mistaken <= 1


@pytest.mark.parametrize("kind", ["counts", "site_covariates"])
def test_such_ties_between_training_and_test_rows_are_scored(kind):
    table = TABLES["frame"](*TABLES[kind](np.random.default_rng(1), 400))
    assert discrim.analyze(table[:300], "y", test=table[300:]).summary.held_out_rows == 100


def test_copies_are_found_among_sparse_counts_and_with_a_few_wrong_labels():
    rng = np.random.default_rng(0)
    X = rng.poisson(np.exp(1.5 * rng.normal(size=(300, 1))), (300, 8)).astype(float)
    y = (X.sum(axis=1) > 6).astype(int)
    assert not search(X, y).has_exact_copies()
    assert search(np.vstack([X, X]), np.r_[y, y]).has_exact_copies()
    X = rng.normal(size=(300, 4))
    assert search(np.vstack([X, X]), np.r_[y, y ^ (np.arange(300) < 10)]).has_exact_copies()


def test_every_class_of_a_large_table_is_searched():
    X = np.random.default_rng(0).normal(size=(4000, 5))
    alternating = np.arange(4000) % 2
    X[1::2] = X[1:1000:2].repeat(4, axis=0)
    assert search(X, alternating).has_exact_copies()

    X = np.random.default_rng(0).normal(size=(60_000, 5))
    rare = (np.arange(60_000) % 2100 == 1).astype(int)
    assert not search(X, rare).has_exact_copies()
    X[rare == 1] = X[np.arange(rare.sum()) % 6] + 1
    assert search(X, rare).has_exact_copies()


# Both kinds of error, on the benchmark's tables


@pytest.mark.parametrize("kind", TABLES["REPLICATED"])
def test_replicates_do_not_flatter_the_headline(kind):
    excesses = []
    for seed in range(10):
        table, _, new_rows = TABLES["replicated_table"](kind, seed)
        result = discrim.analyze(table, "y")
        truth = result.model.score(new_rows.drop("y"), new_rows["y"])
        excesses.append(result.summary.accuracy_low - truth)
    assert np.sum(np.array(excesses) > 0) <= 2


def test_ordinary_tables_are_not_grouped():
    mistaken = 0
    for make in TABLES["INDEPENDENT"]:
        for seed in range(9):
            table = TABLES["ordinary_table"](make, seed, sizes=(40, 100, 300))
            numeric = table.columns[: table.columns.index("y")]
            mistaken += bool(found(discrim.analyze(table, "y", numeric=numeric)))
    assert mistaken <= 3


@pytest.mark.parametrize("column", ["full", "absent", "with gaps", "stems"])
def test_a_further_test_table_is_grouped_as_the_first_is(column):
    names = named("m", MICE)
    if column == "stems":
        names = [f"{name}_{row}" for row, name in enumerate(names)]
    table = MEASURED.assign(cage=names)
    test = table[MICE >= 12]
    if column == "absent":
        test = test.drop(columns="cage")
    if column == "with gaps":
        test = test.assign(cage=[None, None, *test["cage"][2:]])
    result = discrim.analyze(table[MICE < 12], "y", test=[test, test])
    metrics = result._outcome.metrics
    assert metrics["test_2"].accuracy == metrics["held_out"].accuracy
    assert metrics["test_2"].accuracy_interval == pytest.approx(
        metrics["held_out"].accuracy_interval
    )
