"""Both kinds of error in reading columns and cells, by seeded simulation, and the checks' cost."""

import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import polars as pl
from measuring import Row, table, within

import discrim

# A column changes the result if the accuracy with it is higher by this much.
CHANGE = 0.1


def share(value):
    return f"{value:.1%}"


def _levels(rng, n, levels):
    """A design: each level equally often, as nearly as n allows."""
    return rng.permutation(np.resize(levels, n))


# Real measurements, with names that they go by, from a generator and a number of rows.
MEASUREMENTS = {
    "dose": lambda rng, n: _levels(rng, n, np.arange(1, 7)),
    "dose_mg": lambda rng, n: _levels(rng, n, np.arange(0, 200, 10)),
    "concentration": lambda rng, n: _levels(rng, n, [0, 1, 10, 100, 1000]),
    "year": lambda rng, n: rng.permutation(1800 + np.arange(n)),
    "birth_year": lambda rng, n: rng.integers(1950, 2005, n),
    "depth": lambda rng, n: rng.permutation(1000 + 2 * np.arange(n)),
    "age": lambda rng, n: rng.integers(18, 80, n),
    "rating": lambda rng, n: rng.integers(1, 6, n),
    "agreement": lambda rng, n: rng.integers(-3, 4, n),
    "number": lambda rng, n: rng.poisson(3, n),
    "visits": lambda rng, n: rng.negative_binomial(1, 0.2, n),
    "income": lambda rng, n: rng.lognormal(10, 1, n).round(),
    "rainfall": lambda rng, n: (rng.exponential(20, n) * (rng.random(n) < 0.5)).round(1),
    "return": lambda rng, n: rng.standard_t(2, n).round(1),
    "grams": lambda rng, n: rng.normal(3000, 500, n).round(),
    "NO": lambda rng, n: rng.normal(600, 150, n).round(),
    "ID_mm": lambda rng, n: rng.normal(25, 2, n).round(2),
    "信号": lambda rng, n: rng.normal(1200, 300, n).round(),
    "鞋号": lambda rng, n: rng.normal(40, 2.5, n).round(),
}

# Numbers that rise as the rows are entered.
IDENTIFIERS = {
    "from 1": lambda rng, n: 1 + np.arange(n),
    "from 1001": lambda rng, n: 1001 + np.arange(n),
    "in tens": lambda rng, n: 10 * (1 + np.arange(n)),
    "with some deleted": lambda rng, n: rng.geometric(0.8, n).cumsum(),
    "sparse": lambda rng, n: 1000 + rng.geometric(0.02, n).cumsum(),
    "in pairs": lambda rng, n: 1 + np.arange(n) // 2,
    "Unix time": lambda rng, n: 1.7e9 + rng.exponential(300, n).cumsum().round(),
}
IDENTIFIER_NAMES = ("ID", "No", "PatientNo", "序号", "住院号", "k", "V1", "entry")
SIZES = (40, 60, 120, 240)


def _noise(rng, y):
    """Three measurements, of which the first separates the classes a little, or not at all."""
    X = rng.normal(size=(len(y), 3))
    X[:, 0] += rng.choice([0, 1]) * y
    return pl.DataFrame(X.round(2), schema=["a", "b", "c"], orient="row").with_columns(y=y)


def _in_some_order(rng, frame, column):
    """The rows sorted by class, or by the column, or shuffled."""
    order = rng.choice(["y", column, ""])
    return frame.sort(order, maintain_order=True) if order else frame[rng.permutation(len(frame))]


def _analysis(frame, **options):
    """The result, or None if the user is asked."""
    try:
        return discrim.analyze(frame, "y", **options)
    except discrim.DiscrimError as error:
        if not error.questions:
            raise
        return None


def _gain(frame, column):
    """How much the column adds to the held-out accuracy."""
    with_it = discrim.analyze(frame, "y", numeric=column).summary.accuracy
    return with_it - discrim.analyze(frame, "y", exclude=column).summary.accuracy


def ordinary_tables(count, seed=0):
    """Counts over tables with one real measurement, which bears on the class in half of them."""
    rng = np.random.default_rng(seed)
    counts = Counter()
    for index in range(count):
        name = list(MEASUREMENTS)[index // 2 % len(MEASUREMENTS)]
        matters = index % 2
        n = int(rng.choice(SIZES))
        values = MEASUREMENTS[name](rng, n)
        ranks = np.argsort(np.argsort(values, kind="stable")) / n
        y = (matters * (ranks - 0.5) + rng.normal(0, 0.15, n) > 0).astype(int)
        frame = _in_some_order(rng, _noise(rng, y).with_columns(pl.Series(name, values)), name)
        result = _analysis(frame)
        kind = "relevant" if matters else "irrelevant"
        counts[kind] += 1
        if result is None:
            counts[f"{kind} asked"] += 1
            continue
        counts["rows lost"] += result.summary.rows < n
        if matters and name not in result.model.feature_names_in_:
            counts["columns lost"] += _gain(frame, name) > CHANGE
    return counts


def leaking_tables(count, seed=0):
    """Counts over tables whose classes were entered one after another, with an identifier."""
    rng = np.random.default_rng(seed)
    counts = Counter()
    for index in range(count):
        make = list(IDENTIFIERS.values())[index % len(IDENTIFIERS)]
        name = str(rng.choice(IDENTIFIER_NAMES))
        n = int(rng.choice(SIZES))
        clean = _noise(rng, np.arange(n) * int(rng.choice([2, 3])) // n)
        frame = _in_some_order(rng, clean.with_columns(pl.Series(name, make(rng, n))), name)
        result = _analysis(frame)
        if result is None:
            counts["asked"] += 1
            continue
        truth = discrim.analyze(clean, "y").summary.accuracy
        counts["inflated"] += result.summary.accuracy_low > truth
    return counts


def marked_tables(count, seed=0):
    """Counts over tables in which a third of one class has a code, ND or parentheses."""
    rng = np.random.default_rng(seed)
    counts = Counter()
    for index in range(count):
        n = int(rng.choice(SIZES))
        y = np.arange(n) % 2
        values = (rng.normal(50, 4, n) + 6 * y).round(1)
        cells = values.astype(str).astype(object)
        marked = rng.permutation(np.flatnonzero(y == 0))[: n // 6]
        mark = ["0", "-9", "-99", "999", "ND", "()"][index % 6]
        if mark == "ND":
            cells[values < np.quantile(values, 0.6)] = mark
        else:
            cells[marked] = [f"({cell})" for cell in cells[marked]] if mark == "()" else mark
        frame = _noise(rng, y).with_columns(m=pl.Series(cells.tolist()))
        result = _analysis(_in_some_order(rng, frame, "a"))
        if result is None:
            counts["asked"] += 1
        elif not any("doubted" in notice.code for notice in result.notices):
            counts["silent"] += 1
    return counts


def _time_in_checks(frame):
    """The share of an analysis's processor time that goes on signs and doubts."""
    from discrim.analysis import analyze
    from discrim.data import column_doubts, predictors

    spent = []

    def timed(work):
        def run(*arguments):
            start = time.process_time()
            try:
                return work(*arguments)
            finally:
                spent.append(time.process_time() - start)

        return run

    checks = [
        (analyze, "settle_doubts"),
        (column_doubts.CellSample, "of"),
        (column_doubts, "reconsider_identifiers"),
        (column_doubts, "word_doubts"),
        (predictors, "examine_columns"),
        (predictors.PredictorChoice, "cell_doubts"),
    ]
    discrim.analyze(frame, "y").text()
    with ExitStack() as stack:
        for owner, name in checks:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        start = time.process_time()
        for _ in range(3):
            discrim.analyze(frame, "y").text()
        total = time.process_time() - start
    return sum(spent) / (total - sum(spent))


def column_reading():
    """Reading columns and cells by evidence"""
    counts = ordinary_tables(760)
    n = counts["relevant"] + counts["irrelevant"]
    yield within(f"{n:,} ordinary tables: lost a row unasked", counts["rows lost"], 0, str)
    case = "the same: lost unasked a column worth 10 points of accuracy"
    yield within(case, counts["columns lost"], 0, str)
    case = f"the {counts['irrelevant']} whose odd column says nothing of the class: asked"
    yield within(case, counts["irrelevant asked"] / counts["irrelevant"], 0.02, share)
    case = f"the {counts['relevant']} in which it does: asked"
    yield Row(case, share(counts["relevant asked"] / counts["relevant"]))

    n = 280
    counts = leaking_tables(n)
    case = f"{n} tables with a leaking identifier: headline above the truth by over its margin"
    yield within(case, counts["inflated"], 0, str)
    yield Row("the same: asked", share(counts["asked"] / n))

    n = 120
    counts = marked_tables(n)
    case = f"{n} tables with a code, `ND` or parentheses: neither a question nor a notice"
    yield within(case, counts["silent"], 0, str)

    for rows, columns in ((150, 4), (2000, 50), (200_000, 20), (100, 5000)):
        case = f"time that the checks add to `analyze`, {rows:,} × {columns:,}"
        yield within(case, _time_in_checks(table(rows, columns, 3)), 0.1, share)
    for rows, columns in ((150, 4), (200_000, 20)):
        frame = table(rows, columns, 3).with_columns(year=1000 + pl.int_range(rows))
        case = f"the same, {rows:,} × {columns:,} with a doubt to try"
        yield within(case, _time_in_checks(frame), 0.1, share)
