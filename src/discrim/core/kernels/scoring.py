"""The kernel that runs a rule's block function over rows, on all cores."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Floats, spans
from discrim.core.rows import not_finite

_TASKS = 64  # Enough to keep many cores busy.


class NotFinite(ArithmeticError):
    """A block's arithmetic met NaN or infinity."""


def finite(values: Floats) -> Floats:
    """Checking a block's results costs less than checking its cells, and finds the same."""
    if not math.isfinite(values.sum()):
        raise NotFinite
    return values


def over_blocks(
    X: Floats,
    work: Callable[[Floats], Floats],
    size: int,
    columns: Sequence[str],
    order: Literal["C", "F"],
) -> Floats:
    """Apply `work` to float64 blocks of about `size` rows. Its result has the rows last."""

    def run(span: slice) -> Floats:
        return work(X[span].astype(np.float64, copy=False)).T

    def fill(blocks: list[slice]) -> None:
        for span in blocks:
            result[span] = run(span)

    try:
        with np.errstate(invalid="ignore", over="ignore"):
            if len(X) <= size:
                return np.asarray(run(slice(None)), order=order)
            first = run(slice(0, 1))
            size = -(-len(X) // (2 * -(-len(X) // (2 * size))))
            result = np.empty((len(X), *first.shape[1:]), first.dtype, order)
            blocks = spans(0, len(X), size)
            share = min(-(-len(blocks) // _TASKS), 32)
            threads.parallel_map(fill, [blocks[part] for part in spans(0, len(blocks), share)])
            return result
    except NotFinite:
        raise not_finite(X, columns) from None
