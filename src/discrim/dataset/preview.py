"""A look at a table before it is analysed: its columns, and the classes in one of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from discrim.core.labels import ordered
from discrim.dataset.classes import MOST_CLASSES, settle_classes
from discrim.dataset.column_scan import ColumnScan, Source
from discrim.messages import DiscrimError, Message
from discrim.request import Request
from discrim.tables.cells import Wanted
from discrim.tables.columns import describe_columns
from discrim.tables.reading import open_table
from discrim.tables.table import Table


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "text", "empty" or "identifier"
    missing: int


@dataclass(frozen=True)
class Preview:
    table: Table
    columns: Sequence[Column]
    rows: int


def _scan(table: Table, wanted: Wanted) -> ColumnScan:
    return ColumnScan.of(
        [Source(table, {name: name for name in table.columns})], wanted, None, False
    )


def preview(data: Any, request: Request, name: str) -> Preview:
    table = open_table(data, request.layout, (), name)
    scan, first_rows = (
        _scan(table, Wanted(table.columns, [], None, None)),
        describe_columns(table),
    )
    rows = sum(scan.cells.map(lambda cells: int((~cells.blank).sum())))
    columns = [
        Column(
            name,
            "identifier" if first_rows[name] == "identifier" else scan.kind(name),
            rows - sum(scan.counts[name]),
        )
        for name in table.columns
        if name not in table.unnamed or scan.kind(name) != "empty"
    ]
    return Preview(table, columns, rows)


@dataclass(frozen=True)
class ClassCounts:
    labels: Sequence[str]  # As the column has them.
    classes: dict[str, int]  # As the request settles them.
    unlabelled: int
    problem: Message | None = None


def class_counts(data: Any, request: Request, name: str) -> ClassCounts:
    table = open_table(data, request.layout, (), name)
    target = table.find(request.target or "", "target")
    scan = _scan(table, Wanted([], [target], target, None))
    labels = scan.labels(target)
    empty = sum(scan.cells.map(lambda cells: int((~cells.blank).sum()))) - labels.total()
    found = ClassCounts(ordered(list(labels)) if len(labels) <= MOST_CLASSES else [], {}, empty)
    try:
        classes = settle_classes(labels, request, target, True)
    except DiscrimError as error:
        return replace(found, problem=error.message)
    counts: Counter[int] = Counter()
    for label, code in classes.codes.items():
        counts[code] += labels[label]
    return replace(
        found,
        classes={name: counts[at] for at, name in enumerate(classes.names)},
        unlabelled=empty + counts[-1],
    )
