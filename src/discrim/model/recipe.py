"""A recipe: the steps and the method that make a model, on all the rows or in any fold."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, catalog, notice
from discrim.core.arrays import Floats
from discrim.core.options import (
    COLUMNS,
    LABEL,
    Option,
    check_together,
    choice,
    merged_options,
    options_of,
    parsed,
)
from discrim.methods import METHODS
from discrim.methods.method import AnyMethod
from discrim.model.cutoff import CUTOFF, Cutoff
from discrim.steps import STEPS
from discrim.steps.step import AnyStep, FittedStep, TrainingData

LABEL_CASE = choice("keep", "merge")

# How columns are encoded before the steps, and how rows are decided after the rule. A request has
# the same options.
_AROUND_THE_STEPS = {
    "categorical": Option(COLUMNS, group=None, shared=True),
    "label_case": Option(LABEL_CASE, shared=True),
    "cutoff": Option(CUTOFF, shared=True),
    "positive": Option(LABEL, needs={"cutoff": ()}, shared=True),
}


def _step_options(step: type[AnyStep]) -> dict[str, Option]:
    """Return a step's options. Those that are its own have a meaning only if it is turned on."""
    options = {}
    for name, declared in options_of(step).items():
        if name == step.name or declared.shared:
            options[name] = declared
        else:
            options[name] = replace(declared, default=None, needs={step.name: (), **declared.needs})
    return options


# Everything that an estimator's `preprocessing` may hold.
PREPROCESSING = merged_options([_AROUND_THE_STEPS, *map(_step_options, STEPS)])


def unknown_option(name: str, known: Sequence[str]) -> DiscrimError:
    """Return the refusal of an unknown option, with the three nearest names."""
    close = difflib.get_close_matches(name, known, n=3, cutoff=0)
    return DiscrimError("unknown_option", name=name, close=close)


def checked_preprocessing(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options parsed, and refuse any that is unknown or has no meaning."""
    for name in options:
        if name not in PREPROCESSING:
            raise unknown_option(name, list(PREPROCESSING))
    values = parsed(PREPROCESSING, options)
    check_together(PREPROCESSING, values)
    return values


def steps_in(preprocessing: Mapping[str, Any]) -> list[type[AnyStep]]:
    """Return the kinds of step that these options turn on, in the order of their application."""
    return [step for step in STEPS if step.wanted(preprocessing)]


def _steps_of(preprocessing: Mapping[str, Any]) -> list[AnyStep]:
    return [step for kind in steps_in(preprocessing) for step in kind.all_of(preprocessing)]


@dataclass(frozen=True)
class Candidate:
    """One rule that an automatic choice tried, and its figures in the inner folds."""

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
        """The options of `analyze` that fit the chosen rule directly."""
        return self.candidates[self.chosen].options

    def records(self) -> list[dict[str, Any]]:
        """Return the rows of the `candidates` table."""
        return [
            {
                "method": candidate.options["method"],
                **vars(candidate),
                "chosen": index == self.chosen,
            }
            for index, candidate in enumerate(self.candidates)
        ]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that is needed to fit a model, and nothing that was learned from rows.

    The exception is a recipe that an automatic choice has chosen. Fitting its `requested` repeats
    the choice.

    Attributes
    ----------
    options, preprocessing : mappings
        The options of the method and of the steps as they were given, for the model file.
    calibrate : bool
        Whether the model's posteriors are calibrated, on rows held out inside its training rows.
    proportions : array of shape (n_classes,), or None
        In a fold, the class proportions of all the rows. They are the priors if the steps leave
        no column.
    chooser : Recipe or None
        The automatic recipe that chose this one, if any. `choice` is then its record.
    """

    method: AnyMethod
    steps: Sequence[AnyStep]
    options: Mapping[str, Any]
    preprocessing: Mapping[str, Any]
    cutoff: Cutoff | None = None
    calibrate: bool = False
    proportions: Floats | None = None
    chooser: Recipe | None = None
    choice: AutoChoice | None = None

    @staticmethod
    def of(
        method: str,
        options: Mapping[str, Any],
        preprocessing: Mapping[str, Any],
        classes: Sequence[str],
        calibrate: bool | None = None,
    ) -> Recipe:
        """Return the recipe for a method's name and its unchecked options, for these classes.

        By default only an automatic choice is calibrated, since it has no textbook's posteriors.
        """
        options = METHODS[method].checked(options)
        preprocessing = checked_preprocessing(preprocessing) if preprocessing else {}
        recipe = Recipe(
            method=METHODS[method].of(options, classes),
            steps=_steps_of(preprocessing) if preprocessing else [],
            options=options,
            preprocessing=preprocessing,
            calibrate=METHODS[method].chooses_a_method if calibrate is None else calibrate,
        )
        if "cutoff" not in preprocessing:
            return recipe
        if recipe.method.costs is not None:
            raise DiscrimError("options_conflict", option="cutoff", other="costs")
        cutoff = Cutoff.of(preprocessing["cutoff"], preprocessing.get("positive"), classes)
        return replace(recipe, cutoff=cutoff)

    @property
    def requested(self) -> Recipe:
        """The recipe that the user asked for: the automatic one, if that chose this."""
        return self.chooser or self

    @property
    def accepts_missing(self) -> bool:
        """True if its model takes rows with missing values."""
        by_step = any(step.accepts_missing for step in self.steps)
        return by_step or self.requested.method.accepts_missing

    @property
    def needs_all_rows(self) -> bool:
        """True if a fit holds all the rows in memory."""
        by_step = any(step.needs_all_rows for step in self.steps)
        return by_step or self.requested.method.needs_all_rows

    @property
    def from_moments(self) -> bool:
        """True if a fit can start from the moments of the rows as they come."""
        if self.requested.method.chooses_a_method:
            return False
        return not (self.steps and self.steps[0].reads_rows)

    def with_priors(self, priors: Floats | None) -> Recipe:
        return replace(self, method=replace(self.method, priors=priors))

    def class_loss_weights(self, class_sizes: Floats) -> Floats:
        """Return how much each class counts in a choice, under the priors, costs and balancing."""
        if any(step.balances_classes for step in self.steps):
            class_sizes = (class_sizes > 0).astype(np.float64)
        return self.method.class_loss_weights(class_sizes)

    def fit_step(self, step: AnyStep, data: TrainingData) -> FittedStep:
        """Return the fitted step. A choice that it makes weighs the classes as the recipe does."""
        fitted: FittedStep = replace(step, class_loss_weights=self.class_loss_weights).fit(data)
        return fitted

    def steps_with(self, options: Mapping[str, Any]) -> list[AnyStep]:
        """Return its own steps and those that the options add, in the order of application."""
        preprocessing = {**self.preprocessing, **options}
        steps: list[AnyStep] = []
        for kind in steps_in(preprocessing):
            own_steps = [step for step in self.steps if type(step) is kind]
            steps += own_steps or kind.all_of(preprocessing)
        return steps

    def chosen(self, choice: AutoChoice, classes: Sequence[str]) -> Recipe:
        """Return the recipe of the chosen candidate, under the same priors, costs and seed."""
        options = dict(choice.options)
        method = METHODS[options.pop("method")]
        step_options = {name: options.pop(name) for name in PREPROCESSING if name in options}
        options |= {
            name: value for name, value in self.options.items() if method.takes(name, options)
        }
        return Recipe(
            # A fold may have priors that are in no option.
            method=replace(method.of(options, classes), priors=self.method.priors),
            steps=self.steps_with(step_options),
            options=options,
            preprocessing={**self.preprocessing, **step_options},
            cutoff=self.cutoff,
            calibrate=self.calibrate,
            proportions=self.proportions,
            chooser=self,
            choice=choice,
        )

    def notices(self) -> list[Message]:
        """Return, for a chosen recipe, what it is and what it gained over the linear rule."""
        choice = self.choice
        if choice is None:
            return []
        rule = self.method.title
        details = _described(choice.options)
        if details:
            rule = Message("report.chosen", {"name": rule, "details": details})
        count = len(choice.candidates)
        if choice.chosen == 0:
            return [notice("chose_linear", rule=rule, count=count)]
        accuracy = choice.candidates[choice.chosen].accuracy
        linear = choice.candidates[0].accuracy
        return [notice("chose", rule=rule, count=count, accuracy=accuracy, linear=linear)]


def _described(options: Mapping[str, Any]) -> list[Message]:
    """Return a phrase for each of a candidate's options that the catalog has one for."""
    phrases = []
    for name, value in options.items():
        key = f"chosen_{value}" if name == "transform" else f"chosen_{name}"
        if key in catalog("report"):
            phrases.append(Message(f"report.{key}", {"value": value}))
    return phrases
