"""What every fitted rule is, and the abilities that one may have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from discrim.base.lazy import lazy
from discrim.base.messages import Message
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Labels, Mask
from discrim.core.canonical import Axes
from discrim.core.formula import Formula
from discrim.core.kernels.scoring import finite, over_blocks
from discrim.core.moments import Moments
from discrim.core.whitening import Metric
from discrim.rules.two_classes import TheoreticalErrors
from discrim.tuning.outliers import Outliers

_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, kw_only=True)
class State:
    """What a fit chose or kept. With the moments and the options, it rebuilds the rule."""

    pooling: float | None = None  # None where the method has no such amount.
    shrinkage: float | None = None

    @property
    def regularized(self) -> bool:
        return bool(self.pooling or self.shrinkage)

    @property
    def held_rows(self) -> int:
        """How many training rows a model file would give away."""
        return 0

    def sentences(self) -> list[Message]:
        """For the report's method paragraph."""
        return stated(pooling=self.pooling, shrinkage=self.shrinkage)


def stated(**values: float | None) -> list[Message]:
    return [
        Message(f"report.paper_{name}", {"value": each}) for name, each in values.items() if each
    ]


@dataclass(frozen=True)
class Polynomial:
    """Class j scores x'A[j]x + b[j]'x + c[j]. A linear rule has no A."""

    squares: Floats | None
    slopes: Floats
    constants: Floats


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Gives each row a score for each class, on the scale of a log posterior or of −d²/2."""

    moments: Moments
    priors: Floats | None = None  # None for the rules that have no posteriors.
    costs: Floats | None = None
    notices: Sequence[Message] = ()
    state: State = State()
    axes: Axes | None = None  # For the rules that classify on discriminant axes.
    tie: float = decisions.TIE
    outliers: Outliers | None = None  # The training rows that a robust fit left out.

    def block_scores(self, block: Floats) -> Floats:
        """Scores, classes × rows, for a float64 block."""
        raise NotImplementedError

    def block_distances(self, block: Floats) -> Floats:
        return -2 * self.block_scores(block)

    def block_classes(self, block: Floats) -> Ints:
        return self.decide(self.block_scores(block))

    @property
    def probabilistic(self) -> bool:
        return self.priors is not None

    @property
    def n_classes(self) -> int:
        return len(self.moments.counts)

    @lazy
    def block_size(self) -> int:
        return max(_BLOCK_CELLS // (self.moments.width + 3 * self.n_classes), 16)

    def scores(self, X: Floats) -> Floats:
        """Classes × rows, as the functions in `decisions` take them."""
        return self.over_rows(X, self.block_scores, "F").T

    def distances(self, X: Floats) -> Floats:
        """Rows × classes, as are the posteriors."""
        return self.over_rows(X, self.block_distances)

    def posterior(self, X: Floats) -> Floats:
        return self.over_rows(X, lambda block: decisions.posterior(self.block_scores(block)))

    def log_posterior(self, X: Floats) -> Floats:
        return self.over_rows(X, lambda block: decisions.log_posterior(self.block_scores(block)))

    def decision(self, X: Floats) -> Floats:
        """What `predict` maximizes; for two classes, the second's lead."""

        def of_block(block: Floats) -> Floats:
            scores = decisions.merits(self.block_scores(block), self.costs)
            return scores[1] - scores[0] if len(scores) == 2 else scores

        return self.over_rows(X, of_block)

    def textbook_function(self, X: Floats) -> Floats:
        return self.over_rows(X, self.block_textbook_function)

    def decide(self, scores: Floats) -> Ints:
        return decisions.first_best(decisions.merits(scores, self.costs), self.tie)

    def predict(self, X: Floats, labels: Labels) -> Labels:
        return self.over_rows(X, lambda block: labels.take(self.block_classes(block)))

    def project(self, X: Floats, axes: Axes) -> Floats:
        """Scores on axes through the columns or, if it has one, through its feature space."""
        return self.over_rows(X, lambda block: finite(axes.scores(self.block_features(block))).T)

    def over_rows(
        self, X: Floats, work: Callable[[Floats], Floats], order: Literal["C", "F"] = "C"
    ) -> Floats:
        """Apply `work`, whose result has the rows on its last axis, and put the rows first."""
        return over_blocks(X, work, self.block_size, self.moments.schema.columns, order)

    # Abilities. Each is absent, or the plain case, until a rule says otherwise.

    @property
    def members(self) -> Sequence[Rule]:
        """The rules that a method built, of which this one consists."""
        return (self,)

    @property
    def has_feature_space(self) -> bool:
        """Whether its axes run through `block_features`, and so have no coefficients to show."""
        return False

    def block_features(self, block: Floats) -> Floats:
        return block

    @property
    def normal_laws(self) -> tuple[Sequence[Metric], Floats] | None:
        """The metrics and biases, if a score is bias − d²/2 in a covariance of all the columns."""
        return None

    def in_plane(self, plane: Moments) -> Rule | None:
        """The same kind of rule, with the same priors and costs, for the moments of two scores."""
        return None

    @property
    def closed_form(self) -> Rule | None:
        """A rule whose `without_row` gives this one's leave-one-out scores."""
        return None

    def without_row(
        self, distances: Floats, codes: Ints, weights: Floats
    ) -> tuple[Floats, Mask, Mask]:
        """Scores, the rows whose class is lost with them, and the rows that need a refit."""
        raise NotImplementedError

    @property
    def class_metrics(self) -> Sequence[Metric] | None:
        """Each class's own metric, if the rule's distances on the columns are in those."""
        return None

    def scores_at(self, distances: Floats) -> Floats | None:
        """The scores, if they follow from the rule's distances with no loss of digits."""
        return None

    def generalized_distances(self, X: Floats) -> Floats | None:
        """The squared distances less twice each class's bias."""
        return None

    def polynomial(self, origin: Floats | None = None) -> Polynomial | None:
        """The classification functions of the columns, measured from `origin` if given."""
        return None

    @property
    def degree(self) -> int | None:
        """That of `polynomial`, without the cost of forming it."""
        return None

    def block_textbook_function(self, block: Floats) -> Floats:
        """W(x), for a two-class rule that has a `degree`."""
        raise NotImplementedError

    def formula(self, x: Formula) -> Formula | None:
        """Its scores, rows × classes, for export."""
        return None

    def distance_formula(self, x: Formula) -> Formula:
        """Its distances, for a rule that has a `formula` and no posteriors."""
        raise NotImplementedError

    @property
    def prior_axes(self) -> Axes | None:
        """Canonical axes that weight the classes by their priors, as in MASS."""
        return None

    def threshold_on(self, axes: Axes) -> float | None:
        """The score on a single axis at which a two-class rule along it changes its answer."""
        return None

    def theoretical_errors(self) -> TheoreticalErrors | None:
        return None
