"""From the user's tables and a request to the rows that a model is fitted to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from discrim.base.cluster import Connection
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.labels import clean_label, match_labels, ordered
from discrim.core.rows import check_classes
from discrim.core.weights import WeightSums
from discrim.data.assembly import Dataset, Origin, assemble
from discrim.data.cases import Coding
from discrim.data.classes import settle_classes
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.new_rows import for_predicting
from discrim.data.number_check import checked
from discrim.data.predictors import PredictorChoice
from discrim.data.repeated_ids import find_grouping
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.data.tolerance import LEAST_TOLERANCE, intolerable_columns
from discrim.model.recipe import steps_in
from discrim.request.options import Request

__all__ = ["Dataset", "Origin", "for_fitting", "for_predicting"]

MOST_GATHERED_BYTES = 2 << 30
_MOST_DROPPED = 0.1


def for_fitting(
    data: Any,
    request: Request,
    gathering: Message | None,
    names: Mapping[str, str],
    cluster: Connection | None = None,
) -> Dataset:
    """`gathering` says why all rows must lie in memory, if they must."""
    if request.target is None:
        raise DiscrimError("no_target", option="target")
    table = open_table(data, request.layout, [request.target], names.get("data"))
    if gathering and (request.scheduler or table.streamed_bytes > MOST_GATHERED_BYTES):
        raise DiscrimError("needs_all_rows", what=gathering, most=MOST_GATHERED_BYTES >> 30)
    test = None if request.test is None else _test_table(table, request, names.get("test"))
    choice = PredictorChoice.of(table, request, _value_labels(table, test))
    sources = [Source(table, {name: name for name in table.columns}, False if test else None)]
    if test is not None:
        sources.append(Source.matching(test, choice.needed, table.columns, test=True))
    scan = ColumnScan.of(sources, choice.wanted, cluster, gathering is not None)
    target = choice.roles["target"]
    weights, groups, split = map(choice.roles.get, ("weights", "groups", "split"))
    classes = settle_classes(scan, request, target, weighted=weights is not None)
    encoding, left_out = choice.settled(scan, request)
    scan, about_numbers = checked(scan, [*encoding.columns, *filter(None, [weights])])
    group_codes = (
        {label: at for at, label in enumerate(sorted(scan.labels(groups)))} if groups else None
    )
    selected = _selected(scan, split, choice.selected) if split and choice.selected else None
    coding = Coding(choice.wanted, encoding, classes, weights, groups, group_codes, split, selected)
    dataset = _with_gaps_settled(scan, coding, request)
    _check_rows(dataset, target)
    dataset = replace(dataset, left_out=left_out, remarks=[*choice.notices, *about_numbers])
    return _grouped(_within_tolerance(dataset, request), request, choice.roles.get("id"))


def _test_table(training: Table, request: Request, name: str | None) -> Table:
    layout = replace(request.layout, sheet=request.test_sheet, header_row=None, skip_rows=None)
    table = open_table(request.test, layout, [request.target or ""], name)
    if table.streamed_bytes == training.streamed_bytes and table.head.equals(training.head):
        raise DiscrimError("test_is_training", option="test")
    return table


def _value_labels(table: Table, test: Table | None) -> dict[str, Mapping[str, str]]:
    """One set for both tables, which must then agree on what a code means."""
    labels = dict(table.codebook.labels)
    for name in table.columns if test and test.codebook.labels else ():
        if test and (theirs := test.codebook.labels.get(test.match(name) or "")):
            ours = labels.get(name, {})
            if any(
                label != ours.get(code, label) in theirs.values() for code, label in theirs.items()
            ):
                raise DiscrimError("labels_differ", option="test", column=name)
            labels[name] = {**theirs, **ours}
    return labels


def _selected(scan: ColumnScan, split: str, value: str) -> str:
    """The label of the training rows, given as itself or by its code."""
    found = ordered(scan.labels(split))
    label = scan.wanted.value_labels.get(split, {}).get(clean_label(value), value)
    if label not in (places := match_labels([label], found)):
        raise DiscrimError("no_such_value", option="split", column=split, value=value, found=found)
    return found[places[label]]


def _check_rows(dataset: Dataset, target: str) -> None:
    counts, classes, rows = dataset.row_counts, dataset.coding.classes, dataset.rows
    if dataset.scan.sources[1:] and not counts.tested:
        columns = filter(None, [target, dataset.coding.weights, dataset.coding.groups])
        raise DiscrimError("no_usable_test_rows", option="test", columns=list(columns))
    counts.check(classes.names)
    check_classes(
        classes.values, counts.totals if WeightSums.of(rows).whole else rows.sizes, target
    )


def _with_gaps_settled(scan: ColumnScan, coding: Coding, request: Request) -> Dataset:
    """By default, incomplete rows are set aside while they are few, or as SPSS and SAS do."""
    missing = request.preprocessing.get("missing")
    dataset = assemble(scan, replace(coding, keeps_gaps=missing not in (None, "drop")))
    counts = dataset.row_counts
    if (
        missing
        or request.convention
        or counts.with_gaps["training"] <= _MOST_DROPPED * counts.training
    ):
        return replace(dataset, missing=missing)
    return replace(assemble(scan, replace(coding, keeps_gaps=True)), missing="estimate")


def _within_tolerance(dataset: Dataset, request: Request) -> Dataset:
    """For SPSS's convention, where the columns reach the rule as they are."""
    steps, coding, rows = steps_in(request.preprocessing), dataset.coding, dataset.rows
    changed = coding.keeps_gaps or any(step.reduces or step.reads_rows for step in steps)
    if request.convention != "spss" or changed or request.method_options.get("shrinkage"):
        return dataset
    if request.validation == "given":
        rows = rows.where(lambda batch: ~batch.test)  # type: ignore[operator]
    if not (failed := intolerable_columns(rows)):
        return dataset
    features = [each for at, each in enumerate(coding.encoding.features) if at not in failed]
    fewer = assemble(
        dataset.scan, replace(coding, encoding=replace(coding.encoding, features=features))
    )
    said = notice(
        "below_tolerance", columns=rows.schema.of(np.array(failed)), least=LEAST_TOLERANCE
    )
    return replace(fewer, left_out=dataset.left_out, remarks=[*dataset.remarks, said])


def _grouped(dataset: Dataset, request: Request, asked: str | None) -> Dataset:
    if (found := find_grouping(dataset.scan, dataset.cases, asked)) is None:
        return dataset
    about = {"column": found.column, "groups": found.count, "rows": dataset.rows.count}
    if (request.folds or 0) > found.count:
        raise DiscrimError("too_few_subjects", option="folds", **about)
    said = [notice("grouped_by_id", **about)]
    if found.on_both_sides:
        said.append(notice("ids_on_both_sides", column=found.column, count=found.on_both_sides))
    return replace(
        dataset.changed(lambda cases, groups: replace(cases, groups=groups), found.groups),
        coding=replace(dataset.coding, groups=found.column),
        remarks=[*said, *dataset.remarks],
    )
