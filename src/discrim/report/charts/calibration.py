"""The calibration plot, beside the decision curve."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Prediction
from discrim.report.charts.style import GREY, colour, shortened
from discrim.report.writer import Writer

_TICKS = (0, 0.25, 0.5, 0.75, 1)


def draw(figure: Figure, writer: Writer[Prediction]) -> None:
    figure.set_figheight(3.2)
    # Fixed margins: working them out would take as long as drawing.
    figure.set_layout_engine("none")
    _calibration(figure.add_axes((0.09, 0.15, 0.385, 0.77)), writer)
    _decision_curve(figure.add_axes((0.59, 0.15, 0.385, 0.77)), writer)


def _calibration(axes: Axes, writer: Writer[Prediction]) -> None:
    bins, label = (
        writer.frame("calibration_curve"),
        shortened([writer.class_name(writer.outcome.summary.positive)], 16)[0],
    )
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.vlines(bins["predicted"], bins["low"], bins["high"], color=colour(0), linewidth=0.8)
    axes.plot(bins["predicted"], bins["observed"], "o-", color=colour(0), markersize=4)
    axes.set(
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
        xticks=_TICKS,
        yticks=_TICKS,
        xlabel=writer.say("axis_predicted", label=label),
        ylabel=writer.say("axis_observed"),
    )
    axes.set_title(writer.say("panel_calibration"), fontsize=9, y=1)


def _decision_curve(axes: Axes, writer: Writer[Prediction]) -> None:
    curve, most = writer.frame("decision_curve"), writer.frame("calibration")["prevalence"][0]
    thresholds, say = curve["threshold"], writer.say
    axes.plot(thresholds, curve["net_benefit"], color=colour(0), label=say("col_net_benefit"))
    axes.plot(thresholds, curve["treat_all"], "--", color=colour(1), label=say("col_treat_all"))
    axes.axhline(0, color=GREY, linewidth=1, linestyle=":", label=say("col_treat_none"))
    axes.set(
        xlim=(0, 1),
        ylim=(-0.15 * most, 1.4 * most),
        xticks=_TICKS,
        xlabel=say("col_threshold"),
        ylabel=say("axis_net_benefit"),
    )
    axes.locator_params(axis="y", nbins=4)
    axes.set_title(say("panel_decision_curve"), fontsize=9, y=1)
    axes.legend(loc="upper right", fontsize=8, borderaxespad=0, labelspacing=0.2)
