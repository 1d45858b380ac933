"""Turns whatever the caller has into the rows that a model is fitted to, or that it classifies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from discrim.base.forks import refuse_after_fork
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Labels
from discrim.core.labels import Coded
from discrim.core.rows import Rows
from discrim.core.weights import with_normalized_weights
from discrim.estimators.inputs.arrays import (
    as_batch,
    as_matrix,
    as_weights,
    check_alignment,
    check_width,
    column_names,
    is_dask_collection,
    is_frame,
    schema_of,
    select_columns,
    wrap_sparse_or_device,
)
from discrim.estimators.inputs.dask_collections import dask_rows
from discrim.model.model import Model
from discrim.steps.encode import Encoding, levels_of


def as_rows(
    X: Any, y: Any, sample_weight: Any = None, classes: Labels | None = None, dense: bool = False
) -> tuple[Rows, Labels]:
    """Return labelled numeric rows, and the classes that their codes stand for.

    Parameters
    ----------
    X, y, sample_weight
        The arguments of `fit`. The weights are kept as they are given.
    classes : ndarray of shape (n_classes,), default=None
        The classes to code y by. None takes those in y, sorted.
    dense : bool, default=False
        Whether the rows must be a NumPy array. An array on a device is then copied, and a sparse
        matrix is refused. Otherwise both are used where they lie.
    """
    if y is None:
        raise DiscrimError("no_y")
    if is_dask_collection(X):
        return dask_rows(X, y, sample_weight, classes)
    check_alignment(X, y=y, sample_weight=sample_weight)
    matrix = None if dense else wrap_sparse_or_device(X)
    if matrix is None:
        matrix = as_matrix(X)
    batch, classes = as_batch(matrix, y, sample_weight, classes)
    schema = schema_of(X, batch.X.shape[1], classes)
    return Rows.of(batch, schema, may_compile=True), classes


def training_rows(
    X: Any, y: Any, sample_weight: Any, preprocessing: Mapping[str, Any], dense: bool
) -> tuple[Rows, Labels, Encoding | None]:
    """Return the rows to fit a model to, their classes, and how a frame's columns were read.

    Beyond what `as_rows` does, a frame's columns in `preprocessing["categorical"]` are dummy-coded,
    and sampling weights are scaled to a mean of 1. The encoding is None if X is not a frame.
    """
    names = column_names(X)
    categorical = preprocessing.get("categorical")
    if names is None or not categorical:
        rows, classes = as_rows(X, y, sample_weight, dense=dense)
        encoding = None if names is None else Encoding.of(names, {})
        return with_normalized_weights(rows), classes, encoding

    if is_dask_collection(X):
        raise DiscrimError("lazy_categories")
    label_case = preprocessing.get("label_case")
    levels = {name: _categories(X, name, sample_weight, label_case) for name in categorical}
    encoding = Encoding.of(names, levels)
    check_alignment(X, y=y, sample_weight=sample_weight)  # The matrix will have no index.
    rows, classes = as_rows(_encode_frame(X, encoding, names), y, sample_weight)
    rows = with_normalized_weights(rows)
    schema = replace(rows.schema, columns=encoding.names)
    return replace(rows, schema=schema), classes, encoding


def matrix_to_classify(model: Model, X: Any, estimator_name: str, least_rows: int = 1) -> Floats:
    """Return X as the model takes it: an array with a column for each encoded training column.

    X needs only the columns that reach the model's rule, so it may lack those that selection
    dropped. They are then NaN. `least_rows` is 0 for a Dask partition, which may be empty.
    """
    if model.encoding is not None and is_frame(X):
        if not model.encoding.plain or model.steps:
            return _encode_frame(X, model.encoding, model.columns, least_rows)
        X = select_columns(X, model.columns)
    matrix = as_matrix(X, least_rows)
    n_encoded = len(model.needed)
    if matrix.shape[1] != n_encoded and matrix.shape[1] == model.needed.sum():
        widened = np.full((len(matrix), n_encoded), np.nan)
        widened[:, model.needed] = matrix
        matrix = widened
    check_width(matrix.shape[1], n_encoded, estimator_name)
    return matrix


def _categories(frame: Any, name: str, sample_weight: Any, label_case: str | None) -> list[str]:
    """Return the categories of a frame's column, with the reference category first."""
    column = _coded_column(frame, name)
    has_value = column.codes >= 0
    weights = as_weights(sample_weight, len(column.codes))
    totals = None if weights is None else column.totals(has_value, weights)
    return levels_of(column.counts(has_value), name, label_case, (), totals)


def _coded_column(frame: Any, name: str) -> Coded:
    """Return a frame's column as its distinct labels and a code for each row."""
    # These import polars, which an estimator needs only for categories.
    from discrim.data.tables.numbers import coded_labels
    from discrim.data.tables.typed import as_series

    refuse_after_fork()
    column = nw.from_native(select_columns(frame, [name]), eager_only=True)[:, 0]
    return coded_labels(as_series(name, column.to_native()))


def _encode_frame(
    frame: Any, encoding: Encoding, columns: Sequence[str], least_rows: int = 1
) -> Floats:
    """Return a frame as an array of shape (n_samples, len(encoding.features)).

    Only `columns` are read. The features that come from any other column are NaN.
    """
    frame = select_columns(frame, columns)
    numeric = [name for name in columns if name not in encoding.levels]
    if numeric:
        values = as_matrix(select_columns(frame, numeric), least_rows)
    else:
        values = np.empty((len(frame), 0))
    categories = {name: _coded_column(frame, name) for name in columns if name in encoding.levels}

    def name_row(row: int) -> Message:
        return Message("error.row_index", {"row": row})

    return encoding.matrix(values, encoding.places_in(numeric), categories, name_row)
