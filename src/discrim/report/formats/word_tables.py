"""Three-line tables for Word."""

from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from discrim.base.messages import Translator
from discrim.report.document import TableBlock

_TEXT_WIDTH = 9070  # Twentieths of a point between A4's margins.
_CHARACTER, _PADDING = 96, 190
_KEPT_WHOLE = 22  # Rows. A longer table may break across pages, but not from its note.
_SQUEEZE = 1.12  # A table that is too wide by no more than this is set in smaller type.
_W = nsdecls("w")
_RULE = '<w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="000000"/></w:tcBorders>'


def add_table(file: Any, table: TableBlock, translator: Translator) -> None:
    """Built as XML in one piece: python-docx takes seconds to fill a large table cell by cell."""
    widths = [width * _CHARACTER + _PADDING for width in table.widths(wrapped=True)]
    whole = [width * _CHARACTER + _PADDING for width in table.widths()]
    panels = table.panels(widths, _SQUEEZE * _TEXT_WIDTH)
    for at, columns in enumerate(panels):
        if at:
            file.add_paragraph(
                translator("report.continued", label=table.label), "Note"
            ).paragraph_format.keep_with_next = True
        sizes = _sizes(
            [widths[column] for column in columns], [whole[column] for column in columns]
        )
        right = [table.is_numeric(column) for column in columns]
        rows = _header(table, columns, sizes, right)
        rows += [
            _row(
                [row[column].text for column in columns],
                sizes,
                right,
                keep=len(table.rows) <= _KEPT_WHOLE
                if place < len(table.rows) - 1
                else columns is panels[-1],
            )
            for place, row in enumerate(table.rows)
        ]
        rules = "".join(
            f'<w:{side} w:val="single" w:sz="12" w:space="0" w:color="000000"/>'
            for side in ("top", "bottom")
        )
        small = sum(widths[column] for column in columns) > _TEXT_WIDTH
        margins = "".join(
            f'<w:{side} w:w="{45 if small else 70}" w:type="dxa"/>' for side in ("left", "right")
        )
        properties = (
            f'<w:tblPr><w:tblW w:w="{sum(sizes)}" w:type="dxa"/><w:jc w:val="center"/>'
            f'<w:tblBorders>{rules}</w:tblBorders><w:tblLayout w:type="fixed"/>'
            f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>"
        )
        grid = "".join(f'<w:gridCol w:w="{size}"/>' for size in sizes)
        xml = f"<w:tbl {_W}>{properties}<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
        if small:
            xml = xml.replace('<w:pStyle w:val="TableText"/>', '<w:pStyle w:val="SmallTableText"/>')
        file.element.body.sectPr.addprevious(parse_xml(xml))


def _sizes(least: Sequence[int], whole: Sequence[int]) -> list[int]:
    """Spare room goes first to the columns whose text would wrap, and then to all."""
    share = min(max(_TEXT_WIDTH - sum(least), 0) / max(sum(whole) - sum(least), 1), 1)
    widths = [low + share * (high - low) for low, high in zip(least, whole, strict=True)]
    stretch = min(_TEXT_WIDTH / sum(widths), 1.8)
    return [int(width * stretch) for width in widths]


def _header(
    table: TableBlock, columns: Sequence[int], sizes: Sequence[int], right: Sequence[bool]
) -> list[str]:
    """A heading with no upper one is merged down through both rows."""
    upper, lower = [], []
    for span, under in table.groups(columns):
        places = [columns.index(column) for column in under]
        if span:
            size, merged = sum(sizes[at] for at in places), f'<w:gridSpan w:val="{len(under)}"/>'
            upper.append(_cell(span, size, "center", True, merged + _RULE))
        for column, at in zip(under, places, strict=True):
            text, side = table.header[column], "right" if right[at] else "left"
            if table.spans and not span:
                upper.append(
                    _cell(text, sizes[at], side, True, '<w:vMerge w:val="restart"/>' + _RULE)
                )
                lower.append(_cell("", sizes[at], side, True, "<w:vMerge/>" + _RULE))
            else:
                lower.append(_cell(text, sizes[at], side, True, _RULE))
    return [
        f"<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{''.join(cells)}</w:tr>"
        for cells in (upper, lower)
        if cells
    ]


def _row(texts: Sequence[str], sizes: Sequence[int], right: Sequence[bool], keep: bool) -> str:
    cells = "".join(
        _cell(text, size, "right" if number else "left", keep)
        for text, size, number in zip(texts, sizes, right, strict=True)
    )
    return f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{cells}</w:tr>"


def _cell(text: str, size: int, side: str, keep: bool, properties: str = "") -> str:
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{size}" w:type="dxa"/>{properties}<w:vAlign w:val="center"/>'
        f'</w:tcPr><w:p><w:pPr><w:pStyle w:val="TableText"/>{"<w:keepNext/>" * keep}'
        f'<w:jc w:val="{side}"/></w:pPr>'
        f'<w:r><w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p></w:tc>'
    )
