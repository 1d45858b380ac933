"""The chart of the training rows' scores on two PLS or OPLS components, with Hotelling's ellipse.

With a single component, the scores are drawn in the rows' order, between Hotelling's limits.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Analysis
from discrim.report.charts.captions import MOST_DRAWN_CLASSES
from discrim.report.charts.scores import draw_points, hover_names
from discrim.report.charts.style import INK, NamedPoints, colour, draw_origin, marker, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Analysis], titles: Sequence[str]) -> None:
    """Draw each class's points. `titles` has one for each of the one or two components."""
    table = writer.frame("pls_scores")
    semi_axes = writer.frame("pls_ellipse")["semi_axis"].to_numpy()
    axes = figure.add_subplot()
    if len(titles) == 1:
        points = np.column_stack([np.arange(1, table.height + 1), table["score_1"].to_numpy()])
        axes.set(xlabel=writer.say("axis_case_order"), ylabel=titles[0])
        for limit in (-semi_axes[0], semi_axes[0]):
            axes.axhline(limit, color=INK, linewidth=0.9)
    else:
        points = table.select("score_1", "score_2").to_numpy()
        axes.set(xlabel=titles[0], ylabel=titles[1])
        angles = np.linspace(0, 2 * np.pi, 181)
        outline = semi_axes[:, None] * np.array([np.cos(angles), np.sin(angles)])
        axes.plot(outline[0], outline[1], color=INK, linewidth=0.9)
        draw_origin(axes)

    drawn_classes = writer.outcome.classes[:MOST_DRAWN_CLASSES]
    names = shortened(writer.class_names[:MOST_DRAWN_CLASSES])
    legend_entries = []
    for code, (label, name) in enumerate(zip(drawn_classes, names, strict=True)):
        members = points[(table["actual"] == label).to_numpy()]
        draw_points(axes, members[:, 0], members[:, 1], code, table.height)
        legend_entries.append(
            Line2D([], [], linestyle="", marker=marker(code), color=colour(code), label=name)
        )
    figure.legend(handles=legend_entries, loc="outside right upper", fontsize=8, handletextpad=0.2)

    if "row" in table:
        is_drawn = table["actual"].is_in(list(drawn_classes))
        rows = table.filter(is_drawn)
        labels = [writer.class_name(label) for label in rows["actual"]]
        named = NamedPoints(points[is_drawn.to_numpy()], lambda: hover_names(writer, rows, labels))
        axes.add_artist(named)
