"""The first step of an analysis: fit the requested model, and settle how to validate it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from discrim.analysis import setup
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message, notice, sample_count
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_sample
from discrim.data.dataset import Dataset
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.model.typicality import rejecting, with_reference
from discrim.request.options import Request
from discrim.steps.step import TrainingData
from discrim.validation.assessment import assess
from discrim.validation.observations import Observations
from discrim.validation.schemes import DEFAULT_FOLDS, Plan, Scheme
from discrim.validation.validatable import ValidatableModel, training_part

# The default folds are repeated on a small table, until there are so many held-out predictions.
# This and the limits below are judgements, of a steadier headline against the time of the refits.
_STEADY_PREDICTIONS = 400
_MOST_COLUMNS_TO_REPEAT = 100
_MOST_ROWS_TO_REPEAT = 100
_MOST_REPEATS = 20
# The same two limits for a fit that is tuned, or that reads the rows again.
_MOST_ROWS_TO_REPEAT_IF_SLOW = 40
_MOST_REPEATS_IF_SLOW = 5
# So many refits of a calibrated rule take a second or two.
_MOST_ROWS_TO_REFIT = 500

# Shrinkage is tried, for a notice, with under so many degrees of freedom to a column and at least
# so many columns. Both are judgements of where its gain is likely to repay a further validation.
_FEW_DEGREES_PER_COLUMN = 4
_LEAST_COLUMNS_TO_SHRINK = 5


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A fitted model, with all that the later steps of an analysis need to know of its fitting.

    Attributes
    ----------
    observations : Observations
        The independent units of the table's labelled rows.
    validatable : ValidatableModel
        The model, with those observations' rows.
    scheme : Scheme or None
        How it is to be validated, or None if it is not.
    stages : sequence of TrainingData
        The training rows before each of the model's steps, and after the last.
    sample : Batch
        A seeded sample of the rows after the last step, or all of them if they are few.
    """

    observations: Observations
    validatable: ValidatableModel
    scheme: Scheme | None
    stages: Sequence[TrainingData]
    sample: Batch

    @property
    def model(self) -> Model:
        return self.validatable.model

    @property
    def holdout(self) -> bool:
        """Whether the model was fitted to a training part alone."""
        return self.validatable.holdout is not None

    @property
    def selects(self) -> bool:
        """Whether a step chooses columns by how they separate the classes."""
        return any(step.selects for step in self.model.recipe.steps)

    @property
    def sampled(self) -> bool:
        """Whether the table has more rows than `sample` takes."""
        return self.observations.rows.count > SAMPLED_ROWS

    @property
    def prepared(self) -> TrainingData:
        """The training rows after all the steps, as the rule takes them."""
        return self.stages[-1]

    @property
    def before_selection(self) -> TrainingData:
        """The training rows before any step chose among the columns."""
        for step, stage in zip(self.model.recipe.steps, self.stages, strict=False):
            if step.reduces:
                return stage
        return self.prepared


def observations_of(request: Request, dataset: Dataset) -> Observations:
    """Return the independent units of the labelled rows. Without validation, each row is one."""
    grouped = dataset.coding.groups is not None
    independent = request.independent_rows or request.validation == "none"
    has_test_rows = request.validation == "given"
    return Observations.of(dataset.rows, grouped, independent, has_test_rows)


def fit_model(request: Request, dataset: Dataset, plan: Plan, positive: str | None) -> Fit:
    """Fit the model to all the labelled rows or, under a single holdout, to the training part.

    `positive` is the class whose posterior a cut-off applies to.
    """
    progress.begin("fit")
    observations = observations_of(request, dataset)
    recipe = setup.recipe_of(request, dataset, positive)
    holdout = _single_holdout(plan, observations)
    data = _training_data(recipe, observations.rows, holdout)
    coding = dataset.coding
    identifier = coding.wanted.identifier
    model, stages = Model.fit_stages(
        recipe,
        data,
        classes=coding.classes.values,
        encoding=coding.encoding,
        target=coding.wanted.target,
        identifier=None if identifier in dataset.table.unnamed else identifier,
        headers=dataset.table.headers,
        rest=coding.classes.rest,
        order=coding.classes.order,
        min_posterior=request.min_posterior,
    )
    prepared = stages[-1]
    sample = class_sample(prepared.rows, SAMPLED_ROWS, request.seed)
    model = rejecting(with_reference(model, stages, sample), request.reject)
    if model.rule.axes is None:
        model = replace(model, axes=reported_axes(model, prepared.moments, prepared.rows))
    validatable = ValidatableModel.of(model, data, observations.rows, holdout)
    return Fit(
        observations=observations,
        validatable=validatable,
        scheme=holdout or _scheme_after_fitting(request, plan, validatable, observations.grouped),
        stages=stages,
        sample=sample,
    )


def _single_holdout(plan: Plan, observations: Observations) -> Scheme | None:
    """Return the plan's scheme if it has one training part, which the fit must then keep to."""
    if plan.kind not in ("holdout", "given"):
        return None
    scheme = plan.scheme(observations.rows, closed_form=False, grouped=observations.grouped)
    return scheme.as_holdout


def _training_data(recipe: Recipe, rows: Rows, holdout: Scheme | None) -> TrainingData:
    """Return the rows to fit to. Refuse a holdout that leaves a class with none."""
    training = training_part(rows, holdout)
    if holdout is not None:
        totals = training.totals()
        if not totals.all():
            label = rows.schema.classes[int(totals.argmin())]
            raise DiscrimError("class_only_in_test", label=label)
    return TrainingData(training, recipe.method.per_class_covariance, for_report=True)


def _scheme_after_fitting(
    request: Request, plan: Plan, validatable: ValidatableModel, grouped: bool
) -> Scheme | None:
    """Return the scheme of validation, whose default depends on the fit; or None for none."""
    if request.validation == "none":
        return None
    closed_form = validatable.has_closed_form or _keeps_leave_one_out(validatable)
    left_to_default = not (request.validation or request.repeats or request.permutations)
    if left_to_default and not grouped and not closed_form:
        plan = replace(plan, repeats=_steadying_repeats(validatable.model, validatable.rows))
    return plan.scheme(validatable.rows, closed_form, grouped)


def _keeps_leave_one_out(validatable: ValidatableModel) -> bool:
    """Return whether a calibrated rule is to be left out row by row, as it would be uncalibrated.

    Calibration then leaves the headline as it was. That takes a refit for each row, so a larger
    table has the default folds.
    """
    rows = validatable.rows
    small = (
        rows.count <= _MOST_ROWS_TO_REFIT and len(rows.schema.columns) <= _MOST_COLUMNS_TO_REPEAT
    )
    if not (small and rows.batches.resident and validatable.model.recipe.calibrate):
        return False
    plain_recipe = replace(validatable.model.recipe, calibrate=False)
    return replace(validatable.model, recipe=plain_recipe).closed_form is not None


def _steadying_repeats(model: Model, rows: Rows) -> int:
    """Return how many times to repeat k-fold validation when the user has not said.

    On few rows, the luck of one division into ten folds would move the headline. Leave-one-out has
    no such luck, but where variables are selected it varies twice as much between samples, and its
    interval often misses.
    """
    recipe = model.recipe
    reads_rows = recipe.needs_all_rows or any(step.reads_rows for step in recipe.steps)
    tunes = recipe.method.tunes or recipe.method.robust or model.rule.state.regularized
    slow = reads_rows or tunes
    most_rows = _MOST_ROWS_TO_REPEAT_IF_SLOW if slow else _MOST_ROWS_TO_REPEAT
    most_repeats = _MOST_REPEATS_IF_SLOW if slow else _MOST_REPEATS
    if rows.count <= DEFAULT_FOLDS:  # Each row is then a fold, in any division.
        return 1
    if rows.count > most_rows or len(rows.schema.columns) > _MOST_COLUMNS_TO_REPEAT:
        return 1
    return min(math.ceil(_STEADY_PREDICTIONS / rows.count), most_repeats)


def fit_notices(fit: Fit, accuracy: float, seed: int) -> list[Message]:
    """Return what the user should know of the fit, given its held-out `accuracy`."""
    recipe = fit.model.recipe
    rule = fit.model.rule
    notices = [*recipe.notices(), *rule.notices]
    assumes_proportions = rule.probabilistic and recipe.method.priors is None
    for step, fitted in zip(recipe.steps, fit.model.steps, strict=True):
        notices += step.notices(fitted, assumes_proportions)
    notices += recipe.method.notices(rule)

    rows = fit.validatable.rows
    class_sizes = zip(rows.schema.classes, rows.sizes, strict=True)
    single_row_classes = [label for label, size in class_sizes if size == 1]
    if single_row_classes:
        notices.append(notice("single_row_classes", classes=single_row_classes))

    shrunk_accuracy = _accuracy_if_shrunk(fit, seed)
    if shrunk_accuracy is not None and shrunk_accuracy > accuracy:
        moments = fit.prepared.moments
        sizes = {"samples": sample_count(moments.n), "columns": moments.width}
        notices.append(notice("narrow_margin", accuracy=shrunk_accuracy, **sizes))
    return notices


def _accuracy_if_shrunk(fit: Fit, seed: int) -> float | None:
    """Return the held-out accuracy that the same rule would have with automatic shrinkage.

    It is tried only for a validated, unshrunk rule with no steps and few rows for its columns.
    Otherwise, or if it cannot be fitted, return None.
    """
    model = fit.model
    scheme = fit.scheme
    shrunk_method = model.recipe.requested.method.shrunk()
    if scheme is None or shrunk_method is None or model.steps or model.rule.state.shrinkage != 0:
        return None
    moments = fit.prepared.moments
    few_rows = moments.dof < _FEW_DEGREES_PER_COLUMN * moments.width
    if not few_rows or moments.width < _LEAST_COLUMNS_TO_SHRINK:
        return None

    if scheme.kind == "loo":  # A shrunk rule has no closed form, so it takes the default folds.
        rows = fit.validatable.rows
        scheme = Plan(seed=seed).scheme(rows, closed_form=False, grouped=scheme.grouped)
    # Only the recipe changes, not the fitted rule. Clearing `holdout` has every fold refitted.
    shrunk_model = replace(model, recipe=replace(model.recipe, method=shrunk_method))
    try:
        assessment = assess(
            replace(fit.validatable, model=shrunk_model, holdout=None), scheme, seed
        )
    except DiscrimError:
        return None
    return assessment.metrics.accuracy
