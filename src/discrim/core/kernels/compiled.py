"""The accumulating kernel for large arrays. It needs no interpreter lock, so it scales."""

import numpy as np
from numba import njit

from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Batch

_RUN = 128  # Rows to a block, which lies by column so that products run along vectors.
_TILE, _AHEAD = 3, 64


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator, unused-ignore]
def _add_products(block: Floats, count: int, gram: Floats) -> None:
    """The lower triangle, by tiles whose nine sums stay in registers."""
    for i in range(0, len(block), _TILE):
        a0, a1, a2 = block[i], block[i + 1], block[i + 2]
        for j in range(0, i + 1, _TILE):
            b0, b1, b2 = block[j], block[j + 1], block[j + 2]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for at in range(count):
                s00, s01, s02 = s00 + a0[at] * b0[at], s01 + a0[at] * b1[at], s02 + a0[at] * b2[at]
                s10, s11, s12 = s10 + a1[at] * b0[at], s11 + a1[at] * b1[at], s12 + a1[at] * b2[at]
                s20, s21, s22 = s20 + a2[at] * b0[at], s21 + a2[at] * b1[at], s22 + a2[at] * b2[at]
            for place, value in enumerate((s00, s01, s02, s10, s11, s12, s20, s21, s22)):
                gram[i + place // _TILE, j + place % _TILE] += value


@njit(nogil=True, cache=True, fastmath={"contract"})  # type: ignore[untyped-decorator, unused-ignore]
def _in_basis(block: Floats, bases: Floats, own: int) -> Floats:
    if not len(bases):
        return block
    turned = np.zeros_like(block)
    for i in range(len(block)):
        out = turned[i]
        for j in range(0, len(block), _TILE):
            a0, a1, a2 = block[j], block[j + 1], block[j + 2]
            b0, b1, b2 = bases[own, j, i], bases[own, j + 1, i], bases[own, j + 2, i]
            for at in range(_RUN):
                out[at] += b0 * a0[at] + b1 * a1[at] + b2 * a2[at]
    return turned


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator, unused-ignore]
def _add_rows(
    X: Floats,
    first: int,
    last: int,
    rows: Ints,
    codes: Ints,
    weights: Floats,
    anchors: Floats,
    sums: Floats,
    bases: Floats,
    blocks: Floats,
    grams: Floats,
    filled: Ints,
) -> float:
    touched = 0.0  # Returned only so that the compiler keeps the reads.
    for place in range(first, last):
        if len(rows) and place % _AHEAD == 0:
            # Scattered rows come from memory far sooner when they are asked for together.
            for ahead in rows[place : place + _AHEAD]:
                for column in range(0, X.shape[1], 8):
                    touched += X[ahead, column]
        row = rows[place] if len(rows) else place
        code = codes[row]
        own = code if len(grams) > 1 else 0
        at = filled[own]
        weight = weights[row] if len(weights) else 1.0
        root = np.sqrt(weight) if len(weights) else 1.0
        for column in range(X.shape[1]):
            value = X[row, column] - anchors[code, column]
            sums[code, column] += weight * value
            blocks[own, column, at] = root * value
        filled[own] = (at + 1) % _RUN
        if at + 1 == _RUN:
            _add_products(_in_basis(blocks[own], bases, own), _RUN, grams[own])
    for own in range(len(grams)):
        _add_products(_in_basis(blocks[own], bases, own), filled[own], grams[own])
    return touched


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator, unused-ignore]
def _shift(
    X: Floats,
    first: int,
    last: int,
    rows: Ints,
    codes: Ints,
    weights: Floats,
    anchors: Floats,
    sums: Floats,
) -> Floats:
    block = np.empty((last - first, X.shape[1]))
    for place in range(first, last):
        row = rows[place] if len(rows) else place
        weight = weights[row] if len(weights) else 1.0
        values, anchor, total, out = (
            X[row],
            anchors[codes[row]],
            sums[codes[row]],
            block[place - first],
        )
        root = np.sqrt(weight)
        for column in range(len(out)):
            value = values[column] - anchor[column]
            total[column] += weight * value
            out[column] = root * value
    return block


def _arguments(batch: Batch, chosen: Ints | slice) -> tuple[Floats, int, int, Ints, Ints, Floats]:
    """Empty arrays stand for none, so that there are few forms to compile."""
    weights = np.empty(0) if batch.weights is None else batch.weights
    if isinstance(chosen, slice):
        return batch.X, chosen.start, chosen.stop, np.empty(0, np.intp), batch.codes, weights
    return batch.X, 0, len(chosen), chosen, batch.codes, weights


def shifted(batch: Batch, block: Ints | slice, anchors: Floats, sums: Floats) -> Floats:
    """For wider rows, whose products BLAS does better."""
    return np.asarray(_shift(*_arguments(batch, block), anchors, sums))


def sum_rows(
    batch: Batch, chosen: Ints | slice, anchors: Floats, bases: Floats | None, scatters: int
) -> tuple[Floats, Floats]:
    """Class sums and cross-products, one or one a class, of the rows less their anchors."""
    width = batch.X.shape[1]
    padded = -(-width // _TILE) * _TILE
    sums, grams = np.zeros(anchors.shape), np.zeros((scatters, padded, padded))
    turns = np.zeros((0 if bases is None else scatters, padded, padded))
    turns[:, :width, :width] = 0 if bases is None else bases
    blocks = np.zeros((scatters, padded, _RUN + 8))  # A power of two would make columns collide.
    _add_rows(
        *_arguments(batch, chosen), anchors, sums, turns, blocks, grams, np.zeros(scatters, np.intp)
    )
    grams = grams[:, :width, :width]
    return sums, np.where(np.tri(width, dtype=bool), grams, grams.transpose(0, 2, 1))
