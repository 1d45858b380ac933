"""The command line as whole processes, and the web page in Chromium."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from measuring import (
    DISCRIM,
    EXAMPLES,
    Row,
    best_process,
    duration,
    megabytes,
    process,
    table,
    versus,
    within,
)

PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
data = pd.read_csv(sys.argv[1], engine="pyarrow")
X, y = data.drop(columns=sys.argv[2]), data[sys.argv[2]]
codes, labels = pd.factorize(y)
predicted = labels[LinearDiscriminantAnalysis(solver="lsqr").fit(X, codes).predict(X)]
print(confusion_matrix(y, predicted) if len(y) < 1000 else len(predicted))
"""
# With it, the script also writes the table and each row's class. Arrow's writer is several times as
# fast as pandas's.
WRITING_CLASSES = """
import pyarrow.csv
pyarrow.csv.write_csv(pyarrow.table(data.assign(predicted=predicted)), sys.argv[3])
"""
SAVING_MODEL = """
import pickle
model = LinearDiscriminantAnalysis(solver="eigen").fit(X, codes)
with open(sys.argv[3], "wb") as stream:
    pickle.dump((model, labels), stream)
"""
# The job of `predict`, as far as scikit-learn goes: it has no typicality, confidence or sets.
PREDICTING_SCRIPT = """
import pickle, sys
import pandas as pd, pyarrow
with open(sys.argv[1], "rb") as stream:
    model, labels = pickle.load(stream)
data = pd.read_csv(sys.argv[2], engine="pyarrow")
X = data[model.feature_names_in_]
posteriors = model.predict_proba(X)
data["predicted"] = labels[posteriors.argmax(axis=1)]
data[[f"posterior_{label}" for label in labels]] = posteriors
scores = model.transform(X)
data[[f"score_{axis + 1}" for axis in range(scores.shape[1])]] = scores
if sys.argv[3].endswith(".csv"):
    import pyarrow.csv
    pyarrow.csv.write_csv(pyarrow.table(data), sys.argv[3])
elif sys.argv[3].endswith(".parquet"):
    data.to_parquet(sys.argv[3])
else:
    data.to_excel(sys.argv[3], index=False, engine="xlsxwriter")
"""


def command_line():
    """The command line, against a pandas and scikit-learn script that reads, fits and predicts"""
    yield within("`discrim --help`", best_process([*DISCRIM, "--help"]), 0.2)
    iris = [*DISCRIM, "analyze", EXAMPLES / "iris.csv", "--target", "Species"]
    peer = best_process([sys.executable, "-c", PEER_SCRIPT, EXAMPLES / "iris.csv", "Species"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield versus("iris in the terminal", best_process(iris), peer, 1)
        for suffix, least in (("html", 0.5), ("docx", None), ("xlsx", None)):
            yield versus(
                f"iris with the .{suffix} report",
                best_process([*iris, "--out", folder / f"a.{suffix}"], 3),
                peer,
                least,
            )
        sonar = [EXAMPLES / "sonar.csv", "--target", "Class"]
        pair = (best_process([*DISCRIM, command, *sonar], 3) for command in ("compare", "analyze"))
        yield versus("`compare` on sonar, against our own `analyze`", *pair, 1 / 3)

        yield Row(
            "`analyze --method auto` on sonar",
            duration(best_process([*DISCRIM, "analyze", *sonar, "--method", "auto"], 2)),
        )
        process([*iris, "--save", folder / "iris.json"])
        exporting = [*DISCRIM, "export", folder / "iris.json", "--out", folder / "iris.sql"]
        yield Row("`export` of the iris rule as SQL", duration(best_process(exporting, 2)))

        table(2_000_000, 20, 4).write_csv(folder / "large.csv", float_precision=5)
        analyze = [*DISCRIM, "analyze", folder / "large.csv", "--target", "y"]
        peer = best_process([sys.executable, "-c", PEER_SCRIPT, folder / "large.csv", "y"], 2)
        yield versus("`analyze` on a 2,000,000 × 20 CSV", best_process(analyze, 3), peer, 2)
        process([*analyze, "--out", folder / "large.html", "--save", folder / "model.json"])
        yield within("its HTML report", (folder / "large.html").stat().st_size, 5e6, megabytes)
        yield from predictions_files(folder, folder / "large.csv", folder / "model.json")


def predictions_files(folder, large, model):
    """Yield the rows for `predict`, given the large table and our model of it."""
    python = [sys.executable, "-c"]
    peer_model = folder / "model.pickle"
    process([*python, PEER_SCRIPT + SAVING_MODEL, large, "y", peer_model])

    def seconds(command, name, runs=2):
        """The best time to write a new file. Replacing one would add the time to free it."""
        found = []
        for _ in range(runs):
            found.append(process([*command, folder / name])[0])
            (folder / name).unlink()
        return min(found)

    def ours(data, name):
        return seconds([*DISCRIM, "predict", model, data, "--predictions"], name)

    def peer(data, name):
        return seconds([*python, PREDICTING_SCRIPT, peer_model, data], name)

    as_csv = ours(large, "out.csv")
    yield versus(
        "`predict` on it with a predictions file, against the script writing only the class",
        as_csv,
        seconds([*python, PEER_SCRIPT + WRITING_CLASSES, large, "y"], "out.csv"),
        2,
    )
    yield versus(
        "the same, against a script that loads its model and also writes posteriors and scores",
        as_csv,
        peer(large, "out.csv"),
        2,
    )
    yield versus("the same, as Parquet", ours(large, "out.parquet"), peer(large, "out.parquet"))
    for rows, name in ((20_000, "out.xlsx"), (150, "out.csv")):
        data = folder / f"{rows}.csv"
        table(rows, 20, 4, seed=1).write_csv(data, float_precision=5)
        case = f"the same, for {rows:,} rows as {Path(name).suffix}"
        yield versus(case, ours(data, name), peer(data, name))


def page():
    """The web page, from the click until the result is on screen"""
    if not (chromium := shutil.which("chromium")):
        yield Row("the page", "skipped: no Chromium")
        return
    from playwright.sync_api import sync_playwright

    server = psutil.Popen(
        [*DISCRIM, "serve", "--no-browser", "--port", "0"], stdout=subprocess.PIPE
    )
    try:
        address = re.search(rb"http://[\d.:]+/", server.stdout.readline())[0].decode()
        with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
            table(100_000, 20, 4).write_csv(Path(scratch, "data.csv"), float_precision=5)
            tab = playwright.chromium.launch(executable_path=chromium).new_page()

            def timed(action, selector):
                start = time.perf_counter()
                action()
                tab.wait_for_function(
                    "s => document.querySelector(s)?.checkVisibility()", arg=selector
                )
                return time.perf_counter() - start

            tab.goto(address)
            timed(lambda: tab.click("[data-example=wine]"), "#class-counts li")
            time.sleep(1)
            yield within(
                "the wine report, first of the server's life",
                timed(lambda: tab.click("#analyze"), "#report img"),
                1.5,
            )
            tab.goto(address)
            yield within(
                "preview of a 100,000 × 20 CSV, with its upload",
                timed(
                    lambda: tab.set_input_files("#file", Path(scratch, "data.csv")), "#preview td"
                ),
                1,
            )
            timed(lambda: tab.select_option("#target", "y"), "#class-counts li")
            yield within("its analysis", timed(lambda: tab.click("#analyze"), "#report img"), 3)

            file, sizes = tab.request.post(f"{address}api/examples/wine").json()["key"], []
            for seed in range(200):
                asked = {
                    "kind": "analyze",
                    "files": {"data": file},
                    "options": {"target": "class", "seed": seed},
                }
                order = tab.request.post(f"{address}api/orders", data=asked).json()["order"]
                while not tab.request.post(
                    f"{address}api/orders/{order}/{'json' if seed % 5 else 'view'}"
                ).json()["file"]:
                    pass
                sizes.append(server.memory_info().rss)
            yield Row(
                "the server's memory after 50 and after 200 analyses",
                f"{megabytes(sizes[49])}, {megabytes(sizes[-1])}",
            )
    finally:
        server.terminate()
