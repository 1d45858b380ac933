"""A look at a table as an analysis would read it: its columns, faulty cells and classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.labels import ordered
from discrim.data.classes import MOST_CLASSES, OTHER_CLASS, UNLABELLED, settle_classes
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.number_check import Fault, faults
from discrim.data.predictors import column_kinds, scanned_kind
from discrim.data.tables.cells import Wanted
from discrim.data.tables.numbers import as_text, has_form, labelled, numbers_of
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.request.options import Request

_SHOWN_KINDS = {"category": "text", "identifier": "identifier", "saved": "identifier"}
_FIRST_ROWS, _MOST_FAULTS, _CELLS_OF_A_FAULT, _MOST_CHARACTERS = 6, 20, 5, 60
MOST_SHOWN_COLUMNS = 500


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number" if it is a predictor by default; text, identifier, sparse, empty, weight.
    missing: int


@dataclass(frozen=True)
class ClassCounts:
    labels: Sequence[str] = ()  # As the column has them.
    classes: dict[str, int] = field(default_factory=dict)  # As the request settles them.
    unlabelled: int = 0
    problem: Message | None = None


@dataclass(frozen=True)
class Preview:
    table: Table
    columns: Sequence[Column]
    rows: int
    cells: Mapping[int, Sequence[str | None]]  # The first rows and some faulty ones, by number.
    faults: Mapping[str, Message]  # What is wrong with a numeric column's first faulty cell.
    faulty_rows: Mapping[str, Sequence[int]]  # By column, among `cells`.
    counts: ClassCounts
    notices: Sequence[Message]


def preview(data: Any, request: Request, name: str) -> Preview:
    table = open_table(data, request.layout, [request.target] if request.target else [], name)
    target = table.match(request.target) if request.target else None
    wanted = Wanted(
        table.columns, [target] if target else [], target, None, (), table.codebook.labels
    )
    source = Source(table, {name: name for name in table.columns})
    scan = ColumnScan.of([source], wanted, None, False)
    rows = sum(scan.cells.map(lambda cells: int((~cells.blank).sum())))
    columns = _columns(scan, request, rows)
    numbers = [each.name for each in columns if each.kind == "number" and each.name != target]
    found = faults(scan, numbers)
    labels = {name: each for name, each in table.codebook.labels.items() if name not in numbers}

    def shown(frame: pl.DataFrame, piece: int, places: Sequence[int]) -> dict[int, Any]:
        frame = labelled(frame[list(places)], labels)
        texts = pl.DataFrame(
            as_text(frame[each.name]).str.slice(0, _MOST_CHARACTERS)
            for each in columns[:MOST_SHOWN_COLUMNS]
        )
        first = scan.places[piece].first_row
        return {first + at: row for at, row in zip(places, texts.rows(), strict=True)}

    cells, faulty = shown(table.head, 0, range(min(_FIRST_ROWS, table.head.height))), {}
    for fault in found[:_MOST_FAULTS]:
        faulty[fault.column] = shown(scan.loaded(fault.piece), fault.piece, _like(fault, scan))
        cells |= faulty[fault.column]
    return Preview(
        table,
        columns,
        rows,
        dict(sorted(cells.items())),
        {each.column: each.error(scan).message for each in found},
        {name: list(each) for name, each in faulty.items()},
        _class_counts(scan, request, target, rows) if target else ClassCounts(),
        scan.notices,
    )


def _columns(scan: ColumnScan, request: Request, rows: int) -> list[Column]:
    table, target = scan.sources[0].table, scan.wanted.target
    first_rows = column_kinds(table, request, target)[0]
    classified = scan.labels(target).total() if target else 0
    return [
        Column(
            name,
            "weight"
            if name == table.codebook.weight
            else _SHOWN_KINDS.get(first_rows[name]) or scanned_kind(scan, name, classified),
            rows - sum(scan.counts[name][:2]),
        )
        for name in table.columns
        if name not in table.unnamed or scan.kind(name) != "empty"
    ]


def _like(fault: Fault, scan: ColumnScan) -> list[int]:
    """The faulty cell's row, and the next few in its piece with the same fault."""
    frame, notation = scan.loaded(fault.piece), scan.pieces[fault.piece].notation
    alike = has_form(fault.form, *numbers_of(frame[:, [fault.column]], notation))
    return np.flatnonzero(alike)[:_CELLS_OF_A_FAULT].tolist() or [fault.row]


def _class_counts(scan: ColumnScan, request: Request, target: str, rows: int) -> ClassCounts:
    labels = scan.labels(target)
    empty = rows - labels.total()
    found = ClassCounts(ordered(list(labels)) if len(labels) <= MOST_CLASSES else [], {}, empty)
    weighted = bool(request.weights or scan.sources[0].table.codebook.weight)
    try:
        classes = settle_classes(scan, request, target, weighted)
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
