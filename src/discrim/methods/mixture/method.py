"""Bayes' rule for classes that are each a mixture of normal subclasses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.decisions import log
from discrim.core.formula import Formula, joined
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.options import SEED, option
from discrim.core.rank import floored_within, regularized_columns
from discrim.core.rows import Rows
from discrim.methods.method import AMOUNT, Method, costs_option, priors_option
from discrim.methods.mixture.subclasses import SubclassEM, by_class
from discrim.rules.covariance import require_spread
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import COUNT_OR_AUTO, CandidateScore, InnerCV, least_loss, own_order
from discrim.tuning.shrinkage import fold_coordinates, shrunk_densities

_MOST_TRIED_COLUMNS = 300
_COUNTS = (1, 2, 3, 5, 8)
_AMOUNTS = (1e-4, 0.02, 0.1, 0.3, 0.7)


@dataclass(frozen=True, kw_only=True)
class MixtureState(State):
    subclasses: int  # The most that a class may have.
    owners: Ints
    shares: Floats
    means: Floats
    slopes: Floats  # Subclasses × columns, from the centre.
    constants: Floats


@dataclass(frozen=True, kw_only=True)
class _MixtureRule(Rule):
    priors: Floats
    state: MixtureState

    def block_scores(self, block: Floats) -> Floats:
        state = self.state
        scores = finite(state.slopes @ (block - self.moments.centre).T) + state.constants[:, None]
        return np.asarray(
            by_class(scores, state.owners, self.n_classes) + log(self.priors)[:, None]
        )

    def formula(self, x: Formula) -> Formula:
        state = self.state
        scores = (x - self.moments.centre) @ state.slopes.T + state.constants
        owned = [np.flatnonzero(state.owners == label) for label in range(self.n_classes)]
        summed = [scores[own].log_sum() if len(own) else scores[[0]] - np.inf for own in owned]
        return joined(summed) + log(self.priors)


@dataclass(frozen=True, kw_only=True)
class Mixture(Method):
    name = "mixture"
    needs_all_rows = True
    probabilistic = True
    state_type = MixtureState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    subclasses: int | str = option(COUNT_OR_AUTO, "auto")
    shrinkage: float | str | None = option(AMOUNT)
    seed: int = option(SEED, 0)

    def restore(self, moments: Moments, state: MixtureState) -> Rule:
        return _MixtureRule(
            moments=moments,
            priors=self.class_priors(moments),
            costs=self.costs,
            notices=regularized_columns(moments)[1],
            state=state,
        )

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        assert rows is not None
        require_spread(moments)
        columns, (count, amount) = regularized_columns(moments)[0], self._settings(moments, rows)
        batch = rows.where(lambda batch: batch.frequencies > 0).concatenate()
        batch = batch.take(own_order(batch))
        scale = np.zeros(moments.width)
        scale[columns] = np.sqrt(moments.dof) / floored_within(moments).scale[columns]
        Z, back = (batch.X - moments.centre) * scale, None
        if len(Z) < moments.width:
            back, upper = np.linalg.qr(Z.T)
            Z = upper.T
        found = SubclassEM(Z, batch.codes, batch.frequencies).fitted(
            count, amount, self.seed, 3, 50
        )
        slopes, constants, _ = found.linear_form(amount)
        slopes, means = (each if back is None else each @ back.T for each in (slopes, found.means))
        state = MixtureState(
            shrinkage=amount,
            subclasses=count,
            owners=found.owners,
            shares=found.shares,
            means=moments.centre + means / np.where(scale > 0, scale, np.inf),
            slopes=slopes * scale,
            constants=constants,
        )
        return self.restore(moments, state)

    def _settings(self, moments: Moments, rows: Rows) -> tuple[int, float]:
        counts = _COUNTS if isinstance(self.subclasses, str) else (self.subclasses,)
        amount = self.shrinkage
        if amount is None and len(counts) == 1 and moments.dof >= 4 * moments.width:
            # Subclasses may split on an indicator, which then has no variance within them.
            amount = _AMOUNTS[0] if counts[0] > 1 else 0.0
        amounts = _AMOUNTS if isinstance(amount, str | None) else (amount,)
        if len(counts) == len(amounts) == 1:
            return counts[0], amounts[0]
        trial = InnerCV.of(rows, self.class_loss_weights(moments.counts))
        best = trial.simplest_within_se(self._tried(trial, counts, amounts)).options
        return best["subclasses"], best["shrinkage"]

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        counts = [count for count in (3, 8) if trial.counts.max() >= 10 * count]
        suits = counts and trial.width < min(len(trial.batch), _MOST_TRIED_COLUMNS)
        return [least_loss(self._tried(trial, counts, _AMOUNTS))] if suits else []

    def _tried(
        self, trial: InnerCV, counts: Sequence[int], amounts: Sequence[float]
    ) -> list[CandidateScore]:
        """The best amount for each count. A few EM steps are enough to rank them."""
        batch, middling = trial.batch, amounts[len(amounts) // 2]

        def densities(held: Mask) -> Floats:
            Z, found = fold_coordinates(trial, batch.X, held), []
            search = SubclassEM(Z[~held], batch.codes[~held], batch.frequencies[~held])
            for count in counts:
                fit = search.fitted(count, middling, self.seed, 1, 2)
                scores = shrunk_densities(fit.covariance, fit.means, Z[held], amounts)
                scores += np.log(fit.shares)[:, None]
                found.append(by_class(scores.swapaxes(0, 1), fit.owners, len(trial.counts)))
            return np.array(found).swapaxes(1, 2)

        return [
            least_loss(trial.score([{"subclasses": count, "shrinkage": a} for a in amounts], each))
            for count, each in zip(counts, trial.over_folds(densities), strict=True)
        ]

    def sentences(self, rule: Rule) -> list[Message]:
        state = rule.members[0].state
        found = Message("report.paper_mixture", {"count": vars(state).get("subclasses", 1)})
        return [found, *state.sentences()]

    def notices(self, rule: Rule) -> list[Message]:
        state = rule.state
        if not isinstance(state, MixtureState):
            return []
        by_default = self.shrinkage is None and (state.shrinkage or 0) > _AMOUNTS[0]
        chosen = by_default or "auto" in (self.subclasses, self.shrinkage)
        return [notice("mixture_tuned", count=state.subclasses, amount=state.shrinkage)] * chosen

    def tables(self, rule: Rule) -> dict[str, list[dict[str, Any]]]:
        state, moments = rule.state, rule.moments
        if not isinstance(state, MixtureState):
            return {}
        numbers = np.arange(len(state.owners)) - np.searchsorted(state.owners, state.owners) + 1
        records = [
            {
                "class": moments.schema.classes[owner],
                "subclass": int(number),
                "count": float(share * moments.counts[owner]),
                "share": float(share),
            }
            for owner, number, share in zip(state.owners, numbers, state.shares, strict=True)
        ]
        return {"subclasses": records}
