"""Typed values to and from JSON: dataclasses, arrays, and sequences and mappings of them."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import label_text

# A larger array is stored as base64, which is half the size and ten times as quick to read.
_MOST_SPELT_OUT = 100_000


def to_json(value: Any) -> Any:
    """Return the value in JSON's own types. Raise TypeError for what is not data."""
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "items"):
        return {label_text(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, str | int | None):
        return value
    if not hasattr(value, "__array__"):
        raise TypeError(type(value).__name__)
    array = np.asarray(value)
    if 0 < array.size <= _MOST_SPELT_OUT or array.dtype.kind != "f":
        return array.tolist()
    # An empty array of floats is packed too, since a list would lose its shape.
    packed = base64.b64encode(array.astype("<f8").tobytes()).decode()
    return {"shape": array.shape, "float64": packed}


def array_from_json(saved: Any) -> NDArray[Any]:
    """Return the array that `to_json` saved."""
    if isinstance(saved, dict):
        return np.frombuffer(base64.b64decode(saved["float64"]), "<f8").reshape(saved["shape"])
    if saved == []:
        return np.empty(0, np.intp)
    return np.array(saved)


def from_json(annotation: Any, saved: Any) -> Any:
    """Return the value that `to_json` saved from a field with this type annotation.

    An annotation that it cannot bring back faithfully is a TypeError.
    """
    if saved is None or annotation is Any:
        return saved
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if annotation in (Floats, Ints, Mask, np.ndarray, ArrayLike) or origin is np.ndarray:
        return array_from_json(saved)
    if annotation in (bool, int, float, str):
        return annotation(saved)
    if origin in (Union, UnionType):
        alternatives = [argument for argument in arguments if argument is not NoneType]
        if len(alternatives) == 1:
            return from_json(alternatives[0], saved)
    if origin in (Mapping, dict) and arguments[0] is str:
        return {key: from_json(arguments[1], item) for key, item in saved.items()}
    if origin in (Sequence, list):
        return [from_json(arguments[0], item) for item in saved]
    if isinstance(annotation, type) and is_dataclass(annotation):
        hints = get_type_hints(annotation)
        return annotation(**{name: from_json(hints[name], item) for name, item in saved.items()})
    raise TypeError(f"A model file cannot hold a field of the type {annotation}.")
