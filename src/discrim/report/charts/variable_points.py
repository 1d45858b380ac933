"""A chart with a point for each variable: the loading plot, or the S-plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Mask
from discrim.report.charts.style import GREY, NamedPoints, colour, draw_origin, shortened
from discrim.report.writer import Writer

# Judgements of what can be read, and of what is quick to draw.
_MOST_PRINTED_NAMES = 25
_MOST_HOVER_NAMES = 2000
_MOST_VECTOR_POINTS = 5000
# The room that a printed name takes, as shares of the points' range: a character's width, a line.
_CHARACTER_WIDTH = 0.013
_LINE_HEIGHT = 0.04


def draw(
    figure: Figure,
    writer: Writer[Outcome],
    names: Sequence[str],
    points: Floats,
    marked: Mask,
    titles: Sequence[str],
) -> None:
    """Draw the points, of shape (n_features, 2), and name the outermost of them.

    Those that are `marked` stand out in colour. `titles` are those of the two axes.
    """
    axes = figure.add_subplot(xlabel=titles[0], ylabel=titles[1])
    draw_origin(axes)
    is_crowded = len(points) > _MOST_PRINTED_NAMES * 4
    for members, tint, shape in ((~marked, GREY, "o"), (marked, colour(1), "D")):
        axes.plot(
            points[members, 0],
            points[members, 1],
            shape,
            color=tint,
            markersize=2.5 if is_crowded else 4.5,
            markeredgewidth=0,
            rasterized=len(points) > _MOST_VECTOR_POINTS,
        )
    axes.margins(0.1)

    places = points / np.ptp(points, axis=0).clip(1e-300)
    outermost_first = np.lexsort((-np.hypot(places[:, 0], places[:, 1]), ~marked))
    printed = outermost_first[:_MOST_PRINTED_NAMES]
    labels = shortened([names[variable] for variable in printed], 20)
    _print_names(axes, labels, points[printed], places[printed])
    hovered = outermost_first[:_MOST_HOVER_NAMES]
    axes.add_artist(NamedPoints(points[hovered], lambda: [names[variable] for variable in hovered]))


def _print_names(axes: Axes, names: Sequence[str], points: Floats, places: Floats) -> None:
    """Print each name above its point, unless it would cover an earlier name.

    `places` are the points as shares of their range.
    """
    half_widths = np.array([len(name) + 1 for name in names]) * _CHARACTER_WIDTH / 2
    printed: list[int] = []
    for index, name in enumerate(names):
        across, up = np.abs(places[printed] - places[index]).T
        if ((across < half_widths[printed] + half_widths[index]) & (up < _LINE_HEIGHT)).any():
            continue
        printed.append(index)
        point = (points[index, 0], points[index, 1])
        axes.annotate(name, point, (0, 4), textcoords="offset points", ha="center", fontsize=7)
