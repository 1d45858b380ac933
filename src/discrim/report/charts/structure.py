"""The bars of the structure coefficients."""

import numpy as np
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.report.charts.style import GREY, colour, hatch, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], grid: Grid, most: int) -> None:
    values = np.nan_to_num(grid.layers["correlation"][:, :2])
    shown = np.sort(np.argsort(-np.abs(values).max(axis=1), kind="stable")[:most])
    functions, places = values.shape[1], np.arange(len(shown))
    figure.set_figheight(1.1 + len(shown) * (0.12 + 0.08 * functions))
    axes, height = figure.add_subplot(), 0.8 / functions
    for at in range(functions):
        offset = (at - (functions - 1) / 2) * height
        axes.barh(
            places + offset,
            values[shown, at],
            height,
            color=colour(at),
            hatch=hatch(at),
            edgecolor="white",
            linewidth=0,
            label=writer.label("function", at + 1),
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(places, shortened([grid.rows[at] for at in shown], 30))
    axes.set(xlim=(-1, 1), ylim=(len(shown) - 0.4, -0.6), xlabel=writer.say("axis_correlation"))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    if functions > 1:
        figure.legend(loc="outside right upper")
