"""The rows of an analysis, with what was decided in reading them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from discrim.base.messages import Message, notice
from discrim.base.parts import Parts
from discrim.core.rows import Rows, Schema, precision_of
from discrim.data.cases import Cases, Coding
from discrim.data.column_scan import ColumnScan
from discrim.data.row_counts import RowCounts
from discrim.data.tables.table import Table
from discrim.request.layout import Layout

_LEFT_OUT = ("identifier", "saved", "text", "category", "empty", "sparse", "constant")


@dataclass(frozen=True)
class Origin:
    """What a report says of the tables that were read."""

    name: str
    test_name: str | None
    layout: Layout
    paths: Sequence[Path]
    width: int
    target: str | None
    identifier: str | None
    weights: str | None
    groups: str | None
    predictors: Sequence[str]
    left_out: int  # Columns.
    counts: Counter[str]  # Rows by status.


@dataclass(frozen=True)
class Dataset:
    scan: ColumnScan
    coding: Coding
    cases: Parts[Cases]
    rows: Rows
    row_counts: RowCounts
    left_out: Mapping[str, str] = field(default_factory=dict)  # Column → its kind.
    missing: str | None = None  # What is done about the training rows' gaps.
    remarks: Sequence[Message] = ()

    @property
    def table(self) -> Table:
        return self.scan.sources[0].table

    def changed(self, change: Callable[..., Cases], *beside: Sequence[Any]) -> Dataset:
        """With `change(cases, *that piece's items)`, which may not change the rows in use."""
        cases = self.cases.map(change, *beside).remembered()
        return replace(
            self, cases=cases, rows=replace(self.rows, batches=cases.map(lambda each: each.batch))
        )

    @property
    def origin(self) -> Origin:
        table, wanted, sources = self.table, self.coding.wanted, self.scan.sources
        return Origin(
            table.name,
            sources[-1].table.name if sources[1:] else None,
            table.layout,
            [path.resolve() for source in sources for path in source.table.paths],
            len(table.columns),
            wanted.target,
            wanted.identifier,
            self.coding.weights,
            self.coding.groups,
            self.rows.schema.columns,
            len(self.left_out),
            self.row_counts.counts,
        )

    @property
    def notices(self) -> list[Message]:
        encoding = self.coding.encoding
        found = [*self.scan.notices, *self.coding.classes.notices, *self.remarks]
        for column, codes in encoding.missing.items():
            if column in self.table.codebook.refusals:
                listed = [f"{code} ({encoding.labels[column][code]})" for code in codes]
                found.append(notice("refusals", column=column, codes=listed))
        for kind in _LEFT_OUT:
            if columns := [name for name, why in self.left_out.items() if why == kind]:
                found.append(notice(f"left_out_{kind}", columns=columns))
        for column, levels in encoding.levels.items():
            if column not in self.coding.wanted.labels:
                continue
            found.append(notice("dummy_coded", column=column, reference=levels[0]))
        counts = self.row_counts
        if self.coding.keeps_gaps and self.missing and (count := counts.with_gaps["training"]):
            found.append(notice(f"gaps_{self.missing}", count=count, total=counts.training))
        if count := counts.with_gaps["test"]:
            found.append(notice("partial_test_rows", count=count))
        return found + counts.notices(self.rows.schema.classes)


def assemble(scan: ColumnScan, coding: Coding, schema: Schema | None = None) -> Dataset:
    tests = [source.test for source in scan.sources for _ in source.table.pieces]
    cases = scan.cells.map(coding.cases, scan.places, tests)
    if cases.resident:
        cases = cases.keep(math.inf)
    piece_counts = cases.map(lambda each: RowCounts.of(each, coding)).collect()
    sizes = np.array([each.sizes for each in piece_counts])
    cases = cases.map(
        lambda each, before: replace(each, start=int(before.sum()), before=before),
        list(sizes.cumsum(axis=0) - sizes),
    )
    if cases.resident:
        cases = cases.keep(math.inf)
    if schema is None:
        dtypes = scan.sources[0].table.head.schema
        precision = precision_of([dtypes[each.column] for each in coding.encoding.features])
        schema = Schema(coding.encoding.names, coding.classes.names, precision)
    rows = Rows(
        cases.map(lambda each: each.batch), schema, sizes.sum(axis=0), coding.weights is not None
    )
    return Dataset(scan, coding, cases, rows, RowCounts.total(piece_counts))
