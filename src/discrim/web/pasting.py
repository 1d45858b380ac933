"""Reads text that is pasted into the grids of typed means, and says which cells it fills.

Headers and row names place the numbers, in whatever order they come. Without them, the numbers go
by position from the cell that has the focus. A grid's names lie in its row and its column −1.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.labels import clean_label, loose_form, match_labels
from discrim.data.parameter_sheet import kind_named
from discrim.data.tables.decimal_marks import likely_notation
from discrim.data.tables.identifiers import is_identifier_name
from discrim.data.tables.numbers import CellFormat, Notation, has_format, numbers_of
from discrim.data.tables.records import WIDE_COMMA, find_delimiter, split_records, with_plain_commas
from discrim.request.layout import Layout
from discrim.web.form import GRID_LIMITS, as_cell

_NAMES = -1  # The row or the column of a grid that holds names.
# Classes are often numbered, and then only its header tells their column from a variable.
_CLASS_HEADERS = ("class", "group", "label", "population", "类", "类别", "组", "组别", "总体")
# A block may have a header, and columns of names, classes and counts, beyond what the grids hold.
_SPARE_LINES = 3


class Place(NamedTuple):
    """A cell of the grids."""

    grid: str  # "mean", "count", "sample", "common", or "own0", "own1", … for a class's matrix.
    row: int
    column: int


@dataclass
class Paste:
    """The text that each cell is to get, and what the user should know of how it was read."""

    cells: dict[Place, str] = field(default_factory=dict)
    notices: list[Message] = field(default_factory=list)

    def tell(self, key: str, **fields: object) -> None:
        """Add the page's message with this key, once."""
        message = Message(f"page.{key}", fields)
        if message not in self.notices:
            self.notices.append(message)


@dataclass(frozen=True)
class _Block:
    """Pasted cells, sorted into their parts. Each column has a cell for every row of numbers."""

    headers: list[str] | None  # Of the columns of `numbers`.
    names: list[str] | None
    numbers: list[list[str]]  # Column by column.
    counts: list[str] | None = None
    passed_over: Sequence[str] = ()  # The headers of the other columns.

    @property
    def n_rows(self) -> int:
        columns = [*self.numbers, self.names or [], self.counts or []]
        return max(map(len, columns))


def read_paste(
    text: str, focus: Place, variables: Sequence[str], classes: Sequence[str]
) -> Paste | None:
    """Return what a paste does to the grids, or None if it is one value, for the focused cell.

    `variables` and `classes` are the names that have been typed, with "" for one that has not.
    """
    rows = _split(text, into_name=_NAMES in (focus.row, focus.column))
    if sum(map(len, rows)) < 2:
        return None
    if max(len(rows), *map(len, rows)) > max(GRID_LIMITS.values()) + _SPARE_LINES:
        raise _refusal("paste_too_large", **GRID_LIMITS)

    variable_names = _Names([name.strip() for name in variables], "x")
    class_names = _Names([name.strip() for name in classes], "G")
    block = _sorted_block(rows, focus, variable_names)
    paste = Paste()
    block = _with_plain_numbers(block, paste)
    if focus.grid in ("mean", "count"):
        _place_means(block, focus, variable_names, class_names, paste)
    elif focus.grid == "sample":
        _place_samples(block, focus, variable_names, paste)
    else:
        _place_matrix(block, focus, variable_names, paste)
    _check_limits(paste)
    return paste


def _refusal(code: str, **fields: object) -> DiscrimError:
    return DiscrimError(code, option="parameters", **fields)


def _check_limits(paste: Paste) -> None:
    rows_of = {"mean": "classes", "count": "classes", "sample": "samples"}
    for grid, row, column in paste.cells:
        if row >= GRID_LIMITS[rows_of.get(grid, "variables")] or column >= GRID_LIMITS["variables"]:
            raise _refusal("paste_too_large", **GRID_LIMITS)


# From text to cells


def _split(text: str, into_name: bool) -> list[list[str]]:
    """Return the rows of cells that are not blank. `into_name` says that a name has the focus."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).rstrip("\n") + "\n"
    delimiter = _delimiter(text, into_name)
    if delimiter == WIDE_COMMA:
        text = with_plain_commas(text)
        delimiter = ","
    rows = split_records(text.replace("；", ";"), delimiter, "").rows
    # A quoted cell may hold a line break, as a wrapped header does.
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    return [row for row in rows if any(row)]


def _delimiter(text: str, into_name: bool) -> str:
    """Return the character between cells. Spreadsheets write tabs, and none in a single column."""
    if "\t" in text:
        return "\t"
    words = re.split(r"[\s;；]+", text.strip())
    # One comma inside a number is a decimal comma or marks thousands, as in 6,5 or 85,000.
    has_comma_lists = any(
        word.count(",") > 1 or _is_text(word) or word.endswith(",") for word in words if "," in word
    )
    if has_comma_lists or WIDE_COMMA in text:
        return find_delimiter(text)
    if re.search("[;；]", text):
        return ";"
    # A space divides cells only in a line that has a number. Elsewhere it may be part of a name.
    lines = [line.split() for line in text.splitlines()]
    has_spaced_numbers = any(len(line) > 1 and not _is_text(line[-1]) for line in lines)
    is_one_name = into_name and len(lines) == 1
    return " " if has_spaced_numbers and not is_one_name else "\t"


def _is_text(cell: str) -> bool:
    """Return whether a cell is neither a number, nor empty, nor a mark for a missing number."""
    cell = as_cell(cell)
    if re.fullmatch(r"[-+]?[\d.]*\d(e[-+]?\d+)?", cell) and cell.count(".") < 2:
        return False
    values, formats = numbers_of(pl.DataFrame({"cell": [cell]}), Notation())
    return bool(has_format(CellFormat.TEXT, values, formats).item())


def _with_plain_numbers(block: _Block, paste: Paste) -> _Block:
    """Return the block with its numbers' commas settled, as a table's would be. Refuse text."""
    cells = [cell for column in (*block.numbers, block.counts or []) for cell in column]
    for cell in filter(_is_text, cells):
        raise _refusal("paste_not_a_number", value=cell)
    if not any("," in cell for cell in cells):
        return block

    frame = pl.DataFrame({"cells": cells})
    values, _ = numbers_of(frame, likely_notation(frame, Layout()))
    # Beside 6,5, the cell 1.250 is over a thousand, so points are settled here too.
    plain = {
        cell: f"{value:.15g}"
        for cell, value in zip(cells, values.ravel().tolist(), strict=True)
        if np.isfinite(value)
    }
    example = next(cell for cell in cells if "," in cell)
    paste.tell("number_read_as", typed=example, value=plain.get(example, example))
    numbers = [[plain.get(cell, cell) for cell in column] for column in block.numbers]
    return replace(block, numbers=numbers)


# From cells to a block


@dataclass(frozen=True)
class _Names:
    """The names of the variables or of the classes, as they stand in the grids."""

    typed: Sequence[str]  # With "" for one that goes by its default.
    prefix: str  # Of the defaults, such as x1 and x2.

    @property
    def shown(self) -> list[str]:
        return [name or f"{self.prefix}{number}" for number, name in enumerate(self.typed, 1)]

    def matches(self, names: Sequence[str]) -> dict[str, int]:
        """Return the index of each of the names that is among these."""
        return match_labels(filter(None, names), self.shown)

    def has_all(self, names: Sequence[str]) -> bool:
        return bool(names) and set(self.matches(names)) == set(names)


def _sorted_block(rows: list[list[str]], focus: Place, variables: _Names) -> _Block:
    """Return the rows as a block, with their header and their names found."""
    width = max(map(len, rows))
    has_header = _is_header(rows, focus, variables)
    if has_header and len(rows[0]) == width - 1 and _is_text(rows[1][0]):
        rows = [["", *rows[0]], *rows[1:]]  # The corner above the names was left out.
    rows = [row + [""] * (width - len(row)) for row in rows]
    columns = [list(column) for column in zip(*rows, strict=True)]
    if not has_header:
        return _unheaded_block(columns, focus)

    # Textbooks often set each class's means in a column, beside the variables' names.
    lies_in_columns = variables.has_all(columns[0][1:]) and not variables.matches(rows[0][1:])
    if lies_in_columns and focus.grid in ("mean", "sample"):
        columns = [["", *rows[0][1:]], *rows[1:]]
    return _headed_block([column for column in columns if any(column)], focus, variables)


def _is_header(rows: list[list[str]], focus: Place, variables: _Names) -> bool:
    """Return whether the first row names the columns."""
    first = rows[0]
    after_corner = [cell for cell in first[1:] if cell]
    if not after_corner:  # A single column, whose first cell heads any numbers under it.
        return _is_text(first[0]) and not any(_is_text(row[0]) for row in rows[1:])
    if all(map(_is_text, after_corner)):
        return True
    # Names may be numbers, such as wavelengths.
    if not first[0] and len(rows) > 1 and all(_is_text(row[0]) for row in rows[1:]):
        return True
    return (focus.row == _NAMES and len(rows) == 1) or variables.has_all(after_corner)


def _unheaded_block(columns: list[list[str]], focus: Place) -> _Block:
    """Return the block of columns that have no header. Names may stand in any one of them."""
    of_text = [column for column in columns if _holds_names(column)]
    names = of_text[0] if of_text else None
    if names is None and focus.column == _NAMES:
        names = columns[0]
    numbers = [column for column in columns if column is not names]
    if focus.grid == "count" and len(numbers) == 1:
        return _Block(None, names, [], counts=numbers[0])
    return _Block(None, names, numbers)


def _holds_names(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and all(map(_is_text, filled))


def _headed_block(columns: list[list[str]], focus: Place, variables: _Names) -> _Block:
    """Return the block of columns that each begin with their header."""
    known = variables.matches([header for header, *_ in columns])
    numbers = []
    labelling = []  # The columns that could name the rows.
    counts = None
    passed_over = []
    for index, column in enumerate(columns):
        header, *cells = column
        if header in known:
            numbers.append(column)
        elif kind_named(header) == "count" and focus.grid in ("mean", "count"):
            counts = cells
        elif kind_named(header) == "count":
            passed_over.append(header)
        elif _holds_names(cells) or _heads_names(header) or (not header and index == 0):
            labelling.append(column)
        elif header:
            numbers.append(column)
        else:
            raise _refusal("paste_unheaded")

    # A class names a row of means, and is not the name of any other row.
    names_classes = focus.grid in ("mean", "count")
    labelling.sort(key=lambda column: (loose_form(column[0]) in _CLASS_HEADERS) != names_classes)
    names = labelling[0][1:] if labelling else None
    passed_over += [column[0] or column[1] for column in labelling[1:]]
    headers = [column[0] for column in numbers]
    return _Block(headers, names, [column[1:] for column in numbers], counts, passed_over)


def _heads_names(header: str) -> bool:
    is_of_samples = kind_named(header) == "sample" or is_identifier_name(header)
    return is_of_samples or loose_form(header) in _CLASS_HEADERS


# From a block to the grids


def _place_means(
    block: _Block, focus: Place, variables: _Names, classes: _Names, paste: Paste
) -> None:
    columns = _columns(block, focus, variables, paste)
    rows: Sequence[int] = _by_position(focus.row, block.n_rows)
    if block.names is not None:
        first = 0 if block.n_rows >= len(classes.typed) else max(focus.row, 0)
        rows = _class_rows([clean_label(name) for name in block.names], first, classes, paste)
    _fill("mean", rows, columns, block, paste)
    for row, count in zip(rows, block.counts or (), strict=False):
        paste.cells[Place("count", row, 0)] = count


def _place_samples(block: _Block, focus: Place, variables: _Names, paste: Paste) -> None:
    rows = _by_position(focus.row, block.n_rows)
    _fill("sample", rows, _columns(block, focus, variables, paste), block, paste)
    for row, name in zip(rows, block.names or (), strict=False):
        paste.cells[Place("sample", row, _NAMES)] = name


def _place_matrix(block: _Block, focus: Place, variables: _Names, paste: Paste) -> None:
    """Place a matrix. If it is square and has names on one side only, they do for both."""
    is_square = block.n_rows == len(block.numbers)
    if block.headers is None and is_square:
        block = replace(block, headers=block.names)
    columns = _columns(block, focus, variables, paste)
    rows: Sequence[int] = _by_position(focus.row, block.n_rows)
    if block.names is not None:
        # The header may just have named the variables.
        typed = [
            paste.cells.get(Place("mean", _NAMES, index), name)
            for index, name in enumerate([*variables.typed, *[""] * len(columns)])
        ]
        n_variables = max(len(variables.typed), max(columns, default=0) + 1)
        named = replace(variables, typed=typed[:n_variables])
        rows = _variable_places(block.names, 0, named, paste, may_rename=False)
    elif block.headers is not None and is_square:
        rows = columns
    _fill(focus.grid, rows, columns, block, paste)


def _fill(
    grid: str, rows: Sequence[int], columns: Sequence[int], block: _Block, paste: Paste
) -> None:
    for column, cells in zip(columns, block.numbers, strict=True):
        for row, cell in zip(rows, cells, strict=True):
            paste.cells[Place(grid, row, column)] = cell
    if block.passed_over:
        paste.tell("paste_passed_over", columns=block.passed_over)


def _by_position(focused: int, count: int) -> range:
    first = max(focused, 0)
    return range(first, first + count)


def _columns(block: _Block, focus: Place, variables: _Names, paste: Paste) -> Sequence[int]:
    """Return the variable that each of the block's columns of numbers goes to."""
    is_whole = block.names is not None or len(block.numbers) >= len(variables.typed)
    if block.headers is None:
        return _by_position(0 if block.names is not None else focus.column, len(block.numbers))
    first = 0 if is_whole else max(focus.column, 0)
    may_rename = focus.grid in ("mean", "count")
    return _variable_places(block.headers, first, variables, paste, may_rename)


def _variable_places(
    names: Sequence[str], first: int, variables: _Names, paste: Paste, may_rename: bool
) -> list[int]:
    """Return the variable that each name stands for, and name those that are new.

    A new name takes a variable that has none. With `may_rename` it may also add a variable, and a
    set of names that are all new takes the places from `first` on, whatever they were called.
    """
    _check_distinct(names)
    matches = variables.matches(names)
    is_unnamed = not any(variables.typed)
    if not matches and (may_rename or is_unnamed):
        places = list(_by_position(first, len(names)))
    else:
        places = _places_beside(names, matches, variables)
        # A name that is new while an old one goes unmatched is likelier a slip than a variable.
        may_add = may_rename and len(matches) == sum(map(bool, variables.typed))
        for name, place in zip(names, places, strict=True):
            is_added = place >= len(variables.typed)
            if not name or (is_added and not (may_add or is_unnamed)):
                raise _refusal("paste_unknown_variable", name=name, variables=variables.shown)

    new = {place: name for name, place in zip(names, places, strict=True) if name not in matches}
    paste.cells.update({Place("mean", _NAMES, place): name for place, name in new.items()})
    _tell_of_names(places, new, variables, paste)
    if new and not may_rename:
        paste.tell("paste_named", names=list(new.values()))
    return places


def _class_rows(names: Sequence[str], first: int, classes: _Names, paste: Paste) -> list[int]:
    """Return the class that each row's name stands for, and name those that are new."""
    _check_distinct(names)
    matches = classes.matches(names)
    places = list(_by_position(first, len(names)))
    if matches:
        places = _places_beside(names, matches, classes)
    named = zip(names, places, strict=True)
    new = {place: name for name, place in named if name and name not in matches}
    paste.cells.update({Place("mean", place, _NAMES): name for place, name in new.items()})
    _tell_of_names(places, new, classes, paste)
    return places


def _places_beside(names: Sequence[str], matches: dict[str, int], known: _Names) -> list[int]:
    """Return each name's match or, for a new name, the next place that has none."""
    taken = {*matches.values(), *(index for index, name in enumerate(known.typed) if name)}
    free = (index for index in range(len(known.typed) + len(names)) if index not in taken)
    places = [matches[name] if name in matches else next(free) for name in names]
    for place, count in Counter(places).items():
        if count > 1:  # Two spellings of one name.
            raise _refusal("paste_repeats", name=known.shown[place])
    return places


def _check_distinct(names: Sequence[str]) -> None:
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise _refusal("paste_repeats", name=name)


def _tell_of_names(places: list[int], new: dict[int, str], known: _Names, paste: Paste) -> None:
    """Add the notices that names moved the numbers, or took the place of other names."""
    if places != sorted(places):
        paste.tell("paste_by_name")
    if replaced := [name for place, name in enumerate(known.typed) if name and place in new]:
        paste.tell("paste_renamed", old=replaced)
