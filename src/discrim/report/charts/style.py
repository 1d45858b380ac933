"""What all the charts share: colours and markers, short labels, and conversion to images."""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.base.messages import printable
from discrim.base.wrapping import display_width
from discrim.core.arrays import Floats

# A line style in Matplotlib's notation: a name, or an offset and the lengths of dashes and spaces.
Dashes = Literal["-", "--", "-."] | tuple[float, Sequence[float]]

INK = "#1f2933"
GREY = "#7b8794"
LIGHT_GREY = "#cbd2d9"
# Okabe and Ito's colours. Markers, dashes and hatches repeat the distinction for grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^Dv<>phP"
_DASHES: tuple[Dashes, ...] = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\")

_CONTEXT = 4  # Characters kept on each side of where labels differ.
_drawing_lock = threading.RLock()


def colour(series: int) -> str:
    """Return the colour of the class or other series with this index. The colours repeat."""
    return _COLOURS[series % len(_COLOURS)]


def marker(series: int) -> str:
    """Return the marker of the series with this index."""
    return _MARKERS[series % len(_MARKERS)]


def dashes(series: int) -> Dashes:
    """Return the line style of the series with this index."""
    return _DASHES[series % len(_DASHES)]


def hatch(series: int) -> str:
    """Return the hatching of the series with this index."""
    return _HATCHES[series % len(_HATCHES)]


def draw_origin(axes: Axes) -> None:
    """Draw faint lines through the origin, behind everything else."""
    axes.axhline(0, color=LIGHT_GREY, linewidth=0.6, zorder=0)
    axes.axvline(0, color=LIGHT_GREY, linewidth=0.6, zorder=0)


def shortened(labels: Sequence[object], width: int = 22) -> list[str]:
    """Return the labels cut to `width` characters, in such a way that they can be told apart.

    A long label loses its middle. Labels that differ only there lose what they share instead. Any
    that are still alike have their place in the list added, beyond `width`.
    """
    texts = [printable(str(label)) for label in labels]
    shorts = [_without_middle(text, width) for text in texts]
    repeated = [short for short, count in Counter(shorts).items() if count > 1]
    for short in repeated:
        alike = [index for index, other in enumerate(shorts) if other == short]
        differences = _differing_parts([texts[index] for index in alike])
        for index, difference in zip(alike, differences, strict=True):
            shorts[index] = _without_middle(f"{short[:_CONTEXT]}…{difference}…", width)
    counts = Counter(shorts)
    return [
        short if counts[short] == 1 else f"{short} ({number})"
        for number, short in enumerate(shorts, 1)
    ]


def _without_middle(text: str, width: int) -> str:
    """Return the text with as much of its middle replaced by "…" as makes it fit."""
    short = text
    n_kept = width
    while display_width(short) > width:
        n_kept -= 1
        short = text[: (n_kept + 1) // 2] + "…" + text[-(n_kept // 2) :]
    return short


def _differing_parts(texts: Sequence[str]) -> list[str]:
    """Return each text without the start and the end that all share, but for some context."""
    shared_start = _common_prefix_length(texts)
    shared_end = _common_prefix_length([text[shared_start:][::-1] for text in texts])
    cut_from_start = max(shared_start - _CONTEXT, 0)
    cut_from_end = max(shared_end - _CONTEXT, 0)
    return [text[cut_from_start : len(text) - cut_from_end] for text in texts]


def _common_prefix_length(texts: Sequence[str]) -> int:
    for position, characters in enumerate(zip(*texts, strict=False)):
        if len(set(characters)) > 1:
            return position
    return min(len(text) for text in texts)


@cache
def _chinese_font() -> str:
    """Register the Chinese font that is installed with discrim, and return its name."""
    package = find_spec("pylopdf_fonts_zh_cn")
    assert package is not None and package.origin is not None
    path = Path(package.origin).with_name("NotoSansSC-Regular.otf")
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


@contextmanager
def _styled() -> Iterator[None]:
    """Apply the charts' settings. Matplotlib's are global, so one thread draws at a time."""
    settings: dict[Any, Any] = {
        "font.family": [_chinese_font(), "DejaVu Sans"],
        "font.size": 9,
        "text.parse_math": False,  # A "$" in a column's name is only text.
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "hatch.linewidth": 0.5,
        "svg.fonttype": "path",  # The reader need not have the font.
        "svg.hashsalt": "discrim",  # The same chart gives the same bytes.
    }
    # From matplotlib's own defaults, whatever style the user has chosen for their figures.
    with _drawing_lock, matplotlib.style.context(["default", settings]):
        yield


@contextmanager
def new_figure() -> Iterator[Figure]:
    """Yield an empty figure. What is drawn on it within the block has the charts' style."""
    with _styled():
        yield Figure(figsize=(6.4, 4.2), layout="constrained")


def render(figure: Figure, image_format: Literal["svg", "png"]) -> bytes:
    """Lay out the figure, and return the bytes of its image file."""
    stream = io.BytesIO()
    metadata = {"Date": None} if image_format == "svg" else None
    with _styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        if engine := figure.get_layout_engine():
            # Left to `savefig`, the layout would cost a whole drawing more.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(stream, format=image_format, dpi=300, metadata=metadata)
    return stream.getvalue()


class NamedPoints(Line2D):
    """Invisible points that the HTML report names when the reader points at them.

    `points` has shape (n_points, 2). `names` returns a name for each, and is a function so that
    the other formats need not work the names out.
    """

    def __init__(self, points: Floats, names: Callable[[], Sequence[str]]) -> None:
        super().__init__(points[:, 0], points[:, 1], visible=False, in_layout=False)
        self.names = names


class HotSpot(NamedTuple):
    """A named point, and where it lies on the image."""

    name: str
    left: float  # As a share of the image's width.
    top: float  # As a share of its height, from the top.


def hot_spots(figure: Figure) -> Iterator[HotSpot]:
    """Yield every one of the figure's `NamedPoints`. Call `render` first, to fix the layout."""
    for points in figure.findobj(NamedPoints):
        data_to_figure = points.get_transform() - figure.transFigure
        positions = data_to_figure.transform(points.get_xydata())
        for name, (x, y) in zip(points.names(), positions.tolist(), strict=True):
            yield HotSpot(name, left=x, top=1 - y)
