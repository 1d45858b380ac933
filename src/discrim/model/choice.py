"""The automatic choice of a method, its steps and its settings, inside the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from discrim.base import threads
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.rows import Rows
from discrim.model.candidates import scored_candidates
from discrim.model.recipe import AutoChoice, Candidate, Recipe
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss

# The best of a dozen candidates beats the linear rule by chance alone, so it must gain this many
# standard errors. Among the others, the more complex must gain only a little.
_GAIN_OVER_LINEAR = 1.0
_GAIN_AMONG_OTHERS = 0.25
# A shortcut may raise one candidate's loss by this factor more than another's. Rescoring a
# candidate that trails by more would change nothing.
_SHORTCUT_UNEVENNESS = 1.08
_MOST_RESCORED = 2  # Each costs about as much as a real fit.


def choices(recipe: Recipe, rows: Rows) -> Iterator[tuple[Recipe, HeldOutScores]]:
    """Yield the chosen recipe, and then the next best in turn, in case the rows refuse it.

    Each comes with the held-out log densities by which it was judged.
    """
    cv = InnerCV.of(rows, recipe.class_loss_weights(rows.totals()))
    scores = _with_close_ones_rescored(scored_candidates(recipe, rows, cv), cv)
    candidates = [Candidate(score.options, score.accuracy, score.loss) for score in scores]
    remaining = dict(enumerate(scores))
    while remaining:
        preferred = _preferred(list(remaining.values()), cv)
        index = next(index for index, score in remaining.items() if score is preferred)
        chosen = recipe.chosen(AutoChoice(candidates, index), rows.schema.classes)
        yield chosen, cv.held_out(preferred.log_densities)
        del remaining[index]


def _preferred(scores: list[CandidateScore], cv: InnerCV) -> CandidateScore:
    """Return the first, unless it is clearly beaten; and then the simplest near the best."""
    if cv.within_se(scores[0], least_loss(scores), _GAIN_OVER_LINEAR):
        return scores[0]
    return cv.simplest_within_se(scores, _GAIN_AMONG_OTHERS)


def _with_close_ones_rescored(scores: list[CandidateScore], cv: InnerCV) -> list[CandidateScore]:
    """Return the scores, with those that came from a shortcut redone if that could matter."""
    leader = _preferred(scores, cv)
    rough = [index for index, score in enumerate(scores) if score.rescore]
    if not rough:
        return scores
    rough.sort(key=lambda index: scores[index].loss)
    close = [
        index
        for index in rough[:_MOST_RESCORED]
        if scores[index].loss < scores[index].shortcut_penalty * leader.loss
        and scores[index].loss < _SHORTCUT_UNEVENNESS * scores[rough[0]].loss
    ]
    if len(close) == 1 and scores[close[0]] is leader:  # It could only lead by more.
        return scores

    def rescored(index: int) -> CandidateScore:
        score = scores[index]
        assert score.rescore is not None
        return replace(score.rescore(), options=score.options)

    redone = dict(zip(close, threads.parallel_map(rescored, close), strict=True))
    return [redone.get(index, score) for index, score in enumerate(scores)]
