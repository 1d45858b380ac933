"""The document as a Word file: A4, with captions and citations that Word can renumber."""

import io
from datetime import UTC, datetime
from typing import Any, BinaryIO

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.report.build import for_reading
from discrim.report.charts.style import image
from discrim.report.document import Block, Chart, Document, Paragraph, TableBlock
from discrim.report.formats.word_tables import add_table

_W = nsdecls("w")
_CM_AN_INCH_DRAWN = 2.2
_PARAGRAPHS = {"lead": "Lead", "equation": "Equation", "code": "Note", "note": "Note"}
# Name: size, bold, East Asian font, space before and after, centred.
_STYLES = {
    "Normal": (10.5, False, "SimSun", 0, 5, False),
    "Title": (18, True, "SimHei", 0, 6, True),
    "Subtitle": (11, False, "SimSun", 0, 14, True),
    "Heading 1": (14, True, "SimHei", 12, 6, False),
    "Heading 2": (12, True, "SimHei", 12, 6, False),
    "Caption": (10, True, "SimHei", 8, 3, True),
    "Table Text": (9, False, "SimSun", 1, 1, False),
    "Small Table Text": (8, False, "SimSun", 1, 1, False),
    "Note": (9, False, "SimSun", 3, 4, False),
    "Lead": (12, True, "SimHei", 4, 8, False),
    "Equation": (10.5, False, "SimSun", 0, 4, False),
}


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    document = for_reading(outcome, translator, advice_apart=True, most_columns=15)
    file = _blank(document.title)
    file.add_paragraph(document.title, "Title")
    file.add_paragraph(document.subtitle, "Subtitle")
    for at, section in enumerate(document.sections, 1):
        file.add_heading(f"{at}  {section.title}", 1)
        for block in section.blocks:
            _block(file, block, document, translator)
    if document.appendix:
        heading = file.add_heading(translator("report.appendix"), 1)
        heading.paragraph_format.page_break_before = bool(document.sections)
    for at, section in enumerate(document.appendix, 1):
        file.add_heading(f"A.{at}  {section.title}", 2)
        for block in section.blocks:
            _block(file, block, document, translator)
    file.save(stream)


def _block(file: Any, block: Block, document: Document, translator: Translator) -> None:
    if isinstance(block, Paragraph):
        paragraph = file.add_paragraph(style=_PARAGRAPHS.get(block.style))
        paragraph.paragraph_format.keep_with_next = block.text.endswith((":", "：")) or None
        _citing(paragraph, block.text, document)
        return
    if isinstance(block, Chart):
        figure, holder = block.draw(), file.add_paragraph()
        holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        picture = holder.add_run().add_picture(
            io.BytesIO(image(figure, "png")), width=Cm(_CM_AN_INCH_DRAWN * figure.get_figwidth())
        )
        picture._inline.docPr.set("descr", block.caption)
    _caption(file, block, document.anchors[block.label])
    notes = [block.guide]
    if isinstance(block, TableBlock):
        add_table(file, block, translator)
        notes.insert(0, block.cut)
    if note := translator("report.space").join(filter(None, notes)):
        file.add_paragraph(translator("report.note_mark") + note, "Note")
    if block.finding:
        paragraph = file.add_paragraph()
        paragraph.paragraph_format.space_before = Pt(4)
        _citing(paragraph, block.finding, document)


def _citing(paragraph: Any, text: str, document: Document) -> None:
    """Each table or figure that the text names becomes a cross-reference to its caption."""
    for part, anchor in document.citations(text):
        if anchor:
            _field(paragraph, f"REF _Ref{anchor} \\h", part)
        else:
            paragraph.add_run(part)


def _caption(file: Any, block: TableBlock | Chart, bookmark: int) -> None:
    name = block.label.rstrip("0123456789")
    paragraph, mark = file.add_paragraph(style="Caption"), f'{_W} w:id="{bookmark}"'
    paragraph._p.append(parse_xml(f'<w:bookmarkStart {mark} w:name="_Ref{bookmark}"/>'))
    paragraph.add_run(name)
    _field(paragraph, f"SEQ {name.replace(' ', '')} \\* ARABIC", block.label.removeprefix(name))
    paragraph._p.append(parse_xml(f"<w:bookmarkEnd {mark}/>"))
    paragraph.add_run(f"  {block.caption}")
    paragraph.paragraph_format.keep_with_next = isinstance(block, TableBlock) or bool(block.guide)


def _blank(title: str) -> Any:
    file: Any = docx.Document()
    about = file.core_properties
    about.title, about.author, about.comments, about.last_modified_by = title, "", "", ""
    about.created = about.modified = datetime.now(UTC)
    # Word opens a file in compatibility mode unless it says that it is for version 15 or later.
    for mode in file.settings.element.xpath(
        'w:compat/w:compatSetting[@w:name="compatibilityMode"]'
    ):
        mode.set(qn("w:val"), "15")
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
        layout.line_spacing = 1.0 if size < 10 else 1.15
        if centred:
            layout.alignment = WD_ALIGN_PARAGRAPH.CENTER
    equation = file.styles["Equation"].paragraph_format
    equation.left_indent, equation.first_line_indent = Cm(1.5), Cm(-0.8)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _field(footer, "PAGE", "1")
    return file


def _field(paragraph: Any, instruction: str, shown: str) -> None:
    for part in ("begin", "instruction", "separate", "shown", "end"):
        run = paragraph.add_run(shown if part == "shown" else None)
        if part == "instruction":
            run._r.append(
                parse_xml(f'<w:instrText {_W} xml:space="preserve"> {instruction} </w:instrText>')
            )
        elif part != "shown":
            run._r.append(parse_xml(f'<w:fldChar {_W} w:fldCharType="{part}"/>'))
