"""PyTorch, CuPy and other array-API inputs, which are summed on their own device.

The host is the CPU's memory, where NumPy's arrays lie. No array library is imported here, so a
device's arrays are typed as `Any`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumTask, blocks_of
from discrim.core.rows import Batch

# With so many blocks, one block and its temporaries, in double precision, take under a quarter of
# the memory that the rows do.
_WANTED_BLOCKS = 40
_LEAST_BLOCK_CELLS = 1 << 16
_MOST_BLOCK_CELLS = 1 << 26


def is_on_device(values: Any) -> bool:
    """Return whether this is an array of an array-API library other than NumPy."""
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack__")
        and hasattr(values, "device")
    )


def to_host(values: Any) -> Any:
    """Return an array on a device as a NumPy array, and anything else as it is."""
    if not is_on_device(values):
        return values
    if hasattr(values, "detach"):  # PyTorch, whose tensors may carry gradients.
        tensor = values.detach().cpu()
        if "bfloat" in str(tensor.dtype):  # NumPy has no bfloat16.
            tensor = tensor.float()
        return tensor.numpy()
    if hasattr(values, "get"):  # CuPy.
        return np.asarray(values.get())
    return np.from_dlpack(values)


@dataclass(frozen=True)
class Device:
    """An array library, and one of its devices."""

    xp: Any  # The library's array-API namespace.
    place: Any  # The device, as the library names it.

    @lazy
    def has_doubles(self) -> bool:
        """Whether the device has float64. Apple's GPUs do not, nor does JAX by default."""
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.place)

    def put(self, values: Any) -> Any:
        """Return a copy on the device of a NumPy array of numbers or booleans.

        Anything else is returned as it is: None, say, or labels that are text.
        """
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            return values
        if values.dtype == np.float64 and not self.has_doubles:
            values = values.astype(np.float32)
        return self.xp.asarray(np.array(values, order="C"), device=self.place)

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
