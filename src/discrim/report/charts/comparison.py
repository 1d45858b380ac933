"""The methods' accuracies, with their intervals."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.report.charts.style import GREY, colour
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], names: Mapping[str, str]) -> None:
    axes: Axes = figure.add_subplot()
    records = writer.frame("comparison").drop_nulls("accuracy").to_dicts()
    figure.set_figheight(1.2 + 0.3 * len(records))
    for at, each in enumerate(records):
        tint = colour(1) if each["recommended"] else colour(0)
        axes.plot(
            [100 * each["accuracy_low"], 100 * each["accuracy_high"]],
            [at, at],
            color=tint,
            linewidth=1.5,
        )
        axes.plot(
            100 * each["accuracy"],
            at,
            marker="*" if each["recommended"] else "o",
            color=tint,
            markersize=13 if each["recommended"] else 6,
        )
    axes.axvline(
        100 * (writer.outcome.summary.baseline or 0), color=GREY, linestyle="--", linewidth=0.9
    )
    axes.set_yticks(range(len(records)), [names[each["method"]] for each in records])
    axes.set(ylim=(len(records) - 0.5, -0.5), xlabel=writer.say("axis_accuracy"))
    axes.grid(axis="x", color="#e4e7eb", linewidth=0.6)
