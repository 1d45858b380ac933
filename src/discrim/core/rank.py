"""Find which columns carry information, on the correlation scale and by the data's precision.

A column is *flat* in a scatter if its spread there is no more than the rounding of its values. One
that is flat within the classes is *constant* if it is flat between them too, and otherwise
*separating*, since it alone tells classes apart. A column is *redundant* if earlier ones explain it
to within rounding. No limit here is absolute, so the answers do not depend on the columns' units.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.rows import DOUBLE_PRECISION
from discrim.core.scatter import Scatter, inverse_roots, invert_upper, qr_root

# These limits are judgements. Each trades dropping a column that holds a faint signal against
# keeping one that holds only rounding errors, which the rule would then magnify.

# A column is flat if its standard deviation is at most this share of the size of its values.
_FLAT_SPREAD = 2 * DOUBLE_PRECISION
# A column's noise is at least this share of its spread,
_LEAST_RELATIVE_NOISE = 1e-7
# and at least this many machine epsilons of it, which is the larger in single precision.
_LEAST_NOISE_EPSILONS = 8
# It is at most this share of its spread, so that no column is dropped for its own rounding alone.
_MOST_RELATIVE_NOISE = 0.3
# A column is redundant if noise could give this share of the scatter that earlier ones leave in it.
_REDUNDANT_NOISE_SHARE = 0.5
# Below this share, no column is anywhere near being flat or redundant.
_NEGLIGIBLE_NOISE_SHARE = 0.01
# A combination separates the classes if its scatter between them is this many times its noise.
_SEPARATING_RATIO = 10
# A column takes part in a relation if its coefficient, on the correlation scale, exceeds this.
_LEAST_COEFFICIENT = 1e-5

# With fewer columns than this, the classes' scatters are factored in one call.
_BATCHED_COLUMNS = 64


@dataclass(frozen=True)
class Factor:
    """A scatter's independent columns, whitened, and the linear relations that the others obey.

    Attributes
    ----------
    kept : array of shape (n_kept,)
        The indices of the independent columns.
    inverse_root : array of shape (n_kept, n_kept)
        The upper triangular T with T'WT = I, where W is the scatter of the kept columns.
    relations : array of shape (n_features, n_redundant)
        For each redundant column, the coefficients of a combination that has no scatter.
    """

    kept: Ints
    inverse_root: Floats
    relations: Floats


def _magnitudes(moments: Moments, label: int | slice | None) -> Floats:
    """Return the typical size of each column's values, to which their rounding is proportional.

    That is the size of the mean of class `label` or, for None, the root mean square of all the
    class means. The shape is (n_features,), or (n_classes, n_features) for a slice.
    """
    if label is None:
        return np.asarray(np.sqrt(moments.counts @ np.square(moments.means) / moments.n))
    return np.asarray(np.abs(moments.means[label]))


def flat_columns(moments: Moments, scatter: Scatter, n: float, label: int | None = None) -> Mask:
    """Return a mask of the columns whose spread is no more than the rounding of their values.

    `scatter / n` is the covariance to judge: that of class `label`, or of all classes for None.
    """
    return is_flat(scatter.diagonal / n, _magnitudes(moments, label))


def is_flat(variances: Floats, magnitudes: Floats) -> Mask:
    """Return which variances are no more than the rounding of values of these magnitudes."""
    flat: Mask = np.sqrt(variances) <= _FLAT_SPREAD * magnitudes
    return flat


def _noise(moments: Moments, scale: Floats, n: Floats | float, label: int | slice | None) -> Floats:
    """Return the root sum of squares that rounding alone could give each column over n rows.

    `scale` holds the columns' actual root sums of squares, and the result has its shape.
    """
    precision = moments.schema.precision
    least = np.maximum(_LEAST_RELATIVE_NOISE, _LEAST_NOISE_EPSILONS * precision) * scale
    rounding = precision * np.sqrt(n) * _magnitudes(moments, label)
    return np.asarray(np.maximum(least, np.minimum(rounding, _MOST_RELATIVE_NOISE * scale)))


def _exceeds_noise(inverse_root: Floats, noise: Floats) -> Mask:
    """Return a mask of the columns that hold more than noise, given the columns before them.

    Column j of an inverse root gives the residual of column j on the earlier ones, scaled to unit
    scatter. The columns' independent errors would add up to the share of it computed here.
    """
    noise_shares = np.square(noise) @ np.square(inverse_root)
    return noise_shares < _REDUNDANT_NOISE_SHARE


def factor(moments: Moments, scatter: Scatter, columns: Ints, label: int | None = None) -> Factor:
    """Return the factor that keeps each of `columns` that is not redundant, taking them in order.

    `scatter` is that of class `label`, or the within-class scatter if `label` is None.
    """
    chosen = scatter.select(columns)
    n = moments.n if label is None else moments.counts[label]
    noise = _noise(moments, scatter.scale, n, label)[columns]
    inverse = chosen.inverse_root
    if inverse is not None and _exceeds_noise(inverse, noise).all():
        return Factor(columns, inverse, np.empty((scatter.width, 0)))
    # A rule, its axes and its tests each ask for the same factor, which takes two QRs.
    key = (columns.tobytes(), noise.tobytes())
    if key not in scatter.known_factors:
        scatter.known_factors[key] = _factor_by_qr(scatter, chosen, columns, noise)
    known: Factor = scatter.known_factors[key]
    return known


def _factor_by_qr(scatter: Scatter, chosen: Scatter, columns: Ints, noise: Floats) -> Factor:
    """Return `factor` for an ill-conditioned scatter. `chosen` and `noise` are on `columns`."""
    # With the noise added as a ridge, one QR shows how much of each residual is mere noise.
    root = chosen.root() / chosen.scale
    relative_noise = noise / chosen.scale
    ridged_inverse = invert_upper(qr_root(np.vstack([root, np.diag(relative_noise)])))
    independent = _exceeds_noise(ridged_inverse, relative_noise)
    rank = int(independent.sum())

    # A second QR, with the independent columns first, regresses the others on them.
    upper = qr_root(np.hstack([root[:, independent], root[:, ~independent]]))
    inverse = invert_upper(upper[:rank, :rank])
    relations = np.zeros((scatter.width, len(columns) - rank))
    relations[columns[independent]] = -inverse @ upper[:rank, rank:]
    relations[columns[~independent]] = np.eye(len(columns) - rank)

    # Go back to the columns' own units, with a positive diagonal as Cholesky's factor has.
    inverse *= np.sign(inverse.diagonal()) / chosen.scale[independent, None]
    return Factor(columns[independent], inverse, relations / scatter.scale[:, None])


def batched_inverse_roots(moments: Moments) -> Floats | None:
    """Return every class's inverse root, if there is plainly nothing to leave out or to refuse.

    The shape is (n_classes, n_features, n_features). This is a shortcut for few columns, where
    looking at each class in turn costs more in calls than in arithmetic. None means only that the
    shortcut does not apply, and the caller must then use `factor`.
    """
    if moments.factored or not 0 < moments.width < min(moments.counts.min(), _BATCHED_COLUMNS):
        return None
    matrices = np.array([scatter.values for scatter in moments.scatters])
    squares = matrices.diagonal(axis1=1, axis2=2)
    if squares.min() <= 0:
        return None
    scales = np.sqrt(squares)
    inverses = inverse_roots(matrices, scales)
    if inverses is None:
        return None
    noise = _noise(moments, scales, moments.counts[:, None], slice(None))
    noise_shares = np.square(noise[:, :, None] * inverses).sum(axis=1)
    return inverses if noise_shares.max() < _NEGLIGIBLE_NOISE_SHARE else None


def involved_columns(scatter: Scatter, relations: Floats) -> Ints:
    """Return the indices of the columns that take a real part in any of a `Factor`'s relations."""
    standardized = np.abs(relations) * scatter.scale[:, None]
    return np.flatnonzero((standardized > _LEAST_COEFFICIENT).any(axis=1))


def varying_columns(moments: Moments) -> tuple[Ints, list[Message]]:
    """Return the indices of the columns that are not constant, and a notice of any that are.

    A separating column is refused.
    """
    columns, notices, separating = _screen_columns(moments)
    if separating:
        raise DiscrimError("separating_column", columns=separating)
    return columns, notices


def regularized_columns(moments: Moments) -> tuple[Ints, list[Message]]:
    """Return the indices of the columns that a regularized rule can use, and the notices.

    Constant columns are left out. A separating column is kept, and named in a notice.
    """
    columns, notices, separating = _screen_columns(moments)
    if separating:
        notices.append(notice("separating_columns", columns=separating))
    return columns, notices


class _Screening(NamedTuple):
    """The outcome of looking for constant columns."""

    columns: Ints  # The indices of those that are not constant.
    notices: list[Message]  # Of those that are.
    separating: list[str]  # The names of the separating ones, which are among `columns`.


def _screen_columns(moments: Moments) -> _Screening:
    """Find the constant and the separating columns. Refuse the data if every column is constant."""
    flat = flat_columns(moments, moments.within, moments.n)
    if not flat.any():
        return _Screening(np.arange(moments.width), [], [])
    constant = flat & flat_columns(moments, moments.between, moments.n)
    constant_names = moments.schema.of(np.flatnonzero(constant))
    if constant.all():
        raise DiscrimError("all_constant", columns=constant_names)
    notices = [notice("constant_columns", columns=constant_names)] if constant_names else []
    separating_names = moments.schema.of(np.flatnonzero(flat & ~constant))
    return _Screening(np.flatnonzero(~constant), notices, separating_names)


def total_variances(moments: Moments) -> Floats:
    """Return each column's variance over all rows, with divisor n, of shape (n_features,).

    It stands in for a flat column's sum of squares, as if one row lay one overall deviation off.
    """
    return np.asarray((moments.within.diagonal + moments.between.diagonal) / moments.n)


def standardizing_scale(moments: Moments) -> Floats:
    """Return the multiplier that gives each column unit variance overall, or 0 if constant."""
    constant = flat_columns(moments, moments.within, moments.n)
    constant &= flat_columns(moments, moments.between, moments.n)
    return np.asarray(~constant / np.sqrt(np.where(constant, 1.0, total_variances(moments))))


def floored_within(moments: Moments) -> Scatter:
    """Return the within-class scatter, with `total_variances` to scale its flat columns."""
    flat = flat_columns(moments, moments.within, moments.n)
    return moments.within.floored(flat, total_variances(moments))


def pooled_factor(moments: Moments, columns: Ints) -> tuple[Factor, list[Message]]:
    """Return the within-class scatter's factor on `columns`, and a notice of any redundant ones.

    A combination of columns that is constant within classes but differs between them is refused.
    """
    within_factor = factor(moments, moments.within, columns)
    relations = within_factor.relations
    if not relations.size:
        return within_factor, []

    overall_scale = np.sqrt(moments.within.diagonal + moments.between.diagonal)
    noise = np.square(_noise(moments, overall_scale, moments.n, None)) @ np.square(relations)
    separating = moments.between.project(relations).diagonal > _SEPARATING_RATIO * noise
    if separating.any():
        names = moments.schema.of(involved_columns(moments.within, relations[:, separating]))
        raise DiscrimError("separating_combination", columns=names)
    redundant = moments.schema.of(np.setdiff1d(columns, within_factor.kept))
    return within_factor, [notice("redundant_columns", columns=redundant)]
