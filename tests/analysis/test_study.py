"""A diagnostic study: several samples side by side, Table 1, and cut-offs."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from support import close

import discrim
from discrim import DiscrimError


def cohort(n=90, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.4
    return pd.DataFrame(
        {
            "age": rng.normal(50, 9, n) + 8 * ill,
            "marker": np.exp(rng.normal(3, 0.5, n) + 0.6 * ill),
            "sex": (rng.random(n) < 0.5 + 0.2 * ill).astype(int),
            "pain": rng.choice(["dull", "none", "sharp"], n, p=[0.6, 0.2, 0.2]),
            "w": rng.integers(1, 4, n),
            "site": [f"s{seed}-{row // 3}" for row in range(n)],
            "y": np.where(ill, "ill", "well"),
        }
    )


COLUMNS = {"predictors": "age,marker,sex,pain", "categorical": "pain", "positive": "ill"}


def same_figures(first, first_sample, second, second_sample):
    for key in ("metrics", "roc", "likelihood_ratios", "calibration"):
        pairs = ((first, first_sample), (second, second_sample))
        one, other = (
            result.tables[key].filter(sample=sample).to_pandas().select_dtypes("number")
            for result, sample in pairs
        )
        assert len(one)
        pd.testing.assert_frame_equal(one, other, rtol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"validate": "loo"},
        {"folds": 5, "repeats": 2, "cutoff": "youden"},
        {"folds": 4, "weights": "w"},
        {"validate": "loo", "groups": "site"},
        {"folds": 3, "stepwise": True},
    ],
)
def test_each_sample_has_the_figures_of_a_run_by_itself(options):
    train, first, second = cohort(), cohort(60, 1), cohort(75, 2)
    second.loc[::7, "age"] = None
    study = discrim.analyze(train, "y", test=[first, second], **COLUMNS, **options)
    same_figures(
        study, "cross_validated", discrim.analyze(train, "y", **COLUMNS, **options), "held_out"
    )
    common = {name: options[name] for name in options.keys() - {"validate", "folds", "repeats"}}
    for sample, test in (("test_2", second), ("held_out", first)):
        alone = discrim.analyze(train, "y", test=test, **COLUMNS, **common)
        same_figures(study, sample, alone, "held_out")
    assert study.summary == alone.summary
    for lang in ("en", "zh"):
        assert pickle.loads(pickle.dumps(study)).text(lang, full=True)


def test_a_split_column_is_cross_validated_on_its_training_rows():
    table = cohort(150).assign(part=["train", "train", "test"] * 50)
    study = discrim.analyze(table, "y", split="part", folds=5, **COLUMNS)
    alone = discrim.analyze(table[table["part"] == "train"], "y", folds=5, **COLUMNS)
    same_figures(study, "cross_validated", alone, "held_out")
    assert study.metrics["held_out"].n == 50


def test_a_holdout_of_the_training_rows_is_not_called_cross_validation():
    study = discrim.analyze(cohort(), "y", test=cohort(seed=1), validate="holdout", **COLUMNS)
    alone = discrim.analyze(cohort(), "y", validate="holdout", **COLUMNS)
    close(study.metrics["cross_validated"].confusion, alone.metrics["held_out"].confusion)
    assert "Internal validation" in study.text() and "Cross-validated" not in study.text(full=True)


def test_the_command_line_takes_several_files_and_overwrites_none(cli):
    for seed, name in enumerate(("home", "north", "south")):
        cohort(seed=seed).drop(columns="site").to_csv(f"{name}.csv", index=False)
    tests = ["--test", "north.csv", "--test", "south.csv"]
    text = cli("analyze", "home.csv", "--target", "y", *tests, "--folds", "3", "--full")
    assert re.search("Training +Cross-validated +north +south", text)
    assert " ".join(tests) in text
    result = discrim.analyze("home.csv", "y", test=["north.csv", "south.csv"])
    assert {"roc", "calibration"} <= result.figures().keys()
    with pytest.raises(DiscrimError):
        result.save_predictions("south.csv")


@pytest.mark.parametrize(
    ("further", "words"),
    [
        (cohort(), "test_2 cannot be used.*also in the training set"),
        (cohort(seed=2).drop(columns="y"), "test_2 cannot be used"),
        (cohort(seed=2).drop(columns="age"), "test_2 cannot be used.*age"),
        (cohort(seed=2).assign(y=None), "No sample"),
    ],
)
def test_a_further_file_that_tests_nothing_is_refused(further, words):
    with pytest.raises(DiscrimError, match=words):
        discrim.analyze(cohort(), "y", test=[cohort(seed=1), further], **COLUMNS)


def test_a_further_file_may_have_one_class():
    healthy = cohort(seed=2).query("y == 'well'")
    result = discrim.analyze(cohort(), "y", test=[cohort(seed=1), healthy], **COLUMNS)
    assert result.metrics["test_2"].n == len(healthy)
    assert result.text(full=True) and result.figures()


def test_cohorts_are_what_pandas_gives():
    samples = {"training": cohort(), "held_out": cohort(60, 1), "test_2": cohort(75, 2)}
    for sample in samples.values():
        sample.loc[:1, "age"] = None
        sample.loc[5:7, ["sex", "pain"]] = None
    train, *tests = samples.values()
    result = discrim.analyze(train, "y", test=tests, select=1, **COLUMNS)
    table = result.tables["cohorts"]
    assert table.height == 3 * (2 + 1 + 1 + 2 + 3)
    for record in table.to_dicts():
        values = samples[record["sample"]][record["variable"]]
        assert (record["n"], record["missing"]) == (values.count(), values.isna().sum())
        if record["level"] is None:
            close([record["mean"], record["sd"]], [values.mean(), values.std()])
        else:
            level = float(record["level"]) if record["variable"] == "sex" else record["level"]
            close(record["share"], values.value_counts(normalize=True)[level])
    assert re.search(r"sex = 1 +\d+ \(\d+\.\d%\)", result.text(full=True))


def test_a_linear_cutoff_with_equal_priors_is_midway_between_the_means():
    table = cohort()
    result = discrim.analyze(table, "y", predictors="age", priors="equal", positive="ill")
    (rule,) = result.tables["predictor_cutoffs"].filter(criterion="rule").to_dicts()
    close(rule["value"], table.groupby("y")["age"].mean().mean())
    assert rule["side"] == "above"


@pytest.mark.parametrize(
    "options",
    [{"transform": "log", "cutoff": "youden"}, {"method": "quadratic"}, {"method": "distance"}],
)
def test_the_printed_cutoff_reproduces_the_classes(options):
    table = cohort(200)
    if options == {"method": "quadratic"}:  # The ill lie on both sides of the well.
        table["marker"] = 1000 + (table["age"] - 54) * np.where(table["y"] == "ill", 0.04, 0.01)
    result = discrim.analyze(table, "y", predictors="marker", positive="ill", **options)
    text = " ".join(result.text().split())
    condition = re.search(r"own units, a sample is classified as “ill” if (.*?)\. ", text)[1]
    assert (table.eval(condition) == (result.model.predict(table) == "ill")).all()


def test_a_report_has_one_youden_cutoff_and_says_whether_the_rule_uses_it():
    def youden_lines(**options):
        text = discrim.analyze(cohort(), "y", folds=5, **COLUMNS, **options).text(full=True)
        return re.findall(r"(In use: g|G)reatest Youden index +(0\.\d+)", text)

    ((unused, cutoff),) = youden_lines()
    assert unused == "G"
    assert youden_lines(cutoff="youden") == [("In use: g", cutoff)]
