"""Rows of a class that share an identifier were measured on one subject, and form a group."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from discrim.base.parts import Parts
from discrim.core.arrays import Ints, Mask
from discrim.data.cases import Cases
from discrim.data.column_scan import ColumnScan

_ENOUGH_GROUPS = 10


@dataclass(frozen=True)
class Grouping:
    column: str
    groups: list[Ints]  # For each piece; −1 for a row that is not in use.
    count: int
    on_both_sides: int  # Identifiers that the training and the test rows share, within a class.


def find_grouping(scan: ColumnScan, cases: Parts[Cases], asked: str | None) -> Grouping | None:
    """By the `asked` identifier if it repeats, or else by the coarsest with enough groups."""
    if not scan.wanted.keys:
        return None

    def parts_of(each: Cases) -> tuple[Mask, Ints, Mask]:
        test = np.zeros(len(each), bool) if each.test is None else each.test
        return each.used, each.codes[each.used], test[each.used]

    used, *by_row = zip(*cases.map(parts_of).collect(), strict=True)
    codes, test = map(np.concatenate, by_row)
    found = []
    for column in scan.wanted.keys:
        keys = scan.cells.map(
            lambda cells, rows, name: cells.keys[name][rows], used, [column] * len(used)
        )
        if (grouped := _grouped(np.concatenate(keys.collect()), codes, test)) is not None:
            found.append((column, *grouped))
    if not found:
        return None
    column, groups, count, shared = min(
        found, key=lambda each: (each[0] != asked, each[2] < _ENOUGH_GROUPS, each[2])
    )
    pieces = [np.full(len(rows), -1) for rows in used]
    ends = np.cumsum([rows.sum() for rows in used])
    for piece, rows, own in zip(pieces, used, np.split(groups, ends[:-1]), strict=True):
        piece[rows] = own
    return Grouping(column, pieces, count, shared)


def _grouped(keys: NDArray[np.uint64], codes: Ints, test: Mask) -> tuple[Ints, int, int] | None:
    """Each row's group, the number of groups, and the identifiers on both sides of a split."""
    if np.diff(np.sort(keys[keys > 0])).all():
        return None
    subjects = np.unique(keys, return_inverse=True)[1]
    subjects[keys == 0] = len(keys) + np.arange((keys == 0).sum())  # Each stands alone.
    classes = int(codes.max()) + 1
    # A test file may number its rows from 1 again, so the two sides are kept apart.
    cells = np.unique((subjects * classes + codes) * 2 + test)
    pairs = np.unique(cells // 2)
    # An identifier that all but names the class would leave whole classes out of each fit.
    if len(cells) == len(keys) or np.median(np.bincount(pairs % classes)) < 2:
        return None
    distinct, groups = np.unique(2 * subjects + test, return_inverse=True)
    return groups, len(distinct), len(cells) - len(pairs)
