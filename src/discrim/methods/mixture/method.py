"""Mixture discriminant analysis: Bayes' rule for classes that consist of normal subclasses."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.decisions import log
from discrim.core.formula import Formula, joined
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.options import COUNT_OR_AUTO, option, seed_option
from discrim.core.rank import floored_within, regularized_columns
from discrim.core.rows import Rows, count_codes
from discrim.methods.method import AMOUNT, Method, Records, costs_option, priors_option
from discrim.methods.mixture.subclasses import SubclassEM, affordable_subclasses, summed_by_class
from discrim.rules.covariance import require_spread
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV, canonical_order, least_loss
from discrim.tuning.paths import fold_coordinates, shrunk_densities

# The numbers of subclasses and the amounts of shrinkage that "auto" tries. The least amount is
# not zero, since subclasses may split on an indicator, which then has no variance within them.
_SUBCLASS_COUNTS = (1, 2, 3, 5, 8)
_SHRINKAGES = (1e-4, 0.02, 0.1, 0.3, 0.7)
# With this many rows a column, a given number of subclasses takes the least shrinkage untried, so
# that the rule agrees with R's mda.
_AMPLE_ROWS_PER_COLUMN = 4
# The final fit is thorough. In tuning, one start and a few steps are enough to rank the settings.
_FINAL_EFFORT = {"n_starts": 3, "most_steps": 50}
_TUNING_EFFORT = {"n_starts": 1, "most_steps": 2}

# To save time, the automatic choice among methods tries only two counts, each only if the largest
# class has ten rows for each subclass, and neither on many columns.
_AUTO_SUBCLASS_COUNTS = (3, 8)
_LEAST_AUTO_ROWS_PER_SUBCLASS = 10
_MOST_AUTO_COLUMNS = 300


@dataclass(frozen=True, kw_only=True)
class MixtureState(State):
    """The subclasses, and ln share + ln density for each as a linear function of a row."""

    subclasses: int  # The most that a class may have.
    owners: Ints  # (n_subclasses,): the class of each.
    shares: Floats  # (n_subclasses,): each one's share of its class.
    means: Floats  # (n_subclasses, n_features)
    slopes: Floats  # (n_subclasses, n_features), for rows measured from the overall mean.
    constants: Floats  # (n_subclasses,)


@dataclass(frozen=True, kw_only=True)
class _MixtureRule(Rule):
    priors: Floats
    state: MixtureState

    def block_scores(self, block: Floats) -> Floats:
        state = self.state
        products = finite(state.slopes @ (block - self.moments.centre).T)
        by_subclass = products + state.constants[:, None]
        log_densities = summed_by_class(by_subclass, state.owners, self.n_classes)
        return np.asarray(log_densities + log(self.priors)[:, None])

    def formula(self, x: Formula) -> Formula:
        state = self.state
        by_subclass = (x - self.moments.centre) @ state.slopes.T + state.constants
        log_densities = []
        for label in range(self.n_classes):
            subclasses = np.flatnonzero(state.owners == label)
            if len(subclasses):
                log_densities.append(by_subclass[subclasses].log_sum())
            else:
                log_densities.append(by_subclass[[0]] - np.inf)
        return joined(log_densities) + log(self.priors)


@dataclass(frozen=True, kw_only=True)
class Mixture(Method[MixtureState]):
    """Bayes' rule for mixtures of normal subclasses that all share one covariance."""

    name = "mixture"
    probabilistic = True
    exportable = True
    complexity = 70

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    subclasses: int | str = option(COUNT_OR_AUTO, "auto")
    shrinkage: float | str | None = option(AMOUNT, shared=True)
    seed: int = seed_option()

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        rows = self.required_rows(rows)
        require_spread(moments)
        columns, _ = regularized_columns(moments)
        n_subclasses, shrinkage = self._settings(moments, rows)
        batch = self.training_batch(rows)
        batch = batch.take(canonical_order(batch))  # The random starts must not depend on order.
        scale = np.zeros(moments.width)
        scale[columns] = np.sqrt(moments.dof) / floored_within(moments).scale[columns]
        Z = (batch.X - moments.centre) * scale
        basis = None
        if len(Z) < moments.width:  # Wide rows are fitted in the space that they span.
            basis, triangle = np.linalg.qr(Z.T)
            Z = triangle.T
        em = SubclassEM(Z, batch.codes, batch.frequencies)
        mixture = em.fit(n_subclasses, shrinkage, self.seed, **_FINAL_EFFORT)
        slopes, constants, _ = mixture.linear_form(shrinkage)
        means = mixture.means
        if basis is not None:
            slopes = slopes @ basis.T
            means = means @ basis.T
        state = MixtureState(
            shrinkage=shrinkage,
            subclasses=n_subclasses,
            owners=mixture.owners,
            shares=mixture.shares,
            means=moments.centre + means / np.where(scale > 0, scale, np.inf),
            slopes=slopes * scale,
            constants=constants,
        )
        return self.restore(moments, state)

    def restore(self, moments: Moments, state: MixtureState) -> Rule:
        _, notices = regularized_columns(moments)
        return _MixtureRule(
            moments=moments,
            priors=self.class_priors(moments),
            costs=self.costs,
            notices=notices,
            state=state,
        )

    def _settings(self, moments: Moments, rows: Rows) -> tuple[int, float]:
        """Return the number of subclasses and the shrinkage, choosing any that is not given."""
        counts = _SUBCLASS_COUNTS if isinstance(self.subclasses, str) else (self.subclasses,)
        shrinkage = self.shrinkage
        ample_rows = moments.dof >= _AMPLE_ROWS_PER_COLUMN * moments.width
        if shrinkage is None and len(counts) == 1 and ample_rows:
            shrinkage = _SHRINKAGES[0] if counts[0] > 1 else 0.0
        amounts = _SHRINKAGES if isinstance(shrinkage, str | None) else (shrinkage,)
        if len(counts) == len(amounts) == 1:
            return counts[0], amounts[0]
        cv = InnerCV.of(rows, self.class_loss_weights(moments.counts))
        best = cv.simplest_within_se(self._scored_counts(cv, counts, amounts)).options
        return best["subclasses"], best["shrinkage"]

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        counts = [
            count
            for count in _AUTO_SUBCLASS_COUNTS
            if cv.counts.max() >= _LEAST_AUTO_ROWS_PER_SUBCLASS * count
        ]
        if not counts or cv.width >= min(len(cv.batch), _MOST_AUTO_COLUMNS):
            return []
        return [least_loss(self._scored_counts(cv, counts, _SHRINKAGES))]

    def _scored_counts(
        self, cv: InnerCV, counts: Sequence[int], amounts: Sequence[float]
    ) -> list[CandidateScore]:
        """Return the score of each number of subclasses, at its best amount of shrinkage.

        A number is left out if no class has the rows for more subclasses than the one before gave.
        """
        most = affordable_subclasses(cv.counts, count_codes(cv.batch.codes, cv.n_classes)).max()
        distinct = counts[: bisect_left(counts, most) + 1]
        return [
            score
            for some in cv.in_turns(distinct, len(amounts))
            for score in self._scored_together(cv, some, amounts)
        ]

    def _scored_together(
        self, cv: InnerCV, counts: Sequence[int], amounts: Sequence[float]
    ) -> list[CandidateScore]:
        """Return `_scored_counts` for numbers whose densities are formed at once.

        EM runs once for each number, at the middle amount, and its means serve all the amounts.
        """
        batch = cv.batch
        middle_amount = amounts[len(amounts) // 2]

        def of_fold(held_out: Mask) -> Floats:
            Z = fold_coordinates(cv, batch.X, held_out)
            em = SubclassEM(Z[~held_out], batch.codes[~held_out], batch.frequencies[~held_out])
            by_count = []
            for count in counts:
                mixture = em.fit(count, middle_amount, self.seed, **_TUNING_EFFORT)
                scores = shrunk_densities(mixture.covariance, mixture.means, Z[held_out], amounts)
                scores += np.log(mixture.shares)[:, None]
                by_class = summed_by_class(scores.swapaxes(0, 1), mixture.owners, cv.n_classes)
                by_count.append(by_class)
            return np.array(by_count).swapaxes(1, 2)  # Counts, amounts, classes and rows.

        scored = []
        for count, densities in zip(counts, cv.over_folds(of_fold), strict=True):
            settings = [{"subclasses": count, "shrinkage": amount} for amount in amounts]
            scored.append(least_loss(cv.score(settings, densities)))
        return scored

    def sentences(self, rule: Rule) -> list[Message]:
        member = rule.members[0]
        state = self.state_of(member)
        count = 1 if state is None else state.subclasses
        return [Message("report.paper_mixture", {"count": count}), *member.state.sentences()]

    def notices(self, rule: Rule) -> list[Message]:
        state = self.state_of(rule)
        if state is None:
            return []
        shrunk_unasked = self.shrinkage is None and (state.shrinkage or 0) > _SHRINKAGES[0]
        if shrunk_unasked or "auto" in (self.subclasses, self.shrinkage):
            return [notice("mixture_tuned", count=state.subclasses, amount=state.shrinkage)]
        return []

    def tables(self, rule: Rule) -> dict[str, Records]:
        state = self.state_of(rule)
        if state is None:
            return {}
        firsts_of_class = np.searchsorted(state.owners, state.owners)
        numbers = np.arange(len(state.owners)) - firsts_of_class + 1
        records = [
            {
                "class": rule.moments.schema.classes[owner],
                "subclass": int(number),
                "count": float(share * rule.moments.counts[owner]),
                "share": float(share),
            }
            for owner, number, share in zip(state.owners, numbers, state.shares, strict=True)
        ]
        return {"subclasses": records}
