"""Finds the header among a file's first rows, and makes column names of its cells.

The best clue is the name of a column that the user has asked for, which is usually the class
column. Without it, the header is the first row that is about as full as those around it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from discrim.base.messages import DiscrimError
from discrim.core.labels import MISSING, column_name, loose_form
from discrim.data.tables.numbers import looks_numeric
from discrim.data.tables.table import EmptyTableError, unused_name
from discrim.request.layout import Layout

Row = Sequence[str | None]
# Rows of text cells as they lie in a file or a sheet, with any title and header. They may differ in
# length, and an empty cell is None or "".
Grid = Sequence[Row]

# A wider table is refused, since every column costs time and memory even before its rows are read.
MOST_COLUMNS = 100_000
# The header is looked for in so many rows: enough for a long preamble, and quick to search.
SEARCHED_ROWS = 200

# A note such as "target, Species" may name a column too, but in a short row. So a row that is full,
# beside this many rows from it down, scores a bonus. The bonus is below 1, to break ties only.
_NEARBY_ROWS = 10
_FULL_ROW_BONUS = 0.5

# To tell a header from data, so many of its cells are compared with so many rows below. More would
# be slower, and would hardly change a majority.
_COMPARED_COLUMNS = 100
_COMPARED_ROWS = 30

# A table may be indented. Its left edge is taken from so many rows.
_ROWS_FOR_LEFT_EDGE = 20
# With samples in columns, the first column names the variables, so this share of its cells must
# differ. A few repeats are allowed, while a column of classes has many.
_LEAST_DISTINCT_NAMES = 0.9
# And a row of classes has at least two classes of two samples each.
_LEAST_SAMPLES = 4

# Row names without a header cell make every row one cell too long. So many rows are checked.
_ROWS_CHECKED_FOR_ROW_NAMES = 5


class Header(NamedTuple):
    """A table's header, and where it ends."""

    cells: list[str | None]  # One for each column; None or "" where the column has no name.
    rows_before_data: int  # The header's rows and all above them; 0 if there is no header.


def count_filled(row: Row) -> int:
    """Return how many of a row's cells hold more than spaces."""
    # Built-in functions alone, since this runs over every cell of a wide table's first rows.
    return sum(map(bool, map(str.strip, filter(None, row))))


def usual_width(grid: Grid) -> int:
    """Return the usual number of filled cells in a row, or 0 if the grid is empty.

    Each width is weighed by the cells in its rows, so that many short lines of a title cannot
    outvote a few rows of data.
    """
    n_rows_by_width = Counter(width for width in map(count_filled, grid) if width)
    return max(n_rows_by_width, key=lambda width: n_rows_by_width[width] * width, default=0)


def first_full_row(grid: Grid) -> int | None:
    """Return the index of the first row of over half the usual width, or None in an empty grid."""
    half_width = usual_width(grid) / 2
    for index, row in enumerate(grid):
        if count_filled(row) > half_width:
            return index
    return None


def without_skipped(grid: Grid, layout: Layout) -> Grid:
    """Return the grid with the rows that the user skips emptied, so the rest keep their places."""
    skipped = set(layout.skipped_offsets(1, len(grid)))
    return [() if index in skipped else row for index, row in enumerate(grid)]


def find_naming_row(grid: Grid, expected: Sequence[str]) -> int | None:
    """Return the index of the first row with the most expected names, or None if none has any."""
    spellings = set(map(loose_form, expected))
    if not spellings:
        return None
    # A title of one cell is not a header, unless the table has only one column.
    least_filled = min(usual_width(grid), 2)
    best_index = None
    best_score = 0.0
    for index, row in enumerate(grid[:SEARCHED_ROWS]):
        score: float = len(spellings.intersection(loose_form(cell) for cell in row if cell))
        if score and count_filled(row) > usual_width(grid[index : index + _NEARBY_ROWS]) / 2:
            score += _FULL_ROW_BONUS
        if score > best_score and count_filled(row) >= least_filled:
            best_index = index
            best_score = score
        if best_score > len(spellings):  # A full row with every name cannot be beaten.
            break
    return best_index


def has_samples_in_columns(grid: Grid, expected: Sequence[str]) -> bool:
    """Tell whether the expected names head rows, and not columns."""
    spellings = _spellings(expected)
    rows = [row for row in grid if count_filled(row) > 1]
    left = min(map(_first_cell_index, rows[:_ROWS_FOR_LEFT_EDGE]), default=0)
    named_rows = [
        row for row in rows if left < len(row) and loose_form(row[left] or "") in spellings
    ]
    if not named_rows:
        return False
    row_names = _column_values(rows, left)
    if len(row_names) < 2 or len(set(row_names)) < _LEAST_DISTINCT_NAMES * len(row_names):
        return False
    if len(named_rows) > 1:
        return len({loose_form(row[left] or "") for row in named_rows}) > 1

    # One row begins with an expected name. It is either a row of classes or an ordinary header,
    # and it is the header if it comes first, above a column that is not mostly words.
    (named_row,) = named_rows
    mostly_words = sum(map(looks_numeric, row_names)) < len(row_names) / 2
    if named_row is rows[0] and not mostly_words:
        return False
    # A header's cells all differ, while classes repeat.
    labels = [cell for cell in named_row[left + 1 :] if cell]
    return len(labels) >= _LEAST_SAMPLES and len(set(labels)) <= len(labels) / 2


def _spellings(names: Sequence[str]) -> set[str]:
    """Return the names without differences of case, width or spacing, and without an empty one."""
    return set(map(loose_form, names)) - {""}


def _first_cell_index(row: Row) -> int:
    return next(index for index, cell in enumerate(row) if cell)


def _column_values(grid: Grid, column: int) -> list[str]:
    """Return a column's cells, loosely spelt, without those that mean a missing value."""
    cells = (loose_form(row[column] or "") for row in grid if column < len(row))
    return [cell for cell in cells if cell not in MISSING]


def find_header(grid: Grid, expected: Sequence[str], layout: Layout, name: str) -> Header:
    """Return the header that the user named, or else the one that the first rows show.

    With the option `no_header`, it has an empty cell for each cell of the commonest length of row.
    """
    first_full = first_full_row(grid)
    if first_full is None:
        raise EmptyTableError(name)
    _check_width(len(grid[first_full]))
    if layout.header_row:
        header = _given_header(grid, layout.header_row)
    elif layout.no_header:
        header = Header([], 0)
    else:
        header = _guessed_header(grid, expected, first_full, name)

    body = [row for row in grid[header.rows_before_data :] if count_filled(row)]
    if not body:
        raise EmptyTableError(name)
    if not header.cells:
        commonest_length, _ = Counter(map(len, body)).most_common(1)[0]
        return Header([None] * commonest_length, header.rows_before_data)
    if not layout.duplicate_headers:
        _refuse_classes_side_by_side(header.cells, name)
    if _has_unheaded_row_names(header.cells, body):
        return Header([None, *header.cells], header.rows_before_data)
    return header


def _given_header(grid: Grid, row_number: int) -> Header:
    """Return the header in the row that the user named, which is counted from 1."""
    if row_number > len(grid) or not count_filled(grid[row_number - 1]):
        raise DiscrimError("empty_header_row", option="header_row", row=row_number)
    return Header(list(grid[row_number - 1]), row_number)


def _guessed_header(grid: Grid, expected: Sequence[str], first_full: int, name: str) -> Header:
    """Return the row that has the expected names as the header, or else the first full row."""
    index = find_naming_row(grid, expected)
    if index is not None and not _looks_like_data(grid, index, expected):
        if index + 1 < len(grid):
            joined = _joined_header(grid[index], grid[index + 1], expected[0])
            if joined is not None:
                return Header(joined, index + 2)
        return Header(list(grid[index]), index + 1)
    if expected and _looks_like_data(grid, first_full, expected):
        cells = [cell for cell in grid[first_full] if cell]
        raise DiscrimError("header_is_data", path=name, row=first_full + 1, cells=cells[:5])
    return Header(list(grid[first_full]), first_full + 1)


def _looks_like_data(grid: Grid, index: int, expected: Sequence[str]) -> bool:
    """Tell whether a row is like those below it.

    Holding numbers does not settle it, since numbers such as wavelengths can head columns.
    """
    cells = [loose_form(cell or "") for cell in grid[index]]
    rows_below = [row for row in grid[index + 1 :] if row != grid[index]]  # A header may recur.
    if _names_expected_columns(cells, rows_below, expected) or _numbers_its_columns(cells):
        return False
    compared_rows = rows_below[:_COMPARED_ROWS]
    n_alike = 0
    for column, cell in enumerate(cells[:_COMPARED_COLUMNS]):
        if cell in MISSING:
            continue
        is_number = looks_numeric(cell)
        values_below = _column_values(compared_rows, column)
        numbers_below = sum(map(looks_numeric, values_below)) > len(values_below) / 2
        if values_below and is_number != numbers_below:
            return False
        if is_number or cell in values_below:
            n_alike += 1
    return n_alike >= min(count_filled(cells), _COMPARED_COLUMNS) / 2


def _names_expected_columns(
    cells: Sequence[str], rows_below: Grid, expected: Sequence[str]
) -> bool:
    """Tell whether the expected names among a row's cells are names, and not values by chance.

    They are if there are two of them, or if one is a word that does not recur in its column.
    """
    spellings = _spellings(expected)
    named = {column: cell for column, cell in enumerate(cells) if cell in spellings}
    if len(set(named.values())) > 1:
        return True
    return any(
        not looks_numeric(cell) and cell not in _column_values(rows_below, column)
        for column, cell in named.items()
    )


def _numbers_its_columns(cells: list[str]) -> bool:
    """Tell whether a row is 0, 1, 2, … or 1, 2, 3, …, as programs head columns with no names."""
    counting = [str(number) for number in range(len(cells) + 1)]
    return cells in (counting[:-1], counting[1:])


def _joined_header(upper_row: Row, lower_row: Row, class_name: str) -> list[str | None] | None:
    """Return a header of two rows as one, or None if the lower row is no part of the header.

    The upper row has titles that span several columns, and the lower has the variables' own names.
    The class column's name either fills both rows, as a merged cell does, or has nothing below it.
    """
    pairs = list(zip(upper_row, lower_row, strict=False))
    spellings = _spellings([class_name])
    class_pairs = [(upper, lower) for upper, lower in pairs if loose_form(upper or "") in spellings]
    is_merged_down = any(upper == lower for upper, lower in class_pairs)
    has_nothing_below = any(not lower for _, lower in class_pairs)
    first_title = next((column for column, (upper, _) in enumerate(pairs) if upper), 0)
    has_spanning_title = any(lower and not upper for upper, lower in pairs[first_title:])
    if not (is_merged_down or (has_nothing_below and has_spanning_title)):
        return None
    if any(looks_numeric(lower) for _, lower in pairs):
        return None
    return [lower or upper for upper, lower in pairs]


def _refuse_classes_side_by_side(cells: Row, name: str) -> None:
    """Refuse a header whose names all come more than once, as in a block for each class."""
    counts = Counter(cell for cell in cells if cell)
    if len(counts) > 1 and min(counts.values()) > 1:
        raise DiscrimError("classes_side_by_side", path=name, columns=list(counts))


def _has_unheaded_row_names(header_cells: Row, body: Grid) -> bool:
    """Tell whether the rows begin with names that have no header cell, as R's write.table's do."""
    for row in body[:_ROWS_CHECKED_FOR_ROW_NAMES]:
        if len(row) != len(header_cells) + 1 or not count_filled(row[-1:]):
            return False
    if len(body) < 2 or len({row[0] for row in body}) < len(body):
        return False
    # Decimal commas between commas also make rows longer than their header. Such a row begins
    # with any whole number, while R's row names are words or count from 1.
    first_name = str(body[0][0]).strip()
    return first_name == "1" or not first_name.lstrip("-").isdecimal()


def column_names(header: Row, layout: Layout) -> tuple[list[str], frozenset[str]]:
    """Return a unique name for each of a header's cells, and the set of those that were made up.

    An empty cell is named by its position, as V1, V2, …. A repeated name is refused, unless the
    user has asked for such names to be numbered.
    """
    _check_width(len(header))
    given_names = [column_name(cell or "") for cell in header]
    if layout.duplicate_headers != "number":
        _refuse_repeated_names(given_names)
    taken = set(given_names)
    seen: set[str] = set()
    names = []
    made_up = set()
    for position, given in enumerate(given_names, 1):
        if not given:
            name = unused_name(f"V{position}", taken)
            made_up.add(name)
        elif given in seen:
            name = unused_name(given, taken)
        else:
            name = given
        names.append(name)
        seen.add(given)
        taken.add(name)
    return names, frozenset(made_up)


def headers_as_written(header: Row, names: Sequence[str]) -> dict[str, str]:
    """Return, by name, the header cells from which `column_names` took padding or line breaks."""
    cells = zip(names, header, strict=True)
    return {name: cell for name, cell in cells if cell and column_name(cell) == name != cell}


def _refuse_repeated_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if name and count > 1:
            positions = [position for position, other in enumerate(names, 1) if other == name]
            raise DiscrimError("duplicate_headers", column=name, places=positions)


def _check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise DiscrimError("too_many_columns", count=n_columns, most=MOST_COLUMNS)
