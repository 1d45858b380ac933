"""What is kept of scored rows: exact counts, and a bounded sample for ROC and intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.core.arrays import Floats, Ints, summed_by_key
from discrim.core.decisions import posterior
from discrim.core.rows import Rows
from discrim.core.sampling import class_chances, drawn
from discrim.validation.scored import Scored

_MOST_SAMPLED_ROWS = 100_000
_MOST_SAMPLED_SCORES = 1_000_000


@dataclass(frozen=True)
class Tally:
    # Keys of (group, true class, predicted class); and under them the weights, and the weights
    # times that of the observation each belongs to. Sparse, since both may be thousands.
    cells: tuple[Ints, Floats]
    unfitted: float
    undecided: Floats  # The weight of the undecided rows that were wrong, and that were right.
    samples: Sequence[Scored]

    def merge(self, other: Tally) -> Tally:
        return Tally(
            summed_by_key(
                np.concatenate([self.cells[0], other.cells[0]]),
                np.hstack([self.cells[1], other.cells[1]]),
            ),
            self.unfitted + other.unfitted,
            self.undecided + other.undecided,
            [*self.samples, *other.samples],
        )

    @property
    def sampled_rows(self) -> int:
        return sum(map(len, self.samples))


@dataclass(frozen=True)
class Tallier:
    chances: Floats  # That a row of each class is kept in the sample.
    seed: int = 0
    min_posterior: float | None = None
    grouped: bool = False  # Whether the independent units are groups of rows,
    whole_rows: bool = False  # or else rows whatever their weight, or else counts.

    @staticmethod
    def sampling(
        sizes: Ints, repeats: int, seed: int, min_posterior: float | None = None
    ) -> Tallier:
        most = min(_MOST_SAMPLED_ROWS, _MOST_SAMPLED_SCORES // (len(sizes) * repeats))
        each = 5 if len(sizes) <= 1000 else 3  # Memory grows as the square of the classes.
        return Tallier(
            class_chances(sizes, max(most, each * len(sizes), 2000)), seed, min_posterior
        )

    def of(self, rows: Rows, grouped: bool) -> Tallier:
        return replace(self, grouped=grouped, whole_rows=rows.whole_rows)

    @property
    def sampled(self) -> bool:
        return bool((self.chances < 1).any())

    def __call__(self, scored: Scored) -> Tally:
        classes, weights = len(self.chances), scored.weights
        cells = scored.codes.astype(np.intp) * classes + scored.predicted
        cells += scored.groups * classes**2 if self.grouped else 0
        sums = summed_by_key(cells, np.array([weights, weights**2 if self.whole_rows else weights]))
        undecided = np.zeros(2)
        if self.min_posterior is not None:
            doubtful = is_doubtful(scored.scores, self.min_posterior)
            undecided += np.bincount(scored.codes == scored.predicted, weights * doubtful, 2)
        kept = (weights > 0) & drawn(scored.positions, self.chances[scored.codes], self.seed)
        return Tally(sums, float(weights[scored.unfitted].sum()), undecided, [scored.take(kept)])


def is_doubtful(scores: Floats, min_posterior: float) -> Floats:
    return np.asarray(posterior(scores).max(axis=0) < min_posterior)


def merge_all(first: Sequence[Tally], second: Sequence[Tally]) -> list[Tally]:
    return list(map(Tally.merge, first, second))
