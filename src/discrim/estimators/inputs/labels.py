"""From labels of any type to sorted classes and small integer codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series

from discrim.base import threads
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints, Labels, spans
from discrim.core.kernels.device import to_host
from discrim.core.rows import THREADED_LABELS, count_codes

_STRETCH = 1 << 16


def narrow(codes: Ints, classes: int) -> Ints:
    return codes.astype(np.min_scalar_type(classes), copy=False)


def encode(y: Any) -> tuple[Labels, Ints]:
    """The classes in sorted order, and each row's place among them."""
    if is_pandas_series(y) and not (isinstance(y.dtype, np.dtype) and y.dtype.kind != "O"):
        codes, found = y.factorize()
        if (codes < 0).any():
            raise DiscrimError("missing_label_in_y", row=int(codes.argmin()))
        return _sorted(np.asarray(found), codes)
    if is_polars_series(y) and not (y.dtype.is_numeric() or y.null_count()):
        found = y.unique()
        return _sorted(found.to_numpy(), y.replace_strict(found, range(len(found))).to_numpy())
    if (
        isinstance(y, list | tuple)
        and len(set(map(type, y))) > 1
        and any(isinstance(label, str) for label in y)
    ):
        y = np.array(y, dtype=object)  # Or NumPy would turn NaN into the label "nan".
    if type(y) is not np.ndarray and np.ma.is_masked(y):
        raise DiscrimError("missing_label_in_y", row=int(np.ma.getmaskarray(y).argmax()))
    labels = np.asarray(to_host(y))
    if labels.ndim != 1:
        from sklearn.utils import column_or_1d

        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind in "iub" and len(labels):
        low, high = _extremes(labels)
        if high - low < _STRETCH and high < 1 << 62:
            return _small_integers(labels, low, high)
    return _objects(labels) if labels.dtype.kind == "O" else _sortable(labels)


def _extremes(labels: Labels) -> tuple[int, int]:
    if len(labels) <= THREADED_LABELS:
        return int(labels.min()), int(labels.max())
    parts = [labels[span] for span in spans(0, len(labels), THREADED_LABELS)]
    lows, highs = zip(*threads.parallel_map(_extremes, parts), strict=True)
    return min(lows), max(highs)


def _small_integers(labels: Labels, low: int, high: int) -> tuple[Labels, Ints]:
    codes = np.empty(len(labels), np.min_scalar_type(high - low + 1))

    def fill(span: slice) -> None:
        if low:
            np.subtract(labels[span], low, out=codes[span], dtype=np.int64, casting="unsafe")
        else:
            codes[span] = labels[span]

    threads.parallel_map(fill, spans(0, len(labels), THREADED_LABELS))
    # A few rows usually show that every value between the extremes occurs.
    seen = np.bincount(codes[:: len(codes) // 4096 + 1], minlength=high - low + 1) > 0
    if not seen.all():
        seen = count_codes(codes, high - low + 1) > 0
        codes = narrow(seen.cumsum() - 1, int(seen.sum()))[codes]
    return (np.flatnonzero(seen) + low).astype(labels.dtype), codes


def _sortable(labels: Labels) -> tuple[Labels, Ints]:
    """Search among the classes of a sample, which costs far less than sorting every label."""
    if labels.dtype.kind in "fMm" and not np.isfinite(labels).all():
        raise DiscrimError("missing_label_in_y", row=int(np.isfinite(labels).argmin()))
    classes = np.unique(labels[:: len(labels) // 2048 + 1])
    codes = np.empty(len(labels), np.min_scalar_type(len(classes)))

    def fill(span: slice) -> Ints:
        codes[span] = places = classes[:-1].searchsorted(labels[span])
        return np.flatnonzero(classes.take(places) != labels[span]) + int(span.start)

    strays = threads.parallel_map(fill, spans(0, len(labels), _STRETCH))
    if any(map(len, strays)):
        rows = np.concatenate(strays)
        complete = np.union1d(classes, labels[rows])
        codes = narrow(complete.searchsorted(classes), len(complete))[codes]
        classes, codes[rows] = complete, complete.searchsorted(labels[rows])
    return classes, codes


def _objects(labels: Labels) -> tuple[Labels, Ints]:
    listed = labels.tolist()
    places = {label: place for place, label in enumerate(set(listed))}
    codes = np.fromiter(
        map(places.__getitem__, listed), np.min_scalar_type(len(places)), len(listed)
    )
    for label, place in places.items():
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise DiscrimError("missing_label_in_y", row=int((codes == place).argmax()))
    return _sorted(np.fromiter(places, object, len(places)), codes)


def _sorted(found: Labels, codes: Ints) -> tuple[Labels, Ints]:
    try:
        order = np.argsort(found)
    except TypeError:
        order = np.argsort([str(label) for label in found])
    return found[order], narrow(np.argsort(order), len(found))[codes]


def united(class_lists: Sequence[Labels]) -> Labels:
    return encode(
        np.concatenate([classes for classes in class_lists if len(classes)] or [np.empty(0)])
    )[0]


def places_in(classes: Labels, known: Labels) -> Ints:
    places = {label: place for place, label in enumerate(known)}
    unknown = [str(label) for label in classes if label not in places]
    if unknown:
        raise DiscrimError(
            "unknown_label", option="classes", label=unknown[0], classes=list(map(str, known))
        )
    return narrow(np.array([places[label] for label in classes], dtype=np.intp), len(known))
