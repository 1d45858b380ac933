"""The classes' mean spectra, and their departures from the overall mean."""

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Ints
from discrim.report.charts.style import GREY, colour, dashes, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], columns: Ints, places: Floats, most: int) -> None:
    grid = writer.grid("group_statistics")
    means, overall = grid.layers["mean"][columns], grid.layers["total_mean"][columns, 0]
    above, below = figure.subplots(2, sharex=True)
    below.axhline(0, color=GREY, linewidth=0.6)
    for at, label in enumerate(shortened(writer.class_names[:most])):
        look = {"color": colour(at), "linestyle": dashes(at), "linewidth": 1}
        above.plot(places, means[:, at], label=label, **look)
        below.plot(places, means[:, at] - overall, **look)
    above.set(ylabel=writer.say("axis_class_mean"), xlim=places[[0, -1]])
    below.set(ylabel=writer.say("axis_departure"), xlabel=writer.say("axis_place"))
    labels = [line.get_label() for line in above.lines]
    figure.legend(above.lines, labels, loc="outside right upper", fontsize=8)
