"""A look at a table before it is analysed: its columns, and the classes in one of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from discrim.core.labels import ordered
from discrim.dataset.classes import MOST_CLASSES, OTHER_CLASS, UNLABELLED, settle_classes
from discrim.dataset.column_scan import ColumnScan, Source
from discrim.dataset.number_check import faults
from discrim.dataset.predictors import column_kinds
from discrim.messages import DiscrimError, Message
from discrim.request import Request
from discrim.tables.cells import Wanted
from discrim.tables.numbers import labelled
from discrim.tables.reading import open_table
from discrim.tables.table import Table

_SHOWN_KINDS = {"category": "text", "identifier": "identifier", "saved": "identifier"}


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
    faults: Mapping[str, Message]  # What is wrong with a numeric column's first faulty cell.
    notices: Sequence[Message]


def _open(data: Any, request: Request, name: str) -> Table:
    return open_table(data, request.layout, [request.target] if request.target else [], name)


def _scan(table: Table, numbers: Sequence[str], target: str | None) -> ColumnScan:
    wanted = Wanted(numbers, [target] if target else [], target, None, (), table.codebook.labels)
    source = Source(table, {name: name for name in table.columns})
    return ColumnScan.of([source], wanted, None, False)


def preview(data: Any, request: Request, name: str) -> Preview:
    table = _open(data, request, name)
    target = table.match(request.target) if request.target else None
    scan, first_rows = _scan(table, table.columns, None), column_kinds(table, request, target)[0]
    rows = sum(scan.cells.map(lambda cells: int((~cells.blank).sum())))
    columns = [
        Column(
            name,
            _SHOWN_KINDS.get(first_rows[name]) or scan.kind(name),
            rows - sum(scan.counts[name][:2]),
        )
        for name in table.columns
        if name not in table.unnamed or scan.kind(name) != "empty"
    ]
    numbers = [each.name for each in columns if each.kind == "number" and each.name != target]
    found = {each.column: each.error(scan).message for each in faults(scan, numbers)[::-1]}
    labels = {name: each for name, each in table.codebook.labels.items() if name not in numbers}
    return Preview(
        replace(table, head=labelled(table.head, labels)), columns, rows, found, scan.notices
    )


@dataclass(frozen=True)
class ClassCounts:
    labels: Sequence[str]  # As the column has them.
    classes: dict[str, int]  # As the request settles them.
    unlabelled: int
    problem: Message | None = None


def class_counts(data: Any, request: Request, name: str) -> ClassCounts:
    table = _open(data, request, name)
    target = table.find(request.target or "", "target")
    scan = _scan(table, [], target)
    labels = scan.labels(target)
    empty = sum(scan.cells.map(lambda cells: int((~cells.blank).sum()))) - labels.total()
    found = ClassCounts(ordered(list(labels)) if len(labels) <= MOST_CLASSES else [], {}, empty)
    try:
        classes = settle_classes(
            scan, request, target, bool(request.weights or table.codebook.weight)
        )
    except DiscrimError as error:
        return replace(found, problem=error.message)
    counts: Counter[int] = Counter()
    for label, code in classes.codes.items():
        counts[code] += labels[label]
    return replace(
        found,
        classes={name: counts[at] for at, name in enumerate(classes.names)},
        unlabelled=empty + counts[UNLABELLED] + counts[OTHER_CLASS],
    )
