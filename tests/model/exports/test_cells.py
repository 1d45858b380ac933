"""A query reads a cell as `predict` does, whatever type the database has given to its column."""

import itertools
import sqlite3
import unicodedata
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import blob_table, close

import discrim
from discrim.data.tables.numbers import CellFormat, Notation, numbers_of

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")

N_ROWS = 60
NUMERIC_TYPES = ["NUMERIC(12,5)", "DOUBLE PRECISION", "REAL", "TEXT"]


def table_with(cells):
    rows = blob_table(N_ROWS, 2)
    return rows.assign(cell=np.random.default_rng(0).permutation(np.resize(cells, N_ROWS)))


def model_for(rows, **options):
    return discrim.analyze(rows, "y", validate="none", missing="median", **options).model


def stored_as(rows, sql_type):
    rows = rows.copy()
    rows.attrs["cell"] = sql_type
    return rows


@pytest.fixture
def query(database, tmp_path):
    def run(model, rows, **options):
        discrim.export(model, tmp_path / "rule.sql", **options)
        return database((tmp_path / "rule.sql").read_text(encoding="utf-8"), rows, "data")

    return run


def assert_as_predict(actual, model, rows, tolerance=1e-9):
    expected = discrim.predict(model, rows.drop(columns="y")).predictions
    assert actual["predicted"].tolist() == expected["predicted"].to_list()
    close(actual.filter(like="posterior"), expected.select("^posterior_.*$"), tolerance)


@pytest.mark.parametrize("sql_type", NUMERIC_TYPES)
@pytest.mark.parametrize(
    "codes",
    [["1", "20", "-3", "999.9"], ["0.50", "1.50", "0.10"], ["007", "1000000", "0.00001", "0"]],
    ids=str,
)
def test_numbers_as_categories(query, codes, sql_type):
    rows = table_with(codes)
    model = model_for(rows, categorical="cell", missing_values="999.9")
    assert_as_predict(query(model, stored_as(rows, sql_type)), model, rows)


@pytest.mark.parametrize("codes", [["0.50", "1.50", "2.00"], ["007", "010", "1e3"]], ids=str)
def test_predict_knows_a_code_by_its_value_as_a_workbook_keeps_it(codes):
    rows = table_with(codes)
    model = model_for(rows, categorical="cell")
    as_written = discrim.predict(model, rows).predictions
    as_numbers = discrim.predict(model, rows.astype({"cell": float})).predictions
    close(as_numbers.select("^posterior_.*$"), as_written.select("^posterior_.*$").to_numpy())


@pytest.mark.parametrize(
    ("codes", "cell"),
    [
        (["1.10", "1.100", "2"], "1.1"),
        (["11", "12"], "1_2"),
        (["12345678901234567890", "1"], "12345678901234567891"),
    ],
)
def test_predict_refuses_a_code_whose_value_does_not_settle_its_category(codes, cell):
    rows = table_with(codes)
    model = model_for(rows, categorical="cell")
    with pytest.raises(discrim.DiscrimError, match="no training sample has"):
        discrim.predict(model, rows.assign(cell=cell))


def test_codes_that_are_one_number_get_a_class_only_as_text(query):
    rows = table_with(["1.1", "1.10", "2"])
    model = model_for(rows, categorical="cell")
    assert_as_predict(query(model, rows), model, rows)
    actual = query(model, stored_as(rows, "DOUBLE PRECISION"))
    assert actual["predicted"].notna().tolist() == (rows["cell"] == "2").tolist()


@pytest.mark.parametrize("cells", [["TRUE", "FALSE"], ["T", "F"], ["1", "0"]], ids=str)
def test_booleans_as_categories(query, cells):
    rows = table_with(cells)
    model = model_for(rows, categorical="cell")
    assert_as_predict(query(model, rows.assign(cell=rows["cell"] == cells[0])), model, rows)


@pytest.mark.parametrize("steps", [None, {"pca": 2}, {"missing": "median", "select": 3}], ids=str)
def test_booleans_as_numbers(query, steps):
    X = table_with([True, False])
    y = X.pop("y")
    model = discrim.LinearDiscriminant(preprocessing=steps).fit(X, y)
    close(query(model, X).iloc[:, 1:], model.predict_proba(X), 1e-9)


def test_white_space_unicode_forms_and_merged_labels(query):
    decomposed = unicodedata.normalize("NFD", "Crème Brûlée")
    rows = table_with(
        [
            *[
                "smoker",
                "smoker",
                "smoker.",
                "Smoker\u3000",
                "\u00a0ｓｍｏｋｅｒ\t",
                "smoker\u200b",
            ],
            *["crème brûlée", "crème brûlée", decomposed, "CRÈME\u3000 brûlée", "crème\tbrûlée;"],
            *["A型(1)", "A型(1)", "Ａ型（1）", "a型（１）。", "Ⅱ期", "ii期", "？", "待判", "n.d."],
        ]
    )
    model = model_for(rows, categorical="cell", label_case="merge", missing_values="N.D.")
    assert_as_predict(query(model, rows), model, rows)


def test_categories_that_differ_only_in_case_stay_apart(query):
    rows = table_with(["Aa", "aa ", "AA\u3000", "na", "b", "b.", "...", None])
    model = model_for(rows, categorical="cell", label_case="keep")
    assert_as_predict(query(model, rows), model, rows)
    unsure = rows[:4].assign(cell=["aA", "Ａa", "b;", "c"])
    assert query(model, unsure).isna().all(axis=None)


@pytest.mark.parametrize("sql_type", NUMERIC_TYPES)
def test_a_code_for_a_missing_number(query, sql_type):
    rows = table_with([999.9, 1.5, 2.25, 3, 4.75])
    model = model_for(rows, missing_values="999.9")
    assert_as_predict(query(model, stored_as(rows, sql_type)), model, rows)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.50", " 2\u3000", "３．５", "−1e-01", "+.5", "<0.4", "≤ 2", "n.d.", "N/A", "缺失", "－"],
        ["1,5", "0,125", "-2,25", "3"],
        ["45%", "12.5 %", "７％", "0"],
    ],
    ids=["points", "commas", "percentages"],
)
def test_numbers_stored_as_text(query, cells):
    rows = table_with(cells)
    model = model_for(rows, missing_values="n.d." if "n.d." in cells else None)
    assert not model._model.inputs.levels
    assert_as_predict(query(model, rows), model, rows)


@pytest.mark.parametrize(
    "cells",
    [["1.234", "987", "12.500", "-1.050", "40"], ["1.234", "2.500", "3.075"], ["<1.200", "2.500"]],
    ids=str,
)
def test_a_point_that_marked_thousands_is_not_read_as_a_decimal_point(query, cells, tmp_path):
    rows = table_with(cells)
    rows.to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    model = model_for(tmp_path / "rows.csv", decimal=",", numeric="cell")
    has_point = rows["cell"].str.contains(".", regex=False)
    assert query(model, rows)["predicted"].isna().tolist() == has_point.tolist()
    beyond_training = rows.assign(cell="9.999")
    assert query(model, beyond_training)["predicted"].isna().all()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.234", "5.678", "0.125", "850.125"],
        ["150.125", "2300.500", "0.125", "1.25", "1.2345"],
        ["1234.567", "5000000", "0.125"],
        ["1234,567", "5000000", "0,125"],
    ],
    ids=str,
)
def test_three_decimals_are_read_where_thousands_would_not_fit(query, cells):
    rows = table_with(cells)
    model = model_for(rows, numeric="cell")
    assert_as_predict(query(model, rows), model, rows)


def test_a_stored_number_is_never_in_doubt(query):
    rows = table_with([1.234, 2.125, 5000.0])
    model = model_for(rows, numeric="cell")
    assert_as_predict(query(model, stored_as(rows, "NUMERIC(12,3)")), model, rows)


def test_a_model_that_fills_nothing_gives_no_class_to_any_mark(query):
    rows = table_with(["1.5", "2.5", "4", "7.25", "N/A", "<0.1", ""])
    model = discrim.analyze(rows, "y", validate="none", missing_values="<0.1").model
    is_mark = rows["cell"].isin(["N/A", "<0.1", ""])
    assert query(model, rows)["predicted"].isna().tolist() == is_mark.tolist()


def test_no_text_stops_the_query_or_is_read_as_another_number(query):
    symbols = "10.,-+e%< "
    texts = [
        "".join(text) for size in range(1, 5) for text in itertools.product(symbols, repeat=size)
    ]
    texts += [
        "1,234",
        "1e999",
        "1e-999",
        "9" * 400,
        "0x10",
        "1_0",
        "inf",
        "(5)",
        "1.5e+1.0",
        "1e-+1",
    ]
    training = table_with(np.arange(N_ROWS) * 10.0)
    model = model_for(training, predictors="x0,x1,cell")
    rows = pd.DataFrame({"x0": 0.0, "x1": 0.0, "cell": texts})
    actual = query(model, rows)
    values, formats = numbers_of(pl.DataFrame({"cell": texts}), Notation())
    has_class = actual["predicted"].notna().to_numpy()
    is_text = CellFormat.TEXT.of(formats[:, 0])
    # The query lets any number of spaces stand beside a sign, where `predict` allows one.
    has_class = has_class & ~rows["cell"].str.contains("  ").to_numpy()
    assert rows["cell"][has_class & is_text].tolist() == []
    expected = model.predict_proba(rows.assign(cell=values[:, 0])[has_class])
    close(actual[has_class].iloc[:, 1:], expected, 1e-9)
    is_plain = rows["cell"].str.fullmatch(r" *[-+]?(\d{1,4}\.?\d{0,4}|\.\d+)(e[-+]?\d\d?)? *")
    assert actual["predicted"][is_plain].notna().all()


def test_a_wide_model_reads_plain_text_and_marks_in_sqlite(tmp_path):
    rows = blob_table(N_ROWS, 260).round(3).astype(str)
    rows.loc[::5, "x7"] = "n.d."
    model = model_for(rows, missing_values="n.d.")
    discrim.export(model, tmp_path / "rule.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database)
        actual = pd.read_sql((tmp_path / "rule.sql").read_text(encoding="utf-8"), database)
    assert_as_predict(actual, model, rows)


def test_headers_as_the_file_had_them(query, tmp_path):
    rows = blob_table(N_ROWS, 3).assign(id=range(N_ROWS))
    rows = rows.rename(columns={"x0": "x0 ", "x1": "身高\n(cm)", "id": " id"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for source in (rows, tmp_path / "rows.csv"):
        model = model_for(source)
        actual = query(model, rows, keep="id")
        assert actual["id"].tolist() == list(range(N_ROWS))
        assert_as_predict(actual, model, rows)


def test_the_names_and_types_of_duckdbs_own_import(tmp_path):
    rows = table_with(["yes", "no"]).rename(columns={"x0": " x0 "})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = model_for(tmp_path / "rows.csv", categorical="cell")
    discrim.export(model, tmp_path / "rule.sql")
    with duckdb.connect() as database:
        database.read_csv(tmp_path / "rows.csv").create("data")
        actual = database.execute((tmp_path / "rule.sql").read_text(encoding="utf-8")).df()
    assert_as_predict(actual, model, rows)


@pytest.mark.parametrize("labels", [["甲" * 18 + ending for ending in "一二三"], ["a", "A", "b"]])
def test_result_names_never_collide(database, tmp_path, labels):
    X = blob_table(N_ROWS, 2)
    y = X.pop("y").map(dict(zip(["c0", "c1", "c2"], labels, strict=True)))
    model = discrim.LinearDiscriminant().fit(X, y)
    with pytest.warns(discrim.DiscrimWarning, match="posterior_1_"):
        discrim.export(model, tmp_path / "rule.sql")
    sql = (tmp_path / "rule.sql").read_text(encoding="utf-8")
    actual = database(sql, X, "data")
    assert [name[:12] for name in actual.columns[1:]] == [f"posterior_{n}_" for n in (1, 2, 3)]
    close(actual.iloc[:, 1:], model.predict_proba(X), 1e-9)


@pytest.mark.parametrize("names", [["d", "D"], ["甲" * 21 + "一", "甲" * 21 + "二"]])
def test_a_column_is_never_taken_for_another(query, request, names):
    X = blob_table(N_ROWS, 2)
    y = X.pop("y")
    X.columns = names
    model = discrim.LinearDiscriminant().fit(X, y)
    is_postgresql = "postgresql" in request.node.name
    if is_postgresql == (names == ["d", "D"]):
        close(query(model, X).iloc[:, 1:], model.predict_proba(X), 1e-9)
    else:  # An import keeps the first name, and renames the second.
        assert query(model, X.rename(columns={names[1]: "other"})).isna().all(axis=None)
