"""Finds by trial whether a model's ONNX graph can work in single precision throughout.

Rounding is magnified by nearly collinear columns, by a remote class and by some steps. The model
holds no training rows, so the graph is tried on rows that are drawn from its class moments.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from onnx.reference import ReferenceEvaluator

from discrim.core.arrays import Floats, Labels
from discrim.core.moments import Moments
from discrim.model.exports.computation import Computation
from discrim.model.exports.onnx_graph import LARGEST_SINGLE_INPUT, NUMBERS_INPUT, onnx_model
from discrim.model.model import Model

# The most by which a posterior may be off in the trial. It is half of the 1e-4 that the manual
# states, since other rows and another runtime round differently.
_MOST_ERROR = 5e-5
# A row on a boundary may fall on either side of it, but few rows lie there.
_MOST_CHANGED_SHARE = 0.01
# The trial has so many rows, or for a wide model as many as these cells allow.
_MOST_ROWS = 1000
_MOST_CELLS = 5_000_000


def is_accurate_in_single(model: Model) -> bool:
    """Return whether float32 arithmetic gives the answers of float64, for rows like its own."""
    rows = _trial_rows(model)
    if rows is None:
        return False
    of_encoded_rows = replace(model, encoding=None)
    single = Computation.of(of_encoded_rows, LARGEST_SINGLE_INPUT)
    double = Computation.of(of_encoded_rows)
    labels, measures = _results(single, np.float32, rows)
    true_labels, true_measures = _results(double, np.float64, rows)
    # A posterior is judged by its absolute error, and a large distance by its relative one.
    errors = np.abs(measures - true_measures) / np.abs(true_measures).clip(min=1)
    has_answer = np.isfinite(true_measures)
    changed_share = np.mean(labels.astype(str) != true_labels.astype(str))
    is_accurate = has_answer.any() and errors[has_answer].max() <= _MOST_ERROR
    return bool(is_accurate and changed_share <= _MOST_CHANGED_SHARE)


def _results(computation: Computation, inner: DTypeLike, rows: Floats) -> tuple[Labels, Floats]:
    """Return the labels and measures that a graph with this arithmetic gives float32 rows."""
    evaluator = ReferenceEvaluator(onnx_model(computation, np.float32, inner))
    with np.errstate(all="ignore"):
        labels, measures = evaluator.run(None, {NUMBERS_INPUT: rows.astype(np.float32)})
    return np.asarray(labels), np.asarray(measures)


def _trial_rows(model: Model) -> Floats | None:
    """Return encoded rows like the training rows, or None if a step leaves no way back to them."""
    moments = model.real_moments
    n_rows = min(_MOST_ROWS, _MOST_CELLS // max(*model.widths, len(moments.counts)))
    prepared = _drawn_rows(moments, n_rows)
    rows = prepared
    for step in reversed(model.steps):
        earlier_rows = step.example_inputs(rows)
        if earlier_rows is None:
            return None
        rows = earlier_rows
    # Rows that do not come back near those that were drawn would be no fair trial.
    misses = np.median(np.abs(model.prepare(rows) - prepared), axis=0)
    spreads = prepared.std(axis=0)
    return rows if (misses <= spreads)[spreads > 0].all() else None


def _drawn_rows(moments: Moments, n_rows: int) -> Floats:
    """Return normal rows about points between the class means, shape (n_rows, n_features).

    Between two classes, a posterior is most sensitive to rounding.
    """
    rng = np.random.default_rng(0)
    means = moments.means[moments.present]
    starts = rng.choice(means, n_rows)
    ends = rng.choice(means, n_rows)
    centres = starts + rng.random((n_rows, 1)) * (ends - starts)
    root = moments.within.root()
    residuals = rng.normal(size=(n_rows, len(root))) @ root / np.sqrt(moments.n)
    return np.asarray(centres + residuals)
