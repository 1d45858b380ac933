"""The loop over folds, which validation and tuning both use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from discrim.base import threads
from discrim.base.progress import tracked
from discrim.core.arrays import Ints, Mask
from discrim.core.rows import Batch, Rows

T = TypeVar("T")

# A row's fold is a number from 0, or one of these.
TRAIN = -1  # The row is in every training part, and is never held out.
UNUSED = -2  # The row is neither trained on nor held out.


@dataclass(frozen=True)
class Fold:
    """One division of the rows into a training part and a held-out part."""

    number: int
    assign: Callable[[Batch], Ints]  # Gives the fold of each of a batch's rows.

    def holds_out(self, batch: Batch) -> Mask:
        """Return which of the batch's rows are held out, shape (n_samples,)."""
        return np.asarray(self.assign(batch) == self.number)

    def trains_on(self, batch: Batch) -> Mask:
        """Return which of the batch's rows are trained on, shape (n_samples,)."""
        folds = self.assign(batch)
        return np.asarray((folds != self.number) & (folds != UNUSED))

    def training_rows(self, rows: Rows, copy: bool = True) -> Rows:
        """Return the training part of the rows.

        Rows in memory are copied once, since a fit may read them many times. With `copy=False`,
        and for streamed rows, they are picked out only when they are read.
        """
        training = rows.where(self.trains_on)
        if copy and rows.batches.resident:
            return rows.with_batch(training.concatenate())
        return training


def over_folds(
    work: Callable[[Fold], T],
    assign: Callable[[Batch], Ints],
    numbers: Sequence[int],
    parallel: bool = False,
) -> list[T]:
    """Return `work(fold)` for each of the folds with these numbers, and report the progress."""
    folds = [Fold(number, assign) for number in numbers]
    return threads.parallel_map(work, tracked(folds, len(folds)), parallel)
