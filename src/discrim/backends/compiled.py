"""The accumulating kernel for long, narrow arrays. It needs no interpreter lock, so it scales."""

import numpy as np
from numba import njit

from discrim.core.arrays import Floats, Ints

_RUN = 128  # Rows to a block, which lies by column so that products run along vectors.
_TILE = 3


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
    blocks: Floats,
    grams: Floats,
    filled: Ints,
) -> None:
    for place in range(first, last):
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
            _add_products(blocks[own], _RUN, grams[own])
    for own in range(len(grams)):
        _add_products(blocks[own], filled[own], grams[own])


def sum_rows(
    X: Floats,
    chosen: Ints | slice,
    codes: Ints,
    weights: Floats | None,
    anchors: Floats,
    scatters: int,
) -> tuple[Floats, Floats]:
    """Class sums and cross-products, one or one a class, of the rows less their anchors."""
    width = X.shape[1]
    padded = -(-width // _TILE) * _TILE
    sums, grams = np.zeros(anchors.shape), np.zeros((scatters, padded, padded))
    span, rows = (
        (chosen, np.empty(0, np.intp))
        if isinstance(chosen, slice)
        else (slice(0, len(chosen)), chosen)
    )
    _add_rows(
        X,
        span.start,
        span.stop,
        rows,
        codes,
        np.empty(0) if weights is None else weights,
        anchors,
        sums,
        np.zeros((scatters, padded, _RUN + 8)),  # A power of two would make the columns collide.
        grams,
        np.zeros(scatters, np.intp),
    )
    grams = grams[:, :width, :width]
    return sums, np.where(np.tri(width, dtype=bool), grams, grams.transpose(0, 2, 1))
