"""The format-neutral document that every writer takes."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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
    style: str = "plain"  # or "lead", "notice", "equation", "code"
    brief: bool = False  # Whether the terminal shows it without --full.


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    guide: str = ""  # How to read it.
    finding: str = ""  # What this result says.
    cut: str = ""  # What was left off, if anything.
    stub: int = 1  # The leading columns that name a row.
    brief: bool = False

    def is_numeric(self, column: int) -> bool:
        return any(row[column].style != "text" for row in self.rows)

    def widths(self, wrapped: bool = False) -> list[int]:
        """In characters. If `wrapped`, headings and long labels may take several lines."""
        widths = []
        for at, name in enumerate(self.header):
            heading = display_width(name)
            body = max((display_width(row[at].text) for row in self.rows), default=0)
            if wrapped:
                heading = min(max(map(display_width, name.split()), default=0), 12)
                body = min(body, 18 if self.stub > 1 else 24)
            widths.append(max(heading, body))
        return widths

    def panels(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """Column numbers, in groups that each fit the room and each repeat the stub."""
        stub = list(range(self.stub))
        panels = [[*stub]]
        for column in range(self.stub, len(self.header)):
            if (
                len(panels[-1]) > self.stub
                and sum(widths[at] for at in [*panels[-1], column]) > room
            ):
                panels.append([*stub])
            panels[-1].append(column)
        return panels


@dataclass(frozen=True)
class Chart:
    key: str
    caption: str
    draw: Callable[[], Figure]
    explain: Callable[[], str]  # Like drawing, it may take work that the terminal is spared.
    finding: str = ""
    brief: bool = False

    @property
    def guide(self) -> str:
        return self.explain()


Block = Paragraph | Table | Chart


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

    def charts(self) -> Iterator[Chart]:
        return (
            block
            for section in self.sections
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
