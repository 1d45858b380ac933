"""PyTorch, CuPy and other array-API inputs, which are summed on their own device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumTask, blocks_of
from discrim.core.rows import Batch

# A block and its temporaries, in double precision, take under a quarter of what the rows do.
_LEAST_BLOCK_CELLS, _MOST_BLOCK_CELLS, _BLOCKS = 1 << 16, 1 << 26, 40


def is_on_device(values: Any) -> bool:
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack__")
        and hasattr(values, "device")
    )


def to_host(values: Any) -> Any:
    """A NumPy array for one on a device; anything else as it is."""
    if not is_on_device(values):
        return values
    if hasattr(values, "detach"):  # PyTorch's may carry gradients, and NumPy has no bfloat16.
        values = values.detach().cpu()
        return (values.float() if "bfloat" in str(values.dtype) else values).numpy()
    return np.asarray(values.get() if hasattr(values, "get") else np.from_dlpack(values))


@dataclass(frozen=True)
class Device:
    xp: Any  # The array-API namespace.
    place: Any

    @lazy
    def has_doubles(self) -> bool:
        """Apple's GPUs have none, nor has JAX by default."""
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.place)

    def put(self, values: Any) -> Any:
        """Labels that are not numbers can only stay on the host."""
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            return values
        if values.dtype == np.float64 and not self.has_doubles:
            values = values.astype(np.float32)
        return self.xp.asarray(np.array(values, order="C"), device=self.place)

    def take(self, values: Any, index: Ints | slice) -> Any:
        if isinstance(index, slice):
            return values[index.start : min(index.stop, values.shape[0]) : index.step, ...]
        return self.xp.take(values, self.put(index.astype(np.int64)), axis=0)


@dataclass(frozen=True)
class DeviceRows(ForeignRows):
    device: Device

    def block_size(self, width: int) -> int:
        """Rows to a block, if each needs `width` cells."""
        cells = np.clip(self.size // _BLOCKS, _LEAST_BLOCK_CELLS, _MOST_BLOCK_CELLS)
        return max(int(cells) // width, 1)

    def doubles(self, copy: bool = False) -> Any:
        xp = self.device.xp
        return xp.astype(self.device.take(self.values, self._index), xp.float64, copy=copy)

    def _own_copy(self) -> Any:
        return self.doubles(copy=True)

    def _on_host(self, columns: Ints | None) -> Floats:
        rows, xp = self.device.take(self.values, self._index), self.device.xp
        if columns is not None:
            rows = xp.take(rows, self.device.put(columns.astype(np.int64)), axis=1)
        return np.asarray(to_host(xp.astype(rows, xp.float64)))

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        xp, put, width = self.device.xp, self.device.put, self.shape[1]
        mixed = task.label is None
        origins, turn = put(anchors if mixed else anchors[task.label]), put(basis)
        labels = put(np.arange(len(anchors))[:, None])
        sums, gram = xp.zeros_like(origins), put(np.zeros((width, width)))
        for block in blocks_of(task.rows, self.block_size(max(width, mixed * len(anchors)))):
            codes = xp.astype(put(batch.codes[block].astype(np.int32)), xp.int64)
            weights = None if batch.weights is None else put(batch.weights[block, None])
            shifted = self[block].doubles() - (
                xp.take(origins, codes, axis=0) if mixed else origins
            )
            weighted = shifted if weights is None else shifted * weights
            if mixed:
                sums += xp.astype(labels == codes, xp.float64) @ weighted
            else:
                sums += xp.sum(weighted, axis=0)
            shifted = shifted if weights is None else shifted * xp.sqrt(weights)
            shifted = shifted if turn is None else shifted @ turn
            gram += shifted.T @ shifted
        products = to_host(gram)
        return to_host(sums), (products + products.T) / 2
