"""From tables and a request, or a saved model, to the rows of an analysis."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.attendance import Attendance
from discrim.analysis.cases import Cases, Coding
from discrim.analysis.classes import model_classes, settle_classes
from discrim.analysis.predictors import Choice
from discrim.analysis.request import Request
from discrim.analysis.survey import Source, Survey, layout_of
from discrim.core.parts import Parts
from discrim.core.rows import Rows, Schema
from discrim.estimators.inputs import precision_of
from discrim.estimators.labels import check_classes
from discrim.estimators.model import Feature, Model
from discrim.messages import DiscrimError, Message, notice
from discrim.tables.cells import Wanted
from discrim.tables.columns import describe_columns, likely_identifier
from discrim.tables.reading import open_table
from discrim.tables.table import Table

MOST_GATHERED_BYTES = 2 << 30


@dataclass(frozen=True)
class Dataset:
    survey: Survey
    coding: Coding
    cases: Parts[Cases]
    rows: Rows
    attendance: Attendance
    left_out: Mapping[str, str] = field(default_factory=dict)  # Column → its kind.

    @property
    def table(self) -> Table:
        return self.survey.sources[0].table

    @property
    def notices(self) -> list[Message]:
        found = [*self.table.notices, *self.coding.classes.notices]
        for kind in ("identifier", "text", "empty"):
            if columns := [name for name, why in self.left_out.items() if why == kind]:
                found.append(notice(f"left_out_{kind}", columns=columns))
        for column, levels in self.coding.levels.items():
            found.append(
                notice("dummy_coded", column=column, reference=next(iter(levels.values())))
            )
        return found + self.attendance.notices()


def for_fitting(
    data: Any, request: Request, gathering: Message | None, names: Mapping[str, str]
) -> Dataset:
    """`gathering` says why all rows must lie in memory, if they must."""
    if request.target is None:
        raise DiscrimError("no_target", option="target")
    table = open_table(data, layout_of(request), [request.target], names.get("data"))
    if gathering and (request.scheduler or table.streamed_bytes > MOST_GATHERED_BYTES):
        raise DiscrimError("needs_all_rows", what=gathering, most=MOST_GATHERED_BYTES >> 30)
    choice = Choice.of(table, request)
    sources = [Source(table, {name: name for name in table.columns})]
    if request.test is not None:
        sources = [
            replace(sources[0], test=False),
            _test_source(table, choice, request, names.get("test")),
        ]
    survey = Survey.of(sources, choice.wanted, request.scheduler, gathering is not None)
    target, weights, groups, split = (
        choice.roles["target"],
        *map(choice.roles.get, ("weights", "groups", "split")),
    )
    keep_text = table.typed and table.head[target].dtype == pl.String
    classes = settle_classes(survey.labels(target), request, target, keep_text)
    features, levels, left_out = choice.settled(survey, request)
    group_codes = (
        {label: at for at, label in enumerate(sorted(survey.labels(groups)))} if groups else None
    )
    coding = Coding(choice.wanted, features, levels, classes, weights, groups, group_codes, split)
    dataset = replace(_assemble(survey, coding), left_out=left_out)
    dataset.attendance.check(classes.names)
    check_classes(classes.values, dataset.attendance.totals, target)
    return dataset


def _test_source(training: Table, choice: Choice, request: Request, name: str | None) -> Source:
    layout = replace(layout_of(request), sheet=request.test_sheet, header_row=None)
    table = open_table(request.test, layout, [request.target or ""], name)
    if table.streamed_bytes == training.streamed_bytes and table.head.equals(training.head):
        raise DiscrimError("test_is_training", option="test")
    return Source.matching(table, choice.needed, training.columns, test=True)


def for_predicting(data: Any, request: Request, model: Model, name: str | None) -> Dataset:
    table = open_table(
        data, layout_of(request), [request.target or model.target or "", *model.columns], name
    )
    features = model.features or [Feature(column) for column in model.columns]
    if request.target:
        target: str | None = table.find(request.target, "target")
    else:
        target = table.match(model.target) if model.target else None
    others = [column for column in table.columns if column != target]
    # A model fitted on an array has no names, and a file without a header has none to match.
    nameless = model.features is None or table.layout.no_header
    if nameless and len(others) == len(model.columns) and not all(map(table.match, model.columns)):
        source = Source(table, dict(zip(model.columns, others, strict=True)))
    else:
        source = Source.matching(table, model.columns, [])
    taken = {target, *source.names.values()}
    identifier = (
        table.find(request.id, "id")
        if request.id
        else likely_identifier(table, describe_columns(table), taken)
    )
    source = replace(
        source, names=dict(source.names) | {each: each for each in (target, identifier) if each}
    )
    numbers = [column for column in model.columns if column not in model.levels]
    wanted = Wanted(numbers, [*filter(None, [target]), *model.levels], target, identifier)
    survey = Survey.of([source], wanted, request.scheduler, False)
    survey.require_numbers(numbers)
    classes = model_classes(
        survey.labels(target) if target else Counter(), model.classes, model.rest
    )
    levels = {column: {level: level for level in known} for column, known in model.levels.items()}
    return _assemble(survey, Coding(wanted, features, levels, classes), model.rule.moments.schema)


def _assemble(survey: Survey, coding: Coding, schema: Schema | None = None) -> Dataset:
    tests = [source.test for source in survey.sources for _ in source.table.pieces]
    cases = survey.cells.map(coding.cases, survey.places, tests)
    if cases.resident:
        cases = cases.keep(math.inf)
    attendances = cases.map(lambda each: Attendance.of(each, coding)).collect()
    sizes = np.array([each.sizes for each in attendances])
    cases = cases.map(
        lambda each, before: replace(each, start=int(before.sum()), before=before),
        list(sizes.cumsum(axis=0) - sizes),
    )
    if cases.resident:
        cases = cases.keep(math.inf)
    if schema is None:
        dtypes = survey.sources[0].table.head.schema
        precision = precision_of([dtypes[each.column] for each in coding.features])
        schema = Schema([each.name for each in coding.features], coding.classes.names, precision)
    rows = Rows(
        cases.map(lambda each: each.batch), schema, sizes.sum(axis=0), coding.weights is not None
    )
    return Dataset(survey, coding, cases, rows, Attendance.total(attendances))
