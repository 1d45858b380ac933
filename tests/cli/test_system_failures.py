"""What the operating system refuses ends in one message."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import EXAMPLES, read_json

ANALYZE = ("analyze", EXAMPLES / "iris.csv", "--target", "Species")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's files and fork")


def test_a_read_only_file_is_not_replaced(cli):
    path = Path("a.json")
    path.write_text("kept")
    path.chmod(0o444)
    assert "read-only" in cli(*ANALYZE, "--out", path, status=2)
    assert path.read_text() == "kept"


@linux
def test_paths_that_cannot_be_written(cli):
    Path("loop.json").symlink_to("loop.json")
    for name in ("loop.json", "a" * 300 + ".json"):
        assert "could not be written" in cli(*ANALYZE, "--out", name, status=2)


@linux
def test_a_name_that_is_not_utf8(cli):
    name = os.fsdecode(b"\xff.csv")
    Path(name).write_bytes(ANALYZE[1].read_bytes())
    cli("analyze", name, "--target", "Species", "--out", "a.json", "--out", "a.html")
    assert "?.csv" in read_json("a.json")["tables"]["settings"][0]["command"]
    pd.read_csv(ANALYZE[1]).to_parquet("a.parquet")
    cli("analyze", Path("a.parquet").rename(os.fsdecode(b"\xff.parquet")), "--target", "Species")


@linux
def test_standard_output_on_a_full_disk():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "discrim", *map(str, ANALYZE)]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2
    assert ended.stderr.count("\n") == 1
    assert "free space" in ended.stderr


@linux
def test_a_forked_child_is_refused():
    script = (
        "import discrim, os, sys; run = lambda: discrim.analyze(sys.argv[1], 'Species'); run(); "
        "os.wait() if os.fork() else run()"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script, ANALYZE[1]], capture_output=True, text=True, timeout=60
    )
    assert "spawn" in ended.stderr


FORKED_CALLS = """
import discrim, os, signal, sys, pandas as pd
table = pd.read_csv(sys.argv[1]).assign(k=list("abc") * 50)
X, y = table.drop(columns="Species"), table["Species"]
result = discrim.analyze(table, "Species", categorical="k")
model = result.model
if os.fork():
    os.wait()
    sys.exit()
signal.alarm(30)
for call in (
    lambda: result.save("a.json"),
    lambda: result.save("a.html"),
    lambda: result.save_predictions("a.csv"),
    result.text,
    result.figures,
    lambda: result.tables,
    lambda: model.predict(X),
    lambda: discrim.AutoDiscriminant().fit(X, y),
):
    try:
        call()
    except discrim.DiscrimError as error:
        print(error, flush=True)
"""


@linux
def test_every_way_into_polars_is_refused_after_a_fork(tmp_path):
    command = [sys.executable, "-c", FORKED_CALLS, ANALYZE[1]]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=90, cwd=tmp_path)
    assert ended.stdout.count("spawn") == 8, ended.stderr


def test_a_repeated_option_is_refused_unless_it_is_meant_to_repeat(cli):
    assert "--method was given more than once (linear, fisher)" in cli(
        *ANALYZE, "--method", "linear", "--method", "fisher", status=2
    )
    assert "--save" in cli(*ANALYZE, "--save", "a.json", "--save", "b.json", status=2)
    cli(*ANALYZE, "--out", "a.json", "--out", "b.json")


def test_a_value_may_begin_with_a_minus_sign_but_not_be_left_out(cli):
    assert "-99" in cli(*ANALYZE, "--missing-values=-9", "--missing-values", "-99")
    assert "needs a value" in cli(*ANALYZE, "--method", status=2)
