"""Brings the arrays of PyTorch, JAX, CuPy and other libraries to the host.

The host is the CPU's memory, where NumPy's arrays lie. No array library is imported here, so a
device's arrays are typed as `Any`.
"""

from typing import Any

import numpy as np


def is_on_device(values: Any) -> bool:
    """Return whether this is an array of an array-API library other than NumPy."""
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack__")
        and hasattr(values, "device")
    )


def is_sparse_tensor(values: Any) -> bool:
    """Return whether this is a PyTorch tensor in one of the sparse layouts."""
    return str(getattr(values, "layout", "")).startswith("torch.sparse")


def to_host(values: Any) -> Any:
    """Return an array on a device as a NumPy array, and anything else as it is.

    A type of number that NumPy lacks, such as bfloat16, becomes float32, which holds it exactly.
    A sparse matrix becomes SciPy's.
    """
    if not is_on_device(values):
        return values
    if hasattr(values, "detach"):
        return _from_pytorch(values)
    if hasattr(values, "get"):  # CuPy.
        return np.asarray(values.get())
    try:
        # Unless the CPU is named, the standard gives a view of the device's own memory.
        return np.from_dlpack(values, device="cpu")
    except (BufferError, RuntimeError, TypeError):
        # DLPack cannot carry an array that is spread over several devices. NumPy takes only its own
        # types through it, and cannot name a device before 2.1. JAX converts such arrays by itself.
        if not hasattr(values, "__array__"):
            raise
        gathered = np.asarray(values)
    is_numpys_type = gathered.dtype.type.__module__ == "numpy"
    return gathered if is_numpys_type else gathered.astype(np.float32)


def parameter_on_host(value: Any) -> Any:
    """Return a parameter with every array in it on the host, also inside lists and dictionaries.

    An array with no axes becomes a scalar, so that it can serve as a number or as a label.
    """
    if type(value) is dict:
        return {parameter_on_host(key): parameter_on_host(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(parameter_on_host, value))
    if not is_on_device(value):
        return value
    array = to_host(value)
    return array if array.ndim else array[()]


def _from_pytorch(tensor: Any) -> Any:
    """Return `to_host` of a tensor, without any gradients that it carries."""
    tensor = tensor.detach().cpu()
    if is_sparse_tensor(tensor):
        if tensor.ndim == 2 and not tensor.dense_dim():
            return _as_scipy_matrix(tensor)
        tensor = tensor.to_dense()
    if tensor.is_floating_point() and not str(tensor.dtype).endswith((".float16", ".float64")):
        tensor = tensor.float()
    return tensor.numpy(force=True)


def _as_scipy_matrix(tensor: Any) -> Any:
    """Return a sparse tensor with two axes, in any layout, as a SciPy matrix."""
    from scipy.sparse import csr_array

    cells = tensor.to_sparse_coo().coalesce()
    values = _from_pytorch(cells.values())
    if values.dtype == np.float16:  # SciPy's matrices have no half precision.
        values = values.astype(np.float32)
    rows, columns = cells.indices().numpy()
    return csr_array((values, (rows, columns)), shape=tuple(tensor.shape))
