"""Leave-one-out in closed form: a rank-one update takes each row out of the fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked
from discrim.core.arrays import Floats, Mask, spans
from discrim.core.kernels.device import to_host
from discrim.core.rows import Batch, Rows
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.rules.on_device import rule_for
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.scored import Scored, Validator


class NeedsRefit(Exception):
    """Scoring met a row that `with_refits` must deal with first."""


@dataclass(frozen=True)
class LeaveOneOut(Validator):
    may_refit = True

    rule: Rule
    whole_rows: bool  # Whether a row leaves with all its weight, or one of its count does.
    refits: Mapping[int, Floats | None] = field(default_factory=dict)  # None: it was refused.

    def scored(self, batch: Batch, repeat: int = 0) -> Scored:
        scores, unfitted, delicate = self._update(batch)
        for row, position in zip(
            np.flatnonzero(delicate), batch.positions[delicate].tolist(), strict=True
        ):
            if position not in self.refits:
                raise NeedsRefit
            if (refit := self.refits[position]) is None:
                unfitted[row] = True
            else:
                scores[:, row] = refit
        scores[batch.codes[unfitted], unfitted] = -np.inf
        if unfitted.any():  # The other classes may all have a prior of zero.
            stranded = np.isneginf(scores).all(axis=0)
            scores[:, stranded] = np.where(
                np.arange(len(scores))[:, None] == batch.codes[stranded], -np.inf, 0.0
            )
        return Scored.of(batch, scores, self.rule.decide(scores), unfitted)

    def measured(self, batch: Batch) -> tuple[Floats, Floats]:
        """Scores and squared distances, with NaN for a row that the update cannot take out."""
        scores, unfitted, delicate = self._update(batch)
        # Without priors, a score is its bias less half the distance, and no log-determinant moves.
        plain, laws = replace(self, rule=replace(self.rule, priors=None)), self.rule.normal_laws
        assert laws is not None
        with np.errstate(invalid="ignore"):
            distances = 2 * (laws[1][:, None] - plain._update(batch)[0])
        scores[:, unfitted | delicate] = distances[:, unfitted | delicate] = np.nan
        return scores, distances

    def with_refits(self, recipe: Recipe, rows: Rows) -> LeaveOneOut:
        delicate = rows.where(lambda batch: self._update(batch)[2]).concatenate()
        refits: dict[int, Floats | None] = {}
        for row, position in enumerate(tracked(delicate.positions.tolist(), len(delicate))):
            try:
                others = rows.where(lambda batch, left=position: batch.positions != left)  # type: ignore[misc]
                model = Model.fit(recipe, TrainingData(others, recipe.method.per_class_covariance))
                refits[position] = model.scores(delicate.X[row : row + 1])[:, 0]
            except DiscrimError:
                refits[position] = None
        return replace(self, refits=refits)

    def _update(self, batch: Batch) -> tuple[Floats, Mask, Mask]:
        """Scores, the rows whose class is lost with them, and the rows that need a refit."""
        scores = np.empty((self.rule.n_classes, len(batch)))
        unfitted, delicate = np.empty((2, len(batch)), bool)
        weights, size = batch.frequencies, self.rule.block_size
        weights = weights if self.whole_rows else np.minimum(weights, 1.0)

        rule = rule_for(self.rule, batch.X)

        def fill(stretch: slice) -> None:
            X, codes = batch.X[stretch], batch.codes[stretch]
            distances = (
                rule.over_rows(X, rule.block_distances, "F").T
                if rule is self.rule
                else to_host(rule.distances(X)).T.copy()
            )
            scores[:, stretch], unfitted[stretch], delicate[stretch] = self.rule.without_row(
                distances, codes, weights[stretch]
            )

        threads.parallel_map(
            fill,
            spans(0, len(batch), max(size, (1 << 16) // self.rule.n_classes)),
            rule is self.rule,
        )
        return scores, unfitted, delicate
