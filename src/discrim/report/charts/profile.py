"""The chart of the variables' importance, and their coefficients, along a spectrum."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Mask
from discrim.report.charts.style import GREY, INK, colour, dashes
from discrim.report.writer import Writer


def draw(
    figure: Figure,
    writer: Writer[Outcome],
    places: Floats,
    importances: Floats,
    kept: Mask,
    coefficients: Floats | None,
    measure: str,
) -> None:
    """Draw the importances as a curve and, in a panel below, the coefficients if there are any.

    Parameters
    ----------
    places : ndarray of shape (n_points,)
        The variables' positions along the spectrum, such as wavelengths.
    importances : ndarray of shape (n_points,)
    kept : ndarray of shape (n_points,)
        Which variables the rule uses. If it does not use all, those are marked.
    coefficients : ndarray of shape (n_points, n_functions), or None
        The standardized canonical coefficients.
    measure : str
        What the importances are, such as "vip". The catalog's `col_<measure>` names it.
    """
    n_panels = 1 if coefficients is None else 2
    panels = figure.subplots(n_panels, sharex=True, squeeze=False)[:, 0]
    figure.set_figheight(1.2 + 1.5 * n_panels)

    top = panels[0]
    top.plot(places, importances, color=INK, linewidth=1)
    top.set(ylabel=writer.say(f"col_{measure}"), xlim=places[[0, -1]], ylim=(0, None))
    if measure == "vip":
        top.axhline(1, color=GREY, linewidth=0.8, linestyle="--")  # The usual limit for VIP.
    if not kept.all():
        top.plot(places[kept], importances[kept], "o", color=colour(1), markersize=4, clip_on=False)

    if coefficients is not None:
        _draw_coefficients(panels[1], writer, places, coefficients)
    panels[-1].set_xlabel(writer.say("axis_place"))


def _draw_coefficients(
    axes: Axes, writer: Writer[Outcome], places: Floats, coefficients: Floats
) -> None:
    """Draw a curve for each discriminant function, with the first in front."""
    axes.axhline(0, color=GREY, linewidth=0.6)
    for function, curve in enumerate(coefficients.T):
        axes.plot(
            places,
            curve,
            linewidth=1,
            label=writer.label("function", function + 1),
            color=colour(function),
            linestyle=dashes(function),
            zorder=3 - function,
        )
    axes.set_ylabel(writer.say("axis_standardized"))
    if coefficients.shape[1] > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, fontsize=8)
