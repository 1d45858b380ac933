"""What is kept of scored rows: exact counts, and a bounded sample for ROC and calibration.

Tallies of separate batches merge, so metrics take one pass over any number of rows.
`assessment.Evaluator` sets the tallying up and turns the tallies into metrics.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask, summed_by_key
from discrim.core.decisions import posterior
from discrim.core.sampling import class_chances, drawn
from discrim.validation.scored import Scored

# The size of the sample trades the precision of ROC against memory and the time to sort it. All
# these limits are judgements.
_MOST_SAMPLED_ROWS = 100_000
_MOST_SAMPLED_SCORES = 1_000_000  # Rows × classes × repeats.
# Many classes or repeats never cut the sample below these sizes, in all and for each class.
_LEAST_SAMPLED_ROWS = 2000
_LEAST_ROWS_PER_CLASS = 5
# Each row has a score for every class, so memory then grows as the square of the classes.
_VERY_MANY_CLASSES = 1000
_LEAST_ROWS_PER_CLASS_IF_VERY_MANY = 3


@dataclass(frozen=True)
class Tally:
    """The sums over some scored rows, and a sample of those rows.

    Attributes
    ----------
    cells : tuple of ndarrays, of shapes (n_cells,) and (2, n_cells)
        The confusion matrix of each group, kept sparse since groups and classes may both be
        thousands. A cell's key is (group × n_classes + true class) × n_classes + predicted class,
        with group 0 if there are no groups. Under the keys are two sums: of the rows' weights, and
        of each weight times that of the observation which the row belongs to.
    unfitted : float
        The weight of the rows whose class could not be fitted without them.
    undecided : ndarray of shape (2,)
        The weight of the undecided rows whose best class was wrong, and of those where it was
        right.
    samples : sequence of Scored
        The sampled rows, in one part for each batch.
    """

    cells: tuple[Ints, Floats]
    unfitted: float
    undecided: Floats
    samples: Sequence[Scored]

    def merge(self, other: Tally) -> Tally:
        """Return the tally of the rows of both."""
        keys, sums = self.cells
        other_keys, other_sums = other.cells
        return Tally(
            cells=summed_by_key(np.concatenate([keys, other_keys]), np.hstack([sums, other_sums])),
            unfitted=self.unfitted + other.unfitted,
            undecided=self.undecided + other.undecided,
            samples=[*self.samples, *other.samples],
        )

    @property
    def sampled_rows(self) -> int:
        """The number of rows in the sample."""
        return sum(map(len, self.samples))


def merge_all(first: Sequence[Tally], second: Sequence[Tally]) -> list[Tally]:
    """Return the tallies of two batches merged pair by pair, such as one pair for each repeat."""
    return list(map(Tally.merge, first, second))


@dataclass(frozen=True, kw_only=True)
class Tallier:
    """How scored rows are counted and sampled. Whatever reads a tally needs these settings too.

    Attributes
    ----------
    keep_probabilities : ndarray of shape (n_classes,)
        The probability that a row of each class is kept in the sample.
    seed : int
        The seed of that draw.
    min_posterior : float or None
        A row whose greatest posterior is below this is undecided.
    grouped : bool
        Whether the independent observations are groups of rows.
    whole_rows : bool
        Whether a row is one observation whatever its weight. Otherwise its weight counts them.
    """

    keep_probabilities: Floats
    seed: int
    min_posterior: float | None
    grouped: bool
    whole_rows: bool

    @property
    def sampled(self) -> bool:
        """Whether the sample leaves rows out."""
        return bool((self.keep_probabilities < 1).any())

    def tally(self, scored: Scored) -> Tally:
        """Return the tally of these rows."""
        is_drawn = drawn(scored.positions, self.keep_probabilities[scored.codes], self.seed)
        return Tally(
            cells=self._cells(scored),
            unfitted=float(scored.weights[scored.unfitted].sum()),
            undecided=self._undecided(scored),
            samples=[scored.take((scored.weights > 0) & is_drawn)],
        )

    def _cells(self, scored: Scored) -> tuple[Ints, Floats]:
        """Return the sparse confusion matrices that `Tally.cells` describes."""
        n_classes = len(self.keep_probabilities)
        keys = scored.codes.astype(np.intp) * n_classes + scored.predicted
        if self.grouped:
            keys += scored.groups * n_classes**2
        weights = scored.weights
        # A whole row is an observation of its own weight. A counted one has weight 1.
        times_observation_weight = weights**2 if self.whole_rows else weights
        return summed_by_key(keys, np.array([weights, times_observation_weight]))

    def _undecided(self, scored: Scored) -> Floats:
        """Return the weights of the undecided rows that were wrong and right, shape (2,)."""
        undecided = np.zeros(2)
        if self.min_posterior is not None:
            doubtful = is_doubtful(scored.scores, self.min_posterior)
            right = scored.codes == scored.predicted
            undecided += np.bincount(right, scored.weights * doubtful, 2)
        return undecided


def sampling_chances(class_sizes: Ints, repeats: int) -> Floats:
    """Return the chance of keeping a row of each class that bounds the sample, shape (n_classes,).

    Small classes keep all their rows.
    """
    n_classes = len(class_sizes)
    affordable = min(_MOST_SAMPLED_ROWS, _MOST_SAMPLED_SCORES // (n_classes * repeats))
    if n_classes <= _VERY_MANY_CLASSES:
        needed = _LEAST_ROWS_PER_CLASS * n_classes
    else:
        needed = _LEAST_ROWS_PER_CLASS_IF_VERY_MANY * n_classes
    return class_chances(class_sizes, max(affordable, needed, _LEAST_SAMPLED_ROWS))


def is_doubtful(scores: Floats, min_posterior: float) -> Mask:
    """Return which rows have no posterior as great as `min_posterior`, shape (n_samples,).

    `scores` has shape (n_classes, n_samples).
    """
    return np.asarray(posterior(scores).max(axis=0) < min_posterior)
