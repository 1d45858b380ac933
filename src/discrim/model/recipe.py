"""A recipe: the steps and the method that make a model, on all rows or in any fold."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from discrim.core.arrays import Floats
from discrim.core.options import (
    COLUMNS,
    Option,
    check_together,
    choice,
    options_of,
    parsed,
)
from discrim.messages import DiscrimError
from discrim.methods import METHODS
from discrim.methods.method import Method
from discrim.steps import STEPS
from discrim.steps.step import Step

LABEL_CASE = choice("keep", "merge")
# How columns are encoded, then each step's options. All but its switch need that to be on.
PREPROCESSING = {"categorical": Option(COLUMNS, group=None), "label_case": Option(LABEL_CASE)} | {
    name: each
    if name in (step.name, "seed")
    else replace(each, default=None, needs={step.name: (), **each.needs})
    for step in STEPS
    for name, each in options_of(step).items()
}


def unknown_option(name: str, known: Sequence[str]) -> DiscrimError:
    close = difflib.get_close_matches(name, known, 3, 0)
    return DiscrimError("unknown_option", name=name, close=close)


def checked_preprocessing(options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := [name for name in options if name not in PREPROCESSING]:
        raise unknown_option(unknown[0], list(PREPROCESSING))
    values = parsed(PREPROCESSING, options)
    check_together(PREPROCESSING, values)
    return values


def steps_in(preprocessing: Mapping[str, Any]) -> list[type[Step]]:
    return [step for step in STEPS if step.wanted(preprocessing)]


@dataclass(frozen=True)
class Recipe:
    method: Method
    steps: Sequence[Step]
    # As they were given, for the model file and the estimator.
    options: Mapping[str, Any]
    preprocessing: Mapping[str, Any]
    # The priors of a fold whose steps leave no column.
    proportions: Floats | None = None

    @staticmethod
    def of(
        method: str,
        options: Mapping[str, Any],
        preprocessing: Mapping[str, Any],
        classes: Sequence[str],
    ) -> Recipe:
        options = METHODS[method].checked(options)
        values = checked_preprocessing(preprocessing) if preprocessing else {}
        steps = [
            step(**{name: values[name] for name in options_of(step) if name in values})
            for step in steps_in(values)
        ]
        return Recipe(METHODS[method].of(options, classes), steps, options, values)

    @property
    def gathers(self) -> bool:
        return self.method.gathers or any(step.gathers for step in self.steps)

    @property
    def from_moments(self) -> bool:
        """Whether a fit can begin with the moments of the rows as they come."""
        return not (self.steps and self.steps[0].reads_rows)

    def with_priors(self, priors: Floats | None) -> Recipe:
        return replace(self, method=replace(self.method, priors=priors))
