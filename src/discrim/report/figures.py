"""The report's charts as document blocks. Matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from discrim.analysis.results import Grid
from discrim.report.document import Chart
from discrim.report.writer import Writer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN_CLASSES = 20
MOST_HEAT_CLASSES = 60
MOST_DRAWN_VARIABLES = 20


def _chart(
    writer: Writer, key: str, finding: str, *arguments: Any, guide: Sequence[str] = ()
) -> Chart:
    def draw() -> Figure:
        figure: Figure = import_module("discrim.report.charts").draw(key, writer, *arguments)
        return figure

    return Chart(
        key,
        writer.say(f"chart_{key}"),
        draw,
        writer.sentences(*guide or [writer.say(f"chart_{key}_guide")]),
        finding,
    )


def _cut(writer: Writer, kind: str, shown: int, total: int) -> str:
    return writer.say(f"chart_cut_{kind}", shown=shown, total=total) if total > shown else ""


def has_regions(writer: Writer) -> bool:
    """The density and Euclidean rules have no counterpart in the canonical plane."""
    analysis = writer.analysis
    plain = analysis.summary.method != "density" and analysis.request.covariance != "identity"
    return plain and len(analysis.classes) <= MOST_DRAWN_CLASSES


def scores(writer: Writer, finding: str) -> Chart:
    analysis = writer.analysis
    assert analysis.sample is not None
    plane = len(writer.grid("centroids").columns) > 1
    guide = [
        writer.say("chart_plane_guide" if plane else "chart_line_guide"),
        writer.say("chart_regions") * (plane and has_regions(writer)),
        writer.say("chart_sample", rows=len(analysis.sample)) * analysis.sampled,
        _cut(writer, "classes", MOST_DRAWN_CLASSES, len(analysis.classes)),
    ]
    return _chart(writer, "scores", finding, guide=guide)


def structure(writer: Writer, grid: Grid, finding: str) -> Chart:
    guide = [
        writer.say("chart_structure_guide"),
        _cut(writer, "variables", MOST_DRAWN_VARIABLES, len(grid.rows)),
    ]
    return _chart(writer, "structure", finding, grid, guide=guide)


def confusion(writer: Writer, finding: str) -> Chart:
    guide = [
        writer.say("chart_confusion_guide"),
        _cut(writer, "classes", MOST_HEAT_CLASSES, len(writer.analysis.classes)),
    ]
    return _chart(writer, "confusion", finding, guide=guide)


def roc(writer: Writer, weakest_first: Sequence[str], finding: str) -> Chart:
    guide = [
        writer.say("chart_roc_guide"),
        _cut(writer, "curves", MOST_DRAWN_CLASSES, len(weakest_first)),
    ]
    return _chart(writer, "roc", finding, weakest_first[:MOST_DRAWN_CLASSES], guide=guide)


def comparison(writer: Writer, names: Mapping[str, str], finding: str) -> Chart:
    return _chart(writer, "comparison", finding, names)
