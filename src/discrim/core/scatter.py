"""A scatter matrix W, held as itself or as a root R with R'R = W.

The root is the form for wide data, where it is the smaller, and for ill-conditioned data, where
it keeps twice the digits.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, spans

# One pass over the rows loses about 1e-11 in the posterior at this condition number.
_WELL_CONDITIONED = 1e6


@dataclass(frozen=True)
class Scatter:
    values: Floats
    factored: bool = False
    stand_ins: Floats | None = None  # Where positive, the scatter that scales a flat column.

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def wide(self) -> bool:
        return len(self.values) < self.width

    @lazy
    def diagonal(self) -> Floats:
        if self.factored:
            return np.asarray(np.einsum("ij,ij->j", self.values, self.values))
        return np.maximum(self.values.diagonal(), 0.0)

    @lazy
    def scale(self) -> Floats:
        """What to divide the columns by to reach the correlation scale."""
        squares = np.where(self.diagonal > 0, self.diagonal, 1.0)
        if self.stand_ins is not None:
            squares = np.where(self.stand_ins > 0, self.stand_ins, squares)
        return np.sqrt(squares)

    def floored(self, flat: Mask, stand_ins: Floats) -> Scatter:
        """With a scale for its flat columns, which shrinkage can then give a variance."""
        return replace(self, stand_ins=stand_ins * flat) if flat.any() else self

    def dense(self) -> Floats:
        return self.values.T @ self.values if self.factored else self.values

    def correlation(self) -> Floats:
        result: Floats = self.dense() / self.scale
        result /= self.scale[:, None]
        return result

    def row(self, column: int) -> Floats:
        return self.values[:, column] @ self.values if self.factored else self.values[column].copy()

    def apply(self, directions: Floats) -> Floats:
        """W @ directions."""
        product = self.values @ directions
        return self.values.T @ product if self.factored else product

    def root(self) -> Floats:
        if self.factored:
            return self.values
        return np.asarray(matrix_root(self.correlation()) * np.sqrt(self.diagonal))

    def spectrum(self) -> tuple[Floats, Floats]:
        """Eigenvalues and eigenvectors of the correlation matrix; if wide, the non-zero ones."""
        if not self.wide:
            values, vectors = np.linalg.eigh(self.correlation())
            return np.maximum(values, 0.0), vectors
        values, vectors = np.linalg.eigh(self._row_products)
        nonzero = values > 1e-12 * values.max(initial=0.0)
        vectors = self.values.T @ (vectors[:, nonzero] / np.sqrt(values[nonzero]))
        vectors /= self.scale[:, None]
        return values[nonzero], vectors

    @lazy
    def _row_products(self) -> Floats:
        """Of a wide root on the correlation scale. They have the correlations' eigenvalues."""
        products = np.zeros((len(self.values), len(self.values)))
        for columns in spans(0, self.width, 4096):
            rows = self.values[:, columns] / self.scale[columns]
            products += rows @ rows.T
        return products

    def squared_correlations(self) -> float:
        """The squared Frobenius norm of the correlation matrix."""
        return float(np.square(self._row_products if self.wide else self.correlation()).sum())

    @lazy
    def inverse_root(self) -> Floats | None:
        """Upper triangular T with T'WT = I, or None unless W is well conditioned."""
        return None if self.wide else inverse_roots(self.dense(), self.scale)

    def select(self, columns: Ints) -> Scatter:
        if len(columns) == self.width and (columns == np.arange(self.width)).all():
            return self
        if self.factored:
            chosen = _stacked([self.values[:, columns]])
        else:
            chosen = Scatter(self.values[np.ix_(columns, columns)])
        stand_ins = None if self.stand_ins is None else self.stand_ins[columns]
        return replace(chosen, stand_ins=stand_ins)

    def times(self, factor: float) -> Scatter:
        return Scatter(self.values * (np.sqrt(factor) if self.factored else factor), self.factored)

    def project(self, directions: Floats) -> Scatter:
        """The scatter of the rows times `directions`."""
        if self.factored:
            return _stacked([self.values @ directions])
        return Scatter(directions.T @ self.values @ directions)


def total(scatters: Sequence[Scatter], extra_rows: Floats | None = None) -> Scatter:
    """The sum of the scatters and of `extra_rows.T @ extra_rows`; a root if they all are."""
    terms = list(scatters) if extra_rows is None else [*scatters, Scatter(extra_rows, True)]
    if len(terms) == 1:
        return terms[0]
    if all(term.factored for term in terms):
        return _stacked([term.values for term in terms])
    result = terms[0].dense() + terms[1].dense()
    for term in terms[2:]:
        result += term.dense()
    return Scatter(result)


def _stacked(roots: Sequence[Floats]) -> Scatter:
    rows = np.concatenate(roots) if len(roots) > 1 else roots[0]
    if len(rows) > 2 * rows.shape[1]:
        rows = qr_root(rows)
    return Scatter(rows, True)


def qr_root(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def matrix_root(matrix: Floats) -> Floats:
    """R with R'R equal to a positive semi-definite matrix whose entries share one scale."""
    try:
        return np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(np.sqrt(values.clip(0))[:, None] * vectors.T)


def inverse_roots(matrices: Floats, scales: Floats) -> Floats | None:
    """`Scatter.inverse_root` for one matrix or a stack of them.

    A Cholesky factorization that succeeds proves nothing; a small inverse proves full rank.
    """
    correlations = matrices / scales[..., None, :]
    correlations /= scales[..., None]
    try:
        inverses = invert_upper(np.linalg.cholesky(correlations).swapaxes(-1, -2))
    except np.linalg.LinAlgError:
        return None
    if not np.einsum("...ij,...ij", inverses, inverses).max() < _WELL_CONDITIONED:
        return None
    inverses /= scales[..., None]
    return inverses


def invert_upper(upper: Floats) -> Floats:
    """Invert by halves, in NumPy: SciPy's own BLAS threads would fight NumPy's for the cores."""
    size = upper.shape[-1]
    if size <= 32:
        return np.linalg.inv(upper)
    top, bottom, inverse = slice(size // 2), slice(size // 2, size), np.zeros(upper.shape)
    first = inverse[..., top, top] = invert_upper(upper[..., top, top])
    second = inverse[..., bottom, bottom] = invert_upper(upper[..., bottom, bottom])
    inverse[..., top, bottom] = -(first @ upper[..., top, bottom]) @ second
    return inverse
