"""Restores the exact relations among columns, such as a copy or a total, that EM blurs.

EM nears a singular covariance but never reaches it. A copied column with gaps is thus left with a
small variance of its own, which is too large to pass for rounding and which a rule would magnify.
So the relations are taken from the values that are present, and imposed on the estimated moments.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from discrim.core import rank
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows

# A relation may be exact if EM leaves it less than this variance, on the correlation scale. The
# limit is generous, since a fold's EM stops early; it only spares other tables a pass.
_SUSPECT_VARIANCE = 0.05
# A column takes part in such a relation if its squared loadings on them add up to this.
_SUSPECT_LOADING = 0.01
# A relation holds in a row if it is off by less than this share of its terms' deviations, or by
# less than so many machine epsilons of their sizes.
_RELATIVE_ERROR = 1e-6
_ERROR_EPSILONS = 8


def with_exact_relations(moments: Moments, rows: Rows) -> Moments:
    """Return the moments estimated from `rows`, with every relation that the rows obey made exact.

    `rows` has NaN for missing values. A column that earlier ones determine, in every row that has
    them all, becomes that combination of them, so that `rank` finds it redundant.
    """
    suspects = _suspect_columns(moments)
    if not len(suspects):
        return moments
    # All the columns are tried first, since a total's smallest term may be no suspect.
    for columns in (np.arange(moments.width), suspects):
        complete = rows.select(columns).where(_is_complete)
        if complete.exact_sizes().sum() > len(columns) + moments.n_present:
            return _with_relations_of(moments_of(complete, False), columns, moments, rows)
    return moments


def _suspect_columns(moments: Moments) -> Ints:
    """Return the indices of the columns in the combinations that hardly vary within the classes."""
    variances, directions = np.linalg.eigh(moments.within.correlation())
    loadings = np.square(directions[:, variances < _SUSPECT_VARIANCE]).sum(axis=1)
    return np.flatnonzero(loadings > _SUSPECT_LOADING)


def _is_complete(batch: Batch) -> Mask:
    return np.asarray(~np.isnan(batch.X).any(axis=1))


def _with_relations_of(complete: Moments, columns: Ints, moments: Moments, rows: Rows) -> Moments:
    """Return `moments` with those relations of the complete rows that all the `rows` obey.

    `complete` holds the moments of `columns`, in the rows that have them all.
    """
    varying = np.flatnonzero(~rank.flat_columns(complete, complete.within, complete.n))
    if not len(varying):
        return moments
    found = rank.factor(complete, complete.within, varying)
    determined = columns[np.setdiff1d(varying, found.kept)]
    if not len(determined):
        return moments

    # Each relation is (x − origin) · coefficients = 0, with a 1 for the column that it determines.
    origin = np.zeros(moments.width)
    origin[columns] = complete.centre
    relations = np.zeros((moments.width, len(determined)))
    for index, relation in enumerate(found.relations.T):
        terms = rank.involved_columns(complete.within, relation[:, None])
        relations[columns[terms], index] = relation[terms]
    relations /= relations[determined, np.arange(len(determined))]

    rounding = _ERROR_EPSILONS * moments.schema.precision * (np.abs(origin) + moments.deviations)
    tolerances = (_RELATIVE_ERROR * moments.deviations + rounding) @ np.abs(relations)
    errors = rows.batches.map(partial(_largest_errors, origin, relations)).reduce(np.maximum)
    holds = errors <= tolerances
    return _imposed(moments, origin, relations[:, holds], determined[holds])


def _largest_errors(origin: Floats, relations: Floats, batch: Batch) -> Floats:
    """Return each relation's largest error in the rows that have its terms: (n_relations,)."""
    errors = np.abs(np.nan_to_num(batch.X - origin) @ relations)
    lacks_terms = np.isnan(batch.X) @ np.abs(relations) > 0
    return np.asarray(np.where(lacks_terms, 0.0, errors).max(axis=0, initial=0.0))


def _imposed(moments: Moments, origin: Floats, relations: Floats, determined: Ints) -> Moments:
    """Return the moments with each `determined` column less the error in its relation."""
    mapping = np.eye(moments.width)
    mapping[:, determined] -= relations
    offsets = moments.offsets.copy()
    offsets[:, determined] -= moments.means_from(origin) @ relations
    scatters = tuple(scatter.project(mapping) for scatter in moments.scatters)
    return replace(moments, offsets=offsets, scatters=scatters).as_roots()
