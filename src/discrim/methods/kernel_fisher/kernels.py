"""The kernel functions, between rows and landmarks."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, spans

# The Laplacian kernel's gradient compares each row, column and landmark: so many at a time.
_SIGN_CELLS = 1 << 17
# Exponents are kept above these, by the precision. Products of far smaller values would be
# subnormal, which is very slow.
_LEAST_EXPONENT_DOUBLE = -100
_LEAST_EXPONENT_SINGLE = -20


@dataclass(frozen=True)
class KernelFunction:
    """One of exp(−γ Σ(x − z)²), exp(−γ Σ|x − z|), (γ x'z + 1)^degree, and the linear kernel.

    The linear kernel has no landmarks: its values are the columns themselves.
    """

    kind: str  # "rbf", "laplacian", "polynomial" or "linear"
    gamma: float = 1.0
    degree: int = 3

    @property
    def bounded(self) -> bool:
        """True if its values lie between 0 and 1, so that single precision can hold them."""
        return self.kind in ("rbf", "laplacian")

    def __call__(self, rows: Floats, landmarks: Floats) -> Floats:
        """Return the kernel's values, shape (n_samples, n_landmarks)."""
        return self.of_arguments(self.arguments(rows, landmarks))

    def arguments(self, rows: Floats, landmarks: Floats) -> Floats:
        """Return what γ multiplies. This is the costly part, and all values of γ share it."""
        if self.kind == "linear":
            return rows
        if self.kind == "laplacian":
            from scipy.spatial.distance import cdist

            distances: Floats = cdist(rows, landmarks, "cityblock")
            distances *= -1
            return distances
        products: Floats = rows @ landmarks.T
        if self.kind == "rbf":
            products *= 2
            products -= np.square(landmarks).sum(axis=1)
            products -= np.square(rows).sum(axis=1)[:, None]
        return products

    def of_arguments(self, arguments: Floats) -> Floats:
        """Return the kernel's values from its `arguments`, in their shape and precision."""
        values = arguments * self.gamma
        if self.kind == "linear":
            return values
        if self.kind == "polynomial":
            values += 1
            np.power(values, self.degree, out=values)
            return values
        least = _LEAST_EXPONENT_DOUBLE if values.dtype == np.float64 else _LEAST_EXPONENT_SINGLE
        np.maximum(values, least, out=values)
        np.exp(values, out=values)
        return values

    def gradients(self, rows: Floats, landmarks: Floats, terms: Floats) -> Floats:
        """Return the gradient of each row's sum of `terms`, up to a factor, for a bounded kernel.

        `terms` are the kernel's values times some coefficients, shape (n_samples, n_landmarks).
        The result has shape (n_samples, n_features).
        """
        if self.kind == "rbf":
            return np.asarray(terms @ landmarks - terms.sum(axis=1)[:, None] * rows)
        rows = rows.astype(np.float32)
        terms = terms.astype(np.float32)
        by_column = landmarks.T.astype(np.float32, order="C")
        gradients = np.empty(rows.shape)
        for block in spans(0, len(rows), max(_SIGN_CELLS // by_column.size, 1)):
            cells = rows[block, :, None]
            signs = (by_column > cells).view(np.int8) - (by_column < cells).view(np.int8)
            gradients[block] = (signs @ terms[block, :, None])[..., 0]
        return gradients
