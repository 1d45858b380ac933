"""The further samples of a study with given test rows, beside "training" and "held_out".

"cross_validated" is the training rows, validated as if there were no others. "test_2", "test_3"
and so on are the test tables after the first. "held_out" is still the first test table's rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from discrim.analysis import setup
from discrim.analysis.fitting import Fit, fit_model
from discrim.analysis.predict import resemble_training_rows
from discrim.analysis.summary import Summary
from discrim.analysis.validating import Performance
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Ints
from discrim.core.rows import Batch, Rows
from discrim.data.dataset import Dataset
from discrim.data.further_tests import for_testing
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, assess, curves_within_folds
from discrim.validation.observations import Observations
from discrim.validation.roc import Roc
from discrim.validation.schemes import Plan, Scheme, every_row_tested

CROSS_VALIDATED = "cross_validated"


@dataclass(frozen=True, kw_only=True)
class Study:
    """An analysis's performance on all its samples.

    Attributes
    ----------
    performance : Performance
        With the further samples added. "held_out" stays last, as the one to quote.
    tests : mapping of str to Dataset
        The test tables after the first, by sample.
    cross_validation : Scheme or None
        How the training rows were validated, if they were.
    notices : sequence of Message
    """

    performance: Performance
    tests: Mapping[str, Dataset]
    cross_validation: Scheme | None
    notices: Sequence[Message]

    def test_files(self, dataset: Dataset) -> dict[str, str]:
        """Return the name of each test table by its sample. `dataset` has the first."""
        first = dataset.origin.test_name
        files = {} if first is None else {"held_out": first}
        return files | {sample: test.table.name for sample, test in self.tests.items()}

    def cross_validated_summary(self, summary: Summary) -> Summary | None:
        """Return the summary with the scheme of the training rows' validation, if there was one."""
        scheme = self.cross_validation
        if scheme is None:
            return None
        return replace(
            summary,
            validation=scheme.kind,
            folds=scheme.folds,
            repeats=scheme.repeats,
            grouped=scheme.grouped,
        )


def study_of(
    request: Request, dataset: Dataset, fit: Fit, performance: Performance, positive: str | None
) -> Study:
    """Return the study that the request asks for. It may have no further sample at all."""
    assessments = dict(performance.assessments)
    curves = dict(performance.curves)
    scheme = None
    within_folds = performance.within_folds
    if request.validates_training_part:
        scheme, assessment, averaged = _validated_training_rows(request, dataset, positive)
        assessments[CROSS_VALIDATED] = assessment
        curves[CROSS_VALIDATED] = averaged or assessment.roc
        within_folds = averaged is not None

    tests = {}
    notices = []
    names = setup.further_test_names(request)
    for number, (data, name) in enumerate(zip(request.further_tests, names, strict=True), 2):
        sample = f"test_{number}"
        tests[sample], assessment, of_file = _tested(data, name, request, dataset, fit)
        assessments[sample] = assessment
        # A cut-off that was chosen on the test rows would flatter the rule.
        curves[sample] = assessment.roc_sample.at_cutoffs_of(assessment.roc, curves["training"])
        file_name = PurePath(name).name  # A report that is handed on should show no folders.
        notices += [notice("in_test_file", path=file_name, notice=message) for message in of_file]

    if "held_out" in assessments:
        assessments["held_out"] = assessments.pop("held_out")
        curves["held_out"] = curves.pop("held_out")
    return Study(
        performance=replace(
            performance, assessments=assessments, curves=curves, within_folds=within_folds
        ),
        tests=tests,
        cross_validation=scheme,
        notices=notices,
    )


def _validated_training_rows(
    request: Request, dataset: Dataset, positive: str | None
) -> tuple[Scheme, Assessment, list[Roc] | None]:
    """Return what an analysis of the training rows alone would give.

    That is its scheme, its held-out assessment, and any curves that replace the pooled ones.
    """
    alone = replace(request, test=None, further_tests=(), split=None, permutations=None)
    training = replace(dataset, rows=_training_rows(dataset.rows, bool(dataset.coding.groups)))
    fit = fit_model(alone, training, setup.plan_of(alone), positive)
    assert fit.scheme is not None
    progress.begin("validate")
    assess_by = partial(assess, fit.validatable, seed=request.seed)
    assessment = assess_by(fit.scheme)
    averaged = None
    if fit.scheme.leaves_out_single_rows:
        rows = fit.validatable.rows
        averaged = curves_within_folds(assess_by, assessment.roc, rows, request.seed)
    return fit.scheme, assessment, averaged


def _training_rows(rows: Rows, grouped: bool) -> Rows:
    """Return the rows that are not marked for testing, numbered as if there were no others."""
    batches = rows.where(Batch.is_training).batches
    n_classes = len(rows.sizes)
    sizes = np.array(batches.map(lambda batch: batch.sizes(n_classes)).collect())
    groups = None
    if grouped:
        groups = batches.map(lambda batch: np.unique(np.asarray(batch.groups))).reduce(np.union1d)
    sizes_before = list(sizes.cumsum(axis=0) - sizes)
    batches = batches.map(partial(_renumbered, groups), sizes_before).remembered()
    return replace(rows, batches=batches, sizes=sizes.sum(axis=0))


def _renumbered(all_groups: Ints | None, batch: Batch, sizes_before: Ints) -> Batch:
    """Return the batch placed after so many rows of each class, with its groups coded from 0."""
    groups = None if all_groups is None else np.searchsorted(all_groups, np.asarray(batch.groups))
    start = int(sizes_before.sum())
    return Batch(batch.X, batch.codes, batch.weights, groups, start=start, before=sizes_before)


def _tested(
    data: Any, name: str, request: Request, dataset: Dataset, fit: Fit
) -> tuple[Dataset, Assessment, list[Message]]:
    """Read a further test table, and return it, the model's assessment on it, and its notices."""
    try:
        progress.begin("read")
        test = for_testing(data, name, request, dataset, fit.model)
        progress.begin("validate")
        if dataset.rows.batches.resident and test.rows.batches.resident:
            observations, scheme = _beside_training_rows(test, dataset, request)
        else:
            observations, scheme = _by_themselves(test, fit, request)
    except DiscrimError as error:
        raise DiscrimError("in_test_file", option="test", path=name, cause=error.message) from error
    validatable = replace(fit.validatable, rows=observations.rows, holdout=scheme)
    already_said = dataset.notices
    notices = [
        message
        for message in test.notices
        if "count" in message.fields or message not in already_said
    ]
    return test, assess(validatable, scheme, request.seed), [*observations.notices, *notices]


def _beside_training_rows(
    test: Dataset, dataset: Dataset, request: Request
) -> tuple[Observations, Scheme]:
    """Return the training and the test rows together, and the scheme that holds out the latter.

    Rows and groups that the two share are then dealt with as they are in the first test table.
    """
    batches = [dataset.rows.where(Batch.is_training).concatenate(), test.rows.concatenate()]
    joined = replace(Batch.joined(batches), index=None)
    rows = dataset.rows.with_batch(joined)
    grouped = joined.groups is not None and test.coding.groups is not None
    observations = Observations.of(rows, grouped, request.independent_rows, tested=True)
    plan = Plan(kind="given")
    scheme = plan.scheme(observations.rows, closed_form=False, grouped=observations.grouped)
    return observations, scheme


def _by_themselves(test: Dataset, fit: Fit, request: Request) -> tuple[Observations, Scheme]:
    """Return test rows that are too many to set beside the training rows, and their scheme.

    As for a saved model, only their moments can show that they are the training rows again.
    """
    grouped = test.coding.groups is not None
    observations = Observations.of(test.rows, grouped, request.independent_rows)
    if resemble_training_rows(fit.model, test.rows):
        observations = replace(observations, notices=[notice("seen_rows"), *observations.notices])
    return observations, every_row_tested(observations.grouped)
