"""The report as one offline HTML file, or as a fragment for a notebook or the web page.

The markup is in `templates/`. This module gives the templates the document, and the few functions
that they call.
"""

import base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import jinja2

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.base.progress import checkpoint
from discrim.base.wrapping import display_width
from discrim.report.build import for_reading
from discrim.report.document import Block, Chart, TableBlock

if TYPE_CHECKING:
    from discrim.report.charts.style import HotSpot

TEMPLATES = Path(__file__).parent / "templates"

# Widths are in characters.
_PAGE_WIDTH = 104  # What an A4 page holds across, so that no printed table is cut off.
_CELL_PADDING = 3
_LONGEST_UNBROKEN_WORD = 16


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    """Write the report as a whole HTML page."""
    stream.write(as_html(outcome, translator).encode())


def as_html(
    outcome: Outcome,
    translator: Translator,
    template: str = "page",
    previewed: bool = False,
) -> str:
    """Return the report as HTML, with its charts embedded.

    Parameters
    ----------
    template : {"page", "notebook", "fragment"}
        A whole page; the report with its style sheet; or the report alone.
    previewed : bool
        Whether to add a section with the first rows of the predictions.
    """
    document = for_reading(outcome, translator, previewed=previewed, shaded=True)
    markup = _environment().get_template(f"{template}.html")
    return markup.render(
        document=document,
        translator=translator,
        # Following a link changes the address, which in a notebook or the web page is not ours.
        link_citations=template == "page",
        block_type=_block_type,
        embed_chart=_embed_chart,
        split_into_panels=_split_into_panels,
        has_long_word=_has_long_word,
    )


@cache
def _environment() -> jinja2.Environment:
    """Return the templates' environment. It escapes all text, since names are the user's."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _block_type(block: Block) -> str:
    """Return "Paragraph", "TableBlock" or "Chart", since a template has no `isinstance`."""
    return type(block).__name__


def _embed_chart(chart: Chart) -> tuple[str, list["HotSpot"]]:
    """Draw the chart, and return it as a data URL, with the points that are named on hover."""
    from discrim.report.charts.style import hot_spots, render

    checkpoint()  # Drawing is slow, so the user may cancel between charts.
    figure = chart.draw()
    encoded = base64.b64encode(render(figure, "svg")).decode()
    return f"data:image/svg+xml;base64,{encoded}", list(hot_spots(figure))


def _split_into_panels(table: TableBlock) -> list[list[int]]:
    """Return the table's column indices, in groups that each fit across a printed page."""
    widths = [width + _CELL_PADDING for width in table.widths(wrapped=True)]
    return table.panels(widths, _PAGE_WIDTH)


def _has_long_word(text: str) -> bool:
    """Return whether the text has a word so long that it may be broken in the middle."""
    return any(display_width(word) > _LONGEST_UNBROKEN_WORD for word in text.split())
