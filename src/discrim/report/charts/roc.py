"""The ROC curves."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Prediction
from discrim.report.charts.style import GREY, colour, dashes, marker, shortened
from discrim.report.writer import Writer, number_text


def draw(figure: Figure, writer: Writer[Prediction], labels: Sequence[str]) -> None:
    outcome, axes = writer.outcome, figure.add_subplot()
    sample = list(outcome.curves)[-1]
    rates, areas = outcome.metrics[sample].rates, writer.frame("roc").filter(sample=sample)["auc"]
    axes.plot([0, 1], [0, 1], color="#cbd2d9", linewidth=0.8)
    handles, names = [], shortened(writer.class_names) if len(labels) > 1 else []
    for at in sorted(map(outcome.classes.index, labels)):
        curve, look = (
            outcome.curves[sample][at],
            {"color": colour(at), "linestyle": dashes(at if len(labels) > 1 else 0)},
        )
        axes.plot(curve.fpr, curve.tpr, linewidth=1.5, **look)
        axes.plot(
            rates["fpr"].values[at],
            rates["recall"].values[at],
            marker=marker(at),
            color=colour(at),
            markeredgecolor="white",
            markersize=8,
            zorder=3,
        )
        name = names[at] if names else writer.sample_name(sample)
        handles.append(
            Line2D(
                [],
                [],
                marker=marker(at),
                label=f"{name}  {number_text(areas[at], 'unit')}",
                **look,
            )
        )
        if len(labels) == 1 and len(outcome.curves) > 1:
            trained = outcome.curves["training"][at]
            handles += axes.plot(
                trained.fpr,
                trained.tpr,
                color=GREY,
                linestyle=":",
                label=f"{writer.say('training')}  {number_text(trained.area.auc, 'unit')}",
            )
    figure.set_size_inches(5.6, 3.8)
    axes.set(
        xlim=(-0.02, 1),
        ylim=(0, 1.02),
        xlabel=writer.say("axis_fpr"),
        ylabel=writer.say("axis_tpr"),
    )
    only_class = shortened([writer.class_name(labels[0])])[0]
    title = f"AUC · {writer.sample_name(sample) if names else only_class}"
    figure.legend(
        handles=handles, loc="outside right upper", title=title, fontsize=8, handlelength=3
    )
