"""SPSS and Stata files: codes, their labels, and what a model remembers of them."""

import struct

import numpy as np
import pyreadstat
import pytest
from support import blob_table, close

import discrim
from discrim.data.preview import preview
from discrim.request.options import Request

RNG = np.random.default_rng(0)
TABLE = blob_table().assign(
    y=lambda t: t["y"].str[1].astype(int) + 1, q=RNG.integers(1, 6, 120), r=RNG.integers(1, 6, 120)
)
CLASSES = {1: "low", 2: "medium", 3: "high"}
SCALE = dict(enumerate(["never", "seldom", "sometimes", "often", "always"], 1))


@pytest.fixture(params=["sav", "dta"])
def saved(request, tmp_path):
    def save(table=TABLE, name="data", **labels):
        path = tmp_path / f"{name}.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(
            table, str(path), variable_value_labels=labels
        )
        return path

    return save


def posteriors(result):
    return result.predictions.select("^posterior.*$").to_numpy()


def test_a_class_is_its_code_shown_by_its_label(saved):
    path = saved(y=CLASSES)
    result = discrim.analyze(path, "y", priors=[0.7, 0.2, 0.1])
    assert result.model.classes_.tolist() == ["low", "medium", "high"]
    assert set(result.predictions["y"]) == set(CLASSES.values())
    close(posteriors(result), posteriors(discrim.analyze(TABLE, "y", priors=[0.7, 0.2, 0.1])))
    assert (
        discrim.predict(result.model, TABLE).summary.accuracy == result.metrics["training"].accuracy
    )
    assert list(preview(path, Request(target="y"), "a").counts.classes) == list(CLASSES.values())
    assert discrim.analyze(path, "y", classes="3,low").model.classes_.tolist() == ["low", "high"]
    twins = discrim.analyze(saved(y=CLASSES | {3: "medium"}), "y")
    assert twins.model.classes_.tolist() == ["low", "medium (2)", "medium (3)"]


@pytest.mark.parametrize(
    ("labels", "options", "used"),
    [
        ({"q": SCALE, "r": SCALE}, {}, True),
        ({"q": {1: "never", 3: "sometimes", 5: "always"}}, {}, True),
        ({"q": SCALE}, {}, False),
        ({"q": {1: "coast", 2: "hills", 3: "plain", 4: "town"}}, {}, False),
        ({"q": SCALE}, {"numeric": "q"}, True),
        ({"q": SCALE}, {"convention": "spss"}, True),
    ],
)
def test_which_labelled_columns_are_numbers(saved, labels, options, used):
    path = saved(**labels)
    assert ("q" in discrim.analyze(path, "y", **options).model.feature_names_in_) == used
    if "numeric" not in options:
        columns = preview(path, Request.of({"target": "y", **options}), "a").columns
        assert (columns[5].kind == "number") == used


def test_the_model_decides_how_a_new_file_is_read(saved, tmp_path):
    table = TABLE.assign(r=np.where(np.arange(120) % 20, TABLE["r"], -9))
    labels = {"q": SCALE, "r": {-9: "Refused", 3: "don't know"}}
    result = discrim.analyze(saved(table, **labels), "y", categorical="q")
    assert "-9 (Refused)." in result.text() and result.summary.rows == 114
    discrim.save(result.model, tmp_path / "model.json")
    words = table.assign(q=table["q"].map(SCALE), r=table["r"].replace(-9, np.nan))
    expected = posteriors(discrim.predict(tmp_path / "model.json", words))
    for new in (table, saved(table, "new", r=SCALE)):
        close(posteriors(discrim.predict(tmp_path / "model.json", new)), expected)
    close(result.model.predict_proba(table[1:9]), expected[1:9])


def test_spss_weight_filter_saved_scores_and_selection(tmp_path):
    extra = {"filter_$": TABLE["r"] % 2, "Dis_1": TABLE["y"], "Dis1_1": TABLE["x0"]}
    table = TABLE.assign(**extra).drop(columns="r")
    table.insert(0, "text", "a string of three slots")
    pyreadstat.write_sav(table, str(path := tmp_path / "a.sav"), column_labels={"x0": "Length"})
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 76, 9)
    path.write_bytes(content)
    expected = discrim.analyze(TABLE, "y", weights="q", exclude="r")
    close(posteriors(discrim.analyze(path, "y")), posteriors(expected))
    selected = discrim.analyze(path, "y", exclude="q", split="filter_$=1")
    assert selected.summary.rows == extra["filter_$"].sum()


def test_a_date_out_of_range_is_no_predictor(tmp_path):
    table = TABLE.assign(day=1e15 + TABLE["x0"])
    pyreadstat.write_sav(table, str(tmp_path / "a.sav"), variable_format={"day": "DATE11"})
    assert discrim.analyze(tmp_path / "a.sav", "y").summary.variables == 6
