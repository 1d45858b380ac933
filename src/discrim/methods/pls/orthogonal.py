"""OPLS's components, as another basis for the scores of a PLS fit.

The class means differ in at most k − 1 directions. So any further PLS scores can be combined into
ones that are uncorrelated with every class, and the predictive scores are what remains. For two
classes this is exactly Trygg and Wold's (2002) OPLS. The fitted values, and so the rule, are PLS's.
"""

from dataclasses import replace

import numpy as np

from discrim.core.arrays import Floats
from discrim.methods.pls.components import Components


def predictive_then_orthogonal(pls: Components, n_predictive: int) -> Components:
    """Return as many components as `pls` has: the predictive ones, and then the orthogonal ones.

    The predictive ones come in order of R²Y, with the last class on their positive side.
    """
    if not pls.count:
        return pls
    orthogonal = _orthogonal_basis(pls.class_correlations, n_predictive)
    n_orthogonal = orthogonal.shape[1]
    remainder = np.linalg.qr(orthogonal, mode="complete").Q[:, n_orthogonal:]
    _, _, by_r2y = np.linalg.svd(pls.class_correlations @ remainder, full_matrices=False)

    # OPLS removes the orthogonal components first, and gives each a weight vector of length 1.
    basis = np.hstack([orthogonal, remainder @ by_r2y.T])
    removed = replace(pls, directions=pls.directions / np.sqrt(pls.variances) @ basis)
    lengths = np.vecdot(removed.weights.T, removed.rotations.T)
    opls = replace(pls, directions=np.roll(removed.directions / lengths, n_predictive, axis=1))

    last_class = np.flatnonzero(pls.moments.present)[-1]
    signs = opls.loadings.copy()
    signs[:, :n_predictive] = opls.class_correlations[last_class, :n_predictive]
    return opls.signed_by(signs)


def _orthogonal_basis(class_correlations: Floats, n_predictive: int) -> Floats:
    """Return orthonormal combinations of the standardized scores that no class correlates with.

    The shape is (n_components, n_components − n_predictive). Each takes in one more PLS component,
    so that the first are the same however many are asked for.
    """
    n_components = class_correlations.shape[1]
    basis = np.zeros((n_components, n_components - n_predictive))
    for index in range(basis.shape[1]):
        used = n_predictive + index + 1
        constraints = np.vstack([class_correlations[:, :used], basis[:used, :index].T])
        basis[:used, index] = np.linalg.svd(constraints, full_matrices=False).Vh[-1]
    return basis
