"""Groups of rows that share an identifier, and so were measured on one subject.

If some of a subject's rows were fitted and others held out, validation would flatter the rule. So
an identifier that repeats within a class groups the rows, as the `groups` option would.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from discrim.base.parts import Parts
from discrim.core.arrays import Ints, Mask
from discrim.data.cases import Cases
from discrim.data.column_scan import ColumnScan

# Of several identifiers that repeat, one that gives at least this many groups is preferred. The
# value is a judgement: coarser groups guard better against leaks, but leave fewer to hold out.
_ENOUGH_GROUPS = 10

# An identifier is not used unless the median class has at least this many subjects. Otherwise it
# all but names the class, and holding out a group would leave a whole class out of the fit.
_LEAST_SUBJECTS_PER_CLASS = 2

# What `Cells.keys` holds for an empty cell.
_NO_KEY = 0


@dataclass(frozen=True)
class Grouping:
    """The groups that one identifier makes of the used rows."""

    column: str
    groups: list[Ints]  # For each piece, every row's group from 0, or −1 if the row is not used.
    n_groups: int
    n_on_both_sides: int  # Identifiers that the training and the test rows share, within a class.


def find_grouping(scan: ColumnScan, cases: Parts[Cases], id_column: str | None) -> Grouping | None:
    """Return the grouping by an identifier that repeats within a class, or None if none does.

    The user's `id_column` is taken if it repeats. Otherwise it is the identifier with the fewest
    groups, among those with enough if there are any.
    """
    if not scan.wanted.keys:
        return None
    used, piece_codes, piece_tests = zip(*cases.map(_used_rows).collect(), strict=True)
    codes = np.concatenate(piece_codes)
    test = np.concatenate(piece_tests)

    candidates = []
    for column in scan.wanted.keys:
        keys = _used_keys(scan, column, used)
        grouping = _group_rows(column, keys, codes, test, used)
        if grouping is not None:
            candidates.append(grouping)

    def preference(candidate: Grouping) -> tuple[bool, bool, int]:
        too_few = candidate.n_groups < _ENOUGH_GROUPS
        return candidate.column != id_column, too_few, candidate.n_groups

    return min(candidates, key=preference, default=None)


def _used_rows(cases: Cases) -> tuple[Mask, Ints, Mask]:
    """Return the mask of a piece's used rows, their classes, and which of them are test rows."""
    test = np.zeros(len(cases), bool) if cases.test is None else cases.test
    return cases.used, cases.codes[cases.used], test[cases.used]


def _used_keys(scan: ColumnScan, column: str, used: Sequence[Mask]) -> NDArray[np.uint64]:
    """Return a column's hashed identifiers for the used rows of all the pieces."""
    keys = scan.cells.map(lambda cells, rows: cells.keys[column][rows], used)
    return np.concatenate(keys.collect())


def _group_rows(
    column: str, keys: NDArray[np.uint64], codes: Ints, test: Mask, used: Sequence[Mask]
) -> Grouping | None:
    """Return the groups that an identifier makes, or None if it should not group the rows.

    `keys` are its hashed values. They, `codes` and `test` have shape (n_used_rows,). `used` has
    the mask of those rows for each piece.
    """
    has_key = keys != _NO_KEY
    all_distinct = np.diff(np.sort(keys[has_key])).all()
    if all_distinct:
        return None
    _, subjects = np.unique(keys, return_inverse=True)
    # A row with no identifier is a subject by itself.
    subjects[~has_key] = len(keys) + np.arange(np.count_nonzero(~has_key))

    # Each combination is packed into one integer. A test file may number its rows from 1 again, so
    # an identifier that comes on both sides of the split is not a repeat, and makes two groups.
    n_classes = int(codes.max()) + 1
    subject_class_sides = np.unique((subjects * n_classes + codes) * 2 + test)
    if len(subject_class_sides) == len(keys):
        return None
    subject_classes = np.unique(subject_class_sides // 2)
    subjects_per_class = np.bincount(subject_classes % n_classes)
    if np.median(subjects_per_class) < _LEAST_SUBJECTS_PER_CLASS:
        return None
    subject_sides, groups = np.unique(2 * subjects + test, return_inverse=True)
    return Grouping(
        column=column,
        groups=_by_piece(groups, used),
        n_groups=len(subject_sides),
        n_on_both_sides=len(subject_class_sides) - len(subject_classes),
    )


def _by_piece(groups: Ints, used: Sequence[Mask]) -> list[Ints]:
    """Return the used rows' groups as an array for each piece, with −1 for its other rows."""
    pieces: list[Ints] = []
    start = 0
    for piece_used in used:
        stop = start + int(piece_used.sum())
        piece_groups = np.full(len(piece_used), -1)
        piece_groups[piece_used] = groups[start:stop]
        pieces.append(piece_groups)
        start = stop
    return pieces
