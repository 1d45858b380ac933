"""The chart of canonical scores: a plane with regions, or one axis with histograms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Analysis
from discrim.analysis.score_plot import ScorePlot
from discrim.core.arrays import Floats, Ints
from discrim.report.charts.style import GREY, INK, colour, dashes, hatch, marker, short
from discrim.report.writer import Writer

_CHI2_95 = 5.991464547107979  # On two degrees of freedom.
_GRID = 240


def draw(figure: Figure, writer: Writer[Analysis], plot: ScorePlot, most: int) -> None:
    outcome, scores, codes = writer.outcome, plot.scores, plot.sample.codes
    drawn = range(min(len(outcome.classes), most))
    titles = [
        f"{writer.label('function', at + 1)} ({plot.axes.shares[at]:.1%})"
        for at in range(scores.shape[1])
    ]
    if len(titles) == 1:
        _line(figure, writer, scores[:, 0], codes, plot.centroids[drawn, 0]).set_xlabel(titles[0])
    else:
        axes = figure.add_subplot(xlabel=titles[0], ylabel=titles[1])
        _plane(axes, scores, codes, plot.centroids[drawn], plot.spreads)
        if len(drawn) == len(outcome.classes) and plot.has_regions:
            _regions(axes, plot)
    handles = [
        Line2D(
            [],
            [],
            linestyle="",
            marker=marker(at),
            color=colour(at),
            label=short(outcome.classes[at]),
        )
        for at in drawn
    ]
    figure.legend(handles=handles, loc="outside right upper", fontsize=8, handletextpad=0.2)


def _dots(axes: Axes, x: Floats, y: Floats, at: int, crowd: int) -> None:
    axes.plot(
        x,
        y,
        linestyle="",
        marker=marker(at),
        markersize=4 if crowd < 600 else 2.5,
        color=colour(at),
        markeredgewidth=0,
        alpha=0.75,
    )


def _plane(
    axes: Axes, scores: Floats, codes: Ints, centroids: Floats, spreads: list[Floats | None]
) -> None:
    angles = np.linspace(0, 2 * np.pi, 90)
    circle = np.sqrt(_CHI2_95) * np.array([np.cos(angles), np.sin(angles)])
    for at, centroid in enumerate(centroids):
        _dots(axes, scores[codes == at, 0], scores[codes == at, 1], at, len(scores))
        if (spread := spreads[at]) is not None:
            axes.plot(
                *(centroid[:, None] + np.linalg.cholesky(spread) @ circle),
                color=colour(at),
                linewidth=1,
                linestyle=dashes(at),
            )
        axes.plot(
            *centroid,
            marker=marker(at),
            markersize=10,
            color="white",
            markeredgecolor=INK,
            markeredgewidth=1.5,
            zorder=4,
        )


def _regions(axes: Axes, plot: ScorePlot) -> None:
    limits = axes.get_xlim(), axes.get_ylim()
    x, y = (np.linspace(*each, _GRID) for each in limits)
    leads = plot.leads(np.array(np.meshgrid(x, y)).reshape(2, -1).T)
    for at, lead in enumerate(leads.reshape(-1, _GRID, _GRID)):
        if lead.max() > 0 > lead.min():
            axes.contourf(
                x, y, lead, [0, lead.max() + 1], colors=[colour(at)], alpha=0.09, zorder=0
            )
            axes.contour(x, y, lead, [0], colors=[GREY], linewidths=0.6, zorder=1)
    axes.set(xlim=limits[0], ylim=limits[1])


def _line(
    figure: Figure, writer: Writer[Analysis], scores: Floats, codes: Ints, centroids: Floats
) -> Axes:
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, min(0.5 * len(centroids), 3)))
    edges = np.histogram_bin_edges(scores, int(np.clip(2 * np.sqrt(len(scores)), 8, 40)))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(scores)) * (len(scores) > 30)
    for at, centroid in enumerate(centroids):
        counts = np.histogram(scores[codes == at], edges)[0]
        above.stairs(
            counts,
            edges,
            fill=True,
            facecolor=(colour(at), 0.3),
            edgecolor=colour(at),
            hatch=hatch(at),
            linewidth=1,
        )
        _dots(below, scores[codes == at], at + jitter[codes == at], at, len(scores))
        below.plot(
            centroid,
            at,
            marker=marker(at),
            markersize=9,
            color="white",
            markeredgecolor=INK,
            markeredgewidth=1.5,
        )
    if writer.has("threshold"):
        cut = writer.frame("threshold")["threshold"][0]
        for axes in (above, below):
            axes.axvline(cut, color=INK, linestyle="--", linewidth=1)
        above.annotate(
            writer.say("axis_threshold", value=round(cut, 3) + 0.0),
            (cut, 1),
            xycoords=("data", "axes fraction"),
            ha="center",
            va="bottom",
        )
    above.set_ylabel(writer.say("col_count"))
    above.yaxis.get_major_locator().set_params(integer=True)
    below.set(yticks=[], ylim=(len(centroids) - 0.4, -0.6))
    below.spines["left"].set_visible(False)
    result: Axes = below
    return result
