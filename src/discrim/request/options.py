"""One request, shared by the library, the command line and the page, and all its options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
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
    SHARE,
    TEXT,
    Option,
    ValueKind,
    check_together,
    choice,
    merged_options,
    option,
    options_of,
    parsed,
    seed_option,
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
from discrim.request.candidates import CANDIDATES, UsersCandidate
from discrim.request.layout import Layout

# The groups of options, in the order of `--help` and the page.
_GROUPS = ("data", "steps", "method", "decision", "validation", "stepwise", "file", "run")
_data = partial(option, group="data")
_decision = partial(option, group="decision")
_validation = partial(option, group="validation")
_run = partial(option, group="run")

# What some options need of the others.
_ANY_VALIDATION = {"validate": ("kfold", "holdout", "loo", "given", None)}
_POSTERIORS = {"method": tuple(name for name, method in METHODS.items() if method.probabilistic)}

# Other names that the library takes: the command line's, and scikit-learn's.
SYNONYMS = {"cost": "costs", "n_components": "components", "n_orthogonal": "orthogonal"}
# Leaving one of these out means "all", which an empty list must not.
_NEVER_EMPTY = ("predictors", "classes")

# The report's sections, in order.
SECTIONS = (
    "summary",
    "comparison",
    "data",
    "pca",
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
    one_section = Option(choice(*SECTIONS, "all"))
    names = [name.strip() for text in LABELS.parse(value) for name in split_list(text)]
    return tuple(one_section.parse("sections", name) for name in names)


_SECTION_NAMES = ValueKind("text", "NAME,NAME", _section_names, repeatable=True)
# Not of the kind `LABELS`, which the page offers as a list to tick, in an order of its own.
_GRADES = replace(LABELS, name="grades", metavar="A,B,C")


def _files(value: Any) -> tuple[Any, ...]:
    """Return one path or data frame, or a list of them, as a tuple."""
    return tuple(map(FILE.parse, value if isinstance(value, list | tuple) else [value]))


_FILES = replace(FILE, parse=_files, repeatable=True)


@dataclass(frozen=True)
class Request:
    """The checked options of `analyze`, `predict` or `compare`. None leaves one to its default.

    The help catalog says what each option does.
    """

    target: str | None = _data(COLUMN)
    predictors: tuple[str, ...] | None = _data(COLUMNS)
    exclude: tuple[str, ...] | None = _data(COLUMNS)
    categorical: tuple[str, ...] | None = _data(COLUMNS, shared=True)
    numeric: tuple[str, ...] | None = _data(COLUMNS)
    unsigned: tuple[str, ...] | None = _data(COLUMNS)
    weights: str | None = _data(COLUMN)
    id: str | None = _data(COLUMN)
    classes: tuple[str, ...] | None = _data(LABELS)
    versus_rest: str | None = _data(LABEL, excludes=("classes",))
    order: tuple[str, ...] | None = _data(_GRADES, excludes=("versus_rest",))
    label_case: str | None = _data(LABEL_CASE, shared=True)
    parameters: Any = _data(FILE)

    method: str = option(choice(*METHODS), "linear")

    positive: str | None = _decision(LABEL, shared=True)
    cutoff: float | str | None = _decision(
        CUTOFF, needs=_POSTERIORS, excludes=("costs",), shared=True
    )
    min_posterior: float | None = _decision(SHARE, needs=_POSTERIORS)
    reject: float | None = _decision(SHARE)
    # None leaves it to the method: on for the automatic choice, and otherwise off.
    calibrate: bool | None = _decision(FLAG, needs=_POSTERIORS)
    coverage: float | None = _decision(SHARE)
    convention: str | None = _decision(choice("spss", "sas"))

    validate: str | None = _validation(choice("loo", "kfold", "holdout", "none"))
    folds: int | None = _validation(COUNT, needs={"validate": ("kfold",)})
    train_share: float | None = _validation(SHARE, needs={"validate": ("holdout",)})
    repeats: int | None = _validation(COUNT, needs={"validate": ("kfold", "holdout", None)})
    groups: str | None = _validation(COLUMN, needs=_ANY_VALIDATION)
    independent_rows: bool = _validation(FLAG, False, excludes=("groups",))
    test: Any = _validation(_FILES)  # The first, which gives the headline; see `further_tests`.
    test_sheet: str | None = _validation(TEXT, needs={"test": ()})
    split: str | None = _validation(replace(COLUMN, metavar="COLUMN[=VALUE]"), excludes=("test",))
    permutations: int | None = _validation(COUNT, needs=_ANY_VALIDATION)
    seed: int = seed_option(group="validation")
    candidates: Sequence[UsersCandidate] | None = _validation(CANDIDATES)

    steps: bool = _run(FLAG, False)
    sections: tuple[str, ...] | None = _run(_SECTION_NAMES)
    scheduler: str | None = _run(TEXT)

    # The options that the method, the steps and the readers declare for themselves.
    method_options: Mapping[str, Any] = field(default_factory=dict)
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    further_tests: Sequence[Any] = ()  # The files of the option `test` after its first.
    further_test_names: Sequence[str] = ()  # What results call those, if not by their paths.

    @staticmethod
    def of(options: Mapping[str, Any], command: str = "analyze") -> Request:
        """Return the request for values as they were typed, or as Python objects.

        An option that is unknown, or that has no meaning beside the others, is refused.
        """
        given = _without_blanks(options)
        own = parsed(options_of(Request), given)
        method = METHODS[own.get("method", Request.method)]
        if own.get("calibrate") is False and not method.chooses_a_method:
            del own["calibrate"], given["calibrate"]  # It is off already.
        layout = parsed(options_of(Layout), given)
        for name, value in given.items():
            if name not in COMMAND_OPTIONS[command] and not OPTIONS[name].is_default(value):
                raise DiscrimError("option_not_for_command", option=name, command=command)
        others = {name: given[name] for name in given if name not in own and name not in layout}
        for_steps = {name: others.pop(name) for name in PREPROCESSING if name in others}
        # A flag that is off was not given, so it is no matter if the method lacks it.
        for_method = {
            name: value
            for name, value in others.items()
            if not (value is False and OPTIONS[name].kind is FLAG)
        }
        first_test, *further_tests = own.pop("test", [None])
        request = Request(
            **own,
            test=first_test,
            further_tests=tuple(further_tests),
            method_options=method.checked(for_method),
            preprocessing=checked_preprocessing(for_steps),
            layout=Layout(**layout),
        )
        check_together(OPTIONS, own | layout | {"test": first_test}, validate=request.division)
        request._check_cutoff()
        request._check_test_rows()
        request._check_parameters()
        request._check_convention()
        return request

    def given(self) -> dict[str, Any]:
        """Return the options that were not left to their defaults, in the order of `OPTIONS`."""
        values = {**vars(self), **self.preprocessing, **vars(self.layout)}
        given = {}
        for name, declared in OPTIONS.items():
            if name in self.method_options:
                given[name] = self.method_options[name]
            elif not declared.is_default(values.get(name)):
                given[name] = values[name]
        return given

    @property
    def validation(self) -> str | None:
        """The kind of validation, if the options settle it. "given" is by a test file or column."""
        if self.test is not None or self.split:
            return "given"
        return self.division

    @property
    def validates_training_part(self) -> bool:
        """Whether, beside given test rows, the training rows are to be validated by themselves."""
        return self.validation == "given" and bool(self.division or self.repeats)

    @property
    def division(self) -> str | None:
        """The kind of validation that the options ask for, leaving any given test rows aside."""
        if self.validate:
            return self.validate
        if self.train_share:
            return "holdout"
        return "kfold" if self.folds else None

    def _check_cutoff(self) -> None:
        """Refuse a cut-off beside costs, since each settles where the classes divide."""
        if self.cutoff and "costs" in self.method_options:
            raise DiscrimError("options_conflict", option="cutoff", other="costs")

    def _check_test_rows(self) -> None:
        """Refuse test rows beside a request for no validation."""
        if self.validation == "given" and self.validate == "none":
            other = "split" if self.split else "test"
            raise DiscrimError("options_conflict", option="validate", other=other)

    def _check_parameters(self) -> None:
        """Refuse an option that needs training rows, if means and covariances stand for them."""
        if self.parameters is None:
            return
        for name in self.given():
            if name not in WITH_PARAMETERS:
                raise DiscrimError("needs_training_rows", option=name)

    def _check_convention(self) -> None:
        """Refuse a convention that would change nothing."""
        if self.convention and not self.uses_convention:
            raise DiscrimError("option_not_for_method", option="convention", method=self.method)

    @property
    def uses_convention(self) -> bool:
        """Whether there is a convention, and it has a default for the method or for a step."""
        if not self.convention:
            return False
        method = METHODS[self.method]
        sets_priors = method.takes("priors", self.method_options)
        sets_method = bool(method.by_convention(self.convention, self.method_options))
        sets_a_step = any(
            step.by_convention(self.convention, {}) is not None
            for step in steps_in(self.preprocessing)
        )
        return sets_priors or sets_method or sets_a_step


def _all_options() -> dict[str, Option]:
    """Return every option that is offered, group by group."""
    owners: list[type[Any]] = [Request, *METHODS.values(), Layout]
    options = merged_options([*map(options_of, owners), PREPROCESSING])
    offered = [name for name, declared in options.items() if declared.group is not None]
    offered.sort(key=lambda name: _GROUPS.index(options[name].group))
    return {name: options[name] for name in offered}


OPTIONS = _all_options()


def _in_groups(*groups: str) -> list[str]:
    return [name for name, declared in OPTIONS.items() if declared.group in groups]


def _predict_options() -> list[str]:
    about_the_table = ["target", "id", "positive", "min_posterior", "reject", "coverage"]
    return [*about_the_table, *_in_groups("file"), "sections", "scheduler"]


def _compare_options() -> list[str]:
    names = _in_groups("data", "steps")
    names += ["priors", "costs", "positive", "cutoff", "convention", "balance"]
    names += [*_in_groups("validation", "stepwise", "file"), "sections"]
    return [name for name in names if name not in ("permutations", "parameters")]


def _parameter_options() -> list[str]:
    names = ["parameters", "target", "id", "steps", "sections"]
    names += _in_groups("method", "decision", "file")
    need_rows = {"robust", *PREPROCESSING} - options_of(Request).keys()
    need_rows |= {"calibrate", "coverage"}
    return [name for name in names if name not in need_rows]


COMMAND_OPTIONS = {
    "analyze": [name for name in OPTIONS if name != "candidates"],
    "predict": _predict_options(),
    "compare": _compare_options(),
}
# Those that keep a meaning when the means and covariances are given, and there are no rows.
WITH_PARAMETERS = _parameter_options()


def _without_blanks(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options under their usual names, less those that are None or empty."""
    given = {}
    for typed_name, value in options.items():
        name = SYNONYMS.get(typed_name, typed_name)
        if name not in OPTIONS:
            raise unknown_option(name, list(OPTIONS))
        is_table = OPTIONS[name].kind.name == "file" and not isinstance(value, list | tuple)
        empty = isinstance(value, Sized) and not is_table and not len(value)
        if empty and name in _NEVER_EMPTY:
            expected = Message(f"error.expected_{OPTIONS[name].kind.name}")
            raise DiscrimError("bad_value", option=name, value=str(value), expected=expected)
        if value is not None and not empty:
            given[name] = value
    return given
