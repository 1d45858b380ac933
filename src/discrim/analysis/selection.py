"""What SPSS prints about chosen variables: each step's, and their leave-one-out."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.tables.grid import Tables, frame
from discrim.base.messages import DiscrimError
from discrim.inference.stepwise_variables import variables_by_step
from discrim.steps.step import TrainingData
from discrim.steps.stepwise import Selected
from discrim.validation.assessment import assess
from discrim.validation.metrics import Metrics
from discrim.validation.schemes import Plan
from discrim.validation.validatable import ValidatableModel


def searched(fit: Fit) -> tuple[Selected, TrainingData] | None:
    """A stepwise search that took some step, and the candidates that it had."""
    for step, stage in zip(fit.model.steps, fit.stages, strict=False):
        if isinstance(step, Selected) and step.history:
            return step, stage
    return None


def order_of_entry(fit: Fit) -> list[str]:
    """The rule's variables. Those that a backward search began with keep their own order."""
    history = found[0].history if (found := searched(fit)) else ()
    last = {step.variable: at for at, step in enumerate(history)}
    return sorted(fit.model.rule.moments.schema.columns, key=lambda name: last.get(name, -1))


def stepwise_tables(fit: Fit) -> Tables:
    if (found := searched(fit)) is None:
        return {}
    step, candidates = found
    parts = variables_by_step(candidates.moments_for_tests, step.columns, step.history)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    names = pl.Series(candidates.moments.schema.columns).gather(columns["variable"])
    return {"stepwise_variables": frame(columns | {"variable": names})}


def leave_one_out_on_chosen(fit: Fit, seed: int) -> Metrics | None:
    """It is optimistic, since each row had a part in choosing the variables that classify it."""
    model, data = fit.model, fit.prepared
    if fit.model.closed_form_after_steps is None or not data.moments.width or not fit.selects:
        return None
    recipe = replace(
        model.recipe, steps=(), cutoff=model.cutoff and replace(model.cutoff, chosen=False)
    )
    alone = replace(model, recipe=recipe, schema=data.rows.schema, steps=(), cutoff=recipe.cutoff)
    subject = ValidatableModel.of(alone, data, data.rows, None)
    try:
        return assess(subject, Plan("loo").scheme(data.rows, True, False), seed).metrics
    except DiscrimError:
        return None
