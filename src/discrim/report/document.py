"""The format-neutral document that every writer takes."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None  # What a spreadsheet gets instead of the text.
    style: str = "text"  # "text", or the name of the number's format.
    shade: float = 0.0  # From 0 to 1, in a heat map.


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = "plain"  # or "lead", "notice", "note", "equation", "advice", "code"
    brief: bool = False  # Whether the terminal shows it without --full.
    appendix: bool = False


@dataclass(frozen=True)
class TableBlock:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    guide: str = ""  # How to read it.
    finding: str = ""  # What this result says.
    cut: str = ""  # Where the rest is, if some was left off.
    stub: int = 1  # The leading columns that name a row.
    spans: Sequence[str] = ()  # Each column's upper heading, which equal neighbours share.
    brief: bool = False
    appendix: bool = False
    subject: str = ""  # What the text calls it, if that is less than its caption.
    label: str = ""  # Such as "Table 4", once the document is arranged.

    def is_numeric(self, column: int) -> bool:
        return column >= self.stub and any(row[column].style != "text" for row in self.rows)

    def groups(self, columns: Iterable[int]) -> list[tuple[str, list[int]]]:
        """The columns under each upper heading. One that has none stands alone."""
        groups: list[tuple[str, list[int]]] = []
        for at in columns:
            span = self.spans[at] if self.spans else ""
            if not (span and groups and groups[-1][0] == span):
                groups.append((span, []))
            groups[-1][1].append(at)
        return groups

    def widths(self, wrapped: bool = False) -> list[int]:
        """In characters. If `wrapped`, headings and long labels may take several lines."""

        def heading(name: str) -> int:
            if wrapped:
                return min(max(map(display_width, name.split()), default=0), 12)
            return display_width(name)

        widths = []
        for at, name in enumerate(self.header):
            body = max((display_width(row[at].text) for row in self.rows), default=0)
            if wrapped and not self.is_numeric(at):
                body = min(body, 18 if self.stub > 1 else 24)
            widths.append(max(heading(name), body))
        for span, columns in self.groups(range(len(widths))):
            lacking = heading(span) - sum(widths[at] for at in columns) - 2 * (len(columns) - 1)
            for at in columns:
                widths[at] += max(math.ceil(lacking / len(columns)), 0)
        return widths

    def panels(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """Column numbers, in even groups that each fit the room and each repeat the stub."""
        stub = list(range(self.stub))
        room -= sum(widths[: self.stub])

        def width(columns: list[int]) -> float:
            return sum(widths[at] for at in columns)

        units = [
            unit
            for _, columns in self.groups(range(self.stub, len(self.header)))
            for unit in ([columns] if width(columns) <= room else [[at] for at in columns])
        ]

        def filled(limit: float) -> list[list[int]]:
            panels: list[list[int]] = [[]]
            for unit in units:
                if len(panels[-1]) > 1 and width(panels[-1] + unit) > limit:
                    panels.append([])
                panels[-1] += unit
            return panels

        fewest = len(filled(room))
        narrower = (filled(room * share / 20) for share in range(10, 21))
        panels = next(each for each in narrower if len(each) <= fewest)
        if len(panels) > 1 and len(panels[-1]) == 1:
            before, last = panels[-2], panels.pop()
            panels[-1:] = [before[:-1], before[-1:] + last] if len(before) > 2 else [before + last]
        return [stub + panel for panel in panels]


@dataclass(frozen=True)
class Chart:
    key: str
    caption: str
    draw: Callable[[], Figure]
    guide: str
    finding: str = ""
    brief: bool = False
    appendix: bool = False
    subject: str = ""
    label: str = ""


Block = Paragraph | TableBlock | Chart


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section] = field(default_factory=list)
    appendix: Sequence[Section] = field(default_factory=list)

    @cached_property
    def anchors(self) -> dict[str, int]:
        """A number of its own for the label of each table and chart."""
        blocks = (block for each in (*self.sections, *self.appendix) for block in each.blocks)
        labels = (block.label for block in blocks if not isinstance(block, Paragraph))
        return {label: at for at, label in enumerate(filter(None, labels), 1)}

    def citations(self, text: str) -> Iterator[tuple[str, int | None]]:
        """The text in parts, each with its anchor if it names a table or a chart."""
        labels = "|".join(map(re.escape, self.anchors))
        for part in re.split(rf"({labels})(?!\d)", text) if labels else [text]:
            if part:
                yield part, self.anchors.get(part)

    def charts(self) -> Iterator[Chart]:
        return (
            block
            for section in (*self.sections, *self.appendix)
            for block in section.blocks
            if isinstance(block, Chart)
        )


def display_width(text: str) -> int:
    """In columns of a terminal: Chinese characters take two."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )
