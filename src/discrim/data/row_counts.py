"""Counts of the rows that are used, that await a class, and that are set aside, with the reasons.

The counts are made for each piece of a table and then added up. They give the errors and notices
about rows that are set aside, and the report's table of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import count_codes
from discrim.data.cases import Cases, Coding

# The most rows that a result's table lists one by one, and that a notice does. All are counted.
LISTED_ROWS = 1000
_ROWS_IN_NOTICE = 10

# A table is refused if this share of its labelled rows, or more, would be set aside as incomplete
# (docs/steps.md). The value is a judgement of when the rest no longer stand for the table.
_REFUSED_INCOMPLETE_SHARE = 0.5

# The conventional level, for the test that one class loses more than its share of the rows.
_UNEVEN_LOSS_LEVEL = 0.05


@dataclass(frozen=True)
class ExcludedRow:
    """A labelled row that is set aside."""

    file: str | None  # None if there is only one file.
    row: int  # As the user's program numbers it.
    reason: str  # "incomplete" or "zero_weight".
    columns: Sequence[str]  # The columns in which it has no value.


@dataclass(frozen=True)
class RowCounts:
    """The counts for one piece of a table, or for all of them.

    Attributes
    ----------
    counts : Counter
        The number of rows with each status: "used", "unlabelled", "incomplete" or "zero_weight".
    sizes : ndarray of shape (n_classes,)
        The number of used rows in each class.
    totals : ndarray of shape (n_classes,)
        Their total weight, which equals `sizes` if there are no weights.
    labelled : ndarray of shape (n_classes,)
        The number of rows in each class, whether used or not.
    missing_cells : Counter
        For each (class code, column), the number of rows set aside that have no value there.
    listed : sequence of ExcludedRow
        The first `LISTED_ROWS` of the rows set aside.
    n_training, n_training_with_missing : int
        The number of labelled rows that are not marked for testing, whether used or not; and how
        many of them lack a predictor.
    n_tested, n_tested_with_missing : int
        The number of used rows that are marked for testing; and how many of them lack a predictor.
    """

    counts: Counter[str]
    sizes: Ints
    totals: Floats | Ints
    labelled: Ints
    missing_cells: Counter[tuple[int, str]]
    listed: Sequence[ExcludedRow]
    n_training: int
    n_training_with_missing: int
    n_tested: int
    n_tested_with_missing: int

    @staticmethod
    def of(cases: Cases, coding: Coding) -> RowCounts:
        """Return the counts for one piece."""
        n_classes = len(coding.classes.values)
        labelled = cases.codes >= 0
        set_aside = labelled & ~cases.used
        statuses = {
            "used": cases.used,
            "unlabelled": cases.unlabelled,
            "incomplete": set_aside & cases.incomplete,
            "zero_weight": set_aside & ~cases.incomplete,
        }
        training = labelled if cases.test is None else labelled & ~cases.test
        tested = cases.used & ~training
        used_codes = cases.codes[cases.used]
        used_weights = None if cases.weights is None else cases.weights[cases.used]

        excluded = np.flatnonzero(set_aside)
        lacking = _lacking_by_column(cases, coding, excluded) if len(excluded) else {}
        return RowCounts(
            counts=Counter({status: int(rows.sum()) for status, rows in statuses.items()}),
            sizes=count_codes(used_codes, n_classes),
            totals=count_codes(used_codes, n_classes, used_weights),
            labelled=count_codes(cases.codes[labelled], n_classes),
            missing_cells=_count_missing_cells(cases.codes[excluded], lacking),
            listed=_list_excluded(cases, excluded, lacking),
            n_training=int(training.sum()),
            n_training_with_missing=int((cases.lacks_predictor & training).sum()),
            n_tested=int(tested.sum()),
            n_tested_with_missing=int((cases.lacks_predictor & tested).sum()),
        )

    @staticmethod
    def total(parts: Sequence[RowCounts]) -> RowCounts:
        """Return the sum of the pieces' counts."""
        return RowCounts(
            counts=sum((part.counts for part in parts), Counter()),
            sizes=np.sum([part.sizes for part in parts], axis=0),
            totals=np.sum([part.totals for part in parts], axis=0),
            labelled=np.sum([part.labelled for part in parts], axis=0),
            missing_cells=sum((part.missing_cells for part in parts), Counter()),
            listed=[row for part in parts for row in part.listed][:LISTED_ROWS],
            n_training=sum(part.n_training for part in parts),
            n_training_with_missing=sum(part.n_training_with_missing for part in parts),
            n_tested=sum(part.n_tested for part in parts),
            n_tested_with_missing=sum(part.n_tested_with_missing for part in parts),
        )

    def check(self, classes: Sequence[str]) -> None:
        """Refuse to set aside half the labelled rows, or the whole of one of the `classes`."""
        n_incomplete = self.counts["incomplete"]
        n_labelled = int(self.labelled.sum())
        if n_incomplete >= _REFUSED_INCOMPLETE_SHARE * n_labelled:
            columns = self._columns_at_fault()
            raise DiscrimError(
                "half_incomplete", rows=n_incomplete, total=n_labelled, columns=columns
            )
        for code in np.flatnonzero(self.sizes == 0).tolist():
            columns = self._columns_at_fault(code)
            if columns:
                raise DiscrimError("class_incomplete", label=classes[code], columns=columns)
            raise DiscrimError("class_without_weight", option="weights", label=classes[code])

    def notices(self, classes: Sequence[str]) -> list[Message]:
        """Return the notices about the incomplete rows that are set aside, if there are any."""
        row_numbers = [excluded.row for excluded in self.listed if excluded.reason == "incomplete"]
        if not row_numbers:
            return []
        count = self.counts["incomplete"]
        shown: list[int | str] = list(row_numbers[:_ROWS_IN_NOTICE])
        if count > len(shown):
            shown.append("…")
        return [
            notice("incomplete_rows", count=count, rows=shown, columns=self._columns_at_fault()),
            *self._uneven_loss_notices(classes),
        ]

    def _columns_at_fault(self, class_code: int | None = None) -> list[str]:
        """Return "column (count)" for each column that the rows set aside lack, commonest first.

        With a `class_code`, only the rows of that class are counted.
        """
        # Every column starts at zero, so that ties come in the same order for any class.
        counts = Counter({column: 0 for _, column in self.missing_cells})
        for (code, column), count in self.missing_cells.items():
            if class_code is None or code == class_code:
                counts[column] += count
        return [f"{column} ({count})" for column, count in counts.most_common() if count]

    def _uneven_loss_notices(self, classes: Sequence[str]) -> list[Message]:
        """Return a notice if some class has more of the rows set aside than chance would give it.

        Each class gets a one-sided binomial test against its share of the labelled rows, and the
        least p-value is multiplied by the number of classes (Bonferroni).
        """
        lost = self.labelled - self.sizes
        shares = self.labelled / self.labelled.sum()
        # `bdtrc(k, n, p)` is the chance of more than k.
        p_values = np.where(lost > 0, bdtrc((lost - 1).clip(0), int(lost.sum()), shares), 1.0)
        worst = int(p_values.argmin())
        if p_values[worst] * len(classes) >= _UNEVEN_LOSS_LEVEL:
            return []
        share_of_lost = lost[worst] / lost.sum()
        share_of_kept = self.sizes[worst] / max(self.sizes.sum(), 1)
        return [
            notice("uneven_gaps", label=classes[worst], aside=share_of_lost, kept=share_of_kept)
        ]


def _lacking_by_column(cases: Cases, coding: Coding, rows: Ints) -> dict[str, Mask]:
    """Return, by column, a mask of shape (len(rows),) of the `rows` that have no value in it.

    A predictor that none of them lacks is not included.
    """
    missing = np.isnan(cases.X[rows]) & coding.features_read
    lacking = {}
    for index in np.flatnonzero(missing.any(axis=0)).tolist():
        lacking[coding.encoding.features[index].column] = missing[:, index]
    if coding.weights and cases.weights is not None:
        lacking[coding.weights] = np.isnan(cases.weights[rows])
    if coding.groups and cases.groups is not None:
        lacking[coding.groups] = cases.groups[rows] < 0
    if coding.split:
        # Cases do not record an empty cell here, so it is blamed when nothing else is to blame.
        explained = np.zeros(len(rows), bool)
        for column_lacking in lacking.values():
            explained |= column_lacking
        lacking[coding.split] = cases.incomplete[rows] & ~explained
    return lacking


def _count_missing_cells(codes: Ints, lacking: Mapping[str, Mask]) -> Counter[tuple[int, str]]:
    """Return `RowCounts.missing_cells`, given the class codes of the rows set aside."""
    counts: Counter[tuple[int, str]] = Counter()
    for column, column_lacking in lacking.items():
        for code, count in enumerate(np.bincount(codes[column_lacking]).tolist()):
            if count:
                counts[code, column] = count
    return counts


def _list_excluded(cases: Cases, rows: Ints, lacking: Mapping[str, Mask]) -> list[ExcludedRow]:
    """Return a record for each of the first `LISTED_ROWS` of the `rows` that are set aside."""
    return [
        ExcludedRow(
            file=cases.place.source,
            row=cases.place.first_row + row,
            reason="incomplete" if cases.incomplete[row] else "zero_weight",
            columns=[column for column, mask in lacking.items() if mask[position]],
        )
        for position, row in enumerate(rows[:LISTED_ROWS].tolist())
    ]
