"""The independent observations that rows stand for, which are what validation holds out.

A count of a coarse table is so many observations. Copies of a row are one, and so are near copies.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.base.threads import blas_at_rest
from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import mix
from discrim.core.weights import WeightSums, reweighted, with_settled_weights
from discrim.validation.copies import (
    BEYOND_CHANCE,
    CopySearch,
    Nearness,
    collapsed,
    first_copies,
    row_keys,
)
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.validatable import StoredScores

_MOST_REGROUPED_ROWS, _MOST_REGROUPED_CELLS = 300_000, 20_000_000
_MOST_SEARCHED_ROWS = 30_000
# Past those, copies share one of so many groups, which each batch can work out alone.
_BUCKETS = 20_000


@dataclass(frozen=True)
class GroupAssigner:
    """What makes a batch of the user's rows one of the observations', row for row."""

    scale: float = 1.0  # Of the weights.
    unscored: Ints | None = None  # The positions of test rows that training has too.
    bucketed: bool = False
    nearness: Nearness | None = None

    def __call__(self, batch: Batch) -> Batch:
        batch = reweighted(self.scale, batch)
        if self.unscored is not None:
            batch = replace(
                batch, weights=batch.frequencies * ~np.isin(batch.positions, self.unscored)
            )
        if not self.bucketed:
            return batch
        keys = row_keys(batch)
        keys = keys if self.nearness is None else keys[self.nearness.run_starts(batch)]
        buckets = (mix(keys, 0) % _BUCKETS).astype(np.intp)
        return replace(batch, groups=buckets if batch.test is None else 2 * buckets + batch.test)


@dataclass(frozen=True)
class Observations:
    rows: Rows
    grouped: bool = False
    notices: Sequence[Message] = ()
    marking: GroupAssigner = field(default_factory=GroupAssigner)
    # If they are not row for row: each of the user's rows, in order, with an observation of it.
    pairs: tuple[Ints, Ints] | None = None

    @staticmethod
    def of(rows: Rows, grouped: bool, independent: bool, tested: bool = False) -> Observations:
        """`grouped` and `tested` say that the rows come with groups, and with test marks."""
        marking = GroupAssigner(1.0 if rows.sampling else WeightSums.of(rows).scale)
        rows = rows if rows.sampling else with_settled_weights(rows)
        found = Observations(rows, grouped, marking=marking)
        if independent or not rows.schema.columns:
            return found if grouped or tested else found._written_out()
        with blas_at_rest():
            search = CopySearch(rows)
            exact, nearness = search.exact(), None if grouped else search.near()
        if tested:
            found = found._without_overlap(search.chance_ties(), nearness)
        if grouped:
            return found
        if nearness is not None:
            return found._near_copies_grouped(nearness)
        if exact:
            return found._copies_merged()
        return found if tested else found._written_out()

    @property
    def first_rows(self) -> Ints | None:
        """For each observation, the first of the user's rows that it stands for."""
        return (
            None
            if self.pairs is None
            else self.pairs[0][np.unique(self.pairs[1], return_index=True)[1]]
        )

    @property
    def independent(self) -> bool:
        """Whether no row was found to go with another, in a group or as its copy."""
        copies = self.rows.whole_rows and (self.pairs is not None or not self.rows.sampling)
        return not (self.grouped or copies)

    @property
    def _small(self) -> bool:
        count = self.rows.count
        return (
            count <= _MOST_REGROUPED_ROWS
            and count * len(self.rows.schema.columns) <= _MOST_REGROUPED_CELLS
        )

    def _regrouped(
        self, batch: Batch, pairs: tuple[Ints, Ints], whole_rows: bool = False
    ) -> Observations:
        rows = self.rows.with_batch(replace(batch, start=0, before=None, index=None))
        return replace(
            self, rows=replace(rows, whole_rows=whole_rows or rows.whole_rows), pairs=pairs
        )

    def _marked(self, marking: GroupAssigner) -> Observations:
        batches = self.rows.batches.map(replace(marking, scale=1.0)).remembered()
        weighted = self.rows.weighted or marking.unscored is not None
        return replace(
            self, rows=replace(self.rows, batches=batches, weighted=weighted), marking=marking
        )

    def _saying(self, message: Message) -> Observations:
        return replace(self, notices=[*self.notices, message])

    def _written_out(self) -> Observations:
        """Counts as rows of their own or, if those would be too many, as equal shares of them."""
        rows = self.rows
        if not rows.weighted or rows.sampling or not self._small:
            return self
        batch = rows.concatenate()
        most = min(_MOST_REGROUPED_ROWS, _MOST_REGROUPED_CELLS // max(batch.X.shape[1], 1))
        counts, size = batch.frequencies, np.ceil(batch.frequencies.sum() / most)
        times = np.ceil(counts / size).astype(np.intp)
        origins = np.repeat(np.arange(len(batch)), times)
        weights = np.minimum(
            counts[origins] - size * (np.arange(len(origins)) - np.searchsorted(origins, origins)),
            size,
        )
        written = replace(batch.take(origins), weights=None if size == 1 else weights)
        return self._regrouped(written, (origins, np.arange(len(origins))))

    def _copies_merged(self) -> Observations:
        if not self._small:
            if (
                self.rows.weighted
                and not self.rows.sampling
                and not CopySearch(_unweighted(self.rows)).exact()
            ):
                return replace(self, rows=replace(self.rows, whole_rows=True))._saying(
                    notice("counted_copies")
                )
            return self._bucketed(None)._saying(notice("many_copies"))
        batch, places = collapsed(self.rows.concatenate())
        merged = self._regrouped(batch, (np.arange(len(places)), places), whole_rows=True)
        if len(batch) == len(places) and not (batch.frequencies > 1).any():
            return self  # The only copies were test rows, which are not scored.
        if len(batch) == len(places):
            return replace(merged, pairs=None)._saying(notice("counted_copies"))
        return merged._saying(notice("copies", rows=len(places), distinct=len(batch)))

    def _near_copies_grouped(self, nearness: Nearness) -> Observations:
        if not (self._small and self.rows.count <= _MOST_SEARCHED_ROWS):
            first = next(iter(self.rows.batches))
            starts = nearness.run_starts(first.take(np.arange(min(len(first), 5000))))
            if len(np.unique(starts)) > 0.95 * len(starts):
                return self._saying(notice("scattered_near_copies"))
            return self._bucketed(nearness)._saying(notice("many_copies"))
        batch = self.rows.concatenate()
        groups = _clumps(batch, nearness)
        if batch.test is not None:
            groups = first_copies(2 * groups + batch.test)[1]
        sizes = np.bincount(groups)
        if len(sizes) < 2 * len(self.rows.sizes) or sizes.max() > max(len(batch) / 5, 12):
            return self  # The links run on through whole classes, so these are no copies.
        each = np.arange(len(batch))
        found = self._regrouped(replace(batch, groups=groups), (each, each))
        return replace(found, grouped=True)._saying(
            notice("near_copies", rows=len(batch), groups=len(sizes))
        )

    def _bucketed(self, nearness: Nearness | None) -> Observations:
        marking = replace(self.marking, bucketed=True, nearness=nearness)
        return replace(self._marked(marking), grouped=True)

    def _without_overlap(self, chance_ties: Floats, nearness: Nearness | None) -> Observations:
        """Test rows that training has too are not scored; if most are such, there is no test."""
        rows = self.rows
        if nearness is not None and self._small and rows.count <= _MOST_SEARCHED_ROWS:
            batch = rows.concatenate()
            parts = Parts.of([(_clumps(batch, nearness), batch)])
        else:
            parts = rows.batches.map(lambda batch: (row_keys(batch), batch)).remembered()
        tests = parts.map(lambda part: _side(part, True)).collect()
        keys, positions, codes = (np.concatenate(each) for each in zip(*tests, strict=True))

        def in_training(part: tuple[Ints, Batch]) -> tuple[Ints, Ints]:
            own = _side(part, False)[0]
            return np.unique(own[np.isin(own, keys)]), mix(own, 0).sum(keepdims=True)

        shared, checksums = (
            np.concatenate(each) for each in zip(*parts.map(in_training), strict=True)
        )
        repeated = np.isin(keys, shared)
        by_chance = chance_ties[codes].sum()
        same_rows = len(keys) and checksums.sum() == mix(keys, 0).sum()
        if not same_rows and repeated.sum() <= BEYOND_CHANCE * by_chance + (len(keys) > 1):
            return self
        if same_rows or repeated.mean() > 0.5:
            raise DiscrimError("test_in_training", count=int(repeated.sum()), total=len(keys))
        marked = self._marked(replace(self.marking, unscored=positions[repeated]))
        return marked._saying(notice("test_overlap", count=int(repeated.sum()), total=len(keys)))

    def by_row(self, validator: Validator, scheme: Scheme) -> Validator:
        """The validator for the user's rows. A count has an entry for each fold that took some."""
        if self.pairs is None:
            return validator
        batch, (rows, observations) = self.rows.concatenate(), self.pairs

        def spread(scored: Scored) -> Scored:
            entries = np.full(len(batch), -1)
            entries[scored.positions] = np.arange(len(scored))
            held = entries[observations] >= 0
            found = replace(scored.take(entries[observations][held]), positions=rows[held])
            folds = found.folds * (not scheme.single_rows)
            firsts, places = first_copies(found.positions * scheme.folds + folds)
            return replace(found.take(firsts), weights=np.bincount(places, found.weights))

        return StoredScores([spread(validator.scored(batch, at)) for at in range(scheme.repeats)])


def _unweighted(rows: Rows) -> Rows:
    return replace(
        rows, batches=rows.batches.map(lambda batch: replace(batch, weights=None)), weighted=False
    )


def _clumps(batch: Batch, nearness: Nearness) -> Ints:
    firsts, places = first_copies(row_keys(batch))
    return np.asarray(nearness.groups(batch.take(firsts))[places])


def _side(part: tuple[Ints, Batch], test: bool) -> tuple[Ints, Ints, Ints]:
    """The keys, positions and classes of the test rows, or of the training rows."""
    keys, batch = part
    chosen = np.asarray(batch.test) == test
    return keys[chosen], batch.positions[chosen], batch.codes[chosen]
