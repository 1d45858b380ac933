"""Draws the report's charts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.analysis.results import Grid
from discrim.report.drawing import GREY, INK, colour, dashes, hatch, marker, short, styled
from discrim.report.figures import MOST_DRAWN_VARIABLES, MOST_HEAT_CLASSES
from discrim.report.score_chart import draw_scores
from discrim.report.writer import Writer, number_text

_WIDTH = 6.4


def draw(key: str, writer: Writer, *arguments: Any) -> Figure:
    with styled():
        figure = Figure(figsize=(_WIDTH, 4.2), layout="constrained")
        _CHARTS[key](figure, writer, *arguments)
    return figure


def _structure(figure: Figure, writer: Writer, grid: Grid) -> None:
    values = np.nan_to_num(grid.layers["correlation"][:, :2])
    shown = np.sort(np.argsort(-np.abs(values).max(axis=1), kind="stable")[:MOST_DRAWN_VARIABLES])
    functions, places = values.shape[1], np.arange(len(shown))
    figure.set_figheight(1.1 + len(shown) * (0.12 + 0.08 * functions))
    axes, height = figure.add_subplot(), 0.8 / functions
    for at in range(functions):
        offset = (at - (functions - 1) / 2) * height
        axes.barh(
            places + offset,
            values[shown, at],
            height,
            color=colour(at),
            hatch=hatch(at),
            edgecolor="white",
            linewidth=0,
            label=writer.label("function", at + 1),
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(places, [short(grid.rows[at], 30) for at in shown])
    axes.set(xlim=(-1, 1), ylim=(len(shown) - 0.4, -0.6), xlabel=writer.say("axis_correlation"))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    if functions > 1:
        figure.legend(loc="outside right upper")


def _confusion(figure: Figure, writer: Writer) -> None:
    grid, samples = writer.grid("confusion"), list(writer.analysis.metrics)
    count = min(len(grid.rows), MOST_HEAT_CLASSES)
    labels = [short(label, 16) for label in grid.rows[:count]]
    samples = samples if count <= 5 else samples[-1:]
    slanted = count * max(map(len, (label.encode("gb18030") for label in labels))) > 64 / len(
        samples
    )
    figure.set_figheight((3.0 if count <= 5 else 5.2) + 0.5 * slanted)
    for at, sample in enumerate(samples):
        axes = figure.add_subplot(1, len(samples), at + 1)
        counts, shares = (
            grid.layers[sample][:count, :count],
            np.nan_to_num(grid.layers[f"{sample}_share"][:count, :count]),
        )
        edges = np.arange(count + 1) - 0.5
        axes.pcolormesh(
            edges,
            edges,
            shares,
            cmap="Blues",
            vmin=0,
            vmax=1,
            edgecolor="white",
            linewidth=0.5,
            rasterized=count > 20,
        )
        size = 9 if count <= 12 else max(260 / count, 4) if count > 30 else 7
        turned: dict[str, Any] = (
            {"rotation": 40 if count <= 20 else 90, "ha": "right", "rotation_mode": "anchor"}
            if slanted
            else {}
        )
        axes.set_xticks(range(count), labels, fontsize=size, **turned)
        axes.set_yticks(range(count), labels if at == 0 else [""] * count, fontsize=size)
        axes.set(
            ylim=(count - 0.5, -0.5),
            xlabel=writer.say("col_predicted"),
            ylabel=writer.say("col_actual") * (at == 0),
        )
        axes.set_title(writer.say(sample), fontsize=10)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for true, given in (
            np.argwhere(counts >= 0 if count <= 5 else counts > 0) if count <= 20 else ()
        ):
            share = shares[true, given]
            text = number_text(counts[true, given], "count") + (
                f"\n{share:.0%}" if count <= 12 and share else ""
            )
            axes.text(
                given,
                true,
                text,
                ha="center",
                va="center",
                color="white" if share > 0.55 else INK,
                fontsize=8 if count <= 8 else 6.5,
                in_layout=False,
            )


def _roc(figure: Figure, writer: Writer, labels: Sequence[str]) -> None:
    analysis, axes = writer.analysis, figure.add_subplot()
    sample = list(analysis.curves)[-1]
    rates, areas = analysis.metrics[sample].rates, writer.frame("roc").filter(sample=sample)["auc"]
    axes.plot([0, 1], [0, 1], color="#cbd2d9", linewidth=0.8)
    handles = []
    for at in sorted(map(analysis.classes.index, labels)):
        curve, look = (
            analysis.curves[sample][at],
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
        handles.append(
            Line2D(
                [],
                [],
                marker=marker(at),
                label=f"{short(analysis.classes[at])}  {areas[at]:.3f}",
                **look,
            )
        )
        if len(labels) == 1 and len(analysis.curves) > 1:
            trained = analysis.curves["training"][at]
            handles += axes.plot(
                trained.fpr,
                trained.tpr,
                color=GREY,
                linestyle=":",
                label=f"{writer.say('training_rows')}  {trained.area.auc:.3f}",
            )
    axes.set(
        xlim=(-0.02, 1),
        ylim=(0, 1.02),
        xlabel=writer.say("axis_fpr"),
        ylabel=writer.say("axis_tpr"),
    )
    title = f"AUC · {writer.say(sample)}"
    figure.legend(
        handles=handles, loc="outside right upper", title=title, fontsize=8, handlelength=3
    )


def _comparison(figure: Figure, writer: Writer, names: Mapping[str, str]) -> None:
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
        100 * (writer.analysis.summary.baseline or 0), color=GREY, linestyle="--", linewidth=0.9
    )
    axes.set_yticks(range(len(records)), [names[each["method"]] for each in records])
    axes.set(ylim=(len(records) - 0.5, -0.5), xlabel=writer.say("axis_accuracy"))
    axes.grid(axis="x", color="#e4e7eb", linewidth=0.6)


_CHARTS: dict[str, Callable[..., None]] = {
    "scores": draw_scores,
    "structure": _structure,
    "confusion": _confusion,
    "roc": _roc,
    "comparison": _comparison,
}
