import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import blob_table, close

import discrim
from discrim import DiscrimError


def write(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


BASE = "a,b,y\n1,5,p\n2,3,p\n4,4,p\n3,1,p\n6,9,q\n8,6,q\n7,7,q\n9,9,q\n"


def test_missing_values_are_listed_and_words_for_them_stay_classes(tmp_path):
    spellings = ["", "NA", "n/a", "?", ".", "-", "NaN", "null", "#N/A", "缺失"]
    text = (
        BASE.replace("p", "NA").replace("q", "None")
        + BASE[6:].replace("p", "AA").replace("q", "aa")
        + "".join(f"1,{each},NA\n" for each in spellings)
    )
    result = discrim.analyze(write(tmp_path, text), "y", label_case="keep", missing="drop")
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
        ["name"],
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
    with pytest.raises(DiscrimError, match="'income' has 120 different values"):
        discrim.analyze(table, "y", predictors="x0、income")
