"""Which rows were used, which await a class, and which were set aside and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints
from discrim.core.rows import count_codes
from discrim.data.cases import Cases, Coding

LISTED_ROWS = 1000


@dataclass(frozen=True)
class ExcludedRow:
    file: str | None
    row: int
    reason: str  # "incomplete" or "zero_weight"
    columns: Sequence[str]


@dataclass(frozen=True)
class RowCounts:
    counts: Counter[str]  # Rows by status.
    sizes: Ints  # Rows used, by class,
    totals: Floats  # and their weight.
    labelled: Ints  # Rows with each class, used or not.
    gaps: Counter[tuple[int, str]]  # (class, column) → rows that lack it.
    listed: Sequence[ExcludedRow]
    with_gaps: Counter[str]  # The labelled rows that lack a predictor, as "training" or "test".
    training: int  # The labelled rows that are not marked for testing.
    tested: int  # The rows in use that are.

    @staticmethod
    def of(cases: Cases, coding: Coding) -> RowCounts:
        classes, labelled = len(coding.classes.values), cases.codes >= 0
        incomplete = labelled & cases.incomplete
        statuses = {
            "used": cases.used,
            "unlabelled": cases.unlabelled,
            "incomplete": incomplete,
            "zero_weight": labelled & ~cases.used & ~incomplete,
        }
        aside = np.flatnonzero(labelled & ~cases.used)
        lacking = _lacking(cases, coding, aside) if len(aside) else {}
        gaps = Counter(
            {
                (label, column): count
                for column, rows in lacking.items()
                for label, count in enumerate(np.bincount(cases.codes[aside[rows]]).tolist())
                if count
            }
        )
        listed = [
            ExcludedRow(
                cases.place.source,
                cases.place.first_row + row,
                "incomplete" if incomplete[row] else "zero_weight",
                [column for column, rows in lacking.items() if rows[at]],
            )
            for at, row in enumerate(aside[:LISTED_ROWS].tolist())
        ]
        codes = cases.codes[cases.used]
        training = labelled if cases.test is None else labelled & ~cases.test
        tested = cases.used & ~training
        return RowCounts(
            Counter({status: int(rows.sum()) for status, rows in statuses.items()}),
            count_codes(codes, classes),
            count_codes(
                codes, classes, None if cases.weights is None else cases.weights[cases.used]
            ),
            count_codes(cases.codes[labelled], classes),
            gaps,
            listed,
            Counter(
                training=int((cases.gaps & training).sum()), test=int((cases.gaps & tested).sum())
            ),
            int(training.sum()),
            int(tested.sum()),
        )

    @staticmethod
    def total(parts: Sequence[RowCounts]) -> RowCounts:
        sizes, totals, labelled = (
            np.sum([getattr(part, name) for part in parts], axis=0)
            for name in ("sizes", "totals", "labelled")
        )
        return RowCounts(
            sum((part.counts for part in parts), Counter()),
            sizes,
            totals,
            labelled,
            sum((part.gaps for part in parts), Counter()),
            [row for part in parts for row in part.listed][:LISTED_ROWS],
            sum((part.with_gaps for part in parts), Counter()),
            sum(part.training for part in parts),
            sum(part.tested for part in parts),
        )

    def _columns_at_fault(self, label: int | None = None) -> list[str]:
        gaps: Counter[str] = Counter()
        for (code, column), count in self.gaps.items():
            gaps[column] += count * (label in (None, code))
        return [f"{column} ({count})" for column, count in (+gaps).most_common()]

    def check(self, classes: Sequence[str]) -> None:
        """Refuse to set aside a whole class, or half the rows."""
        incomplete, labelled = self.counts["incomplete"], int(self.labelled.sum())
        if 2 * incomplete >= labelled:
            raise DiscrimError(
                "half_incomplete", rows=incomplete, total=labelled, columns=self._columns_at_fault()
            )
        for label in np.flatnonzero(self.sizes == 0).tolist():
            if columns := self._columns_at_fault(label):
                raise DiscrimError("class_incomplete", label=classes[label], columns=columns)
            raise DiscrimError("class_without_weight", label=classes[label])

    def notices(self, classes: Sequence[str]) -> list[Message]:
        rows = [each.row for each in self.listed if each.reason == "incomplete"][:10]
        if not rows:
            return []
        count = self.counts["incomplete"]
        return [
            notice(
                "incomplete_rows",
                count=count,
                rows=[*rows, *["…"] * (count > len(rows))],
                columns=self._columns_at_fault(),
            ),
            *self._uneven_loss(classes),
        ]

    def _uneven_loss(self, classes: Sequence[str]) -> list[Message]:
        """Whether some class has more of the rows set aside than chance would give it."""
        lost, shares = self.labelled - self.sizes, self.labelled / self.labelled.sum()
        tails = np.where(lost > 0, bdtrc((lost - 1).clip(0), int(lost.sum()), shares), 1.0)
        if tails[at := int(tails.argmin())] * len(classes) >= 0.05:
            return []
        aside, kept = lost[at] / lost.sum(), self.sizes[at] / max(self.sizes.sum(), 1)
        return [notice("uneven_gaps", label=classes[at], aside=aside, kept=kept)]


def _lacking(cases: Cases, coding: Coding, rows: Ints) -> dict[str, Floats]:
    """For each column with gaps among `rows`, which of them lack it."""
    missing = np.isnan(cases.X[rows]) & coding.read
    lacking = {
        coding.encoding.features[at].column: missing[:, at]
        for at in np.flatnonzero(missing.any(axis=0)).tolist()
    }
    if coding.weights and cases.weights is not None:
        lacking[coding.weights] = np.isnan(cases.weights[rows])
    if coding.groups and cases.groups is not None:
        lacking[coding.groups] = cases.groups[rows] < 0
    if coding.split:
        lacking[coding.split] = cases.incomplete[rows] & ~np.any(
            [np.zeros(len(rows), bool), *lacking.values()], axis=0
        )
    return lacking
