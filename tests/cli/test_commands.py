"""The command line from end to end, and the rows that need a second look."""

import shlex
import subprocess
import sys

import pandas as pd
import pytest
from support import EXAMPLES, blob_table, close, read_json, reference

import discrim

IRIS = EXAMPLES / "iris.csv"
ANALYZE = ("analyze", IRIS, "--target", "Species")


def test_analyze_then_predict(cli, tmp_path):
    shown = cli(
        *ANALYZE, "--predictions", "out.csv", "--save", "model.json", "--out", "result.json"
    )
    assert "Expect about 98.0% of new samples" in shown
    assert "setosa = −86.308 + 23.544×Sepal.Length" in shown
    assert len(shown.splitlines()) < 50
    expected = reference("iris")[0]["lda"]["proportional"]
    predictions = pd.read_csv("out.csv")
    assert list(predictions.columns[5:]) == [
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
        "confidence",
        "plausible",
    ]
    close(predictions.filter(like="posterior"), expected["posterior"])
    close(predictions.filter(like="score"), expected["scores"])
    assert predictions["validated"].tolist() == expected["cv"]["class"]
    assert read_json("result.json")["tables"]["summary"][0]["validation"] == "loo"

    (tmp_path / "new.csv").write_text(
        "note,petal.width,Petal.Length,Sepal.Width,Sepal.Length\n007,0.20,1.4,3.5,5.1\n"
    )
    assert "setosa" in cli("predict", "model.json", "new.csv", "--predictions", "new_out.csv")
    header, row = (tmp_path / "new_out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert row.startswith("007,0.20,1.4,3.5,5.1,setosa,")
    assert header.endswith("role,note_2,confidence,plausible")
    assert "correctly classifies 98.0%" in cli("predict", "model.json", IRIS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--priors", "setosa=0.5,versicolor=0.3,virginica=0.3"), "sum to 1.1"),
        (("--cost", "setosa:rose=3"), "'rose', which is not a class"),
        (("--method", "distance", "--priors", "equal"), "cannot use --priors"),
        (("--predictors", "Sepal.Lenght"), "Did you mean: Sepal.Length"),
        (("--folds", "5", "--validate", "loo"), "--folds works only when"),
        (("--f-enter", "2"), "only together with --stepwise"),
        (("--stepwise", "--f-enter", "1"), "--f-remove"),
        (("--train-share", "70"), "between 0 and 1"),
        (("--out", "report.pdf"), ".docx"),
        (("--out", "nowhere/report.html"), "folder does not exist"),
        (("--predictions", IRIS), "will not be overwritten"),
        (("--out", "a.json", "--save", "a.json"), "both be written"),
        (("--stepwse",), "--stepwise"),
        (("--target", "Sepal.Length"), "looks continuous"),
        (("--classes", "setosa"), "only one class"),
        (("--lang", "zh", "--target", "种类"), "不存在"),
    ],
)
def test_a_refusal_is_one_message(cli, arguments, cause):
    command = ANALYZE[:2] if "--target" in arguments else ANALYZE
    message = cli(*command, *arguments, status=2)
    assert cause in message
    assert message.count("\n") == 1


def test_the_language_follows_the_locale(cli, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "预计判别准确率约为 98.0%" in cli(*ANALYZE)
    assert "各类在今后要判别的样品中" in cli("analyze", "--help-all")


def test_help_and_a_small_analysis_import_little():
    script = (
        "import sys; from discrim.cli.main import execute; "
        "execute(sys.argv[2:]); assert sys.argv[1] not in sys.modules"
    )
    for module, arguments in (("numpy", ["--help"]), ("sklearn", ANALYZE), ("matplotlib", ANALYZE)):
        command = [sys.executable, "-X", "utf8", "-c", script, module, *map(str, arguments)]
        assert subprocess.run(command, capture_output=True).returncode == 0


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


def test_doubtful_rows_stay_undecided(cli):
    cli(*ANALYZE, "--min-posterior", "0.9", "--save", "model.json")
    cli("predict", "model.json", IRIS, "--predictions", "out.csv")
    predictions = pd.read_csv("out.csv")
    is_doubtful = predictions.filter(like="posterior").max(axis=1) < 0.9
    assert (predictions["predicted"].isna() == is_doubtful).all()
    assert predictions["note"].str.contains("undecided").sum() == 10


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
    assert "The threshold is" in shown
    assert "the positive class is 'virginica'" in " ".join(shown.split())
    others = pd.read_csv("out.csv").query("role == 'unlabelled'")
    assert (others["Species"] + others["predicted"]).tolist() == ["setosaversicolor"] * 50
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
    assert "Stepwise selection kept no variable" in cli(
        *arguments, "--full", "--steps", "--out", "a.html", "--out", "a.xlsx"
    )
    assert "no model to save" in cli(*arguments, "--save", "model.json", status=2)
