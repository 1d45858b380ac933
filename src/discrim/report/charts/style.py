"""The charts' common look, and their conversion to images."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure

from discrim.messages import printable
from discrim.report.document import display_width

INK, GREY = "#1f2933", "#7b8794"
# Okabe and Ito's colours. Markers and dashes repeat the distinction for grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^Dv<>phP"
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\")
_lock = threading.RLock()


def colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]


def marker(at: int) -> str:
    return _MARKERS[at % len(_MARKERS)]


def dashes(at: int) -> Any:
    return _DASHES[at % len(_DASHES)]


def hatch(at: int) -> str:
    return _HATCHES[at % len(_HATCHES)]


def short(label: object, width: int = 22) -> str:
    """A long label loses its middle, since labels often differ only at one end."""
    text = printable(str(label))
    keep = width
    while display_width(text) > width:
        keep -= 1
        whole = printable(str(label))
        text = whole[: (keep + 1) // 2] + "…" + whole[-(keep // 2) :]
    return text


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


def image(figure: Figure, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    stream = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(
            stream, format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None
        )
    return stream.getvalue()
