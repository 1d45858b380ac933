"""The columns `confidence` and `plausible`: what each row's answer says of its own worth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.gap_patterns import GapPattern, pattern_indices
from discrim.analysis.name_lists import CLASS_LIST
from discrim.core.arrays import Floats, Ints, Mask, distinct_rows
from discrim.data.cases import Cases
from discrim.model.model import Model

# In place of the index of a row's pattern of gaps.
_UNVALIDATED = -1
_WHOLE = -2


@dataclass(frozen=True)
class Answers:
    """A model's calibration, with those for the patterns of gaps that its analysis validated."""

    model: Model
    gap_patterns: Sequence[GapPattern] = ()

    def columns(
        self, patterns: Ints, scores: Floats, predicted: Ints, decided: Mask
    ) -> list[pl.Series]:
        """Return `confidence` and `plausible`, which are null where no held-out rows speak.

        `patterns` is from `patterns_of`, and `scores` has shape (n_classes, n_samples). A row with
        a `predicted` class that is not `decided` is shown no class, and so has no confidence in it.
        """
        confidence = np.full(len(predicted), np.nan)
        set_of_row = np.zeros(len(predicted), np.intp)
        set_texts: list[str | None] = [None]
        calibrations = {index: each.calibration for index, each in enumerate(self.gap_patterns)}
        if self.model.calibration is not None:
            calibrations[_WHOLE] = self.model.calibration
        for index, calibration in calibrations.items():
            rows = np.flatnonzero((patterns == index) & (predicted >= 0))
            if not len(rows):
                continue
            posteriors = calibration.posterior(scores.take(rows, axis=1))
            confidence[rows] = posteriors[predicted[rows], np.arange(len(rows))]
            sets, places = _distinct_sets(calibration.plausible(posteriors, predicted[rows]))
            set_of_row[rows] = len(set_texts) + places
            set_texts += [self._text_of(members) for members in sets]
        return [
            pl.Series("confidence", np.where(decided, confidence, np.nan), nan_to_null=True),
            pl.Series("plausible", set_texts, pl.String).gather(set_of_row),
        ]

    def patterns_of(self, cases: Cases, prepared: Floats) -> Ints:
        """Return, for each row, the index of its pattern of gaps, or that it has no validated one.

        `prepared` is the rows after the model's steps, which may have filled or made gaps.
        """
        patterns = np.full(len(cases), _WHOLE)
        if self.model.steps:
            patterns[np.isnan(prepared).any(axis=1)] = _UNVALIDATED
        rows = np.flatnonzero(cases.lacks_predictor)
        rows = rows[np.isnan(cases.X[rows][:, self.model.needed]).any(axis=1)]
        patterns[rows] = pattern_indices(cases.X[rows], self.gap_patterns)
        return patterns

    def unvalidated(self, patterns: Ints) -> Mask:
        """Return which rows would have a confidence but for their gaps, shape (n_samples,)."""
        return np.asarray((patterns == _UNVALIDATED) & (self.model.calibration is not None))

    def gap_accuracy(self, patterns: Ints) -> pl.Series:
        """Return the held-out accuracy on the variables of each row that has validated gaps."""
        accuracies = [pattern.accuracy for pattern in self.gap_patterns]
        places = np.where(patterns < 0, len(accuracies), patterns)
        return pl.Series("gap_accuracy", [*accuracies, None], pl.Float64).gather(places)

    def _text_of(self, members: Mask) -> str:
        classes = self.model.schema.classes
        return CLASS_LIST.join(classes[code] for code in np.flatnonzero(members).tolist())


def _distinct_sets(plausible: Mask) -> tuple[Mask, Ints]:
    """Return `distinct_rows` of sets that have shape (n_classes, n_samples).

    The sets of a few classes fit in an integer, and counting those is far quicker than sorting.
    """
    bits = np.packbits(plausible, axis=0)
    if len(bits) > 1:
        return distinct_rows(plausible.T)
    occurs = np.bincount(bits[0]) > 0
    distinct = np.flatnonzero(occurs).astype(np.uint8)[:, None]
    sets = np.unpackbits(distinct, axis=1, count=len(plausible)).astype(bool)
    return sets, (occurs.cumsum() - 1)[bits[0]]
