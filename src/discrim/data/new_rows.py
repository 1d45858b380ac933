"""A table to classify, read as a saved model's own table was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from discrim.base.cluster import Connection
from discrim.data.assembly import Dataset, assemble
from discrim.data.cases import Coding
from discrim.data.classes import model_classes
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.number_check import checked
from discrim.data.tables.cells import Wanted
from discrim.data.tables.columns import describe_columns, likely_identifier
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.model.model import Model
from discrim.request.options import Request


def for_predicting(
    data: Any, request: Request, model: Model, name: str | None, cluster: Connection | None
) -> Dataset:
    marks = [*model.inputs.marks, *request.layout.marks]
    layout = replace(request.layout, missing_values=",".join(marks) or None)
    table = open_table(data, layout, [request.target or model.target or "", *model.columns], name)
    if request.target:
        target: str | None = table.find(request.target, "target")
    else:
        target = table.match(model.target) if model.target else None
    names = _own_names(table, model, target)
    identifier = (
        table.find(request.id, "id")
        if request.id
        else likely_identifier(table, describe_columns(table), {target, *names.values()})
    )
    names |= {each: each for each in (target, identifier) if each}
    numbers = [column for column in model.columns if column not in model.inputs.levels]
    texts = [column for column in model.columns if column in model.inputs.levels]
    labels = _value_labels(table, model, names, target)
    wanted = Wanted(numbers, [*filter(None, [target]), *texts], target, identifier, (), labels)
    scan = ColumnScan.of([Source(table, names, True)], wanted, cluster, False)
    scan, notices = checked(scan, numbers)
    counts = scan.labels(target) if target else Counter()
    classes = model_classes(counts, model.classes, model.rest, marks)
    coding = Coding(wanted, replace(model.inputs, marks=marks), classes)
    return replace(assemble(scan, coding, model.schema), remarks=notices)


def _own_names(table: Table, model: Model, target: str | None) -> dict[str, str]:
    others = [column for column in table.columns if column not in (target, table.index)]
    # A model fitted on an array has no names, and a file without a header has none to match.
    nameless = model.encoding is None or table.layout.no_header
    in_order = {len(each): each for each in (model.columns, model.inputs.columns)}.get(len(others))
    if nameless and in_order and not all(map(table.match, model.columns)):
        return dict(zip(in_order, others, strict=True))
    return dict(Source.matching(table, model.columns, []).names)


def _value_labels(
    table: Table, model: Model, names: Mapping[str, str], target: str | None
) -> dict[str, Mapping[str, str]]:
    """The model's own, and those of the file that name one of its classes or categories."""
    labels, known = dict(table.codebook.labels), dict(model.inputs.levels)
    learnt = dict(model.inputs.labels)
    if target:
        known[target], learnt[target] = model.schema.classes, learnt.get(model.target or "", {})
    for column, levels in known.items():
        given = table.codebook.labels.get(names.get(column, ""), {})
        named = {code: label for code, label in given.items() if label in levels}
        labels[column] = {**learnt.get(column, {}), **named}
    return labels
