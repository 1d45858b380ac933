"""Turns labels of any type into sorted classes and small integer codes.

This is the job of `np.unique(y, return_inverse=True)`, which sorts every label. Each kind of label
has a quicker way here, and all of them give the same answer. The constants below change only the
speed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series

from discrim.base import threads
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints, Labels, spans
from discrim.core.host import to_host
from discrim.core.rows import THREADED_LABELS, count_codes

# Integer labels are coded by subtraction if a table of every value between the extremes is small,
# and if they are safely within int64, in which the subtraction is done.
_MAX_INTEGER_RANGE = 1 << 16
_MAX_INTEGER_LABEL = 1 << 62
# About how many evenly spaced labels are looked at first, in the hope that they show every class.
_INTEGER_SAMPLE_SIZE = 4096
_SEARCH_SAMPLE_SIZE = 2048
# How many labels one thread's task looks up among the classes.
_LABELS_PER_SEARCH = 1 << 16


def encode_labels(y: Any) -> tuple[Labels, Ints]:
    """Return the sorted classes, (n_classes,), and each row's index among them, (n_samples,).

    The indices, or codes, have a small unsigned type. A missing label is refused.
    """
    # A series of text or categories is factorized by its own library, without Python objects.
    if is_pandas_series(y) and not (isinstance(y.dtype, np.dtype) and y.dtype.kind != "O"):
        codes, classes = y.factorize()
        if (codes < 0).any():
            raise DiscrimError("missing_label_in_y", row=int(codes.argmin()))
        return _sort_classes(np.asarray(classes), codes)
    if is_polars_series(y) and not (y.dtype.is_numeric() or y.null_count()):
        classes = y.unique()
        codes = y.replace_strict(classes, range(len(classes)))
        return _sort_classes(classes.to_numpy(), codes.to_numpy())

    labels = _as_label_array(y)
    if labels.dtype.kind in "iub" and len(labels):
        low, high = _extremes(labels)
        if high - low < _MAX_INTEGER_RANGE and high < _MAX_INTEGER_LABEL:
            return _encode_by_subtraction(labels, low, high)
    if labels.dtype.kind == "O":
        return _encode_by_hashing(labels)
    return _encode_by_searching(labels)


def union_of_classes(class_lists: Sequence[Labels]) -> Labels:
    """Return the sorted classes that occur in any of the arrays."""
    # An empty array would have a say in the dtype of the result.
    non_empty = at_common_precision([classes for classes in class_lists if len(classes)])
    union, _ = encode_labels(np.concatenate(non_empty) if non_empty else np.empty(0))
    return union


def class_indices(classes: Labels, known: Labels) -> Ints:
    """Return the index in `known` of each of `classes`, refusing a class that is not there."""
    classes, known = at_common_precision([classes, known])
    index_of = {label: index for index, label in enumerate(known)}
    unknown = [str(label) for label in classes if label not in index_of]
    if unknown:
        raise DiscrimError(
            "unknown_label", option="classes", label=unknown[0], classes=list(map(str, known))
        )
    indices = np.array([index_of[label] for label in classes], dtype=np.intp)
    return _narrow(indices, len(known))


def at_common_precision(label_arrays: Sequence[Labels]) -> Sequence[Labels]:
    """Return arrays of fractional labels in the least precise of their types, and others unchanged.

    The label 0.1 is another number once it has been on a device that has only float32, but it is
    the same class. The arrays are also left alone if two classes of one of them would become one.
    """
    dtypes = {labels.dtype for labels in label_arrays}
    if len(dtypes) < 2 or any(dtype.kind != "f" for dtype in dtypes):
        return label_arrays
    coarsest = min(dtypes, key=lambda dtype: dtype.itemsize)
    for labels in label_arrays:
        classes = np.unique(labels)
        if len(np.unique(classes.astype(coarsest))) < len(classes):
            return label_arrays
    return [labels.astype(coarsest) for labels in label_arrays]


def _as_label_array(y: Any) -> Labels:
    """Return y as a NumPy array of shape (n_samples,), refusing a masked label."""
    if (
        isinstance(y, list | tuple)
        and len(set(map(type, y))) > 1
        and any(isinstance(label, str) for label in y)
    ):
        y = np.array(y, dtype=object)  # Otherwise NumPy would turn NaN into the label "nan".
    if type(y) is not np.ndarray and np.ma.is_masked(y):
        raise DiscrimError("missing_label_in_y", row=int(np.ma.getmaskarray(y).argmax()))
    labels = np.asarray(to_host(y))
    if labels.ndim != 1:
        # scikit-learn flattens a single column with its usual warning, and refuses other shapes.
        from sklearn.utils import column_or_1d

        labels = column_or_1d(labels, warn=True)
    return labels


def _narrow(codes: Ints, n_classes: int) -> Ints:
    """Return the codes in the smallest unsigned type that can hold `n_classes`."""
    return codes.astype(np.min_scalar_type(n_classes), copy=False)


def _extremes(labels: Labels) -> tuple[int, int]:
    """Return the least and the greatest of some integer labels."""
    if len(labels) <= THREADED_LABELS:
        return int(labels.min()), int(labels.max())
    parts = [labels[span] for span in spans(0, len(labels), THREADED_LABELS)]
    lows, highs = zip(*threads.parallel_map(_extremes, parts), strict=True)
    return min(lows), max(highs)


def _encode_by_subtraction(labels: Labels, low: int, high: int) -> tuple[Labels, Ints]:
    """Encode integers from `low` to `high` as `label - low`, closing up any values not used."""
    n_values = high - low + 1
    codes = np.empty(len(labels), np.min_scalar_type(n_values))

    def fill_codes(span: slice) -> None:
        if low:
            np.subtract(labels[span], low, out=codes[span], dtype=np.int64, casting="unsafe")
        else:
            codes[span] = labels[span]

    threads.parallel_map(fill_codes, spans(0, len(labels), THREADED_LABELS))
    # A few rows usually show that every value between the extremes occurs.
    sample = codes[:: len(codes) // _INTEGER_SAMPLE_SIZE + 1]
    occurs = np.bincount(sample, minlength=n_values) > 0
    if not occurs.all():
        occurs = count_codes(codes, n_values) > 0
        code_of_value = _narrow(occurs.cumsum() - 1, int(occurs.sum()))
        codes = code_of_value[codes]
    classes = (np.flatnonzero(occurs) + low).astype(labels.dtype)
    return classes, codes


def _encode_by_searching(labels: Labels) -> tuple[Labels, Ints]:
    """Encode labels that NumPy can sort, by a binary search among the classes of a sample.

    That costs far less than sorting every label. Classes that the sample missed are added after.
    """
    if labels.dtype.kind in "fMm" and not np.isfinite(labels).all():  # Floats, dates and durations.
        raise DiscrimError("missing_label_in_y", row=int(np.isfinite(labels).argmin()))
    sampled_classes = np.unique(labels[:: len(labels) // _SEARCH_SAMPLE_SIZE + 1])
    codes = np.empty(len(labels), np.min_scalar_type(len(sampled_classes)))

    def fill_codes(span: slice) -> Ints:
        """Code these rows, and return the positions of those whose class the sample missed."""
        # Without the last class, the search cannot return an index past the end.
        indices = sampled_classes[:-1].searchsorted(labels[span])
        codes[span] = indices
        return np.flatnonzero(sampled_classes.take(indices) != labels[span]) + int(span.start)

    missed_by_span = threads.parallel_map(fill_codes, spans(0, len(labels), _LABELS_PER_SEARCH))
    if not any(map(len, missed_by_span)):
        return sampled_classes, codes
    missed = np.concatenate(missed_by_span)
    classes = np.union1d(sampled_classes, labels[missed])
    new_code = _narrow(classes.searchsorted(sampled_classes), len(classes))
    codes = new_code[codes]
    codes[missed] = classes.searchsorted(labels[missed])
    return classes, codes


def _encode_by_hashing(labels: Labels) -> tuple[Labels, Ints]:
    """Encode Python objects through a dictionary."""
    objects = labels.tolist()
    code_of = {label: code for code, label in enumerate(set(objects))}
    code_type = np.min_scalar_type(len(code_of))
    codes = np.fromiter(map(code_of.__getitem__, objects), code_type, len(objects))
    for label, code in code_of.items():
        # pandas's NA is known by its name, since pandas may be absent. NaN differs from itself.
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise DiscrimError("missing_label_in_y", row=int((codes == code).argmax()))
    classes = np.fromiter(code_of, object, len(code_of))
    return _sort_classes(classes, codes)


def _sort_classes(classes: Labels, codes: Ints) -> tuple[Labels, Ints]:
    """Return the classes sorted, and the codes renumbered to match."""
    try:
        order = np.argsort(classes)
    except TypeError:  # Labels of mixed types, such as 1 and "a", are sorted as text.
        order = np.argsort([str(label) for label in classes])
    new_code = _narrow(np.argsort(order), len(classes))
    return classes[order], new_code[codes]
