"""Rows with the scores and classes that a rule gave them, and the source of held-out ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch
from discrim.model.model import Model


@dataclass(frozen=True)
class Scored:
    """Labelled rows and what a rule made of them. Every array has the rows on its last axis.

    Attributes
    ----------
    positions : ndarray of shape (n_samples,)
        Each row's place among all the rows, from 0.
    codes : ndarray of shape (n_samples,)
        The true classes, as codes from 0.
    weights : ndarray of shape (n_samples,)
        The weights, which are ones for unweighted rows.
    groups : ndarray of shape (n_samples,)
        The group codes. Where there are no groups, each row is its own.
    folds : ndarray of shape (n_samples,)
        The fold whose model gave the scores, or 0 if one model gave them all.
    scores : ndarray of shape (n_classes, n_samples)
        The rule's scores, which are higher for a likelier or nearer class.
    predicted : ndarray of shape (n_samples,)
        The predicted classes, as codes.
    unfitted : ndarray of shape (n_samples,)
        True where the row's class could not be fitted without it. Such a row counts as an error.
    """

    positions: Ints
    codes: Ints
    weights: Floats
    groups: Ints
    folds: Ints
    scores: Floats
    predicted: Ints
    unfitted: Mask

    @staticmethod
    def of(batch: Batch, scores: Floats, predicted: Ints, unfitted: Mask, fold: int = 0) -> Scored:
        """Return the batch's rows with these results. A row of weight 0 is never unfitted."""
        positions = batch.positions
        if batch.weights is not None:
            unfitted = unfitted & (batch.weights > 0)
        return Scored(
            positions=positions,
            codes=batch.codes,
            weights=batch.frequencies,
            groups=positions if batch.groups is None else batch.groups,
            folds=np.full(len(batch), fold),
            scores=scores,
            predicted=predicted,
            unfitted=unfitted,
        )

    @staticmethod
    def by_model(model: Model, batch: Batch, fold: int = 0) -> Scored:
        """Return the batch's rows as the model scores and classifies them."""
        scores = model.scores(batch.X)
        predicted = model.rule.decide(scores)
        unfitted = ~model.rule.moments.present[batch.codes]
        return Scored.of(batch, scores, predicted, unfitted, fold)

    @staticmethod
    def joined(parts: Sequence[Scored]) -> Scored:
        """Return the rows of all the parts, one part after another."""
        if len(parts) == 1:
            return parts[0]
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return Scored(*(np.concatenate(arrays, axis=-1) for arrays in by_field))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | Mask | slice) -> Scored:
        """Return some of the rows: as views for a slice, and otherwise as copies."""
        arrays = vars(self).values()
        if isinstance(rows, slice):
            return Scored(*(array[..., rows] for array in arrays))
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Scored(*(array.take(indices, axis=-1) for array in arrays))

    def in_row_order(self) -> Scored:
        """Return the rows sorted by their positions."""
        return self.take(np.argsort(self.positions, kind="stable"))


class Validator:
    """A source of held-out scores, batch by batch. `Validatable.validate` supplies one."""

    # Whether `scored` may raise `NeedsRefit`, on a row that a closed form cannot take out.
    may_refit = False

    def scored(self, batch: Batch, repeat: int) -> Scored:
        """Return those of the batch's rows that this repeat holds out, scored and in row order."""
        raise NotImplementedError

    def scored_among(self, batch: Batch, repeat: int, wanted: Mask) -> Scored:
        """Return `scored` for just the `wanted` rows of the batch, a mask of shape (n_samples,)."""
        scored = self.scored(batch, repeat)
        return scored.take(np.isin(scored.positions, batch.positions[wanted]))
