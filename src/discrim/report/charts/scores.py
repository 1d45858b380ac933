"""The chart of canonical scores.

With two discriminant functions or more, it is the plane of the first two, with each class's
ellipse and region. With one, it is a histogram of each class, above a lane of its points.

`ScorePlot` has the numbers. In this module `n_functions` is the number of functions drawn, 1 or 2.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from discrim.analysis.results import Analysis
from discrim.analysis.sample_plot import SamplePlot
from discrim.analysis.score_plot import ScorePlot
from discrim.base.messages import Translator
from discrim.core.arrays import Floats, Ints
from discrim.report.charts.captions import MOST_DRAWN_CLASSES, MOST_ELLIPSES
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

# The 95% point of χ² on two degrees of freedom: the squared Mahalanobis radius of an ellipse.
_CHI2_95 = 5.991464547107979
_NORMAL_95 = 1.959963984540054  # The same in one dimension, in standard deviations.
_GRID_SIZE = 240  # The regions are traced on a grid with this many points along each side.
_TRANSLUCENT_WHITE = (1.0, 1.0, 1.0, 0.6)  # So that a centroid does not hide the points under it.
_MOST_NAMED_ROWS = 12  # If there are more rows to classify, none has its name printed.
_MOST_UNJITTERED_POINTS = 30


def draw(figure: Figure, writer: Writer[Analysis], plot: ScorePlot) -> None:
    """Draw the classes' scores and centroids, the rows to classify, and the rule's regions."""
    classes = writer.class_names
    class_names = shortened(classes[:MOST_DRAWN_CLASSES])
    unlabelled, unlabelled_scores = _unlabelled_rows(writer, plot.scores.shape[1])

    if plot.scores.shape[1] == 1:
        lane_names = list(class_names)
        if unlabelled.height:
            lane_names.append(writer.say("status_unlabelled"))
        heights = _lane_heights(plot.scores[:, 0], plot.sample.codes)
        axes = _draw_one_function(figure, writer, plot, heights, lane_names)
        points = np.column_stack([plot.scores, heights])
        last_lane = np.full(unlabelled.height, len(class_names))
        unlabelled_points = np.column_stack([unlabelled_scores, last_lane])
    else:
        axes = _draw_plane(figure, writer, plot, class_names)
        points = plot.scores
        unlabelled_points = unlabelled_scores

    legend_entries = [
        Line2D([], [], linestyle="", marker=marker(code), color=colour(code), label=name)
        for code, name in enumerate(class_names)
    ]
    _add_hover_names(axes, writer, plot, points)
    if unlabelled.height:
        legend_entries += _draw_unlabelled(axes, writer, unlabelled, unlabelled_points)
    # The regions come last, since they fill the limits that all the points have set.
    if len(classes) <= MOST_DRAWN_CLASSES and plot.has_regions:
        _draw_regions(axes, plot)
    figure.legend(handles=legend_entries, loc="outside right upper", fontsize=8, handletextpad=0.2)


def _axis_title(writer: Writer[Analysis], plot: ScorePlot, function: int) -> str:
    """Return the name of the function with this index, and its share of the separation."""
    return f"{writer.label('function', function + 1)} ({percent(plot.axes.shares[function])})"


# Two functions


def _draw_plane(
    figure: Figure, writer: Writer[Analysis], plot: ScorePlot, class_names: Sequence[str]
) -> Axes:
    """Draw each class's points, ellipse and named centroid, and return the new axes."""
    axes = figure.add_subplot(
        xlabel=_axis_title(writer, plot, 0), ylabel=_axis_title(writer, plot, 1)
    )
    centroids = plot.centroids[:MOST_DRAWN_CLASSES]
    for code, centroid in enumerate(centroids):
        members = plot.scores[plot.sample.codes == code]
        draw_points(axes, members[:, 0], members[:, 1], code, len(plot.scores))
        covariance = plot.class_covariances[code]
        if len(plot.class_covariances) <= MOST_ELLIPSES and covariance is not None:
            x, y = _ellipse(centroid, covariance)
            axes.plot(x, y, color=colour(code), linewidth=1, linestyle=dashes(code))
        _draw_centroid(axes, centroid[0], centroid[1], code, size=10, zorder=4)
    extent = np.ptp(plot.scores, axis=0).clip(1e-12)
    _name_centroids(axes, class_names, centroids, extent)
    return axes


def _ellipse(centre: Floats, covariance: Floats) -> Floats:
    """Return the outline, of shape (2, n_points), that holds 95% of a bivariate normal."""
    angles = np.linspace(0, 2 * np.pi, 90)
    circle = np.sqrt(_CHI2_95) * np.array([np.cos(angles), np.sin(angles)])
    outline: Floats = centre[:, None] + np.linalg.cholesky(covariance) @ circle
    return outline


def _name_centroids(axes: Axes, names: Sequence[str], centroids: Floats, extent: Floats) -> None:
    """Print each name above its centroid, or below if the nearest other centroid is close above.

    `extent` is the range of the scores on each axis, in units of which distances are judged.
    """
    for name, centroid in zip(names, centroids, strict=True):
        offsets = (centroids - centroid) / extent
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        # The very nearest is the centroid itself.
        neighbour = np.argsort(distances, kind="stable")[:2][-1]
        is_covered = offsets[neighbour, 1] > 0 and distances[neighbour] < 0.2
        _print_name(axes, name, centroid, rise=-16 if is_covered else 9, size=8.5)


def _draw_regions(axes: Axes, plot: ScorePlot) -> None:
    """Shade and outline the part of the visible plane that is assigned to each class."""
    x_limits = axes.get_xlim()
    y_limits = axes.get_ylim()
    x = np.linspace(*x_limits, _GRID_SIZE)
    y = np.linspace(*y_limits, _GRID_SIZE)
    grid_points = np.array(np.meshgrid(x, y)).reshape(2, -1).T
    # A class's lead over the rest is positive in its region, and zero on the boundary.
    leads = plot.leads(grid_points).reshape(-1, _GRID_SIZE, _GRID_SIZE)
    for code, lead in enumerate(leads):
        if lead.max() > 0 > lead.min():
            levels = [0, lead.max() + 1]
            axes.contourf(x, y, lead, levels, colors=[colour(code)], alpha=0.09, zorder=0)
            axes.contour(x, y, lead, [0], colors=[GREY], linewidths=0.6, zorder=1)
    axes.set(xlim=x_limits, ylim=y_limits)


# One function


def _lane_heights(scores: Floats, codes: Ints) -> Floats:
    """Return each point's height: its class's code, with jitter if points would overlap."""
    has_ties = len(np.unique(scores)) < len(scores)
    if len(scores) > _MOST_UNJITTERED_POINTS or has_ties:
        return codes + np.random.default_rng(0).uniform(-0.3, 0.3, len(scores))
    return codes.astype(np.float64)


def _draw_one_function(
    figure: Figure,
    writer: Writer[Analysis],
    plot: ScorePlot,
    heights: Floats,
    lane_names: Sequence[str],
) -> Axes:
    """Draw the classes' histograms above their lanes of points, and return the lanes' axes.

    `heights`, of shape (n_samples,), is from `_lane_heights`. There is a lane for each class,
    and one more if there are rows to classify.
    """
    scores = plot.scores[:, 0]
    centroids = plot.centroids[:MOST_DRAWN_CLASSES, 0]
    n_lanes = len(lane_names)
    figure.set_figheight(3.6)
    panels = figure.subplots(2, sharex=True, height_ratios=(3, min(0.7 * n_lanes, 4)))
    histograms: Axes = panels[0]
    lanes: Axes = panels[1]

    n_bins = int(np.clip(2 * np.sqrt(len(scores)), 8, 40))
    edges = np.histogram_bin_edges(scores, n_bins)
    for code, centroid in enumerate(centroids):
        in_class = plot.sample.codes == code
        _draw_histogram(histograms, scores[in_class], edges, code)
        draw_points(lanes, scores[in_class], heights[in_class], code, len(scores))
        _draw_centroid(lanes, centroid, code, code, size=9)
    if writer.has("threshold"):
        _draw_threshold(histograms, lanes, writer)

    histograms.set_ylabel(writer.say("col_count"))
    histograms.locator_params(axis="y", integer=True)
    bottom = n_lanes - 0.4
    if n_lanes > len(centroids):
        bottom += 0.5  # Room for the names under the rows to classify.
    lanes.set_ylim(bottom, -0.6)
    lanes.tick_params(axis="y", length=0)
    lanes.spines["left"].set_visible(False)
    lanes.set_yticks(range(n_lanes), lane_names, fontsize=8)
    if len(plot.axes.shares) > 1:
        lanes.set_xlabel(_axis_title(writer, plot, 0))
    else:
        lanes.set_xlabel(writer.label("function", 1))  # Its share could only be 100%.
    return lanes


def _draw_histogram(axes: Axes, scores: Floats, edges: Floats, code: int) -> None:
    """Draw one class's histogram, translucent and hatched so that the others show through."""
    counts, _ = np.histogram(scores, edges)
    axes.stairs(
        counts,
        edges,
        fill=True,
        facecolor=(colour(code), 0.3),
        edgecolor=colour(code),
        hatch=hatch(code),
        linewidth=1,
    )


def _draw_threshold(histograms: Axes, lanes: Axes, writer: Writer[Analysis]) -> None:
    """Draw the score that divides two classes as a line through both panels, labelled above."""
    threshold = writer.frame("threshold")["threshold"][0]
    for axes in (histograms, lanes):
        axes.axvline(threshold, color=INK, linestyle="--", linewidth=1)
    histograms.annotate(
        writer.say("axis_threshold", value=threshold),
        (threshold, 1),
        xycoords=("data", "axes fraction"),
        ha="center",
        va="bottom",
    )


# One new sample among the classes


def draw_sample(
    figure: Figure, plot: SamplePlot, classes: Sequence[str], translator: Translator
) -> None:
    """Draw the sample as a star, among the nearest classes' centroids, outlines and any points."""
    codes = plot.nearest_classes(MOST_DRAWN_CLASSES)
    names = shortened([classes[code] for code in codes])
    sample_name = translator("page.this_sample")
    function = translator("report.function", number=1)
    axes = figure.add_subplot(xlabel=function)
    if len(plot.sample) == 1:
        _draw_sample_lanes(axes, plot, codes)
        axes.set_yticks(range(len(codes) + 1), [*names, sample_name])
        figure.set_figheight(1.6 + 0.4 * len(codes))
        star = np.array([plot.sample[0], len(codes)])
    else:
        _draw_sample_plane(axes, plot, codes, names)
        axes.set_ylabel(translator("report.function", number=2))
        star = plot.sample
        _print_name(axes, sample_name, star, rise=-20, size=9)
        axes.margins(0.08)
    axes.plot(*star, "*", color=INK, markeredgecolor="white", markersize=19, zorder=8)


def _draw_sample_plane(axes: Axes, plot: SamplePlot, codes: Ints, names: Sequence[str]) -> None:
    for code in codes.tolist():
        members = plot.points[plot.codes == code]
        draw_points(axes, members[:, 0], members[:, 1], code, len(plot.points))
        covariance = plot.covariances[code]
        if covariance is not None:
            x, y = _ellipse(plot.centroids[code], covariance)
            axes.plot(x, y, color=colour(code), linewidth=1, linestyle=dashes(code))
        centroid = plot.centroids[code]
        _draw_centroid(axes, centroid[0], centroid[1], code, size=10, zorder=4)
    centroids = plot.centroids[codes]
    extent = np.ptp(np.vstack([centroids, plot.sample]), axis=0).clip(1e-12)
    _name_centroids(axes, names, centroids, extent)


def _draw_sample_lanes(axes: Axes, plot: SamplePlot, codes: Ints) -> None:
    """Draw a lane for each class, and a line through them all at the sample's score."""
    scores = plot.points[:, 0]
    jitter = _lane_heights(scores, plot.codes) - plot.codes
    for lane, code in enumerate(codes.tolist()):
        in_class = plot.codes == code
        draw_points(axes, scores[in_class], lane + jitter[in_class], code, len(scores))
        centroid = plot.centroids[code, 0]
        variance = plot.covariances[code]
        if variance is not None:
            reach = _NORMAL_95 * np.sqrt(variance.item())
            box = Rectangle((centroid - reach, lane - 0.38), 2 * reach, 0.76, fill=False)
            axes.add_patch(box).set(edgecolor=colour(code), linestyle=dashes(code))
        _draw_centroid(axes, centroid, lane, code, size=9)
    axes.axvline(plot.sample[0], color=INK, linestyle="--", linewidth=1)
    axes.set_ylim(len(codes) + 0.6, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


# Points and their names, in either form of the chart


def draw_points(axes: Axes, x: Floats, y: Floats, code: int, n_all_points: int) -> None:
    """Draw one class's points, smaller the more points the whole chart has."""
    if n_all_points < 50:
        size = 6.0
    elif n_all_points < 600:
        size = 4.0
    else:
        size = 2.5
    axes.plot(
        x,
        y,
        linestyle="",
        marker=marker(code),
        markersize=size,
        color=colour(code),
        markeredgewidth=0,
        alpha=0.75,
    )


def _draw_centroid(
    axes: Axes, x: float, y: float, code: int, *, size: float, zorder: float = Line2D.zorder
) -> None:
    """Draw a class's centroid as a large open form of its marker."""
    axes.plot(
        x,
        y,
        marker=marker(code),
        markersize=size,
        color=_TRANSLUCENT_WHITE,
        markeredgecolor=INK,
        markeredgewidth=1.5,
        zorder=zorder,
    )


def _unlabelled_rows(writer: Writer[Analysis], n_functions: int) -> tuple[pl.DataFrame, Floats]:
    """Return the rows to classify that have scores, and the scores as (n_rows, n_functions)."""
    if not writer.has("unlabelled"):
        return pl.DataFrame(), np.empty((0, n_functions))
    rows = writer.frame("unlabelled").drop_nulls("score_1")
    score_columns = [f"score_{function + 1}" for function in range(n_functions)]
    return rows, rows.select(score_columns).to_numpy()


def _draw_unlabelled(
    axes: Axes, writer: Writer[Analysis], rows: pl.DataFrame, points: Floats
) -> list[Line2D]:
    """Draw the rows to classify as crosses, named if they are few, and return their legend entry.

    `points` has shape (n_rows, 2).
    """
    status = writer.say("status_unlabelled")
    axes.add_artist(NamedPoints(points, lambda: hover_names(writer, rows, [status] * rows.height)))
    size = 6 if rows.height < 100 else 3
    crosses = axes.plot(
        points[:, 0], points[:, 1], "x", label=status, color=INK, markersize=size, zorder=7
    )
    if rows.height <= _MOST_NAMED_ROWS:
        names = [
            row.get("id") or writer.say("row_number", number=row["row"]) for row in rows.to_dicts()
        ]
        for name, point in zip(shortened(names, 12), points, strict=True):
            _print_name(axes, name, point, rise=-13, size=7)
    return crosses


def _add_hover_names(axes: Axes, writer: Writer[Analysis], plot: ScorePlot, points: Floats) -> None:
    """Let the HTML report name the row behind each drawn point, if the rows can be located.

    `points` has shape (n_samples, 2).
    """
    locate = plot.locate
    if locate is None:
        return
    is_drawn = plot.sample.codes < MOST_DRAWN_CLASSES
    positions = plot.sample.positions[is_drawn]
    labels = [writer.class_names[code] for code in plot.sample.codes[is_drawn]]
    axes.add_artist(
        NamedPoints(points[is_drawn], lambda: hover_names(writer, locate(positions), labels))
    )


def hover_names(writer: Writer[Analysis], rows: pl.DataFrame, labels: Sequence[str]) -> list[str]:
    """Return "file · row number · id · label" for each row, without the parts that it lacks."""
    names = []
    for row, label in zip(rows.to_dicts(), labels, strict=True):
        parts = [row.get("file"), writer.say("row_number", number=row["row"]), row.get("id"), label]
        names.append(" · ".join(part for part in parts if part))
    return names


def _print_name(axes: Axes, name: str, point: Floats, *, rise: float, size: float) -> None:
    """Print a name on a pale ground, `rise` typographic points above a point of the chart."""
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
