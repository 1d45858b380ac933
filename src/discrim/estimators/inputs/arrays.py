"""Reads arrays and data frames that are in memory, copying as little as possible.

Frames other than pandas's and Dask's are read through narwhals, so that no frame library has to be
imported here.
"""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_dask_dataframe,
    is_into_dataframe,
    is_pandas_dataframe,
    is_pandas_series,
)
from numpy.typing import NDArray

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Labels
from discrim.core.host import is_on_device, is_sparse_tensor, to_host
from discrim.core.kernels.device import Device, DeviceRows
from discrim.core.kernels.sparse import SparseRows
from discrim.core.labels import column_name, label_text
from discrim.core.rows import DOUBLE_PRECISION, SINGLE_PRECISION, Batch, Schema, precision_of
from discrim.estimators.inputs.labels import class_indices, encode_labels

# NumPy's codes for floats, signed and unsigned integers, and booleans.
_NUMERIC_KINDS = "fiub"


# What kind of input it is.


def is_frame(X: Any) -> bool:
    """Return whether X is a data frame, of any library."""
    # A plain array is the commonest input, and much the quickest to recognise.
    return type(X) is not np.ndarray and (is_into_dataframe(X) or is_dask_dataframe(X))


def is_dask_collection(X: Any) -> bool:
    """Return whether X is a Dask collection, such as a Dask array or frame."""
    return hasattr(X, "__dask_graph__")


def is_numeric(values: NDArray[Any]) -> bool:
    """Return whether an array holds real numbers or booleans."""
    return values.dtype.kind in _NUMERIC_KINDS


def has_no_rows(X: Any) -> bool:
    """Return whether X is known to be empty. A Dask collection's length is not asked for."""
    return not is_dask_collection(X) and getattr(X, "shape", ())[:1] == (0,)


def device_of(X: Any) -> Device | None:
    """Return the library and device of a PyTorch, CuPy or similar array; None for anything else."""
    if not is_on_device(X):
        return None
    if hasattr(X, "__array_namespace__"):
        # For the device of a sharded array, JAX gives a layout that suits that array's shape alone.
        is_sharded = hasattr(X.device, "device_set")
        return Device(X.__array_namespace__(), None if is_sharded else X.device)
    # PyTorch does not follow the array API standard itself, and needs this adapter.
    from array_api_compat import array_namespace

    return Device(array_namespace(X), X.device)


# A frame's columns.


def _has_pandas_api(frame: Any) -> bool:
    """Return whether the frame is pandas's or Dask's.

    Such a frame is asked directly, and not through narwhals, because its column names may repeat
    or may not be text.
    """
    return is_pandas_dataframe(frame) or is_dask_dataframe(frame)


def native_column_names(frame: Any) -> list[Any]:
    """Return a frame's column names as it holds them, which need not be as text."""
    return list(frame.columns if _has_pandas_api(frame) else nw.from_native(frame).columns)


def column_names(X: Any) -> list[str] | None:
    """Return a frame's column names as text, refusing duplicates; None if X is not a frame."""
    if not is_frame(X):
        return None
    names = list(map(str, native_column_names(X)))
    if len(set(names)) < len(names):
        duplicate = next(name for name in names if names.count(name) > 1)
        raise DiscrimError("duplicate_columns", column=duplicate)
    return names


def default_column_names(n_features: int) -> list[str]:
    """Return x0, x1, …, which is what scikit-learn calls columns that have no names."""
    return [f"x{column}" for column in range(n_features)]


def select_columns(X: Any, wanted: Sequence[str] | None) -> Any:
    """Return the `wanted` columns of a frame, in that order, as a frame of the same library.

    X is returned as it is if it is not a frame, or if `wanted` is None.
    """
    if wanted is None:
        return X
    names = column_names(X)
    if names is None or names == wanted:
        return X
    native_name = dict(zip(names, native_column_names(X), strict=True))
    if not native_name.keys() >= set(wanted):
        # A model from `analyze` knows its columns by the names that reading a table gives them.
        native_name = {
            column_name(name): native for name, native in native_name.items()
        } | native_name
    absent = [name for name in wanted if name not in native_name]
    if absent:
        raise DiscrimError("missing_columns", columns=absent)
    selected = [native_name[name] for name in wanted]
    return X[selected] if _has_pandas_api(X) else nw.from_native(X).select(selected).to_native()


# Checks.


def check_alignment(X: Any, **others: Any) -> None:
    """Refuse a pandas series or frame that has the index of X in another order.

    Rows are paired by position, which would be wrong for it. An unrelated index is accepted. Each
    keyword is the name by which the error calls that argument.
    """
    if not is_pandas_dataframe(X):
        return
    for name, values in others.items():
        is_pandas = is_pandas_series(values) or is_pandas_dataframe(values)
        if not is_pandas or len(values) != len(X) or X.index.equals(values.index):
            continue
        if X.index.isin(values.index).all() and values.index.isin(X.index).all():
            raise DiscrimError("misaligned", name=name)


def check_width(given: int, expected: int, estimator_name: str) -> None:
    """Refuse rows that have another number of columns than the estimator expects."""
    if given != expected:
        raise DiscrimError("wrong_width", given=given, expected=expected, estimator=estimator_name)


# Conversions.


def unmasked(values: Any) -> Any:
    """Return the values with NaN in any masked cells, and off their device if they are on one.

    A masked cell is a missing value, whatever lies under the mask.
    """
    if type(values) is np.ndarray or not np.ma.is_masked(values):
        return to_host(values)
    return values.astype(np.float64).filled(np.nan)


def wrap_sparse_or_device(X: Any) -> Any:
    """Wrap a sparse matrix, or an array on a device, so that the kernels can use it where it lies.

    The result is a `SparseRows` or a `DeviceRows`, which stands in for a NumPy array of shape
    (n_samples, n_features). It is None for any other input, and for one that cannot be used in
    place: `as_matrix` then copies or refuses it.
    """
    if type(X) is np.ndarray:
        return None
    if is_sparse_tensor(X):
        X = to_host(X)
    is_sparse = hasattr(X, "tocsr")
    if not (is_sparse or is_on_device(X)):
        return None
    if X.ndim != 2 or not all(X.shape):
        return None
    if is_sparse:
        return SparseRows.of(X) if is_numeric(X) else None
    device = device_of(X)
    if device is None or device.place is None or not device.computes_with(np.float64):
        return None
    if device.xp.isdtype(X.dtype, "complex floating"):
        return None
    values = X.detach() if hasattr(X, "detach") else X  # PyTorch's tensors may carry gradients.
    return DeviceRows(values, range(X.shape[0]), device)


def as_matrix(X: Any, least_rows: int = 1) -> Floats:
    """Return X as a NumPy array of shape (n_samples, n_features).

    An array of integers, booleans or single-precision floats is not copied; the kernels convert it
    a block at a time. NaN is not looked for, since the kernels find it at no cost. `least_rows` is
    0 for a Dask partition, which may be empty.
    """
    if is_frame(X):
        X = _frame_values(X)
    if type(X) is not np.ndarray and is_sparse_tensor(X):
        raise DiscrimError("sparse_tensor")
    X = unmasked(X)
    if (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype.kind in _NUMERIC_KINDS
        and X.shape[1] > 0
        and len(X) >= least_rows
    ):
        return X if X.itemsize <= 8 else X.astype(np.float64)  # BLAS has no long doubles.
    # scikit-learn converts anything else, or refuses it with the error that its users expect.
    from sklearn.utils import check_array

    checked: Floats = check_array(
        X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X"
    )
    return checked


def _frame_values(native_frame: Any) -> Floats:
    """Return a frame's values, of shape (n_samples, n_features), or name its first text column."""
    is_pandas = is_pandas_dataframe(native_frame)
    frame = native_frame if is_pandas else nw.from_native(native_frame, eager_only=True)
    values: Floats = frame.to_numpy()
    if is_numeric(values):
        return values

    # Columns of nullable or mixed types come as objects, and may still all be numbers.
    objects = frame.to_numpy(dtype=object, na_value=np.nan) if is_pandas else values
    numbers = np.empty(frame.shape, order="F")
    for position, column in enumerate(objects.T):
        try:
            numbers[:, position] = column
        except (TypeError, ValueError) as error:
            raise DiscrimError("text_column", column=str(frame.columns[position])) from error
    return numbers


def schema_of(X: Any, n_features: int, classes: Labels) -> Schema:
    """Return the names of the columns and classes, and the precision that X is stored in."""
    precision: Floats | float = DOUBLE_PRECISION
    if is_frame(X):
        dtypes = X.dtypes if _has_pandas_api(X) else nw.from_native(X).collect_schema().dtypes()
        precision = precision_of(list(dtypes))
    elif str(getattr(X, "dtype", None)).endswith(("float32", "float16")):
        precision = SINGLE_PRECISION  # The dtype's name serves for any library: "torch.float32".
    names = column_names(X) or default_column_names(n_features)
    return Schema(names, [label_text(label) for label in classes], precision)


def as_weights(sample_weight: Any, count: int) -> Floats | None:
    """Return the weights of `count` rows, of shape (count,), or None if none were given.

    A single number is every row's weight. A weight that is negative, infinite or NaN is refused.
    """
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
    """Return the labelled rows as a batch, and the classes that its codes stand for.

    Those are `classes` if it is given, and then y may have no others. If it is None, they are the
    sorted classes of y.
    """
    classes_in_y, codes = encode_labels(y)
    if len(codes) != len(matrix):
        raise DiscrimError("length_mismatch", name="y", length=len(codes), rows=len(matrix))
    if classes is None:
        classes = classes_in_y
    else:
        codes = class_indices(classes_in_y, classes)[codes]
    return Batch(matrix, codes, as_weights(sample_weight, len(matrix))), classes
