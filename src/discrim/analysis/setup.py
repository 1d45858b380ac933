"""From a request to the learner and the plan of validation that it asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from discrim.analysis.classes import find_label
from discrim.analysis.dataset import Dataset
from discrim.analysis.request import Request
from discrim.core.learner import Learner
from discrim.core.methods import METHOD_OPTIONS
from discrim.core.settings import resolve_costs, resolve_priors
from discrim.estimators.balancing import Balancing
from discrim.evaluation.schemes import Plan
from discrim.inference.stepwise import Selecting, Stepwise
from discrim.messages import DiscrimError, Message


def gathering(request: Request) -> Message | None:
    """The option, if any, for which all rows must lie in memory."""
    if request.method in ("density", "kernel-fisher"):
        return Message("error.option_with_value", {"option": "method", "value": request.method})
    name = next((name for name in ("balance", "permutations") if getattr(request, name)), None)
    return (
        Message("error.option_with_value", {"option": name, "value": getattr(request, name)})
        if name
        else None
    )


def method_options(request: Request, classes: Sequence[str]) -> dict[str, Any]:
    """The options for the estimator, with labels spelt as the data spells them."""
    options = request.given("method")
    options.pop("method", None)
    usable = METHOD_OPTIONS[request.method]
    if request.convention and ("costs" in usable or request.threshold == "prior"):
        options.setdefault("priors", "equal")
    if "seed" in usable:
        options["seed"] = request.seed
    # Priors and costs are kept by label, since an estimator may order the classes otherwise.
    if not isinstance(priors := options.get("priors", ""), str):
        if isinstance(priors, Mapping):
            priors = {
                find_label(label, classes, "priors"): share for label, share in priors.items()
            }
        options["priors"] = dict(
            zip(classes, np.asarray(resolve_priors(priors, classes)).tolist(), strict=True)
        )
    if (costs := options.get("costs")) is not None:
        options["costs"] = {}
        for true, predicted, cost in _listed_costs(costs, classes):
            options["costs"].setdefault(true, {})[predicted] = cost
    return options


def _listed_costs(costs: Any, classes: Sequence[str]) -> list[tuple[str, str, float]]:
    if isinstance(costs, tuple | list) and isinstance(costs[0], str):
        return [_cost(text.replace("＝", "="), classes) for text in costs]
    matrix = resolve_costs(costs, classes)
    changed = np.argwhere(matrix != 1 - np.eye(len(classes))).tolist()
    return [(classes[true], classes[given], float(matrix[true, given])) for true, given in changed]


def _cost(text: str, classes: Sequence[str]) -> tuple[str, str, float]:
    """TRUE:PREDICTED=COST, where a label may itself hold a colon or an equals sign."""
    pair, _, cost = text.rpartition("=")
    splits = [
        (pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark in ":："
    ]
    try:
        true, predicted = next((each for each in splits if set(each) <= set(classes)), splits[0])
        amount = float(cost)
    except (IndexError, ValueError) as error:
        raise DiscrimError("bad_costs", option="costs", value=text) from error
    return find_label(true, classes, "costs"), find_label(predicted, classes, "costs"), amount


def stepwise_of(request: Request, dataset: Dataset) -> Stepwise:
    limits = request.given("stepwise")
    del limits["stepwise"]
    if request.convention == "sas" and not limits.keys() & {"f_enter", "f_remove"}:
        limits = {"p_enter": 0.15, "p_remove": 0.15, "tolerance": 1e-8} | limits
    columns = dataset.table.find_all(limits.pop("force", ()), "force")
    features = dataset.coding.features
    force = [
        name
        for column in columns
        for name in [each.name for each in features if each.column == column] or [column]
    ]
    return Stepwise(**limits, force=force)


def wrapped(learner: Learner, request: Request, dataset: Dataset) -> Learner:
    """Selection comes first, so that its tests see the real rows and not resampled ones."""
    if request.balance:
        learner = Balancing(inner=learner, method=request.balance, seed=request.seed)
    return (
        Selecting(inner=learner, stepwise=stepwise_of(request, dataset))
        if request.stepwise
        else learner
    )


def plan_of(request: Request) -> Plan:
    kind = None if request.validation == "none" else request.validation
    return Plan(
        kind,
        request.folds,
        request.repeats or 1,
        request.train_share or Plan.train_share,
        request.seed,
    )
