"""The heat map of the confusion matrices."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.report.charts.style import INK, shortened
from discrim.report.writer import Writer, number_text, percent


def draw(figure: Figure, writer: Writer[Outcome], most: int) -> None:
    grid, samples = writer.grid("confusion"), list(writer.outcome.metrics)
    count = min(len(grid.rows), most)
    labels = shortened(writer.class_names[:count], 16)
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
        axes.set_title(writer.sample_name(sample), fontsize=10)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for true, given in (
            np.argwhere(counts >= 0 if count <= 5 else counts > 0) if count <= 20 else ()
        ):
            share = shares[true, given]
            text = number_text(counts[true, given], "count") + (
                "\n" + percent(share) if count <= 10 and share else ""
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
