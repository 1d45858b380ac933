"""Typed values to and from JSON: dataclasses, arrays, and containers of them."""

import base64
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.labels import label_text

# A larger array is stored as base64, which is half the size and ten times as quick to read.
_MOST_SPELT_OUT = 100_000


def to_json(value: Any) -> Any:
    """Raises TypeError for what is not data."""
    if is_dataclass(value):
        return {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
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
    packed = base64.b64encode(array.astype("<f8").tobytes()).decode()
    return {"shape": array.shape, "float64": packed}


def array_from_json(saved: Any) -> Floats:
    if not isinstance(saved, dict):
        return np.array(saved) if saved != [] else np.empty(0, np.intp)  # Empty floats are packed.
    return np.frombuffer(base64.b64decode(saved["float64"]), "<f8").reshape(saved["shape"])


def from_json(kind: Any, saved: Any) -> Any:
    """The value of the type `kind` that `to_json` saved."""
    origin, arguments = get_origin(kind), get_args(kind)
    if saved is None or kind is Any:
        return saved
    if kind in (Floats, Ints):
        return array_from_json(saved)
    if origin in (Union, UnionType):
        return from_json(next(each for each in arguments if each is not NoneType), saved)
    if origin is Mapping:
        return {key: from_json(arguments[1], item) for key, item in saved.items()}
    if origin is not None:
        return [from_json(arguments[0], item) for item in saved]
    if not is_dataclass(kind):
        return kind(saved)
    hints = get_type_hints(kind)
    made: Any = kind
    return made(**{name: from_json(hints[name], item) for name, item in saved.items()})
