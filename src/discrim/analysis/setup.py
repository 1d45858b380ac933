"""Translates a request into what the lower layers take: a recipe, and a plan of validation.

It also translates back, into the options that a report quotes so that the run can be repeated.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from discrim.base.files import shown_path
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.options import options_of
from discrim.core.priors import resolve_costs, resolve_priors
from discrim.data.dataset import Dataset
from discrim.methods import METHODS
from discrim.model.recipe import Recipe, steps_in
from discrim.request.options import Request
from discrim.validation.schemes import Plan


def option_needing_all_rows(request: Request) -> Message | None:
    """Return the first option that needs all the rows in memory, with its value, or None."""
    options = []
    if METHODS[request.method].needs_all_rows:
        options.append("method")
    options += [step.name for step in steps_in(request.preprocessing) if step.needs_all_rows]
    if request.permutations:
        options.append("permutations")
    if not options:
        return None
    first = options[0]
    return Message("error.option_with_value", {"option": first, "value": request.given()[first]})


def plan_of(request: Request) -> Plan:
    """Return the plan of validation. For a request of no validation, it is the default plan."""
    return Plan(
        kind=None if request.validation == "none" else request.validation,
        folds=request.folds,
        repeats=request.repeats or 1,
        train_share=request.train_share or Plan.train_share,
        seed=request.seed,
    )


def recipe_of(request: Request, dataset: Dataset, positive: str | None = None) -> Recipe:
    """Return the recipe that the request asks for on this dataset. See `recipe_for`."""
    classes = dataset.rows.schema.classes
    by_label = _priors_and_costs(request, _classes_as_listed(dataset))
    request = replace(request, method_options={**request.method_options, **by_label})
    return recipe_for(request, classes, _step_options(request, dataset), positive)


def _classes_as_listed(dataset: Dataset) -> Sequence[str]:
    """Return the classes in the order that a list of priors follows. Grades do not change it."""
    return dataset.coding.classes.ungraded_names or dataset.rows.schema.classes


def recipe_for(
    request: Request, classes: Sequence[str], steps: Mapping[str, Any], positive: str | None
) -> Recipe:
    """Return the recipe for the request's method, after the steps that have the options `steps`.

    `positive` is the class whose posterior any cut-off applies to. A convention (SPSS's or SAS's)
    supplies only the options that the user did not give.
    """
    method = METHODS[request.method]
    options = {**request.method_options, **_priors_and_costs(request, classes)}
    if request.convention:
        if method.takes("priors", options):
            options.setdefault("priors", "equal")
        options = method.by_convention(request.convention, options) | options
    if method.takes("seed", options):
        options["seed"] = request.seed
    if request.cutoff:
        steps = {**steps, "cutoff": request.cutoff, "positive": positive}
    return Recipe.of(request.method, options, steps, classes, request.calibrate)


def _step_options(request: Request, dataset: Dataset) -> dict[str, Any]:
    """Return the steps' options, completed by the convention, the seed and the data."""
    encoding = dataset.coding.encoding
    options = dict(request.preprocessing)
    options["missing"] = dataset.missing if dataset.coding.keeps_incomplete_rows else None
    for step in steps_in(options):
        if request.convention:
            options = (step.by_convention(request.convention, options) or {}) | options
        for name, option in options_of(step).items():
            if name == "seed":
                options[name] = request.seed
            elif option.kind.name == "columns" and name in options:
                # A step sees encoded columns, in which a category is several indicators.
                columns = dataset.table.find_all(options[name], name)
                options[name] = [
                    encoded for column in columns for encoded in encoding.indicators_of(column)
                ]
    if encoding.levels:
        options["categorical"] = list(encoding.levels)
        options["label_case"] = request.label_case
    return options


def _priors_and_costs(request: Request, classes: Sequence[str]) -> dict[str, Any]:
    """Return the options `priors` and `costs`, if given, keyed by label as the data spell it.

    They go by label because an estimator may order the classes otherwise. Priors that are a word,
    such as "equal", stay that word. Of the costs, only those that differ from the default are kept.
    """
    options: dict[str, Any] = {}
    priors = request.method_options.get("priors")
    if isinstance(priors, str):
        options["priors"] = priors
    elif priors is not None:
        shares = np.asarray(resolve_priors(priors, classes)).tolist()
        options["priors"] = dict(zip(classes, shares, strict=True))

    costs = request.method_options.get("costs")
    if costs is not None:
        matrix = resolve_costs(costs, classes)
        _check_right_answers_are_free(matrix, classes)
        default_matrix = 1 - np.eye(len(classes))
        options["costs"] = {}
        for actual, predicted in np.argwhere(matrix != default_matrix).tolist():
            class_costs = options["costs"].setdefault(classes[actual], {})
            class_costs[classes[predicted]] = float(matrix[actual, predicted])
    return options


def _check_right_answers_are_free(costs: Floats, classes: Sequence[str]) -> None:
    """Refuse a cost on the diagonal, which is nearly always one that was typed in the wrong place.

    An estimator takes any matrix, and so does a saved model.
    """
    charged = np.flatnonzero(costs.diagonal())
    if len(charged):
        label = classes[charged[0]]
        raise DiscrimError("cost_of_right_answer", option="costs", label=label, cell=(label, label))


def outcome_fields(
    request: Request, dataset: Dataset, further_tests: Iterable[Dataset] = ()
) -> dict[str, Any]:
    """Return the fields that every `Outcome` takes from the request and the data."""
    paths = [path for each in (dataset, *further_tests) for path in each.origin.paths]
    return {
        # The outcome must not hold on to a test table, or to a classifier of the user's.
        "request": replace(
            request, test=dataset.origin.test_name, further_tests=(), candidates=None
        ),
        "options": options_as_typed(request, dataset),
        "origin": replace(dataset.origin, paths=paths),
        "classes": dataset.rows.schema.classes,
    }


def further_test_names(request: Request) -> list[str]:
    """Return what each test table after the first is called: by default its path, or its place."""
    return list(request.further_test_names) or [
        shown_path(test) if isinstance(test, str) else f"test_{number}"
        for number, test in enumerate(request.further_tests, 2)
    ]


def options_as_typed(request: Request, dataset: Dataset) -> dict[str, Any]:
    """Return the options that were given, in the form that the command line takes."""
    options = request.given() | _priors_and_costs(request, _classes_as_listed(dataset))
    if "test" in options:
        options["test"] = [dataset.origin.test_name, *further_test_names(request)]
    if request.candidates:
        options["candidates"] = [str(candidate) for candidate in request.candidates]
    priors = options.get("priors")
    if isinstance(priors, Mapping):
        options["priors"] = ",".join(f"{label}={share}" for label, share in priors.items())
    if "costs" in options:
        options["costs"] = [
            f"{actual}:{predicted}={cost:.15g}"
            for actual, class_costs in options["costs"].items()
            for predicted, cost in class_costs.items()
        ]
    return options
