"""An analysis from given means and covariances, as in a textbook exercise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.predict import prediction_of
from discrim.analysis.results import FromParameters
from discrim.analysis.tables import functions
from discrim.analysis.tables.descriptive import group_statistics
from discrim.analysis.tables.exercise import worked_exercise
from discrim.analysis.tables.grid import Grid, Tables, gathered
from discrim.analysis.tables.significance import SignificanceTests
from discrim.analysis.tables.worked import Worked
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.given import given_moments
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows
from discrim.data.dataset import for_predicting
from discrim.data.parameter_sheet import ParameterSheet
from discrim.methods import METHODS
from discrim.model.model import Model
from discrim.request.layout import Layout
from discrim.request.options import Request
from discrim.steps.encode import Encoding
from discrim.steps.step import TrainingData

# The equations get digits enough for the classes of so many.
_MOST_TRIED_SAMPLES = 2000


def from_parameters(data: Any, request: Request, names: Mapping[str, str]) -> FromParameters:
    """`data` is a table of samples, or None for the sheet's own."""
    layout = request.layout if data is None else Layout()
    sheet = ParameterSheet.read(request.parameters, layout, names.get("parameters"))
    if request.cutoff and request.positive is None:
        raise DiscrimError("option_needs_flag", option="cutoff", other="positive")
    model, moments, notices = _model(sheet, request)
    if data is None:
        samples = sheet.samples if sheet.samples.height else sheet.named_means
        notices += [notice("means_classified")] * (not sheet.samples.height)
        reading = replace(request, layout=Layout(), id=samples.columns[0])
        dataset = for_predicting(samples, reading, model, sheet.table.name, None)
    else:
        notices += [notice("sheet_samples_unused")] * bool(sheet.samples.height)
        dataset = for_predicting(data, request, model, names.get("data"), None)
    found = prediction_of(model, dataset, request)
    cases = next(iter(dataset.cases))
    whole = np.flatnonzero(~np.isnan(cases.X).any(axis=1))[:_MOST_TRIED_SAMPLES]
    X, labels = cases.X[whole], cases.whereabouts(whole)[:, -1].cast(pl.String).to_list()
    sample = Batch(np.vstack([X, sheet.means]), np.zeros(len(X) + moments.n_present, np.intp))

    spread = sheet.common is not None or bool(sheet.own)
    tables, skipped = _tables(model, moments, sheet, spread)
    worked: list[Worked] = []
    try:
        worked = worked_exercise(moments, model.rule, list(zip(labels, X, strict=True)), spread)
    except DiscrimError as error:
        skipped["steps"] = error.message
    origin = found.origin
    changed: dict[str, Any] = {
        "request": replace(request, parameters=sheet.table.name),
        "options": {**found.options, "parameters": sheet.table.name},
        "origin": replace(
            origin,
            layout=sheet.table.layout if data is None else origin.layout,
            paths=[*origin.paths, *(path.resolve() for path in sheet.table.paths)],
        ),
        "results": tables | dict(found.results),
        "notices": [*notices, *model.rule.notices, *found.notices],
        "skipped": skipped,
    }
    return FromParameters(
        **{each.name: getattr(found, each.name) for each in fields(found)} | changed,
        sample=sample,
        worked=worked,
        covariances=_covariances(moments) if spread else {},
        samples_apart=data is not None,
    )


def _model(sheet: ParameterSheet, request: Request) -> tuple[Model, Moments, list[Message]]:
    """A rule with one covariance takes the common one, and any other takes each class's own."""
    schema = sheet.schema
    options = request.method_options
    if not sheet.counts and METHODS[request.method].takes("priors", options):
        request = replace(request, method_options={"priors": "equal", **options})
    recipe = setup.recipe_for(request, schema.classes, {}, request.positive)
    if (method := recipe.method).needs_all_rows or method.tunes:
        raise DiscrimError("method_needs_rows", method=method.title)
    own = bool(sheet.own) and (method.per_class_covariance or sheet.common is None)
    covariance = sheet.own if own else sheet.common
    if covariance is None and request.method_options.get("covariance") != "identity":
        raise DiscrimError("sheet_needs_covariance", path=sheet.table.name)
    moments = given_moments(schema, sheet.means, covariance, sheet.counts)
    notices = []
    if own and not method.per_class_covariance:
        notices.append(notice("pooled_by_counts" if sheet.counts else "pooled_equally"))
    elif sheet.own and not own:
        notices.append(notice("common_covariance_used"))
    model = Model.from_moments(
        recipe,
        moments,
        classes=np.array(schema.classes),
        encoding=Encoding.of(schema.columns, {}),
        min_posterior=request.min_posterior,
    )
    return model, moments if own else moments.pooled(), notices


def _covariances(moments: Moments) -> dict[str | None, Grid]:
    columns, separate = moments.schema.columns, moments.separate
    labels, dofs = (
        (moments.schema.classes, moments.counts - 1) if separate else ([None], [moments.dof])
    )
    return {
        label: Grid("variable", columns, "other", columns, {"covariance": scatter.dense() / dof})
        for label, scatter, dof in zip(labels, moments.scatters, dofs, strict=True)
    }


def _tables(
    model: Model, moments: Moments, sheet: ParameterSheet, spread: bool
) -> tuple[Tables, dict[str, Message]]:
    """Tests need the classes' sizes. `spread` says that a covariance was given."""
    rule, schema, shape = model.rule, moments.schema, moments.means.T.shape
    no_rows = Rows.of(Batch(moments.means[:0], np.empty(0, np.intp)), schema)
    data = TrainingData(no_rows, moments.separate, moments)
    tests, described = SignificanceTests(data, 0), group_statistics(data, rule)
    makers = {"classification_functions": lambda: functions.classification_tables(rule)}
    if spread and (axes := functions.reported_axes(model, moments, None)):
        makers["eigenvalues"] = lambda: functions.canonical_tables(rule, axes, moments)
    if spread and sheet.counts:
        makers |= {"manova": tests.manova, "pairwise": tests.pairwise, "wilks": tests.wilks}
        makers |= {"box_m": tests.box_m} if moments.separate else {}
    else:
        described.pop("univariate")
        statistics = described["group_statistics"]
        assert isinstance(statistics, Grid)
        counts = np.broadcast_to(sheet.counts or np.nan, shape)
        described["group_statistics"] = replace(
            statistics, layers={**statistics.layers, "count": counts}
        )
    if not spread:
        described.pop("pooled", None)
    tables, skipped = gathered(makers)
    return described | tables, skipped
