"""A model: fitted steps and one rule. Every fold, file and prediction path uses this one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints, Labels, Mask
from discrim.core.canonical import Axes
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.host import to_host
from discrim.core.kernels.device import DeviceRows
from discrim.core.moments import Moments
from discrim.core.rows import Rows, Schema, not_finite_error
from discrim.methods.linear import Linear
from discrim.model.choice import choices
from discrim.model.confidence import Calibration
from discrim.model.cutoff import Cutoff
from discrim.model.inner_scores import InnerScores
from discrim.model.recipe import Recipe
from discrim.model.training_record import TrainingRecord
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.incomplete import Marginal, for_gaps
from discrim.rules.on_device import can_score_on_device, rule_for
from discrim.rules.rule import Rule
from discrim.rules.tempering import CalibratedRule, Tempering
from discrim.rules.typicality.normal_law import NormalLaw
from discrim.rules.typicality.reference import Reference, Typicality
from discrim.steps.encode import Encoding
from discrim.steps.step import FittedStep, TrainingData


@dataclass(frozen=True, kw_only=True)
class Model:
    """A fitted recipe.

    Rows are called *encoded* once a table's columns have become numbers, and *prepared* once they
    have passed through the steps. The rule takes prepared rows.

    Attributes
    ----------
    schema : Schema
        The names of the encoded columns and of the classes.
    unresampled : Moments or None
        The moments of the real prepared rows, if the rule's are of resampled ones.
    cutoff : Cutoff or None
        As it was fitted. The rule holds it as costs.
    calibration : Calibration or None
        What held-out rows said of its answers, if it is calibrated or had an analysis.

    The other attributes say how it meets a user's table, and a fold's model has none of them.

    classes : array of shape (n_classes,)
        The labels, in the user's own type.
    encoding : Encoding or None
        None if it was fitted on an array.
    target : str or None
        The class column, if it was fitted on a table.
    identifier : str or None
        The column that named the rows of that table, if it had one with a header.
    headers : mapping of str to str
        The header as that table had it, for each column whose name was tidied.
    rest : str or None
        The class that stands for all the others, in one class against the rest.
    order : sequence of str or None
        If the classes are grades, the scale from its lowest. It may have grades that are no class.
    min_posterior : float or None
        A row whose greatest posterior is below this is left undecided.
    axes : Axes or None
        The canonical axes that its analysis reported, if the rule has none of its own.
    reference : Reference
        What it knows of ordinary rows, by which it finds a row's typicality.
    reject : float or None
        A row whose typicality is below this gets no class.
    training : TrainingRecord or None
        The ranges of its training rows and its held-out accuracy, if an analysis made it.
    """

    recipe: Recipe
    schema: Schema
    steps: Sequence[FittedStep]
    rule: Rule
    unresampled: Moments | None = None
    cutoff: Cutoff | None = None
    calibration: Calibration | None = None

    classes: Labels = field(default_factory=lambda: np.empty(0))
    encoding: Encoding | None = None
    target: str | None = None
    identifier: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    rest: str | None = None
    order: Sequence[str] | None = None
    min_posterior: float | None = None
    axes: Axes | None = None
    reference: Reference = field(default_factory=Reference)
    reject: float | None = None
    training: TrainingRecord | None = None

    # Fitting. In each of these, `attributes` are those that say how it meets a user's table.

    @staticmethod
    def fit(recipe: Recipe, data: TrainingData, **attributes: Any) -> Model:
        """Return the model that the recipe makes of the training data."""
        model, _ = Model.fit_stages(recipe, data, **attributes)
        return model

    @staticmethod
    def fit_stages(
        recipe: Recipe, data: TrainingData, **attributes: Any
    ) -> tuple[Model, list[TrainingData]]:
        """Return the model, and the training data before each step and after the last."""
        if not recipe.requested.method.chooses_a_method:
            return _fit(recipe, data, attributes)
        for chosen, log_densities in choices(recipe.requested, data.rows):
            per_class = chosen.method.per_class_covariance
            for_chosen = replace(data, per_class_covariance=per_class, known_moments=None)
            try:
                return _fit(chosen, for_chosen, attributes, log_densities)
            except DiscrimError as error:
                refusal = error  # The next best candidate may still be possible.
        raise refusal

    @staticmethod
    def from_moments(recipe: Recipe, moments: Moments, **attributes: Any) -> Model:
        """Return the model for moments alone. With no rows, it can have no steps."""
        if recipe.calibrate:
            raise DiscrimError("calibrate_needs_rows")
        rule = recipe.method.fit(moments, None)
        model = Model(recipe=recipe, schema=moments.schema, steps=(), rule=rule, **attributes)
        return model.with_fitted_cutoff(None)

    def with_fitted_cutoff(self, rows: Rows | None) -> Model:
        """Return the model with the recipe's cut-off, if any, fitted to the prepared rows."""
        cutoff = self.recipe.cutoff
        if cutoff is None:
            return self
        return self.with_cutoff(cutoff.fitted(self.deciding_rule, rows))

    def with_cutoff(self, cutoff: Cutoff | None) -> Model:
        """Return the model that decides by this fitted cut-off."""
        if cutoff is None:
            return self
        members = [replace(member, costs=cutoff.costs) for member in self.rule.members]
        return replace(self, rule=EnsembleRule.of(members, self.rule.moments), cutoff=cutoff)

    # Calibration.

    @property
    def class_priors(self) -> Floats:
        """The proportions in which it expects the classes, even if it has no posteriors."""
        priors = self.rule.priors
        return self.recipe.method.class_priors(self.rule.moments) if priors is None else priors

    def inner_scores(self, rows: Rows) -> InnerScores:
        """Return the source of its held-out scores inside `rows`, which it was fitted to."""
        priors = self.class_priors
        # A choice of method is not made again, and a cut-off moves no score.
        settled = replace(self.recipe, chooser=None, choice=None, cutoff=None, calibrate=False)
        plain = replace(self, recipe=settled, cutoff=None, calibration=None)
        return InnerScores(
            recipe=plain.recipe_for_folds(priors).with_priors(priors),
            requested_steps=self.recipe.requested.steps,
            rule=self.rule,
            closed_form=plain.closed_form,
            rows=rows,
            fit=Model.fit,
        )

    def calibration_from(
        self, held_out: HeldOutScores | None, applied: bool = False
    ) -> Calibration | None:
        """Return the calibration that these held-out scores give, or None if there are none."""
        if held_out is None:
            return None
        priors = self.class_priors
        weighted = held_out.weighted_to(priors)
        if not len(weighted):
            return None
        return Calibration.fit(weighted, priors > 0, self.rule.probabilistic, applied)

    @property
    def tempering(self) -> Tempering | None:
        """What calibrates its posteriors, or None if they are the rule's own."""
        calibration = self.calibration
        return calibration.tempering if calibration and calibration.applied else None

    def _calibrated(self, rule: Rule) -> Rule:
        tempering = self.tempering
        return rule if tempering is None else CalibratedRule.of(rule, tempering)

    # Validation.

    def recipe_for_folds(self, proportions: Floats) -> Recipe:
        """Return the recipe that each fold fits, given the class proportions of all the rows.

        A fold's own proportions would lean away from its held-out rows.
        """
        recipe = self.recipe.requested
        method = recipe.method
        if not any(step.reduces for step in recipe.steps):  # Otherwise a fold has its own columns.
            method = method.for_folds(self.rule.members[0])
        steps = [step.for_folds() for step in recipe.steps]
        return replace(recipe, method=method, steps=steps, proportions=proportions)

    @property
    def closed_form(self) -> Rule | None:
        """The rule that gives the model's leave-one-out scores with no refit, or None.

        There is none if anything but the rule's moments was learned from the rows.
        """
        if self.steps or self.recipe.calibrate or (self.cutoff and self.cutoff.chosen):
            return None
        return self.closed_form_after_steps

    @lazy
    def closed_form_after_steps(self) -> Rule | None:
        """The part of `closed_form` that concerns the rule, with its steps and cut-off held fixed.

        Its scores flatter a model that has those. SPSS prints them after stepwise selection.
        """
        method = self.recipe.method
        resampled = self.unresampled is not None or len(self.rule.members) > 1
        if self.recipe.choice or resampled or method.tunes or method.robust:
            return None
        if not self.rule.moments.width:  # The priors alone, whatever the method; see `_fit_rule`.
            return self.rule
        return method.closed_form(self.rule)

    # Describing.

    @lazy
    def inputs(self) -> Encoding:
        """The encoding or, for a model that was fitted on an array, one of numbers alone."""
        return self.encoding or Encoding.of(self.schema.columns, {})

    @lazy
    def needed(self) -> Mask:
        """Which of the encoded columns the rule depends on, shape (n_features,)."""
        return self.needed_after(0, len(self.schema.columns))

    def needed_after(self, n_steps: int, width: int) -> Mask:
        """Return which of the `width` columns that leave so many steps the rule depends on."""
        needed = np.ones(self.rule.moments.width, bool)
        for step in reversed(self.steps[n_steps:]):
            inputs = step.needed_inputs(needed)
            if inputs is None:
                return np.ones(width, bool)
            needed = inputs
        return needed

    @lazy
    def columns(self) -> list[str]:
        """The columns that a table to classify must have."""
        features = self.inputs.features
        needed = np.flatnonzero(self.needed).tolist()
        return list(dict.fromkeys(features[index].column for index in needed))

    @lazy
    def input_means(self) -> dict[str, float]:
        """The training mean of each column that reaches the rule on the scale of a user's table."""
        if any(step.reads_rows for step in self.recipe.steps):
            return {}
        moments = self.real_moments
        return dict(zip(moments.schema.columns, moments.centre.tolist(), strict=True))

    @lazy
    def widths(self) -> list[int]:
        """The number of columns before each step, and after the last."""
        schemas = [self.schema]
        for step in self.steps:
            schemas.append(step.output_schema(schemas[-1]))
        return [len(schema.columns) for schema in schemas]

    @lazy
    def ranks(self) -> Ints | None:
        """Each class's place in `order`, shape (n_classes,), or None if they are not grades."""
        if self.order is None:
            return None
        return np.array([self.order.index(label) for label in self.schema.classes])

    def sentences(self) -> list[Message]:
        """Return what the report's method paragraph says of the rule, and then of the steps."""
        return self.rule_sentences() + self.step_sentences()

    def step_sentences(self) -> list[Message]:
        """Return what each step does and what came of it, in the order of their application."""
        sentences = []
        for step, fitted in zip(self.recipe.steps, self.steps, strict=True):
            sentences += [step.sentence(), *fitted.sentences()]
        return sentences

    def rule_sentences(self) -> list[Message]:
        """Return how the rule was chosen and fitted, and how it decides."""
        recipe = self.recipe
        sentences = []
        if recipe.choice:
            sentences.append(Message("report.paper_auto", {"count": len(recipe.choice.candidates)}))
        if self.rule.probabilistic:
            sentences += [self._priors_sentence(), self._decision_sentence()]
        sentences += recipe.method.sentences(self.rule)
        if self.tempering:
            fields = {"power": self.tempering.power, "floor": self.tempering.floor}
            sentences.append(Message("report.paper_calibrated", fields))
        return sentences

    def _priors_sentence(self) -> Message:
        priors = self.recipe.method.priors
        if priors is None:
            return Message("report.paper_priors_proportional")
        return Message(
            "report.paper_priors_given" if np.ptp(priors) else "report.paper_priors_equal"
        )

    def _decision_sentence(self) -> Message:
        cutoff = self.cutoff
        if cutoff:
            fields = {"label": self.schema.classes[cutoff.positive], "value": cutoff.posterior}
            return Message(
                "report.paper_youden" if cutoff.chosen else "report.paper_cutoff", fields
            )
        return Message(
            "report.paper_posterior" if self.rule.costs is None else "report.paper_costs"
        )

    # Typicality.

    @property
    def real_moments(self) -> Moments:
        """The moments of the prepared training rows, before any resampling."""
        return self.unresampled or self.rule.moments

    @lazy
    def typicality(self) -> Typicality | None:
        """What finds the typicality of `judged` rows, or None if no column can be judged."""
        return self.reference.typicality(self.rule, self.real_moments)

    @lazy
    def hotelling(self) -> NormalLaw | None:
        """The same by Hotelling's F, or None if the columns are too many for that."""
        return self.reference.hotelling(self.rule, self.real_moments)

    def stages(self, X: Floats) -> list[Floats]:
        """Return encoded rows as they are before each step, and after the last."""
        stages = [X]
        for step in self.steps:
            stages.append(step.transform(stages[-1]))
        return stages

    def judged(self, stages: Sequence[Floats]) -> Floats:
        """Return the values on which typicality is judged, from the rows' `stages`."""
        X = stages[self.reference.stage]
        return X if self.reference.columns is None else X[:, self.reference.columns]

    def lost_values(self, stages: Sequence[Floats]) -> Mask | None:
        """Return the needed cells of encoded rows that a step could not take, or None if none."""
        lost = np.zeros(stages[0].shape, bool)
        for step, before, after in zip(self.steps, stages, stages[1:], strict=False):
            if step.makes_gaps:
                lost |= np.isnan(after) & ~np.isnan(before) & self.needed
        return lost if lost.any() else None

    # Predicting.

    @lazy
    def deciding_rule(self) -> Rule:
        """What gives complete prepared rows their classes and posteriors: `rule`, as calibrated."""
        return self._calibrated(self.rule)

    def prepare(self, X: Floats) -> Floats:
        """Return encoded rows as the rule takes them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def scores(self, X: Floats) -> Floats:
        """Return the scores, shape (n_classes, n_samples), of encoded rows, even with NaN."""
        if not isinstance(X, np.ndarray):  # They are sparse or on a device, so there are no steps.
            return np.asarray(to_host(self.rule_for(X).scores(X)))
        return self._allowing_missing(self.prepare(X), lambda rule, rows: rule.scores(rows).T).T

    def works_in_place(self, X: Any) -> bool:
        """Return True if it scores these sparse or device rows with no NumPy copy of them."""
        if self.steps:
            return False
        return not isinstance(X, DeviceRows) or self._scores_on_device

    def rule_for(self, X: Floats) -> Rule:
        """Return what scores these rows where they lie."""
        return rule_for(self.deciding_rule, X)

    def apply(self, X: Floats, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """Return `work(rule, prepared rows)` for encoded rows. Its result has the rows first.

        Missing values are allowed if it `accepts_missing`, or where a step makes them.
        """
        if not (self.steps or self.accepts_missing):
            return work(self.deciding_rule, X)
        if not self.accepts_missing:  # A step could hide a bad value, or rename it.
            self.check_values(X)
        return self._allowing_missing(self.prepare(X), work)

    @lazy
    def accepts_missing(self) -> bool:
        """True if it was fitted on a table, or has a step for missing values."""
        return self.target is not None or self.recipe.accepts_missing

    def check_values(self, X: Floats) -> None:
        """Refuse encoded rows with an infinity, or a gap that it does not accept, where needed."""
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(X.sum()):  # The usual case needs no copy of the rows.
                return
        used = X[:, self.needed]
        if self.accepts_missing:
            used = np.where(np.isnan(used), 0.0, used)
        if not np.isfinite(used).all():
            raise not_finite_error(used, self.schema.of(np.flatnonzero(self.needed)))

    def filled(self, X: Floats) -> Floats:
        """Return prepared rows with each missing value at its expectation."""
        return self._filler.filled(X) if np.isnan(X).any() else X

    @lazy
    def rule_for_gaps(self) -> Rule:
        """The rule for prepared rows that have missing values."""
        return self._calibrated(for_gaps(self.rule))

    @lazy
    def _filler(self) -> Marginal:
        return Marginal.pooled(self.rule.moments)

    @lazy
    def _scores_on_device(self) -> bool:
        return self.recipe.method.exportable and can_score_on_device(self.rule)

    def _allowing_missing(self, X: Floats, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """Return `work` with `deciding_rule` for complete rows, and `rule_for_gaps` for the others.

        NaN is looked for only once the rule has refused the rows, so complete rows cost no more.
        """
        try:
            return work(self.deciding_rule, X)
        except DiscrimError:
            incomplete = np.isnan(X).any(axis=1)
            if not incomplete.any():
                raise
        if np.isinf(X).any():
            raise not_finite_error(np.where(np.isnan(X), 0.0, X), self.rule.moments.schema.columns)
        of_incomplete = work(self.rule_for_gaps, X[incomplete])
        result = np.empty((len(X), *of_incomplete.shape[1:]), of_incomplete.dtype)
        result[incomplete] = of_incomplete
        result[~incomplete] = work(self.deciding_rule, X[~incomplete])
        return result


def _fit(
    recipe: Recipe,
    data: TrainingData,
    attributes: dict[str, Any],
    log_densities: HeldOutScores | None = None,
) -> tuple[Model, list[TrainingData]]:
    """Return `Model.fit_stages` for a recipe whose method is settled.

    `log_densities` are the held-out ones by which an automatic choice took it.
    """
    steps = []
    stages = [data]
    for step in recipe.steps:
        fitted = recipe.fit_step(step, stages[-1])
        steps.append(fitted)
        stages.append(fitted.transform_training(stages[-1]))
    prepared = stages[-1]
    moments = prepared.moments if recipe.method.per_class_covariance else prepared.moments.pooled()
    rule = _fit_rule(recipe, steps, prepared, moments)
    resampled = bool(steps) and rule.moments.n != moments.n
    model = Model(
        recipe=recipe,
        schema=data.rows.schema,
        steps=steps,
        rule=rule,
        unresampled=moments if resampled else None,
        **attributes,
    )
    if recipe.calibrate:
        held_out = model.inner_scores(data.rows).of_whole_rows(log_densities)
        calibration = model.calibration_from(held_out, applied=True)
        if calibration is None:
            raise DiscrimError("cannot_calibrate")
        model = replace(model, calibration=calibration)
    return model.with_fitted_cutoff(prepared.rows), stages


def _fit_rule(
    recipe: Recipe, steps: Sequence[FittedStep], prepared: TrainingData, moments: Moments
) -> Rule:
    """Return the rule for the prepared rows: an average, if the steps resample them many times."""
    method = recipe.method
    if not moments.width:
        # Selection left no column, so every row goes by the priors alone.
        priors = recipe.proportions if method.priors is None else method.priors
        return Linear(priors=priors, costs=method.costs).fit(prepared.moments, None)
    samples: Iterable[TrainingData] = [prepared]
    for step in steps:
        samples = chain.from_iterable(map(step.resamples, samples))
    members = [method.fit(sample.moments, sample.rows) for sample in samples]
    return EnsembleRule.of(members, moments)
