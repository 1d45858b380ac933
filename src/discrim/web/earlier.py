"""A comparison of the user's own earlier analyses of one file, each as a candidate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from discrim.analysis.contenders import may_differ
from discrim.analysis.results import Outcome
from discrim.base.messages import DiscrimError, Translator
from discrim.request.candidates import CANDIDATES
from discrim.request.options import COMMAND_OPTIONS, Request
from discrim.steps.encode import Encoding
from discrim.web.form import READING_OPTIONS, make_request, setting_text
from discrim.web.orders import Order, paths_of
from discrim.web.wording import Json

# These decide which rows and classes there are, so the analyses must agree on them.
_ABOUT_ROWS = (
    *READING_OPTIONS,
    *("target", "weights", "classes", "versus_rest", "label_case", "missing", "convention"),
)
# These are worked out from the columns that the analyses used.
_ABOUT_COLUMNS = ("predictors", "exclude", "categorical", "numeric", "unsigned")
_DIVISION = ("validate", "folds", "train_share", "repeats")


@dataclass(frozen=True)
class Analysed:
    """What is remembered of a finished analysis. It is small, and so outlasts the result."""

    order: Order
    options: Mapping[str, Any]  # As they would be typed.
    encoding: Encoding

    @staticmethod
    def of(order: Order, outcome: Outcome) -> Analysed:
        return Analysed(order, outcome.options, outcome.model.inputs)

    @property
    def own_options(self) -> Json:
        """Its method, steps, priors, costs and cut-off."""
        own = {
            name: value
            for name, value in self.options.items()
            if may_differ(name) and name not in _ABOUT_COLUMNS
        }
        return {"method": Request.method, **own}


def comparison_of(
    analyses: Sequence[Analysed], given_names: Sequence[str], translator: Translator
) -> Order:
    """Return the order that compares the analyses, under the validation of the first.

    An analysis whose name is empty is called by its method, and by what sets it apart.
    """
    _check_same_rows(analyses)
    options = _common_options(analyses)
    columns = options["predictors"]
    definitions = []
    for analysis in analyses:
        definition = analysis.own_options
        if len(analysis.encoding.columns) < len(columns):
            definition["predictors"] = analysis.encoding.columns
        definitions.append(definition)
    names = [
        name or _name(definition, definitions, analysis.order.options, translator)
        for name, definition, analysis in zip(given_names, definitions, analyses, strict=True)
    ]

    # A comparison takes one test file.
    first = analyses[0].order
    files = {role: dict([next(iter(by_key.items()))]) for role, by_key in first.files.items()}
    candidates = CANDIDATES.parse(dict(zip(_numbered(names), definitions, strict=True)))
    request = make_request(options, "compare", paths_of(files))
    return Order("compare", options, replace(request, candidates=candidates), files)


def _check_same_rows(analyses: Sequence[Analysed]) -> None:
    """Refuse analyses that differ in their file, rows or classes, or in the type of a column."""
    first, *others = analyses
    for other in others:
        if other.order.files["data"].keys() != first.order.files["data"].keys():
            raise DiscrimError("analyses_of_two_files")
        for name in _ABOUT_ROWS:
            if other.options.get(name) != first.options.get(name):
                raise DiscrimError("analyses_differ", setting=name)

    categories = {column for each in analyses for column in each.encoding.levels}
    for encoding in (analysis.encoding for analysis in analyses):
        if as_numbers := categories.intersection(encoding.columns).difference(encoding.levels):
            raise DiscrimError("analyses_differ_in_type", column=min(as_numbers))


def _common_options(analyses: Sequence[Analysed]) -> Json:
    """Return the first analysis's table and validation, with every column that any of them used."""
    first = analyses[0]
    options = {
        name: value
        for name, value in first.options.items()
        if name in COMMAND_OPTIONS["compare"] and not may_differ(name) and name != "sections"
    }
    # A comparison has one set of held-out rows, and cannot do without.
    if first.order.request.validation in ("given", "none"):
        options = {name: value for name, value in options.items() if name not in _DIVISION}

    listed: dict[str, dict[str, None]] = {
        name: {} for name in ("predictors", "categorical", "numeric", "unsigned")
    }
    for analysis in analyses:
        listed["predictors"] |= dict.fromkeys(analysis.encoding.columns)
        listed["categorical"] |= dict.fromkeys(analysis.encoding.levels)
        listed["numeric"] |= dict.fromkeys(analysis.options.get("numeric", ()))
        listed["unsigned"] |= dict.fromkeys(analysis.encoding.unsigned)
        if "positive" in analysis.options:
            options.setdefault("positive", analysis.options["positive"])
    if options.get("id") in listed["predictors"]:
        del options["id"]
    return options | {name: list(columns) for name, columns in listed.items()}


def _name(
    definition: Json, definitions: Sequence[Json], typed: Mapping[str, Any], translator: Translator
) -> str:
    """Return the method's name, with the settings that not all the candidates share.

    `typed` has the options as they stood in the form, where a prior may be 1/3.
    """
    settings = []
    for option, value in definition.items():
        if option == "predictors":
            settings.append(translator("page.on_variables", count=len(value)))
        elif option != "method" and any(other.get(option) != value for other in definitions):
            settings.append(setting_text(option, typed.get(option, value), translator))
    method = translator(f"choice.method:{definition['method']}")
    return translator("page.analysis_name", name=method, settings=settings) if settings else method


def _numbered(names: Sequence[str]) -> list[str]:
    """Return the names, with its place in the list before any that comes twice."""
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{number}. {name}" for number, name in enumerate(names, 1)
    ]
