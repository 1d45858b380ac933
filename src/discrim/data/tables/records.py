"""Splits text into rows of cells: the delimiter, stray quotation marks and doubled tabs."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from discrim.base.messages import DiscrimError
from discrim.data.tables.header import SEARCHED_ROWS, filled, usual_width
from discrim.data.tables.numbers import looks_numeric

WIDE_COMMA = "，"
# Each with its weight: the last two are as likely to be part of a sentence.
_DELIMITERS = {",": 1.0, "\t": 1.0, ";": 1.0, "|": 1.0, " ": 0.9, WIDE_COMMA: 0.85}
_SNIFFED_CHARACTERS, _SNIFFED_ROWS, _SNIFFED_CELLS = 1 << 18, 20, 50


def with_plain_commas(text: str) -> str:
    return re.sub(f'("[^"\n]*")|{WIDE_COMMA}', lambda found: found[1] or ",", text)


def opening_lines(text: str, length: int) -> str:
    """About `length` characters, in whole lines, and three lines beyond them."""
    for _ in range(3):
        length = text.find("\n", length) + 1 or len(text)
    return text[:length]


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(text: str) -> str:
    """The one that gives rows of one length, whose cells hold no other delimiter."""
    sample = opening_lines(text, _SNIFFED_CHARACTERS)
    # A lone quotation mark would swallow the rows after it.
    sample = re.sub(r'(?m)(?<=[,;\t|])"$|^"(?=[,;\t|][^"\n]*$)', "", sample)

    def merit(delimiter: str) -> float:
        if delimiter not in sample:
            return 0.0
        wide = delimiter == WIDE_COMMA
        lines = io.StringIO(with_plain_commas(sample) if wide else sample)
        first = itertools.islice(_reader(lines, "," if wide else delimiter), SEARCHED_ROWS)
        rows = [row for row in first if any(row)][-_SNIFFED_ROWS:]  # Clear of any title.
        widths = [Counter(map(measure, rows)) for measure in (len, filled)]
        even = max((n for each in widths for width, n in each.items() if width > 1), default=0)
        cells = [_tidiness(cell) for row in rows if row[1:] for cell in row[:_SNIFFED_CELLS]]
        return even and _DELIMITERS[delimiter] * even / len(rows) * sum(cells) / len(cells)

    return max(_DELIMITERS, key=merit)


def _tidiness(cell: str) -> float:
    if looks_numeric(cell) and not cell.endswith(","):
        return 1.0
    if re.search("[,;|\t]", cell):
        return 0.0 if "\t" in cell else 0.25
    return 0.75 if re.search(f"[ {WIDE_COMMA}]", cell.strip()) else 1.0


def records(
    text: str, delimiter: str, name: str, most: int | None = None, width: int = 0
) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends. `width` is a row's, if it is known."""
    lines = io.StringIO(text).readlines()
    reader = _reader([*lines, "\n"], delimiter)
    rows, ends = list[list[str]](), [0]
    for row in itertools.islice(reader, most):
        start, stop = ends[-1], reader.line_num  # type: ignore[attr-defined]
        if start == len(lines):
            break
        if stop - start > 1 and (apart := _swallowed(lines[start:stop], delimiter, width, name)):
            rows += apart
            ends += range(start + 1, start + 1 + len(apart))
        elif stop > len(lines):  # A quote took the empty line that was added above.
            if most is None:
                raise _open_quote(name, lines[start])
        else:
            rows.append(row)
            ends.append(stop)
            width = len(row) if len(row) > 1 else width
    return rows, ends


def _open_quote(name: str, line: str) -> DiscrimError:
    return DiscrimError("open_quote", path=name, text=line.rstrip()[:60])


def _swallowed(lines: Sequence[str], delimiter: str, width: int, name: str) -> list[list[str]]:
    """The lines of one quoted cell as rows, if they are whole rows. A ditto mark does that."""
    mark = re.escape(delimiter)
    ditto = re.compile(rf'(^|{mark}) *"(?= *({mark}|$))')
    mended = [ditto.sub(r'\1""""', line) if line.count('"') % 2 else line for line in lines]
    rows = [
        next(_reader([line.replace('"', "") if line.count('"') % 2 else line], delimiter))
        for line in mended
    ]
    whole = sum(len(row) == width > 1 for row in rows)
    if whole < min(2, len(lines)) or whole < 0.8 * sum(map(any, rows)):
        return []
    if mended[0].count('"') % 2:
        raise _open_quote(name, lines[0])
    return rows


def squeezed(rows: list[list[str]], width: int | None = None) -> list[list[str]]:
    """Without the empty cells of doubled tabs, in rows that are too long and otherwise whole."""
    if width is None:
        width = usual_width(rows)
        if len({_length(row) for row in rows if filled(row) == width}) < 2 or any(
            filled(row) > width for row in rows
        ):
            return rows
    return [
        [cell for cell in row if cell.strip()] if _length(row) > width == filled(row) else row
        for row in rows
    ]


def _length(row: Sequence[str]) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)
