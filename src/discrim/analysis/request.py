"""One request, shared by the library, the command line and the page. It imports nothing heavy."""

from __future__ import annotations

import difflib
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any

from discrim.core.methods import CHOICES, METHOD_OPTIONS
from discrim.messages import DiscrimError, Message


def _option(group: str, kind: str, default: Any = None, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"group": group, "kind": kind, "choices": choices})


def _choice(group: str, *choices: str, default: str | None = None) -> Any:
    return _option(group, "choice", default, choices)


@dataclass(frozen=True)
class Request:
    """Each field is an option of `discrim analyze`. None leaves it to its default."""

    target: str | None = _option("data", "column")
    predictors: tuple[str, ...] | None = _option("data", "columns")
    exclude: tuple[str, ...] | None = _option("data", "columns")
    weights: str | None = _option("data", "column")
    id: str | None = _option("data", "column")
    classes: tuple[str, ...] | None = _option("data", "labels")
    versus_rest: str | None = _option("data", "label")
    label_case: str | None = _choice("data", "keep", "merge")

    method: str = _choice("method", *METHOD_OPTIONS, default="linear")
    priors: Any = _option("method", "priors")
    costs: Any = _option("method", "costs")
    covariance: str | None = _choice("method", *CHOICES["covariance"])
    threshold: str | None = _choice("method", *CHOICES["threshold"])
    spread: str | None = _choice("method", *CHOICES["spread"])
    weighting: str | None = _choice("method", *CHOICES["weighting"])
    components: float | None = _option("method", "number")
    shrinkage: float | str | None = _option("method", "amount")
    pooling: float | str | None = _option("method", "amount")
    density: Any = _choice("method", *CHOICES["density"])
    bandwidth: float | None = _option("method", "number")
    neighbors: int | None = _option("method", "count")
    kernel: str | None = _choice("method", *CHOICES["kernel"])
    gamma: float | None = _option("method", "number")
    degree: int | None = _option("method", "count")
    ridge: float | None = _option("method", "number")
    landmarks: int | None = _option("method", "count")

    positive: str | None = _option("decision", "label")
    min_posterior: float | None = _option("decision", "share")
    balance: str | None = _choice("decision", *CHOICES["balance"])
    convention: str | None = _choice("decision", "spss", "sas")

    validate: str | None = _choice("validation", "loo", "kfold", "holdout", "none")
    folds: int | None = _option("validation", "count")
    train_share: float | None = _option("validation", "share")
    repeats: int | None = _option("validation", "count")
    groups: str | None = _option("validation", "column")
    test: Any = _option("validation", "file")
    test_sheet: str | None = _option("validation", "text")
    split: str | None = _option("validation", "column")
    permutations: int | None = _option("validation", "count")
    seed: int = _option("validation", "seed", 0)

    stepwise: bool = _option("stepwise", "flag", False)
    direction: str | None = _choice("stepwise", *CHOICES["direction"])
    f_enter: float | None = _option("stepwise", "number")
    f_remove: float | None = _option("stepwise", "number")
    p_enter: float | None = _option("stepwise", "share")
    p_remove: float | None = _option("stepwise", "share")
    tolerance: float | None = _option("stepwise", "share")
    force: tuple[str, ...] | None = _option("stepwise", "columns")

    sheet: str | None = _option("file", "text")
    encoding: str | None = _option("file", "text")
    header_row: int | None = _option("file", "count")
    no_header: bool = _option("file", "flag", False)
    delimiter: str | None = _option("file", "text")
    decimal: str | None = _choice("file", ".", ",")
    duplicate_headers: str | None = _choice("file", "number")

    steps: bool = _option("run", "flag", False)
    scheduler: str | None = _option("run", "text")

    @staticmethod
    def of(options: Mapping[str, Any], command: str = "analyze") -> Request:
        """From values as they were typed, or as Python's own."""
        values = {}
        for given, value in options.items():
            name = _SYNONYMS.get(given, given)
            if name not in OPTIONS:
                raise DiscrimError(
                    "unknown_option",
                    name=name,
                    close=difflib.get_close_matches(name, OPTIONS, 3, 0),
                )
            if value is not None and not (isinstance(value, str | tuple | list) and not value):
                values[name] = _parsed(name, value)
        request = Request(**values)
        if unusable := [name for name in request.given() if name not in COMMAND_OPTIONS[command]]:
            raise DiscrimError("option_not_for_command", option=unusable[0], command=command)
        request._check_together()
        return request

    def given(self, *groups: str) -> dict[str, Any]:
        """The options that differ from their defaults, of the named groups or of all."""
        return {
            name: value
            for name, value in vars(self).items()
            if (not groups or OPTIONS[name].metadata["group"] in groups)
            and value is not None
            and not (isinstance(value, str | int) and value == OPTIONS[name].default)
        }

    @property
    def validation(self) -> str | None:
        """The kind of validation, if the options settle it."""
        if self.test is not None or self.split:
            return "given"
        implied = "holdout" if self.train_share else "kfold" if self.folds else None
        return self.validate or implied

    def _check_together(self) -> None:
        given = self.given()
        for first, second in _conflicts():
            if first in given and second in given:
                raise DiscrimError("options_conflict", option=second, other=first)
        for name, allowed in _VALIDATIONS.items():
            if name in given and self.validation not in allowed:
                raise DiscrimError("option_needs", option=name, other="validate", value=allowed[0])
        if self.test_sheet and self.test is None:
            raise DiscrimError("option_needs_flag", option="test_sheet", other="test")
        if not self.stepwise and (name := next(iter(self.given("stepwise")), "")):
            raise DiscrimError("option_needs_flag", option=name, other="stepwise")
        if self.min_posterior and "costs" not in METHOD_OPTIONS[self.method]:
            raise DiscrimError("option_not_for_method", option="min_posterior", method=self.method)
        for name in self.given("method"):
            if name not in ("method", *METHOD_OPTIONS[self.method]):
                raise DiscrimError("option_not_for_method", option=name, method=self.method)


OPTIONS = {each.name: each for each in fields(Request)}


def _in_groups(*groups: str) -> list[str]:
    return [name for name, each in OPTIONS.items() if each.metadata["group"] in groups]


COMMAND_OPTIONS = {
    "analyze": list(OPTIONS),
    "predict": ["target", "id", "positive", "min_posterior", *_in_groups("file"), "scheduler"],
    "compare": [
        name
        for name in [*_in_groups("data"), "priors", "costs", *_in_groups("validation", "file")]
        if name != "permutations"
    ],
}
_SYNONYMS = {"cost": "costs", "n_components": "components"}
_VALIDATIONS = {
    "folds": ("kfold",),
    "train_share": ("holdout",),
    "repeats": ("kfold", "holdout", None),
    "groups": ("kfold", "holdout", "loo", "given", None),
    "permutations": ("kfold", "holdout", "loo", "given", None),
}


def _conflicts() -> Iterator[tuple[str, str]]:
    yield from (("classes", "versus_rest"), ("test", "split"), ("header_row", "no_header"))
    yield from (("test", "validate"), ("split", "validate"))
    yield from ((f, p) for f in ("f_enter", "f_remove") for p in ("p_enter", "p_remove"))


def _text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _number(value: Any) -> float:
    """Also 1/3 and 70%."""
    if isinstance(value, str) and "/" in value:
        return float(Fraction(*map(int, value.split("/", 1))))
    percent = isinstance(value, str) and value.strip().endswith("%")
    number = float(value.strip()[:-1]) / 100 if percent else float(value)
    if not math.isfinite(number) or number < 0:
        raise ValueError(value)
    return number


def _within(low: float, high: float, whole: bool) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        number = _number(value)
        if not low < number < high or (whole and number % 1):
            raise ValueError(value)
        return int(number) if whole else number

    return parse


def _priors(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: _number(share) for label, share in value.items()}
    if not isinstance(value, str) or value in ("equal", "proportional"):
        return value
    pairs = re.findall(r"(.+?)[=＝]\s*([\d./%eE-]+)\s*(?:[,，、]|$)", value)
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError(value)
    return {label.strip(): _number(share) for label, share in pairs}


def _names(value: Any) -> tuple[str, ...]:
    return (_text(value),) if isinstance(value, str | int) else tuple(map(_text, value))


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "text": _text,
    "column": _text,
    "label": _text,
    "columns": _names,
    "labels": _names,
    "flag": bool,
    "number": _number,
    "share": _within(0, 1, False),
    "count": _within(0, 10_001, True),
    "seed": _within(-1, 2**31, True),
    "amount": lambda value: value if value in ("auto", "when-needed") else _number(value),
    "priors": _priors,
    "costs": lambda value: (value,) if isinstance(value, str) else value,
    "file": lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value,
}


def _parsed(name: str, value: Any) -> Any:
    kind, choices = OPTIONS[name].metadata["kind"], OPTIONS[name].metadata["choices"]
    if kind == "choice":
        if value not in choices and not (name == "density" and isinstance(value, Mapping)):
            raise DiscrimError("bad_choice", option=name, value=str(value), choices=list(choices))
        return value
    try:
        return _PARSERS[kind](value)
    except (TypeError, ValueError, ArithmeticError) as error:
        expected = Message(f"error.expected_{kind}")
        raise DiscrimError("bad_value", option=name, value=str(value), expected=expected) from error
