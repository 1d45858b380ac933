"""The calibration plot of a two-class rule, beside its decision curve."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Prediction
from discrim.report.charts.style import GREY, colour, shortened
from discrim.report.writer import Writer

_PROBABILITY_TICKS = (0, 0.25, 0.5, 0.75, 1)


def draw(figure: Figure, writer: Writer[Prediction]) -> None:
    """Draw the calibration plot on the left, and the decision curve on the right."""
    figure.set_figheight(3.2)
    # Fixed margins: working them out would take as long as drawing.
    figure.set_layout_engine("none")
    _draw_calibration(figure.add_axes((0.09, 0.15, 0.385, 0.77)), writer)
    _draw_decision_curve(figure.add_axes((0.59, 0.15, 0.385, 0.77)), writer)


def _draw_calibration(axes: Axes, writer: Writer[Prediction]) -> None:
    """Draw the positive class's observed share in each bin, against its predicted probability."""
    bins = writer.frame("calibration_curve")
    positive = shortened([writer.class_name(writer.outcome.summary.positive)], 16)[0]
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.vlines(bins["predicted"], bins["low"], bins["high"], color=colour(0), linewidth=0.8)
    axes.plot(bins["predicted"], bins["observed"], "o-", color=colour(0), markersize=4)
    axes.set(
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
        xticks=_PROBABILITY_TICKS,
        yticks=_PROBABILITY_TICKS,
        xlabel=writer.say("axis_predicted", label=positive),
        ylabel=writer.say("axis_observed"),
    )
    axes.set_title(writer.say("panel_calibration"), fontsize=9, y=1)


def _draw_decision_curve(axes: Axes, writer: Writer[Prediction]) -> None:
    """Draw the net benefit of the rule, of treating all and of treating none, by threshold."""
    say = writer.say
    curve = writer.frame("decision_curve")
    thresholds = curve["threshold"]
    # No net benefit can exceed the prevalence, so that sets the scale.
    prevalence = writer.frame("calibration")["prevalence"][0]
    axes.plot(thresholds, curve["net_benefit"], color=colour(0), label=say("col_net_benefit"))
    axes.plot(thresholds, curve["treat_all"], "--", color=colour(1), label=say("col_treat_all"))
    axes.axhline(0, color=GREY, linewidth=1, linestyle=":", label=say("col_treat_none"))
    axes.set(
        xlim=(0, 1),
        ylim=(-0.15 * prevalence, 1.4 * prevalence),
        xticks=_PROBABILITY_TICKS,
        xlabel=say("col_threshold"),
        ylabel=say("axis_net_benefit"),
    )
    axes.locator_params(axis="y", nbins=4)
    axes.set_title(say("panel_decision_curve"), fontsize=9, y=1)
    axes.legend(loc="upper right", fontsize=8, borderaxespad=0, labelspacing=0.2)
