"""The base class for rows that are not in a NumPy array, and are never made into one whole.

Its two kinds are `sparse.SparseRows` and `device.DeviceRows`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from discrim.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from discrim.core.kernels.summing import SumTask
    from discrim.core.rows import Batch


@dataclass(frozen=True)
class ForeignRows:
    """A view of some rows of a sparse or device matrix, which stands in for a batch's X.

    It has as much of an array's interface as the rest of the package uses. Picking rows copies
    nothing, and sums and scores have their own kernels. Any other code gets a dense NumPy array
    when it asks for one, which it does only of a block or a bounded sample.
    """

    values: Any  # The whole matrix, in its own library's type.
    picked: Ints | range  # The indices of the rows in this view.

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.picked), self.values.shape[1]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def mostly_zeros(self) -> bool:
        """Whether the rows are so sparse that they should be summed without shifting them."""
        return False

    def __len__(self) -> int:
        return len(self.picked)

    def __getitem__(self, key: Any) -> Any:
        """Return another view for `X[rows]`, but a NumPy array for `X[rows, columns]`."""
        if isinstance(key, tuple):
            rows = self[key[0]]
            columns = np.arange(self.shape[1])[key[1]]
            cells = rows._on_host(np.atleast_1d(columns))
            return cells if columns.ndim else cells[:, 0]
        if isinstance(key, slice) or not isinstance(self.picked, range):
            return replace(self, picked=self.picked[key])
        # A range cannot be indexed by an array. The remainder makes negative indices count back.
        indices = np.flatnonzero(key) if key.dtype == bool else key % max(len(self), 1)
        return replace(self, picked=self.picked.start + self.picked.step * indices)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.asarray(self._on_host(None), dtype)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Floats:
        """Return these rows as a dense NumPy array."""
        return np.asarray(self, dtype)

    def copy(self, order: str = "K") -> Self:
        """Return a view of a new matrix of the same kind, which holds only these rows."""
        return replace(self, values=self._native_copy(), picked=range(len(self)))

    @property
    def _index(self) -> Ints | slice:
        """The index that picks these rows out of `values`: a slice where that is possible."""
        picked = self.picked
        if isinstance(picked, range) and len(picked):
            return slice(picked.start, picked.stop, picked.step)
        return np.asarray(picked, np.intp)

    def _on_host(self, columns: Ints | None) -> Floats:
        """Return these columns of the rows, or all for None, as a dense NumPy array of float64."""
        raise NotImplementedError

    def _native_copy(self) -> Any:
        """Return a copy of the rows in float64, as a matrix of the same kind as `values`."""
        raise NotImplementedError

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        """Do `SumKernel.sum` for this kind of matrix. `batch` is the one whose X this is."""
        raise NotImplementedError
