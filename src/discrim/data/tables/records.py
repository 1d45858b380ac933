"""Splits text into rows of cells with Python's `csv`, and finds the delimiter.

Two faults of hand-typed text are mended here: a quotation mark used as a ditto mark, which would
swallow the rows after it, and tabs that were doubled to line the columns up.
"""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from discrim.base.messages import DiscrimError
from discrim.data.tables.header import SEARCHED_ROWS, count_filled, usual_width
from discrim.data.tables.numbers import looks_numeric

if TYPE_CHECKING:
    from _csv import Reader

WIDE_COMMA = "，"

# The weight of each delimiter's score. The last two are as likely to be part of a sentence, so they
# must fit better to win. Of equal scores, the first wins.
_DELIMITER_WEIGHTS = {",": 1.0, "\t": 1.0, ";": 1.0, "|": 1.0, " ": 0.9, WIDE_COMMA: 0.85}
# The text is split once for each delimiter, so only a sample is scored: so many characters, so many
# rows of those, and so many cells of each row.
_SAMPLED_CHARACTERS = 1 << 18
_SAMPLED_ROWS = 20
_SAMPLED_CELLS = 50
# A cell that still holds a delimiter suggests a wrong split, and scores less than 1. A tab is
# hardly ever part of a cell, punctuation sometimes is, and a space often is.
_SCORE_WITH_TAB = 0.0
_SCORE_WITH_PUNCTUATION = 0.25
_SCORE_WITH_SPACE = 0.75

# An opening always has so many lines, to hold a header and data however long its rows are.
_EXTRA_OPENING_LINES = 3

# The lines of a quoted cell are taken for swallowed rows if this many of them, and this share of
# those that are not blank, have a row's number of cells. In a real cell, one line may by chance.
_LEAST_WHOLE_ROWS = 2
_LEAST_WHOLE_SHARE = 0.8

# A quotation mark that is the whole of a line's last cell, or of its first.
_LONE_QUOTE = re.compile(r'(?m)(?<=[,;\t|])"$|^"(?=[,;\t|][^"\n]*$)')


class Records(NamedTuple):
    """The rows of a text. A row spans several lines if a quoted cell does."""

    rows: list[list[str]]
    lines_before: list[int]  # The number of lines before each row, and last, up to the rows' end.


def with_plain_commas(text: str) -> str:
    """Return the text with a plain comma for each full-width one outside quotation marks."""
    return re.sub(f'("[^"\n]*")|{WIDE_COMMA}', lambda match: match[1] or ",", text)


def opening_lines(text: str, length: int) -> str:
    """Return the first `length` characters of a text, carried on to the third line end after."""
    end = length
    for _ in range(_EXTRA_OPENING_LINES):
        newline = text.find("\n", end)
        if newline < 0:
            return text
        end = newline + 1
    return text[:end]


def padded_cells(text: str, delimiter: str, lines_before: int) -> list[str]:
    """Return the cells of the row after so many lines of text, with the spaces before them."""
    row_lines = itertools.islice(io.StringIO(text), lines_before, None)
    return next(csv.reader(row_lines, delimiter=delimiter), [])


def _csv_reader(lines: Iterable[str], delimiter: str) -> Reader:
    """Return a reader that ignores spaces before a cell, and takes cells of any length."""
    csv.field_size_limit(2**31 - 1)  # The most that a C long holds on every system.
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(text: str) -> str:
    """Return the delimiter that best gives rows of one length, whose cells hold no other one."""
    sample = opening_lines(text, _SAMPLED_CHARACTERS)
    sample = _LONE_QUOTE.sub("", sample)  # It would swallow the rows after it.
    return max(_DELIMITER_WEIGHTS, key=lambda delimiter: _delimiter_score(sample, delimiter))


def _delimiter_score(sample: str, delimiter: str) -> float:
    """Return, from 0 to 1, how well a delimiter splits the sample.

    The score is the product of the delimiter's weight, the share of rows that have the commonest
    width, and the mean score of the cells.
    """
    if delimiter not in sample:
        return 0.0
    rows = _sampled_rows(sample, delimiter)
    n_alike = _most_rows_of_one_width(rows)
    if not n_alike:
        return 0.0
    split_rows = [row[:_SAMPLED_CELLS] for row in rows if len(row) > 1]
    cell_scores = [_cell_score(cell) for row in split_rows for cell in row]
    weight = _DELIMITER_WEIGHTS[delimiter]
    return weight * n_alike / len(rows) * sum(cell_scores) / len(cell_scores)


def _sampled_rows(sample: str, delimiter: str) -> list[list[str]]:
    """Return the last rows of those that may hold the header, which are clear of any title."""
    if delimiter == WIDE_COMMA:
        sample = with_plain_commas(sample)
        delimiter = ","
    first_rows = itertools.islice(_csv_reader(io.StringIO(sample), delimiter), SEARCHED_ROWS)
    return [row for row in first_rows if any(row)][-_SAMPLED_ROWS:]


def _most_rows_of_one_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the most rows that share one width above 1.

    Widths are counted both in all cells, which suits rows with missing values, and in filled cells,
    which suits doubled tabs.
    """
    by_length = Counter(map(len, rows))
    by_filled = Counter(map(count_filled, rows))
    tallies = [*by_length.items(), *by_filled.items()]
    return max((n_rows for width, n_rows in tallies if width > 1), default=0)


def _cell_score(cell: str) -> float:
    """Return 1 for a cell that looks whole, and less for one that holds another delimiter."""
    if looks_numeric(cell) and not cell.endswith(","):  # A comma inside it is a decimal comma.
        return 1.0
    if "\t" in cell:
        return _SCORE_WITH_TAB
    if re.search("[,;|]", cell):
        return _SCORE_WITH_PUNCTUATION
    if re.search(f"[ {WIDE_COMMA}]", cell.strip()):
        return _SCORE_WITH_SPACE
    return 1.0


def split_records(
    text: str, delimiter: str, name: str, most_rows: int | None = None, width: int = 0
) -> Records:
    """Return the rows of a text, with any that a ditto mark had swallowed.

    Parameters
    ----------
    text : str
        Whole lines, which end in line feeds.
    delimiter : str
        One character. A space stands for any run of spaces and tabs.
    name : str
        The file's name, for a message.
    most_rows : int, optional
        Stop after so many rows. The text is then taken for a file's opening, so a quotation mark
        that is still open at its end is no error.
    width : int, default=0
        The number of cells in a row, if it is known. The rows that are read bring it up to date.
    """
    lines = io.StringIO(text).readlines()
    # Only a quotation mark that is never closed makes a row run on into this further line.
    reader = _csv_reader([*lines, "\n"], delimiter)
    rows: list[list[str]] = []
    lines_before = [0]
    for row in itertools.islice(reader, most_rows):
        start = lines_before[-1]
        stop = reader.line_num
        if start == len(lines):
            break
        if stop - start > 1:
            swallowed = _swallowed_rows(lines[start:stop], delimiter, width, name)
            if swallowed:
                rows += swallowed
                lines_before += range(start + 1, start + 1 + len(swallowed))
                continue
        if stop <= len(lines):
            rows.append(row)
            lines_before.append(stop)
            if len(row) > 1:
                width = len(row)
        elif most_rows is None:
            raise _open_quote_error(name, lines[start])
    return Records(rows, lines_before)


def _swallowed_rows(lines: Sequence[str], delimiter: str, width: int, name: str) -> list[list[str]]:
    """Return the lines that `csv` joined into one row as a row each, if they are whole rows.

    A ditto mark, which is a cell of one quotation mark, joins lines so. The list is empty if the
    lines look like a real cell of several lines.
    """
    escaped = re.escape(delimiter)
    ditto = re.compile(rf'(^|{escaped}) *"(?= *({escaped}|$))')
    # Four quotation marks are how CSV writes a cell that holds one.
    mended = [ditto.sub(r'\1""""', line) if _has_open_quote(line) else line for line in lines]
    rows = [_split_line(line, delimiter) for line in mended]
    n_whole = sum(len(row) == width and width > 1 for row in rows)
    n_filled = sum(map(any, rows))
    if n_whole < min(_LEAST_WHOLE_ROWS, len(lines)) or n_whole < _LEAST_WHOLE_SHARE * n_filled:
        return []
    if _has_open_quote(mended[0]):  # Rows were swallowed, but not by a ditto mark.
        raise _open_quote_error(name, lines[0])
    return rows


def _has_open_quote(line: str) -> bool:
    return line.count('"') % 2 == 1


def _split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line, without its quotation marks if they do not pair up."""
    if _has_open_quote(line):
        line = line.replace('"', "")
    return next(_csv_reader([line], delimiter))


def _open_quote_error(name: str, line: str) -> DiscrimError:
    return DiscrimError("open_quote", path=name, text=line.rstrip()[:60])


def without_doubled_tabs(rows: list[list[str]], width: int | None = None) -> list[list[str]]:
    """Return the rows without the empty cells that doubled tabs made.

    A row is closed up only if it is too long, and has exactly `width` filled cells. With no `width`
    given, the usual one is taken, provided that the rows show doubled tabs at all.
    """
    if width is None:
        width = usual_width(rows)
        # Full rows that all end in one place have an empty column, and not doubled tabs.
        lengths = {_filled_length(row) for row in rows if count_filled(row) == width}
        if len(lengths) < 2 or any(count_filled(row) > width for row in rows):
            return rows
    return [_closed_up(row, width) for row in rows]


def _closed_up(row: list[str], width: int) -> list[str]:
    if _filled_length(row) > width and count_filled(row) == width:
        return [cell for cell in row if cell.strip()]
    return row


def _filled_length(row: Sequence[str]) -> int:
    """Return the number of a row's cells up to its last filled one."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length
