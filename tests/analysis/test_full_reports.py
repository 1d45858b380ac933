"""Each row of a comparison gives the options whose analysis repeats its figures."""

import shlex

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim.base.messages import DiscrimError


def study(n_rows=48, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % 2
    table = pd.DataFrame(rng.normal(size=(n_rows, 4)) + 0.5 * codes[:, None], columns=list("abcd"))
    return table.assign(
        y=np.array(["no", "yes"])[codes],
        site=[f"site {row % 7}" for row in range(n_rows)],
        part=np.where(np.arange(n_rows) < 30, "train", "test"),
    )


def assert_rows_repeat(data, **options):
    compared = discrim.compare(data, "y", **options)
    assert compared.full_report_options
    for name, row_options in compared.full_report_options.items():
        row = compared.tables["comparison"].filter(method=name).row(0, named=True)
        summary = discrim.analyze(data, **row_options).summary
        assert (summary.accuracy, summary.accuracy_low) == pytest.approx(
            (row["accuracy"], row["accuracy_low"])
        ), (name, row_options)
    return compared


@pytest.mark.parametrize("options", [{"folds": 3}, {"validate": "holdout", "convention": "spss"}])
def test_every_method_repeats(options):
    compared = assert_rows_repeat(study(), **options)
    assert compared.tables["comparison"].filter("recommended")["method"].to_list() == ["auto"]
    assert set(compared.tables["comparison"]["method"]) - set(compared.full_report_options) == {
        "logistic",
        "tree",
    }


CANDIDATES = {
    "plain": {},
    "nearest": {"method": "distance", "exclude": ["a"]},
    "reduced": {"method": "fisher", "pca": 2},
    "weighed": {"method": "quadratic", "predictors": ["b", "c"], "priors": {"no": 0.8, "yes": 0.2}},
    "cut": {"cutoff": "youden"},
}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"validate": "loo"},
        {"repeats": 2, "seed": 5},
        {"validate": "holdout", "train_share": 0.6, "repeats": 3},
        {"groups": "site"},
        {"groups": "site", "validate": "loo"},
        {"split": "part"},
        {"test": study(20, seed=1)},
        {"priors": "equal", "convention": "sas"},
    ],
    ids=lambda options: " ".join(options) or "default",
)
def test_own_candidates_repeat_under_every_scheme(options, tmp_path):
    if "test" in options:
        options["test"].to_csv(tmp_path / "test.csv", index=False)
        options = {"test": tmp_path / "test.csv"}
    assert_rows_repeat(study(), candidates=CANDIDATES, **options)


@pytest.mark.parametrize("n_gaps", [3, 12])
def test_a_candidate_with_fewer_columns_keeps_the_comparisons_rows(n_gaps, tmp_path):
    table = study()
    table.loc[: n_gaps - 1, "a"] = None
    table[["b", "c"]] = table[["b", "c"]].round()
    table.to_csv(tmp_path / "gaps.csv", index=False)
    for data in (table, tmp_path / "gaps.csv"):
        assert_rows_repeat(data, candidates=CANDIDATES)


@pytest.mark.parametrize("noise", [0, 0.01], ids=["exact", "near"])
def test_a_candidate_whose_columns_hide_the_copies_has_no_full_report(noise):
    rng = np.random.default_rng(0)
    specimens = study().drop(columns=["site", "part"]).assign(coarse=rng.integers(0, 2, 48))
    table = specimens.loc[specimens.index.repeat(3)].reset_index(drop=True)
    table[list("abcd")] += rng.normal(scale=noise, size=(len(table), 4))
    candidates = {"all": {}, "most": {"exclude": "coarse"}, "coarse": {"predictors": "coarse"}}
    compared = assert_rows_repeat(table, candidates=candidates)
    assert list(compared.full_report_options) == ["all", "most"]


@pytest.mark.parametrize(
    "ids", [[f"s{n}" for n in range(24)], range(100, 124)], ids=["text", "whole"]
)
def test_a_candidate_whose_columns_hide_the_found_groups_has_no_full_report(ids):
    rng = np.random.default_rng(0)
    table = study(96).drop(columns=["site", "part"])
    subjects = np.arange(96) // 4
    table["a"] += 3 * rng.normal(size=24)[subjects]
    table["subject"] = rng.permutation(list(ids))[subjects]
    candidates = {"all": {}, "shows": {"exclude": "b"}, "hides": {"exclude": "a"}}
    compared = assert_rows_repeat(table, candidates=candidates)
    assert compared.summary.grouped
    assert list(compared.full_report_options) == ["all", "shows"]


def test_leave_one_out_pairs_the_rows_of_a_closed_form():
    candidates = {"closed": {}, "refitted": {"pca": 4}, "other": {"predictors": "a"}}
    paired = discrim.compare(study(), "y", candidates=candidates, validate="loo").tables["paired"]
    against_other = paired.filter(second="other")
    assert against_other["p_value"][0] == pytest.approx(against_other["p_value"][1])
    assert against_other["df"].to_list() == [47, 47]


def test_the_printed_commands_repeat_the_figures(cli):
    study().to_csv("t.csv", index=False)
    for candidates in (None, {"one": {"exclude": "a"}, "two": {"method": "fisher"}}):
        compared = discrim.compare("t.csv", "y", candidates=candidates)
        commands = [line for line in compared.text().splitlines() if "discrim analyze" in line]
        rows = compared.tables["comparison"].filter(recommended=candidates is None)
        for command, accuracy in zip(commands, rows["accuracy"], strict=True):
            assert f"Expect about {accuracy:.1%} of" in cli(*shlex.split(command)[1:])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"costs": "no:no=2"}, "which is correct"),
        ({"costs": "no:yes=2", "cutoff": 0.3}, "cannot be used together"),
        (
            {"method": "density", "density": "neighbors", "neighbors": 49},
            "only 48 training samples",
        ),
        ({"train_share": 0.999}, "test set would be empty"),
        ({"train_share": 0.01}, "'no' would have no training sample: it has 24"),
        ({"classes": "no"}, "names only one class"),
    ],
)
def test_options_that_can_only_be_slips_are_refused(options, words):
    with pytest.raises(DiscrimError, match=words):
        discrim.analyze(study(), "y", **options)


def test_a_saved_model_may_have_a_cost_on_the_diagonal(tmp_path):
    table = study()
    model = discrim.LinearDiscriminant(costs=[[1, 3], [2, 0]]).fit(table[["a", "b"]], table["y"])
    discrim.save(model, tmp_path / "model.json")
    predicted = discrim.predict(tmp_path / "model.json", table).predictions["predicted"]
    assert predicted.to_list() == model.predict(table[["a", "b"]]).tolist()
