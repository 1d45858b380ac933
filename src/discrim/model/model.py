"""A model: fitted steps and one rule. Every fold, file and prediction path uses this one object."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Labels, Mask
from discrim.core.canonical import Axes
from discrim.core.kernels.device import DeviceRows, to_host
from discrim.core.moments import Moments
from discrim.core.rows import Rows, Schema, not_finite
from discrim.methods.linear import Linear
from discrim.model.choice import choices
from discrim.model.cutoff import Cutoff
from discrim.model.recipe import Recipe
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.incomplete import Marginal, for_gaps
from discrim.rules.on_device import has_device_kernel, rule_for
from discrim.rules.rule import Rule
from discrim.rules.typicality import TailCalibration
from discrim.steps.encode import Encoding
from discrim.steps.step import FittedStep, TrainingData


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    schema: Schema  # Of the encoded columns, before the steps.
    steps: Sequence[FittedStep]
    rule: Rule
    # How it meets a user's table. A fold's model has none of this.
    classes: Labels = field(default_factory=lambda: np.empty(0))
    encoding: Encoding | None = None  # None if it was fitted on an array.
    target: str | None = None  # The class column, if it was fitted on a table.
    rest: str | None = None  # The class that stands for all others, in one against the rest.
    min_posterior: float | None = None
    axes: Axes | None = None  # The canonical axes that its analysis reported.
    tail_calibration: TailCalibration | None = (
        None  # For judging rows atypical, if it had an analysis.
    )
    unresampled: Moments | None = None  # Of the real rows, if the rule's are not.
    cutoff: Cutoff | None = None  # As it was fitted. The rule's costs are this.

    @staticmethod
    def fit(recipe: Recipe, data: TrainingData, **about: Any) -> Model:
        return Model.fit_stages(recipe, data, **about)[0]

    @staticmethod
    def fit_stages(
        recipe: Recipe, data: TrainingData, **about: Any
    ) -> tuple[Model, list[TrainingData]]:
        """The model, and the training rows before each step and after the last."""
        if not recipe.requested.method.entrants:
            return Model._fit_stages(recipe, data, **about)
        for chosen in choices(recipe.requested, data.rows):
            try:
                rows = replace(
                    data,
                    per_class_covariance=chosen.method.per_class_covariance,
                    known_moments=None,
                )
                return Model._fit_stages(chosen, rows, **about)
            except DiscrimError as error:
                refusal = error
        raise refusal

    @staticmethod
    def _fit_stages(
        recipe: Recipe, data: TrainingData, **about: Any
    ) -> tuple[Model, list[TrainingData]]:
        steps, stages, method = [], [data], recipe.method
        for step in recipe.steps:
            steps.append(recipe.fit_step(step, stages[-1]))
            stages.append(steps[-1].transform_training(stages[-1]))
        last = stages[-1]
        if not last.moments.width:
            priors = recipe.proportions if method.priors is None else method.priors
            rule: Rule = Linear(priors=priors, costs=method.costs).fit(last.moments, None)
        else:
            samples = steps[-1].resamples(last) if steps else [last]
            rules = [method.fit(sample.moments, sample.rows) for sample in samples]
            rule = EnsembleRule.of(
                rules, last.moments if method.per_class_covariance else last.moments.pooled()
            )
        if steps and rule.moments.n != last.moments.n:
            about["unresampled"] = (
                last.moments if method.per_class_covariance else last.moments.pooled()
            )
        return Model(recipe, data.rows.schema, steps, rule, **about)._deciding(last.rows), stages

    @staticmethod
    def from_moments(recipe: Recipe, moments: Moments, **about: Any) -> Model:
        """With no rows, and so no steps."""
        rule = recipe.method.fit(moments, None)
        return Model(recipe, moments.schema, (), rule, **about)._deciding(None)

    def _deciding(self, rows: Rows | None) -> Model:
        cutoff = self.recipe.cutoff
        return self.with_cutoff(cutoff and cutoff.fitted(self.rule, rows))

    def with_cutoff(self, cutoff: Cutoff | None) -> Model:
        if cutoff is None:
            return self
        members = [replace(each, costs=cutoff.costs) for each in self.rule.members]
        return replace(self, rule=EnsembleRule.of(members, self.rule.moments), cutoff=cutoff)

    def recipe_for_folds(self, proportions: Floats) -> Recipe:
        """A fold's own `proportions` lean away from its held-out rows, so it takes the whole's."""
        recipe = self.recipe.requested
        method = recipe.method
        if not any(step.reduces for step in recipe.steps):  # Else a fold has its own columns.
            method = method.for_folds(self.rule.members[0])
        steps = [step.for_folds() for step in recipe.steps]
        return replace(recipe, method=method, steps=steps, proportions=proportions)

    @property
    def closed_form(self) -> Rule | None:
        """The rule that gives its leave-one-out scores without refitting, if there is one."""
        if self.steps or (self.cutoff and self.cutoff.chosen):
            return None
        return self.closed_form_after_steps

    @property
    def closed_form_after_steps(self) -> Rule | None:
        """The same for the rule alone, as if the steps and the cut-off had learned nothing."""
        method = self.recipe.method
        refits = self.recipe.choice or self.unresampled or method.tunes or method.robust
        return None if refits else self.rule.closed_form

    @lazy
    def inputs(self) -> Encoding:
        return self.encoding or Encoding.of(self.schema.columns, {})

    @lazy
    def needed(self) -> Mask:
        """The encoded columns that reach the rule."""
        needed: Mask = np.ones(self.rule.moments.width, bool)
        for step in reversed(self.steps):
            needed = step.needed_inputs(needed)
        return needed

    @lazy
    def columns(self) -> list[str]:
        """The columns that a table to classify must have."""
        features = self.inputs.features
        return list(
            dict.fromkeys(features[at].column for at in np.flatnonzero(self.needed).tolist())
        )

    def sentences(self) -> list[Message]:
        """What the report's method paragraph says of it."""
        rule, method, found = self.rule, self.recipe.method, []
        if rule.probabilistic:
            priors = method.priors
            kind = "proportional" if priors is None else "given" if np.ptp(priors) else "equal"
            choice = "posterior" if rule.costs is None else "costs"
            found = [Message(f"report.paper_priors_{kind}"), Message(f"report.paper_{choice}")]
        if cutoff := self.cutoff:
            about = {"label": self.schema.classes[cutoff.positive], "value": cutoff.posterior}
            found[1] = Message(f"report.paper_{'youden' if cutoff.chosen else 'cutoff'}", about)
        if self.recipe.choice:
            count = len(self.recipe.choice.candidates)
            found.insert(0, Message("report.paper_auto", {"count": count}))
        return [*found, *method.sentences(rule), *(step.sentence() for step in self.recipe.steps)]

    def prepare(self, X: Floats) -> Floats:
        """Encoded rows, as the rule takes them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def scores(self, X: Floats) -> Floats:
        """Classes × rows, for encoded rows, which may have gaps."""
        if not isinstance(X, np.ndarray):
            return np.asarray(to_host(self.rule_for(X).scores(X)))
        return self._by_parts(self.prepare(X), lambda rule, rows: rule.scores(rows).T).T

    def works_in_place(self, X: Any) -> bool:
        """Whether it scores sparse rows, or rows on a device, without a NumPy copy of them."""
        return not self.steps and (has_device_kernel(self.rule) or not isinstance(X, DeviceRows))

    def rule_for(self, X: Floats) -> Rule:
        return rule_for(self.rule, X)

    def apply(self, X: Floats, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """`work(rule, rows)` for encoded rows. A table's model, or a step for gaps, allows NaN."""
        if self.target is not None or self.recipe.accepts_missing:
            return self._by_parts(self.prepare(X), work)
        if self.steps and not np.isfinite(used := X[:, self.needed]).all():
            raise not_finite(used, self.schema.of(np.flatnonzero(self.needed)))
        return work(self.rule, self.prepare(X))

    def _by_parts(self, X: Floats, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """Gaps are looked for only once the rule has met one, so complete rows cost no more."""
        try:
            return work(self.rule, X)
        except DiscrimError as error:
            if error.message.code != "error.missing_value":
                raise
        lacking = np.isnan(X).any(axis=1)
        found = work(self.rule_for_gaps, X[lacking])
        result = np.empty((len(X), *found.shape[1:]), found.dtype)
        result[lacking], result[~lacking] = found, work(self.rule, X[~lacking])
        return result

    @lazy
    def rule_for_gaps(self) -> Rule:
        return for_gaps(self.rule)

    @lazy
    def _normal(self) -> Marginal:
        return Marginal.pooled(self.rule.moments)

    def filled(self, X: Floats) -> Floats:
        """Prepared rows, with each gap at its expected value."""
        return self._normal.filled(X) if np.isnan(X).any() else X
