"""Clumps of near copies: how near their rows lie, and which rows belong to each.

`copies` decides whether a table has any. As there, a threshold with no formula is a judgement.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, cached_rows, spans
from discrim.core.rows import Batch
from discrim.validation.equal_rows import first_copies, row_keys

# Up to this many rows, the probes, have their nearest neighbours examined.
_N_PROBES = 64
# A probe needs this many other rows of its class, to tell a clump from what lies beyond it.
_MIN_NEIGHBOURS = 4
# A clump, which is a set of near copies, is taken to have at most this many rows.
MAX_CLUMP_ROWS = 12
# A clump ends at a jump: a neighbour whose distance is under this share of the next one's.
_JUMP_RATIO = 0.5
# A probe lies in a clump if chance would give so large a jump with less than this probability.
_JUMP_P_VALUE = 0.015
# With this many probes, a jump also counts if most of them have one at the same rank.
_MIN_PROBES_TO_AGREE = 24
# The log of the growth in distance that doubles the neighbours is taken to be at least this. That
# caps the dimension at ln 2 / 0.1, or about 7, so that no moderate jump looks very improbable.
_MIN_LOG_GROWTH = 0.1
# A table has near copies if this share of the probes lie in clumps, and at least so many do.
_MIN_CLUMPED_SHARE = 0.2
_MIN_CLUMPED_PROBES = 8
# The radius of a clump is this quantile of the probes' clumps' radii. Rows are near copies if they
# are within a distance that is at most so many of those radii.
_CLUMP_RADIUS_QUANTILE = 0.9
_MAX_RADII_APART = 3

# A k-d tree is quick only in a few dimensions, so wider rows are projected onto this many.
_TREE_DIMENSIONS = 12
# A random projection stretches some distances. Shrinking it so much keeps most near pairs near.
_PROJECTION_SHRINKAGE = 1.5


@dataclass(frozen=True)
class Nearness:
    """A scaling of some columns, under which rows of one class are near copies if within 1."""

    columns: Ints  # (n_columns,)
    centre: Floats  # (n_columns,). It also stands in for a missing value.
    scale: Floats  # (n_columns,)

    def points(self, batch: Batch) -> Floats:
        """Return the rows on the scaled columns, shape (n_samples, n_columns)."""
        return np.asarray(np.nan_to_num((batch.X[:, self.columns] - self.centre) * self.scale))

    def clumps(self, batch: Batch) -> Ints:
        """Return each row's clump, numbered from 0, wherever in the batch its copies lie.

        A clump is a set of rows that are linked by a chain of near copies.
        """
        # Exact copies would crowd a row's near copies out of its few nearest neighbours.
        first_rows, inverse = first_copies(row_keys(batch))
        return self._clumps_of_distinct(batch.take(first_rows))[inverse]

    def run_starts(self, batch: Batch) -> Ints:
        """Return, for each row, the first row of its run of consecutive near copies."""
        squared_steps = np.square(np.diff(self.points(batch), axis=0)).sum(axis=1)
        continues_run = (squared_steps <= 1) & (batch.codes[1:] == batch.codes[:-1])
        starts = np.arange(len(batch))
        starts[1:][continues_run] = 0
        return np.maximum.accumulate(starts)

    def _clumps_of_distinct(self, batch: Batch) -> Ints:
        """Return each row's clump, for rows of which no two are the same."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        points = self.points(batch)
        n_samples, n_columns = points.shape
        first, second = _candidate_pairs(points, batch.codes)
        is_near = np.concatenate(
            [
                np.square(points[first[span]] - points[second[span]]).sum(axis=1) <= 1
                for span in spans(0, len(first), cached_rows(n_columns))
            ]
        )
        pairs = (first[is_near], second[is_near])
        links = coo_array((np.ones(is_near.sum(), bool), pairs), shape=(n_samples, n_samples))
        _, components = connected_components(links, directed=False)
        _, clumps = first_copies(components)
        return clumps


def _candidate_pairs(points: Floats, codes: Ints) -> tuple[Ints, Ints]:
    """Return the two rows of each pair of one class that a k-d tree finds may be within 1."""
    from scipy.spatial import KDTree

    n_samples, n_columns = points.shape
    sketch = points
    if n_columns > _TREE_DIMENSIONS:
        sketch = points @ np.random.default_rng(0).normal(size=(n_columns, _TREE_DIMENSIONS))
        sketch /= _PROJECTION_SHRINKAGE * np.sqrt(_TREE_DIMENSIONS)
    # A last coordinate puts the classes 2 apart, which is out of each other's reach.
    sketch = np.column_stack([sketch, 2.0 * codes])
    _, neighbours = KDTree(sketch).query(sketch, MAX_CLUMP_ROWS + 1, distance_upper_bound=1.0)
    exists = neighbours < n_samples  # The tree gives n_samples where it found no neighbour.
    return np.nonzero(exists)[0], neighbours[exists]


def neighbour_distances(points: Floats, codes: Ints, min_squared_distance: float) -> Floats:
    """Return the distances from some evenly spaced probes to the nearest rows of their class.

    The result has shape (n_probes, n_neighbours), nearest first, with inf where a class has no
    more rows. There are neighbours enough for twice the largest clump.
    """
    probes = np.unique(np.linspace(0, len(points) - 1, _N_PROBES).astype(np.intp))
    # |p − x|² = |x|² − 2p·x + |p|². The last term alters no order, so it is added at the end.
    squared_norms = np.einsum("ij,ij->i", points, points)
    squares = (-2 * points[probes]) @ points.T
    squares += squared_norms
    squares[codes[probes, None] != codes] = np.inf
    n_nearest = min(2 * MAX_CLUMP_ROWS + 1, len(points))
    squares.partition(n_nearest - 1, axis=1)
    nearest = np.sort(squares[:, :n_nearest], axis=1)[:, 1:]  # The first is the probe itself.
    return np.asarray(np.sqrt((nearest + squared_norms[probes, None]).clip(min_squared_distance)))


def distance_of_copies(distances: Floats) -> float | None:
    """Return the distance within which rows are near copies, or None if few probes are clumped.

    `distances` is from `neighbour_distances`. A probe lies in a clump if its j nearest neighbours
    are improbably nearer than the next one, for some j.
    """
    n_probes = len(distances)
    distances = distances[np.isfinite(distances).sum(axis=1) >= _MIN_NEIGHBOURS]
    if not len(distances):
        return None
    p_values = _jump_p_values(distances)
    clumped = np.flatnonzero(p_values.min(axis=1) < _JUMP_P_VALUE)
    if len(clumped) < max(_MIN_CLUMPED_SHARE * n_probes, _MIN_CLUMPED_PROBES):
        return None
    last_inside = p_values[clumped].argmin(axis=1)
    radius = np.quantile(distances[clumped, last_inside], _CLUMP_RADIUS_QUANTILE)
    to_next_row = np.median(distances[clumped, last_inside + 1])
    # The geometric mean lies midway across the jump, on a log scale.
    return float(min(_MAX_RADII_APART * radius, np.sqrt(radius * to_next_row)))


def _jump_p_values(distances: Floats) -> Floats:
    """Return the chance of the jump after each neighbour, shape (n_probes, n_neighbours − 1).

    For independent rows in D dimensions, the distance to the j-th neighbour is at most r times
    that to the next with probability r^(jD). The result is 1 where there is no jump.
    """
    n_neighbours = np.isfinite(distances).sum(axis=1)
    ranks = np.arange(1, distances.shape[1])
    exponents = ranks * _local_dimensions(distances, n_neighbours)[:, None]
    # A clump can end only in the nearer half of the neighbours. The other half gave the dimension.
    may_end_clump = (ranks < MAX_CLUMP_ROWS) & (2 * ranks < n_neighbours[:, None])
    ratios = np.ones(may_end_clump.shape)
    np.divide(distances[:, :-1], distances[:, 1:], out=ratios, where=may_end_clump)
    jumps = ratios < _JUMP_RATIO
    p_values = np.where(jumps, ratios**exponents, 1.0)

    # A jump that is no surprise in one probe is one if most probes have it at the same rank.
    # "Most" is midway between the share that chance gives and all of them.
    if len(distances) >= _MIN_PROBES_TO_AGREE:
        chance_shares = _JUMP_RATIO ** np.median(exponents, axis=0)
        common_ranks = jumps.mean(axis=0) > (1 + chance_shares) / 2
        p_values[jumps & common_ranks] = 0.0
    return p_values


def _local_dimensions(distances: Floats, n_neighbours: Ints) -> Floats:
    """Return the dimension of the space that the rows fill around each probe, shape (n_probes,).

    In D dimensions, the distance grows by the factor 2^(1/D) when the neighbours double. No probe
    is given more than the median dimension, since a high one makes any jump look improbable.
    """
    probes = np.arange(len(distances))
    farthest = distances[probes, n_neighbours - 1]
    halfway = distances[probes, n_neighbours // 2 - 1]
    log_growth = np.log(farthest / halfway)
    log_growth = log_growth.clip(max(np.median(log_growth), _MIN_LOG_GROWTH))
    return np.asarray((np.log(2) / log_growth).clip(1.0))
