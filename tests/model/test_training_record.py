"""The training ranges and held-out accuracy that an analysis leaves in its model."""

import numpy as np
import pytest
from support import DATA, blob_table, read_json

import discrim
from discrim.api.model_files import model_of
from discrim.model.file import read_model
from discrim.model.json_values import to_json
from discrim.model.training_record import Ranges

TABLE = blob_table(90, 3, 3)
COLUMNS = ["x0", "x1", "x2"]


def saved_record(result, folder):
    discrim.save(result.model, folder / "model.json")
    return read_model(folder / "model.json").training


def assert_ranges_of(rows, ranges):
    assert ranges.least.tolist() == rows[COLUMNS].min().tolist()
    assert ranges.greatest.tolist() == rows[COLUMNS].max().tolist()


@pytest.mark.parametrize("validate", ["loo", "kfold", "holdout"])
def test_it_has_the_headline_accuracy_and_the_ranges_of_the_training_rows(validate, tmp_path):
    result = discrim.analyze(TABLE, "y", validate=validate, pca=2)
    record = saved_record(result, tmp_path)
    summary = result.tables["summary"].row(0, named=True)
    assert record.accuracy.value == summary["accuracy"]
    assert record.accuracy.low == summary["accuracy_low"]
    assert record.accuracy.validation == validate
    assert_ranges_of(TABLE[result.predictions["role"].to_numpy() == "train"], record.ranges)


def test_only_the_values_that_trained_the_rule_count(tmp_path):
    table = TABLE.assign(weight=1.0)
    table.loc[0, ["x0", "y"]] = [500.0, None]
    table.loc[1, ["x1", "weight"]] = [-500.0, 0.0]
    table.loc[2, "x2"] = np.nan
    result = discrim.analyze(table, "y", weights="weight", missing="median", validate="none")
    record = saved_record(result, tmp_path)
    assert record.accuracy is None
    assert_ranges_of(table[2:], record.ranges)


def test_the_ranges_of_pieces_merge_even_if_one_is_empty():
    X = TABLE[COLUMNS].to_numpy()
    assert_ranges_of(TABLE, Ranges.of(X[:0]).merge(Ranges.of(X[:40])).merge(Ranges.of(X[40:])))


def test_a_plain_fit_has_none_and_further_rows_outdate_it():
    X = TABLE[COLUMNS]
    assert model_of(discrim.LinearDiscriminant().fit(X, TABLE["y"])).training is None
    model = discrim.analyze(TABLE, "y").model
    assert model_of(model.partial_fit(X * 2, TABLE["y"])).training is None


@pytest.mark.parametrize(
    "path",
    sorted((DATA / "models").glob("v[45]/*.model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_released_model_files_keep_theirs(path):
    expected = read_json(path.parent / "expected.json")[path.name].get("training")
    model = read_model(path)
    assert to_json(model.training) == expected
    assert model.identifier == ("sample" if expected else None)
    assert model.headers == ({"x0": "x0 "} if expected else {})
