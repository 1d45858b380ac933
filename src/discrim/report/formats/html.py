"""The document as one offline HTML file, or as a fragment for a notebook or the web page."""

import base64
from functools import cache
from pathlib import Path
from typing import BinaryIO

import jinja2

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.base.progress import checkpoint
from discrim.report.build import for_reading
from discrim.report.document import Chart, display_width

TEMPLATES = Path(__file__).parent / "templates"
_PAGE_CHARACTERS = 104  # What an A4 page holds across, so that no printed table is cut off.


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _embedded(chart: Chart) -> tuple[str, list[tuple[str, float, float]]]:
    """Its image, and its hot spots."""
    from discrim.report.charts.style import hot_spots, image

    checkpoint()
    drawn = base64.b64encode(image(figure := chart.draw(), "svg")).decode()
    return f"data:image/svg+xml;base64,{drawn}", list(hot_spots(figure))


def as_html(
    outcome: Outcome,
    translator: Translator,
    template: str = "page",
    previewed: bool = False,
) -> str:
    """`template` is "page", "notebook" or "fragment". `previewed` adds the first predictions."""
    return (
        _environment()
        .get_template(f"{template}.html")
        .render(
            document=for_reading(outcome, translator, previewed=previewed, shaded=True),
            linked=template == "page",  # Elsewhere the address is not ours to change.
            translator=translator,
            embedded=_embedded,
            panels=lambda table: table.panels(
                [width + 3 for width in table.widths(wrapped=True)], _PAGE_CHARACTERS
            ),
            is_long=lambda text: max(map(display_width, text.split()), default=0) > 16,
            kind=lambda block: type(block).__name__,
        )
    )


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    stream.write(as_html(outcome, translator).encode())
