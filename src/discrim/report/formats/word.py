"""The report as a Word file: A4, with captions and citations that Word can renumber.

python-docx has no calls for fields or bookmarks, so those are written as XML. The tables are
built in `word_tables`.
"""

import io
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import BinaryIO

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.report.build import for_reading
from discrim.report.charts.style import render
from discrim.report.document import Chart, Document, Paragraph, Section, TableBlock
from discrim.report.formats.word_tables import add_table

_NAMESPACE = nsdecls("w")
_CM_PER_FIGURE_INCH = 2.2  # Charts are placed a little smaller than they are drawn.


@dataclass(frozen=True)
class _Style:
    """The look of one of Word's paragraph styles. Sizes are in points."""

    size: float
    space_before: int
    space_after: int
    bold: bool = False
    centred: bool = False

    @property
    def east_asian_font(self) -> str:
        """The Chinese typeface: Hei for bold text, and Song for the rest."""
        return "SimHei" if self.bold else "SimSun"


_STYLES = {
    "Normal": _Style(size=10.5, space_before=0, space_after=5),
    "Title": _Style(size=18, space_before=0, space_after=6, bold=True, centred=True),
    "Subtitle": _Style(size=11, space_before=0, space_after=14, centred=True),
    "Heading 1": _Style(size=14, space_before=12, space_after=6, bold=True),
    "Heading 2": _Style(size=12, space_before=12, space_after=6, bold=True),
    "Caption": _Style(size=10, space_before=8, space_after=3, bold=True, centred=True),
    "Table Text": _Style(size=9, space_before=1, space_after=1),
    "Small Table Text": _Style(size=8, space_before=1, space_after=1),
    "Note": _Style(size=9, space_before=3, space_after=4),
    "Lead": _Style(size=12, space_before=4, space_after=8, bold=True),
    "Equation": _Style(size=10.5, space_before=0, space_after=4),
}
# Word's style for each `Paragraph.style`. Any other is set in "Normal".
_PARAGRAPH_STYLES = {"lead": "Lead", "equation": "Equation", "code": "Note", "note": "Note"}


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    """Write the report's numbered sections, and then its appendix from a new page."""
    document = for_reading(outcome, translator, advice_apart=True, most_columns=15)
    file = _blank_file(document.title)
    file.add_paragraph(document.title, "Title")
    file.add_paragraph(document.subtitle, "Subtitle")
    for number, section in enumerate(document.sections, 1):
        file.add_heading(f"{number}  {section.title}", 1)
        _add_blocks(file, section, document, translator)
    if document.appendix:
        heading = file.add_heading(translator("report.appendix"), 1)
        heading.paragraph_format.page_break_before = bool(document.sections)
    for number, section in enumerate(document.appendix, 1):
        file.add_heading(f"A.{number}  {section.title}", 2)
        _add_blocks(file, section, document, translator)
    file.save(stream)


def _add_blocks(
    file: WordFile, section: Section, document: Document, translator: Translator
) -> None:
    """Add a section's blocks. A caption goes above a table, and below a chart."""
    for block in section.blocks:
        if isinstance(block, Paragraph):
            _add_paragraph(file, block, document)
            continue
        if isinstance(block, Chart):
            _add_picture(file, block)
            _add_caption(file, block, document)
            _add_notes(file, [block.guide], translator)
        else:
            _add_caption(file, block, document)
            add_table(file, block, translator)
            _add_notes(file, [block.cut, block.guide], translator)
        if block.finding:
            finding = file.add_paragraph()
            finding.paragraph_format.space_before = Pt(4)
            _add_text(finding, block.finding, document)


def _add_paragraph(file: WordFile, block: Paragraph, document: Document) -> None:
    """Add a paragraph. One that ends in a colon stays on the page of what it introduces."""
    paragraph = file.add_paragraph(style=_PARAGRAPH_STYLES.get(block.style))
    # None, unlike False, leaves the matter to the paragraph's style.
    introduces = block.text.endswith((":", "："))
    paragraph.paragraph_format.keep_with_next = True if introduces else None
    _add_text(paragraph, block.text, document)


def _add_picture(file: WordFile, chart: Chart) -> None:
    """Draw the chart, and add it centred, with its caption as the alternative text."""
    figure = chart.draw()
    paragraph = file.add_paragraph()
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    image = io.BytesIO(render(figure, "png"))
    width = Cm(_CM_PER_FIGURE_INCH * figure.get_figwidth())
    picture = paragraph.add_run().add_picture(image, width=width)
    picture._inline.docPr.set("descr", chart.caption)


def _add_caption(file: WordFile, block: TableBlock | Chart, document: Document) -> None:
    """Add a caption whose number is a sequence field, with a bookmark for citations to refer to."""
    prefix = block.label.rstrip("0123456789")  # Such as "Table " of "Table 4".
    number = block.label.removeprefix(prefix)
    sequence = prefix.replace(" ", "")
    anchor = document.anchors[block.label]
    bookmark = f'{_NAMESPACE} w:id="{anchor}"'

    paragraph = file.add_paragraph(style="Caption")
    paragraph._p.append(parse_xml(f'<w:bookmarkStart {bookmark} w:name="_Ref{anchor}"/>'))
    paragraph.add_run(prefix)
    _add_field(paragraph, f"SEQ {sequence} \\* ARABIC", number)
    paragraph._p.append(parse_xml(f"<w:bookmarkEnd {bookmark}/>"))
    paragraph.add_run(f"  {block.caption}")
    paragraph.paragraph_format.keep_with_next = isinstance(block, TableBlock) or bool(block.guide)


def _add_notes(file: WordFile, notes: list[str], translator: Translator) -> None:
    """Add those of the notes that are not empty, as one paragraph in small type."""
    text = translator("report.space").join(note for note in notes if note)
    if text:
        file.add_paragraph(translator("report.note_mark") + text, "Note")


def _add_text(paragraph: WordParagraph, text: str, document: Document) -> None:
    """Add the text, with each table or figure that it names as a cross-reference."""
    for part, anchor in document.citations(text):
        if anchor:
            _add_field(paragraph, f"REF _Ref{anchor} \\h", part)
        else:
            paragraph.add_run(part)


def _add_field(paragraph: WordParagraph, instruction: str, shown: str) -> None:
    """Add a field, which has the text `shown` until Word updates it by the instruction."""

    def add_xml_run(xml: str) -> None:
        paragraph.add_run()._r.append(parse_xml(xml))

    add_xml_run(f'<w:fldChar {_NAMESPACE} w:fldCharType="begin"/>')
    add_xml_run(f'<w:instrText {_NAMESPACE} xml:space="preserve"> {instruction} </w:instrText>')
    add_xml_run(f'<w:fldChar {_NAMESPACE} w:fldCharType="separate"/>')
    paragraph.add_run(shown)
    add_xml_run(f'<w:fldChar {_NAMESPACE} w:fldCharType="end"/>')


def _blank_file(title: str) -> WordFile:
    """Return an empty file with the report's properties, styles and pages."""
    file = docx.Document()
    _set_properties(file, title)
    for name, style in _STYLES.items():
        _define_style(file, name, style)
    # An equation's later lines hang.
    equation = file.styles["Equation"].paragraph_format
    equation.left_indent = Cm(1.5)
    equation.first_line_indent = Cm(-0.8)
    _set_up_pages(file)
    return file


def _set_properties(file: WordFile, title: str) -> None:
    """Replace the title, author, dates and Word version that python-docx's template has."""
    properties = file.core_properties
    properties.title = title
    properties.author = ""
    properties.comments = ""
    properties.last_modified_by = ""
    properties.created = properties.modified = datetime.now(UTC)
    # Word opens a file in compatibility mode unless it says that it is for version 15 or later.
    mode_path = 'w:compat/w:compatSetting[@w:name="compatibilityMode"]'
    for mode in file.settings.element.xpath(mode_path):
        mode.set(qn("w:val"), "15")


def _define_style(file: WordFile, name: str, wanted: _Style) -> None:
    """Give the named paragraph style its look, adding the style if the template lacks it."""
    if name not in file.styles:
        file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    style = file.styles[name]
    # The template's theme fonts would override ours, and its title has a rule under it.
    for element in style.element.xpath("w:rPr|w:pPr/w:pBdr"):
        element.getparent().remove(element)

    style.font.name = "Times New Roman"
    style.font.size = Pt(wanted.size)
    style.font.bold = wanted.bold
    style.font.color.rgb = RGBColor(0, 0, 0)
    style.element.rPr.rFonts.set(qn("w:eastAsia"), wanted.east_asian_font)
    style.element.rPr.append(parse_xml(f'<w:lang {_NAMESPACE} w:val="en-GB" w:eastAsia="zh-CN"/>'))

    layout = style.paragraph_format
    layout.space_before = Pt(wanted.space_before)
    layout.space_after = Pt(wanted.space_after)
    layout.line_spacing = 1.0 if wanted.size < 10 else 1.15
    if wanted.centred:
        layout.alignment = WD_ALIGN_PARAGRAPH.CENTER


def _set_up_pages(file: WordFile) -> None:
    """Make the pages A4, each with its number at the foot."""
    page = file.sections[0]
    page.page_width = Cm(21)
    page.page_height = Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.5)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _add_field(footer, "PAGE", "1")
