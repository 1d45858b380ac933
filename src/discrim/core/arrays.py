"""Array types, and blocks that suit the cache and BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The aliases say what an array holds; its width (float32, uint8, ...) is free.
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Labels = NDArray[Any]

_BLOCK_CELLS = 1 << 16
_SMALL_PRODUCT = 1_000_000


def cached_rows(width: int) -> int:
    """Rows to a block that stays in cache."""
    return max(_BLOCK_CELLS // max(width, 1), 1)


def block_rows(width: int) -> int:
    """At least as many, and enough to keep a wide matrix product busy."""
    return max(cached_rows(width), min(2 * width, 1024, (1 << 22) // max(width, 1)))


def scores_by_row(rows: Floats, coefficients: Floats) -> Floats:
    """`(rows @ coefficients).T`, contiguous.

    OpenBLAS multiplies small matrices without first copying them, at twice the speed for a thin
    result. So a tall block is cut into a stack of small ones, which NumPy runs in one call.
    """
    count, outputs = len(rows), coefficients.shape[1]
    run = _SMALL_PRODUCT // max(coefficients.size, 1)
    if run < 64 or outputs > 64 or not rows.flags.c_contiguous:
        return coefficients.T @ rows.T
    if count <= run:
        return np.ascontiguousarray((rows @ coefficients).T)
    whole, result = count - count % run, np.empty((count, outputs))
    stack = rows[:whole].reshape(-1, run, rows.shape[1])
    np.matmul(stack, coefficients, out=result[:whole].reshape(-1, run, outputs))
    np.matmul(rows[whole:], coefficients, out=result[whole:])
    return np.ascontiguousarray(result.T)


def pick_rows(X: Floats, block: Ints | slice) -> Floats:
    # `take` is the quicker, but it first copies the whole of an array that is not C-contiguous.
    if isinstance(block, slice) or not (isinstance(X, np.ndarray) and X.flags.forc):
        return X[block]
    return X.take(block, axis=0) if X.flags.c_contiguous else X.T.take(block, axis=1).T


def spans(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def distinct_rows(flags: Mask) -> tuple[Mask, Ints]:
    """`np.unique(axis=0)` with its inverse, on packed bits, since that is slow on wide rows."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return flags[firsts], places


def summed_by_key(keys: Ints, layers: Floats) -> tuple[Ints, Floats]:
    """The keys that occur, in order, and each layer's sum for each."""
    if keys.max(initial=0) < 4 * len(keys):  # Counting is quicker than sorting.
        found = np.flatnonzero(np.bincount(keys))
        return found, np.array([np.bincount(keys, layer)[found] for layer in layers])
    found, places = np.unique(keys, return_inverse=True)
    return found, np.array([np.bincount(places, layer, len(found)) for layer in layers])
