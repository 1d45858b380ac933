"""The document as a Word file: A4, three-line tables, and captions that Word can renumber."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor

from discrim.analysis.results import Outcome
from discrim.messages import Translator
from discrim.report.build import build
from discrim.report.charts.style import image
from discrim.report.document import Chart, Paragraph, Table

_TEXT_WIDTH = 9070  # Twentieths of a point between A4's margins.
_CHARACTER, _PADDING = 96, 190
_W = nsdecls("w")
_RULE = '<w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="000000"/></w:tcBorders>'
# Name: size, bold, East Asian font, space before and after, centred.
_STYLES = {
    "Normal": (10.5, False, "SimSun", 0, 6, False),
    "Title": (18, True, "SimHei", 0, 6, True),
    "Subtitle": (11, False, "SimSun", 0, 14, True),
    "Heading 1": (14, True, "SimHei", 16, 8, False),
    "Caption": (10, True, "SimHei", 10, 4, True),
    "Table Text": (9, False, "SimSun", 1.5, 1.5, False),
    "Note": (9, False, "SimSun", 4, 4, False),
    "Lead": (12, True, "SimHei", 4, 8, False),
    "Equation": (10.5, False, "SimSun", 0, 4, False),
}


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    document, file = build(outcome, translator, most_columns=15), _blank(translator)
    file.core_properties.title = document.title
    file.add_paragraph(document.title, "Title")
    file.add_paragraph(document.subtitle, "Subtitle")
    numbers: Counter[str] = Counter()
    for at, section in enumerate(document.sections):
        file.add_heading(f"{at + 1}  {section.title}", 1)
        for block in section.blocks:
            if isinstance(block, Paragraph):
                style = {"lead": "Lead", "equation": "Equation", "code": "Note"}.get(
                    block.style, "Normal"
                )
                file.add_paragraph(
                    translator("report.notice_mark") * (block.style == "notice") + block.text, style
                )
                continue
            if isinstance(block, Chart):
                holder = file.add_paragraph()
                holder.alignment, holder.paragraph_format.keep_with_next = (
                    WD_ALIGN_PARAGRAPH.CENTER,
                    True,
                )
                picture = holder.add_run().add_picture(
                    io.BytesIO(image(block.draw(), "png")), width=Cm(15)
                )
                picture._inline.docPr.set("descr", block.caption)
                _caption(file, translator, "figure", numbers, block.caption)
            else:
                _caption(file, translator, "table", numbers, block.caption)
                _table(file, block, translator)
            if note := translator("report.space").join(
                filter(None, [getattr(block, "cut", ""), block.guide])
            ):
                file.add_paragraph(translator("report.note_mark") + note, "Note")
            if block.finding:
                file.add_paragraph(block.finding).paragraph_format.space_before = Pt(4)
    file.save(stream)


def _blank(translator: Translator) -> Any:
    file: Any = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    page = file.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.5)
    for name, (size, bold, east_asian, before, after, centred) in _STYLES.items():
        style = (
            file.styles[name]
            if name in file.styles
            else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        # The template's theme fonts would override ours, and its title has a rule under it.
        for old in style.element.xpath("w:rPr|w:pPr/w:pBdr"):
            old.getparent().remove(old)
        style.font.name, style.font.size, style.font.bold = "Times New Roman", Pt(size), bold
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.element.rPr.rFonts.set(qn("w:eastAsia"), east_asian)
        style.element.rPr.append(parse_xml(f'<w:lang {_W} w:val="en-GB" w:eastAsia="zh-CN"/>'))
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1.0 if name == "Table Text" else 1.2
        if centred:
            layout.alignment = WD_ALIGN_PARAGRAPH.CENTER
    equation = file.styles["Equation"].paragraph_format
    equation.left_indent, equation.first_line_indent = Cm(1.5), Cm(-0.8)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _field(footer, "PAGE", 1)
    return file


def _field(paragraph: Any, instruction: str, shown: int) -> None:
    for part in ("begin", "instruction", "separate", "shown", "end"):
        run = paragraph.add_run(str(shown) if part == "shown" else None)
        if part == "instruction":
            run._r.append(
                parse_xml(f'<w:instrText {_W} xml:space="preserve"> {instruction} </w:instrText>')
            )
        elif part != "shown":
            run._r.append(parse_xml(f'<w:fldChar {_W} w:fldCharType="{part}"/>'))


def _caption(
    file: Any, translator: Translator, kind: str, numbers: Counter[str], text: str
) -> None:
    numbers[kind] += 1
    name = translator(f"report.{kind}_number", number="")
    paragraph = file.add_paragraph(name, "Caption")
    _field(paragraph, f"SEQ {name.strip()} \\* ARABIC", numbers[kind])
    paragraph.add_run(f"  {text}")
    paragraph.paragraph_format.keep_with_next = kind == "table"


def _table(file: Any, table: Table, translator: Translator) -> None:
    """Built as XML in one piece: python-docx takes seconds to fill a large table cell by cell."""
    widths = [width * _CHARACTER + _PADDING for width in table.widths(wrapped=True)]
    for at, columns in enumerate(table.panels(widths, _TEXT_WIDTH)):
        if at:
            file.add_paragraph(
                translator("report.continued"), "Note"
            ).paragraph_format.keep_with_next = True
        total = sum(widths[column] for column in columns)
        stretch = min(_TEXT_WIDTH / total, 1.8)
        sizes = [int(widths[column] * stretch) for column in columns]
        right = [table.is_numeric(column) for column in columns]
        rows = _header(table, columns, sizes, right)
        rows += [
            _row(
                [row[column].text for column in columns],
                sizes,
                right,
                keep=len(table.rows) <= 20 and place < len(table.rows) - 1,
            )
            for place, row in enumerate(table.rows)
        ]
        rules = "".join(
            f'<w:{side} w:val="single" w:sz="12" w:space="0" w:color="000000"/>'
            for side in ("top", "bottom")
        )
        margins = "".join(f'<w:{side} w:w="70" w:type="dxa"/>' for side in ("left", "right"))
        properties = (
            f'<w:tblPr><w:tblW w:w="{sum(sizes)}" w:type="dxa"/><w:jc w:val="center"/>'
            f'<w:tblBorders>{rules}</w:tblBorders><w:tblLayout w:type="fixed"/>'
            f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>"
        )
        grid = "".join(f'<w:gridCol w:w="{size}"/>' for size in sizes)
        xml = f"<w:tbl {_W}>{properties}<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
        file.element.body.sectPr.addprevious(parse_xml(xml))


def _header(
    table: Table, columns: Sequence[int], sizes: Sequence[int], right: Sequence[bool]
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
