"""The rows that a model is fitted to, and those it classifies, from whatever the caller has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Labels
from discrim.core.labels import Coded
from discrim.core.rows import Rows
from discrim.core.weights import with_settled_weights
from discrim.estimators.inputs.arrays import (
    as_batch,
    as_matrix,
    as_weights,
    by_name,
    check_alignment,
    check_width,
    column_names,
    in_place,
    is_frame,
    is_lazy,
    schema_of,
)
from discrim.estimators.inputs.dask_collections import lazy_rows
from discrim.model.model import Model
from discrim.steps.encode import Encoding, levels_of


def as_rows(
    X: Any, y: Any, sample_weight: Any = None, classes: Labels | None = None, dense: bool = False
) -> tuple[Rows, Labels]:
    """The rows, and the classes that their codes stand for. `dense` asks for a NumPy array."""
    if y is None:
        raise DiscrimError("no_y")
    if is_lazy(X):
        return lazy_rows(X, y, sample_weight, classes)
    check_alignment(X, y=y, sample_weight=sample_weight)
    matrix = None if dense else in_place(X)
    batch, classes = as_batch(as_matrix(X) if matrix is None else matrix, y, sample_weight, classes)
    return Rows.of(batch, schema_of(X, batch.X.shape[1], classes), may_compile=True), classes


def encoded_rows(
    X: Any, y: Any, sample_weight: Any, preprocessing: Mapping[str, Any], dense: bool
) -> tuple[Rows, Labels, Encoding | None]:
    """The same, with categories dummy-coded and weights settled; and how a frame was read."""
    names, categorical = column_names(X), preprocessing.get("categorical")
    if names is None or not categorical:
        rows, classes = as_rows(X, y, sample_weight, dense=dense)
        return (
            with_settled_weights(rows),
            classes,
            None if names is None else Encoding.of(names, {}),
        )
    if is_lazy(X):
        raise DiscrimError("lazy_categories")
    levels = {}
    for name in categorical:
        coded = _coded(X, name)
        there, weights = coded.codes >= 0, as_weights(sample_weight, len(coded.codes))
        totals = None if weights is None else coded.totals(there, weights)
        levels[name] = levels_of(
            coded.counts(there), name, preprocessing.get("label_case"), (), totals
        )
    encoding = Encoding.of(names, levels)
    check_alignment(X, y=y, sample_weight=sample_weight)
    rows, classes = as_rows(_encoded(X, encoding, names), y, sample_weight)
    rows = with_settled_weights(rows)
    return replace(rows, schema=replace(rows.schema, columns=encoding.names)), classes, encoding


def _coded(frame: Any, name: str) -> Coded:
    from discrim.data.tables.numbers import coded_labels
    from discrim.data.tables.typed import as_series

    column = nw.from_native(by_name(frame, [name]), eager_only=True)[:, 0]
    return coded_labels(as_series(name, column.to_native()))


def _encoded(frame: Any, encoding: Encoding, columns: Sequence[str], least_rows: int = 1) -> Floats:
    numbers = [name for name in columns if name not in encoding.levels]
    frame = by_name(frame, columns)
    values = (
        as_matrix(by_name(frame, numbers), least_rows) if numbers else np.empty((len(frame), 0))
    )
    return encoding.matrix(
        values,
        encoding.places_in(numbers),
        {name: _coded(frame, name) for name in columns if name in encoding.levels},
        lambda row: Message("error.row_index", {"row": row}),
    )


def matrix_for(model: Model, X: Any, estimator: str, least_rows: int = 1) -> Floats:
    """Encoded rows to classify. They need only the columns that reach the model's rule."""
    if model.encoding is not None and is_frame(X):
        if not model.encoding.plain or model.steps:
            return _encoded(X, model.encoding, model.columns, least_rows)
        X = by_name(X, model.columns)
    matrix, width = as_matrix(X, least_rows), len(model.needed)
    if matrix.shape[1] != width and matrix.shape[1] == model.needed.sum():
        given, matrix = matrix, np.full((len(matrix), width), np.nan)
        matrix[:, model.needed] = given
    check_width(matrix.shape[1], width, estimator)
    return matrix
