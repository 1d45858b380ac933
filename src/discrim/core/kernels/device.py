"""PyTorch, CuPy and other array-API inputs, which are summed on their own device.

No array library is imported here, so a device's arrays are typed as `Any`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Labels
from discrim.core.host import to_host
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumTask, blocks_of
from discrim.core.rows import Batch

# With so many blocks, one block and its temporaries, in double precision, take under a quarter of
# the memory that the rows do.
_WANTED_BLOCKS = 40
_LEAST_BLOCK_CELLS = 1 << 16
_MOST_BLOCK_CELLS = 1 << 26

# What stands in for each 64-bit type on a device that lacks it: Apple's GPUs, and JAX by default.
_NARROWER_TYPES = {"float64": np.float32, "int64": np.int32, "uint64": np.uint32}


@dataclass(frozen=True)
class Device:
    """An array library, and one of its devices."""

    xp: Any  # The library's array-API namespace.
    # The device, as the library names it. None, which is the library's default device, stands for
    # an array that is spread over several.
    place: Any

    @lazy
    def _type_names(self) -> frozenset[str]:
        return frozenset(self.xp.__array_namespace_info__().dtypes(device=self.place))

    def computes_with(self, dtype: DTypeLike) -> bool:
        """Return whether all of the library's functions take this type on this device.

        PyTorch, for one, stores uint16 but cannot index it.
        """
        return np.dtype(dtype).name in self._type_names

    def holds(self, labels: Labels) -> bool:
        """Return whether `put` leaves these labels the same numbers.

        Without 64-bit types it would wrap 20240101001 round, and move 0.1 a little.
        """
        if labels.dtype.kind not in "fiub":
            return False
        with np.errstate(over="ignore"):
            return bool((labels.astype(self._stored_type(labels.dtype)) == labels).all())

    def put(self, values: Any) -> Any:
        """Return a copy on the device of a NumPy array of numbers or booleans.

        Anything else is returned as it is: None, say, or labels that are text.
        """
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            return values
        copy = np.array(values, self._stored_type(values.dtype), order="C")
        return self.xp.asarray(copy, device=self.place)

    def _stored_type(self, dtype: np.dtype[Any]) -> DTypeLike:
        """Return the type that numbers of this type have on the device."""
        # A device with 64-bit integers stores unsigned ones too, even if it cannot work with them.
        needed = np.int64 if dtype.kind == "u" else dtype
        if dtype.name in _NARROWER_TYPES and not self.computes_with(needed):
            return _NARROWER_TYPES[dtype.name]
        return dtype.name

    def take(self, values: Any, index: Ints | slice) -> Any:
        """Return `values[index]` for an array on the device and an index on the host."""
        if isinstance(index, slice):
            # The array API does not promise to cut a slice short at the array's end.
            stop = min(index.stop, values.shape[0])
            return values[index.start : stop : index.step, ...]
        return self.xp.take(values, self.put(index.astype(np.int64)), axis=0)


@dataclass(frozen=True)
class DeviceRows(ForeignRows):
    """A view of some rows of a matrix on a device that has double precision."""

    device: Device

    def block_size(self, width: int) -> int:
        """Return how many rows to work on at a time, if each needs `width` cells."""
        cells = np.clip(self.size // _WANTED_BLOCKS, _LEAST_BLOCK_CELLS, _MOST_BLOCK_CELLS)
        return max(int(cells) // width, 1)

    def doubles(self, copy: bool = False) -> Any:
        """Return these rows as an array of float64 on the device."""
        xp = self.device.xp
        return xp.astype(self.device.take(self.values, self._index), xp.float64, copy=copy)

    def _native_copy(self) -> Any:
        return self.doubles(copy=True)

    def _on_host(self, columns: Ints | None) -> Floats:
        xp = self.device.xp
        rows = self.device.take(self.values, self._index)
        if columns is not None:
            rows = xp.take(rows, self.device.put(columns.astype(np.int64)), axis=1)
        return np.asarray(to_host(xp.astype(rows, xp.float64)))

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        xp = self.device.xp
        put = self.device.put
        n_classes, n_features = anchors.shape
        mixed_classes = task.label is None
        device_anchors = put(anchors if mixed_classes else anchors[task.label])
        device_basis = put(basis)
        all_codes = put(np.arange(n_classes)[:, None])
        # Rows of mixed classes also need an indicator for each class.
        block_size = self.block_size(max(n_features, n_classes) if mixed_classes else n_features)

        sums = xp.zeros_like(device_anchors)
        gram = put(np.zeros((n_features, n_features)))
        for block in blocks_of(task.rows, block_size):
            codes = xp.astype(put(batch.codes[block].astype(np.int32)), xp.int64)
            weights = None if batch.weights is None else put(batch.weights[block, None])
            if mixed_classes:
                shifted = self[block].doubles() - xp.take(device_anchors, codes, axis=0)
            else:
                shifted = self[block].doubles() - device_anchors

            weighted = shifted if weights is None else shifted * weights
            if mixed_classes:
                sums += xp.astype(all_codes == codes, xp.float64) @ weighted
            else:
                sums += xp.sum(weighted, axis=0)

            if weights is not None:
                shifted = shifted * xp.sqrt(weights)
            if device_basis is not None:
                shifted = shifted @ device_basis
            gram += shifted.T @ shifted

        # A device's matrix product need not be exactly symmetric.
        host_gram = to_host(gram)
        return to_host(sums), (host_gram + host_gram.T) / 2
