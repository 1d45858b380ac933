"""What SPSS prints about selected variables: those in and out at each step, and leave-one-out."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.tables.grid import Tables, frame
from discrim.base.messages import DiscrimError, Message
from discrim.inference.stepwise_variables import variables_by_step
from discrim.model.model import Model
from discrim.steps.step import TrainingData
from discrim.steps.stepwise import Selected
from discrim.validation.assessment import assess
from discrim.validation.metrics import Metrics
from discrim.validation.schemes import Plan
from discrim.validation.validatable import ValidatableModel


@dataclass(frozen=True)
class StepwiseOutcome:
    """A stepwise search, and what it had to choose from."""

    selected: Selected  # The chosen columns, and the history of entries and removals.
    candidates: TrainingData  # The training rows with all the columns.


def stepwise_search(fit: Fit) -> StepwiseOutcome | None:
    """Return the fit's stepwise search, or None unless one entered or removed some variable."""
    for step, stage in zip(fit.model.steps, fit.stages, strict=False):
        if isinstance(step, Selected) and step.history:
            return StepwiseOutcome(step, stage)
    return None


def criterion(fit: Fit) -> Message | None:
    """Return the criterion by which variables were selected, if a step states one."""
    for step in fit.model.recipe.steps:
        message = step.criterion()
        if message is not None:
            return message
    return None


def order_of_entry(fit: Fit) -> list[str]:
    """Return the rule's variables in the order in which they last entered.

    Those that were in from the start, as in a backward search, come first and keep their order.
    """
    search = stepwise_search(fit)
    history = () if search is None else search.selected.history
    last_step = {step.variable: number for number, step in enumerate(history)}
    return sorted(fit.model.rule.moments.schema.columns, key=lambda name: last_step.get(name, -1))


def stepwise_tables(fit: Fit) -> Tables:
    """Return the table of the variables in and out after each step, if there was a search."""
    search = stepwise_search(fit)
    if search is None:
        return {}
    candidates = search.candidates
    parts = variables_by_step(
        candidates.moments_for_tests, search.selected.columns, search.selected.history
    )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    variable_names = pl.Series(candidates.moments.schema.columns).gather(columns["variable"])
    return {"stepwise_variables": frame(columns | {"variable": variable_names})}


def optimistic_leave_one_out(fit: Fit, seed: int) -> Metrics | None:
    """Return the metrics of leave-one-out with the selected variables held fixed, as in SPSS.

    They are optimistic, since each row had a part in choosing the variables that classify it.
    Return None unless the fit is validated, selected some variable, and has a rule with a closed
    form.
    """
    if fit.scheme is None or not fit.selects or not fit.prepared.moments.width:
        return None
    if fit.model.closed_form_after_steps is None:
        return None
    data = fit.prepared
    validatable = ValidatableModel.of(_rule_alone(fit.model, data), data, data.rows, None)
    try:
        scheme = Plan(kind="loo").scheme(data.rows, closed_form=True, grouped=False)
        return assess(validatable, scheme, seed).metrics
    except DiscrimError:
        return None


def _rule_alone(model: Model, prepared: TrainingData) -> Model:
    """Return the model as if its prepared columns, and any cut-off, had been given in advance."""
    cutoff = model.cutoff
    if cutoff is not None:
        cutoff = replace(cutoff, chosen=False)
    recipe = replace(model.recipe, steps=(), cutoff=cutoff, calibrate=False)
    return replace(model, recipe=recipe, schema=prepared.rows.schema, steps=(), cutoff=cutoff)
