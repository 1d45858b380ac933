"""Leave-one-out in closed form: a rank-one update takes each row out of the fit.

The update itself is the rule's `without_row`. This module runs it over batches, and deals with the
two kinds of row for which it gives no score. An *unfitted* row's class cannot be fitted without it.
A *delicate* row holds so much of the variance in some direction that the update would lose its
digits, so the model is really refitted without it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.folds import Fold, over_folds
from discrim.core.host import to_host
from discrim.core.rows import Batch, Rows
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.rules.on_device import rule_for
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.scored import Scored, Validator

# A thread's task updates at least so many scores, so that its overhead is small beside its work.
_SCORES_PER_TASK = 1 << 16


class NeedsRefit(Exception):
    """Scoring met a delicate row. Score again with the result of `LeaveOneOut.with_refits`."""


class _Update(NamedTuple):
    """What the closed form gives for a batch."""

    scores: Floats  # (n_classes, n_samples)
    unfitted: Mask  # (n_samples,)
    delicate: Mask  # (n_samples,)


@dataclass(frozen=True)
class LeaveOneOut(Validator):
    """Scores each row as the rule would if it had been fitted without that row.

    Attributes
    ----------
    rule : Rule
        A model's `closed_form`, fitted to all the rows.
    whole_rows : bool
        Whether a row leaves with all its weight. Otherwise its weight is a count, and one of the
        cases that it counts leaves.
    refits : mapping
        For each delicate row, by position: its scores from a refit, shape (n_classes,), or None if
        that refit was refused.
    """

    may_refit = True

    rule: Rule
    whole_rows: bool
    refits: Mapping[int, Floats | None] = field(default_factory=dict)

    def scored(self, batch: Batch, repeat: int = 0) -> Scored:
        """Return all the batch's rows, scored. Raise `NeedsRefit` if one lacks its refit."""
        scores, unfitted, delicate = self._update(batch)
        for row, position in zip(
            np.flatnonzero(delicate), batch.positions[delicate].tolist(), strict=True
        ):
            if position not in self.refits:
                raise NeedsRefit
            refitted_scores = self.refits[position]
            if refitted_scores is None:
                unfitted[row] = True
            else:
                scores[:, row] = refitted_scores
        if unfitted.any():
            _rule_out_own_class(scores, batch.codes, unfitted)
        return Scored.of(batch, scores, self.rule.decide(scores), unfitted)

    def scored_among(self, batch: Batch, repeat: int, wanted: Mask) -> Scored:
        return self.scored(batch.take(wanted))

    def scores_and_distances(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the leave-one-out scores and squared distances, each (n_classes, n_samples).

        Both are NaN for a row that is unfitted or delicate.
        """
        scores, unfitted, delicate = self._update(batch)
        normal_laws = self.rule.normal_laws
        assert normal_laws is not None
        _, biases = normal_laws
        # Without priors, a score is its bias less half the distance, and no log-determinant moves.
        without_priors = replace(self, rule=replace(self.rule, priors=None))
        with np.errstate(invalid="ignore"):
            distances = 2 * (biases[:, None] - without_priors._update(batch).scores)
        unknown = unfitted | delicate
        scores[:, unknown] = np.nan
        distances[:, unknown] = np.nan
        return scores, distances

    def with_refits(self, recipe: Recipe, rows: Rows) -> LeaveOneOut:
        """Fit `recipe` without each delicate row, and return a copy that can score every row."""
        delicate = rows.where(lambda batch: self._update(batch).delicate).concatenate()

        def score_by_refit(fold: Fold) -> Floats | None:
            row = int(fold.holds_out(delicate).argmax())
            others = fold.training_rows(rows, copy=False)
            try:
                model = Model.fit(recipe, TrainingData(others, recipe.method.per_class_covariance))
                return model.scores(delicate.X[row : row + 1])[:, 0]
            except DiscrimError:
                return None

        positions = delicate.positions.tolist()
        scores = over_folds(score_by_refit, _one_fold_per_row, positions)
        return replace(self, refits=dict(zip(positions, scores, strict=True)))

    def _update(self, batch: Batch) -> _Update:
        """Return the closed form's results for the batch, computed in blocks of rows."""
        rule = self.rule
        scores = np.empty((rule.n_classes, len(batch)))
        unfitted = np.empty(len(batch), bool)
        delicate = np.empty(len(batch), bool)
        removed_weights = batch.frequencies
        if not self.whole_rows:
            removed_weights = np.minimum(removed_weights, 1.0)
        # For rows on a device, the distances are computed there and the update is made here.
        device_rule = rule_for(rule, batch.X)
        on_host = device_rule is rule

        def update_block(block: slice) -> None:
            X = batch.X[block]
            if on_host:
                distances = rule.over_rows(X, rule.block_distances, "F").T
            else:
                distances = to_host(device_rule.distances(X)).T.copy()
            scores[:, block], unfitted[block], delicate[block] = rule.without_row(
                distances, batch.codes[block], removed_weights[block]
            )

        block_size = max(rule.block_size, _SCORES_PER_TASK // rule.n_classes)
        threads.parallel_map(update_block, spans(0, len(batch), block_size), on_host)
        return _Update(scores, unfitted, delicate)


def _one_fold_per_row(batch: Batch) -> Ints:
    return batch.positions


def _rule_out_own_class(scores: Floats, codes: Ints, unfitted: Mask) -> None:
    """Give each unfitted row a score of −inf for its own class, in place."""
    scores[codes[unfitted], unfitted] = -np.inf
    # The other classes may all have a prior of zero. They then tie, so that no posterior is NaN.
    stranded = np.isneginf(scores).all(axis=0)
    is_own_class = np.arange(len(scores))[:, None] == codes[stranded]
    scores[:, stranded] = np.where(is_own_class, -np.inf, 0.0)
