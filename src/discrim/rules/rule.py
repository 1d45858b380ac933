"""The base class of fitted rules, and the optional abilities that a rule may have.

A rule works on blocks of rows. A block has shape (n_samples, n_features) and is float64. The
`block_` methods return arrays with the rows last, shape (n_classes, n_samples), because sums over
the classes are then fast. The other methods cut any number of rows into blocks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from discrim.base.lazy import lazy
from discrim.base.messages import Message
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Labels, Mask, ScalarT
from discrim.core.canonical import Axes
from discrim.core.formula import Formula
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.kernels.scoring import finite, over_blocks
from discrim.core.moments import Moments
from discrim.core.whitening import Metric
from discrim.rules.two_classes import TheoreticalErrors

# The cells of a block and its temporary arrays: 4 MB, which stays in a core's cache.
_BLOCK_CELLS = 1 << 19


def cached_block_size(moments: Moments) -> int:
    """Return how many rows stay in the cache, with a few arrays of their scores."""
    return max(_BLOCK_CELLS // (moments.width + 3 * len(moments.counts)), 16)


@dataclass(frozen=True, kw_only=True)
class State:
    """What a fit learned beyond the moments. Its fields are saved in the model file.

    A method that learns more than these two amounts declares a subclass.
    """

    pooling: float | None = None  # None if the method has no such amount.
    shrinkage: float | None = None

    @property
    def regularized(self) -> bool:
        """True if the rule's covariances are not the plain sample covariances."""
        return bool(self.pooling or self.shrinkage)

    @property
    def held_rows(self) -> int:
        """The number of training rows that a model file would give away."""
        return 0

    def sentences(self) -> list[Message]:
        """Return the sentences on these values for the report's method paragraph."""
        return sentences_stating(pooling=self.pooling, shrinkage=self.shrinkage)


def sentences_stating(**values: float | None) -> list[Message]:
    """Return the catalog's sentence `paper_<name>` for each value that is not zero or None."""
    return [
        Message(f"report.paper_{name}", {"value": value}) for name, value in values.items() if value
    ]


@dataclass(frozen=True)
class Outliers:
    """The training rows that a robust fit left out. Each array has shape (n_outliers,)."""

    positions: Ints  # Among the training rows.
    codes: Ints  # The rows' classes.
    ratios: Floats  # Each row's robust distance, divided by the limit.
    columns: Ints  # The column in which each row lies farthest from its class.

    def take(self, rows: Ints | Mask) -> Outliers:
        return Outliers(
            self.positions[rows], self.codes[rows], self.ratios[rows], self.columns[rows]
        )


@dataclass(frozen=True)
class Polynomial:
    """Classification functions: class j scores x'squares[j]x + slopes[j]'x + constants[j]."""

    squares: Floats | None  # (n_classes, n_features, n_features); None for a linear rule.
    slopes: Floats  # (n_classes, n_features)
    constants: Floats  # (n_classes,)


class LeftOutScores(NamedTuple):
    """Each row's scores from the rule that was fitted without it."""

    scores: Floats  # (n_classes, n_samples)
    unfitted: Mask  # (n_samples,): the row's class cannot be fitted without it.
    needs_refit: Mask  # (n_samples,): the closed form would lose its digits for this row.


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """A fitted rule, which gives each row a score for each class.

    A score is a log posterior or, for a rule without posteriors, minus half a squared distance.
    Either may be off by a term that a row's classes share. A subclass need only define
    `block_scores`.

    Attributes
    ----------
    moments : Moments
        Those of the rows that the rule was fitted to.
    priors : array of shape (n_classes,), or None
        None for a rule that has no posteriors.
    costs : array of shape (n_classes, n_classes), or None
        Indexed as [true, predicted].
    notices : sequence of Message
        What the fit left out or changed.
    state : State
        What the method needs, with the moments, to build this rule again.
    axes : Axes or None
        The discriminant axes, for a rule that classifies on them.
    tie : float
        Scores that differ by less than this are equal, and the first class wins.
    outliers : Outliers or None
        The rows that were left out, if the fit was robust.
    held_out_densities : HeldOutScores or None
        The log densities of training rows when held out, if the fit worked them out anyway. They
        spare a calibration its refits. A model file does not keep them.
    """

    moments: Moments
    priors: Floats | None = None
    costs: Floats | None = None
    notices: Sequence[Message] = ()
    state: State = State()
    axes: Axes | None = None
    tie: float = decisions.TIE
    outliers: Outliers | None = None
    held_out_densities: HeldOutScores | None = None

    @abstractmethod
    def block_scores(self, block: Floats) -> Floats:
        """Return the scores, shape (n_classes, n_samples).

        Pass an intermediate result through `finite`, which is how a missing value is found. A
        class without training rows scores −∞.
        """

    def block_distances(self, block: Floats) -> Floats:
        """Return the squared distances to the classes, shape (n_classes, n_samples)."""
        return -2 * self.block_scores(block)

    def block_posterior(self, block: Floats) -> Floats:
        """Return the posterior probabilities, shape (n_classes, n_samples)."""
        return decisions.posterior(self.block_scores(block))

    def block_classes(self, block: Floats) -> Ints:
        """Return the predicted class codes, shape (n_samples,)."""
        return self.decide(self.block_scores(block))

    @property
    def probabilistic(self) -> bool:
        """True if the scores are log posteriors."""
        return self.priors is not None

    @property
    def n_classes(self) -> int:
        return len(self.moments.counts)

    @lazy
    def block_size(self) -> int:
        """The number of rows in a block."""
        return cached_block_size(self.moments)

    def scores(self, X: Floats) -> Floats:
        """Return the scores, shape (n_classes, n_samples), as `core.decisions` takes them."""
        return self.over_rows(X, self.block_scores, "F").T

    def distances(self, X: Floats) -> Floats:
        """Return the squared distances, shape (n_samples, n_classes)."""
        return self.over_rows(X, self.block_distances)

    def posterior(self, X: Floats) -> Floats:
        """Return the posterior probabilities, shape (n_samples, n_classes)."""
        return self.over_rows(X, self.block_posterior)

    def log_posterior(self, X: Floats) -> Floats:
        """Return the logarithms of the posteriors, shape (n_samples, n_classes)."""
        return self.over_rows(X, lambda block: decisions.log_posterior(self.block_scores(block)))

    def decision(self, X: Floats) -> Floats:
        """Return what `predict` maximizes, shape (n_samples, n_classes).

        For two classes, return the second's lead over the first, shape (n_samples,).
        """

        def of_block(block: Floats) -> Floats:
            merits = decisions.merits(self.block_scores(block), self.costs)
            return merits[1] - merits[0] if len(merits) == 2 else merits

        return self.over_rows(X, of_block)

    def textbook_function(self, X: Floats) -> Floats:
        """Return the textbooks' W(x) for two classes, shape (n_samples,)."""
        return self.over_rows(X, self.block_textbook_function)

    def generalized_distances(self, X: Floats) -> Floats | None:
        """Return the squared distances less twice `score_bias`, or None if the rule has none."""
        if self.score_bias is None:
            return None
        return np.asarray(self.distances(X) - 2 * self.score_bias)

    def decide(self, scores: Floats) -> Ints:
        """Return the class codes, shape (n_samples,), for scores (n_classes, n_samples)."""
        return decisions.first_best(decisions.merits(scores, self.costs), self.tie)

    def decide_formula(self, scores: Formula, posteriors: Formula) -> Formula:
        """Return `decide` as a formula. The scores' `posteriors` are read only under costs."""
        merits = scores
        if self.costs is not None:
            expected_costs = posteriors @ (self.costs / np.abs(self.costs).max())
            merits = expected_costs.floored_log() * -1
        return merits.first_best(self.tie)

    def predict(self, X: Floats, labels: Labels) -> Labels:
        """Return each row's class, taken from `labels`, shape (n_samples,)."""
        return self.over_rows(X, lambda block: labels.take(self.block_classes(block)))

    def project(self, X: Floats, axes: Axes) -> Floats:
        """Return the rows' scores on the axes, shape (n_samples, n_axes)."""
        return self.over_rows(X, lambda block: finite(axes.scores(self.block_features(block))).T)

    def over_rows(
        self, X: Floats, work: Callable[[Floats], NDArray[ScalarT]], order: Literal["C", "F"] = "C"
    ) -> NDArray[ScalarT]:
        """Return `work` for all the blocks of X, joined, with the rows first.

        `work` returns its result with the rows last. The blocks run on all cores.
        """
        if not len(X):  # One row shows the result's shape, so that no rule need handle none.
            return self.over_rows(self.moments.centre[None], work, order)[:0]
        return over_blocks(X, work, self.block_size, self.moments.schema.columns, order)

    # Optional abilities. Each default is the plain case, or None for "this rule has none".
    # The caller then takes a slower way, leaves a table out, or refuses.

    @property
    def members(self) -> Sequence[Rule]:
        """The rules that this one averages. A single rule is its own only member."""
        return (self,)

    @property
    def has_feature_space(self) -> bool:
        """True if the axes run through `block_features`, and so have no coefficients to show."""
        return False

    def block_features(self, block: Floats) -> Floats:
        """Return what the axes apply to, with the rows first. By default, the columns."""
        return block

    @property
    def score_bias(self) -> Floats | None:
        """The bias of each class, shape (n_classes,), if a score is bias − d²/2."""
        return None

    @property
    def normal_laws(self) -> tuple[Sequence[Metric], Floats] | None:
        """The metrics and the biases, if the classes are normal laws on all the columns.

        A row with missing values is then classified exactly, from the values that it has.
        """
        return None

    def in_plane(self, plane: Moments) -> Rule | None:
        """Return the like rule for the moments of two scores, whose regions a chart can draw."""
        return None

    def without_row(self, distances: Floats, codes: Ints, weights: Floats) -> LeftOutScores:
        """Return the leave-one-out scores of training rows, from their distances to the classes.

        `distances` has shape (n_classes, n_samples), and is overwritten. `weights` is how much of
        each row is taken out. This is called only on a rule that `Method.closed_form` returned.
        """
        raise NotImplementedError

    @property
    def class_metrics(self) -> Sequence[Metric] | None:
        """The metric of each class that has rows, if each has its own on all the columns."""
        return None

    def scores_at(self, distances: Floats) -> Floats | None:
        """Return the scores, if they follow from the distances with no loss of digits."""
        return None

    @property
    def degree(self) -> int | None:
        """The degree of `polynomial`, without the cost of forming it."""
        return None

    def polynomial(self, origin: Floats | None = None) -> Polynomial | None:
        """Return the classification functions of the columns, measured from `origin` if given."""
        return None

    def block_textbook_function(self, block: Floats) -> Floats:
        """Return W(x), shape (n_samples,). It is called only for two classes and a `degree`."""
        raise NotImplementedError

    def formula(self, x: Formula) -> Formula | None:
        """Return the scores of the rows `x` as a formula, for export and for devices."""
        return None

    def distance_formula(self, x: Formula) -> Formula:
        """Return the squared distances as a formula. It is called only if there is a `formula`."""
        scores = self.formula(x)
        assert scores is not None
        return scores * -2

    @property
    def prior_axes(self) -> Axes | None:
        """The canonical axes that weight the classes by their priors, as in MASS."""
        return None

    def threshold_on(self, axes: Axes) -> float | None:
        """Return the score on a single axis at which a two-class rule changes its answer."""
        return None

    def theoretical_errors(self) -> TheoreticalErrors | None:
        """Return the error rates of two normal classes with one covariance."""
        return None
