"""The report's charts as blocks of the document, each with its caption and its guide to reading.

Nothing is drawn here. A block holds a function that draws it, so Matplotlib is imported only by
a format that shows pictures. Throughout, `finding` is a sentence on what the chart shows in this
analysis, and may be empty.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from discrim.analysis.results import Analysis, Outcome
from discrim.analysis.score_plot import ScorePlot
from discrim.analysis.tables.grid import Grid
from discrim.core.arrays import Floats, Ints
from discrim.report.document import Chart
from discrim.report.writer import Writer, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These limits are judgements of how much a chart can hold and still be read.
MOST_DRAWN_CLASSES = 20
MOST_HEAT_MAP_CLASSES = 60
MOST_ELLIPSES = 10  # With more classes than this, none has its ellipse.
MOST_DRAWN_VARIABLES = 20


def chart(
    writer: Writer[Outcome],
    key: str,
    finding: str,
    *arguments: object,
    guide: Sequence[str] = (),
    caption: str = "",
    appendix: bool = False,
) -> Chart:
    """Return the block for a chart, without drawing it yet.

    Parameters
    ----------
    key : str
        The name of the module in this package that draws the chart.
    *arguments
        What that module's `draw` takes after the figure and the writer.
    guide : sequence of str
        Sentences on how to read the chart; by default, the catalog's `chart_<key>_guide`. Empty
        ones are left out.
    caption : str
        By default, the catalog's `chart_<key>`.
    appendix : bool
        Whether the chart belongs in the appendix.
    """

    def draw() -> Figure:
        from discrim.report.charts.style import new_figure

        with new_figure() as figure:
            import_module(f"discrim.report.charts.{key}").draw(figure, writer, *arguments)
        return figure

    if not guide:
        guide = [writer.say(f"chart_{key}_guide")]
    return Chart(
        key=key,
        caption=caption or writer.say(f"chart_{key}"),
        draw=draw,
        guide=writer.sentences(*guide),
        finding=finding,
        appendix=appendix,
    )


def cut_note(writer: Writer[Outcome], items: str, shown: int, total: int) -> str:
    """Return a sentence that only `shown` of the `items` are drawn, or "" if all of them are."""
    if total <= shown:
        return ""
    return writer.say(f"chart_cut_{items}", shown=shown, total=total)


def scores(writer: Writer[Analysis], plot: ScorePlot, finding: str) -> Chart:
    """Return the chart of canonical scores, which is a territorial map if it has regions."""
    n_classes = len(writer.outcome.classes)
    is_plane = plot.axes.count > 1
    has_regions = n_classes <= MOST_DRAWN_CLASSES and plot.has_regions

    guide = [
        writer.say("chart_held_out_points" if plot.held_out else "chart_training_points"),
        writer.say("chart_plane_guide" if is_plane else "chart_line_guide"),
    ]
    if is_plane and n_classes <= MOST_ELLIPSES:
        guide.append(writer.say("chart_ellipses"))
    if has_regions:
        guide.append(writer.say("chart_regions"))
    if writer.has("unlabelled"):
        guide.append(writer.say("chart_unlabelled"))
    if writer.outcome.sampled:
        guide.append(writer.say("chart_sample", rows=len(plot.sample)))
    guide.append(cut_note(writer, "classes", MOST_DRAWN_CLASSES, n_classes))

    if has_regions:
        caption = writer.say("chart_territories")
    elif plot.held_out:
        caption = writer.say("chart_held_out_scores")
    else:
        caption = writer.say("chart_scores")
    return chart(writer, "scores", finding, plot, guide=guide, caption=caption)


def structure(writer: Writer[Outcome], grid: Grid) -> Chart:
    """Return the bar chart of the structure coefficients in the grid's "correlation" layer."""
    guide = [
        writer.say("chart_structure_guide"),
        cut_note(writer, "variables", MOST_DRAWN_VARIABLES, len(grid.rows)),
    ]
    return chart(writer, "structure", "", grid, guide=guide, appendix=True)


def curves(writer: Writer[Outcome], finding: str, columns: Ints, places: Floats) -> Chart:
    """Return the chart of the classes' mean spectra.

    `columns` are the indices of the variables that form the spectrum, and `places` are their
    positions along it, such as wavelengths.
    """
    guide = [
        writer.say("chart_curves_guide"),
        cut_note(writer, "classes", MOST_DRAWN_CLASSES, len(writer.outcome.classes)),
    ]
    return chart(writer, "curves", finding, columns, places, guide=guide)


def confusion(writer: Writer[Outcome], finding: str, appendix: bool) -> Chart:
    """Return the heat map of the confusion matrices."""
    guide = [
        writer.say("chart_confusion_guide"),
        cut_note(writer, "classes", MOST_HEAT_MAP_CLASSES, len(writer.outcome.classes)),
    ]
    return chart(writer, "confusion", finding, guide=guide, appendix=appendix)


def roc(
    writer: Writer[Outcome], weakest_first: Sequence[str], finding: str, notes: Sequence[str]
) -> Chart:
    """Return the chart of ROC curves, which goes in the appendix if there are over two classes.

    `weakest_first` lists the classes whose curves are wanted, so that the strongest are left out
    if there are too many. `notes` are further sentences for the guide.
    """
    is_multiclass = len(writer.outcome.classes) > 2
    guide = []
    if is_multiclass:
        guide.append(writer.say("chart_roc_classes"))
    guide.append(writer.say("chart_roc_guide"))
    guide.extend(notes)
    guide.append(cut_note(writer, "curves", MOST_DRAWN_CLASSES, len(weakest_first)))
    drawn = weakest_first[:MOST_DRAWN_CLASSES]
    if writer.outcome.model.order:
        drawn = sorted(drawn, key=writer.outcome.classes.index)
    return chart(writer, "roc", finding, drawn, guide=guide, appendix=is_multiclass)


def comparison(writer: Writer[Outcome], names: Mapping[str, str]) -> Chart:
    """Return the chart of the compared methods' accuracies. `names` has each method's title."""
    accuracies = writer.frame("comparison")["accuracy"].drop_nulls().to_list()
    least = percent(min(accuracies))
    most = percent(max(accuracies))
    key = "comparison_alike" if least == most else "comparison_range"
    return chart(writer, "comparison", writer.finding(key, least=least, most=most), names)
