"""The bar chart of the most important of many variables."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Mask
from discrim.report.charts.captions import MOST_DRAWN_VARIABLES
from discrim.report.charts.style import GREY, LIGHT_GREY, colour, shortened
from discrim.report.writer import Writer


def draw(
    figure: Figure,
    writer: Writer[Outcome],
    names: Sequence[str],
    importances: Floats,
    kept: Mask,
    measure: str,
) -> None:
    """Draw a bar for each of the most important variables, from the longest down.

    Parameters
    ----------
    names : sequence of str, of length n_features
    importances : ndarray of shape (n_features,)
    kept : ndarray of shape (n_features,)
        Which variables the rule uses. If it uses only some, their bars stand out in colour.
    measure : str
        What the importances are, such as "vip". The catalog's `col_<measure>` names it.
    """
    shown = np.argsort(-importances, kind="stable")[:MOST_DRAWN_VARIABLES]
    figure.set_figheight(0.7 + 0.16 * len(shown))
    axes = figure.add_subplot()
    if kept.any() and not kept.all():
        tints = [colour(1) if is_kept else LIGHT_GREY for is_kept in kept[shown]]
    else:
        tints = [colour(0)] * len(shown)
    axes.barh(range(len(shown)), importances[shown], height=0.7, color=tints)
    if measure == "vip":
        axes.axvline(1, color=GREY, linewidth=0.8, linestyle="--")  # The usual limit for VIP.
    labels = shortened([names[variable] for variable in shown], 30)
    axes.set_yticks(range(len(shown)), labels, fontsize=8)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=writer.say(f"col_{measure}"))
