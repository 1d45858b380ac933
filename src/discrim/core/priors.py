"""Priors, costs and other values that a person gives class by class.

They are read in two stages. `PRIORS` and `COSTS` parse an option before the data has been seen.
Once the classes are known, `resolve_priors` and `resolve_costs` check it and make an array of it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.labels import class_codes
from discrim.core.options import ValueKind, number

# How far the priors' sum may be from 1. It is a judgement, which passes the rounding of computed
# shares and refuses 0.33, 0.33, 0.33.
_PRIORS_SUM_TOLERANCE = 1e-6
# One LABEL=SHARE of a list, with ASCII or Chinese punctuation.
_LABEL_AND_SHARE = re.compile(r"(.+?)[=＝]\s*([\d./%eE-]+)\s*(?:[,，、]|$)")


def by_class(values: Any, classes: Sequence[str], option: str) -> list[Any]:
    """Return the values of a mapping or Series by label, as a list in class order.

    An unknown label, or a class with no value, is refused in the name of `option`.
    """
    by_label = dict(values.items())
    by_code = dict(zip(class_codes(by_label, classes, option), by_label.values(), strict=True))
    missing = [label for code, label in enumerate(classes) if code not in by_code]
    if missing:
        raise DiscrimError("missing_label", option=option, classes=missing)
    return [by_code[code] for code in range(len(classes))]


def as_numbers(values: Any, shape: tuple[int, ...], option: str) -> Floats:
    """Return the values as a new array of finite floats of this shape, or else refuse `option`."""
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.shape != shape or not np.isfinite(numbers).all():
        raise DiscrimError("bad_shape", option=option, shape=" × ".join(map(str, shape)))
    return numbers


def _parse_priors(value: Any) -> Any:
    """Return text such as "A=0.3,B=0.7" as a mapping, and any other form of priors as it is."""
    if not isinstance(value, str) or value in ("equal", "proportional"):
        return value
    pairs = _LABEL_AND_SHARE.findall(value)
    repeats_a_label = len(dict(pairs)) < len(pairs)
    if not pairs or repeats_a_label:
        raise ValueError(value)
    return {label.strip(): number(share) for label, share in pairs}


def _parse_costs(value: Any) -> Any:
    """Return the costs as a sequence of texts, a nested mapping or a matrix.

    A pandas frame becomes a nested mapping if its columns are named, and else a matrix.
    """
    if isinstance(value, str):
        return (value,)
    if isinstance(value, Mapping | Sequence | np.ndarray):
        return value
    from narwhals.dependencies import is_pandas_dataframe

    if is_pandas_dataframe(value) and type(value.columns).__name__ != "RangeIndex":
        return value.to_dict("index")
    return np.asarray(value)


PRIORS = ValueKind("priors", "proportional|equal|A=0.3,B=0.7", _parse_priors)
COSTS = ValueKind("costs", "TRUE:PREDICTED=COST", _parse_costs, repeatable=True)


def resolve_priors(priors: Any, classes: Sequence[str]) -> Floats | None:
    """Return the priors, of shape (n_classes,), or None if they are to follow the class sizes.

    `priors` is "equal", "proportional", a mapping by label, or numbers in class order.
    """
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes)) if priors == "equal" else None
    if hasattr(priors, "items"):
        priors = by_class(priors, classes, "priors")
        try:
            priors = [number(share) if isinstance(share, str) else share for share in priors]
        except (ValueError, ArithmeticError) as error:
            raise DiscrimError("bad_priors", option="priors", value=priors) from error
    shares = as_numbers(priors, (len(classes),), "priors")
    if (shares < 0).any():
        raise DiscrimError("negative", option="priors")
    if abs(shares.sum() - 1) > _PRIORS_SUM_TOLERANCE:
        raise DiscrimError("priors_sum", option="priors", total=f"{shares.sum():.8g}")
    return shares


def resolve_costs(costs: Any, classes: Sequence[str]) -> Floats:
    """Return the matrix `costs[true, predicted]`, of shape (n_classes, n_classes).

    `costs` is such a matrix, a nested mapping by label, or texts of the form TRUE:PREDICTED=COST.
    In the last two, a mistake that is not listed costs 1 and a right answer costs 0.
    """
    if isinstance(costs, Mapping):
        costs = _cost_table(_mapped_costs(costs), classes)
    elif isinstance(costs, tuple | list) and all(isinstance(text, str) for text in costs):
        costs = _cost_table([_parse_cost(text, classes) for text in costs], classes)
    matrix = as_numbers(costs, (len(classes), len(classes)), "costs")
    if (matrix < 0).any():
        raise DiscrimError("negative", option="costs")
    if not matrix.any():
        raise DiscrimError("zero_costs", option="costs")
    return matrix


class _ListedCost(NamedTuple):
    """One entry of the cost matrix as the user gave it, not yet checked."""

    true: object
    predicted: object
    cost: object


def _cost_table(entries: Sequence[_ListedCost], classes: Sequence[str]) -> list[list[object]]:
    """Return the default costs as nested lists, with the listed entries put in their places."""
    table: list[list[object]] = [list(row) for row in (1 - np.eye(len(classes))).tolist()]
    labels = [label for entry in entries for label in (entry.true, entry.predicted)]
    codes = class_codes(labels, classes, "costs")
    for entry, true, predicted in zip(entries, codes[::2], codes[1::2], strict=True):
        table[true][predicted] = entry.cost
    return table


def _mapped_costs(costs: Mapping[object, object]) -> list[_ListedCost]:
    """Return the entries of a mapping `{true: {predicted: cost}}`."""
    entries = []
    for true, row in costs.items():
        if not isinstance(row, Mapping):
            raise DiscrimError("bad_costs", option="costs", value=f"{true}: {row}")
        entries += [_ListedCost(true, predicted, cost) for predicted, cost in row.items()]
    return entries


def _parse_cost(text: str, classes: Sequence[str]) -> _ListedCost:
    """Return the entry TRUE:PREDICTED=COST, where a label may hold a colon or an equals sign.

    The labels are split at the first colon that leaves a class on both sides. Failing that they
    are split at the first colon, and matched more loosely or refused later.
    """
    text = text.replace("＝", "=")
    labels, _, cost = text.rpartition("=")
    colons = [index for index, character in enumerate(labels) if character in ":："]
    splits = [(labels[:colon].strip(), labels[colon + 1 :].strip()) for colon in colons]
    exact_splits = [split for split in splits if set(split) <= set(classes)]
    try:
        true, predicted = (exact_splits or splits)[0]
        return _ListedCost(true, predicted, float(cost))
    except (IndexError, ValueError) as error:
        raise DiscrimError("bad_costs", option="costs", value=text) from error
