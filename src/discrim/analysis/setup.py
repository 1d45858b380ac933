"""From a request to the recipe and the plan of validation that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from discrim.base.messages import Message
from discrim.core.options import options_of
from discrim.core.priors import resolve_costs, resolve_priors
from discrim.data.dataset import Dataset
from discrim.methods import METHODS
from discrim.model.recipe import Recipe, steps_in
from discrim.request.options import Request
from discrim.validation.schemes import Plan


def gathering(request: Request) -> Message | None:
    """The option, if any, for which all rows must lie in memory."""
    names = ["method"] * METHODS[request.method].needs_all_rows
    names += [step.name for step in steps_in(request.preprocessing) if step.needs_all_rows]
    names += ["permutations"] * bool(request.permutations)
    if not names:
        return None
    return Message(
        "error.option_with_value", {"option": names[0], "value": request.given()[names[0]]}
    )


def priors_and_costs(request: Request, classes: Sequence[str]) -> dict[str, Any]:
    """By label, as the data spells it, since an estimator may order the classes otherwise."""
    priors, costs = map(request.method_options.get, ("priors", "costs"))
    found: dict[str, Any] = {} if priors is None else {"priors": priors}
    if not isinstance(priors, str | None):
        shares = np.asarray(resolve_priors(priors, classes)).tolist()
        found["priors"] = dict(zip(classes, shares, strict=True))
    if costs is not None:
        matrix, found["costs"] = resolve_costs(costs, classes), {}
        for true, given in np.argwhere(matrix != 1 - np.eye(len(classes))).tolist():
            found["costs"].setdefault(classes[true], {})[classes[given]] = float(
                matrix[true, given]
            )
    return found


def recipe_of(request: Request, dataset: Dataset, positive: str | None = None) -> Recipe:
    classes = dataset.rows.schema.classes
    return recipe_for(request, classes, _preprocessing(request, dataset), positive)


def recipe_for(
    request: Request, classes: Sequence[str], steps: Mapping[str, Any], positive: str | None
) -> Recipe:
    """`positive` is the class whose posterior a cut-off applies to."""
    method = METHODS[request.method]
    options = {**request.method_options, **priors_and_costs(request, classes)}
    if request.convention and method.takes("priors", options):
        options.setdefault("priors", "equal")
    if request.convention:
        options = method.by_convention(request.convention, options) | options
    if method.takes("seed", options):
        options["seed"] = request.seed
    if request.cutoff:
        steps = {**steps, "cutoff": request.cutoff, "positive": positive}
    return Recipe.of(request.method, options, steps, classes)


def _preprocessing(request: Request, dataset: Dataset) -> dict[str, Any]:
    options, encoding = dict(request.preprocessing), dataset.coding.encoding
    options["missing"] = dataset.missing if dataset.coding.keeps_gaps else None
    for step in steps_in(options):
        if request.convention:
            options = (step.by_convention(request.convention, options) or {}) | options
        for name, each in options_of(step).items():
            if name == "seed":
                options[name] = request.seed
            elif each.kind.name == "columns" and name in options:
                columns = dataset.table.find_all(options[name], name)
                options[name] = [
                    own for column in columns for own in encoding.indicators_of(column)
                ]
    if encoding.levels:
        options |= {"categorical": list(encoding.levels), "label_case": request.label_case}
    return options


def plan_of(request: Request) -> Plan:
    kind = None if request.validation == "none" else request.validation
    return Plan(
        kind,
        request.folds,
        request.repeats or 1,
        request.train_share or Plan.train_share,
        request.seed,
    )


def typed_options(request: Request, dataset: Dataset) -> dict[str, Any]:
    """The request's options as they would be typed."""
    given = request.given() | priors_and_costs(request, dataset.rows.schema.classes)
    if "test" in given:
        given["test"] = dataset.origin.test_name
    if isinstance(given.get("priors"), Mapping):
        given["priors"] = ",".join(f"{label}={share}" for label, share in given["priors"].items())
    if "costs" in given:
        rows = given["costs"].items()
        given["costs"] = [
            f"{true}:{label}={cost:.15g}" for true, row in rows for label, cost in row.items()
        ]
    return given


def about(request: Request, dataset: Dataset) -> dict[str, Any]:
    """The fields that every outcome takes from the request and the data."""
    return {
        "request": replace(request, test=dataset.origin.test_name),
        "options": typed_options(request, dataset),
        "origin": dataset.origin,
        "classes": dataset.rows.schema.classes,
    }
