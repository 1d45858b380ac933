"""The second step of an analysis: validate the fitted model, and classify every row.

The two share one pass over the table, which may be too large to keep in memory. Each labelled row
is scored in it both by the model and by the fold's model that was fitted without it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from discrim.analysis.calibrating import Calibrated, calibrate
from discrim.analysis.casewise import Casewise, lists_every_row
from discrim.analysis.classifier import Classifier
from discrim.analysis.fitting import Fit
from discrim.analysis.scoring_pass import ScoringPass, score_all
from discrim.base import progress
from discrim.base.messages import DiscrimError
from discrim.data.dataset import Dataset
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, Evaluator, assess, curves_within_folds
from discrim.validation.leave_one_out import LeaveOneOut
from discrim.validation.metrics import Metrics
from discrim.validation.permutation import PermutationTest, check_permutations, permute
from discrim.validation.roc import Roc
from discrim.validation.schemes import Plan
from discrim.validation.scored import Validator


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How a fitted model does on its table.

    Attributes
    ----------
    classifier : Classifier
        Classifies the rows again whenever the predictions are asked for.
    scoring : ScoringPass
        The counts and lists of notable rows.
    calibrated : Calibrated
        What the held-out rows say of single answers. Its model is the classifier's.
    assessments : mapping of str to Assessment
        Under "training" and then, if there was a validation, under "held_out".
    curves : mapping of str to list of Roc
        The ROC curves to report, one for each class, under the same keys.
    within_folds : bool
        Whether the held-out curves are means within folds, and not those of the pooled scores.
    """

    classifier: Classifier
    scoring: ScoringPass
    calibrated: Calibrated
    assessments: Mapping[str, Assessment]
    curves: Mapping[str, list[Roc]]
    within_folds: bool

    @property
    def metrics(self) -> dict[str, Metrics]:
        """The metrics, under the keys of `assessments`."""
        return {sample: assessment.metrics for sample, assessment in self.assessments.items()}


def validate_and_classify(request: Request, dataset: Dataset, fit: Fit) -> Performance:
    """Return the model's performance on its training rows and on held-out ones."""
    if request.permutations and fit.scheme is not None:  # Refused before the long work begins.
        check_permutations(fit.validatable, fit.scheme, request.permutations)
    progress.begin("validate")
    evaluator = _evaluator(request, fit)
    classify = partial(_classify, request, dataset, fit, evaluator)
    if fit.scheme is None:
        classifier, scoring, calibrated = classify(None)
    else:
        classifier, scoring, calibrated = fit.validatable.validate(fit.scheme, classify)

    training = evaluator.assessment(scoring.model_tallies)
    assessments = {"training": training}
    curves = {"training": training.roc}
    averaged = None
    if fit.scheme is not None:
        held_out = evaluator.assessment(scoring.held_out_tallies)
        if not held_out.metrics.n:
            raise DiscrimError("no_test_rows")
        assessments["held_out"] = held_out
        averaged = _curves_within_folds(fit, held_out, request.seed)
        curves["held_out"] = averaged or held_out.roc
        if fit.holdout:  # A cut-off that was chosen on the test rows would flatter the rule.
            curves["held_out"] = held_out.roc_sample.at_cutoffs_of(held_out.roc, training.roc)
    return Performance(
        classifier=classifier,
        scoring=scoring,
        calibrated=calibrated,
        assessments=assessments,
        curves=curves,
        within_folds=averaged is not None,
    )


def _evaluator(request: Request, fit: Fit) -> Evaluator:
    """Return the evaluator for both the training and the held-out scores."""
    validatable = fit.validatable
    return Evaluator(
        validatable.rows,
        probabilistic=validatable.probabilistic,
        priors=validatable.priors,
        costs=validatable.costs,
        grouped=fit.observations.grouped,
        repeats=1 if fit.scheme is None else fit.scheme.repeats,
        seed=request.seed,
        min_posterior=request.min_posterior,
    )


def _classify(
    request: Request, dataset: Dataset, fit: Fit, evaluator: Evaluator, validator: Validator | None
) -> tuple[Classifier, ScoringPass, Calibrated]:
    """Make the pass over the table. `validator` gives the observations' held-out scores, if any."""
    calibrated = calibrate(request, dataset, fit, validator)
    model = calibrated.answers.model
    by_row = None
    repeats = 0
    if validator is not None and fit.scheme is not None:
        by_row = fit.observations.by_row(validator, fit.scheme)
        repeats = fit.scheme.repeats
    axes = model.rule.axes or model.axes
    gap_patterns = calibrated.answers.gap_patterns
    classifier = Classifier(
        model, axes, by_row, repeats, fit.holdout, fit.observations.group_assigner, gap_patterns
    )
    casewise = Casewise(classifier, _casewise_leave_one_out(fit), lists_every_row(dataset))
    progress.begin("classify")
    scoring = score_all(dataset, classifier, evaluator, fit.observations, validator, casewise)
    return classifier, scoring, calibrated


def _casewise_leave_one_out(fit: Fit) -> LeaveOneOut | None:
    """Return what gives the casewise table its leave-one-out columns, whatever the scheme.

    None makes the table show the validation's own held-out results.
    """
    if not fit.observations.independent:  # A row's copies, or its group, would stay in the fit.
        return None
    if fit.model.tempering is not None:  # The closed form's posteriors are not the model's.
        return None
    # As in SPSS, selected variables are held as they were chosen on all the rows.
    rule = fit.model.closed_form_after_steps if fit.selects else fit.model.closed_form
    if rule is None:
        return None
    return LeaveOneOut(rule, fit.observations.rows.whole_rows)


def _curves_within_folds(fit: Fit, held_out: Assessment, seed: int) -> list[Roc] | None:
    """Return the curves that replace the pooled ones of leave-one-out, or None if those stand."""
    if fit.scheme is None or not fit.scheme.leaves_out_single_rows:
        return None
    assess_by = partial(assess, fit.validatable, seed=seed)
    return curves_within_folds(assess_by, held_out.roc, fit.validatable.rows, seed)


def permutation_test(
    request: Request, plan: Plan, fit: Fit, performance: Performance
) -> PermutationTest | None:
    """Return the test of the held-out result, or None if no permutations were asked for."""
    if not request.permutations or fit.scheme is None:
        return None
    progress.begin("permute")
    scheme_for = partial(
        plan.scheme, closed_form=fit.validatable.has_closed_form, grouped=fit.scheme.grouped
    )
    observed = performance.metrics["held_out"]
    return permute(
        fit.validatable, fit.scheme, scheme_for, observed, request.permutations, request.seed
    )
