"""A look at a table as an analysis would read it, for the web page to show before one is run.

The table is scanned as it would be for fitting. But a faulty cell, or a class column that will not
do, is reported in the result instead of being raised, so that the user can see it and mend it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.labels import ordered
from discrim.data.classes import MOST_CLASSES, OTHER_CLASS, UNLABELLED, settle_classes
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.number_check import Fault, find_faults
from discrim.data.predictors import column_kinds, scanned_kind
from discrim.data.tables.cells import Wanted
from discrim.data.tables.numbers import as_text, has_format, labelled, numbers_of
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.request.options import Request

# The kinds that the first rows settle, and what the page calls them. The scan decides the others.
_SHOWN_KINDS = {"category": "text", "identifier": "identifier", "saved": "identifier"}

# How much of the table is sent to the page.
_FIRST_ROWS = 6
MOST_SHOWN_FAULTS = 20
_MOST_ROWS_PER_FAULT = 5
_MOST_CHARACTERS = 60
MOST_SHOWN_COLUMNS = 500

# A row's number, as the user's program shows it → the text of its cells.
_ShownRows = dict[int, Sequence[str | None]]


@dataclass(frozen=True)
class Column:
    """One column of the table. The field names are keys in the JSON that the page reads."""

    name: str
    # "number" if it is a predictor by default; else "text", "identifier", "sparse", "empty" or
    # "weight".
    kind: str
    missing: int  # The number of rows that have no value in it.


@dataclass(frozen=True)
class ClassCounts:
    """What the class column holds."""

    labels: Sequence[str] = ()  # As the column has them; none if they are too many to be classes.
    classes: dict[str, int] = field(default_factory=dict)  # Class under the request → its rows.
    unlabelled: int = 0  # The number of rows that are in none of those classes.
    problem: Message | None = None  # Why the column gives no classes, if it does not.


@dataclass(frozen=True)
class Preview:
    """All that the page shows of a table."""

    table: Table
    columns: Sequence[Column]
    rows: int  # The number of rows that are not blank.
    cells: Mapping[int, Sequence[str | None]]  # The first rows and some faulty ones, by row number.
    faults: Mapping[str, Message]  # Numeric column → what is wrong with its first faulty cell.
    faulty_rows: Mapping[str, Sequence[int]]  # Column → the rows in `cells` where it is faulty.
    counts: ClassCounts
    notices: Sequence[Message]


def preview(data: Any, request: Request, name: str) -> Preview:
    """Return the preview of a table, which messages call `name`. No class column need be chosen."""
    table = open_table(data, request.layout, [request.target] if request.target else [], name)
    target = table.match(request.target) if request.target else None
    wanted = Wanted(
        numbers=table.columns,
        labels=[target] if target else [],
        target=target,
        identifier=None,
        value_labels=table.codebook.labels,
    )
    scan = ColumnScan.of([Source.as_named(table)], wanted, cluster=None, in_memory=False)
    n_rows = sum(scan.cells.map(lambda cells: int((~cells.blank).sum())))
    columns = _describe_columns(scan, request, n_rows)
    numeric = [
        column.name for column in columns if column.kind == "number" and column.name != target
    ]
    faults = find_faults(scan, numeric)
    cells, faulty_rows = _rows_to_show(scan, columns, numeric, faults)
    return Preview(
        table=table,
        columns=columns,
        rows=n_rows,
        cells=cells,
        faults={fault.column: fault.error(scan).message for fault in faults},
        faulty_rows=faulty_rows,
        counts=_class_counts(scan, request, target, n_rows) if target else ClassCounts(),
        notices=scan.notices,
    )


def _describe_columns(scan: ColumnScan, request: Request, n_rows: int) -> list[Column]:
    """Return a description of every column, except those with no header and no cells."""
    table = scan.sources[0].table
    target = scan.wanted.target
    first_row_kinds, _, _ = column_kinds(table, request, target)
    n_labelled = scan.labels(target).total() if target else 0
    columns = []
    for name in table.columns:
        if name in table.unnamed and scan.kind(name) == "empty":
            continue
        if name == table.codebook.weight:
            kind = "weight"
        elif first_row_kinds[name] in _SHOWN_KINDS:
            kind = _SHOWN_KINDS[first_row_kinds[name]]
        else:
            kind = scanned_kind(scan, name, n_labelled)
        counts = scan.column_counts[name]
        columns.append(Column(name, kind, missing=n_rows - counts.numbers - counts.texts))
    return columns


def _rows_to_show(
    scan: ColumnScan, columns: Sequence[Column], numeric: Sequence[str], faults: Sequence[Fault]
) -> tuple[_ShownRows, dict[str, list[int]]]:
    """Return `Preview.cells` and `Preview.faulty_rows`.

    The `numeric` columns are shown as numbers, and the others by any value labels that they have.
    """
    table = scan.sources[0].table
    value_labels = {
        name: labels for name, labels in table.codebook.labels.items() if name not in numeric
    }

    def as_shown(frame: pl.DataFrame, piece: int, rows: Sequence[int]) -> _ShownRows:
        """Return the rows with these indices in a piece, whose cells are in `frame`."""
        picked = labelled(frame[list(rows)], value_labels)
        texts = pl.DataFrame(
            as_text(picked[column.name]).str.slice(0, _MOST_CHARACTERS)
            for column in columns[:MOST_SHOWN_COLUMNS]
        )
        row_numbers = [scan.places[piece].first_row + row for row in rows]
        return dict(zip(row_numbers, texts.rows(), strict=True))

    shown = as_shown(table.head, 0, range(min(_FIRST_ROWS, table.head.height)))
    faulty_rows = {}
    for fault in faults[:MOST_SHOWN_FAULTS]:
        faulty = as_shown(scan.load_piece(fault.piece), fault.piece, _rows_with_fault(fault, scan))
        faulty_rows[fault.column] = list(faulty)
        shown |= faulty
    return dict(sorted(shown.items())), faulty_rows


def _rows_with_fault(fault: Fault, scan: ColumnScan) -> list[int]:
    """Return the index of the faulty cell's row, and of the next few in its piece like it."""
    cells = scan.load_piece(fault.piece)[:, [fault.column]]
    values, formats = numbers_of(cells, scan.pieces[fault.piece].notation)
    rows = np.flatnonzero(has_format(fault.cell_format, values, formats))
    return rows[:_MOST_ROWS_PER_FAULT].tolist() or [fault.row]


def _class_counts(scan: ColumnScan, request: Request, target: str, n_rows: int) -> ClassCounts:
    """Return the rows of each class, or the reason why the column gives no classes."""
    label_counts = scan.labels(target)
    labels = ordered(label_counts) if len(label_counts) <= MOST_CLASSES else []
    n_empty = n_rows - label_counts.total()
    weighted = bool(request.weights or scan.sources[0].table.codebook.weight)
    try:
        classes = settle_classes(scan, request, target, weighted)
    except DiscrimError as error:
        return ClassCounts(labels=labels, unlabelled=n_empty, problem=error.message)
    rows_by_code: Counter[int] = Counter()
    for label, code in classes.codes.items():
        rows_by_code[code] += label_counts[label]
    return ClassCounts(
        labels=labels,
        classes={name: rows_by_code[code] for code, name in enumerate(classes.names)},
        unlabelled=n_empty + rows_by_code[UNLABELLED] + rows_by_code[OTHER_CLASS],
    )
