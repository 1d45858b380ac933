"""The chart of the compared methods' accuracies."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.report.charts.style import GREY, colour, shortened
from discrim.report.writer import Writer


def draw(figure: Figure, writer: Writer[Outcome], names: Mapping[str, str]) -> None:
    """Draw each method's held-out accuracy on its interval, with a star for the recommended one.

    A ring marks its training accuracy, and a dashed line that of always guessing the largest class.
    `names` has each method's title.
    """
    axes = figure.add_subplot()
    records = writer.frame("comparison").drop_nulls("accuracy").to_dicts()
    figure.set_figheight(1.2 + 0.3 * len(records))
    for row, record in enumerate(records):
        recommended = record["recommended"]
        tint = colour(1) if recommended else colour(0)
        interval = [100 * record["accuracy_low"], 100 * record["accuracy_high"]]
        axes.plot(interval, [row, row], color=tint, linewidth=1.5)
        axes.plot(
            100 * record["accuracy"],
            row,
            marker="*" if recommended else "o",
            color=tint,
            markersize=13 if recommended else 6,
        )
        axes.plot(100 * record["training_accuracy"], row, "o", color=GREY, fillstyle="none")
    baseline = writer.outcome.summary.baseline or 0
    axes.axvline(100 * baseline, color=GREY, linestyle="--", linewidth=0.9)
    axes.set_yticks(
        range(len(records)), shortened([names[record["method"]] for record in records], 32)
    )
    axes.set(ylim=(len(records) - 0.5, -0.5), xlabel=writer.say("axis_accuracy"))
    axes.grid(axis="x", color="#e4e7eb", linewidth=0.6)
