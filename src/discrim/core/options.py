"""Options: each is declared once, on the field that takes it, and is read and checked here."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.labels import label_text


@dataclass(frozen=True)
class ValueKind:
    """A kind of value. `parse` takes it as typed or as Python's own, and may raise ValueError."""

    name: str  # The catalog's `expected_<name>` says what is wanted.
    metavar: str | None  # None for a flag.
    parse: Callable[[Any], Any]
    choices: tuple[str, ...] = ()
    repeatable: bool = False


@dataclass(frozen=True)
class Option:
    kind: ValueKind
    default: Any = None
    group: str | None = (
        "method"  # Its heading in help and on the page; None to offer it in neither.
    )
    # Other options, each with the values beside which this one has a meaning; () for any value.
    needs: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    excludes: tuple[str, ...] = ()
    # Checks the value once the classes are known, and gives it in their order.
    for_classes: Callable[[Any, Sequence[str]], Any] | None = None

    def is_default(self, value: Any) -> bool:
        return value is None or (isinstance(value, str | int | float) and value == self.default)

    def parse(self, name: str, value: Any) -> Any:
        try:
            return self.kind.parse(value)
        except DiscrimError:
            raise
        except (TypeError, ValueError, ArithmeticError) as error:
            about = {"option": name, "value": str(value)}
            if self.kind.choices:
                raise DiscrimError(
                    "bad_choice", choices=list(self.kind.choices), **about
                ) from error
            expected = Message(f"error.expected_{self.kind.name}")
            raise DiscrimError("bad_value", expected=expected, **about) from error


def option(kind: ValueKind, default: Any = None, **about: Any) -> Any:
    """A dataclass field that is an option."""
    return field(default=default, metadata={"option": Option(kind, default, **about)})


def options_of(settings: type[Any]) -> Mapping[str, Option]:
    """The options that a dataclass declares."""
    return _declared(settings)  # type: ignore[arg-type]


@cache
def _declared(settings: Any) -> dict[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(settings) if each.metadata}


def parsed(declared: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the given values that are declared. None stands for an option's default."""
    return {
        name: value if value is each.default else each.parse(name, value)
        for name, each in declared.items()
        if (value := given.get(name)) is not None
    }


def unmet_need(
    name: str, declared: Mapping[str, Option], values: Mapping[str, Any]
) -> DiscrimError | None:
    for other, allowed in declared[name].needs.items():
        value = values.get(other, declared[other].default)
        if not allowed and declared[other].is_default(value):
            return DiscrimError("option_needs_flag", option=name, other=other)
        if allowed and value not in allowed:
            if other == "method":
                return DiscrimError("option_not_for_method", option=name, method=value)
            return DiscrimError("option_needs", option=name, other=other, value=allowed[0])
    return None


def check_together(
    declared: Mapping[str, Option], values: Mapping[str, Any], **implied: Any
) -> None:
    """Refuse an option that the others, given or `implied`, leave without a meaning."""
    changed = [name for name, value in values.items() if not declared[name].is_default(value)]
    for name in changed:
        for other in declared[name].excludes:
            if other in changed:
                raise DiscrimError("options_conflict", option=name, other=other)
        if refusal := unmet_need(name, declared, {**values, **implied}):
            raise refusal


def number(value: Any) -> float:
    """Not negative. Also 1/3 and 70%."""
    if isinstance(value, bool | np.bool_):
        raise TypeError(value)
    if isinstance(value, str) and "/" in value:
        value = Fraction(*map(int, value.split("/", 1)))
    percent = isinstance(value, str) and value.strip().endswith("%")
    found = float(value.strip()[:-1]) / 100 if percent else float(value)
    if not 0 <= found < math.inf:
        raise ValueError(value)
    return found


def number_where(
    valid: Callable[[float], bool], whole: bool = False, words: tuple[str, ...] = ()
) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if isinstance(value, str) and value in words:
            return value
        found = number(value)
        if not valid(found) or (whole and found % 1):
            raise ValueError(value)
        return int(value if isinstance(value, Integral) else found) if whole else found

    return parse


def choice(*choices: str, or_else: type[Any] | tuple[()] = ()) -> ValueKind:
    """One of these words or, from Python, a value of the type `or_else`."""

    def parse(value: Any) -> Any:
        if isinstance(value, or_else) or (isinstance(value, str) and value in choices):
            return value
        raise ValueError(value)

    return ValueKind("choice", "|".join(choices), parse, choices)


def _flag(value: Any) -> bool:
    return (False, True, False, True)[("false", "true", "0", "1").index(str(value).lower())]


def _names(value: Any) -> tuple[str, ...]:
    return (label_text(value),) if isinstance(value, str | int) else tuple(map(label_text, value))


FLAG = ValueKind("flag", None, _flag)
TEXT = ValueKind("text", "TEXT", label_text)
FILE = ValueKind(
    "file", "FILE", lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path
)
COLUMN = ValueKind("column", "COLUMN", label_text)
COLUMNS = ValueKind("columns", "A,B", _names, repeatable=True)
LABEL = ValueKind("label", "LABEL", label_text)
LABELS = ValueKind("labels", "A,B", _names, repeatable=True)
NUMBER = ValueKind("number", "X", number)
POSITIVE = ValueKind("positive", "X", number_where(lambda size: size > 0))
SHARE = ValueKind("share", "P", number_where(lambda share: 0 < share < 1))
LIMIT = ValueKind("share", "P", number_where(lambda share: 0 < share <= 1))
COUNT = ValueKind("count", "N", number_where(lambda count: 1 <= count <= 10_000, whole=True))
SEED = ValueKind("seed", "N", number_where(lambda seed: True, whole=True))
