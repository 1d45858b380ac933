"""An analysis from given means and covariances, as in a textbook exercise.

The parameters make a model with no training rows. That model classifies the samples just as a
saved one would, and the tables that need only moments are added to the result.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.predict import prediction_of
from discrim.analysis.results import FromParameters
from discrim.analysis.tables import descriptive, functions
from discrim.analysis.tables.grid import Grid, Tables, make_tables
from discrim.analysis.tables.significance import SignificanceTests
from discrim.analysis.tables.worked import WorkedStep, worked_exercise
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.given import given_moments
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows
from discrim.data.dataset import Dataset, for_predicting
from discrim.data.parameter_sheet import ParameterSheet
from discrim.methods import METHODS
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.model.typicality import rejecting
from discrim.request.layout import Layout
from discrim.request.options import Request
from discrim.steps.encode import Encoding
from discrim.steps.step import TrainingData

# A report prints its equations with digits enough to give up to this many samples their classes.
_MAX_CHECKED_SAMPLES = 2000


def from_parameters(data: Any, request: Request, names: Mapping[str, str]) -> FromParameters:
    """Return the analysis of the parameter sheet that `request.parameters` names.

    `data` is a table of samples to classify, or None for those on the sheet. `names` may give the
    "data" and "parameters" files other names to go by.
    """
    samples_apart = data is not None
    # The request's layout describes the table of samples if there is one, and otherwise the sheet.
    sheet_layout = Layout() if samples_apart else request.layout
    sheet = ParameterSheet.read(request.parameters, sheet_layout, names.get("parameters"))
    if request.cutoff and request.positive is None:
        raise DiscrimError("option_needs_flag", option="cutoff", other="positive")
    model, moments, about_covariance = _model(sheet, request)
    dataset, about_samples = _samples(data, names.get("data"), sheet, request, model)
    prediction = prediction_of(model, dataset, request)

    has_covariance = sheet.common_covariance is not None or bool(sheet.class_covariances)
    tables, skipped = _tables(model, moments, sheet.counts, has_covariance)
    sample_names, X = _complete_samples(dataset)
    worked: list[WorkedStep] = []
    try:
        samples = list(zip(sample_names, X, strict=True))
        worked = worked_exercise(moments, model.rule, samples, has_covariance)
    except DiscrimError as error:
        skipped["steps"] = error.message

    origin = replace(
        prediction.origin,
        layout=prediction.origin.layout if samples_apart else sheet.table.layout,
        paths=[*prediction.origin.paths, *(path.resolve() for path in sheet.table.paths)],
    )
    prediction = replace(
        prediction,
        request=replace(request, parameters=sheet.table.name),
        options={**prediction.options, "parameters": sheet.table.name},
        origin=origin,
        results=tables | dict(prediction.results),
        notices=[*about_covariance, *about_samples, *model.rule.notices, *prediction.notices],
        skipped={**skipped, **prediction.skipped},
    )
    samples_and_means = np.vstack([X, sheet.means])
    return FromParameters(
        **vars(prediction),
        sample=Batch(samples_and_means, np.zeros(len(samples_and_means), np.intp)),
        worked=worked,
        covariances=_covariances(moments) if has_covariance else {},
        samples_apart=samples_apart,
    )


def _recipe(sheet: ParameterSheet, request: Request) -> Recipe:
    """Return the recipe that the request asks for, if its method can do without rows."""
    options = request.method_options
    # Without the classes' sizes, there can be no proportional priors.
    if not sheet.counts and METHODS[request.method].takes("priors", options):
        request = replace(request, method_options={"priors": "equal", **options})
    recipe = setup.recipe_for(request, sheet.schema.classes, {}, request.positive)
    if recipe.method.needs_all_rows or recipe.method.tunes:
        raise DiscrimError("method_needs_rows", method=recipe.method.title)
    return recipe


def _model(sheet: ParameterSheet, request: Request) -> tuple[Model, Moments, list[Message]]:
    """Return the model, the moments that it was made from, and any notice of which those are.

    A rule with one covariance takes the sheet's common one or, failing that, pools the classes'
    own. Any other rule takes the classes' own or, failing those, the common one.
    """
    recipe = _recipe(sheet, request)
    per_class_rule = recipe.method.per_class_covariance
    uses_class_covariances = bool(sheet.class_covariances) and (
        per_class_rule or sheet.common_covariance is None
    )
    covariance = sheet.class_covariances if uses_class_covariances else sheet.common_covariance
    if covariance is None and request.method_options.get("covariance") != "identity":
        raise DiscrimError("sheet_needs_covariance", path=sheet.table.name)
    notices = []
    if uses_class_covariances and not per_class_rule:
        notices.append(notice("pooled_by_counts" if sheet.counts else "pooled_equally"))
    elif sheet.class_covariances and not uses_class_covariances:
        notices.append(notice("common_covariance_used"))

    moments = given_moments(sheet.schema, sheet.means, covariance, sheet.counts)
    model = Model.from_moments(
        recipe,
        moments,
        classes=np.array(sheet.schema.classes),
        encoding=Encoding.of(sheet.schema.columns, {}),
        min_posterior=request.min_posterior,
    )
    if not uses_class_covariances:
        moments = moments.pooled()
    return rejecting(model, request.reject), moments, notices


def _samples(
    data: Any, name: str | None, sheet: ParameterSheet, request: Request, model: Model
) -> tuple[Dataset, list[Message]]:
    """Return the rows to classify, and any notice of which those are.

    They are those of `data`, or else the sheet's samples, or else the class means.
    """
    sheet_has_samples = sheet.samples.height > 0
    if data is not None:
        notices = [notice("sheet_samples_unused")] if sheet_has_samples else []
        return for_predicting(data, request, model, name, None), notices
    notices = [] if sheet_has_samples else [notice("means_classified")]
    samples = sheet.samples if sheet_has_samples else sheet.named_means
    request = replace(request, layout=Layout(), id=samples.columns[0])
    return for_predicting(samples, request, model, sheet.table.name, None), notices


def _complete_samples(dataset: Dataset) -> tuple[list[str], Floats]:
    """Return the names and values of the first samples that have no missing value.

    A name is the sample's identifier or, if there is none, its row number.
    """
    cases = next(iter(dataset.cases))
    rows = np.flatnonzero(~np.isnan(cases.X).any(axis=1))[:_MAX_CHECKED_SAMPLES]
    names = cases.whereabouts(rows)[:, -1].cast(pl.String).to_list()
    return names, cases.X[rows]


def _covariances(moments: Moments) -> dict[str | None, Grid]:
    """Return each class's covariance under its label, or the common one under None."""
    columns = moments.schema.columns

    def grid(covariance: Floats) -> Grid:
        return Grid("variable", columns, "other", columns, {"covariance": covariance})

    if not moments.separate:
        return {None: grid(moments.scatters[0].dense() / moments.dof)}
    by_class = zip(moments.schema.classes, moments.scatters, moments.counts, strict=True)
    return {label: grid(scatter.dense() / (count - 1)) for label, scatter, count in by_class}


def _tables(
    model: Model, moments: Moments, counts: list[float] | None, has_covariance: bool
) -> tuple[Tables, dict[str, Message]]:
    """Return the tables that the parameters support, and the reasons for any that were skipped.

    The tests need both a covariance and the classes' `counts`.
    """
    rule = model.rule
    makers: dict[str, Callable[[], Tables]] = {
        "classification_functions": partial(functions.classification_tables, rule)
    }
    axes = functions.reported_axes(model, moments, None) if has_covariance else None
    if axes is not None:
        makers["eigenvalues"] = partial(functions.canonical_tables, rule, axes, moments)

    if has_covariance and counts:
        no_rows = Rows.of(Batch(moments.means[:0], np.empty(0, np.intp)), moments.schema)
        data = TrainingData(no_rows, moments.separate, moments)
        described = descriptive.group_statistics(data, rule)
        tests = SignificanceTests(data, seed=0)
        makers |= {"manova": tests.manova, "pairwise": tests.pairwise, "wilks": tests.wilks}
        if moments.separate:
            makers["box_m"] = tests.box_m
    else:
        # Where no counts were given, the moments have huge ones, which must not be shown.
        shown_counts = np.array(counts) if counts else np.full(rule.n_classes, np.nan)
        statistics = descriptive.class_statistics(moments, rule.priors, shown_counts)
        described = {"group_statistics": statistics}
        if has_covariance:
            described |= descriptive.pooled_table(moments)

    tables, skipped = make_tables(makers)
    return described | tables, skipped
