"""Finding the header among a file's first rows."""

from collections import Counter
from collections.abc import Sequence

from discrim.base.messages import DiscrimError
from discrim.core.labels import MISSING, loose
from discrim.data.tables.numbers import looks_numeric
from discrim.data.tables.table import check_width
from discrim.request.layout import Layout

Row = Sequence[str | None]
Grid = Sequence[Row]
SEARCHED_ROWS = 200
_COMPARED_ROWS, _COMPARED_COLUMNS = 30, 100


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, filter(None, row))))


def usual_width(grid: Grid) -> int:
    widths = Counter(width for width in map(filled, grid) if width)
    return max(widths, key=lambda width: widths[width] * width, default=0)


def first_full_row(grid: Grid) -> int | None:
    usual = usual_width(grid)
    return next((at for at, row in enumerate(grid) if filled(row) > usual / 2), None)


def without_skipped(grid: Grid, layout: Layout) -> Grid:
    skipped = set(layout.skipped(1, len(grid)))
    return [() if at in skipped else row for at, row in enumerate(grid)]


def row_naming(grid: Grid, names: Sequence[str]) -> int | None:
    """The first row that has the most of `names`. A title of one cell is not a header."""
    wanted, least = set(map(loose, names)), min(usual_width(grid), 2)
    best, most = None, 0.0
    for at, row in enumerate(grid[:SEARCHED_ROWS] if wanted else ()):
        named = len(wanted.intersection(loose(cell) for cell in row if cell))
        # A note such as "target, Species" may name a column too, but in a short row.
        merit = named + (0.5 if named and 2 * filled(row) > usual_width(grid[at : at + 10]) else 0)
        if merit > most and filled(row) >= least:
            best, most = at, merit
        if most > len(wanted):
            break
    return best


def _column(grid: Grid, at: int) -> list[str]:
    """Its cells that hold something, loosely spelt."""
    cells = (loose(row[at] or "") for row in grid if at < len(row))
    return [cell for cell in cells if cell not in MISSING]


def has_samples_in_columns(grid: Grid, names: Sequence[str]) -> bool:
    """Whether `names` head rows, and not columns."""
    wanted = set(map(loose, names)) - {""}
    rows = [row for row in grid if filled(row) > 1]
    left = min((next(at for at, cell in enumerate(row) if cell) for row in rows[:20]), default=0)
    named = [row for row in rows if left < len(row) and loose(row[left] or "") in wanted]
    heads = _column(rows, left) if named else []
    if len(heads) < 2 or len(set(heads)) < 0.9 * len(heads):
        return False
    if len(named) > 1:
        return len({loose(row[left] or "") for row in named}) > 1
    # A header's cells all differ, while classes repeat.
    labels = [cell for cell in named[0][left + 1 :] if cell]
    words = 2 * sum(map(looks_numeric, heads)) < len(heads) or named[0] is not rows[0]
    return words and len(labels) >= 4 and len(set(labels)) <= len(labels) / 2


def _is_data(grid: Grid, at: int, names: Sequence[str]) -> bool:
    """Whether the row is like those below it. Numbers, such as wavelengths, can head columns."""
    row, wanted = [loose(cell or "") for cell in grid[at]], set(map(loose, names)) - {""}
    others = [other for other in grid[at + 1 :] if other != grid[at]]
    places = [place for place, cell in enumerate(row) if cell in wanted]
    if len({row[place] for place in places}) > 1 or any(
        not looks_numeric(row[place]) and row[place] not in _column(others, place)
        for place in places
    ):
        return False
    if row in ([str(first + place) for place in range(len(row))] for first in (0, 1)):
        return False
    alike = 0
    for place, cell in enumerate(row[:_COMPARED_COLUMNS]):
        if cell not in MISSING:
            below = _column(others[:_COMPARED_ROWS], place) or [cell] * looks_numeric(cell)
            if looks_numeric(cell) != (2 * sum(map(looks_numeric, below)) > len(below)):
                return False
            alike += looks_numeric(cell) or cell in below
    return 2 * alike >= min(filled(row), _COMPARED_COLUMNS)


def _joined(rows: Grid, name: str) -> Row | None:
    """A header of two rows as one. The lower has the variables' own names."""
    pairs = list(zip(*rows, strict=False)) if len(rows) == 2 else []
    merged_down = any(
        upper == lower and loose(upper or "") == loose(name) != "" for upper, lower in pairs
    )
    left = next((at for at, (upper, _) in enumerate(pairs) if upper), 0)
    spanning = any(lower and not upper for upper, lower in pairs[left:]) and any(
        loose(upper or "") == loose(name) != "" and not lower for upper, lower in pairs
    )
    if not (merged_down or spanning) or any(looks_numeric(lower) for _, lower in pairs):
        return None
    return [lower or upper for upper, lower in pairs]


def _header_row(grid: Grid, names: Sequence[str], first_full: int, source: str) -> tuple[Row, int]:
    at = row_naming(grid, names)
    if at is not None and not _is_data(grid, at, names):
        joined = _joined(grid[at : at + 2], names[0])
        return (grid[at], at) if joined is None else (joined, at + 1)
    if names and _is_data(grid, first_full, names):
        cells = [cell for cell in grid[first_full] if cell][:5]
        raise DiscrimError("header_is_data", path=source, row=first_full + 1, cells=cells)
    return grid[first_full], first_full


def find_header(
    grid: Grid, names: Sequence[str], layout: Layout, source: str
) -> tuple[list[str | None], int]:
    """The header's cells, as many as the widest row needs, and how many rows precede the data."""
    if (first_full := first_full_row(grid)) is None:
        raise DiscrimError("empty_table", path=source)
    check_width(len(grid[first_full]))
    header: list[str | None] = []
    if skipped := layout.header_row or 0:
        if skipped > len(grid) or not filled(grid[skipped - 1]):
            raise DiscrimError("empty_header_row", option="header_row", row=skipped)
        header = list(grid[skipped - 1])
    elif not layout.no_header:
        row, at = _header_row(grid, names, first_full, source)
        header, skipped = list(row), at + 1
    body = [row for row in grid[skipped:] if filled(row)]
    if not body:
        raise DiscrimError("empty_table", path=source)
    repeats = Counter(cell for cell in header if cell)
    if len(repeats) > 1 and min(repeats.values()) > 1 and not layout.duplicate_headers:
        raise DiscrimError("classes_side_by_side", path=source, columns=list(repeats))
    # R's write.table gives the row names no header cell.
    longer = all(len(row) == len(header) + 1 and filled(row[-1:]) for row in body[:5])
    if header and longer and len({row[0] for row in body}) == len(body) > 1:
        first = str(body[0][0]).strip()
        # Decimal commas between commas also make rows longer than their header.
        if first == "1" or not first.lstrip("-").isdecimal():
            header.insert(0, None)
    width = len(header) or Counter(map(len, body)).most_common(1)[0][0]
    return header + [None] * (width - len(header)), skipped
