"""Priors, costs and other values that a person gives class by class."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.labels import class_places
from discrim.core.options import ValueKind, number


def by_class(values: Any, classes: Sequence[str], option: str) -> list[Any]:
    """A mapping by label, as a list in class order."""
    given = dict(values.items())
    found = dict(zip(class_places(given, classes, option), given.values(), strict=True))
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


def _priors(value: Any) -> Any:
    if not isinstance(value, str) or value in ("equal", "proportional"):
        return value
    pairs = re.findall(r"(.+?)[=＝]\s*([\d./%eE-]+)\s*(?:[,，、]|$)", value)
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError(value)
    return {label.strip(): number(share) for label, share in pairs}


def _costs(value: Any) -> Any:
    """A pandas frame becomes a nested mapping if its columns are named, and else a matrix."""
    if isinstance(value, str | Mapping | Sequence | np.ndarray):
        return (value,) if isinstance(value, str) else value
    from narwhals.dependencies import is_pandas_dataframe

    if is_pandas_dataframe(value) and type(value.columns).__name__ != "RangeIndex":
        return value.to_dict("index")
    return np.asarray(value)


PRIORS = ValueKind("priors", "proportional|equal|A=0.3,B=0.7", _priors)
COSTS = ValueKind("costs", "TRUE:PREDICTED=COST", _costs, repeatable=True)


def resolve_priors(priors: Any, classes: Sequence[str]) -> Floats | None:
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes)) if priors == "equal" else None
    if hasattr(priors, "items"):
        priors = by_class(priors, classes, "priors")
        try:
            priors = [number(share) if isinstance(share, str) else share for share in priors]
        except (ValueError, ArithmeticError) as error:
            raise DiscrimError("bad_priors", option="priors", value=priors) from error
    values = as_numbers(priors, (len(classes),), "priors")
    if (values < 0).any():
        raise DiscrimError("negative", option="priors")
    if abs(values.sum() - 1) > 1e-6:
        raise DiscrimError("priors_sum", option="priors", total=f"{values.sum():.8g}")
    return values


def resolve_costs(costs: Any, classes: Sequence[str]) -> Floats:
    """`costs[true][predicted]`; unless it is a matrix, a mistake that is not listed costs 1."""
    if (listed := _listed_costs(costs, classes)) is not None:
        costs = (1 - np.eye(len(classes))).tolist()
        places = iter(
            class_places([name for each in listed for name in each[:2]], classes, "costs")
        )
        for (*_, cost), true, predicted in zip(listed, places, places, strict=True):
            costs[true][predicted] = cost
    values = as_numbers(costs, (len(classes), len(classes)), "costs")
    if (values < 0).any():
        raise DiscrimError("negative", option="costs")
    if not values.any():
        raise DiscrimError("zero_costs", option="costs")
    return values


def _listed_costs(costs: Any, classes: Sequence[str]) -> list[tuple[Any, Any, Any]] | None:
    if isinstance(costs, tuple | list) and all(isinstance(each, str) for each in costs):
        return [_cost(text.replace("＝", "="), classes) for text in costs]
    if not isinstance(costs, Mapping):
        return None
    for true, row in costs.items():
        if not isinstance(row, Mapping):
            raise DiscrimError("bad_costs", option="costs", value=f"{true}: {row}")
    return [(true, given, cost) for true, row in costs.items() for given, cost in row.items()]


def _cost(text: str, classes: Sequence[str]) -> tuple[str, str, float]:
    """TRUE:PREDICTED=COST, where a label may itself hold a colon or an equals sign."""
    pair, _, cost = text.rpartition("=")
    splits = [
        (pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark in ":："
    ]
    try:
        true, predicted = next((each for each in splits if set(each) <= set(classes)), splits[0])
        amount = float(cost)
    except (IndexError, ValueError) as error:
        raise DiscrimError("bad_costs", option="costs", value=text) from error
    return true, predicted, amount
