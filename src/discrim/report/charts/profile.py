"""Each variable's importance, and its coefficients, along the spectrum."""

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Mask
from discrim.report.charts.style import GREY, INK, colour, dashes
from discrim.report.writer import Writer


def draw(
    figure: Figure,
    writer: Writer[Outcome],
    places: Floats,
    values: Floats,
    kept: Mask,
    coefficients: Floats | None,
    measure: str,
) -> None:
    panels = figure.subplots(1 + (coefficients is not None), sharex=True, squeeze=False)[:, 0]
    figure.set_figheight(1.2 + 1.5 * len(panels))
    panels[0].plot(places, values, color=INK, linewidth=1)
    panels[0].set(ylabel=writer.say(f"col_{measure}"), xlim=places[[0, -1]], ylim=(0, None))
    if measure == "vip":
        panels[0].axhline(1, color=GREY, linewidth=0.8, linestyle="--")
    if not kept.all():
        panels[0].plot(
            places[kept], values[kept], "o", color=colour(1), markersize=4, clip_on=False
        )
    if coefficients is not None:
        panels[1].axhline(0, color=GREY, linewidth=0.6)
        for at, curve in enumerate(coefficients.T):
            look = {"color": colour(at), "linestyle": dashes(at), "zorder": 3 - at}
            panels[1].plot(
                places, curve, linewidth=1, label=writer.label("function", at + 1), **look
            )
        panels[1].set_ylabel(writer.say("axis_standardized"))
        if coefficients.shape[1] > 1:
            panels[1].legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, fontsize=8)
    panels[-1].set_xlabel(writer.say("axis_place"))
