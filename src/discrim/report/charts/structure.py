"""The bar chart of the structure coefficients: the variables' correlations with the functions."""

import numpy as np
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.report.charts.captions import MOST_DRAWN_VARIABLES
from discrim.report.charts.style import GREY, colour, hatch, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], grid: Grid) -> None:
    """Draw the strongest variables' correlations with the first two discriminant functions.

    The grid's "correlation" layer has shape (n_features, n_functions). The variables that are
    drawn keep their order in it.
    """
    correlations = np.nan_to_num(grid.layers["correlation"][:, :2])
    n_functions = correlations.shape[1]
    strengths = np.abs(correlations).max(axis=1)
    strongest = np.argsort(-strengths, kind="stable")[:MOST_DRAWN_VARIABLES]
    shown = np.sort(strongest)

    figure.set_figheight(1.1 + len(shown) * (0.12 + 0.08 * n_functions))
    axes = figure.add_subplot()
    rows = np.arange(len(shown))
    bar_height = 0.8 / n_functions
    for function in range(n_functions):
        # A variable's bars lie side by side, centred on its row.
        offset = (function - (n_functions - 1) / 2) * bar_height
        axes.barh(
            rows + offset,
            correlations[shown, function],
            bar_height,
            color=colour(function),
            hatch=hatch(function),
            edgecolor="white",
            linewidth=0,
            label=writer.label("function", function + 1),
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(rows, shortened([grid.rows[variable] for variable in shown], 30))
    axes.set(xlim=(-1, 1), ylim=(len(shown) - 0.4, -0.6), xlabel=writer.say("axis_correlation"))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    if n_functions > 1:
        figure.legend(loc="outside right upper")
