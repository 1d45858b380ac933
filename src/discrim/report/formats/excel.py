"""The document as a workbook: tables as real numbers, all predictions, and a live calculator."""

import io
import re
from functools import cache
from itertools import chain
from typing import Any, BinaryIO

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.data.tables.writing import fill_sheet, workbook, write_cell
from discrim.report.build import build
from discrim.report.document import Cell, Chart, Paragraph, Section, TableBlock, display_width
from discrim.report.formats.calculator import add_calculator
from discrim.report.rest_class import rest_names
from discrim.report.sections.listings import headings, result_columns, worded

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?([%*])?")
_TEXT_COLUMNS, _COLUMN_WIDTH = 8, 14


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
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
        def style(**properties: Any) -> Any:
            return book.add_format({"valign": "top", **properties})

        for section in document.sections:
            sheet = book.add_worksheet(translator(f"report.sheet_{section.key}"))
            sheet.hide_gridlines(2)
            sheet.set_paper(9)
            sheet.fit_to_pages(1, 0)
            _section(sheet, section, style)
        if outcome.predictions:
            names = rest_names(outcome, translator)
            if outcome.kind != "predict":
                add_calculator(book, outcome.model, names, translator)
            _predictions(book, outcome, names, translator)


def _predictions(
    book: Any, outcome: Outcome, names: dict[str, str], translator: Translator
) -> None:
    results = result_columns(outcome.classified.first(1, translator))
    frames = (
        worded(each, results, names, translator) for each in outcome.classified.frames(translator)
    )
    first = next(frames)
    own, shown = first.columns[-len(results) :], headings(results, names, translator)
    # A result that was renamed, to differ from one of the user's columns, stays so in English.
    renamed = {a: b for a, b, name in zip(own, shown, results, strict=True) if b != name}
    sheet = book.add_worksheet(translator("report.sheet_predictions"))
    fill_sheet(book, sheet, chain([first], frames), renamed)


def _section(sheet: Any, section: Section, style: Any) -> None:
    stubs = [block.widths()[0] for block in section.blocks if isinstance(block, TableBlock)]
    first_width = min(max([_COLUMN_WIDTH, *stubs]) + 2, 40)
    sheet.set_column(0, 0, first_width)
    sheet.set_column(1, 4000, _COLUMN_WIDTH)
    write_cell(sheet, 0, 0, section.title, style(bold=True, font_size=14))
    row = 2

    def text(words: str, **properties: Any) -> None:
        nonlocal row
        if words:
            lines = 1 + display_width(words) // (
                first_width + (_TEXT_COLUMNS - 1) * _COLUMN_WIDTH - 6
            )
            sheet.set_row(row, min(15.5 * lines, 409))
            sheet.merge_range(
                row, 0, row, _TEXT_COLUMNS - 1, "", style(text_wrap=True, **properties)
            )
            write_cell(sheet, row, 0, words[:32_000], style(text_wrap=True, **properties))
            row += 1

    for block in section.blocks:
        if isinstance(block, Paragraph):
            text(block.text, bold=block.style == "lead")
        else:
            text(block.caption, bold=True)
            row = (
                _chart(sheet, row, block)
                if isinstance(block, Chart)
                else _table(sheet, row, block, style)
            )
            text(getattr(block, "cut", ""), font_color="#52606D")
            text(block.guide, font_color="#52606D")
            text(block.finding)
        row += 1


def _chart(sheet: Any, row: int, chart: Chart) -> int:
    from discrim.report.charts.style import image

    figure = chart.draw()
    sheet.insert_image(
        row,
        0,
        f"{chart.key}.png",
        {"image_data": io.BytesIO(image(figure, "png")), "description": chart.caption},
    )
    return row + int(figure.get_figheight() * 72 / 15) + 2


def _table(sheet: Any, row: int, table: TableBlock, style: Any) -> int:
    if table.spans:
        for span, (first, *others) in table.groups(range(len(table.header))):
            look = style(bold=True, top=2, bottom=int(bool(span)), align="center")
            if others:
                sheet.merge_range(row, first, row, others[-1], "", look)
            write_cell(sheet, row, first, span or None, look)
        row += 1
    for column, name in enumerate(table.header):
        side, top = "right" if table.is_numeric(column) else "left", 0 if table.spans else 2
        write_cell(
            sheet,
            row,
            column,
            name,
            style(bold=True, top=top, bottom=1, text_wrap=True, align=side),
        )
    for at, cells in enumerate(table.rows, 1):
        for column, cell in enumerate(cells):
            look = style(
                num_format=_number_format(cell),
                bottom=2 * (at == len(table.rows)),
                align="left" if cell.style == "text" or column < table.stub else "right",
            )
            value = (cell.text or None) if cell.value is None else cell.value
            write_cell(sheet, row + at, column, value, look)
    return row + len(table.rows) + 1


def _number_format(cell: Cell) -> str:
    """The format that shows the cell's value as the other reports print it."""
    if cell.style == "p":
        return '[<0.001]"<0.001";0.000'
    if cell.value is None or not (found := _NUMBER.fullmatch(cell.text)):
        return "General"
    decimals, power, ending = found.groups("")
    return "0" + re.sub(r"\d", "0", decimals) + "E+00" * bool(power) + ending.replace("*", '"*"')
