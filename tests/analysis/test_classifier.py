import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import EXAMPLES, blob_table, close

import discrim

IRIS = EXAMPLES / "iris.csv"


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
    assert "unlike every class" in result.predictions["note"][150]
    assert result.tables["atypical"]["row"].to_list()[-1] == 151 and "unlike every" in result.text()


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
    filled = discrim.analyze(table, "Species", method="density").predictions
    assert filled["predicted"][150:].equals(found["predicted"][150:])
