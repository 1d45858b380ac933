"""The document that every format prints: sections of paragraphs, tables and charts.

Its text is already in the reader's language, and its numbers are already rounded. Every kind of
block has two switches:

- `brief`: the terminal shows the block even without `--full`.
- `appendix`: HTML and Word put the block in the appendix.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from discrim.base.wrapping import display_width
from discrim.report.prose import runs_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Widths in characters. Where text may wrap, a column need be no wider than these for its sake.
_WRAPPED_HEADING = 12
_WRAPPED_LABEL = 24
_WRAPPED_LABEL_AMONG_SEVERAL = 18  # In a table whose rows are named by more than one column.
_COLUMN_SPACING = 2


@dataclass(frozen=True)
class Cell:
    """One cell of a table."""

    text: str
    value: float | None = None  # What a spreadsheet gets instead of the text.
    style: str = "text"  # "text", or the name of the number's format.
    shade: float = 0.0  # From 0 to 1, in a heat map.


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, an equation or a command line."""

    text: str
    style: str = "plain"  # Or "lead", "notice", "note", "equation", "advice" or "code".
    brief: bool = False
    appendix: bool = False


@dataclass(frozen=True)
class TableBlock:
    """A table with its caption and notes, and the means to fit it to a page."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    guide: str = ""  # How to read it.
    finding: str = ""  # What this result says.
    cut: str = ""  # Where the rest is, if some was left off.
    stub: int = 1  # The number of leading columns that name a row.
    spans: Sequence[str] = ()  # Each column's upper heading, which equal neighbours share.
    brief: bool = False
    appendix: bool = False
    subject: str = ""  # What the text calls it, if that is less than its caption.
    label: str = ""  # Such as "Table 4", once the document is arranged.
    key: str = ""  # Its name in the report's catalog, by which the web page finds it.

    def is_numeric(self, column: int) -> bool:
        """Return whether a column holds numbers, and so is aligned to the right."""
        return column >= self.stub and any(row[column].style != "text" for row in self.rows)

    def groups(self, columns: Iterable[int]) -> list[tuple[str, list[int]]]:
        """Return each upper heading over these columns, with the columns that it covers.

        A column with no upper heading is a group by itself, under the empty string.
        """
        groups: list[tuple[str, list[int]]] = []
        for column in columns:
            span = self.spans[column] if self.spans else ""
            if span and groups and groups[-1][0] == span:
                groups[-1][1].append(column)
            else:
                groups.append((span, [column]))
        return groups

    def widths(self, wrapped: bool = False) -> list[int]:
        """Return each column's width in characters.

        If `wrapped`, headings and long labels may take several lines.
        """
        widths = []
        for column, heading in enumerate(self.header):
            cell_width = max((display_width(row[column].text) for row in self.rows), default=0)
            if wrapped and not self.is_numeric(column):
                limit = _WRAPPED_LABEL_AMONG_SEVERAL if self.stub > 1 else _WRAPPED_LABEL
                cell_width = min(cell_width, limit)
            widths.append(max(_heading_width(heading, wrapped), cell_width))

        # Columns that are narrower than their upper heading share the shortfall equally.
        for span, columns in self.groups(range(len(widths))):
            covered = _total(widths, columns) + _COLUMN_SPACING * (len(columns) - 1)
            shortfall = max(_heading_width(span, wrapped) - covered, 0)
            for column in columns:
                widths[column] += math.ceil(shortfall / len(columns))
        return widths

    def panels(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """Return the column numbers of each panel, for a table that may be too wide for a page.

        The panels are as few as fit the `room`, and about equally wide. Each begins with the
        stub. `widths` has each column's width, in the same unit as `room`.
        """
        stub = list(range(self.stub))
        room -= sum(widths[: self.stub])

        # Columns under one upper heading stay together, unless they alone exceed the room.
        units = []
        for _, columns in self.groups(range(self.stub, len(self.header))):
            if _total(widths, columns) <= room:
                units.append(columns)
            else:
                units.extend([column] for column in columns)

        # To even the panels out, take the least room, from half of it up, that needs no more.
        fewest = len(_packed(units, widths, room))
        trials = (_packed(units, widths, room * twentieths / 20) for twentieths in range(10, 21))
        panels = next(trial for trial in trials if len(trial) <= fewest)
        return [stub + panel for panel in _without_lone_column(panels)]


def _heading_width(heading: str, wrapped: bool) -> int:
    """Return the width of a heading or, if it may wrap, of its longest word."""
    if not wrapped:
        return display_width(heading)
    longest_word = max(map(display_width, heading.split()), default=0)
    return min(longest_word, _WRAPPED_HEADING)


def _total(widths: Sequence[float], columns: Iterable[int]) -> float:
    return sum(widths[column] for column in columns)


def _packed(units: Iterable[list[int]], widths: Sequence[float], room: float) -> list[list[int]]:
    """Return panels filled from left to right with whole units, each a list of columns.

    A panel is not closed until it has two columns, however wide they are.
    """
    panels: list[list[int]] = [[]]
    for unit in units:
        if len(panels[-1]) > 1 and _total(widths, panels[-1] + unit) > room:
            panels.append([])
        panels[-1].extend(unit)
    return panels


def _without_lone_column(panels: list[list[int]]) -> list[list[int]]:
    """Return the panels, mended if the last has a single column.

    That panel takes a column from the one before it, or joins it if it has none to spare.
    """
    if len(panels) < 2 or len(panels[-1]) != 1:
        return panels
    *earlier, previous, last = panels
    if len(previous) > 2:
        return [*earlier, previous[:-1], previous[-1:] + last]
    return [*earlier, previous + last]


@dataclass(frozen=True)
class Chart:
    """A chart with its caption and notes. It is drawn only when a format calls `draw`."""

    key: str  # Its name in `Result.figures`.
    caption: str
    draw: Callable[[], Figure]
    guide: str  # How to read it.
    finding: str = ""  # What this result says.
    brief: bool = False
    appendix: bool = False
    subject: str = ""  # What the text calls it, if that is less than its caption.
    label: str = ""  # Such as "Figure 2", once the document is arranged.


Block = Paragraph | TableBlock | Chart


@dataclass(frozen=True)
class Section:
    """A titled run of blocks."""

    key: str  # Its name for `--sections`, the same in both languages.
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A whole report. Its appendix is empty until `arrange` has set it out."""

    title: str
    subtitle: str
    sections: Sequence[Section] = field(default_factory=list)
    appendix: Sequence[Section] = field(default_factory=list)

    @cached_property
    def anchors(self) -> dict[str, int]:
        """A number for the label of each table and chart, from 1, for links to point to."""
        labels = [
            block.label
            for block in self._blocks()
            if not isinstance(block, Paragraph) and block.label
        ]
        return {label: number for number, label in enumerate(labels, 1)}

    def citations(self, text: str) -> Iterator[tuple[str, int | None]]:
        """Yield a text in pieces, each with its anchor if it is the label of a table or chart."""
        for run in runs_of(text):
            yield run.text, self.anchors[run.text] if run.is_label else None

    def charts(self) -> Iterator[Chart]:
        """Return the charts, in reading order."""
        return (block for block in self._blocks() if isinstance(block, Chart))

    def _blocks(self) -> Iterator[Block]:
        for section in (*self.sections, *self.appendix):
            yield from section.blocks
