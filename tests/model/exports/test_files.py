"""The command, names in SQL, and what is refused."""

import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from support import EXAMPLES, blob_table, blobs, close

import discrim
from discrim.api.model_files import model_of
from discrim.model.exports.file import write_export


@pytest.fixture
def model():
    rows = blob_table(60, 2)
    return discrim.LinearDiscriminant().fit(rows.drop(columns="y"), rows["y"])


def sql_of(model, folder, **options):
    discrim.export(model, folder / "rule.sql", **options)
    return (folder / "rule.sql").read_text(encoding="utf-8")


def test_names_stay_text(database, tmp_path):
    rows, table = blob_table(90, 3), '表 "1"; --'
    classes = {"c0": "it's \\", "c1": '甲 "类"', "c2": "{0} :x ?"}
    rows["y"] = rows["y"].map(classes)
    rows["地区'"] = np.resize(["O'Neil", "北 京", '"; --'], len(rows))
    rows = rows.rename(columns={"x0": 'a "b" c', "x1": "select", "x2": "v1"})
    model = discrim.analyze(rows, target="y", categorical="地区'").model
    rows = rows.drop(columns="y").assign(t=np.arange(len(rows)))
    actual = database(sql_of(model, tmp_path, table=table, keep=["t", "地区'"]), rows, table)
    assert list(actual) == ["t", "地区'", "predicted", *(f"posterior_{c}" for c in model.classes_)]
    assert actual[["t", "地区'"]].values.tolist() == rows[["t", "地区'"]].values.tolist()
    assert actual["predicted"].tolist() == model.predict(rows.drop(columns="t")).tolist()


def test_the_query_can_be_part_of_another_and_takes_integers(database, model, tmp_path):
    rows = pd.DataFrame({"x0": np.arange(-5, 5), "x1": 1})
    actual = database(f"SELECT * FROM ({sql_of(model, tmp_path)}) AS scored", rows, "data")
    close(actual.iloc[:, 1:], model.predict_proba(rows), 1e-9)


def test_postgresql_does_not_compile_a_long_query(postgresql, tmp_path):
    rows = blob_table(600, 4)
    model = discrim.analyze(rows, target="y", transform="ranks", validate="none").model
    # At this price for an operator, the table costs as much as one of millions of rows.
    sql = f"SET cpu_operator_cost = 10; EXPLAIN {sql_of(model, tmp_path)}"
    assert "JIT" not in "".join(postgresql(sql, rows, "data")["QUERY PLAN"])


def test_sqlite_takes_no_text_for_a_number_and_no_name_for_a_text(model, tmp_path):
    database, sql = sqlite3.connect(":memory:"), sql_of(model, tmp_path)
    database.execute("CREATE TABLE data (x0 TEXT, x1 TEXT)")
    database.executemany("INSERT INTO data VALUES (?, '1')", [("1.5",), ("",), ("n/a",), ("3 kg",)])
    number, *others = database.execute(sql).fetchall()
    close(number[1:], model.predict_proba(pd.DataFrame({"x0": [1.5], "x1": 1}))[0], 1e-9)
    assert others == [(None,) * 4] * 3
    database.execute("ALTER TABLE data DROP COLUMN x1")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(sql)
    database.close()


def test_the_command_writes_what_the_library_does(cli):
    cli("analyze", EXAMPLES / "iris.csv", "--target", "species", "--save", "iris.json")
    assert "rule.sql" in cli(
        "export", "iris.json", "--out", "rule.sql", "--table", "t", "--keep", "k"
    )
    written = Path("rule.sql").read_text(encoding="utf-8")
    assert written == sql_of(discrim.load("iris.json"), Path(), table="t", keep="k")
    assert "已写入" in cli("export", "iris.json", "--out", "rule.onnx", "--lang", "zh")
    session = onnxruntime.InferenceSession("rule.onnx")
    assert [(each.name, each.shape) for each in session.get_inputs()] == [("X", ["rows", 4])]
    assert [each.name for each in session.get_outputs()] == ["label", "probabilities"]
    assert session.run(None, {"X": np.array([[5.1, 3.5, 1.4, 0.2]])})[0].tolist() == ["setosa"]
    assert session.run(None, {"X": np.empty((0, 4))})[1].shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--out rule.sql"),
        (["--out", "a.sql", "--out", "b.sql"], "one file"),
        (["--out", "a.txt"], ".sql, .onnx"),
        (["--out", "a.onnx", "--table", "t"], "--table is for SQL only"),
        (["--out", "a.onnx", "--keep", "k"], "--keep is for SQL only"),
        (["--out", "a.sql", "--precision", "double"], "--precision is for ONNX only"),
        (["--out", "a.onnx", "--precision", "half"], "single, double"),
        (["--out", "a.sql", "--table", ""], "is empty"),
        (["--out", "a.sql", "--keep", "predicted"], "two columns named predicted"),
    ],
)
def test_refused_options(cli, model, arguments, words):
    discrim.save(model, "model.json")
    assert words in cli("export", "model.json", *arguments, status=2)
    assert [path.name for path in Path().iterdir()] == ["model.json"]


@pytest.mark.parametrize("suffix", ["sql", "onnx"])
def test_other_methods_are_refused_by_name(tmp_path, suffix):
    X, y = blobs()
    kinds = {"density": discrim.DensityDiscriminant, "kernel": discrim.KernelFisherDiscriminant}
    for name, kind in kinds.items():
        with pytest.raises(discrim.DiscrimError, match=f"of the {name}.* cannot be exported"):
            discrim.export(kind().fit(X, y), tmp_path / f"rule.{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_pipeline_is_shown_the_way(model, tmp_path):
    with pytest.raises(discrim.DiscrimError, match="preprocessing"):
        discrim.export(make_pipeline(model), tmp_path / "rule.sql")


def test_the_identifier_is_kept_unless_told_otherwise(database, model, tmp_path):
    rows = blob_table(60, 2).assign(sample_id=[f"S{number}" for number in range(60)])
    with_identifier = model_of(discrim.analyze(rows, "y", validate="none").model)
    path = tmp_path / "rule.sql"
    for keep, first_column in [(None, "sample_id"), ([], "predicted"), (["y"], "y")]:
        write_export(with_identifier, path, keep=keep)
        assert database(path.read_text(encoding="utf-8"), rows, "data").columns[0] == first_column
    assert "sql_keeps_nothing" in repr(write_export(model_of(model), path))


def test_the_command_knows_the_identifier_and_the_headers(cli, database):
    rows = blob_table(60, 2).rename(columns={"x0": "x0 "}).assign(id=range(60))
    rows.to_csv("rows.csv", index=False)
    cli("analyze", "rows.csv", "--target", "y", "--save", "model.json")
    assert "passes on the column id" in cli("export", "model.json", "--out", "rule.sql")
    actual = database(Path("rule.sql").read_text(encoding="utf-8"), rows, "data")
    assert actual["id"].tolist() == rows["id"].tolist()
    assert actual["predicted"].notna().all()
    cli("export", "model.json", "--out", "rule.sql", "--keep=")
    assert '"id"' not in Path("rule.sql").read_text(encoding="utf-8")


def test_it_says_what_the_export_cannot_do(tmp_path):
    X, y = blobs(30, 1700)
    with pytest.warns(discrim.DiscrimWarning, match=r"will not run in PostgreSQL, because"):
        sql_of(discrim.LinearDiscriminant().fit(X, y), tmp_path)
    model = discrim.LinearDiscriminant(preprocessing={"missing": "estimate"}).fit(X[:, :3], y)
    with pytest.warns(discrim.DiscrimWarning, match="not classify a sample that has a missing"):
        sql_of(model, tmp_path)


def test_sql_needs_neither_onnx_nor_scikit_learn(model, tmp_path):
    discrim.save(model, tmp_path / "model.json")
    script = "import sys; sys.modules.update(onnx=None, sklearn=None)\n"
    script += "from discrim.cli.main import main; main()"
    command = [sys.executable, "-c", script, "export", tmp_path / "model.json", "--out"]
    sql, graph = (
        subprocess.run([*command, tmp_path / name], capture_output=True, text=True)
        for name in ("rule.sql", "rule.onnx")
    )
    assert (sql.returncode, graph.returncode) == (0, 2)
    assert (tmp_path / "rule.sql").exists()
    assert 'pip install ".[onnx]"' in graph.stderr
