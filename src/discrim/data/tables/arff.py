"""Weka's ARFF: declarations of the columns, and then rows."""

import re
from dataclasses import replace

from discrim.base.messages import DiscrimError
from discrim.data.tables.grid import text_frame
from discrim.data.tables.numbers import Notation
from discrim.data.tables.table import OVERFLOW, Table, column_names, frame_pieces, head_rows
from discrim.request.layout import Layout

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_CELL = re.compile(rf"(?:^|[,\t]) *({_QUOTED}|[^,\t%]*) *")


def is_arff(text: str) -> bool:
    first = re.search(r"(?m)^[ \t]*([^%\s].*)", text)
    return bool(first and first[1].lower().startswith("@relation"))


def _unquoted(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell.strip()


def read_arff(text: str, name: str, layout: Layout) -> Table:
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in text.split("\n")]
    start = next((at + 1 for at, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    declared = [found for line in lines[:start] if (found := _ATTRIBUTE.match(line))]
    if not declared or not any(lines[start:]):
        raise DiscrimError("empty_table", path=name)
    if any(line.startswith("{") for line in lines[start:]):
        raise DiscrimError("sparse_arff", path=name)
    columns, unnamed = column_names([_unquoted(found[1]) for found in declared], layout)
    rows = [list(map(_unquoted, _CELL.findall(line))) for line in lines[start:]]
    frame = text_frame(rows, [*columns, OVERFLOW])
    nominal = [each for each, found in zip(columns, declared, strict=True) if found[2][:1] == "{"]
    return Table(
        name,
        frame.head(head_rows(frame.width)).drop(OVERFLOW),
        frame_pieces(frame, name, start + 1, Notation(given=True, marks=layout.marks)),
        unnamed,
        replace(layout, header_row=None),
        kinds=dict.fromkeys(nominal, "category"),
    )
