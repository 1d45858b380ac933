"""The options for reading a file."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from discrim.core.labels import label_text, split_list
from discrim.core.options import COUNT, FLAG, TEXT, ValueKind, choice, option

_option = partial(option, group="file")


def _listed(value: Any) -> str:
    """As it would be typed, whether it was given as text, as one value or as several."""
    several = hasattr(value, "__iter__") and not isinstance(value, str)
    return ",".join(map(label_text, value if several else [value]))


def _spans(text: str) -> list[range]:
    spans = []
    for item in [] if text == "none" else split_list(text):
        ends = [int(end) for end in re.split(r"-|\.\.", item, maxsplit=1)]
        if not 0 < ends[0] <= ends[-1]:
            raise ValueError(item)
        spans.append(range(ends[0], ends[-1] + 1))
    return spans


def _rows(value: Any) -> str:
    _spans(text := _listed(value))
    return text


@dataclass(frozen=True)
class Layout:
    """What the user said about a file. None leaves it to be found out."""

    sheet: str | None = _option(TEXT)
    encoding: str | None = _option(TEXT)
    header_row: int | None = _option(COUNT)
    no_header: bool = _option(FLAG, False, excludes=("header_row",))
    skip_rows: str | None = _option(ValueKind("rows", "2,5-7", _rows, repeatable=True))
    transpose: bool = _option(FLAG, False)
    delimiter: str | None = _option(TEXT)
    decimal: str | None = _option(choice(".", ","))
    missing_values: str | None = _option(ValueKind("text", "A,B", _listed, repeatable=True))
    duplicate_headers: str | None = _option(choice("number"))

    @property
    def marks(self) -> list[str]:
        """The user's own marks for a missing value."""
        return split_list(self.missing_values or "")

    def skipped(self, first: int, count: int) -> list[int]:
        """Which of `count` rows are to be skipped, counting from the one numbered `first`."""
        return [
            row - first
            for span in _spans(self.skip_rows or "")
            for row in range(max(span.start, first), min(span.stop, first + count))
        ]

    @property
    def last_skip(self) -> int:
        """The row at which the last run of skipped rows begins; 0 if there is none."""
        return max((span.start for span in _spans(self.skip_rows or "")), default=0)
