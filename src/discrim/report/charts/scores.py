"""The chart of canonical scores: a plane with regions, or one axis with histograms."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Analysis
from discrim.analysis.score_plot import ScorePlot
from discrim.core.arrays import Floats, Ints
from discrim.report.charts.captions import MOST_ELLIPSES
from discrim.report.charts.style import (
    GREY,
    INK,
    NamedPoints,
    colour,
    dashes,
    hatch,
    marker,
    shortened,
)
from discrim.report.writer import Writer, percent

_CHI2_95 = 5.991464547107979  # On two degrees of freedom.
_GRID = 240
_CLEAR = (1.0, 1.0, 1.0, 0.6)  # So that a centroid does not hide the points under it.
_MOST_NAMED = 12


def draw(figure: Figure, writer: Writer[Analysis], plot: ScorePlot, most: int) -> None:
    outcome, scores, codes = writer.outcome, plot.scores, plot.sample.codes
    names = shortened(writer.class_names[:most])
    centroids = plot.centroids[:most]
    titles = [
        f"{writer.label('function', at + 1)} ({percent(plot.axes.shares[at])})"
        for at in range(scores.shape[1])
    ]
    waiting, waiting_names = _unlabelled(writer, len(titles))
    handles = [
        Line2D([], [], linestyle="", marker=marker(at), color=colour(at), label=name)
        for at, name in enumerate(names)
    ]
    if len(titles) == 1:
        axes = _line(figure, writer, scores[:, 0], codes, centroids[:, 0], bool(len(waiting)))
        lanes = [*names, *[writer.say("status_unlabelled")] * bool(len(waiting))]
        axes.set_yticks(range(len(lanes)), lanes, fontsize=8)
        axes.set_xlabel(titles[0] if len(plot.axes.shares) > 1 else writer.label("function", 1))
        waiting = np.column_stack([waiting, np.full(len(waiting), len(names))])
    else:
        axes = figure.add_subplot(xlabel=titles[0], ylabel=titles[1])
        _plane(axes, scores, codes, centroids, plot.spreads)
        _name_centroids(axes, names, centroids, np.ptp(scores, axis=0).clip(1e-12))
    if locate := plot.locate:
        points = scores if len(titles) > 1 else np.column_stack([scores, _lanes(scores, codes)])
        drawn = codes < len(names)
        positions, labels = (
            plot.sample.positions[drawn],
            [writer.class_names[at] for at in codes[drawn]],
        )
        axes.add_artist(
            NamedPoints(points[drawn], lambda: _described(writer, locate(positions), labels))
        )
    if len(waiting):
        rows, status = (
            writer.frame("unlabelled").drop_nulls("score_1"),
            writer.say("status_unlabelled"),
        )
        axes.add_artist(
            NamedPoints(waiting, partial(_described, writer, rows, [status] * len(rows)))
        )
        look: dict[str, Any] = {
            "color": INK,
            "markersize": 6 if len(waiting) < 100 else 3,
            "zorder": 7,
        }
        handles += axes.plot(*waiting.T, "x", label=writer.say("status_unlabelled"), **look)
        for name, point in zip(waiting_names, waiting, strict=False):
            _name(axes, name, point, -13, 7)
    if len(names) == len(outcome.classes) and plot.has_regions:
        _regions(axes, plot)
    figure.legend(handles=handles, loc="outside right upper", fontsize=8, handletextpad=0.2)


def _described(writer: Writer[Analysis], rows: pl.DataFrame, classes: list[str]) -> list[str]:
    parts = (
        (each.get("file"), writer.say("row_number", number=each["row"]), each.get("id"), label)
        for each, label in zip(rows.to_dicts(), classes, strict=True)
    )
    return [" · ".join(filter(None, each)) for each in parts]


def _lanes(scores: Floats, codes: Ints) -> Floats:
    """The points' heights: a lane for each class, with jitter if they would overlap."""
    crowded = len(scores) > 30 or len(np.unique(scores)) < len(scores)
    return codes + np.random.default_rng(0).uniform(-0.3, 0.3, len(scores)) * crowded


def _unlabelled(writer: Writer[Analysis], functions: int) -> tuple[Floats, list[str]]:
    """The scores of the rows without a class, and their names if they are few."""
    if not writer.has("unlabelled"):
        return np.empty((0, functions)), []
    table = writer.frame("unlabelled").drop_nulls("score_1")
    scores = table.select(f"score_{at + 1}" for at in range(functions)).to_numpy()
    if table.height > _MOST_NAMED:
        return scores, []
    names = [
        each.get("id") or writer.say("row_number", number=each["row"]) for each in table.to_dicts()
    ]
    return scores, shortened(names, 12)


def _name_centroids(axes: Axes, names: list[str], centroids: Floats, extent: Floats) -> None:
    """Above each, unless its nearest neighbour is there."""
    for name, centroid in zip(names, centroids, strict=True):
        offsets = (centroids - centroid) / extent
        nearest = offsets[np.argsort(np.hypot(*offsets.T), kind="stable")[:2][-1]]
        crowded = nearest[1] > 0 and np.hypot(*nearest) < 0.2
        _name(axes, name, centroid, -16 if crowded else 9, 8.5)


def _name(axes: Axes, name: str, point: Floats, rise: float, size: float) -> None:
    axes.annotate(
        name,
        (point[0], point[1]),
        (0, rise),
        textcoords="offset points",
        ha="center",
        fontsize=size,
        bbox={"boxstyle": "square,pad=0.1", "facecolor": "white", "alpha": 0.7, "linewidth": 0},
        zorder=6,
        in_layout=False,
    )


def _dots(axes: Axes, x: Floats, y: Floats, at: int, crowd: int) -> None:
    axes.plot(
        x,
        y,
        linestyle="",
        marker=marker(at),
        markersize=6 if crowd < 50 else 4 if crowd < 600 else 2.5,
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
        if len(spreads) <= MOST_ELLIPSES and (spread := spreads[at]) is not None:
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
            color=_CLEAR,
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
    figure: Figure,
    writer: Writer[Analysis],
    scores: Floats,
    codes: Ints,
    centroids: Floats,
    waiting: bool,
) -> Axes:
    lanes = len(centroids) + waiting
    figure.set_figheight(3.6)
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, min(0.7 * lanes, 4)))
    edges = np.histogram_bin_edges(scores, int(np.clip(2 * np.sqrt(len(scores)), 8, 40)))
    heights = _lanes(scores, codes)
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
        _dots(below, scores[codes == at], heights[codes == at], at, len(scores))
        below.plot(
            centroid,
            at,
            marker=marker(at),
            markersize=9,
            color=_CLEAR,
            markeredgecolor=INK,
            markeredgewidth=1.5,
        )
    if writer.has("threshold"):
        cut = writer.frame("threshold")["threshold"][0]
        for axes in (above, below):
            axes.axvline(cut, color=INK, linestyle="--", linewidth=1)
        above.annotate(
            writer.say("axis_threshold", value=cut),
            (cut, 1),
            xycoords=("data", "axes fraction"),
            ha="center",
            va="bottom",
        )
    above.set_ylabel(writer.say("col_count"))
    above.yaxis.get_major_locator().set_params(integer=True)
    below.set_ylim(lanes - 0.4 + 0.5 * waiting, -0.6)
    below.tick_params(axis="y", length=0)
    below.spines["left"].set_visible(False)
    result: Axes = below
    return result
