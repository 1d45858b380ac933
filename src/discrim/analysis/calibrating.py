"""Gives an analysis's model its calibration, and measures the plausible sets that come of it.

The calibration is taken from a seeded sample of the validation's own held-out rows. If those are
test rows, it comes from inside the training rows instead, and the test rows only measure it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from discrim.analysis.answers import Answers
from discrim.analysis.fitting import Fit
from discrim.analysis.gap_patterns import gap_table, validated_patterns
from discrim.analysis.tables.grid import Tables, frame
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.held_out_scores import MOST_SCORES, HeldOutScores
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_chances, class_sample, drawn
from discrim.data.dataset import Dataset
from discrim.model.confidence import Calibration, Misses
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.validation.leave_one_out import LeaveOneOut
from discrim.validation.scored import Scored, Validator

# Further repeats of a validation would steady the calibration very little.
_MOST_REPEATS = 5
# The sets of each of so many parts of the held-out rows are judged by the quantile of the others.
_PARTS = 10


@dataclass(frozen=True)
class Calibrated:
    """A model with all that held-out rows say of its answers, and what a report shows of that."""

    answers: Answers
    tables: Tables = field(default_factory=dict)
    skipped: Mapping[str, Message] = field(default_factory=dict)

    @property
    def notices(self) -> list[Message]:
        calibration = self.answers.model.calibration
        return [] if calibration is None else calibration.notices()


def calibrate(
    request: Request, dataset: Dataset, fit: Fit, validator: Validator | None
) -> Calibrated:
    """Return the fit's model with its calibration. `validator` scores the held-out observations."""
    model = fit.model
    training = fit.stages[0].rows
    held_out = None if validator is None else _validation_sample(fit, validator, request.seed)
    calibration = model.calibration
    if held_out is not None and not fit.holdout:
        calibration = _from_validation(model, held_out)
    elif held_out is not None and calibration is None:
        calibration = model.calibration_from(model.inner_scores(training).of_whole_rows())
    if calibration is None:
        reason = (
            "error.no_confidence_unvalidated" if validator is None else "error.no_confidence_few"
        )
        return _without_calibration(model, request, Message(reason))

    calibration = _at_coverage(calibration, request)
    model = replace(model, calibration=calibration)
    if held_out is None:  # Gaps are not validated either.
        return Calibrated(Answers(model))
    patterns = [
        replace(pattern, calibration=_at_coverage(pattern.calibration, request))
        for pattern in validated_patterns(model, dataset, training)
    ]
    sets = _sets_table(model, held_out, set_the_quantile=not fit.holdout)
    return Calibrated(Answers(model, patterns), sets | gap_table(model, patterns))


def as_saved(model: Model, rows: Rows, request: Request) -> Calibrated:
    """Return a finished model at the request's coverage, with its sets on any labelled `rows`."""
    if model.calibration is None:
        typed = request.parameters is not None
        reason = "error.no_confidence_parameters" if typed else "error.no_confidence_saved"
        return _without_calibration(model, request, Message(reason))
    model = replace(model, calibration=_at_coverage(model.calibration, request))
    if not (rows.sizes.any() and rows.batches.resident):  # It is not worth a further pass.
        return Calibrated(Answers(model))
    sample = class_sample(rows, _most_rows(model), request.seed)
    labelled = _as_held_out(Scored.by_model(model, sample))
    return Calibrated(Answers(model), _sets_table(model, labelled, set_the_quantile=False))


def _without_calibration(model: Model, request: Request, reason: Message) -> Calibrated:
    """Return the model as it is, with the reason. A coverage that was asked for is refused."""
    if request.coverage is not None:
        raise DiscrimError("coverage_unusable", reason=reason)
    return Calibrated(Answers(model), skipped={"confidence": reason})


def _at_coverage(calibration: Calibration, request: Request) -> Calibration:
    return replace(calibration, coverage=request.coverage or calibration.coverage)


def _from_validation(model: Model, held_out: HeldOutScores) -> Calibration | None:
    """Return the calibration that cross-validated scores give.

    A calibrated model keeps its tempering, which each fold has repeated. Its sets take their
    quantile from here, since these rows had no part even in an automatic choice.
    """
    own = model.calibration
    if own is None:
        return model.calibration_from(held_out)
    weighted = held_out.weighted_to(model.class_priors)
    if not len(weighted):
        return own
    misses = Misses.of(own.posterior(weighted.scores), weighted.codes, weighted.weights)
    return replace(own, misses=misses, observations=weighted.observations)


def _most_rows(model: Model) -> int:
    return min(SAMPLED_ROWS, MOST_SCORES // model.rule.n_classes)


def _validation_sample(fit: Fit, validator: Validator, seed: int) -> HeldOutScores:
    """Return a seeded sample of the held-out observations, with every row of the small classes."""
    assert fit.scheme is not None
    rows = fit.validatable.rows
    sizes = rows.sizes - fit.stages[0].rows.sizes if fit.holdout else rows.sizes
    most_rows = _most_rows(fit.model)
    chances = class_chances(sizes, most_rows)
    repeats = min(fit.scheme.repeats, _MOST_REPEATS, max(most_rows // max(sizes.sum(), 1), 1))
    score = partial(_score_sample, validator, chances, seed, int(repeats))
    if isinstance(validator, LeaveOneOut):  # The fit's sample has these rows, and spares a pass.
        return _as_held_out(score(fit.sample))
    return _as_held_out(Scored.joined(rows.batches.map(score).collect()))


def _score_sample(
    validator: Validator, chances: Floats, seed: int, repeats: int, batch: Batch
) -> Scored:
    wanted = drawn(batch.positions, chances[batch.codes], seed)
    return Scored.joined([validator.scored_among(batch, each, wanted) for each in range(repeats)])


def _as_held_out(scored: Scored) -> HeldOutScores:
    return HeldOutScores(scored.scores, scored.codes, scored.weights, scored.groups)


def _sets_table(model: Model, held_out: HeldOutScores, set_the_quantile: bool) -> Tables:
    """Return `plausible_sets`: the sets' coverage and mean size, by true class and then in all.

    In all, the classes count by their priors, as they do in the coverage that is promised.
    """
    calibration = model.calibration
    held_out = held_out.weighted_to(model.class_priors)
    if calibration is None or not len(held_out):
        return {}
    posteriors = calibration.posterior(held_out.scores)
    predicted = model.rule.decide(held_out.scores)
    if set_the_quantile:
        plausible = _by_the_other_parts(calibration, held_out, posteriors, predicted)
    else:
        plausible = calibration.plausible(posteriors, predicted)
    covered = plausible[held_out.codes, np.arange(len(held_out))]
    sizes = plausible.sum(axis=0)

    def record(label: str | None, rows: Mask) -> dict[str, object]:
        weights = held_out.weights[rows]
        return {
            "class": label,
            "observations": len(np.unique(held_out.units[rows])),
            "coverage": float(np.average(covered[rows], weights=weights)),
            "size": float(np.average(sizes[rows], weights=weights)),
            "nominal": calibration.coverage,
        }

    classes = model.schema.classes
    records = [record(classes[code], held_out.codes == code) for code in np.unique(held_out.codes)]
    records.append(record(None, np.ones(len(held_out), bool)))
    return {"plausible_sets": frame(records)}


def _by_the_other_parts(
    calibration: Calibration, held_out: HeldOutScores, posteriors: Floats, predicted: Ints
) -> Mask:
    """Return the rows' sets, each by a quantile in which it and its group had no part."""
    _, units = np.unique(held_out.units, return_inverse=True)
    parts = units % _PARTS
    plausible = np.ones(posteriors.shape, bool)
    for part in np.unique(parts).tolist():
        rows = parts == part
        if not rows.all():
            others = ~rows
            misses = Misses.of(
                posteriors[:, others], held_out.codes[others], held_out.weights[others]
            )
            of_others = replace(calibration, misses=misses)
            plausible[:, rows] = of_others.plausible(posteriors[:, rows], predicted[rows])
    return plausible
