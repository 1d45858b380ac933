"""Scores for held-out rows, from rules that never saw them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from discrim.core import parallel
from discrim.core.arrays import Ints
from discrim.core.learner import Learner
from discrim.core.measure import measure_folds
from discrim.core.moments import merged
from discrim.core.progress import tracked
from discrim.core.rows import Batch, Rows
from discrim.core.rule import Rule
from discrim.evaluation.leave_one_out import LeaveOneOut, NeedsRefit, has_closed_form
from discrim.evaluation.schemes import UNUSED, Scheme
from discrim.evaluation.scored import Scored
from discrim.messages import DiscrimError

T = TypeVar("T")

MOST_REFITS = 20_000
_MOST_MERGED_FOLDS = 32
_MOST_STORED_SCORES = 20_000_000


class Validator(Protocol):
    def scored(self, batch: Batch, repeat: int) -> Scored:
        """Those of the batch's rows that this repeat holds out, in their order."""


@dataclass(frozen=True)
class FoldRules:
    """Keeps the folds' rules and scores rows as they stream by."""

    scheme: Scheme
    rules: Sequence[Sequence[Rule]]  # By repeat and fold.

    def scored(self, batch: Batch, repeat: int) -> Scored:
        folds = self.scheme.assign(batch, repeat)
        parts = [
            Scored.by(rule, batch.take(folds == fold), fold)
            for fold, rule in enumerate(self.rules[repeat])
        ]
        return Scored.joined(parts).in_row_order()


@dataclass(frozen=True)
class StoredScores:
    """Keeps the scores of rows that lie in memory, and lets each fold's rule go."""

    repeats: Sequence[Scored]

    def scored(self, batch: Batch, repeat: int) -> Scored:
        stored = self.repeats[repeat]
        first, last = np.searchsorted(stored.positions, [batch.start, batch.start + len(batch)])
        return stored.take(slice(first, last))


def store(
    batch: Batch, scheme: Scheme, score_folds: Callable[[Ints], Iterable[Scored]]
) -> StoredScores:
    """`score_folds` is given each repeat's plan of folds in turn."""
    if scheme.folds * scheme.repeats > MOST_REFITS:
        raise DiscrimError("too_many_refits", fits=scheme.folds * scheme.repeats, most=MOST_REFITS)
    repeats = range(scheme.repeats)
    plans = (
        scheme.assign(batch, repeat)
        for repeat in (tracked(repeats, len(repeats)) if repeats[1:] else repeats)
    )
    return StoredScores([Scored.joined(list(score_folds(plan))).in_row_order() for plan in plans])


def _fold_rules(
    learner: Learner, rows: Rows, whole: Rule, folds_of: Callable[[Batch], Ints], count: int
) -> Callable[[int], Rule]:
    """What fits the rule without a given fold."""
    merging = not learner.gathers and count <= _MOST_MERGED_FOLDS and not whole.moments.within.wide
    parts = measure_folds(rows, folds_of, count, whole.moments) if merging else None

    def without(fold: int) -> Rule:
        training = rows.where(lambda batch: ~np.isin(folds_of(batch), (fold, UNUSED)))
        if parts is None and rows.batches.resident:
            training = rows.holding(training.gather())
        try:
            return learner.fit(
                training, merged(parts[:fold] + parts[fold + 1 :]) if parts else None
            )
        except DiscrimError as error:
            raise DiscrimError("fold_failed", cause=error.message) from error

    return without


def _folds_in(scheme: Scheme, repeat: int, batch: Batch) -> Ints:
    return scheme.assign(batch, repeat)


def _validator(learner: Learner, rows: Rows, whole: Rule, scheme: Scheme) -> Validator:
    # Keep whichever is smaller: every row's scores, or every fold's rule.
    scores, width = rows.count * whole.n_classes * scheme.repeats, whole.moments.width
    small = rows.batches.count == 1 and scores <= _MOST_STORED_SCORES
    in_memory = rows.batches.resident and (small or rows.count < 20 * width)
    if not (in_memory or learner.gathers or scheme.folds > _MOST_MERGED_FOLDS):
        plans = [partial(_folds_in, scheme, repeat) for repeat in range(scheme.repeats)]
        fitters = (_fold_rules(learner, rows, whole, plan, scheme.folds) for plan in plans)
        rules = [
            list(map(without, tracked(range(scheme.folds), scheme.folds))) for without in fitters
        ]
        return FoldRules(scheme, rules)
    if not rows.batches.resident:
        raise DiscrimError("too_many_streamed_folds", most=_MOST_MERGED_FOLDS)
    everything = rows.gather()
    rows = rows.holding(everything)

    def score_folds(plan: Ints) -> Iterable[Scored]:
        without = _fold_rules(learner, rows, whole, lambda _: plan, scheme.folds)
        # A fold that copies its training rows runs alone if they are many, to bound the memory.
        copies = learner.gathers or whole.moments.within.wide or scheme.folds > _MOST_MERGED_FOLDS
        together = (
            5000 < everything.X.size < (2_000_000 if copies or width > 500 else math.inf)
            and scheme.folds > 1
        )
        return parallel.gathered(
            lambda fold: Scored.by(without(fold), everything.take(plan == fold), fold),
            tracked(range(scheme.folds), scheme.folds),
            together,
        )

    return store(everything, scheme, score_folds)


def validate(
    learner: Learner, rows: Rows, whole: Rule, scheme: Scheme, use: Callable[[Validator], T]
) -> tuple[Validator, T]:
    """The validator and what `use` makes of it. `whole` is the learner's fit to all the rows."""
    single_rows = scheme.kind == "loo" and not scheme.grouped
    closed_form = single_rows and has_closed_form(learner, whole)
    folds_learner = learner.for_folds(whole)
    if single_rows:
        # Priors stay fixed, as in MASS: re-estimating them would tilt each fit against its row.
        priors = whole.priors if whole.probabilistic else learner.class_priors(whole.moments)
        folds_learner = folds_learner.with_priors(priors)
    if not closed_form:
        validator = _validator(folds_learner, rows, whole, scheme)
        return validator, use(validator)
    updates = LeaveOneOut.of(learner, whole)
    try:
        return updates, use(updates)
    except NeedsRefit:
        updates = updates.with_refits(folds_learner, rows)
        return updates, use(updates)


def stored_scores(learner: Learner, rows: Rows, whole: Rule, scheme: Scheme) -> StoredScores:
    """The held-out scores of rows that lie in memory."""
    batch, repeats = rows.gather(), range(scheme.repeats)
    return validate(
        learner,
        rows,
        whole,
        scheme,
        lambda each: StoredScores([each.scored(batch, at) for at in repeats]),
    )[1]
