"""Finding the header among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence

from discrim.core.labels import loose
from discrim.messages import DiscrimError
from discrim.tables.layout import Layout

Grid = Sequence[Sequence[str | None]]
SEARCHED_ROWS = 200


def _filled(row: Sequence[str | None]) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def _usual_width(grid: Grid) -> int:
    widths = Counter(width for width in map(_filled, grid) if width)
    return max(widths, key=lambda width: widths[width] * width, default=0)


def first_full_row(grid: Grid) -> int | None:
    usual = _usual_width(grid)
    return next((at for at, row in enumerate(grid) if _filled(row) > usual / 2), None)


def row_naming(grid: Grid, names: Sequence[str]) -> int | None:
    """The first row that has the most of `names`. A title of one cell is not a header."""
    wanted, least = set(map(loose, names)), min(_usual_width(grid), 2)
    best, most = None, 0.0
    for at, row in enumerate(grid[:SEARCHED_ROWS] if wanted else ()):
        named = len(wanted.intersection(loose(cell) for cell in row if cell))
        # A note such as "target, Species" may name a column too, but in a short row.
        merit = named + (
            0.5 if named and 2 * _filled(row) > _usual_width(grid[at : at + 10]) else 0
        )
        if merit > most and _filled(row) >= least:
            best, most = at, merit
        if most > len(wanted):
            break
    return best


def _merged_down(rows: Grid, name: str) -> bool:
    """Whether `name` stands in the same place in both rows, and no number in the second."""
    pairs = list(zip(*rows, strict=False)) if len(rows) == 2 else []
    repeated = any(
        upper == lower and loose(upper or "") == loose(name) != "" for upper, lower in pairs
    )
    return repeated and not any(re.fullmatch(r"[-+\d.,eE ]*\d", lower or "") for _, lower in pairs)


def find_header(
    grid: Grid, names: Sequence[str], layout: Layout, source: str
) -> tuple[list[str | None], int]:
    """The header's cells, as many as the widest row needs, and how many rows precede the data."""
    if (first_full := first_full_row(grid)) is None:
        raise DiscrimError("empty_table", path=source)
    if layout.no_header:
        header, skipped = [], 0
    else:
        at = layout.header_row - 1 if layout.header_row else row_naming(grid, names)
        # In a header of two rows, the lower has the variables' own names.
        if not layout.header_row and at is not None and _merged_down(grid[at : at + 2], names[0]):
            at += 1
        at = first_full if at is None else at
        if at >= len(grid) or not _filled(grid[at]):
            raise DiscrimError("empty_header_row", option="header_row", row=at + 1)
        header, skipped = list(grid[at]), at + 1
    body = [row for row in grid[skipped:] if _filled(row)]
    if not body:
        raise DiscrimError("empty_table", path=source)
    # R's write.table gives the row names no header cell.
    longer = all(len(row) == len(header) + 1 and _filled(row[-1:]) for row in body[:5])
    if header and longer and len({row[0] for row in body}) == len(body) > 1:
        first = str(body[0][0]).strip()
        # Decimal commas between commas also make rows longer than their header.
        if first == "1" or not first.lstrip("-").isdecimal():
            header.insert(0, None)
    width = len(header) or Counter(map(len, body)).most_common(1)[0][0]
    return header + [None] * (width - len(header)), skipped
