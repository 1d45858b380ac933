"""The report's charts as document blocks. Matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from discrim.analysis.results import Analysis, Outcome
from discrim.analysis.score_plot import ScorePlot
from discrim.analysis.tables.grid import Grid
from discrim.core.arrays import Floats, Ints
from discrim.report.document import Chart
from discrim.report.writer import Writer, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN_CLASSES = 20
MOST_HEAT_CLASSES = 60
MOST_ELLIPSES = 10
MOST_DRAWN_VARIABLES = 20


def chart(
    writer: Writer[Outcome],
    key: str,
    finding: str,
    *arguments: Any,
    guide: Sequence[str] = (),
    caption: str = "",
    appendix: bool = False,
) -> Chart:
    """What the module `key` draws from the writer and the arguments."""

    def draw() -> Figure:
        from discrim.report.charts.style import new_figure

        with new_figure() as figure:
            import_module(f"discrim.report.charts.{key}").draw(figure, writer, *arguments)
        return figure

    explained = writer.sentences(*guide or [writer.say(f"chart_{key}_guide")])
    caption = caption or writer.say(f"chart_{key}")
    return Chart(key, caption, draw, explained, finding, appendix=appendix)


def _cut(writer: Writer[Outcome], kind: str, shown: int, total: int) -> str:
    return writer.say(f"chart_cut_{kind}", shown=shown, total=total) if total > shown else ""


def scores(writer: Writer[Analysis], plot: ScorePlot, finding: str) -> Chart:
    outcome, say = writer.outcome, writer.say
    mapped = len(outcome.classes) <= MOST_DRAWN_CLASSES and plot.has_regions
    guide = [
        say("chart_held_out_points" if plot.held_out else "chart_training_points"),
        say("chart_plane_guide" if plot.axes.count > 1 else "chart_line_guide"),
        say("chart_ellipses") * (plot.axes.count > 1 and len(outcome.classes) <= MOST_ELLIPSES),
        say("chart_regions") * mapped,
        say("chart_unlabelled") * writer.has("unlabelled"),
        say("chart_sample", rows=len(plot.sample)) * outcome.sampled,
        _cut(writer, "classes", MOST_DRAWN_CLASSES, len(outcome.classes)),
    ]
    name = "territories" if mapped else "held_out_scores" if plot.held_out else "scores"
    caption = say(f"chart_{name}")
    return chart(writer, "scores", finding, plot, MOST_DRAWN_CLASSES, guide=guide, caption=caption)


def structure(writer: Writer[Outcome], grid: Grid) -> Chart:
    guide = [
        writer.say("chart_structure_guide"),
        _cut(writer, "variables", MOST_DRAWN_VARIABLES, len(grid.rows)),
    ]
    return chart(writer, "structure", "", grid, MOST_DRAWN_VARIABLES, guide=guide, appendix=True)


def curves(writer: Writer[Outcome], finding: str, columns: Ints, places: Floats) -> Chart:
    guide = [
        writer.say("chart_curves_guide"),
        _cut(writer, "classes", MOST_DRAWN_CLASSES, len(writer.outcome.classes)),
    ]
    return chart(writer, "curves", finding, columns, places, MOST_DRAWN_CLASSES, guide=guide)


def confusion(writer: Writer[Outcome], finding: str, appendix: bool) -> Chart:
    guide = [
        writer.say("chart_confusion_guide"),
        _cut(writer, "classes", MOST_HEAT_CLASSES, len(writer.outcome.classes)),
    ]
    return chart(writer, "confusion", finding, MOST_HEAT_CLASSES, guide=guide, appendix=appendix)


def roc(
    writer: Writer[Outcome], weakest_first: Sequence[str], finding: str, notes: Sequence[str]
) -> Chart:
    many = len(writer.outcome.classes) > 2
    guide = [
        writer.say("chart_roc_classes") * many,
        writer.say("chart_roc_guide"),
        *notes,
        _cut(writer, "curves", MOST_DRAWN_CLASSES, len(weakest_first)),
    ]
    drawn = weakest_first[:MOST_DRAWN_CLASSES]
    return chart(writer, "roc", finding, drawn, guide=guide, appendix=many)


def comparison(writer: Writer[Outcome], names: Mapping[str, str]) -> Chart:
    accuracy = writer.frame("comparison")["accuracy"].drop_nulls().to_list()
    ends = {"least": percent(min(accuracy)), "most": percent(max(accuracy))}
    key = "comparison_alike" if ends["least"] == ends["most"] else "comparison_range"
    return chart(writer, "comparison", writer.finding(key, **ends), names)
