"""From arrays and data frames to the core's rows, copying as little as can be."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_dask_dataframe,
    is_into_dataframe,
    is_pandas_dataframe,
    is_pandas_series,
)

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Labels
from discrim.core.kernels.device import Device, DeviceRows, is_on_device, to_host
from discrim.core.kernels.sparse import SparseRows
from discrim.core.labels import label_text
from discrim.core.rows import DOUBLE_PRECISION, SINGLE_PRECISION, Batch, Schema, precision_of
from discrim.estimators.inputs.labels import encode, places_in


def is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and (is_into_dataframe(X) or is_dask_dataframe(X))


def is_lazy(X: Any) -> bool:
    """Whether it follows Dask's protocol for collections."""
    return hasattr(X, "__dask_graph__")


def _follows_pandas(frame: Any) -> bool:
    """Such a frame is asked directly: its column names may repeat, or not be text."""
    return is_pandas_dataframe(frame) or is_dask_dataframe(frame)


def own_names(frame: Any) -> list[Any]:
    return list(frame.columns if _follows_pandas(frame) else nw.from_native(frame).columns)


def column_names(X: Any) -> list[str] | None:
    """A frame's column names, as text."""
    if not is_frame(X):
        return None
    names = list(map(str, own_names(X)))
    if len(set(names)) < len(names):
        raise DiscrimError(
            "duplicate_columns", column=next(name for name in names if names.count(name) > 1)
        )
    return names


def unmasked(values: Any) -> Any:
    """A masked cell is a missing one, whatever lies under the mask."""
    if type(values) is np.ndarray or not np.ma.is_masked(values):
        return to_host(values)
    return values.astype(np.float64).filled(np.nan)


def check_alignment(X: Any, **others: Any) -> None:
    """Pairing by position is wrong if pandas has the same labels in another order."""
    for name, values in others.items() if is_pandas_dataframe(X) else ():
        if (is_pandas_series(values) or is_pandas_dataframe(values)) and len(values) == len(X):
            own, other = X.index, values.index
            if not own.equals(other) and own.isin(other).all() and other.isin(own).all():
                raise DiscrimError("misaligned", name=name)


def device_of(X: Any) -> Device | None:
    if not is_on_device(X):
        return None
    if hasattr(X, "__array_namespace__"):
        return Device(X.__array_namespace__(), X.device)
    try:
        compatibility = import_module("sklearn.externals.array_api_compat")
    except ImportError as error:
        raise DiscrimError("needs_newer_scikit_learn") from error
    return Device(compatibility.array_namespace(X), X.device)


def in_place(X: Any) -> Any:
    """A stand-in for a matrix that is sparse, or on a device; or None."""
    if type(X) is np.ndarray or not (hasattr(X, "tocsr") or is_on_device(X)):
        return None
    if X.ndim != 2 or not all(X.shape):
        return None
    if hasattr(X, "tocsr"):
        return SparseRows.of(X) if X.dtype.kind in "fiub" else None
    device = device_of(X)
    if device is None or not device.has_doubles or device.xp.isdtype(X.dtype, "complex floating"):
        return None
    return DeviceRows(X.detach() if hasattr(X, "detach") else X, range(X.shape[0]), device)


def as_matrix(X: Any, least_rows: int = 1) -> Floats:
    """A two-dimensional array of numbers. NaN is left for the kernels, which find it for free."""
    if is_frame(X):
        X = _frame_values(X)
    X = unmasked(X)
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


def _frame_values(native: Any) -> Floats:
    pandas = is_pandas_dataframe(native)
    frame = native if pandas else nw.from_native(native, eager_only=True)
    values: Floats = frame.to_numpy()
    if values.dtype.kind in "fiub":
        return values
    columns = (frame.to_numpy(dtype=object, na_value=np.nan) if pandas else values).T
    values = np.empty(frame.shape, order="F")
    for at, column in enumerate(columns):
        try:
            values[:, at] = column
        except (TypeError, ValueError) as error:
            raise DiscrimError("text_column", column=str(frame.columns[at])) from error
    return values


def schema_of(X: Any, width: int, classes: Labels) -> Schema:
    precisions: Floats | float = DOUBLE_PRECISION
    if is_frame(X):
        dtypes = X.dtypes if _follows_pandas(X) else nw.from_native(X).collect_schema().dtypes()
        precisions = precision_of(list(dtypes))
    elif str(getattr(X, "dtype", None)).endswith(("float32", "float16")):
        precisions = SINGLE_PRECISION
    names = column_names(X) or [f"x{at}" for at in range(width)]
    return Schema(names, [label_text(label) for label in classes], precisions)


def as_weights(sample_weight: Any, count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(unmasked(sample_weight), dtype=np.float64)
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
    matrix: Floats, y: Any, sample_weight: Any, classes: Labels | None
) -> tuple[Batch, Labels]:
    found, codes = encode(y)
    if len(codes) != len(matrix):
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=len(matrix))
    if classes is not None:
        found, codes = classes, places_in(found, classes)[codes]
    return Batch(matrix, codes, as_weights(sample_weight, len(matrix))), found


def by_name(X: Any, wanted: Sequence[str] | None) -> Any:
    """A frame's columns in the order of training; anything else as it is."""
    names = column_names(X) if wanted is not None else None
    if names is None or wanted is None or names == wanted:
        return X
    missing = sorted(set(wanted) - set(names), key=wanted.index)
    if missing:
        raise DiscrimError("missing_columns", columns=missing)
    own = dict(zip(names, own_names(X), strict=True))
    chosen = [own[name] for name in wanted]
    return X[chosen] if _follows_pandas(X) else nw.from_native(X).select(chosen).to_native()


def check_width(given: int, expected: int, estimator: str) -> None:
    if given != expected:
        raise DiscrimError("wrong_width", given=given, expected=expected, estimator=estimator)
