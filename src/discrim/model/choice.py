"""The automatic choice of a rule, its steps and its settings, inside the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import call

from discrim.base import threads
from discrim.core.rows import Rows
from discrim.model.candidates import tried_candidates
from discrim.model.recipe import AutoChoice, Candidate, Recipe
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss

# The best of a dozen beats the linear rule by chance alone, so it needs so many standard errors.
_CLEAR_GAIN = 1.0
_SLIGHT_GAIN = 0.25  # Among the others.
_UNDERSTATED = 1.4  # A shortcut may raise a loss by about this factor,
_UNEVENLY = 1.08  # and one rule's by this much more than another's.


def choices(asked: Recipe, rows: Rows) -> Iterator[Recipe]:
    """The simplest recipe that is near the best; then the others, should the rows refuse it."""
    trial = InnerCV.of(rows, asked.class_loss_weights(rows.totals()))
    tried = _with_second_look(tried_candidates(asked, rows, trial), trial)
    candidates = [Candidate(each.options, each.accuracy, each.loss) for each in tried]
    left = dict(enumerate(tried))
    while left:
        best = _preferred(list(left.values()), trial)
        at = next(at for at, each in left.items() if each is best)
        yield asked.chosen(AutoChoice(candidates, at), rows.schema.classes)
        del left[at]


def _preferred(tried: list[CandidateScore], trial: InnerCV) -> CandidateScore:
    """The first, unless it is clearly beaten; then the simplest that is near the best."""
    if trial.within_se(tried[0], least_loss(tried), _CLEAR_GAIN):
        return tried[0]
    return trial.simplest_within_se(tried, _SLIGHT_GAIN)


def _with_second_look(tried: list[CandidateScore], trial: InnerCV) -> list[CandidateScore]:
    """The best two that a shortcut understates are tried with more care, if that could matter."""
    leader = _preferred(tried, trial)
    rough = sorted((each for each in tried if each.rescore), key=lambda each: each.loss)[:2]
    rough = [
        each
        for each in rough
        if each.loss < min(_UNDERSTATED * leader.loss, _UNEVENLY * rough[0].loss)
    ]
    if len(rough) == 1 and rough[0] is leader:
        return tried
    found = threads.parallel_map(call, [each.rescore for each in rough if each.rescore])
    again = {
        id(each): replace(new, options=each.options) for each, new in zip(rough, found, strict=True)
    }
    return [again.get(id(each), each) for each in tried]
