"""The heat map of the confusion matrices, with actual classes down and predicted ones across."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from discrim.analysis.results import Outcome
from discrim.core.arrays import Floats
from discrim.report.charts.captions import MOST_HEAT_MAP_CLASSES
from discrim.report.charts.style import INK, shortened
from discrim.report.writer import Writer, number_text, percent

# The more classes there are, the less a cell has room for. These are counts of classes.
_MOST_FOR_SMALL_MAP = 5  # The training and held-out maps fit side by side, and zeros are printed.
_MOST_WITH_SHARES = 10
_MOST_WITH_COUNTS = 20

_CHARACTERS_ACROSS = 64  # How much of the labels fits level under the maps.
_DARK_SHARE = 0.55  # A cell with a greater share than this needs white text.


def draw(figure: Figure, writer: Writer[Outcome]) -> None:
    """Draw a map for each sample (training and held-out), or only the last if the maps are large.

    A cell's shade is its share of the actual class.
    """
    grid = writer.grid("confusion")
    labels = shortened(writer.class_names[:MOST_HEAT_MAP_CLASSES], 16)
    n_classes = len(labels)
    samples = list(writer.outcome.metrics)
    if n_classes <= _MOST_FOR_SMALL_MAP:
        height = 3.0
        samples = [sample for sample in samples if sample in ("training", "held_out")]
    else:
        height = 5.2
        samples = samples[-1:]
    # In this encoding a Chinese character takes two bytes, as it takes two letters' width.
    widest_label = max(len(label.encode("gb18030")) for label in labels)
    slanted = n_classes * widest_label > _CHARACTERS_ACROSS / len(samples)
    if slanted:
        height += 0.5
    figure.set_figheight(height)

    for panel, sample in enumerate(samples):
        counts = grid.layers[sample][:n_classes, :n_classes]
        shares = np.nan_to_num(grid.layers[f"{sample}_share"][:n_classes, :n_classes])
        axes = figure.add_subplot(1, len(samples), panel + 1)
        _shade_cells(axes, shares)
        _label_axes(axes, writer, labels, slanted=slanted, is_leftmost=panel == 0)
        axes.set_title(writer.sample_name(sample), fontsize=10)
        if n_classes <= _MOST_WITH_COUNTS:
            _print_counts(axes, counts, shares)


def _shade_cells(axes: Axes, shares: Floats) -> None:
    """Draw the cells, centred on whole numbers. `shares` has shape (n_classes, n_classes)."""
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(
        edges,
        edges,
        shares,
        cmap="Blues",
        vmin=0,
        vmax=1,
        edgecolor="white",
        linewidth=0.5,
        rasterized=len(shares) > 20,  # In SVG, every cell would be a path of its own.
    )


def _label_axes(
    axes: Axes, writer: Writer[Outcome], labels: Sequence[str], *, slanted: bool, is_leftmost: bool
) -> None:
    """Name the predicted classes below the map, and the actual ones beside the leftmost map."""
    n_classes = len(labels)
    ticks = range(n_classes)
    size = _label_size(n_classes)
    if slanted:
        rotation = 40 if n_classes <= 20 else 90
        axes.set_xticks(
            ticks, labels, fontsize=size, rotation=rotation, ha="right", rotation_mode="anchor"
        )
    else:
        axes.set_xticks(ticks, labels, fontsize=size)
    axes.set_yticks(ticks, labels if is_leftmost else [""] * n_classes, fontsize=size)
    axes.set(
        ylim=(n_classes - 0.5, -0.5),
        xlabel=writer.say("col_predicted"),
        ylabel=writer.say("col_actual") if is_leftmost else "",
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _label_size(n_classes: int) -> float:
    """Return the size of the classes' labels, in points."""
    if n_classes <= 12:
        return 9
    if n_classes <= 30:
        return 7
    return max(260 / n_classes, 4)


def _print_counts(axes: Axes, counts: Floats, shares: Floats) -> None:
    """Print each cell's count and, if there is room, its share. Both are (n_classes, n_classes)."""
    n_classes = len(counts)
    is_printed = counts >= 0 if n_classes <= _MOST_FOR_SMALL_MAP else counts > 0
    for actual, predicted in np.argwhere(is_printed):
        share = shares[actual, predicted]
        text = number_text(counts[actual, predicted], "count")
        if n_classes <= _MOST_WITH_SHARES and share:
            text += "\n" + percent(share)
        axes.text(
            predicted,
            actual,
            text,
            ha="center",
            va="center",
            color="white" if share > _DARK_SHARE else INK,
            fontsize=8 if n_classes <= 8 else 6.5,
            in_layout=False,
        )
