"""The independent observations that a table's rows stand for, which are what validation holds out.

Usually a row is one observation. The exceptions are these:

- A row of a coarse table that has a count is so many observations, and is written out.
- Exact copies of a row are one observation, and are merged into one weighted row.
- Near copies, as from repeated measurement, are one observation, and are made a group.
- A test row that repeats a training row is no new observation, and is not scored.

`copies` detects the copies. A table that is too large to rearrange in memory keeps its rows, and
its copies are put into groups by their hash.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.base.threads import blas_at_rest
from discrim.core.arrays import Ints, Mask
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import mix
from discrim.core.weights import WeightSums, reweighted, with_normalized_weights
from discrim.validation.arithmetic import sum_by
from discrim.validation.clumps import MAX_CLUMP_ROWS, Nearness
from discrim.validation.copies import BEYOND_CHANCE, CopySearch
from discrim.validation.equal_rows import first_copies, merge_copies, row_keys
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.validatable import StoredScores

# All the thresholds below are judgements. The first three trade exactness for memory and time.

# The largest table that is rearranged in memory. So many cells take 160 MB.
_MAX_REGROUPED_ROWS = 300_000
_MAX_REGROUPED_CELLS = 20_000_000
# Up to this many rows, near copies are found wherever they lie. Above, they must be consecutive.
_MAX_CLUMPED_ROWS = 30_000
# In a larger table, copies share one of this many groups, which each batch can work out alone.
# Unrelated rows share them too, which does little harm while the groups are so many.
_N_BUCKETS = 20_000

# Near copies are taken not to be consecutive if, among so many first rows, more than this share
# begin a new run.
_ROWS_TO_CHECK_RUNS = 5000
_MAX_SHARE_STARTING_RUNS = 0.95

# A chain of near neighbours can run through a whole class, and is then no set of copies. That is
# taken to have happened if there are fewer clumps than this for each class, or if one has more
# than a fifth of the rows and is larger than a clump can be.
_MIN_CLUMPS_PER_CLASS = 2
_ROWS_PER_ROW_OF_LARGEST_CLUMP = 5

# If more than this share of the test rows are training rows too, what is left is no fair test.
_MAX_OVERLAP_SHARE = 0.5


@dataclass(frozen=True)
class GroupAssigner:
    """Gives a batch of the user's rows the weights and groups that the observations have.

    It changes no row's place, so any later pass over the table can apply it batch by batch.
    """

    scale: float = 1.0  # The factor that brings sampling weights to a mean of 1.
    unscored: Ints | None = None  # The positions of the test rows that repeat training rows.
    bucketed: bool = False  # Whether rows are grouped by their hash.
    nearness: Nearness | None = None  # If so, a run of near copies takes its first row's hash.

    def __call__(self, batch: Batch) -> Batch:
        batch = reweighted(self.scale, batch)
        if self.unscored is not None:
            scored = ~np.isin(batch.positions, self.unscored)
            batch = replace(batch, weights=batch.frequencies * scored)
        if not self.bucketed:
            return batch
        keys = row_keys(batch)
        if self.nearness is not None:
            keys = keys[self.nearness.run_starts(batch)]
        buckets = (mix(keys, 0) % _N_BUCKETS).astype(np.intp)
        return replace(batch, groups=_split_by_test_mark(buckets, batch))


@dataclass(frozen=True)
class Observations:
    """The rows that a model is fitted to and validated on, and how they match the user's rows.

    Attributes
    ----------
    rows : Rows
        The observations.
    grouped : bool
        Whether they come in groups that must be held out whole, as given or as found.
    notices : sequence of Message
        What the user should be told of any copies.
    group_assigner : GroupAssigner
        Gives the user's rows the observations' weights and groups.
    pairs : tuple of two arrays of shape (n_pairs,), or None
        The positions of a user's row and of an observation that belong together, in the order of
        the user's rows. A count has several pairs, and so has a set of copies. None means that
        the observations are the user's rows, one for one.
    """

    rows: Rows
    grouped: bool = False
    notices: Sequence[Message] = ()
    group_assigner: GroupAssigner = field(default_factory=GroupAssigner)
    pairs: tuple[Ints, Ints] | None = None

    @staticmethod
    def of(rows: Rows, grouped: bool, independent: bool, tested: bool = False) -> Observations:
        """Return the observations that the rows stand for.

        Parameters
        ----------
        rows : Rows
        grouped : bool
            Whether the rows come with groups. Those are then kept as they are.
        independent : bool
            Whether to take the rows as independent, and not look for copies.
        tested : bool
            Whether the user has marked some rows as test rows.
        """
        scale = 1.0
        if not rows.sampling:
            scale = WeightSums.of(rows).scale
            rows = with_normalized_weights(rows)
        observations = Observations(rows, grouped, group_assigner=GroupAssigner(scale))

        has_exact_copies = False
        nearness = None
        if rows.schema.columns and not independent:
            with blas_at_rest():
                search = CopySearch(rows)
                if not grouped:
                    has_exact_copies = search.has_exact_copies()
                    nearness = search.find_near_copies()
            if tested:
                observations = observations._without_overlap(search, nearness)

        if nearness is not None:
            return observations._near_copies_grouped(nearness)
        if has_exact_copies:
            return observations._copies_merged()
        if grouped or tested:
            return observations
        return observations._written_out()

    @property
    def first_rows(self) -> Ints | None:
        """The position of the first user's row of each observation, or None if it is its own."""
        if self.pairs is None:
            return None
        user_rows, observations = self.pairs
        _, first_pairs = np.unique(observations, return_index=True)
        return user_rows[first_pairs]

    @property
    def independent(self) -> bool:
        """Whether no row was found to go with another, in a group or as its copy."""
        # Sampling weights also make a row one observation, but without implying any copies.
        only_sampling_weights = self.rows.sampling and self.pairs is None
        has_copies = self.rows.whole_rows and not only_sampling_weights
        return not (self.grouped or has_copies)

    def by_row(self, validator: Validator, scheme: Scheme) -> Validator:
        """Return a validator for the user's rows, given one for the observations.

        Copies all get their observation's scores. A row with a count has an entry for each fold
        that held out some of its cases, weighted by their number, or one entry for leave-one-out.
        """
        if self.pairs is None:
            return validator
        batch = self.rows.concatenate()
        user_rows, observations = self.pairs

        def for_user_rows(scored: Scored) -> Scored:
            entry_of_observation = np.full(len(batch), -1)
            entry_of_observation[scored.positions] = np.arange(len(scored))
            entries = entry_of_observation[observations]
            held_out = entries >= 0
            by_pair = replace(scored.take(entries[held_out]), positions=user_rows[held_out])

            # The cases of one row have the same scores in one fold, and under leave-one-out.
            keys = by_pair.positions
            if not scheme.leaves_out_single_rows:
                keys = keys * scheme.folds + by_pair.folds
            first_pairs, inverse = first_copies(keys)
            return replace(by_pair.take(first_pairs), weights=sum_by(inverse, by_pair.weights))

        repeats = range(scheme.repeats)
        return StoredScores([for_user_rows(validator.scored(batch, repeat)) for repeat in repeats])

    def _written_out(self) -> Observations:
        """Return the observations with each case of a count as a row of its own.

        If those would be too many, each row stands for the same number of cases, except that the
        last row of a count takes the remainder.
        """
        if not self.rows.weighted or self.rows.sampling or not self._can_regroup:
            return self
        batch = self.rows.concatenate()
        counts = batch.frequencies
        max_rows = min(_MAX_REGROUPED_ROWS, _MAX_REGROUPED_CELLS // max(batch.X.shape[1], 1))
        cases_per_row = np.ceil(counts.sum() / max_rows)
        copies = np.ceil(counts / cases_per_row).astype(np.intp)

        written = batch.expanded(copies)
        user_rows = np.repeat(np.arange(len(batch)), copies)
        observations = np.arange(len(written))
        if cases_per_row > 1 or (counts % 1).any():
            earlier_copies = observations - np.searchsorted(user_rows, user_rows)
            cases_left = counts[user_rows] - cases_per_row * earlier_copies
            written = replace(written, weights=np.minimum(cases_left, cases_per_row))
        return self._regrouped(written, (user_rows, observations))

    def _copies_merged(self) -> Observations:
        """Return the observations with each set of exact copies as one."""
        if not self._can_regroup:
            has_counts = self.rows.weighted and not self.rows.sampling
            if has_counts and not CopySearch(_unweighted(self.rows)).has_exact_copies():
                return self._with_whole_rows()._with_notice(notice("counted_copies"))
            return self._bucketed(None)

        distinct, inverse = merge_copies(self.rows.concatenate())
        n_rows = len(inverse)
        if len(distinct) < n_rows:
            merged = self._regrouped(distinct, (np.arange(n_rows), inverse))._with_whole_rows()
            return merged._with_notice(notice("copies", rows=n_rows, distinct=len(distinct)))
        if (distinct.frequencies > 1).any():  # No row repeats, so the copies are the counts.
            counted = self._regrouped(distinct, None)._with_whole_rows()
            return counted._with_notice(notice("counted_copies"))
        return self  # The only copies were test rows, which are not scored.

    def _near_copies_grouped(self, nearness: Nearness) -> Observations:
        """Return the observations with each clump of near copies as a group."""
        if not self._can_find_clumps:
            first_batch = next(iter(self.rows.batches))
            head = first_batch.take(np.arange(min(len(first_batch), _ROWS_TO_CHECK_RUNS)))
            n_runs = len(np.unique(nearness.run_starts(head)))
            if n_runs > _MAX_SHARE_STARTING_RUNS * len(head):
                return self._with_notice(notice("scattered_near_copies"))
            return self._bucketed(nearness)

        batch = self.rows.concatenate()
        _, groups = first_copies(_split_by_test_mark(nearness.clumps(batch), batch))
        sizes = np.bincount(groups)
        too_few = len(sizes) < _MIN_CLUMPS_PER_CLASS * len(self.rows.sizes)
        too_large = sizes.max() > max(len(batch) / _ROWS_PER_ROW_OF_LARGEST_CLUMP, MAX_CLUMP_ROWS)
        if too_few or too_large:
            return self
        positions = np.arange(len(batch))
        clumped = self._regrouped(replace(batch, groups=groups), (positions, positions))
        message = notice("near_copies", rows=len(batch), groups=len(sizes))
        return replace(clumped, grouped=True)._with_notice(message)

    def _bucketed(self, nearness: Nearness | None) -> Observations:
        """Return the observations grouped by their hash, which keeps copies together."""
        marked = self._marked(replace(self.group_assigner, bucketed=True, nearness=nearness))
        return replace(marked, grouped=True)._with_notice(notice("many_copies"))

    def _without_overlap(self, search: CopySearch, nearness: Nearness | None) -> Observations:
        """Return the observations with no weight on the test rows that repeat training rows.

        Repeats that chance or design explains are left alone. If most test rows are repeats, or
        the test rows are the training rows, there is no test and `DiscrimError` is raised.
        """
        if nearness is not None and self._can_find_clumps:
            batch = self.rows.concatenate()
            keyed_batches = Parts.of([_KeyedBatch(nearness.clumps(batch), batch)])
        else:
            keyed_batches = self.rows.batches.map(_KeyedBatch.by_hash).remembered()
        overlap = _find_overlap(keyed_batches)
        n_test = len(overlap.test_codes)
        n_repeated = len(overlap.repeated_positions)

        n_tolerated = BEYOND_CHANCE * search.chance_ties[overlap.test_codes].sum()
        if n_test > 1:  # One repeat may be a coincidence, unless it is the whole test.
            n_tolerated += 1
        if not overlap.same_rows and (n_repeated <= n_tolerated or search.ties_are_innocent):
            return self
        if overlap.same_rows or n_repeated > _MAX_OVERLAP_SHARE * n_test:
            raise DiscrimError("test_in_training", count=n_repeated, total=n_test)
        marked = self._marked(replace(self.group_assigner, unscored=overlap.repeated_positions))
        return marked._with_notice(notice("test_overlap", count=n_repeated, total=n_test))

    @property
    def _can_regroup(self) -> bool:
        """Whether the rows are few enough to gather and rearrange in memory."""
        n_cells = self.rows.count * len(self.rows.schema.columns)
        return self.rows.count <= _MAX_REGROUPED_ROWS and n_cells <= _MAX_REGROUPED_CELLS

    @property
    def _can_find_clumps(self) -> bool:
        """Whether the rows are few enough to find near copies that are not consecutive."""
        return self._can_regroup and self.rows.count <= _MAX_CLUMPED_ROWS

    def _regrouped(self, batch: Batch, pairs: tuple[Ints, Ints] | None) -> Observations:
        """Return observations that are the batch's rows, with new positions from 0."""
        renumbered = replace(batch, start=0, before=None, index=None)
        return replace(self, rows=self.rows.with_batch(renumbered), pairs=pairs)

    def _marked(self, group_assigner: GroupAssigner) -> Observations:
        """Return the observations with the weights and groups that `group_assigner` gives them."""
        # These rows' weights have been scaled already, unlike those of a fresh pass over the table.
        batches = self.rows.batches.map(replace(group_assigner, scale=1.0)).remembered()
        weighted = self.rows.weighted or group_assigner.unscored is not None
        rows = replace(self.rows, batches=batches, weighted=weighted)
        return replace(self, rows=rows, group_assigner=group_assigner)

    def _with_whole_rows(self) -> Observations:
        """Return the same rows, with each as one observation whatever its weight."""
        return replace(self, rows=replace(self.rows, whole_rows=True))

    def _with_notice(self, message: Message) -> Observations:
        return replace(self, notices=[*self.notices, message])


def _unweighted(rows: Rows) -> Rows:
    batches = rows.batches.map(lambda batch: replace(batch, weights=None))
    return replace(rows, batches=batches, weighted=False)


def _split_by_test_mark(groups: Ints, batch: Batch) -> Ints:
    """Return the rows' groups, renumbered so that none has both training and test rows."""
    if batch.test is None:
        return groups
    return 2 * groups + batch.test


class _KeyedBatch(NamedTuple):
    """A batch that has test marks, with a key for each row that its copies share."""

    keys: Ints  # (n_samples,)
    batch: Batch

    @staticmethod
    def by_hash(batch: Batch) -> _KeyedBatch:
        return _KeyedBatch(row_keys(batch), batch)

    def test_rows(self) -> tuple[Ints, Ints, Ints]:
        """Return the keys, positions and class codes of the test rows."""
        test = np.asarray(self.batch.test, bool)
        return self.keys[test], self.batch.positions[test], self.batch.codes[test]

    def training_keys(self) -> Ints:
        """Return the keys of the training rows."""
        training: Mask = ~np.asarray(self.batch.test, bool)
        return self.keys[training]


class _Overlap(NamedTuple):
    """What the test rows have in common with the training rows."""

    test_codes: Ints  # The class of every test row.
    repeated_positions: Ints  # Those of the test rows that have a copy among the training rows.
    same_rows: bool  # Whether the test rows are exactly the training rows, in any order.


def _find_overlap(keyed_batches: Parts[_KeyedBatch]) -> _Overlap:
    """Compare the test rows with the training rows, in two passes that hold only the former."""
    test_parts = keyed_batches.map(_KeyedBatch.test_rows).collect()
    test_keys, positions, codes = map(np.concatenate, zip(*test_parts, strict=True))

    def shared_keys_and_checksum(keyed: _KeyedBatch) -> tuple[Ints, Ints]:
        keys = keyed.training_keys()
        return np.unique(keys[np.isin(keys, test_keys)]), mix(keys, 0).sum(keepdims=True)

    training_parts = keyed_batches.map(shared_keys_and_checksum)
    shared_keys, checksums = map(np.concatenate, zip(*training_parts, strict=True))
    # A sum of hashes does not depend on the order of the rows.
    same_rows = len(test_keys) > 0 and bool(checksums.sum() == mix(test_keys, 0).sum())
    return _Overlap(codes, positions[np.isin(test_keys, shared_keys)], same_rows)
