"""Each engine runs a model's export on a pandas table, and gives a pandas table of results."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import discrim


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def creation(rows, table):
    """Each column has the SQL type that `rows.attrs` gives it, or else one for its dtype."""
    types = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}
    columns = [
        f"{quote(name)} {rows.attrs.get(name) or types.get(kind.kind, 'TEXT')}"
        for name, kind in rows.dtypes.items()
    ]
    return f"CREATE TEMPORARY TABLE {quote(table)} ({', '.join(columns)})"


def in_sqlite(sql, rows, table):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(creation(rows, table))
        marks, cells = ", ".join("?" * rows.shape[1]), rows.astype(object).values.tolist()
        database.executemany(f"INSERT INTO {quote(table)} VALUES ({marks})", cells)
        return pd.read_sql(sql, database)


def in_duckdb(sql, rows, table):
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(creation(rows, table))
        database.register("given", rows)
        database.execute(f"INSERT INTO {quote(table)} SELECT * FROM given")
        return database.execute(sql).df()


@pytest.fixture(scope="session")
def postgresql():
    """A server of the tests' own, on a socket in a private folder."""
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = shutil.which("initdb") or next(debian, None)
    if not initdb or os.name == "nt":
        assert not os.environ.get("DISCRIM_NEEDS_POSTGRESQL"), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    programs, user = Path(initdb).resolve().parent, "nobody" if os.geteuid() == 0 else None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment |= {"PGCLIENTENCODING": "UTF8", "LC_ALL": "C"}

    def call(program, *arguments, script=""):
        command = [programs / program, *arguments]
        options = {"user": user, "cwd": folder, "env": environment, "encoding": "utf-8"}
        done = subprocess.run(command, input=script, capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(sql, rows, table):
        cells = rows.to_csv(index=False, header=False)
        script = f"{creation(rows, table)};\nCOPY {quote(table)} FROM STDIN CSV;\n{cells}\\.\n{sql}"
        options = ["-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1"]
        text = call("psql", *options, "-h", folder, "-U", "tests", "postgres", script=script)
        return pd.read_csv(io.StringIO(text), float_precision="round_trip")

    # pytest's own folders are closed to other users, and too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        if user:  # PostgreSQL will not run as root.
            shutil.chown(folder, user)
        call("initdb", "-D", "db", "-U", "tests", "-A", "trust", "-E", "UTF8", "-N")
        settings = f"-c listen_addresses='' -c fsync=off -k {folder}"
        call("pg_ctl", "-D", "db", "-l", "log", "-o", settings, "-w", "start")
        try:
            yield run
        finally:
            call("pg_ctl", "-D", "db", "-m", "immediate", "stop")


def engine(request):
    local = {"sqlite": in_sqlite, "duckdb": in_duckdb}
    return local.get(request.param) or request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    return engine(request)


def in_onnxruntime(path, rows):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    metadata = session.get_modelmeta().custom_metadata_map
    is_single = session.get_outputs()[1].type == "tensor(float)"
    numbers = rows[json.loads(metadata["X"])].to_numpy(np.float32 if is_single else np.float64)
    categories = rows[json.loads(metadata["categories"])].fillna("").astype(str).to_numpy(object)
    arrays = {"X": numbers, "categories": categories}
    inputs = {declared.name: arrays[declared.name] for declared in session.get_inputs()}
    labels, measures = session.run(None, inputs)
    prefix = {"probabilities": "posterior", "distances": "distance"}[session.get_outputs()[1].name]
    classes = json.loads(metadata["classes"])
    results = pd.DataFrame(measures, columns=classes).add_prefix(f"{prefix}_")
    has_no_class = labels.astype(str) == metadata["no_class"]
    results.insert(0, "predicted", pd.Series(labels).mask(has_no_class))
    return results


@pytest.fixture
def onnx_runtime():
    return in_onnxruntime


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "onnxruntime"])
def exported(request, tmp_path):
    """exported(model, rows), in each engine in turn."""

    def run(model, rows):
        if request.param == "onnxruntime":
            discrim.export(model, tmp_path / "rule.onnx")
            return in_onnxruntime(str(tmp_path / "rule.onnx"), rows)
        discrim.export(model, tmp_path / "rule.sql")
        return engine(request)((tmp_path / "rule.sql").read_text(encoding="utf-8"), rows, "data")

    return run
