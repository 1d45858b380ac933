"""Array types, and helpers for working on arrays in blocks that suit the cache and BLAS."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# The aliases say what kind of value an array holds, but not its shape or its width in bits.
Floats = NDArray[np.floating[Any]]  # Real numbers: data, weights and scores, in any precision.
Ints = NDArray[np.integer[Any]]  # Class codes, indices and counts, from uint8 to int64.
Mask = NDArray[np.bool_]  # Booleans, which mostly mark rows, columns or classes.
Labels = NDArray[Any]  # Class labels as the user gave them: numbers, text or any objects.
ScalarT = TypeVar("ScalarT", bound=np.generic)  # For a function that keeps whatever kind it gets.

_CACHED_CELLS = 1 << 16  # 512 KB of doubles.
# Wide rows get longer blocks than fit in the cache, up to this many rows and cells.
_MOST_WIDE_BLOCK_ROWS = 1024
_MOST_WIDE_BLOCK_CELLS = 1 << 22
# The multiplications in a matrix product that OpenBLAS still treats as small.
_SMALL_PRODUCT = 1_000_000
# A stack of small products gains only if each has this many rows, and the result is this thin.
_LEAST_STACKED_ROWS = 64
_MOST_STACKED_OUTPUTS = 64


def cached_rows(width: int) -> int:
    """Return how many rows of `width` columns make a block that stays in the cache."""
    return max(_CACHED_CELLS // max(width, 1), 1)


def block_rows(width: int) -> int:
    """Return how many rows of `width` columns to give a matrix product at a time.

    That is `cached_rows`, or more if the rows are so wide that so few would not keep BLAS busy.
    """
    busy_rows = min(2 * width, _MOST_WIDE_BLOCK_ROWS, _MOST_WIDE_BLOCK_CELLS // max(width, 1))
    return max(cached_rows(width), busy_rows)


def spans(start: int, stop: int, size: int) -> list[slice]:
    """Return consecutive slices of `size` that cover `start` to `stop`. The last may be shorter."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def ceil_divide(numerator: int, denominator: int) -> int:
    """Return the quotient rounded up, in exact integer arithmetic."""
    return -(-numerator // denominator)


def balanced_size(n_samples: int, largest: int) -> int:
    """Return a block size of at most `largest` that cuts the rows into nearly equal blocks.

    It aims at an even number of blocks, so that two threads finish together.
    """
    n_blocks = 2 * ceil_divide(n_samples, 2 * largest)
    return ceil_divide(n_samples, n_blocks)


def thin_product(rows: Floats, coefficients: Floats) -> Floats:
    """Return `rows @ coefficients`, of shape (n_samples, n_outputs).

    OpenBLAS multiplies small matrices without first copying them, at twice the speed for a thin
    result. So a tall block is cut into a stack of small ones, which NumPy runs in one call.
    """
    n_samples = len(rows)
    n_outputs = coefficients.shape[1]
    small_rows = _stacked_rows(rows, coefficients)
    if small_rows is None or n_samples <= small_rows:
        return rows @ coefficients

    n_stacked = n_samples - n_samples % small_rows
    product = np.empty((n_samples, n_outputs))
    stack = rows[:n_stacked].reshape(-1, small_rows, rows.shape[1])
    np.matmul(stack, coefficients, out=product[:n_stacked].reshape(-1, small_rows, n_outputs))
    np.matmul(rows[n_stacked:], coefficients, out=product[n_stacked:])
    return product


def scores_by_row(rows: Floats, coefficients: Floats) -> Floats:
    """Return `(rows @ coefficients).T` as a contiguous array of shape (n_outputs, n_samples)."""
    if _stacked_rows(rows, coefficients) is None:
        return coefficients.T @ rows.T
    return np.ascontiguousarray(thin_product(rows, coefficients).T)


def _stacked_rows(rows: Floats, coefficients: Floats) -> int | None:
    """Return how many rows go to each of a stack of small products, or None if that is slower."""
    small_rows = _SMALL_PRODUCT // max(coefficients.size, 1)
    is_thin = small_rows >= _LEAST_STACKED_ROWS and coefficients.shape[1] <= _MOST_STACKED_OUTPUTS
    return small_rows if is_thin and rows.flags.c_contiguous else None


def pick_rows(X: Floats, block: Ints | slice) -> Floats:
    """Return `X[block]`, in the quickest way for the layout of X."""
    # `take` is the quicker, but it first copies the whole of an array that is not C-contiguous.
    if isinstance(block, slice) or not isinstance(X, np.ndarray):
        return X[block]
    if X.flags.c_contiguous:
        return X.take(block, axis=0)
    if X.flags.f_contiguous:
        return X.T.take(block, axis=1).T
    return X[block]


def squared_norms(rows: Floats) -> Floats:
    """Return each row's sum of squares, shape (n_samples,)."""
    return np.asarray(np.vecdot(rows, rows))


def distinct_rows(flags: Mask) -> tuple[Mask, Ints]:
    """Return the distinct rows of a boolean matrix, and for each row its index among them.

    This is `np.unique(flags, axis=0, return_inverse=True)`, but on packed bits, since that call is
    slow on wide rows.
    """
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return flags[first_rows], inverse


def summed_by_key(keys: Ints, layers: Floats) -> tuple[Ints, Floats]:
    """Return the distinct keys in ascending order, and the sums of the values that have each.

    `keys` has shape (n_values,) and is not negative. `layers` has shape (n_layers, n_values), and
    the sums have shape (n_layers, n_distinct_keys).
    """
    if keys.max(initial=0) < 4 * len(keys):  # With keys this dense, counting beats sorting.
        distinct = np.flatnonzero(np.bincount(keys))
        return distinct, np.array([np.bincount(keys, layer)[distinct] for layer in layers])
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(inverse, layer, len(distinct)) for layer in layers])
