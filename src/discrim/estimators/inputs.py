"""From arrays and data frames to the core's rows, copying as little as can be."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Labels
from discrim.core.rows import DOUBLE_PRECISION, Batch, Rows, Schema
from discrim.core.settings import label_text
from discrim.estimators.labels import encode, library_of, places_in
from discrim.estimators.model import Model
from discrim.messages import DiscrimError

SINGLE_PRECISION = float(np.finfo(np.float32).eps)


def column_names(X: Any) -> list[str] | None:
    """A frame's column names, as text."""
    if not hasattr(X, "columns"):
        return None
    names = list(map(str, X.columns if isinstance(X.columns, list) else X.columns.tolist()))
    if len(set(names)) < len(names):
        raise DiscrimError(
            "duplicate_columns", column=next(name for name in names if names.count(name) > 1)
        )
    return list(names)


def as_matrix(X: Any, least_rows: int = 1) -> Floats:
    """A two-dimensional array of numbers. NaN is left for the kernels, which find it for free."""
    if library_of(X) in ("pandas", "polars") and hasattr(X, "columns"):
        X = _frame_values(X)
    if (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype.kind in "fiub"
        and X.shape[1]
        and len(X) >= least_rows
    ):
        return X if X.itemsize <= 8 else X.astype(np.float64)
    from sklearn.utils import check_array

    checked: Floats = check_array(
        X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X"
    )
    return checked


def _frame_values(frame: Any) -> Floats:
    values: Floats = frame.to_numpy()
    if values.dtype.kind in "fiub":
        return values
    if library_of(frame) == "pandas":
        columns = [
            frame.iloc[:, at].to_numpy(dtype=object, na_value=np.nan)
            for at in range(frame.shape[1])
        ]
    else:
        columns = list(values.T)
    values = np.empty(frame.shape, order="F")
    for at, column in enumerate(columns):
        try:
            values[:, at] = column
        except (TypeError, ValueError) as error:
            raise DiscrimError("text_column", column=str(frame.columns[at])) from error
    return values


def precision_of(dtypes: Sequence[Any]) -> Floats:
    """From NumPy's, pandas's, Arrow's or polars's name for single precision."""
    single = {dtype: str(dtype).lower().startswith(("float32", "float[")) for dtype in set(dtypes)}
    return np.where([single[dtype] for dtype in dtypes], SINGLE_PRECISION, DOUBLE_PRECISION)


def schema_of(X: Any, width: int, classes: Labels) -> Schema:
    precisions: Floats | float = DOUBLE_PRECISION
    if hasattr(X, "dtypes"):
        precisions = precision_of(list(X.dtypes))
    elif getattr(X, "dtype", None) == np.float32:
        precisions = SINGLE_PRECISION
    names = column_names(X) or [f"x{at}" for at in range(width)]
    return Schema(names, [label_text(label) for label in classes], precisions)


def as_weights(sample_weight: Any, count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise DiscrimError("length_mismatch", name="sample_weight", length=weights.size, rows=count)
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = int(valid.argmin())
        raise DiscrimError("bad_weight", row=row, value=f"{weights[row]:g}")
    return weights


def as_batch(
    X: Any, y: Any, sample_weight: Any, classes: Labels | None, least_rows: int = 1
) -> tuple[Batch, Labels]:
    matrix = as_matrix(X, least_rows)
    found, codes = encode(y)
    if len(codes) != len(matrix):
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=len(matrix))
    if classes is not None:
        found, codes = classes, places_in(found, classes)[codes]
    return Batch(matrix, codes, as_weights(sample_weight, len(matrix))), found


def as_rows(
    X: Any, y: Any, sample_weight: Any = None, classes: Labels | None = None
) -> tuple[Rows, Labels]:
    """The rows, and the classes that their codes stand for."""
    if y is None:
        raise DiscrimError("no_y")
    if is_lazy(X):
        from discrim.estimators.dask_inputs import lazy_rows

        return lazy_rows(X, y, sample_weight, classes)
    batch, classes = as_batch(X, y, sample_weight, classes)
    return Rows.of(batch, schema_of(X, batch.X.shape[1], classes)), classes


def is_lazy(X: Any) -> bool:
    return library_of(X) == "dask"


def by_name(X: Any, wanted: Sequence[str] | None) -> Any:
    """A frame's columns in the order of training; anything else as it is."""
    names = column_names(X) if wanted is not None else None
    if names is None or wanted is None or names == wanted:
        return X
    missing = sorted(set(wanted) - set(names), key=wanted.index)
    if missing:
        raise DiscrimError("missing_columns", columns=missing)
    own = dict(zip(names, X.columns, strict=True))
    return X[[own[name] for name in wanted]]


def check_width(given: int, expected: int, estimator: str) -> None:
    if given != expected:
        raise DiscrimError("wrong_width", given=given, expected=expected, estimator=estimator)


def matrix_for(model: Model, X: Any, estimator: str, least_rows: int = 1) -> Floats:
    """Rows to classify, with their text columns coded as they were in training."""
    if model.features is not None and hasattr(X, "columns"):
        X = by_name(X, model.columns)
        if model.levels:
            texts = {
                name: np.array([label_text(cell).strip() for cell in X[name]])
                for name in model.levels
            }
            for name, cells in texts.items():
                unknown = np.setdiff1d(cells, model.levels[name])
                if len(unknown):
                    raise DiscrimError(
                        "unknown_level",
                        column=name,
                        value=unknown[0],
                        levels=list(model.levels[name]),
                    )
            X = np.column_stack(
                [
                    as_matrix(X[[each.column]])[:, 0]
                    if each.level is None
                    else texts[each.column] == each.level
                    for each in model.features
                ]
            )
    matrix = as_matrix(X, least_rows)
    check_width(matrix.shape[1], model.rule.moments.width, estimator)
    return matrix
