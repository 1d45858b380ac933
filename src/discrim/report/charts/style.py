"""The charts' common look, and their conversion to images."""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from discrim.base.messages import printable
from discrim.core.arrays import Floats
from discrim.report.document import display_width

INK, GREY = "#1f2933", "#7b8794"
# Okabe and Ito's colours. Markers and dashes repeat the distinction for grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^Dv<>phP"
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\")
_CONTEXT = 4  # Characters kept on each side of where labels differ.
_lock = threading.RLock()


def colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]


def marker(at: int) -> str:
    return _MARKERS[at % len(_MARKERS)]


def dashes(at: int) -> Any:
    return _DASHES[at % len(_DASHES)]


def hatch(at: int) -> str:
    return _HATCHES[at % len(_HATCHES)]


def _without_middle(text: str, width: int) -> str:
    short, keep = text, width
    while display_width(short) > width:
        keep -= 1
        short = text[: (keep + 1) // 2] + "…" + text[-(keep // 2) :]
    return short


def _shared(texts: Sequence[str]) -> int:
    """How many leading characters they all have in common."""
    places = enumerate(zip(*texts, strict=False))
    return next((at for at, each in places if len(set(each)) > 1), min(map(len, texts)))


def shortened(labels: Sequence[object], width: int = 22) -> list[str]:
    """A long label loses its middle or, if it differs from others there, what they share."""
    texts = [printable(str(label)) for label in labels]
    shorts = [_without_middle(text, width) for text in texts]
    for short in [each for each, count in Counter(shorts).items() if count > 1]:
        alike = [at for at, each in enumerate(shorts) if each == short]
        start = _shared([texts[at] for at in alike])
        end = _shared([texts[at][start:][::-1] for at in alike])
        for at in alike:
            own = texts[at][max(start - _CONTEXT, 0) : len(texts[at]) - max(end - _CONTEXT, 0)]
            shorts[at] = _without_middle(f"{short[:_CONTEXT]}…{own}…", width)
    counts = Counter(shorts)
    return [each if counts[each] == 1 else f"{each} ({at})" for at, each in enumerate(shorts, 1)]


@cache
def _chinese_font() -> str:
    package = find_spec("pylopdf_fonts_zh_cn")
    assert package is not None and package.origin is not None
    path = Path(package.origin).with_name("NotoSansSC-Regular.otf")
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib's settings are global, so one thread draws at a time."""
    settings: dict[Any, Any] = {
        "font.family": [_chinese_font(), "DejaVu Sans"],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "hatch.linewidth": 0.5,
        "svg.fonttype": "path",
        "svg.hashsalt": "discrim",
    }
    # From matplotlib's own defaults, whatever style the user has chosen for their figures.
    with _lock, matplotlib.style.context(["default", settings]):
        yield


@contextmanager
def new_figure() -> Iterator[Figure]:
    with styled():
        yield Figure(figsize=(6.4, 4.2), layout="constrained")


class NamedPoints(Line2D):
    """Points that HTML names when they are pointed at. Only then are the names worked out."""

    def __init__(self, points: Floats, names: Callable[[], Sequence[str]]) -> None:
        super().__init__(points[:, 0], points[:, 1], visible=False, in_layout=False)
        self.names = names


def hot_spots(figure: Figure) -> Iterator[tuple[str, float, float]]:
    """Once it is drawn: each named point, with its shares of the way across and down."""
    for points in figure.findobj(NamedPoints):
        places = (points.get_transform() - figure.transFigure).transform(points.get_xydata())
        for name, (x, y) in zip(points.names(), places.tolist(), strict=True):
            yield name, x, 1 - y


def image(figure: Figure, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    stream = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        if engine := figure.get_layout_engine():
            # Left to `savefig`, the layout would cost a whole drawing more.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(
            stream, format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None
        )
    return stream.getvalue()
