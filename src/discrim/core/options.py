"""Options: each is declared once, on the dataclass field that takes it.

The library's checks, the command's `--help` and the page's form are all made from these
declarations.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.host import parameter_on_host
from discrim.core.labels import label_text

# No count of folds, repeats, landmarks or neighbours is useful beyond this, so more is a slip.
_LARGEST_COUNT = 10_000


@dataclass(frozen=True)
class ValueKind:
    """A kind of value that an option takes, such as a count or a column's name.

    Attributes
    ----------
    name : str
        The error catalog's `expected_<name>` tells the user what is wanted.
    metavar : str or None
        What stands for the value in `--help`. A flag has None.
    parse : callable
        Takes the value as it was typed, or as a Python object, and returns it checked. It raises
        ValueError or TypeError for a bad value.
    choices : tuple of str
        The words allowed, if the value is one of a few.
    repeatable : bool
        True if the command line takes the option several times.
    """

    name: str
    metavar: str | None
    parse: Callable[[Any], Any]
    choices: tuple[str, ...] = ()
    repeatable: bool = False


@dataclass(frozen=True)
class Option:
    """The declaration of one option.

    Attributes
    ----------
    group : str or None
        Its heading in `--help` and on the page. With None, it is offered in neither.
    needs : mapping
        Other options, each with the values beside which this one has a meaning. An empty tuple
        stands for any value but the default.
    excludes : tuple of str
        The options that cannot be given with this one.
    for_classes : callable or None
        Checks the value once the classes are known, and returns it in their order.
    shared : bool
        True if other classes declare an option of this name with the same meaning. They then
        share one flag and one help text.
    """

    kind: ValueKind
    default: Any = None
    group: str | None = "method"
    needs: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    excludes: tuple[str, ...] = ()
    for_classes: Callable[[Any, Sequence[str]], Any] | None = None
    shared: bool = False

    def is_default(self, value: Any) -> bool:
        """Return True if the value is None or equals the default. An array never does."""
        return value is None or (isinstance(value, str | int | float) and value == self.default)

    def parse(self, name: str, value: Any) -> Any:
        """Return the checked value, or raise a DiscrimError that names the option."""
        try:
            return self.kind.parse(parameter_on_host(value))
        except DiscrimError:
            raise
        except (TypeError, ValueError, ArithmeticError) as error:
            raise self._refusal(name, value) from error

    def _refusal(self, name: str, given: Any) -> DiscrimError:
        value = str(given)
        if self.kind.choices:
            if self.kind.repeatable and isinstance(given, list | tuple):  # Name the word at fault.
                value = next((str(word) for word in given if word not in self.kind.choices), value)
            choices = list(self.kind.choices)
            return DiscrimError("bad_choice", choices=choices, option=name, value=value)
        expected = Message(f"error.expected_{self.kind.name}")
        return DiscrimError("bad_value", expected=expected, option=name, value=value)


def option(kind: ValueKind, default: Any = None, **declaration: Any) -> Any:
    """Return a dataclass field that is an option. Further arguments are those of `Option`."""
    return field(default=default, metadata={"option": Option(kind, default, **declaration)})


def options_of(owner: type[Any]) -> Mapping[str, Option]:
    """Return the options that a dataclass declares, by name."""
    return _cached_options(owner)  # type: ignore[arg-type]


@cache
def _cached_options(owner: Any) -> dict[str, Option]:
    return {item.name: item.metadata["option"] for item in fields(owner) if item.metadata}


def merged_options(declarations: Iterable[Mapping[str, Option]]) -> dict[str, Option]:
    """Return the options of several owners as one mapping, in order of first appearance.

    Two options with one name are an error, since one would take the other's help and choices.
    The exception is that both are declared `shared`; the first then stands for both.
    """
    merged: dict[str, Option] = {}
    for declared in declarations:
        for name, candidate in declared.items():
            first = merged.setdefault(name, candidate)
            if first is not candidate and not (first.shared and candidate.shared):
                raise TypeError(
                    f"Two options are named {name!r}. Rename one or, if they mean the same, "
                    "declare both with shared=True."
                )
    return merged


def parsed(declared: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the checked values of those given options that are declared. None is left out."""
    values = {}
    for name, declaration in declared.items():
        value = given.get(name)
        if value is None:
            continue
        values[name] = value if value is declaration.default else declaration.parse(name, value)
    return values


def unmet_need(
    name: str, declared: Mapping[str, Option], values: Mapping[str, Any]
) -> DiscrimError | None:
    """Return the refusal of an option that has no meaning beside the other `values`, or None."""
    for other, allowed in declared[name].needs.items():
        value = values.get(other, declared[other].default)
        if not allowed and declared[other].is_default(value):
            return DiscrimError("option_needs_flag", option=name, other=other)
        if allowed and not any(each in allowed for each in as_list(value)):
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
        refusal = unmet_need(name, declared, {**values, **implied})
        if refusal:
            raise refusal


def number(value: Any) -> float:
    """Return a finite number that is not negative. Text may be written as 1/3 or 70%."""
    if isinstance(value, bool | np.bool_):
        raise TypeError(value)
    if isinstance(value, str) and "/" in value:
        numerator, denominator = value.split("/", 1)
        result = float(Fraction(int(numerator), int(denominator)))
    elif isinstance(value, str) and value.strip().endswith("%"):
        result = float(value.strip()[:-1]) / 100
    else:
        result = float(value)
    if not 0 <= result < math.inf:
        raise ValueError(value)
    return result


def number_where(
    valid: Callable[[float], bool], whole: bool = False, words: tuple[str, ...] = ()
) -> Callable[[Any], Any]:
    """Return a parser for the numbers that are `valid`, which also lets these `words` pass."""

    def parse(value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() in words:
            return value.strip().lower()
        result = number(value)
        if not valid(result) or (whole and result % 1):
            raise ValueError(value)
        if not whole:
            return result
        # A large integer, such as a seed, would lose digits as a float.
        return int(value) if isinstance(value, Integral) else int(result)

    return parse


def choice(*choices: str, or_else: type[Any] | tuple[()] = ()) -> ValueKind:
    """Return the kind that takes one of these words or, from Python, an `or_else` object."""

    def parse(value: Any) -> Any:
        if isinstance(value, or_else) or (isinstance(value, str) and value in choices):
            return value
        raise ValueError(value)

    return ValueKind("choice", "|".join(choices), parse, choices)


def choices_in_order(*choices: str) -> ValueKind:
    """Return the kind that takes one of these words, or several whose order matters.

    One word is parsed as itself, and several as a list.
    """
    one = choice(*choices)

    def parse(value: Any) -> Any:
        words = [value] if isinstance(value, str) else value
        if not isinstance(words, Sequence) or not words:
            raise ValueError(value)
        checked = [one.parse(word) for word in words]
        return checked if len(checked) > 1 else checked[0]

    return replace(one, parse=parse, repeatable=True)


def as_list(value: Any) -> list[Any]:
    """Return the parsed value of an option as a list, whether it was given once or repeated."""
    return value if isinstance(value, list) else [value]


def _flag(value: Any) -> bool:
    text = str(value).lower()
    if text not in ("false", "true", "0", "1"):
        raise ValueError(value)
    return text in ("true", "1")


def _path(value: Any) -> Any:
    """Return a path as text. A data frame, which may stand for a file, stays as it is."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _names(value: Any) -> tuple[str, ...]:
    """Return one name, or several, as a tuple of text."""
    if isinstance(value, str | int):
        return (label_text(value),)
    return tuple(map(label_text, value))


FLAG = ValueKind("flag", None, _flag)
TEXT = ValueKind("text", "TEXT", label_text)
FILE = ValueKind("file", "FILE", _path)
COLUMN = ValueKind("column", "COLUMN", label_text)
COLUMNS = ValueKind("columns", "A,B", _names, repeatable=True)
LABEL = ValueKind("label", "LABEL", label_text)
LABELS = ValueKind("labels", "A,B", _names, repeatable=True)
NUMBER = ValueKind("number", "X", number)
POSITIVE = ValueKind("positive", "X", number_where(lambda size: size > 0))
SHARE = ValueKind("share", "P", number_where(lambda share: 0 < share < 1))
LIMIT = ValueKind("share", "P", number_where(lambda share: 0 < share <= 1))
COUNT = ValueKind(
    "count", "N", number_where(lambda count: 1 <= count <= _LARGEST_COUNT, whole=True)
)
COUNT_OR_AUTO = ValueKind(
    "count_or_auto", "N|auto", number_where(lambda count: count >= 1, whole=True, words=("auto",))
)
SEED = ValueKind("seed", "N", number_where(lambda seed: True, whole=True))

# One seed serves the validation, the method and the steps.
seed_option = partial(option, SEED, 0, shared=True)
