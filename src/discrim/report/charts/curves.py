"""The chart of the classes' mean spectra."""

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats, Ints
from discrim.report.charts.captions import MOST_DRAWN_CLASSES
from discrim.report.charts.style import GREY, colour, dashes, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], columns: Ints, places: Floats) -> None:
    """Draw each class's mean spectrum and, below, its departure from the overall mean.

    Parameters
    ----------
    columns : ndarray of shape (n_points,)
        The indices of the variables that form the spectrum.
    places : ndarray of shape (n_points,)
        Their positions along it, such as wavelengths, in rising or falling order.
    """
    grid = writer.grid("group_statistics")
    class_means = grid.layers["mean"][columns]  # (n_points, n_classes)
    overall_mean = grid.layers["total_mean"][columns, 0]
    above, below = figure.subplots(2, sharex=True)
    below.axhline(0, color=GREY, linewidth=0.6)
    for code, label in enumerate(shortened(writer.class_names[:MOST_DRAWN_CLASSES])):
        line_style = {"color": colour(code), "linestyle": dashes(code), "linewidth": 1}
        above.plot(places, class_means[:, code], label=label, **line_style)
        below.plot(places, class_means[:, code] - overall_mean, **line_style)
    above.set(ylabel=writer.say("axis_class_mean"), xlim=places[[0, -1]])
    below.set(ylabel=writer.say("axis_departure"), xlabel=writer.say("axis_place"))
    labels = [line.get_label() for line in above.lines]
    figure.legend(above.lines, labels, loc="outside right upper", fontsize=8)
