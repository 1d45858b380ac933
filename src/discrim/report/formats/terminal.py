"""The report as plain text, for a terminal or a `repr`.

All widths are in terminal columns, of which a Chinese character takes two.
"""

import re
from collections.abc import Iterator, Sequence

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.base.wrapping import display_width, fill, wrap
from discrim.report.build import build
from discrim.report.document import Paragraph, Section, TableBlock

_COLUMN_SPACING = 2
# The sections whose tables have their guides and findings even in the brief report.
_ALWAYS_EXPLAINED = ("steps", "comparison")
# An equation breaks only before the sign of a term.
_BEFORE_TERM = re.compile(r"(?<= )(?=[+−] \d)")


def as_text(outcome: Outcome, translator: Translator, full: bool = False, width: int = 100) -> str:
    """Return the report as text without charts, wrapped to `width`.

    The text has only the brief blocks, and ends by saying how to see more, unless `full` is true
    or the request names its sections.
    """
    full = full or bool(outcome.request.sections)
    document = build(
        outcome,
        translator,
        only_requested_sections=True,
        previewed=False,
        plain=True,
        most_listed=100 if full else 20,
        most_variables=100,
    )
    lines = [f"{document.title} · {document.subtitle}"]
    for section in document.sections:
        lines += _section_lines(section, full, width)
    if not full:
        lines.append("")
        lines += wrap(translator(f"report.more_{translator.interface}"), width)
    return "\n".join(lines)


def notice_lines(text: str, width: int) -> list[str]:
    """Return the lines of a notice, which is marked by "!"."""
    return wrap(text, width, first_indent="! ", later_indent="  ")


def _section_lines(section: Section, full: bool, width: int) -> Iterator[str]:
    """Yield a section's title, paragraphs and tables, or nothing if it has none to show."""
    blocks = [
        block
        for block in section.blocks
        if isinstance(block, Paragraph | TableBlock) and (full or block.brief)
    ]
    if not blocks:
        return
    yield ""
    yield f"== {section.title} =="
    explained = full or section.key in _ALWAYS_EXPLAINED
    for block in blocks:
        if isinstance(block, TableBlock):
            yield from _table_lines(block, explained, width)
        else:
            yield from _paragraph_lines(block, width)


def _paragraph_lines(paragraph: Paragraph, width: int) -> list[str]:
    """Return a paragraph's lines. Code stays on one, so that it can be copied."""
    if paragraph.style == "code":
        return [f"  {paragraph.text}"]
    if paragraph.style == "equation":
        terms = _BEFORE_TERM.split(paragraph.text)
        return fill(terms, width, first_indent="  ", later_indent="      ")
    if paragraph.style == "notice":
        return notice_lines(paragraph.text, width)
    return wrap(paragraph.text, width)


def _table_lines(table: TableBlock, explained: bool, width: int) -> Iterator[str]:
    """Yield a table's lines, with its guide and its finding if `explained`.

    A table that is wider than `width` comes in several panels, one below another.
    """
    widths = table.widths()
    is_numeric = [table.is_numeric(column) for column in range(len(widths))]

    def aligned(texts: Sequence[str], columns: Sequence[int]) -> str:
        """Return one line of a panel, given a text for every column of the table."""
        cells = []
        for column in columns:
            text = texts[column]
            padding = " " * (widths[column] - display_width(text))
            cells.append(padding + text if is_numeric[column] else text + padding)
        return _join_cells(cells)

    yield ""
    yield table.caption
    if explained and table.guide:
        yield from wrap(table.guide, width)
    spaced_widths = [column_width + _COLUMN_SPACING for column_width in widths]
    underlines = ["-" * column_width for column_width in widths]
    for columns in table.panels(spaced_widths, width):
        if table.spans:
            yield _upper_headings(table, widths, columns)
        yield aligned(table.header, columns)
        yield aligned(underlines, columns)
        for row in table.rows:
            yield aligned([cell.text for cell in row], columns)
    if table.cut:
        yield from wrap(table.cut, width)
    if explained and table.finding:
        yield from wrap(table.finding, width)


def _upper_headings(table: TableBlock, widths: Sequence[int], columns: Sequence[int]) -> str:
    """Return the line on which each upper heading is centred over its columns."""
    cells = []
    for heading, spanned in table.groups(columns):
        room = sum(widths[column] + _COLUMN_SPACING for column in spanned) - _COLUMN_SPACING
        spare = room - display_width(heading)
        right = spare // 2
        cells.append(" " * (spare - right) + heading + " " * right)
    return _join_cells(cells)


def _join_cells(cells: Sequence[str]) -> str:
    """Return an indented line of cells that are already padded."""
    spacing = " " * _COLUMN_SPACING
    return (spacing + spacing.join(cells)).rstrip()
