import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import blob_table, close

import discrim
from discrim import DiscrimError
from discrim.data.preview import preview
from discrim.request.options import Request


def write(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


BASE = "a,b,y\n1,5,p\n2,3,p\n4,4,p\n3,1,p\n6,9,q\n8,6,q\n7,7,q\n9,9,q\n"


def test_missing_values_are_listed_and_words_for_them_can_be_classes(tmp_path):
    spellings = ["", "NA", "n/a", "?", ".", "-", "NaN", "null", "#N/A", "缺失"]
    text = (
        BASE.replace("p", "NA").replace("q", "None")
        + BASE[6:].replace("p", "AA").replace("q", "aa")
        + "".join(f"1,{each},NA\n" for each in spellings)
    )
    options = {"label_case": "keep", "missing": "drop", "classes": "AA,NA,None,aa"}
    result = discrim.analyze(write(tmp_path, text), "y", **options)
    assert result.model.classes_.tolist() == ["AA", "NA", "None", "aa"]
    assert result.tables["cases"].filter(status="incomplete", column="b")["row"].to_list() == list(
        range(18, 28)
    )
    assert result.predictions["role"].to_list() == ["train"] * 16 + ["excluded"] * 10


def test_default_predictors_leave_out_text_and_identifiers():
    table = (
        blob_table()
        .sort_values("y")
        .assign(
            n=np.arange(120),
            patient_id=np.arange(120) // 3,
            name=[f"n{at}" for at in range(120)],
            void=None,
        )
    )
    result = discrim.analyze(table, "y")
    assert result.model.feature_names_in_.tolist() == ["x0", "x1", "x2", "x3"]
    assert [each.fields["columns"] for each in result.notices if "left_out" in each.code] == [
        ["n", "patient_id"],
        ["void"],
    ]
    assert discrim.analyze(table, "y", predictors="x0，n").summary.variables == 2


def test_a_named_text_column_is_dummy_coded_and_remembered(tmp_path):
    table = blob_table().assign(soil=["clay", "loam", "sand"] * 40)
    result = discrim.analyze(table, "y", predictors=["x0", "soil"])
    coded = pd.get_dummies(table[["x0", "soil"]], drop_first=True).astype(float)
    expected = discrim.LinearDiscriminant().fit(coded, table["y"]).predict_proba(coded)
    discrim.save(result.model, tmp_path / "model.json")
    close(discrim.load(tmp_path / "model.json").predict_proba(table), expected)
    close(
        discrim.predict(tmp_path / "model.json", table[2:3])
        .predictions.select(pl.col("^posterior.*$"))
        .to_numpy(),
        expected[2:3],
    )
    with pytest.raises(DiscrimError, match="row 1, column 'soil' has 'peat'"):
        discrim.predict(result.model, table.assign(soil="peat"))


def test_words_that_ask_for_a_class_and_text_that_is_no_category():
    table = blob_table().assign(income=[f"{at}万" for at in range(120)])
    table.loc[:2, "y"] = "待判"
    assert discrim.analyze(table, "y").summary.unlabelled == 3
    with pytest.raises(DiscrimError, match=r"'income' has too many different values.*: 120"):
        discrim.analyze(table, "y", predictors="x0、income")


def test_codes_as_categories_with_the_commonest_as_reference():
    table = blob_table().assign(race=[1, 2, 3, 3] * 30, children=["0", "1", "3+"] * 40, veil="a")
    assert "whole values: race." in str(list(map(str, discrim.analyze(table, "y").notices)))
    result = discrim.analyze(table, "y", predictors="x2..veil", categorical="race")
    assert result.tables["classification_functions"][
        "variable"
    ].unique().drop_nulls().sort().to_list() == [
        "children=1",
        "children=3+",
        "race=1",
        "race=2",
        "x2",
        "x3",
    ]
    assert "same value: veil" in str(list(map(str, result.notices)))
    with pytest.raises(DiscrimError, match="'race', which is not one of the variables"):
        discrim.analyze(table, "y", predictors="x0", categorical="race")


def test_the_users_marks_for_gaps_are_remembered(tmp_path):
    table = blob_table()
    marked = table.astype({"x1": object})
    marked.loc[0, "x0"], marked.loc[1, "x1"], marked.loc[2, "y"] = -999, "N.D.", "-999"
    table.loc[0, "x0"] = table.loc[1, "x1"] = table.loc[2, "y"] = None
    marked.to_csv(path := tmp_path / "a.csv", index=False)
    result, expected = (
        discrim.analyze(path, "y", missing_values=[-999, "n.d."]),
        discrim.analyze(table, "y"),
    )
    discrim.save(result.model, tmp_path / "model.json")
    close(
        discrim.predict(tmp_path / "model.json", path).predictions["posterior_c0"],
        discrim.predict(expected.model, table).predictions["posterior_c0"],
    )


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["1", "1,000", "10"], {}, ["1", "1,000", "10"]),
        (["0.000", "1.000", "2.000"], {}, ["0", "1", "2"]),
        (["1.1", "1.10", "2"], {}, ["1.1", "1.10", "2"]),
        (["a", "b", "null", "N/A", "待定"], {}, ["a", "b"]),
        (["a", "b", "null"], {"classes": "a,null"}, ["a", "null"]),
    ],
)
def test_classes_stay_apart_also_in_a_workbook(labels, options, classes, tmp_path):
    result = discrim.analyze(blob_table().assign(y=labels * (120 // len(labels))), "y", **options)
    assert result.model.classes_.tolist() == classes
    result.save_predictions(tmp_path / "out.xlsx")
    again = discrim.analyze(tmp_path / "out.xlsx", "y", predictors="x0..x3", **options)
    assert list(map(str, again.model.classes_)) == classes


def test_one_against_the_rest_points_out_a_doubtful_class():
    table = blob_table().replace("c0", "NA")
    assert "NA was treated as a class" in discrim.analyze(table, "y", versus_rest="c1").text()


def test_spss_leaves_out_a_variable_below_its_tolerance():
    table = blob_table().assign(near=lambda t: t["x0"] + t["x1"] + 0.01 * np.sin(np.arange(120)))
    assert discrim.analyze(table, "y").summary.variables == 5
    result = discrim.analyze(table, "y", convention="spss")
    expected = discrim.analyze(table, "y", priors="equal", exclude="near")
    close(result.predictions["posterior_c0"], expected.predictions["posterior_c0"])


def test_weights_that_sum_to_one_and_a_test_file_without_classes():
    assert discrim.analyze(blob_table(12).assign(w=5 / 12), "y", weights="w").summary.classes == 3
    assert discrim.analyze(blob_table().assign(w=1 / 120), "y", weights="w").summary.classes == 3
    with pytest.raises(DiscrimError, match="No sample in the `test` file can be used"):
        discrim.analyze(blob_table(), "y", test=blob_table(seed=1).assign(y=None))


def test_the_preview_names_each_columns_first_faulty_cell(tmp_path):
    text = "a note, on, two\n" + BASE.replace("2,3", "2,3o").replace("8,6", "8%,x")
    found = preview(write(tmp_path, text), Request(target="y"), "data.csv")
    assert {name: fault.fields["value"] for name, fault in found.faults.items()} == {
        "a": "8%",
        "b": "3o",
    }
    assert "row 4 has '3o'" in str(found.faults["b"])
