"""One request, shared by the library, the command line and the page."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from discrim.base.messages import DiscrimError, Message
from discrim.core.labels import split_list
from discrim.core.options import (
    COLUMN,
    COLUMNS,
    COUNT,
    FILE,
    FLAG,
    LABEL,
    LABELS,
    SEED,
    SHARE,
    TEXT,
    Option,
    ValueKind,
    check_together,
    choice,
    option,
    options_of,
    parsed,
)
from discrim.methods import METHODS
from discrim.model.cutoff import CUTOFF
from discrim.model.recipe import (
    LABEL_CASE,
    PREPROCESSING,
    checked_preprocessing,
    steps_in,
    unknown_option,
)
from discrim.request.layout import Layout

_data, _decision, _validation, _run = (
    partial(option, group=group) for group in ("data", "decision", "validation", "run")
)
_VALIDATED = {"validate": ("kfold", "holdout", "loo", "given", None)}
_WITH_POSTERIORS = {"method": tuple(name for name, each in METHODS.items() if each.probabilistic)}
# The report's sections, in order.
SECTIONS = (
    "summary",
    "comparison",
    "data",
    "model",
    "variables",
    "tests",
    "selection",
    "canonical",
    "classification",
    "performance",
    "clinical",
    "rows",
    "steps",
    "method",
)


def _section_names(value: Any) -> tuple[str, ...]:
    name = choice(*SECTIONS, "all")
    names = [each.strip() for text in LABELS.parse(value) for each in split_list(text)]
    return tuple(Option(name).parse("sections", each) for each in names)


@dataclass(frozen=True)
class Request:
    """The options of `discrim analyze`. None leaves one to its default."""

    target: str | None = _data(COLUMN)
    predictors: tuple[str, ...] | None = _data(COLUMNS)
    exclude: tuple[str, ...] | None = _data(COLUMNS)
    categorical: tuple[str, ...] | None = _data(COLUMNS)
    numeric: tuple[str, ...] | None = _data(COLUMNS)
    weights: str | None = _data(COLUMN)
    id: str | None = _data(COLUMN)
    classes: tuple[str, ...] | None = _data(LABELS)
    versus_rest: str | None = _data(LABEL, excludes=("classes",))
    label_case: str | None = _data(LABEL_CASE)
    parameters: Any = _data(FILE)

    method: str = option(choice(*METHODS), "linear")

    positive: str | None = _decision(LABEL)
    cutoff: float | str | None = _decision(CUTOFF, needs=_WITH_POSTERIORS, excludes=("costs",))
    min_posterior: float | None = _decision(SHARE, needs=_WITH_POSTERIORS)
    convention: str | None = _decision(choice("spss", "sas"))

    validate: str | None = _validation(
        choice("loo", "kfold", "holdout", "none"), excludes=("test", "split")
    )
    folds: int | None = _validation(COUNT, needs={"validate": ("kfold",)})
    train_share: float | None = _validation(SHARE, needs={"validate": ("holdout",)})
    repeats: int | None = _validation(COUNT, needs={"validate": ("kfold", "holdout", None)})
    groups: str | None = _validation(COLUMN, needs=_VALIDATED)
    independent_rows: bool = _validation(FLAG, False, excludes=("groups",))
    test: Any = _validation(FILE)
    test_sheet: str | None = _validation(TEXT, needs={"test": ()})
    split: str | None = _validation(replace(COLUMN, metavar="COLUMN[=VALUE]"), excludes=("test",))
    permutations: int | None = _validation(COUNT, needs=_VALIDATED)
    seed: int = _validation(SEED, 0)

    steps: bool = _run(FLAG, False)
    sections: tuple[str, ...] | None = _run(
        ValueKind("text", "NAME,NAME", _section_names, (), True)
    )
    scheduler: str | None = _run(TEXT)

    # The options that the method, the steps and the readers declare for themselves.
    method_options: Mapping[str, Any] = field(default_factory=dict)
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)

    @staticmethod
    def of(options: Mapping[str, Any], command: str = "analyze") -> Request:
        """From values as they were typed, or as Python's own."""
        given = _filled(options)
        own, layout = (parsed(options_of(each), given) for each in (Request, Layout))
        others = {name: given[name] for name in given.keys() - own.keys() - layout.keys()}
        for name in given:
            if name not in COMMAND_OPTIONS[command] and not OPTIONS[name].is_default(given[name]):
                raise DiscrimError("option_not_for_command", option=name, command=command)
        steps = {name: others.pop(name) for name in PREPROCESSING if name in others}
        request = Request(
            **own,
            method_options=METHODS[own.get("method", Request.method)].checked(others),
            preprocessing=checked_preprocessing(steps),
            layout=Layout(**layout),
        )
        check_together(OPTIONS, own | layout, validate=request.validation)
        if request.parameters is not None:
            for name in request.given():
                if name not in WITH_PARAMETERS:
                    raise DiscrimError("needs_training_rows", option=name)
        if request.convention and not request._has_conventions():
            raise DiscrimError("option_not_for_method", option="convention", method=request.method)
        return request

    def _has_conventions(self) -> bool:
        steps = (
            step.by_convention(self.convention or "", {}) for step in steps_in(self.preprocessing)
        )
        takes_priors = METHODS[self.method].takes("priors", self.method_options)
        own = METHODS[self.method].by_convention(self.convention or "", self.method_options)
        return takes_priors or bool(own) or any(defaults is not None for defaults in steps)

    def given(self) -> dict[str, Any]:
        """The options that were not left to their defaults."""
        values = {**vars(self), **self.preprocessing, **vars(self.layout)}
        return {
            name: self.method_options.get(name, values.get(name))
            for name, each in OPTIONS.items()
            if name in self.method_options or not each.is_default(values.get(name))
        }

    @property
    def validation(self) -> str | None:
        """The kind of validation, if the options settle it."""
        if self.test is not None or self.split:
            return "given"
        implied = "holdout" if self.train_share else "kfold" if self.folds else None
        return self.validate or implied


def _all_options() -> dict[str, Option]:
    """By group. Where methods share an option, the first one's declaration stands for it."""
    found: dict[str, Option] = {}
    owners: list[type[Any]] = [Request, *METHODS.values(), Layout]
    for declared in (*map(options_of, owners), PREPROCESSING):
        found |= {name: each for name, each in declared.items() if name not in found}
    groups = ("data", "steps", "method", "decision", "validation", "stepwise", "file", "run")
    return {name: each for group in groups for name, each in found.items() if each.group == group}


OPTIONS = _all_options()


def _in_groups(*groups: str) -> list[str]:
    return [name for name, each in OPTIONS.items() if each.group in groups]


COMMAND_OPTIONS = {
    "analyze": list(OPTIONS),
    "predict": [
        "target",
        "id",
        "positive",
        "min_posterior",
        *_in_groups("file"),
        "sections",
        "scheduler",
    ],
    "compare": [
        name
        for name in [
            *_in_groups("data", "steps"),
            "priors",
            "costs",
            "convention",
            "balance",
            *_in_groups("validation", "stepwise", "file"),
            "sections",
        ]
        if name not in ("permutations", "parameters")
    ],
}
# Those that keep a meaning when the parameters are given, and there are no training rows.
WITH_PARAMETERS = [
    name
    for name in (
        "parameters",
        "target",
        "id",
        "steps",
        "sections",
        *_in_groups("method", "decision", "file"),
    )
    if name != "robust" and (name not in PREPROCESSING or name in options_of(Request))
]
_SYNONYMS = {"cost": "costs", "n_components": "components"}
# Leaving one of these out means "all", which an empty list must not.
_NEVER_EMPTY = ("predictors", "classes")


def _filled(options: Mapping[str, Any]) -> dict[str, Any]:
    filled = {}
    for given, value in options.items():
        name = _SYNONYMS.get(given, given)
        if name not in OPTIONS:
            raise unknown_option(name, list(OPTIONS))
        empty = isinstance(value, Sized) and OPTIONS[name].kind is not FILE and not len(value)
        if empty and name in _NEVER_EMPTY:
            expected = Message(f"error.expected_{OPTIONS[name].kind.name}")
            raise DiscrimError("bad_value", option=name, value=str(value), expected=expected)
        if value is not None and not empty:
            filled[name] = value
    return filled
