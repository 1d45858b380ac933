"""The scree plot: each principal component's eigenvalue, and the cumulative share of variance."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from discrim.analysis.results import Outcome
from discrim.report.charts.style import GREY, colour
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], components: pl.DataFrame) -> None:
    """Draw these rows of the table `pca_eigenvalues`, with solid marks for those that are kept."""
    figure.set_figheight(2.5)
    by_size, cumulative = figure.subplots(1, 2)
    numbers = components["component"].to_numpy()
    fills = [colour(0) if kept else "white" for kept in components["kept"]]
    panels = {
        by_size: components["eigenvalue"].to_numpy(),
        cumulative: 100 * components["cumulative"].to_numpy(),
    }
    for axes, heights in panels.items():
        axes.plot(numbers, heights, color=colour(0), linewidth=1)
        axes.scatter(numbers, heights, s=22, c=fills, edgecolors=colour(0), zorder=3, clip_on=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel=writer.say("axis_component"), ylim=(0, None))
    by_size.axhline(1, color=GREY, linewidth=0.8, linestyle="--")  # What one variable holds.
    by_size.set(ylabel=writer.heading("eigenvalue"))
    cumulative.set(ylabel=writer.say("axis_cumulative"), ylim=(0, 100))
