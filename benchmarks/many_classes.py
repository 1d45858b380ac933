"""Whole analyses of tables with many classes or many levels, and the cost of a study's options."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measuring import (
    DISCRIM,
    Row,
    best,
    duration,
    megabytes,
    process,
    table,
    times,
    within,
)

import discrim


def analysis_time(rows, **options):
    return best(partial(discrim.analyze, rows, "y", **options), least=1)


def with_gaps(rows, share):
    """The table with this share of its predictors' cells empty."""
    predictors = rows.drop("y")
    X = predictors.to_numpy().copy()
    X[np.random.default_rng(1).random(X.shape) < share] = np.nan
    return pl.DataFrame(X, predictors.columns, orient="row", nan_to_null=True).hstack(rows[["y"]])


def gaps():
    few = analysis_time(with_gaps(table(20_000, 50, 5), 0.05))
    yield Row("`analyze`, 20,000 × 50 with 5% gaps, 5 classes", duration(few))
    for count, most in ((200, 2.5), (2000, 10)):
        ratio = analysis_time(with_gaps(table(20_000, 50, count), 0.05)) / few
        yield within(f"the same with {count:,} classes, over that", ratio, most, times)


def automatic_choice():
    for count, most in ((20, 8 / 3), (200, 11)):
        seconds = analysis_time(table(2000, 10, count), method="auto")
        yield within(f"`--method auto`, 2,000 × 10, {count} classes", seconds, most)


def on_the_command_line(method, count):
    """The seconds and the peak bytes of an analysis of 6,000 × 10."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        table(6000, 10, count).write_csv(path)
        return process([*DISCRIM, "analyze", path, "--target", "y", "--method", method])


def growth():
    for method in ("pls", "mixture"):
        fewer, _ = on_the_command_line(method, 250)
        seconds, peak = on_the_command_line(method, 1000)
        yield Row(f"`--method {method}`, 6,000 × 10, 1,000 classes", duration(seconds))
        yield within("that over 250 classes", seconds / fewer, 4, times)
        yield within("its peak memory", peak, 1e9, megabytes)


def many_levels():
    levels = np.random.default_rng(0).integers(200, size=(2000, 10))
    categories = pl.DataFrame(levels, [f"category_{number}" for number in range(10)], orient="row")
    rows = table(2000, 1, 3).hstack(categories)
    seconds = analysis_time(rows, categorical=categories.columns)
    return within("ten categories of 200 levels, 2,000 rows", seconds, 5)


def study_options(n_rows, n_columns):
    """What each option adds to the default analysis of two classes."""
    rows = table(n_rows, n_columns, 2)
    n_new = n_rows // 10
    new_rows = [table(n_new, n_columns, 2, seed) for seed in (1, 2)]
    fragments = with_gaps(new_rows[0], 0.03).with_columns(y=pl.lit(None, pl.String))
    candidates = {"PCA-Fisher": {"method": "fisher", "pca": 4}, "PLS-DA": {"method": "pls"}}
    plain = analysis_time(rows)
    yield Row(f"`analyze`, {n_rows:,} × {n_columns:,}", duration(plain))
    seconds = {
        "rows to classify that have gaps": analysis_time(pl.concat([rows, fragments])),
        "`--calibrate`": analysis_time(rows, calibrate=True),
        "`--pca 0.85`": analysis_time(rows, pca=0.85),
        "`--method opls`": analysis_time(rows, method="opls"),
        "two `--test` tables and `--validate`": analysis_time(
            rows, test=new_rows, validate="kfold"
        ),
        "`compare --with`, twice": best(
            partial(discrim.compare, rows, "y", candidates=candidates), least=1
        ),
    }
    for case, taken in seconds.items():
        yield Row(f"{case}, over that", times(taken / plain))


def many_classes():
    """Many classes, many levels, and the options of a study"""
    discrim.analyze(with_gaps(table(300, 4, 3), 0.05), "y")  # So that no row pays for imports.
    yield from gaps()
    yield from automatic_choice()
    yield from growth()
    yield many_levels()
    yield from study_options(150_000, 35)
    yield from study_options(260, 6000)
