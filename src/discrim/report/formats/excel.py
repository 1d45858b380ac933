"""The report as a workbook: tables as real numbers, every prediction, and a live calculator."""

import io
import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain
from typing import BinaryIO

from xlsxwriter.format import Format
from xlsxwriter.workbook import Workbook
from xlsxwriter.worksheet import Worksheet

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.base.wrapping import display_width
from discrim.data.tables.writing import fill_sheet, workbook, write_cell
from discrim.report.build import build
from discrim.report.document import Cell, Chart, Paragraph, Section, TableBlock
from discrim.report.formats.calculator import add_calculator
from discrim.report.rest_class import rest_names
from discrim.report.sections.listings import (
    prediction_headings,
    result_columns,
    with_translated_values,
)

# A number as the report prints it, such as -0.125, 1.500e-05, 98.0% or 0.706*.
_PRINTED_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?([%*])?")

_TEXT_COLUMNS = 8  # A paragraph is merged across this many columns.
_COLUMN_WIDTH = 14  # In characters.
_DEFAULT_ROW_POINTS = 15
_MOST_ROW_POINTS = 409  # Excel's limit on a row's height.
_MOST_TEXT_CHARACTERS = 32_000  # Just under Excel's limit on a cell's text.
_NOTE_COLOUR = "#52606D"

# XlsxWriter's codes for a paper size and for borders.
_A4 = 9
_NO_LINE = 0
_THIN_LINE = 1
_THICK_LINE = 2


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    """Write a sheet for each section, then the calculator and the predictions."""
    # The limits are high enough to leave nearly any table uncut.
    document = build(
        outcome,
        translator,
        most_rows=100_001,
        most_columns=2000,
        most_listed=100_000,
        most_variables=100_000,
    )
    with workbook(stream) as book:

        @cache
        def style(**properties: object) -> Format:
            """Return the workbook's format with these properties, which cells then share."""
            return book.add_format({"valign": "top", **properties})

        for section in document.sections:
            sheet = book.add_worksheet(translator(f"report.sheet_{section.key}"))
            _SectionSheet(sheet, section, style).write()
        if outcome.predictions:
            class_names = rest_names(outcome, translator)
            if outcome.kind != "predict":
                add_calculator(book, outcome.model, class_names, translator)
            _add_predictions(book, outcome, class_names, translator)


def _add_predictions(
    book: Workbook, outcome: Outcome, class_names: Mapping[str, str], translator: Translator
) -> None:
    """Add a sheet with the user's rows and their results, headed in the reader's language."""
    results = result_columns(outcome.required_predictions.first(1, translator))
    frames = (
        with_translated_values(frame, results, class_names, translator)
        for frame in outcome.required_predictions.frames(translator)
    )
    first_frame = next(frames)
    # The results are the last columns. One may have been renamed, to differ from one of the
    # user's columns, and it stays so where its heading is just its name, as in English.
    columns = first_frame.columns[-len(results) :]
    result_headings = prediction_headings(results, class_names, translator)
    shown_headings = {
        column: heading
        for column, heading, result in zip(columns, result_headings, results, strict=True)
        if heading != result
    }
    sheet = book.add_worksheet(translator("report.sheet_predictions"))
    fill_sheet(book, sheet, chain([first_frame], frames), shown_headings)


class _SectionSheet:
    """Writes one section of the document on its sheet, from the top down.

    `style(**properties)` returns a cell format, and `row` is the next row to be written.
    """

    def __init__(self, sheet: Worksheet, section: Section, style: Callable[..., Format]) -> None:
        self.sheet = sheet
        self.section = section
        self.style = style
        self.row = 0
        # The first column holds the names of the tables' rows.
        tables = [block for block in section.blocks if isinstance(block, TableBlock)]
        widest_name = max([_COLUMN_WIDTH, *(table.widths()[0] for table in tables)])
        self.first_column_width = min(widest_name + 2, 40)

    def write(self) -> None:
        """Lay out the page, and write the title and every block, with a blank row after each."""
        self.sheet.hide_gridlines(2)  # On the screen and in print.
        self.sheet.set_paper(_A4)
        self.sheet.fit_to_pages(1, 0)  # One page wide, and as long as it takes.
        self.sheet.set_column(0, 0, self.first_column_width)
        self.sheet.set_column(1, 4000, _COLUMN_WIDTH)

        write_cell(self.sheet, self.row, 0, self.section.title, self.style(bold=True, font_size=14))
        self.row += 2
        for block in self.section.blocks:
            if isinstance(block, Paragraph):
                self._write_text(block.text, bold=block.style == "lead")
            else:
                self._write_captioned(block)
            self.row += 1

    def _write_captioned(self, block: TableBlock | Chart) -> None:
        """Write a table or a chart, with its caption above and its notes below."""
        self._write_text(block.caption, bold=True)
        if isinstance(block, Chart):
            self._write_chart(block)
        else:
            self._write_upper_headings(block)
            self._write_headings(block)
            self._write_body(block)
            self._write_text(block.cut, font_color=_NOTE_COLOUR)
        self._write_text(block.guide, font_color=_NOTE_COLOUR)
        self._write_text(block.finding)

    def _write_text(self, text: str, **properties: object) -> None:
        """Write a paragraph in one merged cell. An empty text takes no row."""
        if not text:
            return
        # Excel does not fit a row's height to a merged cell, so the height is estimated.
        line_width = self.first_column_width + (_TEXT_COLUMNS - 1) * _COLUMN_WIDTH - 6
        n_lines = 1 + display_width(text) // line_width
        self.sheet.set_row(self.row, min(15.5 * n_lines, _MOST_ROW_POINTS))
        style = self.style(text_wrap=True, **properties)
        self.sheet.merge_range(self.row, 0, self.row, _TEXT_COLUMNS - 1, "", style)
        write_cell(self.sheet, self.row, 0, text[:_MOST_TEXT_CHARACTERS], style)
        self.row += 1

    def _write_chart(self, chart: Chart) -> None:
        """Insert the chart as a picture, and move past the rows that it covers."""
        from discrim.report.charts.style import render

        figure = chart.draw()
        picture = {"image_data": io.BytesIO(render(figure, "png")), "description": chart.caption}
        self.sheet.insert_image(self.row, 0, f"{chart.key}.png", picture)
        height_in_points = figure.get_figheight() * 72
        self.row += int(height_in_points / _DEFAULT_ROW_POINTS) + 2

    def _write_upper_headings(self, table: TableBlock) -> None:
        """Write the headings that span several columns, if the table has any."""
        if not table.spans:
            return
        for heading, columns in table.groups(range(len(table.header))):
            underline = _THIN_LINE if heading else _NO_LINE
            style = self.style(bold=True, top=_THICK_LINE, bottom=underline, align="center")
            if len(columns) > 1:
                self.sheet.merge_range(self.row, columns[0], self.row, columns[-1], "", style)
            write_cell(self.sheet, self.row, columns[0], heading or None, style)
        self.row += 1

    def _write_headings(self, table: TableBlock) -> None:
        """Write each column's own heading."""
        top = _NO_LINE if table.spans else _THICK_LINE
        for column, heading in enumerate(table.header):
            align = "right" if table.is_numeric(column) else "left"
            style = self.style(bold=True, top=top, bottom=_THIN_LINE, text_wrap=True, align=align)
            write_cell(self.sheet, self.row, column, heading, style)
        self.row += 1

    def _write_body(self, table: TableBlock) -> None:
        """Write the table's rows, with numbers at full precision and a line under the last."""
        for number, cells in enumerate(table.rows, 1):
            bottom = _THICK_LINE if number == len(table.rows) else _NO_LINE
            for column, cell in enumerate(cells):
                align = "left" if cell.style == "text" or column < table.stub else "right"
                style = self.style(num_format=_number_format(cell), bottom=bottom, align=align)
                write_cell(self.sheet, self.row, column, _content(cell), style)
            self.row += 1


def _content(cell: Cell) -> float | str | None:
    """Return the cell's number if it has one, or else its text, or None if it is empty."""
    if cell.value is not None:
        return cell.value
    return cell.text or None


def _number_format(cell: Cell) -> str:
    """Return the Excel number format that shows the cell's value as the other reports print it."""
    if cell.style == "p":
        return '[<0.001]"<0.001";0.000'
    if cell.value is None:
        return "General"
    printed = _PRINTED_NUMBER.fullmatch(cell.text)
    if printed is None:
        return "General"
    decimals, exponent, suffix = printed.groups("")
    number_format = "0" + re.sub(r"\d", "0", decimals)
    if exponent:
        number_format += "E+00"
    # A bare asterisk in a format would repeat the next character.
    return number_format + suffix.replace("*", '"*"')
