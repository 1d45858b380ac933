"""Finds the rows that belong together, as the repeated measurements of one specimen do.

If some of a specimen's rows were fitted and others held out, validation would flatter the rule. A
key, which is a column that is no predictor or the stem of a name, marks groups if the rows that
share its value resemble each other within their class. Such groups are of two kinds:

- *Specimens* are held out whole, as the `groups` option would have them. Their key is named as an
  identifier, or else each has one class and a class has several. An identifier whose groups each
  have one class needs no resemblance.
- Any others are *sites*, as wells, batches and subspecies are. A new row may well come from a known
  site, so they leave the headline alone. `analysis.new_groups` finds the accuracy for a new one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.core.arrays import Ints, Mask
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import drawn
from discrim.data.cases import Cases
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.cells import Cells
from discrim.data.tables.keys import NO_KEY, Key, KeyValues
from discrim.inference.intraclass import SIGNIFICANCE, Residuals

# Groups that each have one class are specimens if a class has this many. Fewer are likelier to be
# kinds within the class, such as subspecies.
_LEAST_SPECIMENS = 5
# A key is not used unless the median class has this many groups. Otherwise it all but names the
# class, and holding out a group would leave a whole class out of the fit.
_LEAST_GROUPS_PER_CLASS = 2
# A key with fewer values is a category, such as sex, of which no new value is to be expected.
_LEAST_GROUPS = 3
# Of several keys to specimens, one that gives at least this many groups is preferred. The value is
# a judgement: coarser groups guard better against leaks, but leave fewer to hold out.
_ENOUGH_GROUPS = 10
# A value's rows in different classes are taken to be unrelated unless they are alike at this level.
_UNRELATED_P_VALUE = 0.05
# If numbers start again in each class, nearly all are in the largest class, and nearly all have
# several rows in any class that they are in. This share allows for lost rows.
_NEARLY_ALL = 0.8

# A larger table is judged on a sample of about this size, which bounds the time and the memory. A
# very wide one has fewer rows in its sample, but not fewer than the least.
_SAMPLED_ROWS = 1000
_SAMPLED_CELLS = 1_000_000
_LEAST_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Groups:
    """The groups that a key makes of some used rows. Each array has shape (n_rows,).

    A row with no value is a group by itself. A test file may number its rows from 1 again, so a
    value that comes on both sides of a split makes two groups.
    """

    key: Key
    subjects: Ints  # The key's values, numbered.
    groups: Ints  # Numbered from 0, with no number left out.
    codes: Ints  # The classes.

    @staticmethod
    def of(key: Key, values: KeyValues, codes: Ints, test: Mask | None) -> Groups:
        """Return the groups, given each row's value of the key, its class, and any test mark."""
        _, subjects = np.unique(values, return_inverse=True)
        lacks_key = values == NO_KEY
        subjects[lacks_key] = len(values) + np.arange(np.count_nonzero(lacks_key))
        groups = _numbered(subjects if test is None else 2 * subjects + test)
        return Groups(key, subjects, groups, codes.astype(np.intp))

    @cached_property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def cells(self) -> Ints:
        """Each row's combination of group and class, numbered from 0."""
        return _numbered(_combined(self.groups, self.codes))

    @cached_property
    def per_class(self) -> Ints:
        """The number of groups in each class that has rows."""
        cell_classes = np.zeros(self.cells.max() + 1, np.intp)
        cell_classes[self.cells] = self.codes
        counts = np.bincount(cell_classes)
        return counts[counts > 0]

    @property
    def have_one_class(self) -> bool:
        """Whether each group's rows are all of one class."""
        return int(self.cells.max()) + 1 == self.count

    @property
    def can_be_held_out(self) -> bool:
        """Whether some rows share a group, and the classes can be fitted without any one group."""
        if not _LEAST_GROUPS <= self.count < len(self.groups):
            return False
        return bool(np.median(self.per_class) >= _LEAST_GROUPS_PER_CLASS)

    @property
    def n_on_both_sides(self) -> int:
        """The number of values that the training and the test rows share, within a class."""
        return int(self.per_class.sum()) - len(np.unique(_combined(self.subjects, self.codes)))

    def divide(self, other: Groups) -> bool:
        """Return whether these groups part any rows that `other` keeps together."""
        return len(np.unique(_combined(other.groups, self.groups))) > other.count


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _combined(first: Ints, second: Ints) -> Ints:
    """Return one integer for each pair of values that are not negative."""
    return np.asarray(first * (int(second.max()) + 1) + second)


@dataclass(frozen=True)
class Sites:
    """A key whose groups are alike but are not held out whole, with the rows that showed it."""

    key: Key
    sample: Batch  # With the groups. It has all the used rows unless they are many.


@dataclass(frozen=True)
class Grouping:
    """What the keys of a table showed."""

    specimens: Groups | None = None  # Of all the used rows.
    sites: Sequence[Sites] = ()

    @property
    def by_stem(self) -> bool:
        """Whether the specimens are marked by the stem of a name."""
        return self.specimens is not None and self.specimens.key.parts_cut > 0


def find_grouping(
    scan: ColumnScan, cases: Parts[Cases], rows: Rows, keys: Sequence[Key], id_column: str | None
) -> Grouping:
    """Return the groups that `keys` mark among the used `rows` of the `cases`.

    `id_column` is the identifier that the user named, which goes before any other key.
    """
    if not keys:
        return Grouping()
    specimens = []
    sites = []
    for key, sample in zip(keys, _samples(scan, cases, rows, keys), strict=True):
        sampled = Groups.of(key, sample.values, sample.batch.codes, sample.batch.test)
        alike = sampled.can_be_held_out and sample.shows_resemblance(sampled)
        is_whole_table = len(sample.batch) == rows.count
        # What a sample shows of one class to a group, only all the rows can confirm.
        if (alike or key.is_identifier) and _may_be_specimens(sampled, sample, alike):
            groups = sampled if is_whole_table else all_groups(scan, cases, key)
            if _are_specimens(groups, sample, sampled, alike):
                specimens.append(groups)
                continue
        if alike:
            sites.append(Sites(key, replace(sample.batch, groups=sampled.groups)))
    return Grouping(_preferred(specimens, id_column), sites)


def _may_be_specimens(sampled: Groups, sample: _Sample, alike: bool) -> bool:
    """Return whether a sample leaves it possible that a key's groups are specimens."""
    if sampled.have_one_class or (alike and sampled.key.is_identifier):
        return True
    return alike and sample.starts_again_in_each_class(sampled)


def _are_specimens(groups: Groups, sample: _Sample, sampled: Groups, alike: bool) -> bool:
    """Return whether the groups of all the rows, which are `alike` or not, are held out whole."""
    if not groups.can_be_held_out:
        return False
    if groups.key.is_identifier:
        return alike or groups.have_one_class
    if groups.per_class.max() < _LEAST_SPECIMENS:
        return False
    return groups.have_one_class or sample.starts_again_in_each_class(sampled)


def _preferred(candidates: Sequence[Groups], id_column: str | None) -> Groups | None:
    """Return the groups to hold out, or None if there are no candidates.

    Groups of one class give the class away, so they are not to be divided. Beyond that, the fewest
    groups are best, if they are enough.
    """
    if len(candidates) < 2:
        return next(iter(candidates), None)
    of_one_class = [groups for groups in candidates if groups.have_one_class]

    def preference(groups: Groups) -> tuple[bool, bool, int, int]:
        is_users = groups.key.column == id_column and groups.key.is_identifier
        n_divided = sum(map(groups.divide, of_one_class))
        return not is_users, groups.count < _ENOUGH_GROUPS, n_divided, groups.count

    return min(candidates, key=preference)


# The evidence


@dataclass(frozen=True)
class _Evidence:
    """Some used rows. Several keys share them, and their residuals, if the table is small."""

    batch: Batch

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals.of(self.batch.X, self.batch.codes)


@dataclass(frozen=True)
class _Sample:
    """The rows on which one key is judged, with its values in them."""

    key: Key
    values: KeyValues
    evidence: _Evidence

    @property
    def batch(self) -> Batch:
        return self.evidence.batch

    def shows_resemblance(self, groups: Groups) -> bool:
        """Return whether rows that share a value resemble each other within their class."""
        if not _are_alike(self.evidence.residuals, groups):
            return False
        if not self.key.is_number:
            return True
        # Rows with one age or score are alike too, but nearly as like those with the next.
        trends = Key.numbers(self.values)[:, None]
        return _are_alike(Residuals.of(self.batch.X, self.batch.codes, trends), groups)

    def starts_again_in_each_class(self, groups: Groups) -> bool:
        """Return whether a value marks unrelated groups in different classes, as "mouse 1" may.

        A value's rows then differ from class to class, by as much as the values differ.
        """
        share_in_largest_class = groups.per_class.max() / groups.count
        share_replicated = (np.bincount(groups.cells) > 1).mean()
        if min(share_in_largest_class, share_replicated) < _NEARLY_ALL:
            return False
        residuals = self.evidence.residuals
        interaction = residuals.interaction(groups.groups, groups.cells)
        if residuals.p_value(interaction, residuals.within(groups.cells)) >= SIGNIFICANCE:
            return False
        return (
            residuals.p_value(residuals.between(groups.groups), interaction) >= _UNRELATED_P_VALUE
        )


def _are_alike(residuals: Residuals, groups: Groups) -> bool:
    if residuals.are_alike(groups.groups):
        return True
    return not groups.have_one_class and residuals.are_alike(groups.cells)


def _samples(
    scan: ColumnScan, cases: Parts[Cases], rows: Rows, keys: Sequence[Key]
) -> list[_Sample]:
    """Return each key's sample, which has all the used rows unless they are many.

    Half of a sample is drawn row by row, and has large groups in it. That would part the rows of a
    small group, so the other half is drawn value by value.
    """
    size = np.clip(_SAMPLED_CELLS // len(rows.schema.columns), _LEAST_SAMPLED_ROWS, _SAMPLED_ROWS)
    if rows.count <= size * len(keys):  # All the rows then cost no more than the samples.
        evidence = _Evidence(rows.concatenate())
        all_values = _used_values(scan, cases, keys)
        return [_Sample(key, all_values[key], evidence) for key in keys]
    chance = size / 2 / rows.count

    def draw(cells: Cells, start: int) -> list[tuple[Ints, KeyValues]]:
        by_row = np.flatnonzero(drawn(start + np.arange(len(cells.blank)), chance, 0))
        draws: list[tuple[Ints, KeyValues]] = []
        for key in keys:
            values = cells.keys[key]
            by_value = np.flatnonzero(drawn(values, chance, 0) & (values != NO_KEY))
            # One value that is drawn may have most of the table's rows.
            stride = len(by_value) // (2 * len(by_row) + 1) + 1
            chosen = np.union1d(by_row, by_value[::stride])
            draws.append((chosen, values[chosen]))
        return draws

    def take(piece: Cases, draws: list[tuple[Ints, KeyValues]]) -> list[tuple[Batch, KeyValues]]:
        places = piece.used.cumsum() - 1
        taken = []
        for chosen, values in draws:
            used = piece.used[chosen]
            taken.append((piece.batch.take(places[chosen[used]]), values[used]))
        return taken

    starts = np.cumsum([0, *(counts.rows for counts in scan.piece_counts[:-1])]).tolist()
    by_piece = cases.map(take, scan.cells.map(draw, starts).collect()).collect()
    samples = []
    for key, parts in zip(keys, zip(*by_piece, strict=True), strict=True):
        batches, values = zip(*parts, strict=True)
        samples.append(_Sample(key, np.concatenate(values), _Evidence(Batch.joined(batches))))
    return samples


# Giving the rows their groups


def _used_values(
    scan: ColumnScan, cases: Parts[Cases], keys: Sequence[Key]
) -> dict[Key, KeyValues]:
    """Return each key's values in the used rows of all the pieces."""
    used = cases.map(lambda piece: piece.used).collect()
    pieces = scan.cells.map(lambda cells, rows: [cells.keys[key][rows] for key in keys], used)
    by_key = zip(*pieces.collect(), strict=True)
    return dict(zip(keys, map(np.concatenate, by_key), strict=True))


def all_groups(scan: ColumnScan, cases: Parts[Cases], key: Key) -> Groups:
    """Return the groups that a key makes of all the used rows."""
    labels = cases.map(lambda piece: replace(piece.batch, X=np.empty((len(piece.batch), 0))))
    batch = Batch.joined(labels.collect())
    return Groups.of(key, _used_values(scan, cases, [key])[key], batch.codes, batch.test)


def with_groups(cases: Parts[Cases], groups: Groups) -> Parts[Cases]:
    """Return the cases with the used rows in their groups. The other rows get −1."""

    def grouped(piece: Cases, used_groups: Ints) -> Cases:
        piece_groups = np.full(len(piece), -1)
        piece_groups[piece.used] = used_groups
        return replace(piece, groups=piece_groups)

    starts = cases.map(lambda piece: piece.start).collect()
    return cases.map(grouped, np.split(groups.groups, starts[1:])).remembered()


def key_name(scan: ColumnScan, key: Key) -> Message:
    """Return the words for a key: its column, or the stem of that with an example."""
    if not key.parts_cut:
        return notice("key_column", column=key.column)
    stems = key.text(scan.sources[0].table.head[key.column]).drop_nulls()
    return notice("key_stem", column=key.column, example=stems[0])


def specimen_notices(scan: ColumnScan, groups: Groups, folds: int | None) -> list[Message]:
    """Return what the user should know of the specimens. Refuse more `folds` than there are."""
    key = groups.key
    details = {"key": key_name(scan, key), "groups": groups.count, "rows": len(groups.groups)}
    if folds and folds > groups.count:
        raise DiscrimError("too_few_subjects", option="folds", **details)
    notices = [notice("grouped_by_id" if key.is_identifier else "grouped_by_likeness", **details)]
    if groups.n_on_both_sides:
        notices.append(
            notice("ids_on_both_sides", key=details["key"], count=groups.n_on_both_sides)
        )
    return notices
