"""The chart of the first components' loadings along a spectrum."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats
from discrim.report.charts.style import GREY, colour, dashes
from discrim.report.writer import Writer


def draw(
    figure: Figure, writer: Writer[Outcome], places: Floats, loadings: Floats, names: Sequence[str]
) -> None:
    """Draw a curve for each of the named components. `loadings` is (n_points, len(names))."""
    figure.set_figheight(2.8)
    axes = figure.add_subplot(
        xlabel=writer.say("axis_place"), ylabel=writer.heading("loading"), xlim=places[[0, -1]]
    )
    axes.axhline(0, color=GREY, linewidth=0.6)
    for index, (curve, name) in enumerate(zip(loadings.T, names, strict=True)):
        axes.plot(
            places, curve, linewidth=1, label=name, color=colour(index), linestyle=dashes(index)
        )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, fontsize=8)
