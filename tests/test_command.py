"""The command line from end to end, and the rows that need a second look."""

import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import EXAMPLES, blob_table, close, read_json, reference

import discrim

IRIS = EXAMPLES / "iris.csv"
ANALYZE = ("analyze", IRIS, "--target", "Species")


def test_analyze_then_predict(cli, tmp_path):
    shown = cli(
        *ANALYZE, "--predictions", "out.csv", "--save", "model.json", "--out", "result.json"
    )
    assert (
        "Held-out accuracy is 98.0%" in shown and "setosa = −86.31 + 23.544×Sepal.Length" in shown
    )
    assert len(shown.splitlines()) < 50
    expected, found = reference("iris")[0]["lda"]["proportional"], pd.read_csv("out.csv")
    assert list(found.columns[5:]) == [
        "predicted",
        "posterior_setosa",
        "posterior_versicolor",
        "posterior_virginica",
        "score_1",
        "score_2",
        "typicality",
        "validated",
        "role",
        "note",
    ]
    close(found.filter(like="posterior"), expected["posterior"])
    close(found.filter(like="score"), expected["scores"])
    assert found["validated"].tolist() == expected["cv"]["class"]
    assert read_json("result.json")["tables"]["summary"][0]["validation"] == "loo"

    (tmp_path / "new.csv").write_text(
        "note,petal.width,Petal.Length,Sepal.Width,Sepal.Length\n007,0.20,1.4,3.5,5.1\n"
    )
    assert "setosa" in cli("predict", "model.json", "new.csv", "--predictions", "new_out.csv")
    header, row = (tmp_path / "new_out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert row.startswith("007,0.20,1.4,3.5,5.1,setosa,") and header.endswith("role,note_2")
    assert "accuracy is 98.0%" in cli("predict", "model.json", IRIS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--priors", "setosa=0.5,versicolor=0.3,virginica=0.3"), "sum to 1.1"),
        (("--cost", "setosa:rose=3"), "'rose', which is not a class"),
        (("--method", "distance", "--priors", "equal"), "cannot use --priors"),
        (("--predictors", "Sepal.Lenght"), "Did you mean: Sepal.Length"),
        (("--folds", "5", "--validate", "loo"), "--folds has a meaning only"),
        (("--f-enter", "2"), "only with --stepwise"),
        (("--stepwise", "--f-enter", "1"), "--f-remove"),
        (("--train-share", "70"), "between 0 and 1"),
        (("--out", "report.pdf"), ".docx"),
        (("--out", "nowhere/report.html"), "folder does not exist"),
        (("--predictions", IRIS), "never overwritten"),
        (("--out", "a.json", "--save", "a.json"), "both be written"),
        (("--stepwse",), "--stepwise"),
        (("--target", "Sepal.Length"), "looks continuous"),
        (("--classes", "setosa"), "only one class"),
        (("--lang", "zh", "--target", "种类"), "不存在"),
    ],
)
def test_a_refusal_is_one_message(cli, arguments, cause):
    message = cli(*ANALYZE, *arguments, status=2)
    assert cause in message and message.count("\n") == 1


def test_the_language_follows_the_locale(cli, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "验证准确率为 98.0%" in cli(*ANALYZE)
    assert "各类出现的概率" in cli("analyze", "--help")


def test_help_and_a_small_analysis_import_little():
    script = (
        "import sys; from discrim.cli.main import execute; "
        "execute(sys.argv[2:]); assert sys.argv[1] not in sys.modules"
    )
    for module, arguments in (("numpy", ["--help"]), ("sklearn", ANALYZE), ("matplotlib", ANALYZE)):
        assert (
            subprocess.run(
                [sys.executable, "-X", "utf8", "-c", script, module, *map(str, arguments)],
                capture_output=True,
            ).returncode
            == 0
        )


def test_the_reported_command_repeats_the_run(cli):
    options = {
        "priors": {"setosa": 0.2, "versicolor": 0.3, "virginica": 0.5},
        "costs": {"setosa": {"virginica": 4}},
        "predictors": ["Petal.Length", "Sepal.Width"],
        "folds": 5,
        "seed": 3,
    }
    result = discrim.analyze(IRIS.as_posix(), "Species", stepwise=True, **options)
    cli(*shlex.split(result.tables["settings"]["command"][0])[1:], "--out", "again.json")
    assert read_json("again.json")["tables"]["metrics"] == result.tables["metrics"].to_dicts()


def test_a_single_holdout_keeps_the_training_parts_rule(tmp_path):
    table = blob_table()
    result = discrim.analyze(table, "y", validate="holdout")
    roles = result.predictions["role"].to_numpy()
    trained = discrim.LinearDiscriminant().fit(
        table[roles == "train"].drop(columns="y"), table["y"][roles == "train"]
    )
    close(result.model.predict_proba(table), trained.predict_proba(table))
    assert (roles == "test").sum() == 36
    close(
        result.summary.accuracy, trained.score(table[roles == "test"], table["y"][roles == "test"])
    )
    table[roles == "train"].to_csv(tmp_path / "train.csv", index=False)
    table[roles == "test"].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        tmp_path / "test.csv", index=False
    )
    by_file = discrim.analyze(tmp_path / "train.csv", "y", test=tmp_path / "test.csv")
    for same in (discrim.analyze(table.assign(part=roles), "y", split="part"), by_file):
        assert (same.summary.accuracy, same.summary.training_accuracy) == (
            result.summary.accuracy,
            result.summary.training_accuracy,
        )
    assert by_file.predictions["x0"].count() == 120
    assert discrim.analyze(table, "y", validate="holdout", repeats=3).summary.rows == 120


@pytest.mark.parametrize(
    "method", ["linear", "quadratic", "distance", "fisher", "density", "kernel-fisher"]
)
def test_a_row_in_the_wrong_units_is_flagged(method):
    table = pd.read_csv(IRIS)
    table.loc[150] = [51, 35, 14, 2, None]
    result = discrim.analyze(table, "Species", method=method)
    assert "fits no class" in result.predictions["note"][150]
    assert result.tables["atypical"]["row"].to_list()[-1] == 151 and "fit no class" in result.text()


@pytest.mark.parametrize(
    ("method", "shape"), [("linear", (30, 8)), ("quadratic", (60, 8)), ("linear", (40, 300))]
)
def test_typicality_is_calibrated_for_new_rows(method, shape):
    rng, (rows, columns), found = np.random.default_rng(0), shape, []
    for _ in range(20):
        X = rng.normal(size=(rows + 100, columns)) + 30 * (np.arange(rows + 100) % 2)[:, None]
        table = pd.DataFrame(X).add_prefix("x").assign(y=[*np.arange(rows) % 2, *[None] * 100])
        found += (
            discrim.analyze(table, "y", method=method, validate="none")
            .predictions["typicality"][rows:]
            .to_list()
        )
    assert 0.06 < np.mean(np.array(found) < 0.1) < 0.14


@pytest.mark.parametrize("method", ["linear", "quadratic"])
def test_a_row_with_gaps_is_classified_from_the_values_it_has(method):
    table = pd.read_csv(IRIS)
    table.loc[150], table.loc[151] = [6.0, None, 4.9, None, None], [None, None, None, 1.7, None]
    found = discrim.analyze(table, "Species", method=method).predictions
    for row, columns in ((150, ["Sepal.Length", "Petal.Length"]), (151, ["Petal.Width"])):
        expected = discrim.analyze(table, "Species", method=method, predictors=columns).predictions
        close(
            found.select(pl.col("^posterior.*$")).row(row),
            expected.select(pl.col("^posterior.*$")).row(row),
        )
    assert (
        found["note"][150] == "classified from the values it has; missing: Sepal.Width, Petal.Width"
    )
    assert discrim.analyze(table, "Species", method="density").predictions["predicted"][150] is None


def test_doubtful_rows_stay_undecided(cli):
    cli(*ANALYZE, "--min-posterior", "0.9", "--save", "model.json")
    cli("predict", "model.json", IRIS, "--predictions", "out.csv")
    found = pd.read_csv("out.csv")
    assert (found["predicted"].isna() == (found.filter(like="posterior").max(axis=1) < 0.9)).all()
    assert found["note"].str.contains("undecided").sum() == 10


def test_two_classes_of_a_larger_table(cli):
    shown = cli(
        *ANALYZE,
        "--classes",
        "versicolor,virginica",
        "--method",
        "fisher",
        "--threshold",
        "prior",
        "--predictions",
        "out.csv",
    )
    assert "The threshold is" in shown and "'virginica', is the positive class" in shown.replace(
        "\n ", ""
    )
    assert pd.read_csv("out.csv")["role"].value_counts().to_dict() == {"train": 100, "excluded": 50}
    cli(*ANALYZE, "--versus-rest", "virginica", "--save", "model.json")
    cli("predict", "model.json", IRIS, "--out", "result.json")
    assert read_json("result.json")["tables"]["summary"][0]["held_out_rows"] == 150


def test_stepwise_that_selects_nothing_still_reports(cli):
    blob_table(gap=0).to_csv("noise.csv", index=False)
    arguments = (
        "analyze",
        "noise.csv",
        "--target",
        "y",
        "--stepwise",
        "--f-enter",
        "50",
        "--method",
        "fisher",
    )
    assert "No variable met the limit" in cli(
        *arguments, "--full", "--steps", "--out", "a.html", "--out", "a.xlsx"
    )
    assert "no model to save" in cli(*arguments, "--save", "model.json", status=2)
