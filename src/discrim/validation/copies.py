"""Finds whether rows repeat, exactly or nearly, more than chance would have them do.

If a held-out row has a copy among the training rows, the held-out figures flatter the rule. This
module only detects copies, and `observations` decides what to do about them. It finds exact copies
with `equal_rows`, and near copies, as from repeated measurement, with `clumps`.

Independent rows are equal too, if their values are coarse, or are those of a site or a treatment.
Such ties are told from copies by two things: they differ in class, or they fill a grid of values.

Unless a comment gives a formula, the thresholds here are judgements, with no recorded derivation.
Each trades missing real copies against taking independent rows for copies, which needlessly widens
the intervals. tests/validation/test_observations.py has tables on both sides.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.kernels.summing import class_residuals
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_chances, ranks_in_class
from discrim.core.scatter import qr_root
from discrim.validation.arithmetic import sum_by
from discrim.validation.clumps import Nearness, distance_of_copies, neighbour_distances
from discrim.validation.equal_rows import first_copies, merge_copies, odd_multipliers, row_keys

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
# In units of the distance within which rows are near copies: a gap that parts two levels of a
# column, and the root mean square distance from their levels within which rows are only jittered.
_MAX_JITTER = 0.5
# No squared distance is taken to be less than this, so that a ratio of two is always defined.
_MIN_SQUARED_DISTANCE = 1e-12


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
        distances = neighbour_distances(points, self._region.codes, min_squared_distance)
        copy_distance = distance_of_copies(distances)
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
    for column, multiplier in zip(X.T, odd_multipliers(X.shape[1]), strict=True):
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
