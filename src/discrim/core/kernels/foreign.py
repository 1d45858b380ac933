"""Rows that are not in a NumPy array, and that are never made into one whole."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from discrim.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from discrim.core.kernels.summing import SumTask
    from discrim.core.rows import Batch


@dataclass(frozen=True)
class ForeignRows:
    """It stands in for a batch's X. Picking rows copies nothing.

    Sums and scores have their own kernels. NumPy makes an array of any other pick that it is given,
    which is a block or a bounded sample.
    """

    values: Any
    picked: Ints | range

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.picked), self.values.shape[1]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return len(self.picked)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            rows, columns = self[key[0]], np.arange(self.shape[1])[key[1]]
            found = rows._on_host(np.atleast_1d(columns))
            return found if columns.ndim else found[:, 0]
        if isinstance(key, slice) or not isinstance(self.picked, range):
            return replace(self, picked=self.picked[key])
        places = np.flatnonzero(key) if key.dtype == bool else key % max(len(self), 1)
        return replace(self, picked=self.picked.start + self.picked.step * places)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self._on_host(None), dtype)

    def astype(self, dtype: Any, copy: bool = True) -> Floats:
        return np.asarray(self, dtype)

    def copy(self, order: str = "K") -> Self:
        return replace(self, values=self._own_copy(), picked=range(len(self)))

    @property
    def _index(self) -> Ints | slice:
        picked = self.picked
        if isinstance(picked, range) and len(picked):
            return slice(picked.start, picked.stop, picked.step)
        return np.asarray(picked, np.intp)

    def _on_host(self, columns: Ints | None) -> Floats:
        raise NotImplementedError

    def _own_copy(self) -> Any:
        raise NotImplementedError

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        """This kind of array's `Kernel`."""
        raise NotImplementedError
