"""A scatter matrix W of sums of squares and products, held as itself or as a root R with R'R = W.

The root is the form for wide data, where it is the smaller, and for ill-conditioned data, where
it keeps twice the digits.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, spans

# The limit on the trace of the inverse correlation matrix, which is a cheap stand-in for the
# condition number. One pass over the rows loses about 1e-11 in the posterior at this value.
_WELL_CONDITIONED = 1e6
# An eigenvalue below this share of the largest counts as zero. It is a judgement, some thousands of
# times the rounding error: an eigenvector is divided by its eigenvalue's root.
_LEAST_EIGENVALUE_SHARE = 1e-12
_COLUMNS_AT_A_TIME = 4096  # Of a wide root, so that it is never copied whole.
_MOST_INVERTED_WHOLE = 32  # A larger triangular matrix is inverted by halves.


@dataclass(frozen=True)
class Scatter:
    """A scatter matrix W, in either of its forms.

    Attributes
    ----------
    values : array of shape (n_features, n_features), or (n_rows, n_features) if `factored`
        W itself, or a root of it. A root need not be triangular: centred rows are one.
    factored : bool
        Whether `values` is a root.
    stand_ins : array of shape (n_features,), or None
        Where positive, the sum of squares that `scale` uses for a column with no spread.
    """

    values: Floats
    factored: bool = False
    stand_ins: Floats | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.values.shape[1])

    @property
    def wide(self) -> bool:
        """Whether this is a root with fewer rows than columns, so that W is surely singular."""
        return len(self.values) < self.width

    @lazy
    def diagonal(self) -> Floats:
        """Each column's sum of squares, of shape (n_features,). It is never negative."""
        if self.factored:
            return np.asarray(np.einsum("ij,ij->j", self.values, self.values))
        return np.maximum(self.values.diagonal(), 0.0)

    @property
    def is_finite(self) -> bool:
        """Whether every sum of squares is finite, and so every product too."""
        return math.isfinite(self.diagonal.sum() if self.factored else self.values.trace())

    @lazy
    def scale(self) -> Floats:
        """The divisors that bring the columns to the correlation scale, of shape (n_features,).

        Each is the root of the column's sum of squares or of its stand-in, or 1 if both are zero.
        """
        squares = np.where(self.diagonal > 0, self.diagonal, 1.0)
        if self.stand_ins is not None:
            squares = np.where(self.stand_ins > 0, self.stand_ins, squares)
        return np.sqrt(squares)

    def floored(self, flat: Mask, stand_ins: Floats) -> Scatter:
        """Return the scatter with `stand_ins` as the sums of squares that scale its `flat` columns.

        W is unchanged. Shrinkage toward the diagonal can then give those columns a variance.
        """
        return replace(self, stand_ins=stand_ins * flat) if flat.any() else self

    def dense(self) -> Floats:
        """Return W, of shape (n_features, n_features). It may be `values` itself, not a copy."""
        return self.values.T @ self.values if self.factored else self.values

    def correlation(self) -> Floats:
        """Return W on the correlation scale, as a new array of shape (n_features, n_features)."""
        correlation: Floats = self.dense() / self.scale
        correlation /= self.scale[:, None]
        return correlation

    def row(self, column: int) -> Floats:
        """Return one row of W, as a new array of shape (n_features,)."""
        return self.values[:, column] @ self.values if self.factored else self.values[column].copy()

    def apply(self, directions: Floats) -> Floats:
        """Return `W @ directions`, without forming W from a root."""
        product = self.values @ directions
        return self.values.T @ product if self.factored else product

    def root(self) -> Floats:
        """Return a matrix R with R'R = W, of shape (n_rows, n_features)."""
        if self.factored:
            return self.values
        return np.asarray(matrix_root(self.correlation()) * np.sqrt(self.diagonal))

    def spectrum(self) -> tuple[Floats, Floats]:
        """Return the correlation matrix's eigenvalues, ascending, and its eigenvectors as columns.

        The shapes are (n_values,) and (n_features, n_values). A wide root gives only the
        eigenvalues that are not zero, and any other scatter gives all n_features.
        """
        if not self.wide:
            eigenvalues, eigenvectors = np.linalg.eigh(self.correlation())
            return np.maximum(eigenvalues, 0.0), eigenvectors
        # If u is an eigenvector of RR' with eigenvalue λ, then R'u / √λ is one of R'R.
        eigenvalues, row_vectors = np.linalg.eigh(self._row_products)
        nonzero = eigenvalues > _LEAST_EIGENVALUE_SHARE * eigenvalues.max(initial=0.0)
        eigenvectors = self.values.T @ (row_vectors[:, nonzero] / np.sqrt(eigenvalues[nonzero]))
        eigenvectors /= self.scale[:, None]
        return eigenvalues[nonzero], eigenvectors

    @lazy
    def _row_products(self) -> Floats:
        """RR' for a wide root on the correlation scale, of shape (n_rows, n_rows).

        It has the same non-zero eigenvalues as the far larger correlation matrix.
        """
        products = np.zeros((len(self.values), len(self.values)))
        for columns in spans(0, self.width, _COLUMNS_AT_A_TIME):
            scaled = self.values[:, columns] / self.scale[columns]
            products += scaled @ scaled.T
        return products

    def squared_correlations(self) -> float:
        """Return the sum of the squares of all entries of the correlation matrix."""
        return float(np.square(self._row_products if self.wide else self.correlation()).sum())

    @lazy
    def inverse_root(self) -> Floats | None:
        """The upper triangular T with T'WT = I, or None unless W is well conditioned."""
        return None if self.wide else inverse_roots(self.dense(), self.scale)

    @lazy
    def known_factors(self) -> dict[Hashable, Any]:
        """Where `rank.factor` keeps what it has worked out for this scatter."""
        return {}

    def select(self, columns: Ints) -> Scatter:
        """Return the scatter of the columns with these indices."""
        if len(columns) == self.width and (columns == np.arange(self.width)).all():
            return self  # Its cached factorization is then reused.
        if self.factored:
            chosen = _from_roots([self.values[:, columns]])
        else:
            chosen = Scatter(self.values[np.ix_(columns, columns)])
        stand_ins = None if self.stand_ins is None else self.stand_ins[columns]
        return replace(chosen, stand_ins=stand_ins)

    def times(self, factor: float) -> Scatter:
        """Return the scatter `factor * W`, in the same form and without stand-ins."""
        multiplier = np.sqrt(factor) if self.factored else factor
        return Scatter(self.values * multiplier, self.factored)

    def project(self, directions: Floats) -> Scatter:
        """Return the scatter of `X @ directions`, for directions of shape (n_features, n_new)."""
        if self.factored:
            return _from_roots([self.values @ directions])
        return Scatter(directions.T @ self.values @ directions)


def sum_scatters(scatters: Sequence[Scatter], extra_rows: Floats | None = None) -> Scatter:
    """Return the sum of the scatters and of `extra_rows.T @ extra_rows`; a root if they all are."""
    terms = list(scatters)
    if extra_rows is not None:
        terms.append(Scatter(extra_rows, factored=True))
    if len(terms) == 1:
        return terms[0]
    if all(term.factored for term in terms):
        return _from_roots([term.values for term in terms])
    matrix = terms[0].dense() + terms[1].dense()
    for term in terms[2:]:
        matrix += term.dense()
    return Scatter(matrix)


def _from_roots(roots: Sequence[Floats]) -> Scatter:
    """Return the sum of the scatters that have these roots, as a root.

    Stacking roots adds their scatters. Once the stack is tall, QR shortens it to a square.
    """
    stack = np.concatenate(roots) if len(roots) > 1 else roots[0]
    if len(stack) > 2 * stack.shape[1]:
        stack = qr_root(stack)
    return Scatter(stack, factored=True)


def qr_root(rows: Floats) -> Floats:
    """Return the upper triangular R with R'R equal to `rows.T @ rows`."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def matrix_root(matrix: Floats) -> Floats:
    """Return a square R with R'R equal to a positive semi-definite matrix.

    R is the Cholesky factor if that exists, and else comes from the eigenvectors. The matrix's
    entries must share one scale, as correlations do, or the small ones lose their digits.
    """
    try:
        return np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        eigenvalues, eigenvectors = np.linalg.eigh(matrix)
        return np.asarray(np.sqrt(eigenvalues.clip(0))[:, None] * eigenvectors.T)


def inverse_roots(matrices: Floats, scales: Floats) -> Floats | None:
    """Return the upper triangular T with T'WT = I, for one matrix W or for a stack of them.

    `matrices` and the result have shape (..., n_features, n_features). `scales` holds the roots of
    their diagonals, of shape (..., n_features). The result is None unless every matrix is well
    conditioned.
    """
    correlations = matrices / scales[..., None, :]
    correlations /= scales[..., None]
    try:
        inverses = invert_upper(np.linalg.cholesky(correlations).swapaxes(-1, -2))
    except np.linalg.LinAlgError:
        return None
    # A Cholesky factorization that succeeds proves nothing; a small inverse proves full rank.
    inverse_traces = np.einsum("...ij,...ij", inverses, inverses)
    if not inverse_traces.max() < _WELL_CONDITIONED:  # Written so that NaN fails too.
        return None
    inverses /= scales[..., None]
    return inverses


def invert_upper(upper: Floats) -> Floats:
    """Return the inverse of an upper triangular matrix, or of each in a stack of them.

    It is inverted by halves, in NumPy. SciPy has a routine for this, but its own BLAS threads would
    fight NumPy's for the cores.
    """
    size = upper.shape[-1]
    if size <= _MOST_INVERTED_WHOLE:
        return np.linalg.inv(upper)
    top = slice(size // 2)
    bottom = slice(size // 2, size)
    top_inverse = invert_upper(upper[..., top, top])
    bottom_inverse = invert_upper(upper[..., bottom, bottom])
    inverse = np.zeros(upper.shape)
    inverse[..., top, top] = top_inverse
    inverse[..., bottom, bottom] = bottom_inverse
    inverse[..., top, bottom] = -(top_inverse @ upper[..., top, bottom]) @ bottom_inverse
    return inverse
