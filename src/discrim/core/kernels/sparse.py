"""SciPy's sparse matrices: multiplied as they are, or made dense a block at a time."""

from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumTask, membership, sum_blocks
from discrim.core.rows import Batch

# Past this share of cells, a dense product is the quicker.
_MOST_FILLED = 0.05


class SparseRows(ForeignRows):
    @staticmethod
    def of(matrix: Any) -> "SparseRows":
        from scipy.sparse import csr_array

        return SparseRows(csr_array(matrix), range(matrix.shape[0]))

    @property
    def mostly_zeros(self) -> bool:
        """Then zero is as good an anchor as any, and leaves the rows sparse."""
        return bool(self.values.nnz < _MOST_FILLED * self.values.shape[0] * self.values.shape[1])

    def _own_copy(self) -> Any:
        return self.values[self._index].astype(np.float64)

    def _on_host(self, columns: Ints | None) -> Floats:
        rows = self.values[self._index]
        return np.asarray((rows if columns is None else rows[:, columns]).toarray(), np.float64)

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        if basis is not None or anchors.any() or not self.mostly_zeros:
            return sum_blocks(batch, task, anchors, basis)
        rows, codes = self[task.rows]._own_copy(), batch.codes[task.rows]
        weights = None if batch.weights is None else batch.weights[task.rows]
        sums = (membership(codes, weights, len(anchors)) @ rows).toarray()
        weighted = rows if weights is None else rows.multiply(weights[:, None])
        return sums if task.label is None else sums[task.label], (weighted.T @ rows).toarray()
