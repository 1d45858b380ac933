"""The rows of a comparison: the user's own candidates, or else every method and two references."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.analysis import setup
from discrim.analysis.references import (
    REFERENCES,
    Logistic,
    OutsideMethod,
    ReferenceMethod,
    Tree,
    UsersClassifier,
)
from discrim.base.messages import DiscrimError, Message
from discrim.core.options import choice, options_of, parsed
from discrim.core.rows import Rows
from discrim.data.dataset import Dataset
from discrim.methods import METHODS
from discrim.methods.auto import Auto
from discrim.methods.method import AnyMethod
from discrim.model.recipe import PREPROCESSING, Recipe, checked_preprocessing, unknown_option
from discrim.request.candidates import UsersCandidate
from discrim.request.options import OPTIONS, SYNONYMS, Request

CHOOSER = Auto.name

# The options of the request that a candidate may have for itself, beside its method's and steps'.
_OWN_REQUEST_OPTIONS = ("predictors", "exclude", "cutoff")
# These decide which rows there are and how they are read, and so must be the same for all.
_COMMON_PREPROCESSING = ("missing", "categorical", "label_case", "positive")
# The table of disagreements has these columns, and one for each candidate.
_RESERVED_NAMES = ("file", "row", "id", "actual")


@dataclass(frozen=True)
class ComparedMethod:
    """One row of a comparison: a method, and what it has there beyond the common options.

    Attributes
    ----------
    method_type : subclass of Method
    options : mapping
        The method's checked options or, for an outside classifier, the values of its fields.
    preprocessing : mapping
        The options of its own steps.
    request_options : mapping
        Its own values of `_OWN_REQUEST_OPTIONS`.
    """

    method_type: type[AnyMethod]
    options: Mapping[str, Any] = field(default_factory=dict)
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    request_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def method(self) -> str | None:
        """The value of `--method` that analyses it in full; None for an outside classifier."""
        name = self.method_type.name
        return name if name in METHODS else None

    def request(self, request: Request) -> Request:
        """Return the comparison's request with its own method, options, steps and cut-off."""
        # The linear method stands in for an outside classifier, since it takes priors and costs.
        name = self.method or Request.method
        method = METHODS[name]
        options = {key: value for key, value in self.options.items() if key in options_of(method)}
        common = {
            key: value
            for key, value in request.method_options.items()
            if method.takes(key, options)
        }
        return replace(
            request,
            method=name,
            method_options=common | options,
            preprocessing=checked_preprocessing({**request.preprocessing, **self.preprocessing}),
            cutoff=self.request_options.get("cutoff", request.cutoff),
        )

    def recipe(self, request: Request, dataset: Dataset, positive: str | None) -> Recipe:
        """Return its recipe: the common steps, priors, costs, cut-off and seed, and its own."""
        recipe = setup.recipe_of(self.request(request), dataset, positive)
        if self.method:
            return recipe
        return replace(recipe, method=self._outside_method(recipe, dataset, request.seed))

    def _outside_method(self, recipe: Recipe, dataset: Dataset, seed: int) -> AnyMethod:
        """Return the outside classifier, with the priors and costs of the recipe's method."""
        given = recipe.method
        fields = {**self.options, "priors": given.priors, "costs": given.costs}
        if issubclass(self.method_type, ReferenceMethod):
            return self.method_type(**fields, seed=seed)
        decides = given.priors is None and given.costs is None and recipe.cutoff is None
        return UsersClassifier(**fields, labels=dataset.coding.classes.values, decides=decides)

    def columns(self, dataset: Dataset) -> list[str]:
        """Return its own predictors, which must be among the common ones, in their order."""
        named = self.request_options.get("predictors")
        excluded = self.request_options.get("exclude")
        encoding = dataset.coding.encoding
        if not (named or excluded):
            return encoding.columns
        others = set(dataset.table.columns).difference(encoding.columns)
        wanted = set(dataset.table.find_all(named or (), "predictors", others) or encoding.columns)
        if wanted & others:
            column = min(wanted & others)
            raise DiscrimError("candidate_column", option="predictors", column=column)
        wanted -= set(dataset.table.find_all(excluded or (), "exclude"))
        if not wanted:
            raise DiscrimError("candidate_without_columns", option="exclude")
        return [column for column in encoding.columns if column in wanted]

    def rows(self, rows: Rows, dataset: Dataset) -> Rows:
        """Return the rows with only its own predictors."""
        wanted = set(self.columns(dataset))
        is_wanted = [feature.column in wanted for feature in dataset.coding.encoding.features]
        return rows if all(is_wanted) else rows.select(np.flatnonzero(is_wanted))


def _compared_methods() -> dict[str, ComparedMethod]:
    compared = {
        name: ComparedMethod(method, options)
        for method in METHODS.values()
        for name, options in method.compared_settings().items()
    }
    # Tuning these two would take longer than all the other rows together.
    for reference in (Logistic, Tree):
        compared[reference.name] = ComparedMethod(reference, {"tuned": False})
    return dict(sorted(compared.items(), key=lambda item: item[1].method_type.complexity))


# The rows when the user names none, from the simplest to explain and defend to the least so.
COMPARED_METHODS = _compared_methods()


def candidates_of(request: Request) -> list[UsersCandidate]:
    """Return the user's candidates. A lone one is set beside the default rule."""
    candidates = list(request.candidates or ())
    if len(candidates) == 1 and candidates[0].name != Request.method:
        candidates.append(UsersCandidate(Request.method, {"method": Request.method}, named=False))
    return candidates


def title_of(candidate: UsersCandidate) -> Message | str:
    """Return what a report calls a candidate: its name, unless that is only a method's."""
    if candidate.named or list(candidate.options) != ["method"]:
        return candidate.name
    if candidate.name in REFERENCES:
        return Message(f"report.reference_{candidate.name}")
    return Message(f"choice.method:{candidate.name}")


def checked(candidate: UsersCandidate, request: Request) -> ComparedMethod:
    """Return the candidate as a row of the comparison, or refuse it by its name."""
    try:
        compared = _as_compared(candidate)
        checked_preprocessing({**request.preprocessing, **compared.preprocessing})
        has_posteriors = compared.method_type.probabilistic
        if candidate.classifier is not None:
            has_posteriors = hasattr(candidate.classifier, "predict_proba")
        if compared.request_options.get("cutoff", request.cutoff) and not has_posteriors:
            raise DiscrimError("cutoff_needs_posteriors", option="cutoff")
    except DiscrimError as error:
        raise refusal_of(candidate.name, error.message) from error
    return compared


def refusal_of(name: str, cause: Message) -> DiscrimError:
    """Return the refusal of the candidate with this name."""
    return DiscrimError("bad_candidate", option="candidates", name=name, cause=cause)


def _as_compared(candidate: UsersCandidate) -> ComparedMethod:
    """Return the candidate with its options checked, and sorted by what takes them."""
    if candidate.name in _RESERVED_NAMES:
        raise DiscrimError("reserved_candidate_name")
    if candidate.classifier is not None:
        return ComparedMethod(UsersClassifier, {"estimator": candidate.classifier})

    options = _own_options(candidate)
    methods = {**METHODS, **REFERENCES}
    method_option = replace(OPTIONS["method"], kind=choice(*methods))
    method = methods[method_option.parse("method", options.pop("method", Request.method))]
    own = {name: options.pop(name) for name in _OWN_REQUEST_OPTIONS if name in options}
    preprocessing = {name: options.pop(name) for name in PREPROCESSING if name in options}
    if not issubclass(method, OutsideMethod):
        options = method.checked(options)
    elif unusable := options.keys() - {"priors", "costs"}:
        raise DiscrimError("option_not_for_method", option=min(unusable), method=method.name)
    else:
        options = parsed(OPTIONS, options)
    return ComparedMethod(method, options, preprocessing, parsed(OPTIONS, own))


def may_differ(name: str) -> bool:
    """Return whether each candidate may have a value of its own for this option."""
    is_of_a_method = any(name in options_of(method) for method in METHODS.values())
    is_own = is_of_a_method or name in ("method", *_OWN_REQUEST_OPTIONS, *PREPROCESSING)
    return is_own and name not in ("seed", *_COMMON_PREPROCESSING)


def _own_options(candidate: UsersCandidate) -> dict[str, Any]:
    """Return a candidate's options under their usual names. Refuse any that all must share."""
    options = {}
    for typed_name, value in candidate.options.items():
        name = SYNONYMS.get(typed_name, typed_name)
        if name not in OPTIONS:
            raise unknown_option(name, list(OPTIONS))
        if not may_differ(name):
            raise DiscrimError("common_to_candidates", option=name)
        if value is not None:
            options[name] = value
    return options
