"""From tables and a request, or a saved model, to the rows of an analysis."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from discrim.core.rows import Rows, Schema, check_classes, precision_of
from discrim.dataset.cases import Cases, Coding
from discrim.dataset.classes import model_classes, settle_classes
from discrim.dataset.column_scan import ColumnScan, Source
from discrim.dataset.predictors import Choice
from discrim.dataset.row_counts import RowCounts
from discrim.messages import DiscrimError, Message, notice
from discrim.model.model import Model
from discrim.request import Request
from discrim.runtime.cluster import Connection
from discrim.runtime.parts import Parts
from discrim.tables.cells import Wanted
from discrim.tables.columns import describe_columns, likely_identifier
from discrim.tables.layout import Layout
from discrim.tables.reading import open_table
from discrim.tables.table import Table

MOST_GATHERED_BYTES = 2 << 30
_MOST_DROPPED = 0.1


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
        found = [*self.table.notices, *self.coding.classes.notices]
        for kind in ("identifier", "text", "empty", "sparse"):
            if columns := [name for name, why in self.left_out.items() if why == kind]:
                found.append(notice(f"left_out_{kind}", columns=columns))
        for column, levels in self.coding.encoding.levels.items():
            if column not in self.coding.wanted.labels:
                continue
            found.append(notice("dummy_coded", column=column, reference=levels[0]))
        counts = self.row_counts
        if self.coding.keeps_gaps and self.missing and (count := counts.with_gaps["training"]):
            found.append(notice(f"gaps_{self.missing}", count=count, total=counts.training))
        if count := counts.with_gaps["test"]:
            found.append(notice("partial_test_rows", count=count))
        return found + counts.notices(self.rows.schema.classes)


def for_fitting(
    data: Any,
    request: Request,
    gathering: Message | None,
    names: Mapping[str, str],
    cluster: Connection | None = None,
) -> Dataset:
    """`gathering` says why all rows must lie in memory, if they must."""
    if request.target is None:
        raise DiscrimError("no_target", option="target")
    table = open_table(data, request.layout, [request.target], names.get("data"))
    if gathering and (request.scheduler or table.streamed_bytes > MOST_GATHERED_BYTES):
        raise DiscrimError("needs_all_rows", what=gathering, most=MOST_GATHERED_BYTES >> 30)
    choice = Choice.of(table, request)
    sources = [Source(table, {name: name for name in table.columns})]
    if request.test is not None:
        sources = [
            replace(sources[0], test=False),
            _test_source(table, choice, request, names.get("test")),
        ]
    scan = ColumnScan.of(sources, choice.wanted, cluster, gathering is not None)
    target, weights, groups, split = (
        choice.roles["target"],
        *map(choice.roles.get, ("weights", "groups", "split")),
    )
    keep_text = table.typed and table.head[target].dtype == pl.String
    classes = settle_classes(scan.labels(target), request, target, keep_text)
    encoding, left_out = choice.settled(scan, request)
    group_codes = (
        {label: at for at, label in enumerate(sorted(scan.labels(groups)))} if groups else None
    )
    coding = Coding(choice.wanted, encoding, classes, weights, groups, group_codes, split)
    dataset = replace(_with_gaps_settled(scan, coding, request), left_out=left_out)
    dataset.row_counts.check(classes.names)
    check_classes(classes.values, dataset.row_counts.totals, target)
    return dataset


def _with_gaps_settled(scan: ColumnScan, coding: Coding, request: Request) -> Dataset:
    """By default, incomplete rows are set aside while they are few, or as SPSS and SAS do."""
    missing = request.preprocessing.get("missing")
    dataset = _assemble(scan, replace(coding, keeps_gaps=missing not in (None, "drop")))
    counts = dataset.row_counts
    if (
        missing
        or request.convention
        or counts.with_gaps["training"] <= _MOST_DROPPED * counts.training
    ):
        return replace(dataset, missing=missing)
    return replace(_assemble(scan, replace(coding, keeps_gaps=True)), missing="estimate")


def _test_source(training: Table, choice: Choice, request: Request, name: str | None) -> Source:
    layout = replace(request.layout, sheet=request.test_sheet, header_row=None)
    table = open_table(request.test, layout, [request.target or ""], name)
    if table.streamed_bytes == training.streamed_bytes and table.head.equals(training.head):
        raise DiscrimError("test_is_training", option="test")
    return Source.matching(table, choice.needed, training.columns, test=True)


def for_predicting(
    data: Any, request: Request, model: Model, name: str | None, cluster: Connection | None
) -> Dataset:
    table = open_table(
        data, request.layout, [request.target or model.target or "", *model.columns], name
    )
    if request.target:
        target: str | None = table.find(request.target, "target")
    else:
        target = table.match(model.target) if model.target else None
    others = [column for column in table.columns if column != target]
    # A model fitted on an array has no names, and a file without a header has none to match.
    nameless = model.encoding is None or table.layout.no_header
    in_order = {len(each): each for each in (model.columns, model.inputs.columns)}.get(len(others))
    if nameless and in_order and not all(map(table.match, model.columns)):
        source = Source(table, dict(zip(in_order, others, strict=True)))
    else:
        source = Source.matching(table, model.columns, [])
    taken = {target, *source.names.values()}
    identifier = (
        table.find(request.id, "id")
        if request.id
        else likely_identifier(table, describe_columns(table), taken)
    )
    source = replace(
        source,
        test=True,
        names=dict(source.names) | {each: each for each in (target, identifier) if each},
    )
    numbers = [column for column in model.columns if column not in model.inputs.levels]
    texts = [column for column in model.columns if column in model.inputs.levels]
    wanted = Wanted(numbers, [*filter(None, [target]), *texts], target, identifier)
    scan = ColumnScan.of([source], wanted, cluster, False)
    scan.require_numbers(numbers)
    classes = model_classes(scan.labels(target) if target else Counter(), model.classes, model.rest)
    return _assemble(scan, Coding(wanted, model.inputs, classes), model.schema)


def _assemble(scan: ColumnScan, coding: Coding, schema: Schema | None = None) -> Dataset:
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
