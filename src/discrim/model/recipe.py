"""A recipe: the steps and the method that make a model, on all rows or in any fold."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.options import (
    COLUMNS,
    LABEL,
    Option,
    check_together,
    choice,
    options_of,
    parsed,
)
from discrim.methods import METHODS
from discrim.methods.method import Method
from discrim.model.cutoff import CUTOFF, Cutoff
from discrim.steps import STEPS
from discrim.steps.step import FittedStep, Step, TrainingData

_DESCRIBED = (
    "pooling",
    "shrinkage",
    "subclasses",
    "components",
    "relevance",
    "robust",
    "select",
    "pca",
    "transform",
    "missing",
)
LABEL_CASE = choice("keep", "merge")
# How columns are encoded and rows decided, then each step's options. All but its switch need that
# to be on.
PREPROCESSING = {
    "categorical": Option(COLUMNS, group=None),
    "label_case": Option(LABEL_CASE),
    "cutoff": Option(CUTOFF),
    "positive": Option(LABEL, needs={"cutoff": ()}),
} | {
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


def _steps_of(values: Mapping[str, Any]) -> list[Step]:
    return [
        step(**{name: values[name] for name in options_of(step) if name in values})
        for step in steps_in(values)
    ]


@dataclass(frozen=True)
class Candidate:
    options: Mapping[str, Any]  # Those of `analyze`, beyond what all the candidates share.
    accuracy: float
    loss: float


@dataclass(frozen=True)
class AutoChoice:
    """What an automatic choice tried, from the linear rule on, and which it took."""

    candidates: Sequence[Candidate]
    chosen: int

    @property
    def options(self) -> Mapping[str, Any]:
        return self.candidates[self.chosen].options

    def records(self) -> list[dict[str, Any]]:
        return [
            {"method": each.options["method"], **vars(each), "chosen": at == self.chosen}
            for at, each in enumerate(self.candidates)
        ]


@dataclass(frozen=True)
class Recipe:
    method: Method
    steps: Sequence[Step]
    # As they were given, for the model file and the estimator.
    options: Mapping[str, Any]
    preprocessing: Mapping[str, Any]
    # The priors of a fold whose steps leave no column.
    proportions: Floats | None = None
    # If another recipe chose this one. Fitting it again repeats the choice.
    chooser: Recipe | None = None
    choice: AutoChoice | None = None
    cutoff: Cutoff | None = None

    @staticmethod
    def of(
        method: str,
        options: Mapping[str, Any],
        preprocessing: Mapping[str, Any],
        classes: Sequence[str],
    ) -> Recipe:
        options = METHODS[method].checked(options)
        values = checked_preprocessing(preprocessing) if preprocessing else {}
        recipe = Recipe(METHODS[method].of(options, classes), _steps_of(values), options, values)
        if "cutoff" not in values:
            return recipe
        if recipe.method.costs is not None:
            raise DiscrimError("options_conflict", option="cutoff", other="costs")
        return replace(recipe, cutoff=Cutoff.of(values["cutoff"], values.get("positive"), classes))

    @property
    def requested(self) -> Recipe:
        return self.chooser or self

    def class_loss_weights(self, totals: Floats) -> Floats:
        """How much each class counts in a choice, under the priors, costs and balancing."""
        balanced = any(step.balances_classes for step in self.steps)
        return self.method.class_loss_weights(1.0 * (totals > 0) if balanced else totals)

    def fit_step(self, step: Step, data: TrainingData) -> FittedStep:
        return replace(step, class_loss_weights=self.class_loss_weights).fit(data)

    def steps_with(self, options: Mapping[str, Any]) -> list[Step]:
        """Its own steps, and those that the options add, in their order."""
        own = {type(step): step for step in self.steps}
        return [own.get(type(step), step) for step in _steps_of({**self.preprocessing, **options})]

    def chosen(self, choice: AutoChoice, classes: Sequence[str]) -> Recipe:
        """The recipe of the chosen candidate, under the same priors and costs."""
        options = dict(choice.options)
        method = METHODS[options.pop("method")]
        steps = {name: options.pop(name) for name in PREPROCESSING if name in options}
        options |= {
            name: each for name, each in self.options.items() if method.takes(name, options)
        }
        return Recipe(
            replace(method.of(options, classes), priors=self.method.priors),
            self.steps_with(steps),
            options,
            {**self.preprocessing, **steps},
            self.proportions,
            self,
            choice,
            self.cutoff,
        )

    def notices(self) -> list[Message]:
        """If it was chosen: what it is, and what it gained over the linear rule."""
        if (choice := self.choice) is None:
            return []
        details = [
            Message(f"report.chosen_{value if name == 'transform' else name}", {"value": value})
            for name, value in choice.options.items()
            if name in _DESCRIBED
        ]
        rule, count = self.method.title, len(choice.candidates)
        if details:
            rule = Message("report.chosen", {"name": rule, "details": details})
        if not choice.chosen:
            return [notice("chose_linear", rule=rule, count=count)]
        ours, linear = (choice.candidates[at].accuracy for at in (choice.chosen, 0))
        return [notice("chose", rule=rule, count=count, accuracy=ours, linear=linear)]

    @property
    def accepts_missing(self) -> bool:
        return self.requested.method.accepts_missing or any(
            step.accepts_missing for step in self.steps
        )

    @property
    def needs_all_rows(self) -> bool:
        return self.requested.method.needs_all_rows or any(
            step.needs_all_rows for step in self.steps
        )

    @property
    def from_moments(self) -> bool:
        """Whether a fit can begin with the moments of the rows as they come."""
        return not (self.requested.method.entrants or (self.steps and self.steps[0].reads_rows))

    def with_priors(self, priors: Floats | None) -> Recipe:
        return replace(self, method=replace(self.method, priors=priors))
