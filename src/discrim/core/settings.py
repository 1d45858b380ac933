"""Checks a method's options, as a person gives them, and makes its learner."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.density import Density
from discrim.core.fisher import Fisher
from discrim.core.gaussian import Distance, Linear, Quadratic
from discrim.core.kernel_fisher import KernelFisher
from discrim.core.learner import Learner
from discrim.core.methods import CHOICES, METHOD_OPTIONS
from discrim.messages import DiscrimError, Message

_LEARNERS: dict[str, type[Learner]] = {
    "linear": Linear,
    "quadratic": Quadratic,
    "distance": Distance,
    "fisher": Fisher,
    "density": Density,
    "kernel-fisher": KernelFisher,
}
# Options that have a meaning only beside certain values of another.
_ONLY_WITH = {
    "fisher": {"priors": ("threshold", "prior"), "threshold": ("spread", "pooled")},
    "distance": {"shrinkage": ("covariance", "pooled")},
    "density": {
        "neighbors": ("density", "neighbors"),
        "bandwidth": ("density", "kernel"),
        "covariance": ("density", "kernel"),
        "shrinkage": ("covariance", "pooled"),
    },
    "kernel-fisher": {"degree": ("kernel", "polynomial")},
}
_DEFAULTS = {
    method: {f.name: f.default for f in fields(kind)} for method, kind in _LEARNERS.items()
}


def label_text(label: object) -> str:
    """A label as people write it: 1.0 is class 1."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def make_learner(method: str, options: Mapping[str, Any], classes: Sequence[str]) -> Learner:
    """An option that the method cannot use is refused. None stands for an option's default."""
    defaults = _DEFAULTS[method]
    given = {}
    for name, value in options.items():
        if value is None or (isinstance(value, str) and value == defaults.get(name)):
            continue
        if name not in METHOD_OPTIONS[method]:
            raise DiscrimError("option_not_for_method", option=name, method=method)
        given[name] = _checked(method, name, value, classes)
    for name, (other, wanted) in _ONLY_WITH.get(method, {}).items():
        changed = name in given and (name == "priors" or given[name] != defaults[name])
        if changed and given.get(other, defaults[other]) != wanted:
            raise DiscrimError("option_needs", option=name, other=other, value=wanted)
    if "gamma" in given and given.get("kernel") == "linear":
        raise DiscrimError("option_needs", option="gamma", other="kernel", value="rbf")
    if "threshold" in given and len(classes) > 2:
        raise DiscrimError("two_classes_only", option="threshold", count=len(classes))
    if given.get("components", 0) >= len(classes):
        raise DiscrimError("too_many_components", option="components", most=len(classes) - 1)
    return _LEARNERS[method](**given)


def _checked(method: str, name: str, value: Any, classes: Sequence[str]) -> Any:
    if name == "priors":
        return resolve_priors(value, classes)
    if name == "costs":
        return resolve_costs(value, classes)
    if name == "density" and isinstance(value, Mapping):
        return by_class(value, classes, name)
    if name in CHOICES:
        allowed = (
            CHOICES[name][:2] if (method, name) == ("density", "covariance") else CHOICES[name]
        )
        if not isinstance(value, str) or value not in allowed:
            raise DiscrimError("bad_choice", option=name, value=str(value), choices=list(allowed))
        return value
    if name in ("shrinkage", "pooling"):
        if isinstance(value, str) and value == "auto":
            return value
        return _number(name, value, lambda amount: 0 <= amount <= 1, "amount")
    if name == "components":
        return _number(
            name,
            value,
            lambda count: 0 < count < 1 or (count >= 1 and count % 1 == 0),
            "components",
        )
    if name == "seed":
        return seed_number(value)
    if name in ("neighbors", "degree", "landmarks"):
        return whole_number(name, value)
    return _number(name, value, lambda size: 0 < size < math.inf, "positive")


def seed_number(value: Any) -> int:
    return int(_number("seed", value, lambda seed: seed >= 0 and seed % 1 == 0, "seed"))


def whole_number(name: str, value: Any) -> int:
    return int(_number(name, value, lambda count: 1 <= count <= 10_000 and count % 1 == 0, "count"))


def _number(name: str, value: Any, valid: Callable[[float], bool], expected: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not valid(float(value)):
        wanted = Message(f"error.expected_{expected}")
        raise DiscrimError("bad_value", option=name, value=str(value), expected=wanted)
    return float(value)


def class_index(label: object, classes: Sequence[str], option: str) -> int:
    text = label_text(label)
    if text not in classes:
        raise DiscrimError("unknown_label", option=option, label=text, classes=list(classes))
    return classes.index(text)


def by_class(values: Any, classes: Sequence[str], option: str) -> list[Any]:
    """A mapping by label, as a list in class order."""
    found = {class_index(label, classes, option): value for label, value in values.items()}
    missing = [label for at, label in enumerate(classes) if at not in found]
    if missing:
        raise DiscrimError("missing_label", option=option, classes=missing)
    return [found[at] for at in range(len(classes))]


def as_numbers(values: Any, shape: tuple[int, ...], option: str) -> Floats:
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise DiscrimError("bad_shape", option=option, shape=" × ".join(map(str, shape)))
    return numbers


def by_rows(values: Any) -> Any:
    """A pandas frame as a nested mapping if its columns are named, and else as a plain matrix."""
    if not hasattr(values, "iterrows"):
        return values
    return (
        values.to_numpy()
        if type(values.columns).__name__ == "RangeIndex"
        else values.to_dict("index")
    )


def resolve_priors(priors: Any, classes: Sequence[str]) -> Floats | None:
    if isinstance(priors, str):
        if priors not in ("equal", "proportional"):
            raise DiscrimError("bad_priors", option="priors", value=priors)
        return np.full(len(classes), 1 / len(classes)) if priors == "equal" else None
    listed = by_class(priors, classes, "priors") if hasattr(priors, "items") else priors
    values = as_numbers(listed, (len(classes),), "priors")
    if (values < 0).any():
        raise DiscrimError("negative", option="priors")
    if abs(values.sum() - 1) > 1e-6:
        raise DiscrimError("priors_sum", option="priors", total=f"{values.sum():.8g}")
    return values


def resolve_costs(costs: Any, classes: Sequence[str]) -> Floats:
    """`costs[true][predicted]`; in a mapping, a mistake that is not listed costs 1."""
    costs = by_rows(costs)
    if isinstance(costs, Mapping):
        matrix: Any = (1 - np.eye(len(classes))).tolist()
        for true, row in costs.items():
            if not isinstance(row, Mapping):
                raise DiscrimError("bad_costs", option="costs", value=f"{true}: {row}")
            for predicted, cost in row.items():
                matrix[class_index(true, classes, "costs")][
                    class_index(predicted, classes, "costs")
                ] = cost
        costs = matrix
    values = as_numbers(costs, (len(classes), len(classes)), "costs")
    if (values < 0).any():
        raise DiscrimError("negative", option="costs")
    if not values.any():
        raise DiscrimError("zero_costs", option="costs")
    return values
