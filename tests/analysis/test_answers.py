"""`confidence`, `plausible` and `gap_patterns` in an analysis, its report and its saved model."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, close

import discrim
from discrim import DiscrimError
from discrim.api.model_files import model_of
from discrim.base.messages import Translator
from discrim.web.sample import classify_sample


def table_of(rows, columns=4, gap=1.5, seed=0, classes="abc"):
    rng = np.random.default_rng(seed)
    codes = np.arange(rows) % len(classes)
    X = rng.normal(size=(rows, columns))
    X[:, 0] += gap * codes
    return pd.DataFrame(X).add_prefix("x").assign(y=[classes[code] for code in codes])


def with_rows_to_classify(table, new):
    return pd.concat([table, new.assign(y=None)], ignore_index=True)


def covered(predictions, truth):
    sets = [text.split("; ") for text in predictions["plausible"]]
    return np.mean([label in members for label, members in zip(truth, sets, strict=True)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "fisher"},
        {"method": "distance", "covariance": "identity"},
        {"method": "quadratic", "folds": 5},
        {"select": 3},
        {"validate": "holdout"},
        {"costs": {"a": {"b": 5}}},
    ],
    ids=str,
)
def test_confidence_is_the_chance_of_being_right(options, tmp_path):
    new = table_of(3000, 20, seed=1)
    table = with_rows_to_classify(table_of(300, 20), new)
    table.iloc[:, :-1] *= 1000  # Euclidean distances have these units.
    result = discrim.analyze(table, "y", coverage=0.9, **options)
    assert result.predictions.columns[-3:] == ["note", "confidence", "plausible"]
    answers = result.predictions.tail(3000)
    accuracy = np.mean(answers["predicted"].to_numpy() == new["y"])
    # With 300 rows, these have standard errors of 0.03 and 0.02.
    assert answers["confidence"].mean() == pytest.approx(accuracy, abs=0.09)
    assert covered(answers, new["y"]) == pytest.approx(0.9, abs=0.06)

    discrim.save(result.model, tmp_path / "model.json")
    again = discrim.predict(tmp_path / "model.json", table.tail(3000)).predictions
    close(again["confidence"], answers["confidence"].to_numpy())
    assert again["plausible"].equals(answers["plausible"])


def test_the_classical_posteriors_stay_and_are_called_too_sure():
    table = with_rows_to_classify(table_of(90, 30), table_of(2, 30, seed=1))
    result = discrim.analyze(table, "y")
    plain = discrim.LinearDiscriminant().fit(table.iloc[:90, :-1], table["y"][:90])
    close(result.predictions.select("^posterior_.*$"), plain.predict_proba(table))
    text = " ".join(result.text().split())
    assert "The posterior probabilities are too high" in text
    assert "Predicted Confidence Plausible" in text
    assert "后验概率偏高" in result.text("zh")
    assert "probabilities are too high" not in discrim.analyze(table_of(600), "y").text()

    calibrated = discrim.analyze(table, "y", calibrate=True)
    assert "probabilities are too high" not in calibrated.text()
    assert calibrated.summary.validation == "loo"
    assert calibrated.summary.accuracy == result.summary.accuracy
    greatest = calibrated.predictions.select("^posterior_.*$").max_horizontal()
    close(calibrated.predictions["confidence"], greatest.to_numpy())
    close(greatest, result.predictions["confidence"].to_numpy(), 0.02)


def test_the_automatic_choice_is_calibrated_unless_told_not(cli):
    table_of(45, gap=9).to_csv("t.csv", index=False)
    command = ("analyze", "t.csv", "--target", "y", "--method", "auto", "--validate", "none")
    assert "were calibrated" in " ".join(cli(*command, "--full").split())
    text = " ".join(cli(*command, "--no-calibrate", "--full").split())
    assert "were calibrated" not in text
    assert "--no-calibrate" in text


def test_test_rows_measure_the_sets_and_never_calibrate():
    training = table_of(120)
    test = table_of(300, seed=1)
    result = discrim.analyze(training, "y", test=test)
    relabelled = discrim.analyze(training, "y", test=test.assign(y=np.roll(test["y"], 1)))
    for column in ("confidence", "plausible"):
        assert result.predictions[column].equals(relabelled.predictions[column])
    overall = result.tables["plausible_sets"].row(-1, named=True)
    assert overall["observations"] == 300
    close(overall["coverage"], covered(result.predictions.tail(300), test["y"]))


def test_the_sets_are_reported_by_class():
    sets = discrim.analyze(table_of(600), "y", coverage=0.9).tables["plausible_sets"]
    assert sets["class"].to_list() == ["a", "b", "c", None]
    close(sets["coverage"][:3].mean(), sets["coverage"][3])
    assert sets["coverage"][3] == pytest.approx(0.9, abs=0.015)
    assert 1 < sets["size"][3] < 2


def test_a_group_is_one_observation():
    table = table_of(120, gap=12, classes="ab").assign(subject=np.arange(120) % 12)
    result = discrim.analyze(table, "y", groups="subject")
    close(result.predictions["confidence"].max(), 13 / 14)
    assert set(result.predictions["plausible"]) == {"a; b"}
    assert any("there are only 12" in str(notice) for notice in result.notices)


def test_with_no_held_out_rows_they_are_empty_with_the_reason():
    table = table_of(60)
    unvalidated = discrim.analyze(table, "y", validate="none")
    streamed = discrim.LinearDiscriminant().partial_fit(table.iloc[:, :-1], table["y"])
    for result, reason in (
        (unvalidated, "was not validated"),
        (discrim.predict(unvalidated.model, table), "no record of a validation"),
        (discrim.predict(streamed, table), "no record of a validation"),
    ):
        assert result.predictions["confidence"].null_count() == 60
        assert result.predictions["plausible"].null_count() == 60
        assert reason in " ".join(result.text().split())
    with pytest.raises(DiscrimError, match="was not validated"):
        discrim.analyze(table, "y", validate="none", coverage=0.9)
    with pytest.raises(DiscrimError, match="no record"):
        discrim.predict(streamed, table, coverage=0.9)
    with pytest.raises(DiscrimError, match="calibrate"):
        discrim.analyze(table, "y", method="fisher", calibrate=True)


def test_an_older_automatic_model_is_not_calibrated():
    for path in (ROOT / "tests" / "data" / "models").glob("v[123]/auto*.json"):
        assert discrim.load(path).calibrate is False


@pytest.mark.parametrize(
    "options", [{}, {"calibrate": True}, {"missing": "median"}, {"method": "pls"}], ids=str
)
def test_a_fragment_is_judged_on_the_variables_that_it_has(options):
    training = table_of(300, gap=3, classes="ab")
    new = table_of(4, gap=3, seed=1, classes="ab")
    new.loc[[0, 1], "x0"] = np.nan  # The only useful column.
    new.loc[2, ["x1", "x2"]] = np.nan
    result = discrim.analyze(with_rows_to_classify(training, new), "y", **options)
    patterns = result.tables["gap_patterns"]
    assert patterns.select("missing", "rows", "variables").rows() == [
        ("x0", 2, 3),
        ("x1, x2", 1, 2),
    ]
    assert patterns["accuracy"][0] < 0.62 and patterns["accuracy"][1] > 0.87
    answers = result.predictions.tail(4)
    assert answers["confidence"][:2].max() < 0.68
    assert answers["plausible"][:2].to_list() == ["a; b", "a; b"]
    beside = result.tables["unlabelled"]["gap_accuracy"].to_list()
    assert beside == [*patterns["accuracy"][[0, 0, 1]], None]
    assert f"{beside[0]:.1%}" in result.text()

    saved = discrim.predict(result.model, new.drop(columns="y")).predictions
    assert saved["confidence"].is_null().to_list() == [True, True, True, False]
    assert "not validated with these variables missing" in saved["note"][0]


def test_the_accuracy_of_a_pattern_is_that_of_the_rule_on_those_columns():
    training = table_of(90)
    table = with_rows_to_classify(training, table_of(1, seed=1).assign(x1=np.nan, x3=np.nan))
    found = discrim.analyze(table, "y").tables["gap_patterns"]["accuracy"][0]
    close(found, discrim.analyze(training, "y", predictors=["x0", "x2"]).summary.accuracy)


def test_only_the_commonest_patterns_are_validated():
    new = table_of(26, 30, seed=1)
    for row in range(26):
        new.iloc[row, min(row, 24)] = np.nan
    result = discrim.analyze(with_rows_to_classify(table_of(150, 30), new), "y")
    assert result.tables["gap_patterns"].height == 20
    assert result.tables["gap_patterns"].row(0)[:2] == ("x24", 2)
    assert result.predictions["confidence"].null_count() == 5


def test_the_page_leads_with_the_confidence():
    result = discrim.analyze(with_rows_to_classify(table_of(90), table_of(1, seed=1)), "y")
    row = result.predictions.row(-1, named=True)
    values = [repr(float(row[f"x{column}"])) for column in range(4)]
    verdict = classify_sample(model_of(result.model), values, Translator())
    assert verdict["trust"].startswith(f"The chance that this is right is {row['confidence']:.1%}.")
    assert sorted([verdict["predicted"], *verdict["plausible"]]) == row["plausible"].split("; ")
