"""Several methods validated on the same folds: the user's candidates, or else every method."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import contenders, notices, setup
from discrim.analysis.contenders import CHOOSER, COMPARED_METHODS, ComparedMethod
from discrim.analysis.fitting import observations_of
from discrim.analysis.full_reports import can_be_repeated, full_report_options
from discrim.analysis.model_tables import candidate_table, locate_observations
from discrim.analysis.questions import settle_doubts
from discrim.analysis.references import ReferenceRule
from discrim.analysis.results import Comparison
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.grid import frame
from discrim.analysis.tables.paired import HeldOutResults, paired_table
from discrim.analysis.tables.performance import case_table, column_table
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message
from discrim.core.rows import Rows
from discrim.data.dataset import Dataset, for_fitting
from discrim.data.row_counts import LISTED_ROWS
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, assess
from discrim.validation.metrics import Metrics
from discrim.validation.observations import Observations
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored
from discrim.validation.validatable import (
    ValidatableModel,
    judged_costs,
    judged_priors,
    training_part,
)

# Expected costs that agree to so many decimals are tied, and the earlier method is then the best.
_COST_DECIMALS = 12


@dataclass(frozen=True, kw_only=True)
class _Validated:
    """One method's results."""

    model: Model  # Fitted to all the rows, or to a single holdout's training part.
    metrics: Metrics
    figures: dict[str, Any]  # Its row of the comparison table.
    held_out: HeldOutResults


@dataclass(frozen=True, kw_only=True)
class _Contest:
    """What every method in a comparison shares."""

    request: Request
    dataset: Dataset
    rows: Rows  # The observations, in memory.
    scheme: Scheme
    positive: str | None  # The class that a cut-off, sensitivity and specificity are about.

    def validate(self, contender: ComparedMethod) -> _Validated:
        """Fit and validate one method, or raise the reason why that cannot be done."""
        contender.method_type.check_comparable(self.rows.count)
        recipe = contender.recipe(self.request, self.dataset, self.positive)
        rows = contender.rows(self.rows, self.dataset)
        validatable = ValidatableModel.fit(recipe, rows, self.scheme.as_holdout)
        scores = validatable.stored_scores(self.scheme)

        # All are judged alike, even a method that cannot itself use the priors or the costs.
        common = setup.recipe_of(self.request, self.dataset, self.positive)
        judged_alike = replace(
            validatable, priors=judged_priors(common, len(rows.sizes)), costs=judged_costs(common)
        )
        assessment = assess(judged_alike, self.scheme, self.request.seed, validator=scores)
        metrics = assessment.metrics
        if not metrics.n:
            raise DiscrimError("no_test_rows")
        return _Validated(
            model=validatable.model,
            metrics=metrics,
            figures=self._figures(validatable, assessment),
            held_out=HeldOutResults.of(
                scores.repeats, self.scheme, metrics.accuracy, validatable.probabilistic
            ),
        )

    def _figures(self, validatable: ValidatableModel, assessment: Assessment) -> dict[str, Any]:
        """Return a method's figures, by the comparison table's columns."""
        metrics = assessment.metrics
        low, high = metrics.accuracy_interval
        figures: dict[str, Any] = {
            "training_accuracy": _resubstitution_accuracy(validatable),
            "accuracy": metrics.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "balanced_accuracy": metrics.balanced_accuracy,
            **_mean_auc(assessment),
            "expected_cost": metrics.expected_cost,
        }
        if self.positive is not None:
            code = self.rows.schema.classes.index(self.positive)
            figures["sensitivity"] = metrics.rates["recall"].values[code]
            figures["specificity"] = metrics.rates["specificity"].values[code]
        model = validatable.model
        if model.cutoff is not None:
            figures["cutoff"] = model.cutoff.posterior
        rule = model.rule.members[0]
        if isinstance(rule, ReferenceRule) and self.request.candidates:
            figures["tuned"] = ", ".join(f"{name}={value}" for name, value in rule.settings.items())
        return figures


def compare(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Comparison:
    """Read a table, and return the held-out figures of several methods on the same folds.

    The best row of the table would flatter, since it is picked on the figures that it then quotes.
    So the headline is that of the user's first candidate or, if there are none, that of
    `--method auto`, which repeats its choice in every fold.

    `names` may give the "data" and "test" files other names to go by in the results.
    """
    _check_validation(request)
    candidates = contenders.candidates_of(request)
    own = {candidate.name: contenders.checked(candidate, request) for candidate in candidates}
    titles = {candidate.name: contenders.title_of(candidate) for candidate in candidates}
    compared = own or COMPARED_METHODS

    progress.begin("read")
    dataset = for_fitting(data, request, Message("error.comparison"), names or {})
    dataset = settle_doubts(dataset, request)
    observations = observations_of(request, dataset)
    positive, positive_notices = _positive_class(request, dataset, compared)
    asked = setup.recipe_of(request, dataset, positive)
    rows = observations.rows.with_batch(observations.rows.concatenate())
    scheme = setup.plan_of(request).scheme(rows, closed_form=False, grouped=observations.grouped)
    contest = _Contest(
        request=request, dataset=dataset, rows=rows, scheme=scheme, positive=positive
    )

    leader = next(iter(own), CHOOSER)
    validated, failures = _validate_all(contest, compared, leader)
    model = validated[leader].model
    tables = case_table(dataset) | column_table(dataset, request)
    if own:
        definitions = pl.Series("options", [candidate.definition for candidate in candidates])
        table = _comparison_table(compared, validated, recommended=None)
        tables["comparison"] = table.with_columns(definitions)
        title = Message("report.name", {"name": titles[leader]})
    else:
        tables["comparison"] = _comparison_table(compared, validated, recommended=CHOOSER)
        tables |= candidate_table(model)
        title = model.recipe.method.title
    tables |= paired_table({name: each.held_out for name, each in validated.items()}, scheme, rows)
    tables["disagreements"], n_disagreements = _disagreements(dataset, observations, validated)

    classes = dataset.rows.schema.classes
    summary = Summary(
        method=leader if own else model.recipe.method.name,
        rows=float(dataset.row_counts.totals.sum()),
        classes=len(classes),
        variables=len(rows.schema.columns),
        validation=scheme.kind,
        folds=scheme.folds,
        repeats=scheme.repeats,
        grouped=scheme.grouped,
        positive=positive,
        disagreements=n_disagreements,
    )
    metrics = {"held_out": validated[leader].metrics}
    choice_notices = [] if own else model.recipe.notices()
    return Comparison(
        **setup.outcome_fields(request, dataset),
        method=title,
        summary=with_figures(summary, metrics, Counter(), classes, asked),
        results=tables,
        notices=[*choice_notices, *observations.notices, *dataset.notices, *positive_notices],
        skipped=failures,
        titles=titles,
        candidate_options={candidate.name: candidate.options for candidate in candidates},
        full_reports={
            name: full_report_options(compared[name], request, dataset, observations, scheme)
            for name in validated
            if can_be_repeated(compared[name], request, dataset, observations)
        },
    )


def _check_validation(request: Request) -> None:
    """Refuse a request that does not give the methods exactly one set of held-out rows."""
    if request.validation == "none":
        raise DiscrimError("comparison_needs_validation", option="validate")
    if request.further_tests:
        raise DiscrimError("comparison_has_one_test", option="test")
    if request.validates_training_part:
        raise DiscrimError("comparison_has_one_validation", option="validate")


def _positive_class(
    request: Request, dataset: Dataset, compared: Mapping[str, ComparedMethod]
) -> tuple[str | None, list[Message]]:
    """Return the positive class and any notice, if the user named it or asked for a cut-off."""
    has_own_cutoff = any("cutoff" in each.request_options for each in compared.values())
    if request.positive or request.versus_rest or request.cutoff or has_own_cutoff:
        return notices.positive_class(request, dataset)
    return None, []


def _validate_all(
    contest: _Contest, compared: Mapping[str, ComparedMethod], leader: str
) -> tuple[dict[str, _Validated], dict[str, Message]]:
    """Return the results of each method that can be fitted, and the reason for each that cannot.

    The `leader` gives the headline, so there is no comparison without it.
    """
    progress.begin("compare")
    validated = {}
    failures = {}
    for name, contender in progress.tracked(compared.items(), len(compared)):
        try:
            validated[name] = contest.validate(contender)
        except DiscrimError as error:
            if name != leader:
                failures[name] = error.message
            elif contest.request.candidates:
                raise contenders.refusal_of(name, error.message) from error
            else:
                raise DiscrimError("nothing_to_compare", cause=error.message) from error
    return validated, failures


def _resubstitution_accuracy(validatable: ValidatableModel) -> float:
    """Return the model's accuracy on the rows that it was fitted to."""
    training = training_part(validatable.rows, validatable.holdout).concatenate()
    scored = Scored.by_model(validatable.model, training)
    return float(np.average(scored.predicted == scored.codes, weights=scored.weights))


def _mean_auc(assessment: Assessment) -> dict[str, float]:
    """Return the mean AUC over the classes that have one, with the means of their 95% limits.

    However the classes' areas are correlated, their mean varies no more than they do on average.
    """
    areas = [curve.quoted for curve in assessment.roc if not np.isnan(curve.area.auc)]
    by_class = [(area.auc, area.low, area.high) for area in areas]
    means = np.mean(by_class, axis=0) if areas else np.full(3, np.nan)
    return dict(zip(("auc", "auc_low", "auc_high"), means.tolist(), strict=True))


def _comparison_table(
    compared: Mapping[str, ComparedMethod],
    validated: Mapping[str, _Validated],
    recommended: str | None,
) -> pl.DataFrame:
    """Return a row for every method, with no figures for one that could not be fitted."""
    records: list[dict[str, Any]] = []
    for name in compared:
        figures = validated[name].figures if name in validated else {}
        records.append({"method": name, **figures})
    table = frame(records)
    best_row = table["expected_cost"].round(_COST_DECIMALS).arg_min()
    return table.with_columns(
        best=pl.int_range(table.height) == best_row,
        recommended=pl.col("method").eq_missing(recommended),
    )


def _disagreements(
    dataset: Dataset, observations: Observations, validated: Mapping[str, _Validated]
) -> tuple[pl.DataFrame, int]:
    """Return the list of rows on which the methods disagree, and their number before it was cut.

    Rows that most methods get wrong come first.
    """
    # Every method held out the same observations. Shape (n_methods, n_held_out).
    scored = [result.held_out.first_repeat for result in validated.values()]
    predicted = np.array([each.predicted for each in scored])
    actual = scored[0].codes
    positions = scored[0].positions
    first_rows = observations.first_rows
    if first_rows is not None:
        positions = first_rows[positions]

    disputed = np.flatnonzero((predicted != predicted[0]).any(axis=0))
    # A count that was written out as several observations is listed once.
    _, first_of_each_row = np.unique(positions[disputed], return_index=True)
    disputed = disputed[first_of_each_row]
    n_wrong = (predicted[:, disputed] != actual[disputed]).sum(axis=0)
    shown = disputed[np.argsort(-n_wrong, kind="stable")][:LISTED_ROWS]

    columns = {"actual": actual[shown]} | dict(zip(validated, predicted[:, shown], strict=True))
    labels = pl.Series(dataset.rows.schema.classes)
    table = locate_observations(dataset.cases, None, positions[shown]).with_columns(
        labels.gather(codes).alias(name) for name, codes in columns.items()
    )
    return table, len(disputed)
