"""Whether rows are too like a model's training rows to be a fresh sample. No row is needed."""

import numpy as np
from scipy.special import chdtr

from discrim.base.messages import DiscrimError
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.rules.linear import nearest_mean

_LEVEL = 0.001


def too_alike(trained: Moments, found: Moments) -> bool:
    """Independent samples' moments differ by a known amount, and shared rows make that less."""
    trained, shared = trained.pooled(), trained.present & found.present
    gaps = (
        found.means_from(trained.means)[shared]
        * np.sqrt(1 / (1 / trained.counts[shared] + 1 / found.counts[shared]))[:, None]
    )
    try:
        metric = nearest_mean(trained).metric if trained.dof >= 2 * trained.width else None
    except DiscrimError:
        metric = None
    if metric is None:
        # Columns that move together count for fewer (Satterthwaite).
        varying = ~flat_columns(trained, trained.within, trained.n)
        if trained.dof <= 0 or not varying.any():
            return False
        overlap = max(
            trained.within.squared_correlations() / varying.sum() - varying.sum() / trained.dof, 1
        )
        squares = np.square(gaps[:, varying] / trained.deviations[varying]).sum()
        return bool(chdtr(shared.sum() * varying.sum() / overlap, squares / overlap) < _LEVEL)
    squares, df = np.square(metric.whiten(gaps)).sum(), shared.sum() * metric.rank
    if found.dof > 0:
        # Off the diagonal alone: an indicator's variance follows from its mean.
        own = metric.whiten(metric.whiten(found.within.dense()).T) / found.dof
        squares += np.square(np.triu(own, 1)).sum() / (1 / trained.dof + 1 / found.dof)
        df += metric.rank * (metric.rank - 1) / 2
    # Whitening by one sample's own covariance, and coarse columns, leave the scale a little off.
    return bool(chdtr(df, 1.3 * squares) < _LEVEL)
