"""Held-out scores of a fitted model, from inside its own training rows.

A calibration needs them where no validation can supply them: in an estimator's `fit`, in each fold
of a calibrated model, and beside a test set. They come by the cheapest way that is sound:

1. Those that the fit worked out anyway, in choosing its settings.
2. Leave-one-out in closed form.
3. Five refits of the recipe, steps included.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core import decisions
from discrim.core.arrays import Floats, Mask
from discrim.core.held_out_scores import MOST_SCORES, HeldOutScores
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import drawn
from discrim.model.recipe import Recipe
from discrim.rules.rule import Rule
from discrim.steps.step import AnyStep, TrainingData
from discrim.tuning.inner_cv import MOST_ROWS, InnerCV

# The refits take a seeded sample of up to so many rows, and so many cells (160 MB) if that leaves
# `MOST_ROWS`. A rule from more rows is a little better than these show, which is the safe error.
_MOST_REFITTED_ROWS = 20_000
_MOST_REFITTED_CELLS = 20_000_000


class _Scoring(Protocol):
    """A fitted model, as far as this module needs one."""

    def scores(self, X: Floats) -> Floats: ...


@dataclass(frozen=True)
class InnerScores:
    """The source of a model's held-out scores, as they are before any calibration.

    Attributes
    ----------
    recipe : Recipe
        That of the refits.
    requested_steps : sequence of Step
        Those of its steps that the user asked for, and that no automatic choice added.
    rule : Rule
        The model's rule, fitted to all the rows.
    closed_form : Rule or None
        The rule that gives its leave-one-out scores, if there is one.
    rows : Rows
        The training rows, before any step.
    fit : callable
        Fits a recipe to training data.
    """

    recipe: Recipe
    requested_steps: Sequence[AnyStep]
    rule: Rule
    closed_form: Rule | None
    rows: Rows
    fit: Callable[[Recipe, TrainingData], _Scoring]

    def of_whole_rows(self, log_densities: HeldOutScores | None = None) -> HeldOutScores | None:
        """Return the rows' scores, or None if no fold can be fitted.

        `log_densities` are those by which the recipe was chosen, if it was.
        """
        known = self.rule.held_out_densities or log_densities
        if known is not None and not self._steps_have_seen_the_classes:
            return self._under_priors(known)
        scores = self._left_out(self.closed_form, self._cv.batch.X) or self._refitted([None])[0]
        if scores is None and log_densities is not None:  # An automatic choice never refuses.
            return self._under_priors(log_densities)
        return scores

    def _under_priors(self, densities: HeldOutScores) -> HeldOutScores:
        """Return the scores that held-out log densities give under the rule's priors."""
        assert self.rule.priors is not None
        return densities.with_scores(densities.scores + decisions.log(self.rule.priors)[:, None])

    def with_gaps(self, patterns: Sequence[Mask]) -> list[HeldOutScores | None]:
        """Return the scores that the rows get without each pattern's columns, (n_features,)."""
        if self.closed_form is not None and self.rule.normal_laws is not None:
            left_out = [self._left_out_on(~missing) for missing in patterns]
            if all(scores is not None for scores in left_out):
                return left_out
        return self._refitted(patterns)

    @property
    def _steps_have_seen_the_classes(self) -> bool:
        """Whether densities from after the steps would not describe the model on new rows.

        Columns that were chosen on all the rows flatter it, and resampling makes another rule.
        """
        return any(step.reduces or step.balances_classes for step in self.requested_steps)

    @lazy
    def _cv(self) -> InnerCV:
        """The sample of the rows, with its folds."""
        most_rows = _MOST_REFITTED_CELLS // max(len(self.rows.schema.columns), 1)
        most_rows = min(max(most_rows, MOST_ROWS), _MOST_REFITTED_ROWS)
        return InnerCV.of(self.rows, np.ones(self.rule.n_classes), most_rows)

    @lazy
    def _scored(self) -> Mask:
        """Which rows of the sample are scored: all, unless they or the classes are very many."""
        n_rows = len(self._cv.batch)
        most_rows = min(2 * MOST_ROWS, MOST_SCORES // self.rule.n_classes)
        return drawn(np.arange(n_rows), most_rows / n_rows, 0)

    def _held_out(self, scores: Floats) -> HeldOutScores:
        batch = self._cv.batch
        rows = self._scored
        return HeldOutScores(
            scores, batch.codes[rows], batch.frequencies[rows], self._cv.units[rows]
        )

    def _left_out_on(self, columns: Mask) -> HeldOutScores | None:
        """Return the leave-one-out scores of the same normal rule on just these columns."""
        method = self.recipe.method
        try:
            rule = method.restore(
                self.rule.moments.select(np.flatnonzero(columns)), self.rule.state
            )
        except DiscrimError:
            return None
        return self._left_out(method.closed_form(rule), self._cv.batch.X[:, columns])

    def _left_out(self, rule: Rule | None, X: Floats) -> HeldOutScores | None:
        """Return the scores by the closed form, or None if it is not exact for these rows."""
        if rule is None or self._cv.batch.groups is not None:
            return None
        codes = self._cv.batch.codes[self._scored]
        weights = self._cv.batch.frequencies[self._scored]
        if not self.rows.whole_rows:
            weights = np.minimum(weights, 1.0)
        distances = rule.over_rows(X[self._scored], rule.block_distances, "F").T
        scores, unfitted, needs_refit = rule.without_row(distances, codes, weights)
        if needs_refit.any() or unfitted.any():
            return None
        return self._held_out(scores)

    def _refitted(self, patterns: Sequence[Mask | None]) -> list[HeldOutScores | None]:
        """Return the scores from the inner folds, for each pattern of gaps or, for None, as is.

        A fold that cannot be fitted is passed over.
        """
        cv = self._cv
        scored_rows = np.flatnonzero(self._scored)
        scores = np.full((len(patterns), self.rule.n_classes, len(scored_rows)), np.nan)
        for fold in np.unique(cv.folds[scored_rows]).tolist():
            in_fold = cv.folds[scored_rows] == fold
            X = cv.batch.X[scored_rows[in_fold]]
            try:
                model = self._fit_to(cv.batch.take(cv.folds != fold))
                for of_pattern, missing in zip(scores, patterns, strict=True):
                    with_gaps = X if missing is None else np.where(missing, np.nan, X)
                    of_pattern[:, in_fold] = model.scores(with_gaps)
            except DiscrimError:
                continue

        held_out: list[HeldOutScores | None] = []
        for of_pattern in scores:
            known = np.isfinite(of_pattern.max(axis=0))
            all_rows = self._held_out(of_pattern)
            held_out.append(all_rows.take(known) if known.any() else None)
        return held_out

    def _fit_to(self, batch: Batch) -> _Scoring:
        rows = self.rows.with_batch(replace(batch, index=None))
        return self.fit(self.recipe, TrainingData(rows, self.recipe.method.per_class_covariance))
