"""The calibration plot of a two-class rule, beside its decision curve."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Prediction
from discrim.report.charts.style import GREY, colour, shortened
from discrim.report.writer import Writer

_PROBABILITY_TICKS = (0, 0.25, 0.5, 0.75, 1)
# In inches: the height of a sample's panels if it is alone and if not, and the margins within that.
_LONE_ROW_HEIGHT = 3.2
_ROW_HEIGHT = 2.6
_BELOW = 0.48
_ABOVE = 0.256


def draw(figure: Figure, writer: Writer[Prediction], samples: Sequence[str]) -> None:
    """Draw a row for each sample: its calibration plot, and on the right its decision curve."""
    figure.set_figheight(_ROW_HEIGHT * len(samples) if len(samples) > 1 else _LONE_ROW_HEIGHT)
    # Fixed margins: working them out would take as long as drawing.
    figure.set_layout_engine("none")
    inch = 1 / figure.get_figheight()
    height = 1 / len(samples) - (_BELOW + _ABOVE) * inch
    for row, sample in enumerate(samples):
        bottom = 1 - (row + 1) / len(samples) + _BELOW * inch
        left = figure.add_axes((0.09, bottom, 0.385, height))
        right = figure.add_axes((0.59, bottom, 0.385, height))
        _draw_calibration(left, writer, sample)
        _draw_decision_curve(right, writer, sample)
        for axes, panel in ((left, "calibration"), (right, "decision_curve")):
            title = writer.say(f"panel_{panel}")
            if len(writer.outcome.metrics) > 2:
                title += " · " + shortened([writer.sample_name(sample)])[0]
            axes.set_title(title, fontsize=9, y=1)


def _draw_calibration(axes: Axes, writer: Writer[Prediction], sample: str) -> None:
    """Draw the positive class's observed share in each bin, against its predicted probability."""
    bins = writer.frame("calibration_curve").filter(sample=sample)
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


def _draw_decision_curve(axes: Axes, writer: Writer[Prediction], sample: str) -> None:
    """Draw the net benefit of the rule, of treating all and of treating none, by threshold."""
    say = writer.say
    curve = writer.frame("decision_curve").filter(sample=sample)
    thresholds = curve["threshold"]
    # No net benefit can exceed the prevalence, so that sets the scale.
    prevalence = writer.frame("calibration").filter(sample=sample)["prevalence"][0]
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
    axes.legend(loc="upper right", fontsize=8, borderaxespad=0, labelspacing=0.2)
