"""Choose the summing kernel for a batch, and load the compiled one only once it is worth it.

Loading Numba takes as long as many large fits, and nobody knows how many more a process will make.
So a process uses NumPy until it has lost about as much time that way as the loading would take. It
then never loses more than twice what foresight would have cost (the "ski rental" rule).
"""

import numpy as np

from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumKernel, sum_blocks, sum_sorted_blocks
from discrim.core.rows import Batch

# These limits choose the quickest way. They change results by rounding alone.

# The compiled kernel saves up to half a nanosecond for each cell, and takes about half a second to
# load. Counting cells, and not seconds, makes a script change kernel at the same fit in every run.
_CELLS_THAT_REPAY_LOADING = 1 << 30
# On a smaller batch, the rest of a fit takes far longer than the kernel could save.
_LEAST_COMPILED_CELLS = 1 << 20
# BLAS beats the compiled products on wider rows.
_MOST_COMPILED_COLUMNS = 64
# The compiled kernel buffers a block for each class, up to this many columns in all.
_MOST_BUFFERED_COLUMNS = 1000
# Beyond this many columns for all classes, a block has too few rows of each for NumPy to sort it.
_MOST_SORTED_COLUMNS = 512


class _Compiler:
    """Whether this process has earned the compiled kernel, and whether that works here."""

    def __init__(self) -> None:
        self.cells_summed = 0  # Of batches that suit the compiled kernel.
        self.failed = False

    def kernel(self, batch: Batch, n_samples: int, n_scatters: int) -> SumKernel | None:
        """Return the compiled kernel to sum `n_samples` of the batch's rows, or None for NumPy."""
        n_features = batch.X.shape[1]
        is_repaid = self.cells_summed >= _CELLS_THAT_REPAY_LOADING
        self.cells_summed += n_samples * n_features
        if self.failed or not is_repaid:
            return None
        try:
            from discrim.core.kernels import compiled

            compiled.prepare(batch)
        # Numba may be absent, its library may not load, and its cache may be unwritable or damaged.
        # Reading a damaged pickle can raise any error at all.
        except Exception:
            self.failed = True
            return None
        return SumKernel(compiled.sum_rows, sorts=n_scatters * n_features <= _MOST_BUFFERED_COLUMNS)


_compiler = _Compiler()


def kernel_for(batch: Batch, n_samples: int, n_scatters: int, may_compile: bool) -> SumKernel:
    """Return the quickest kernel to sum `n_samples` of the batch's rows into so many scatters."""
    X = batch.X
    if isinstance(X, ForeignRows):
        return SumKernel(X.sum_rows, threaded=False)
    n_features = X.shape[1]
    if (
        may_compile
        and X.size >= _LEAST_COMPILED_CELLS
        and n_features <= _MOST_COMPILED_COLUMNS
        and X.dtype in (np.float64, np.float32)
    ):
        compiled_kernel = _compiler.kernel(batch, n_samples, n_scatters)
        if compiled_kernel is not None:
            return compiled_kernel
    if n_scatters > 1 and n_scatters * n_features <= _MOST_SORTED_COLUMNS:
        return SumKernel(sum_sorted_blocks, sorts=True)
    return SumKernel(sum_blocks)
