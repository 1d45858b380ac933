"""Whether variables are correlated enough for principal components to summarize them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from discrim.core.arrays import Floats


@dataclass(frozen=True)
class Adequacy:
    """The Kaiser-Meyer-Olkin measure, and Bartlett's test that no two variables are correlated."""

    kmo: float  # NaN if no two variables are correlated at all.
    chi2: float
    df: int
    p_value: float


def adequacy(eigenvalues: Floats, eigenvectors: Floats, n: float) -> Adequacy:
    """Return the adequacy of a correlation matrix of full rank, estimated from `n` rows.

    `eigenvalues` has shape (n_features,), and `eigenvectors` (n_features, n_features).
    """
    n_features = len(eigenvalues)
    inverse = (eigenvectors / eigenvalues) @ eigenvectors.T
    partials = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    # Both sums leave out the diagonal of ones. All a matrix's squares add up to its eigenvalues'.
    squared_partials = np.square(partials).sum() - n_features
    squared_correlations = np.square(eigenvalues - 1).sum()
    is_identity = np.allclose(eigenvalues, 1)
    kmo = (
        np.nan if is_identity else squared_correlations / (squared_correlations + squared_partials)
    )

    chi2 = max(-(n - 1 - (2 * n_features + 5) / 6) * np.log(eigenvalues).sum(), 0.0)
    df = n_features * (n_features - 1) // 2
    return Adequacy(float(kmo), float(chi2), df, float(chdtrc(df, chi2)))
