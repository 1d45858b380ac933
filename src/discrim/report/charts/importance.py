"""The strongest of many variables, ranked."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Mask
from discrim.report.charts.captions import MOST_DRAWN_VARIABLES
from discrim.report.charts.style import GREY, colour, shortened
from discrim.report.writer import Writer


def draw(
    figure: Figure,
    writer: Writer[Outcome],
    names: Sequence[str],
    values: Floats,
    kept: Mask,
    measure: str,
) -> None:
    shown = np.argsort(-values, kind="stable")[:MOST_DRAWN_VARIABLES]
    figure.set_figheight(0.7 + 0.16 * len(shown))
    axes, marked = figure.add_subplot(), kept.any() and not kept.all()
    tints = [(colour(1) if kept[at] else "#cbd2d9") if marked else colour(0) for at in shown]
    axes.barh(range(len(shown)), values[shown], 0.7, color=tints)
    if measure == "vip":
        axes.axvline(1, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(shown)), shortened([names[at] for at in shown], 30), fontsize=8)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=writer.say(f"col_{measure}"))
