"""A script that fits once and predicts once, in a fresh process, against scikit-learn.

Run as a program, this is that script: first_call.py MODULE CLASS SOLVER FOLDER. It imports nothing
but NumPy before it starts its clock.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

METHOD = """\
Each time is that of one `fit` and one `predict` on the same rows, in a new process with an empty
compiler cache, and is the best of three such processes. The clock starts once the estimator's class
is imported, except in the rows that count the imports too."""
CASES = [
    ("Linear", 50_000, 30, 3, np.float64),
    ("Linear", 200_000, 20, 5, np.float64),
    ("Linear", 1_000_000, 20, 3, np.float64),
    ("Linear", 100_000, 384, 10, np.float32),
    ("Quadratic", 50_000, 30, 3, np.float64),
    ("Quadratic", 500_000, 20, 5, np.float64),
]
# These take a few milliseconds on both sides, and are left out of the mean.
SMALL_CASES = [("Linear", 150, 4, 3, np.float64), ("Linear", 20_000, 20, 3, np.float64)]
SOLVERS = {"Linear": ["lsqr", "eigen"], "Quadratic": ["eigen", "svd"]}
RUNS = 3


def script(module, name, solver, folder):
    """Print the seconds without and with the imports, and the first rows' classes."""
    X = np.load(Path(folder, "X.npy"))
    y = np.load(Path(folder, "y.npy"))
    before_imports = time.perf_counter()
    estimator = getattr(importlib.import_module(module), name)
    start = time.perf_counter()
    model = estimator(solver=solver) if solver else estimator()
    predicted = model.fit(X, y).predict(X)
    stop = time.perf_counter()
    print(json.dumps([stop - start, stop - before_imports, predicted[:5000].tolist()]))


def in_fresh_process(module, name, solver, folder):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, module, name, solver, folder]
        output = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    return json.loads(output)


def timed(rule, rows, columns, count, dtype):
    """Our seconds and the peer's, of shape (2, 2): first without the imports, then with them."""
    from measuring import agreeing, classes

    X, y = classes(rows, columns, count)
    ours = []
    peers = []
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X.astype(dtype))
        np.save(Path(folder, "y.npy"), y)
        for _ in range(RUNS):
            *seconds, answers = in_fresh_process("discrim", f"{rule}Discriminant", "", folder)
            ours.append(seconds)
            for solver in SOLVERS[rule]:
                *seconds, peer_answers = in_fresh_process(
                    "sklearn.discriminant_analysis", f"{rule}DiscriminantAnalysis", solver, folder
                )
                agreeing(answers, peer_answers, 0.99)
                peers.append(seconds)
    return np.column_stack([np.min(ours, axis=0), np.min(peers, axis=0)])


def name_of(rule, rows, columns, count, dtype):
    return f"{rule.lower()}, {rows:,} × {columns}, {count} classes, {dtype.__name__}"


def first_call():
    """The first fit and prediction in a process"""
    from measuring import geometric_mean, versus

    yield METHOD
    found = {name_of(*case): timed(*case) for case in CASES}
    for name, (without_imports, _) in found.items():
        yield versus(name, *without_imports, 2)
    yield geometric_mean("geometric mean", [peer / ours for (ours, peer), _ in found.values()], 4)
    for case in SMALL_CASES:
        without_imports, _ = timed(*case)
        yield versus(name_of(*case), *without_imports)
    for name, (_, with_imports) in found.items():
        yield versus(f"with the imports: {name}", *with_imports)


if __name__ == "__main__":
    script(*sys.argv[1:])
