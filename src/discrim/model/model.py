"""A model: fitted steps and one rule. Every fold, file and prediction path uses this one object."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints, Labels, Mask, distinct_rows
from discrim.core.canonical import Axes
from discrim.core.rows import Schema, not_finite
from discrim.messages import DiscrimError, Message
from discrim.methods.linear import Linear
from discrim.model.recipe import Recipe
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.rule import Rule
from discrim.runtime.lazy import lazy
from discrim.steps.encode import Encoding
from discrim.steps.step import FittedStep, Training

_MOST_CACHED_CELLS = 1 << 22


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

    @staticmethod
    def fit(recipe: Recipe, data: Training, **about: Any) -> Model:
        return Model.fit_stages(recipe, data, **about)[0]

    @staticmethod
    def fit_stages(recipe: Recipe, data: Training, **about: Any) -> tuple[Model, list[Training]]:
        """The model, and the training rows before each step and after the last."""
        steps, stages, method = [], [data], recipe.method
        for step in recipe.steps:
            steps.append(step.fit(stages[-1]))
            stages.append(steps[-1].training(stages[-1]))
        last = stages[-1]
        if not last.moments.width:
            priors = recipe.proportions if method.priors is None else method.priors
            rule: Rule = Linear(priors=priors, costs=method.costs).fit(last.moments, None)
        else:
            samples = steps[-1].resamples(last) if steps else [last]
            rules = [method.fit(sample.moments, sample.rows) for sample in samples]
            rule = EnsembleRule.of(
                rules, last.moments if method.separate else last.moments.pooled()
            )
        return Model(recipe, data.rows.schema, steps, rule, **about), stages

    def recipe_for_folds(self, proportions: Floats) -> Recipe:
        """A fold's own `proportions` lean away from its held-out rows, so it takes the whole's."""
        method = self.recipe.method.for_folds(self.rule.members[0])
        return replace(self.recipe, method=method, proportions=proportions)

    @property
    def closed_form(self) -> Rule | None:
        """The rule that gives its leave-one-out scores without refitting, if there is one."""
        return None if self.steps or self.recipe.method.tunes else self.rule.closed_form

    @lazy
    def inputs(self) -> Encoding:
        return self.encoding or Encoding.of(self.schema.columns, {})

    @lazy
    def needed(self) -> Mask:
        """The encoded columns that reach the rule."""
        needed: Mask = np.ones(self.rule.moments.width, bool)
        for step in reversed(self.steps):
            needed = step.needs(needed)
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
        return [*found, *method.sentences(rule), *(step.sentence() for step in self.recipe.steps)]

    def prepare(self, X: Floats) -> Floats:
        """Encoded rows, as the rule takes them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def scores(self, X: Floats) -> Floats:
        """Classes × rows, for encoded rows."""
        return self.rule.scores(self.prepare(X))

    def apply(self, X: Floats, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """`work(rule, rows)` for encoded rows. A table's model takes incomplete ones too."""
        X = self.prepare(X)
        try:
            return work(self.rule, X)
        except DiscrimError as error:
            if self.target is None or error.message.code != "error.missing_value":
                raise
        done, result = np.zeros(len(X), bool), None
        for rows, values, rule in self.by_pattern(X, ~done, np.asarray(np.isnan(X).any(axis=1))):
            found = work(rule, values)
            if result is None:
                result = np.empty((len(X), *found.shape[1:]), found.dtype)
            result[rows], done[rows] = found, True
        if result is None or not done.all():
            first = int(done.argmin())
            raise not_finite(X[first:], self.rule.moments.schema.columns, first)
        return result

    def by_pattern(
        self, X: Floats, wanted: Mask, incomplete: Mask
    ) -> Iterator[tuple[Ints | slice, Floats, Rule]]:
        """The wanted prepared rows, grouped by the columns they have, each group with its rule.

        Rows that the rule cannot classify are left out.
        """
        whole = wanted & ~incomplete
        rows = slice(None) if whole.all() else np.flatnonzero(whole)
        yield rows, X[rows], self.rule
        partial = np.flatnonzero(wanted & incomplete)
        if not len(partial):
            return
        patterns, places = distinct_rows(~np.isnan(X[partial]))
        groups = np.split(partial[np.argsort(places, kind="stable")], np.bincount(places).cumsum())
        for present, members in zip(patterns, groups, strict=False):
            if (rule := self._on_columns(present)) is not None:
                yield members, X[np.ix_(members, np.flatnonzero(present))], rule

    @lazy
    def _marginals(self) -> dict[bytes, Rule | None]:
        return {}

    def _on_columns(self, present: Mask) -> Rule | None:
        if present.all() or not present.any():
            return self.rule if present.all() else None
        if (key := present.tobytes()) in self._marginals:
            return self._marginals[key]
        try:
            rule = self.rule.on_columns(np.flatnonzero(present))
        except DiscrimError:
            rule = None
        if len(self._marginals) * len(present) ** 2 < _MOST_CACHED_CELLS:
            self._marginals[key] = rule
        return rule
