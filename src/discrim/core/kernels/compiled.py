"""The summing kernel for large arrays, compiled by Numba.

It needs no interpreter lock, so it scales with the threads. Importing this module loads Numba,
which is slow and may be absent, so `choice` imports it only when it is wanted.

Rows are shifted into a block that is laid out by column, with shape (n_features, block_rows), so
that each product of two columns runs along contiguous vectors. In the compiled functions, an empty
array stands for None, so that there are few signatures to compile.
"""

from typing import NamedTuple

import numpy as np
from numba import config, njit

from discrim.core.arrays import Floats, Ints, ceil_divide
from discrim.core.kernels.summing import SumTask
from discrim.core.rows import Batch

_BLOCK_ROWS = 128
_BLOCK_STRIDE = _BLOCK_ROWS + 8  # A power of two would make the columns collide in the cache.
_TILE = 3  # Columns are taken three at a time, so their number is padded to a multiple of this.
_PREFETCHED_ROWS = 64
_CACHE_LINE_CELLS = 8


@njit(nogil=True, fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator, unused-ignore]
def _add_products(block: Floats, n_rows: int, gram: Floats) -> None:
    """Add the products of the block's columns, over its first `n_rows`, to `gram`'s lower triangle.

    The work goes by tiles of 3 × 3, written out so that their nine sums stay in registers.
    """
    for i in range(0, len(block), _TILE):
        a0 = block[i]
        a1 = block[i + 1]
        a2 = block[i + 2]
        for j in range(0, i + 1, _TILE):
            b0 = block[j]
            b1 = block[j + 1]
            b2 = block[j + 2]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for row in range(n_rows):
                s00 += a0[row] * b0[row]
                s01 += a0[row] * b1[row]
                s02 += a0[row] * b2[row]
                s10 += a1[row] * b0[row]
                s11 += a1[row] * b1[row]
                s12 += a1[row] * b2[row]
                s20 += a2[row] * b0[row]
                s21 += a2[row] * b1[row]
                s22 += a2[row] * b2[row]
            for cell, value in enumerate((s00, s01, s02, s10, s11, s12, s20, s21, s22)):
                gram[i + cell // _TILE, j + cell % _TILE] += value


@njit(nogil=True, fastmath={"contract"})  # type: ignore[untyped-decorator, unused-ignore]
def _in_basis(block: Floats, bases: Floats, scatter: int) -> Floats:
    """Return the block with its rows multiplied by `bases[scatter]`, or as it is with no bases."""
    if not len(bases):
        return block
    transformed = np.zeros_like(block)
    for i in range(len(block)):
        out = transformed[i]
        for j in range(0, len(block), _TILE):
            a0 = block[j]
            a1 = block[j + 1]
            a2 = block[j + 2]
            b0 = bases[scatter, j, i]
            b1 = bases[scatter, j + 1, i]
            b2 = bases[scatter, j + 2, i]
            for row in range(_BLOCK_ROWS):
                out[row] += b0 * a0[row] + b1 * a1[row] + b2 * a2[row]
    return transformed


# Its entry in the cache holds the code of the two functions above as well.
@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator, unused-ignore]
def _add_rows(
    X: Floats,
    start: int,
    stop: int,
    rows: Ints,
    codes: Ints,
    weights: Floats,
    anchors: Floats,
    sums: Floats,
    bases: Floats,
    blocks: Floats,
    grams: Floats,
    n_filled: Ints,
) -> float:
    """Add the rows less their anchors to `sums`, and their products to `grams`.

    The first six arguments are a `_Selection`. Each scatter has one of `blocks`, in which
    `n_filled` rows wait. When a block is full, its products are added and it starts again. The
    value returned means nothing: it only keeps the compiler from dropping the prefetching reads.
    """
    prefetched = 0.0
    for index in range(start, stop):
        if len(rows) and index % _PREFETCHED_ROWS == 0:
            # Scattered rows come from memory far sooner when they are asked for together.
            for coming_row in rows[index : index + _PREFETCHED_ROWS]:
                for column in range(0, X.shape[1], _CACHE_LINE_CELLS):
                    prefetched += X[coming_row, column]
        row = rows[index] if len(rows) else index
        code = codes[row]
        scatter = code if len(grams) > 1 else 0
        slot = n_filled[scatter]
        weight = weights[row] if len(weights) else 1.0
        root_weight = np.sqrt(weight) if len(weights) else 1.0
        for column in range(X.shape[1]):
            value = X[row, column] - anchors[code, column]
            sums[code, column] += weight * value
            blocks[scatter, column, slot] = root_weight * value
        n_filled[scatter] = (slot + 1) % _BLOCK_ROWS
        if slot + 1 == _BLOCK_ROWS:
            _add_products(_in_basis(blocks[scatter], bases, scatter), _BLOCK_ROWS, grams[scatter])
    for scatter in range(len(grams)):
        _add_products(_in_basis(blocks[scatter], bases, scatter), n_filled[scatter], grams[scatter])
    return prefetched


class _Selection(NamedTuple):
    """Some rows of a batch, as plain arrays: `X[rows[start:stop]]`, or else `X[start:stop]`."""

    X: Floats
    start: int
    stop: int
    rows: Ints  # Empty if the rows are consecutive.
    codes: Ints  # Of all the rows of X.
    weights: Floats  # Of all the rows of X, or empty if there are none.


def _selection(batch: Batch, chosen: Ints | slice) -> _Selection:
    weights = np.empty(0) if batch.weights is None else batch.weights
    if isinstance(chosen, slice):
        start = chosen.start
        stop = chosen.stop
        rows: Ints = np.empty(0, np.intp)
    else:
        start = 0
        stop = len(chosen)
        rows = chosen
    return _Selection(batch.X, start, stop, rows=rows, codes=batch.codes, weights=weights)


def prepare(batch: Batch) -> None:
    """Compile the kernel for the types of the batch's arrays, or read it from Numba's cache.

    Whatever can go wrong with Numba is raised here, and not in the middle of a pass.
    """
    if config.DISABLE_JIT:  # type: ignore[attr-defined, unused-ignore]
        raise RuntimeError("NUMBA_DISABLE_JIT is set")  # The loops would run in Python.
    no_rows = SumTask(slice(0, 0))
    anchors = np.zeros((1, batch.X.shape[1]))
    try:
        sum_rows(batch, no_rows, anchors, None)
    except Exception:
        _add_rows.recompile()  # This empties the cache, which may be damaged.
        sum_rows(batch, no_rows, anchors, None)


def sum_rows(
    batch: Batch, task: SumTask, anchors: Floats, bases: Floats | None
) -> tuple[Floats, Floats]:
    """Do `SumKernel.sum` wholly in compiled code."""
    scatters = task.scatters
    n_features = batch.X.shape[1]
    n_padded = ceil_divide(n_features, _TILE) * _TILE
    if bases is None:
        padded_bases = np.zeros((0, n_padded, n_padded))
    else:
        padded_bases = np.zeros((scatters, n_padded, n_padded))
        padded_bases[:, :n_features, :n_features] = bases

    sums = np.zeros(anchors.shape)
    grams = np.zeros((scatters, n_padded, n_padded))
    blocks = np.zeros((scatters, n_padded, _BLOCK_STRIDE))
    n_filled = np.zeros(scatters, np.intp)
    _add_rows(*_selection(batch, task.rows), anchors, sums, padded_bases, blocks, grams, n_filled)

    lower = grams[:, :n_features, :n_features]
    mirrored = np.where(np.tri(n_features, dtype=bool), lower, lower.transpose(0, 2, 1))
    return sums if task.label is None else sums[task.label], mirrored
