"""The permutation plot: R²Y and Q² against how much of the real classes a shuffle has kept."""

from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.report.charts.style import GREY, colour, dashes, marker
from discrim.report.writer import Writer, number_text


def draw(figure: Figure, writer: Writer[Outcome]) -> None:
    """Draw the shuffles' points, the real fit's at a correlation of 1, and their lines."""
    points = writer.frame("permutations")
    correlations = points["correlation"].to_numpy()
    figure.set_figheight(3.6)
    axes = figure.add_subplot(
        xlabel=writer.say("axis_shuffled_correlation"),
        ylabel=f"{writer.heading('r2y')}, {writer.heading('q2')}",
        xlim=(-0.02, 1.03),
    )
    axes.axhline(0, color=GREY, linewidth=0.6)
    for series, summary in enumerate(writer.frame("permutation_test").to_dicts()):
        values = points[summary["measure"]].to_numpy()
        shape = marker(series)
        tint = colour(series)
        label = writer.heading(summary["measure"])
        if summary["intercept"] is not None:
            line = [summary["intercept"], summary["observed"]]
            axes.plot([0, 1], line, color=tint, linewidth=1, linestyle=dashes(series + 1))
            intercept = number_text(summary["intercept"], "unit").replace("-", "−")
            label = writer.say("legend_intercept", measure=label, intercept=intercept)
        axes.plot(correlations[1:], values[1:], shape, color=tint, markersize=3, alpha=0.5, mew=0)
        axes.plot(1, summary["observed"], shape, color=tint, markersize=7, label=label)
    axes.legend(loc="lower right", fontsize=8)
