"""Reads Weka's ARFF, which declares each column on a line of its own, and then lists the rows.

SciPy's reader is not used, since it takes no string attributes.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from discrim.base.messages import DiscrimError
from discrim.data.tables.grid import text_frame
from discrim.data.tables.header import column_names
from discrim.data.tables.numbers import Notation
from discrim.data.tables.table import OVERFLOW, EmptyTableError, Table, frame_pieces, head_rows
from discrim.request.layout import Layout

# Text in single or double quotation marks, in which a backslash escapes the next character.
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<type>.*)")
# A cell follows a comma or a tab. Outside quotation marks, % begins a comment.
_CELL = re.compile(rf"(?:^|[,\t]) *({_QUOTED}|[^,\t%]*) *")


def is_arff(text: str) -> bool:
    """Tell whether the first line that is neither blank nor a comment declares a relation."""
    first_line = re.search(r"(?m)^[ \t]*([^%\s].*)", text)
    return first_line is not None and first_line[1].lower().startswith("@relation")


def read_arff(text: str, name: str, layout: Layout) -> Table:
    """Return the table in the whole text of an ARFF file. Nominal attributes are categories."""
    # Comments are emptied and not removed, so that the rows keep their line numbers.
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in text.split("\n")]
    data_start = _data_start(lines)
    data_lines = lines[data_start:]
    attributes = list(filter(None, map(_ATTRIBUTE.match, lines[:data_start])))
    if not attributes or not any(data_lines):
        raise EmptyTableError(name)
    if any(line.startswith("{") for line in data_lines):
        raise DiscrimError("sparse_arff", path=name)

    header = [_unquoted(attribute["name"]) for attribute in attributes]
    columns, unnamed = column_names(header, layout)
    kinds = {
        column: "category"
        for column, attribute in zip(columns, attributes, strict=True)
        if attribute["type"].startswith("{")  # A nominal attribute lists its values in braces.
    }
    rows = [list(map(_unquoted, _CELL.findall(line))) for line in data_lines]
    frame = text_frame(rows, [*columns, OVERFLOW])
    notation = Notation(
        given=True, missing_marks=layout.missing_marks
    )  # The format's decimal mark is the point.
    return Table(
        name=name,
        head=frame.head(head_rows(frame.width)).drop(OVERFLOW),
        pieces=frame_pieces(frame, name, data_start + 1, notation),
        unnamed=unnamed,
        layout=replace(layout, header_row=None),
        kinds=kinds,
    )


def _data_start(lines: Sequence[str]) -> int:
    """Return the index of the line after @data, or 0 if there is no such line."""
    for index, line in enumerate(lines):
        if line.lower().startswith("@data"):
            return index + 1
    return 0


def _unquoted(cell: str) -> str:
    """Return a cell's text without its quotation marks and escapes, or else without padding."""
    if re.fullmatch(_QUOTED, cell):
        return re.sub(r"\\(.)", r"\1", cell[1:-1])
    return cell.strip()
