"""SciPy's sparse matrices, which are multiplied as they are, or made dense a block at a time."""

from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumTask, membership, sum_blocks
from discrim.core.rows import Batch

# Past this share of filled cells, a dense product is the quicker.
_MOST_FILLED = 0.05


class SparseRows(ForeignRows):
    """A view of some rows of a matrix in compressed sparse row format."""

    @staticmethod
    def of(matrix: Any) -> "SparseRows":
        """Return a view of all the rows of a SciPy sparse matrix, in any format."""
        from scipy.sparse import csr_array

        return SparseRows(csr_array(matrix), range(matrix.shape[0]))

    @property
    def mostly_zeros(self) -> bool:
        """Whether few cells are filled. Zero is then a good anchor, and leaves the rows sparse."""
        n_samples, n_features = self.values.shape
        return bool(self.values.nnz < _MOST_FILLED * n_samples * n_features)

    def _native_copy(self) -> Any:
        return self.values[self._index].astype(np.float64)

    def _on_host(self, columns: Ints | None) -> Floats:
        rows = self.values[self._index]
        if columns is not None:
            rows = rows[:, columns]
        return np.asarray(rows.toarray(), np.float64)

    def sum_rows(
        self, batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
    ) -> tuple[Floats, Floats]:
        # Shifting the rows, or changing their basis, would fill their cells.
        if basis is not None or anchors.any() or not self.mostly_zeros:
            return sum_blocks(batch, task, anchors, basis)

        rows = self[task.rows]._native_copy()
        codes = batch.codes[task.rows]
        weights = None if batch.weights is None else batch.weights[task.rows]
        sums = (membership(codes, weights, len(anchors)) @ rows).toarray()
        if task.label is not None:
            sums = sums[task.label]
        weighted = rows if weights is None else rows.multiply(weights[:, None])
        return sums, (weighted.T @ rows).toarray()
