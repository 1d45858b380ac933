"""Finds whether rows repeat, exactly or nearly, more than chance would have them do.

If a held-out row has a copy among the training rows, the held-out figures flatter the rule. This
module only detects copies, and `observations` decides what to do about them. The detection of exact
copies comes first in the file, and that of near copies, as from repeated measurement, after it.

Independent rows are equal too, if their values are coarse, or are those of a site or a treatment.
Such ties are told from copies by two things: they differ in class, or they fill a grid of values.

Unless a comment gives a formula, the thresholds here are judgements, with no recorded derivation.
Each trades missing real copies against taking independent rows for copies, which needlessly widens
the intervals. tests/validation/test_observations.py has tables on both sides.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.kernels.summing import class_residuals
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_chances, mix, ranks_in_class
from discrim.core.scatter import qr_root
from discrim.validation.arithmetic import sum_by

# How much of a table is searched. These bound the time that the search adds to every validation.
_SAMPLED_ROWS = 3000
_MAX_SEARCHED_COLUMNS = 256  # Of more, evenly spaced ones are used.
_ROWS_TO_COUNT_VALUES = 200  # The sampled rows on which a column's distinct values are counted,
_ROWS_TO_SCALE_COLUMNS = 500  # and on which its spread and its rounding step are measured.

# A large table is searched within a box around one row of each class. The box limits the columns
# with the most distinct values, as many as have under e^15 (3 million) combinations of values.
_MAX_LOG_BOX_COMBINATIONS = 15
# The box takes in at least this share of the sample, since a smaller quantile rests on few rows.
_MIN_BOX_SHARE = 0.005
# If most values are the same, no box is small. One with more distinct rows than this is thinned.
_MAX_BOX_ROWS = 3 * _SAMPLED_ROWS

# A table has exact copies if this share of a class's distinct rows repeat, and at least so many do,
_MIN_REPEATED_SHARE = 0.03
_MIN_REPEATED_ROWS = 3
# and if they have this many times the copies that chance would give.
BEYOND_CHANCE = 10.0
# Correlations between columns are allowed for only with more rows than this for each column.
_ROWS_PER_COLUMN_FOR_CORRELATIONS = 2

# Copies share their class. Sets of equal rows are none if they have several classes more than this
# share as often as unrelated rows would. Fewer, or only one, may be mistakes in the labels.
_MAX_MIXED_SHARE = 0.25
# A column is coarse if each of its values is shared, on average, by at least this many distinct
# rows or clumps. Two levels of one other factor give that.
_MIN_ROWS_PER_LEVEL = 2

# Near copies are looked for only on measured columns, and need two of those. A column is measured
# if it has a distinct value for every three rows, though it needs at least 4 and at most 15.
_MIN_MEASURED_COLUMNS = 2
_ROWS_PER_DISTINCT_VALUE = 3
_MIN_DISTINCT_VALUES = 4
_ENOUGH_DISTINCT_VALUES = 15
# Nor are they looked for among fewer distinct rows than this.
_MIN_ROWS_FOR_NEAR_COPIES = 12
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
# In units of that distance: a gap that parts two levels of a column, and the root mean square
# distance from their levels within which rows are no more than jittered.
_MAX_JITTER = 0.5
# No squared distance is taken to be less than this, so that a ratio of two is always defined.
_MIN_SQUARED_DISTANCE = 1e-12

# A k-d tree is quick only in a few dimensions, so wider rows are projected onto this many.
_TREE_DIMENSIONS = 12
# A random projection stretches some distances. Shrinking it so much keeps most near pairs near.
_PROJECTION_SHRINKAGE = 1.5


def row_keys(batch: Batch) -> Ints:
    """Return a 64-bit hash of each row's values and class, shape (n_samples,)."""
    keys = mix(batch.codes, 2)
    for span in spans(0, len(batch), cached_rows(batch.X.shape[1])):
        # Adding zero makes −0 into 0.
        values = np.add(batch.X[span], 0.0, dtype=np.float64, order="C")
        # A round number has no low bits, so each half of its bits has a multiplier of its own.
        halves = values.view(np.uint32)
        keys[span] += halves @ _odd_multipliers(halves.shape[1])
    return keys


@cache
def _odd_multipliers(count: int) -> Ints:
    return mix(np.arange(count), 1) | np.uint64(1)


def first_copies(keys: Ints) -> tuple[Ints, Ints]:
    """Return the index and the inverse of `np.unique(keys)`, but in order of first appearance.

    Returns
    -------
    first_rows : array of shape (n_distinct,)
        The first row that has each key, in ascending order.
    inverse : array of shape (n_samples,)
        For each row, the place in `first_rows` of the row with its key.
    """
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    return first_rows[order], np.argsort(order)[inverse]


def merge_copies(batch: Batch) -> tuple[Batch, Ints]:
    """Return one row for each set of exact copies, and each original row's place among those.

    A merged row has the total weight of its copies. A test row is not merged with a training row.
    """
    keys = row_keys(batch)
    if batch.test is not None:
        keys = keys + batch.test
    first_rows, inverse = first_copies(keys)
    if len(first_rows) == len(batch):
        return batch, inverse
    weights = sum_by(inverse, batch.frequencies)
    return replace(batch.take(first_rows), weights=weights, index=None), inverse


class CopySearch:
    """Looks for copies among all the rows or, if they are many, in two samples of them.

    One sample is evenly spaced through each class, and shows what the columns are like. It would
    part copies from each other, so the copies are looked for in another, which has all the rows of
    small regions. Both hold distinct rows, weighted by the number of cases that each stands for.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._boxes: _Boxes | None = None
        if rows.count <= _SAMPLED_ROWS:
            self._overview = _distinct_rows(rows.concatenate(), rows.sampling)
            self._region = self._overview
        else:
            stride = rows.count // _SAMPLED_ROWS + 1
            self._overview = _spaced_sample(rows, stride)
            self._boxes = _Boxes.around(self._overview, rows.sizes, share=1 / stride)
            self._region = _region_sample(rows, self._boxes)
        n_features = self._overview.X.shape[1]
        self._columns = np.arange(0, n_features, math.ceil(n_features / _MAX_SEARCHED_COLUMNS))

    @cached_property
    def _shared_region(self) -> Batch:
        """The distinct rows of one region that is the same for every class."""
        if self._boxes is None:
            return self._region
        return _region_sample(self._rows, self._boxes.shared(int(self._rows.sizes.argmax())))

    def has_exact_copies(self) -> bool:
        """Return whether many rows repeat exactly, and neither chance nor design explains it."""
        return self._repeats_beyond_chance(self._region) and not self.ties_are_innocent

    @cached_property
    def ties_are_innocent(self) -> bool:
        """Whether rows are equal for another reason than that they are copies.

        That is so if equal rows differ in class, or if only those repeat that lie on a crowded part
        of a grid, as the zeros and ones of sparse counts do. Copying would repeat the others too.
        """
        region = self._region
        if (region.frequencies > 1).sum() < _MIN_REPEATED_ROWS:
            return False
        shared = self._shared_region
        _, equal_sets = first_copies(row_keys(_without_classes(shared)))
        if _differ_in_class(equal_sets, shared):
            return True
        crowded = _has_grid_neighbour(region.X[:, self._columns])
        if (region.frequencies[crowded] > 1).sum() < _MIN_REPEATED_ROWS:
            return False
        return not self._repeats_beyond_chance(region.take(~crowded))

    def _repeats_beyond_chance(self, distinct: Batch) -> bool:
        """Return whether these rows repeat far more often than by chance, in all or in a class."""
        counts = distinct.frequencies
        if (counts > 1).sum() < _MIN_REPEATED_ROWS:
            return False

        def totals(values: Floats | Mask) -> Floats:
            return np.append(sum_by(distinct.codes, values), values.sum())

        n_distinct = totals(np.ones(len(counts)))
        many = totals(counts > 1) >= (_MIN_REPEATED_SHARE * n_distinct).clip(_MIN_REPEATED_ROWS)
        if not many.any():
            return False
        # If a case has λ ties by chance, and λ is small, a distinct row has about λ/2 extra copies.
        by_chance = totals(self.chance_ties[distinct.codes]) / 2
        return bool((many & (totals(counts - 1) > BEYOND_CHANCE * by_chance)).any())

    @cached_property
    def chance_ties(self) -> Floats:
        """How many cases of its class a case would equal by chance, shape (n_classes,).

        The chance that two rows are equal is a product over the columns. For each column it takes
        the greatest of three estimates: the share of the pairs of distinct rows that agree in it,
        the same within the class, and what its rounding would give normal values.
        """
        X = self._overview_values()
        codes = self._overview.codes
        in_any_class = np.maximum(_agreement_by_rounding(X, codes), _agreement(X)).clip(max=1.0)
        chances = np.zeros(len(self._rows.sizes))
        for label in np.unique(codes):
            chances[label] = np.maximum(in_any_class, _agreement(X[codes == label])).prod()
        n_cases = self._rows.sizes if self._rows.sampling else self._rows.totals()
        return np.asarray(chances * n_cases)

    def find_near_copies(self) -> Nearness | None:
        """Return how near two rows must be to be copies, or None if the rows lie in no clumps."""
        X = self._overview_values()
        values_needed = np.clip(
            len(X) // _ROWS_PER_DISTINCT_VALUE, _MIN_DISTINCT_VALUES, _ENOUGH_DISTINCT_VALUES
        )
        measured = _n_distinct_values(X[:_ROWS_TO_COUNT_VALUES]) >= values_needed
        if len(self._region) < _MIN_ROWS_FOR_NEAR_COPIES or measured.sum() < _MIN_MEASURED_COLUMNS:
            return None

        # Distances are in standard deviations within classes.
        measurements = X[:_ROWS_TO_SCALE_COLUMNS, measured]
        residuals = class_residuals(measurements, self._overview.codes[:_ROWS_TO_SCALE_COLUMNS])
        variances = np.square(residuals).mean(axis=0)
        scale = np.divide(1, np.sqrt(variances), out=np.zeros(len(variances)), where=variances > 0)
        standardized = Nearness(self._columns[measured], centre=X[0, measured], scale=scale)

        # Rows cannot be seen to be closer than the step to which they are rounded.
        squared_steps = np.square(_finest_steps(measurements) * scale)
        min_squared_distance = max(squared_steps.max(), _MIN_SQUARED_DISTANCE)
        points = standardized.points(self._region)
        distances = _neighbour_distances(points, self._region.codes, min_squared_distance)
        copy_distance = _copy_distance(distances)
        if copy_distance is None:
            return None
        nearness = replace(standardized, scale=scale / copy_distance)
        if _is_jittered_grid(nearness.points(self._overview)):
            return None
        shared = self._shared_region
        if _differ_in_class(nearness.clumps(_without_classes(shared)), shared):
            return None
        return nearness

    def _overview_values(self) -> Floats:
        """Return the searched columns of the spaced sample, with means for missing values."""
        X = self._overview.X[:, self._columns].astype(np.float64, copy=False)
        if np.isfinite(X.sum()):
            return X
        present = np.isfinite(X)
        means = X.sum(axis=0, where=present) / present.sum(axis=0).clip(1)
        return np.where(present, X, means)


# The samples


def _distinct_rows(batch: Batch, sampling_weights: bool) -> Batch:
    """Return the distinct rows that have weight, with the number of cases of each as its weight.

    A row with a count is so many cases, and a row with a sampling weight is one.
    """
    if batch.weights is not None:
        batch = batch.take(batch.weights > 0)
    counts = None if sampling_weights else batch.weights
    distinct, _ = merge_copies(Batch(batch.X, batch.codes, counts))
    return distinct


def _spaced_sample(rows: Rows, stride: int) -> Batch:
    """Return the distinct rows among those whose rank in their class is a multiple of `stride`.

    Every class is in it, however small it is, and however the classes alternate down the table.
    """
    n_classes = len(rows.sizes)

    def spaced(batch: Batch) -> Batch:
        return batch.take(ranks_in_class(batch, n_classes) % stride == 0)

    return _distinct_rows(Batch.joined(rows.batches.map(spaced).collect()), rows.sampling)


@dataclass(frozen=True)
class _Boxes:
    """A box for each class, which limits a few columns to a range around one of its rows."""

    columns: Ints  # (n_limited,)
    centres: Floats  # (n_classes, n_limited)
    half_widths: Floats  # (n_limited,)
    whole: Mask  # (n_classes,). A small class has no limits, or its box would hold too few rows.

    @staticmethod
    def around(overview: Batch, sizes: Ints, share: float) -> _Boxes:
        """Return boxes of one size, which hold about that `share` of the `overview` sample."""
        n_values = _n_distinct_values(overview.X[:_ROWS_TO_COUNT_VALUES])
        finest_first = np.argsort(-n_values, kind="stable")
        log_combinations = np.log(n_values[finest_first]).cumsum()
        n_limited = max(int((log_combinations < _MAX_LOG_BOX_COMBINATIONS).sum()), 1)
        columns = finest_first[:n_limited]

        values = np.nan_to_num(overview.X[:, columns].astype(np.float64))
        # A class's box is centred on its last row in the overview.
        centres = np.zeros((len(sizes), n_limited))
        centres[overview.codes] = values
        deviations = values.std(axis=0).clip(1e-300)
        box_distances = np.abs((values - centres[overview.codes]) / deviations).max(axis=1)
        # The centres themselves are in any box, so they do not count towards its share.
        quantile = max(share, _MIN_BOX_SHARE) + np.count_nonzero(sizes) / len(overview)
        half_widths = deviations * np.quantile(box_distances, min(quantile, 1.0))
        return _Boxes(columns, centres, half_widths, class_chances(sizes, _SAMPLED_ROWS) == 1)

    def shared(self, label: int) -> _Boxes:
        """Return the boxes in which every class has that of the class with this code."""
        centres = np.broadcast_to(self.centres[label], self.centres.shape)
        return replace(self, centres=centres, whole=np.zeros(len(centres), bool))

    def inside(self, batch: Batch) -> Ints:
        """Return the indices of the rows that lie in the box of their class."""
        # Only the first column is read for every row. A missing value passes in any other.
        differences = batch.X[:, self.columns[0]] - self.centres[:, 0].take(batch.codes)
        kept = np.flatnonzero(np.abs(differences) <= self.half_widths[0])
        for index, column in enumerate(self.columns[1:], 1):
            differences = batch.X[kept, column] - self.centres[batch.codes[kept], index]
            kept = kept[~(np.abs(differences) > self.half_widths[index])]
        if not self.whole.any():
            return kept
        return np.union1d(kept, np.flatnonzero(self.whole[batch.codes]))


def _region_sample(rows: Rows, boxes: _Boxes) -> Batch:
    """Return the distinct rows that lie in the box of their class."""
    sampling_weights = rows.sampling  # A cluster is sent `inside`, and should not be sent `rows`.

    def inside(batch: Batch) -> Batch:
        distinct = _distinct_rows(batch.take(boxes.inside(batch)), sampling_weights)
        # Batches can be joined only if all of them have weights, or none has.
        return replace(distinct, weights=distinct.frequencies)

    region, _ = merge_copies(Batch.joined(rows.batches.map(inside).collect()))
    if len(region) > _MAX_BOX_ROWS:
        lowest_hashes = row_keys(_without_classes(region)).argsort()[:_SAMPLED_ROWS]
        region = region.take(np.sort(lowest_hashes))
    return region


# Ties that are no copies


def _without_classes(batch: Batch) -> Batch:
    return replace(batch, codes=np.zeros_like(batch.codes))


def _differ_in_class(sets: Ints, distinct: Batch) -> bool:
    """Return whether sets of equal or near rows have several classes too often to be copies.

    `sets` numbers the set of each of the `distinct` rows from 0, shape (n_samples,).
    """
    if not len(distinct):
        return False
    counts = distinct.frequencies
    _, codes = np.unique(distinct.codes, return_inverse=True)
    set_of_cell = np.unique(sets * len(distinct) + codes) // len(distinct)
    n_mixed = np.count_nonzero(np.bincount(set_of_cell) > 1)
    # So many unrelated rows all have one class with probability Σ share^size.
    shares = sum_by(codes, counts) / counts.sum()
    sizes, n_sets = np.unique(sum_by(sets, counts), return_counts=True)
    n_mixed_if_unrelated = n_sets @ (1 - (shares ** sizes[:, None]).sum(axis=1))
    return bool(n_mixed > 1 and n_mixed > _MAX_MIXED_SHARE * n_mixed_if_unrelated)


def _has_grid_neighbour(X: Floats) -> Mask:
    """Return which distinct rows are one step in one coarse column from another, (n_samples,)."""
    # As in `row_keys`, a row's key is a sum, so a step in a column adds that column's multiplier.
    keys = np.zeros(len(X), np.uint64)
    steps = []
    for column, multiplier in zip(X.T, _odd_multipliers(X.shape[1]), strict=True):
        levels, ranks = np.unique(column, return_inverse=True)
        keys += ranks.astype(np.uint64) * multiplier
        if _MIN_ROWS_PER_LEVEL * len(levels) <= len(X):
            steps.append(multiplier)
    shifts = np.array(steps, np.uint64)[:, None]
    return np.asarray(np.isin(np.vstack([keys + shifts, keys - shifts]), keys).any(axis=0))


def _is_jittered_grid(points: Floats) -> bool:
    """Return whether rows lie in clumps only because each column has a few levels, with jitter.

    `points` are from `Nearness.points`. The clumps of a factorial design share their levels, where
    each specimen has values of its own.
    """
    levels = np.empty(points.shape, np.intp)
    squared_jitter = 0.0
    for index, column in enumerate(points.T):
        order = np.argsort(column)
        starts_level = np.diff(column[order], prepend=column[order[0]]) > _MAX_JITTER
        levels[order, index] = starts_level.cumsum()
        squared_jitter += np.square(class_residuals(column[:, None], levels[:, index])).mean()
        if squared_jitter > _MAX_JITTER**2:
            return False
    n_clumps = len(np.unique(levels, axis=0))
    n_levels = int(levels.max()) + 1
    return n_levels <= _ENOUGH_DISTINCT_VALUES and _MIN_ROWS_PER_LEVEL * n_levels <= n_clumps


# How coarse the columns are


def _n_distinct_values(X: Floats) -> Ints:
    """Return the number of distinct values in each column, shape (n_features,)."""
    return np.asarray(1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0))


def _finest_steps(X: Floats) -> Floats:
    """Return the least difference between two values of each column, or inf if it is constant."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    return np.asarray(np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf))


def _agreement(X: Floats) -> Floats:
    """Return the share of the pairs of rows that agree in each column, shape (n_features,)."""
    # In a sorted column, a value is equal to those before it in its run.
    places = np.arange(len(X))[:, None]
    starts_run = np.diff(np.sort(X, axis=0), axis=0, prepend=-np.inf) > 0
    run_starts = np.maximum.accumulate(places * starts_run, axis=0)
    equal_pairs = (places - run_starts).sum(axis=0)
    all_pairs = max(len(X) * (len(X) - 1) / 2, 1)
    return np.asarray(equal_pairs / all_pairs)


def _agreement_by_rounding(X: Floats, codes: Ints) -> Floats:
    """Return the chance that two rows of a class agree in each column, if it is a rounded normal.

    Two normal values of deviation σ, rounded to a small step h, are equal with probability
    h/(2√π σ). Here h is the column's finest step. If the rows are enough, σ is conditional on the
    columns before it, in which the two rows already agree. The result may exceed 1.
    """
    n_samples, n_features = X.shape
    residuals = class_residuals(X, codes)
    if n_samples > _ROWS_PER_COLUMN_FOR_CORRELATIONS * n_features:
        norms = np.abs(qr_root(residuals).diagonal())
    else:
        norms = np.linalg.norm(residuals, axis=0)
    # A norm is σ√n.
    return np.asarray(_finest_steps(X) / (2 * np.sqrt(np.pi / n_samples) * norms).clip(1e-150))


# Near copies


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


def _neighbour_distances(points: Floats, codes: Ints, min_squared_distance: float) -> Floats:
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


def _copy_distance(distances: Floats) -> float | None:
    """Return the distance within which rows are near copies, or None if few probes are clumped.

    `distances` is from `_neighbour_distances`. A probe lies in a clump if its j nearest neighbours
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
