"""What `predict` says of a row, as formulas: the counterpart of `analysis.classifier`.

The arithmetic is that of the steps, the rule, the calibration and the typicality. This module only
joins their formulas, and chooses between those for complete rows and those for rows with gaps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.formula import HUGE, Formula, joined, where
from discrim.model.exports.computation import encoded, is_undecided, judged_formula, rule_scores
from discrim.model.model import Model
from discrim.rules.typicality import ATYPICAL


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """A row's results, of which any that the model cannot have is None.

    They start from the operation `fields`, which has a column for each of `Model.columns`: its
    number or the index of its category, and NaN for a gap. A condition is 1 where it holds.

    Attributes
    ----------
    missing : Formula of width n_fields
        The condition that a field is missing, or has a value that a transform cannot take.
    lost : Formula of width 1, or None
        The condition that some field has such a value.
    choice : Formula of width 1
        The code of the best class, or n_classes for a row that cannot be classified. The class is
        withheld from a row that is `undecided` or `rejected`. Without one, all below are void.
    measures : Formula of width n_classes
        The posteriors or, for a rule that has none, the squared distances.
    likeliest : Formula of width 1, or None
        For a rule with costs, the code of the class with the greatest posterior.
    atypical, rejected, undecided : Formula of width 1, or None
        The conditions for those notes.
    confidence : Formula of width 1, or None
        The chance that `choice` is right. It is NaN for a row with gaps, which was not validated.
    plausible : Formula of width n_classes, or None
        The condition that a class cannot be ruled out, for a row that has a `confidence`.
    """

    missing: Formula
    lost: Formula | None
    choice: Formula
    measures: Formula
    likeliest: Formula | None
    atypical: Formula | None
    rejected: Formula | None
    undecided: Formula | None
    confidence: Formula | None
    plausible: Formula | None

    @staticmethod
    def of(model: Model) -> Verdict:
        """Return the model's verdict, or refuse if a step or the rule has no formula."""
        if not model.rule.moments.width:
            raise DiscrimError("nothing_to_save")
        rule = model.rule
        stages = _stages(model)
        usable = _without_lost_values(model, stages)
        needed = np.flatnonzero(model.needed)
        n_present = usable[needed].count_present()
        scores, measures = _scores_and_measures(model, stages[-1])
        least_present = 1 if answers_with_gaps(model) else len(needed)
        lacks_too_much = n_present <= least_present - 1
        choice = where(lacks_too_much, rule.n_classes, rule.decide_formula(scores, measures))

        confidence = None
        plausible = None
        if model.calibration is not None:
            chances = model.calibration.posterior_formula(scores)
            chance_of_choice = (chances * choice.indicators(np.arange(rule.n_classes))).sum()
            confidence = where(n_present <= len(needed) - 1, np.nan, chance_of_choice)
            plausible = model.calibration.plausible_formula(chances, choice)

        lost = None
        if usable is not stages[0]:
            lost = n_present + 1 <= stages[0][needed].count_present()
        return Verdict(
            missing=usable[features_of_fields(model)].is_gap(),
            lost=lost,
            choice=choice,
            measures=measures,
            likeliest=None if rule.costs is None else scores.first_best(rule.tie),
            atypical=_less_typical_than(ATYPICAL, model, stages),
            rejected=_less_typical_than(model.reject, model, stages),
            undecided=is_undecided(model, measures),
            confidence=confidence,
            plausible=plausible,
        )

    @property
    def outputs(self) -> dict[str, Formula]:
        """The formulas that the model has, by name."""
        return {name: formula for name, formula in vars(self).items() if formula is not None}


def fills_gaps(model: Model) -> bool:
    """Return whether a step fills in a row's missing values."""
    return any(step.fills_missing for step in model.recipe.steps)


def answers_with_gaps(model: Model) -> bool:
    """Return whether a calculator can classify a row that lacks values."""
    prepared = Formula("fields", [], model.rule.moments.width)
    return fills_gaps(model) or model.rule_for_gaps.formula(prepared) is not None


def features_of_fields(model: Model) -> list[int]:
    """Return, for each of `Model.columns`, the index of an encoded column that the rule needs."""
    features = model.inputs.features
    by_column = {features[index].column: index for index in np.flatnonzero(model.needed).tolist()}
    return [by_column[column] for column in model.columns]


def _stages(model: Model) -> list[Formula]:
    """Return `Model.stages` as formulas. A column that the rule does not need is missing."""
    n_fields = len(model.columns)
    fields = Formula("fields", [], n_fields)
    fields_and_gap = joined([fields, fields[[0]] * np.nan])
    indices = dict.fromkeys(model.inputs.columns, n_fields)
    indices |= {column: index for index, column in enumerate(model.columns)}
    stages = [encoded(model.inputs, fields_and_gap, indices)]
    for step, fitted in zip(model.recipe.steps, model.steps, strict=True):
        transformed = fitted.formula_with_gaps(stages[-1])
        if transformed is None:
            raise DiscrimError("cannot_export_step", option=step.name)
        stages.append(transformed)
    return stages


def _without_lost_values(model: Model, stages: Sequence[Formula]) -> Formula:
    """Return the encoded rows with a gap at each of `Model.lost_values`."""
    usable = stages[0]
    for step, before, after in zip(model.steps, stages, stages[1:], strict=False):
        if step.makes_gaps:
            usable = where(before.is_gap(), usable, where(after.is_gap(), np.nan, usable))
    return usable


def _scores_and_measures(model: Model, x: Formula) -> tuple[Formula, Formula]:
    """Return the scores of prepared rows, and their posteriors or squared distances.

    A row with gaps gets NaN unless the rule for such rows has a formula.
    """
    incomplete = x.sum().is_gap()
    complete_scores = rule_scores(model, x)
    incomplete_scores = model.rule_for_gaps.formula(x)
    scores = where(incomplete, incomplete_scores or np.nan, complete_scores)
    if model.rule.probabilistic:
        return scores, scores.posterior()
    distances = model.rule.distance_formula(x)
    if incomplete_scores is not None:
        distances = where(incomplete, model.rule_for_gaps.distance_formula(x), distances)
    return scores, where(distances <= HUGE / 2, distances, np.nan)


def _less_typical_than(
    level: float | None, model: Model, stages: Sequence[Formula]
) -> Formula | None:
    """Return the condition that a row's typicality is under `level`."""
    if level is None or model.typicality is None:
        return None
    judged = judged_formula(model, stages)
    excess = model.typicality.excess_formula(judged, level)
    if answers_with_gaps(model):
        of_incomplete = model.typicality.incomplete_excess_formula(judged, level)
        excess = where(judged.sum().is_gap(), of_incomplete, excess)
    return where(excess <= 1, 1.0, 0.0).sum() <= 0
