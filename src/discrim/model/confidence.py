"""What held-out rows say of single answers: each one's chance of being right, and its rivals.

The rivals make a conformal set (Sadinle, Lei and Wasserman, 2019): every class whose calibrated
posterior reaches a quantile of those that the held-out rows gave their true classes. The likeliest
class is always in the set, so only the rows for which that was wrong have a say in the quantile.
The held-out rows come from cross-validation, so none is set aside, and the coverage is approximate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula, where
from discrim.core.held_out_scores import HeldOutScores
from discrim.rules.tempering import Tempering

DEFAULT_COVERAGE = 0.95

# So many quantiles are kept, closest together at the low end, where a high coverage reads them.
_MOST_QUANTILES = 200
# Values that differ by this share are equal but for rounding, as posteriors at the floor are.
_ROUNDING = 1e-9

# Coverage is a mean over the rows, so an accurate rule could meet it while ruling out a class that
# has a chance of 40%. No class is ruled out whose chance is so many times the misses allowed: 25%
# at a coverage of 95%. The number is a judgement, which adds about 1% to the sets' mean size.
_MOST_TIMES_ALLOWED = 5

# An answer with this posterior reads as certain.
SURE = 0.99
# Posteriors are called too sure if their mean exceeds the share of right answers by so many
# standard errors and one row, and by an amount that could matter to a reader, which is a judgement.
_EXCESS_STANDARD_ERRORS = 2.0
_LEAST_EXCESS = 0.02


@dataclass(frozen=True)
class Misses:
    """The held-out rows whose likeliest class was wrong, as quantiles of their true one's chance.

    Attributes
    ----------
    posteriors : array of shape (n_quantiles,)
        In ascending order.
    shares : array of shape (n_quantiles,)
        Of all the held-out rows, the share that are such misses, from the first up to the next
        quantile.
    """

    posteriors: Floats
    shares: Floats

    @staticmethod
    def of(posteriors: Floats, codes: Ints, weights: Floats) -> Misses:
        """Return the misses among rows with these posteriors, of shape (n_classes, n_samples)."""
        missed = np.flatnonzero(decisions.first_best(posteriors) != codes)
        of_true_class = posteriors[codes[missed], missed]
        order = np.argsort(of_true_class, kind="stable")
        shares = weights[missed][order].cumsum() / weights.sum()
        if len(missed) <= _MOST_QUANTILES:
            return Misses(of_true_class[order], shares)
        # A run of misses is kept as its least posterior, which can only enlarge a set.
        ends = np.unique(np.geomspace(1, len(missed), _MOST_QUANTILES).round().astype(np.intp))
        starts = np.r_[0, ends[:-1]]
        return Misses(of_true_class[order][starts], shares[ends - 1])

    def threshold(self, coverage: float, observations: float) -> float:
        """Return the least posterior of a plausible class: 0 for all, or infinity for no rival.

        A new row may be the worst miss yet, so it counts as one among the `observations` + 1.
        """
        if observations < observations_needed(coverage):
            return 0.0
        share_to_spare = ((1 - coverage) * (observations + 1) - 1) / observations
        first_kept = int(np.searchsorted(self.shares, share_to_spare + _ROUNDING, side="right"))
        if first_kept == len(self.posteriors):
            return math.inf
        return float(self.posteriors[first_kept]) * (1 - _ROUNDING)


def observations_needed(coverage: float) -> int:
    """Return the fewest held-out observations that can rule out any class: 19, for 95%."""
    return math.ceil(coverage / (1 - coverage) * (1 - _ROUNDING))


@dataclass(frozen=True)
class Overconfidence:
    """How far a rule's posteriors overstated its held-out answers.

    It is about the answers with a posterior of `SURE` or more if `sure_only`, and otherwise all.
    """

    sure_only: bool
    claimed: float  # Their mean posterior.
    right: float  # The share of them that were right.

    @staticmethod
    def of(held_out: HeldOutScores) -> Overconfidence | None:
        """Return the finding, or None if the posteriors are not clearly too sure."""
        posteriors = decisions.posterior(held_out.scores)
        claims = posteriors.max(axis=0)
        is_right = decisions.first_best(posteriors) == held_out.codes
        counts = held_out.observations * held_out.shares
        for sure_only in (True, False):
            judged = counts * (claims >= SURE) if sure_only else counts
            total = judged.sum()
            excess = judged @ (claims - is_right)
            by_chance = _EXCESS_STANDARD_ERRORS * math.sqrt(judged @ (claims * (1 - claims))) + 1
            if excess > max(by_chance, _LEAST_EXCESS * total):
                claimed = float(judged @ claims / total)
                return Overconfidence(sure_only, claimed, float(judged @ is_right / total))
        return None

    def sentence(self) -> Message:
        """Return the caution that the posteriors are too sure."""
        code = "report.too_sure_of_certain" if self.sure_only else "report.too_sure"
        return Message(code, {"claimed": self.claimed, "right": self.right})


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The record that turns a model's scores into confidences and plausible sets. It holds no row.

    Attributes
    ----------
    tempering : Tempering
    applied : bool
        True if the model's own posteriors are the tempered ones, as `calibrate` asks.
    observations : float
        The number of independent held-out observations behind it.
    misses : Misses
    coverage : float
        The chance with which a set is to hold the true class.
    overconfidence : Overconfidence or None
        What it found, if the model's posteriors are too sure.
    """

    tempering: Tempering
    applied: bool
    observations: float
    misses: Misses
    coverage: float = DEFAULT_COVERAGE
    overconfidence: Overconfidence | None = None

    @staticmethod
    def fit(
        held_out: HeldOutScores, possible: Mask, are_posteriors: bool, applied: bool = False
    ) -> Calibration:
        """Return the calibration for held-out rows, whose classes are weighted by the priors."""
        tempering = Tempering.fit(held_out, possible, are_posteriors)
        posteriors = tempering.posterior(held_out.scores)
        shows_own_posteriors = are_posteriors and not applied
        return Calibration(
            tempering=tempering,
            applied=applied,
            observations=held_out.observations,
            misses=Misses.of(posteriors, held_out.codes, held_out.weights),
            overconfidence=Overconfidence.of(held_out) if shows_own_posteriors else None,
        )

    @property
    def has_enough_rows(self) -> bool:
        """False if the held-out rows are too few to rule out any class at its coverage."""
        return self.observations >= observations_needed(self.coverage)

    def notices(self) -> list[Message]:
        """Return a notice if the held-out rows are too few for the coverage."""
        if self.has_enough_rows:
            return []
        # The coverage that they allow, rounded down so that it can be typed in.
        possible = math.floor(100 * self.observations / (self.observations + 1)) / 100
        return [
            notice(
                "too_few_for_coverage",
                coverage=100 * self.coverage,
                needed=observations_needed(self.coverage),
                count=math.floor(self.observations),
                possible=possible,
            )
        ]

    def posterior(self, scores: Floats) -> Floats:
        """Return the calibrated posteriors for the model's scores, both (n_classes, n_samples)."""
        return decisions.posterior(scores) if self.applied else self.tempering.posterior(scores)

    def posterior_formula(self, scores: Formula) -> Formula:
        """Return `posterior` as a formula."""
        return scores.posterior() if self.applied else self.tempering.posterior_formula(scores)

    @property
    def _least_plausible(self) -> float:
        """The least calibrated posterior at which a class cannot be ruled out."""
        threshold = self.misses.threshold(self.coverage, self.observations)
        return min(threshold, _MOST_TIMES_ALLOWED * (1 - self.coverage))

    def plausible(self, posteriors: Floats, predicted: Ints) -> Mask:
        """Return the classes that cannot be ruled out, shaped like the calibrated `posteriors`.

        They include the likeliest class and the `predicted` one, which differ only under costs.
        """
        plausible = (posteriors >= self._least_plausible) & self.tempering.possible[:, None]
        rows = np.arange(len(predicted))
        plausible[decisions.first_best(posteriors), rows] = True
        plausible[predicted, rows] = True
        return np.asarray(plausible)

    def plausible_formula(self, posteriors: Formula, predicted: Formula) -> Formula:
        """Return `plausible` as a formula, with 1 for a plausible class and 0 for any other."""
        codes = np.arange(posteriors.width)
        likely_enough = posteriors * -1 <= -self._least_plausible
        votes = where(likely_enough, 1.0 * self.tempering.possible, 0.0)
        votes += posteriors.first_best(decisions.TIE).indicators(codes)
        votes += predicted.indicators(codes)
        return where(votes <= 0, 0.0, 1.0)
