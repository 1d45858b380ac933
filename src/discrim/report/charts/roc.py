"""The chart of ROC curves, each of one class against the rest."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Prediction
from discrim.report.charts.style import (
    GREY,
    LIGHT_GREY,
    colour,
    dashes,
    marker,
    shortened,
)
from discrim.report.writer import Writer, number_text


def draw(figure: Figure, writer: Writer[Prediction], labels: Sequence[str]) -> None:
    """Draw the ROC curves of the classes in `labels`, with their areas in the legend.

    The curves are of the held-out rows, if there are any. A single class's curve has those of
    the other samples beside it.
    """
    outcome = writer.outcome
    sample = list(outcome.curves)[-1]  # "held_out" comes after "training".
    codes = sorted(outcome.classes.index(label) for label in labels)
    axes = figure.add_subplot()
    axes.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=0.8)

    if len(codes) > 1:
        # The legend's title names the sample, and its entries name the classes.
        subject = writer.sample_name(sample)
        class_names = shortened(writer.class_names)
        legend_entries = [
            _draw_curve(axes, writer, sample, code, name=class_names[code], series=code)
            for code in codes
        ]
    else:
        # The legend's title names the class, and its entries name the samples.
        subject = shortened([writer.class_name(labels[0])])[0]
        legend_entries = _draw_samples(axes, writer, codes[0])

    figure.set_size_inches(5.6, 3.8)
    axes.set(
        xlim=(-0.02, 1),
        ylim=(0, 1.02),
        xlabel=writer.say("axis_fpr"),
        ylabel=writer.say("axis_tpr"),
    )
    figure.legend(
        handles=legend_entries,
        loc="outside right upper",
        title=f"AUC · {subject}",
        fontsize=8,
        handlelength=3,
    )


def _draw_samples(axes: Axes, writer: Writer[Prediction], code: int) -> list[Line2D]:
    """Draw one class's curve in every sample that has one, and return the legend's entries."""
    outcome = writer.outcome
    held_out = [sample for sample in outcome.samples if sample != "training"]
    samples = held_out or ["training"]
    names = shortened([writer.sample_name(sample) for sample in samples])
    entries = [
        _draw_curve(axes, writer, sample, code, name=name, series=series)
        for series, (sample, name) in enumerate(zip(samples, names, strict=True))
        if not math.isnan(outcome.curves[sample][code].quoted.auc)
    ]
    if held_out and "training" in outcome.curves:
        entries += _draw_training_curve(axes, writer, code)
    return entries


def _draw_curve(
    axes: Axes, writer: Writer[Prediction], sample: str, code: int, *, name: str, series: int
) -> Line2D:
    """Draw one class's curve and the rule's own operating point, and return a legend entry."""
    style = dashes(series)
    curve = writer.outcome.curves[sample][code]
    rates = writer.outcome.metrics[sample].rates
    area = writer.frame("roc").filter(sample=sample)["auc"][code]
    axes.plot(curve.fpr, curve.tpr, linewidth=1.5, color=colour(series), linestyle=style)
    axes.plot(
        rates["fpr"].values[code],
        rates["recall"].values[code],
        marker=marker(series),
        color=colour(series),
        markeredgecolor="white",
        markersize=8,
        zorder=3,
    )
    label = f"{name}  {number_text(area, 'unit')}"
    return Line2D([], [], marker=marker(series), label=label, color=colour(series), linestyle=style)


def _draw_training_curve(axes: Axes, writer: Writer[Prediction], code: int) -> list[Line2D]:
    """Draw one class's curve on the training rows in grey dots, and return its legend entry."""
    curve = writer.outcome.curves["training"][code]
    label = f"{writer.say('training')}  {number_text(curve.area.auc, 'unit')}"
    return axes.plot(curve.fpr, curve.tpr, color=GREY, linestyle=":", label=label)
