"""Rows of totals and means are known by their numbers, and no case is ever taken for one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import blob_table

import discrim
from discrim.data.tables import summary_rows, text
from discrim.data.tables.reading import open_table
from discrim.request.layout import Layout

TABLE = blob_table(60).round(2).sort_values("y", ignore_index=True)
NUMBERS = TABLE.drop(columns="y")
NAMED = TABLE.assign(name=[f"s{row}" for row in range(60)])
KINDS = ["normal", "doses", "years", "ratings", "counts", "heavy tails"]
STATISTICS = ["sum", "mean", "std", "median", "min", "max", "count"]


def passed_over(source, **layout):
    table = open_table(source, Layout(**layout), ["y"])
    return [row for piece in table.pieces for row in sorted(piece.passed_over)]


def with_rows(table, *rows):
    return pd.concat([table, pd.DataFrame(list(rows))], ignore_index=True)


def ordinary_table(rng, kind):
    """Correlated columns of one kind, sorted or shuffled, with some rows left to classify."""
    n, width = rng.choice([12, 30, 100, 400]), rng.choice([1, 2, 3, 5, 10, 25])
    y = rng.integers(0, rng.integers(2, 5), n)
    z = rng.normal(size=(n, width)) + rng.uniform(0, 3) * rng.normal(size=(n, 1)) + y[:, None] / 2
    X = {
        "normal": lambda: (10 + z).round(rng.integers(0, 4)),
        "doses": lambda: rng.choice([0, 5, 10, 20, 40][: rng.integers(2, 6)], z.shape),
        "years": lambda: (2010 + 3 * z).round(),
        "ratings": lambda: (3 + z).round().clip(1, 5),
        "counts": lambda: rng.poisson(np.exp(z / 2 + rng.uniform(-2, 2))),
        "heavy tails": lambda: (z / rng.normal(size=z.shape)).round(3),
    }[kind]()
    order = [np.arange(n), np.argsort(y), np.argsort(X[:, 0])][rng.integers(3)]
    labels = np.array(list("ABCD"), object)[y[order]]
    if rng.random() < 0.7:
        labels[-rng.integers(1, 8) :] = None
    else:
        labels[rng.random(n) < 0.2] = None
    return pl.DataFrame(X[order].astype(float)).with_columns(y=pl.Series(list(labels), dtype=str))


@pytest.mark.parametrize("kind", KINDS)
def test_no_row_of_an_ordinary_table_is_lost(kind):
    rng = np.random.default_rng(0)
    assert not any(passed_over(ordinary_table(rng, kind)) for _ in range(40))


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("title", [{}, {"y": "Ergebnis"}, {"name": "Ergebnis"}])
def test_a_statistic_is_found_whatever_it_is_called(statistic, title):
    row = {**NUMBERS.agg(statistic).round(3), **title}
    assert passed_over(with_rows(NAMED, row)) == [60]


def test_several_statistics_and_those_of_each_class():
    described = NUMBERS.describe().round(3).to_dict("records")
    assert passed_over(with_rows(TABLE, *described)) == list(range(60, 68))
    by_class = TABLE.groupby("y").mean().round(2).to_dict("records")
    assert passed_over(with_rows(TABLE, *by_class)) == [60, 61, 62]
    unknown = {"x0": 1.0, "x1": 0.21, "x2": 0.33, "x3": -1.2}
    assert passed_over(with_rows(TABLE, dict(NUMBERS.mean()), *[unknown] * 20)) == [60]


def test_a_name_alone_drops_nothing():
    values = {"x0": 1.0, "x1": 0.21, "x2": 0.33, "x3": -1.2}
    for title in ({"name": "Sum"}, {"name": "Average", "y": "c2"}, {"y": "Total"}):
        assert not passed_over(with_rows(NAMED, values | title))


def test_a_case_may_equal_the_mean():
    mean = dict(NUMBERS.mean().round(2))
    assert not passed_over(with_rows(TABLE, mean | {"y": "c2"}))
    assert not passed_over(with_rows(NAMED, mean | {"name": "unknown1"}))
    assert not passed_over(with_rows(TABLE.assign(no=range(60)), mean | {"no": 60}))
    assert passed_over(with_rows(NAMED, mean | {"name": "Mean"})) == [60]
    design = pd.DataFrame(10 + 20 * np.indices([2] * 6).reshape(6, -1).T).add_prefix("x")
    assert not passed_over(with_rows(design.assign(y=list("ab") * 32), dict(design.mean())))


@pytest.mark.parametrize("held_cells", [100, 10**6])
def test_the_totals_of_a_file_in_many_pieces(held_cells, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 500)
    monkeypatch.setattr(summary_rows, "_MOST_HELD_CELLS", held_cells)
    rows = NUMBERS.agg(["sum", "std"]).round(3).to_dict("records")
    with_rows(TABLE, *rows).to_csv(tmp_path / "a.csv", index=False)
    report = discrim.analyze(tmp_path / "a.csv", "y").text()
    assert "row 62, row 63." in " ".join(report.split())


@pytest.mark.parametrize("columns", [["y", "x0", "x1"], ["y", "colour"]])
def test_a_footnote_in_the_class_column_is_no_class(columns, tmp_path):
    table = TABLE.assign(colour=["red", "blue", "blue"] * 20)[columns]
    with_rows(table, {"y": "c2"}, {"y": "Unpublished"}).to_csv(tmp_path / "a.csv", index=False)
    result = discrim.analyze(tmp_path / "a.csv", "y", predictors=columns[1:])
    assert result.model.classes_.tolist() == ["c0", "c1", "c2"]
    assert "not a sample: row 63." in " ".join(map(str, result.notices))


@pytest.mark.parametrize("column", ["name", "y"])
def test_a_mean_under_each_class_is_found_whatever_its_title(column):
    blocks = [
        with_rows(block, {**block[NUMBERS.columns].mean().round(2), column: "Mittel"})
        for _, block in NAMED.groupby("y")
    ]
    table = pd.concat(blocks, ignore_index=True)
    assert passed_over(table) == np.flatnonzero(table[column] == "Mittel").tolist()
