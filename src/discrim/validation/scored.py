"""Rows with the scores and classes that a rule gave them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch
from discrim.model.model import Model


@dataclass(frozen=True)
class Scored:
    """Every array has the rows on its last axis."""

    positions: Ints
    codes: Ints
    weights: Floats
    groups: Ints
    folds: Ints
    scores: Floats  # (classes, rows)
    predicted: Ints
    unfitted: Mask  # The row's class could not be fitted without it, so it counts as an error.

    @staticmethod
    def of(batch: Batch, scores: Floats, predicted: Ints, unfitted: Mask, fold: int = 0) -> Scored:
        positions = batch.positions
        groups = positions if batch.groups is None else batch.groups
        folds = np.full(len(batch), fold)
        if batch.weights is not None:
            unfitted = unfitted & (batch.weights > 0)
        return Scored(
            positions, batch.codes, batch.frequencies, groups, folds, scores, predicted, unfitted
        )

    @staticmethod
    def by(model: Model, batch: Batch, fold: int = 0) -> Scored:
        scores, rule = model.scores(batch.X), model.rule
        return Scored.of(
            batch, scores, rule.decide(scores), ~rule.moments.present[batch.codes], fold
        )

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | Mask | slice) -> Scored:
        if isinstance(rows, slice):
            return Scored(*(values[..., rows] for values in vars(self).values()))
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Scored(*(values.take(chosen, axis=-1) for values in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence[Scored]) -> Scored:
        if len(parts) == 1:
            return parts[0]
        return Scored(
            *(
                np.concatenate([getattr(part, each.name) for part in parts], axis=-1)
                for each in fields(Scored)
            )
        )

    def in_row_order(self) -> Scored:
        return self.take(np.argsort(self.positions, kind="stable"))


class Validator:
    """Gives rows their held-out scores."""

    may_refit = False  # Whether scoring can find that it needs a refit first.

    def scored(self, batch: Batch, repeat: int) -> Scored:
        """Those of the batch's rows that this repeat holds out, in their order."""
        raise NotImplementedError
