"""Timing, peak memory, synthetic data, and the rows of the results table."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil

EXAMPLES = Path(__file__).parent.parent / "examples"
# An installed package has its bytecode, so whole processes are timed with it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
DISCRIM = [sys.executable, "-m", "discrim"]


@dataclass(frozen=True)
class Row:
    """A ratio is the peer's time over ours. `met` is None where there is no target."""

    case: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×" if ratio < 2 else f"{ratio:.1f}×"


def versus(case, ours, peer, least=None):
    target, met = (f"{least:,.4g}×", peer / ours >= least) if least else ("", None)
    return Row(case, duration(ours), duration(peer), times(peer / ours), target, met)


def geometric_mean(case, ratios, least):
    mean = np.exp(np.mean(np.log(ratios)))
    return Row(case, "", "", times(mean), f"{least}×", mean >= least)


def agreeing(ours, theirs, least=0.999):
    """A ratio means nothing unless both sides give the same answers."""
    share = np.mean(np.asarray(ours) == np.asarray(theirs))
    if share < least:
        raise AssertionError(f"only {share:.1%} of the answers agree with the peer's")


def within(case, value, most, show=duration):
    return Row(case, show(value), target=f"≤ {show(most)}", met=value <= most)


def megabytes(size):
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.2f} MB"


def best(work, budget=0.6, least=3):
    """The quickest of at least `least` runs, or of one if it takes over three seconds."""
    # BLAS threads spin for a while after a call, and would slow whoever is timed next.
    time.sleep(0.15)
    found = []
    while not found or (min(found) < 3 and (len(found) < least or sum(found) < budget)):
        start = time.perf_counter()
        work()
        found.append(time.perf_counter() - start)
    return min(found)


def process(command):
    """The seconds and the peak resident bytes of a whole process."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as errors:
        child = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        while child.poll() is None:
            try:
                peak = max(peak, child.memory_info().rss)
            except psutil.Error:
                break
            time.sleep(0.005)
        if child.wait():
            errors.seek(0)
            raise RuntimeError(errors.read().decode())
    return time.perf_counter() - start, peak


def measured(code):
    prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); "
    prelude += "import discrim; from measuring import classes; "
    return process([sys.executable, "-c", prelude + code])


def best_process(command, runs=5):
    return min(process(command)[0] for _ in range(runs))


def classes(rows, columns, count, seed=0):
    """Overlapping normal classes in random order, with columns of unequal origin and spread."""
    shape, rng = np.random.default_rng(columns), np.random.default_rng(seed)
    means = shape.normal(size=(count, columns)) * 2 / np.sqrt(columns)
    y = rng.integers(0, count, rows)
    X = rng.standard_normal((rows, columns))
    X += means[y]
    X += 0.5 * rng.standard_normal((rows, 1))
    X *= shape.uniform(0.5, 5, columns)
    X += shape.uniform(-10, 10, columns)
    return X, y


def table(rows, columns, count, seed=0):
    X, y = classes(rows, columns, count, seed)
    return pl.DataFrame(X, orient="row").with_columns(y="class " + pl.Series(y).cast(pl.String))
