"""Which columns carry information, judged on the correlation scale and by the data's precision."""

from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.rows import DOUBLE_PRECISION
from discrim.core.scatter import Scatter, inverse_roots, invert_upper, qr_root

_BATCHED_COLUMNS = 64


@dataclass(frozen=True)
class Factor:
    """A scatter's independent columns, whitened, and the relations that the others obey."""

    kept: Ints
    inverse_root: Floats  # Upper triangular, on the kept columns.
    relations: Floats  # (columns, relations): combinations that have no scatter.


def _magnitudes(moments: Moments, label: int | slice | None) -> Floats:
    if label is None:
        return np.asarray(np.sqrt(moments.counts @ np.square(moments.means) / moments.n))
    return np.asarray(np.abs(moments.means[label]))


def flat_columns(moments: Moments, scatter: Scatter, n: float, label: int | None = None) -> Mask:
    """Columns whose spread is no more than the rounding of their values."""
    return np.sqrt(scatter.diagonal / n) <= 2 * DOUBLE_PRECISION * _magnitudes(moments, label)


def _noise(moments: Moments, scale: Floats, n: Floats | float, label: int | slice | None) -> Floats:
    """The root scatter that rounding alone could give each column."""
    relative = np.maximum(1e-7, 8 * moments.schema.precision)
    rounding = moments.schema.precision * np.sqrt(n) * _magnitudes(moments, label)
    return np.asarray(np.maximum(relative * scale, np.minimum(rounding, 0.3 * scale)))


def factor(moments: Moments, scatter: Scatter, columns: Ints, label: int | None = None) -> Factor:
    """Keep each of `columns` that the earlier ones do not explain to within rounding."""
    chosen = scatter.select(columns)
    n = moments.n if label is None else moments.counts[label]
    noise = _noise(moments, scatter.scale, n, label)[columns]
    inverse = chosen.inverse_root
    if inverse is not None and (np.square(noise) @ np.square(inverse) < 0.5).all():
        return Factor(columns, inverse, np.empty((scatter.width, 0)))

    # With the noise added as a ridge, one QR shows how much of each residual is mere noise.
    root, noise = chosen.root() / chosen.scale, noise / chosen.scale
    ridged = invert_upper(qr_root(np.vstack([root, np.diag(noise)])))
    independent = np.square(noise) @ np.square(ridged) < 0.5
    rank = int(independent.sum())
    upper = qr_root(np.hstack([root[:, independent], root[:, ~independent]]))
    inverse = invert_upper(upper[:rank, :rank])
    relations = np.zeros((scatter.width, len(columns) - rank))
    relations[columns[independent]] = -inverse @ upper[:rank, rank:]
    relations[columns[~independent]] = np.eye(len(columns) - rank)
    inverse *= np.sign(inverse.diagonal()) / chosen.scale[independent, None]
    return Factor(columns[independent], inverse, relations / scatter.scale[:, None])


def sound_classes(moments: Moments) -> Floats | None:
    """Every class's inverse root, in one batch, if there is plainly nothing to leave out or refuse.

    For few columns, this spares the calls that looking at each class in turn would cost.
    """
    if moments.factored or not 0 < moments.width < min(moments.counts.min(), _BATCHED_COLUMNS):
        return None
    matrices = np.array([scatter.values for scatter in moments.scatters])
    variances = matrices.diagonal(axis1=1, axis2=2)
    if variances.min() <= 0:
        return None
    scales = np.sqrt(variances)
    if (inverses := inverse_roots(matrices, scales)) is None:
        return None
    noise = _noise(moments, scales, moments.counts[:, None], slice(None))
    return inverses if np.square(noise[:, :, None] * inverses).sum(axis=1).max() < 0.01 else None


def involved(scatter: Scatter, relations: Floats) -> Ints:
    """The columns that take a real part in the relations."""
    return np.flatnonzero((np.abs(relations) * scatter.scale[:, None] > 1e-5).any(axis=1))


def varying_columns(moments: Moments) -> tuple[Ints, list[Message]]:
    """Leave out constant columns; refuse one that is constant only within each class."""
    columns, notices, separating = _inconstant_columns(moments)
    if separating:
        raise DiscrimError("separating_column", columns=separating)
    return columns, notices


def regularized_columns(moments: Moments) -> tuple[Ints, list[Message]]:
    """The same for a regularized rule, which keeps such a column and names it."""
    columns, notices, separating = _inconstant_columns(moments)
    return columns, notices + [notice("separating_columns", columns=separating)] * bool(separating)


def _inconstant_columns(moments: Moments) -> tuple[Ints, list[Message], list[str]]:
    flat = flat_columns(moments, moments.within, moments.n)
    if not flat.any():
        return np.arange(moments.width), [], []
    constant = flat & flat_columns(moments, moments.between, moments.n)
    names = moments.schema.of(np.flatnonzero(constant))
    if constant.all():
        raise DiscrimError("all_constant", columns=names)
    notices = [notice("constant_columns", columns=names)] * bool(names)
    return np.flatnonzero(~constant), notices, moments.schema.of(np.flatnonzero(flat & ~constant))


def floors(moments: Moments) -> Floats:
    """What stands for a flat column's scatter: that of one row, one overall deviation off."""
    return np.asarray((moments.within.diagonal + moments.between.diagonal) / moments.n)


def standardizing(moments: Moments) -> Floats:
    """What gives each column unit variance over all rows; zero for a constant one."""
    constant = flat_columns(moments, moments.within, moments.n)
    constant &= flat_columns(moments, moments.between, moments.n)
    return np.asarray(~constant / np.sqrt(np.where(constant, 1.0, floors(moments))))


def floored_within(moments: Moments) -> Scatter:
    return moments.within.floored(flat_columns(moments, moments.within, moments.n), floors(moments))


def pooled_factor(moments: Moments, columns: Ints) -> tuple[Factor, list[Message]]:
    """Leave out redundant columns; refuse a combination that is constant only within classes."""
    found = factor(moments, moments.within, columns)
    if not found.relations.size:
        return found, []
    overall = np.sqrt(moments.within.diagonal + moments.between.diagonal)
    noise = np.square(_noise(moments, overall, moments.n, None)) @ np.square(found.relations)
    separating = moments.between.project(found.relations).diagonal > 10 * noise
    if separating.any():
        names = moments.schema.of(involved(moments.within, found.relations[:, separating]))
        raise DiscrimError("separating_combination", columns=names)
    redundant = moments.schema.of(np.setdiff1d(columns, found.kept))
    return found, [notice("redundant_columns", columns=redundant)]
