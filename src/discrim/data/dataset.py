"""The rows of an analysis, read from the user's tables, with all that was decided in reading them.

There are two ways to a `Dataset`. `for_fitting` decides the classes and predictors from the table
and the request. `for_predicting` takes them from a saved model. The package's docstring draws the
stages that both go through.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from discrim.base.cluster import Connection
from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.core.arrays import Ints
from discrim.core.kernels.moments import moments_of
from discrim.core.labels import clean_label, match_labels, ordered
from discrim.core.rows import Batch, Rows, Schema, check_classes, precision_of
from discrim.core.weights import WeightSums
from discrim.data.cases import Cases, Coding
from discrim.data.classes import Classes, model_classes, settle_classes
from discrim.data.column_doubts import CellSample, class_doubts
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.doubts import Doubt
from discrim.data.grades import graded
from discrim.data.grouping import Grouping, find_grouping, specimen_notices, with_groups
from discrim.data.number_check import check_numbers
from discrim.data.predictors import PredictorChoice, Roles, with_column_codes
from discrim.data.row_counts import RowCounts
from discrim.data.tables.cells import Wanted
from discrim.data.tables.columns import describe_columns, likely_identifier, may_hold_quantities
from discrim.data.tables.marks import unmatched_mark_notices
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.inference.stepwise import SPSS_TOLERANCE, columns_below_tolerance
from discrim.model.model import Model
from discrim.model.recipe import steps_in
from discrim.request.layout import Layout
from discrim.request.options import Request
from discrim.steps.encode import Encoding

# The largest file, by its size on disk, that is read for work that needs all rows in memory at
# once. It is the limit in docs/files.md, and a judgement of what an ordinary computer can hold.
MOST_GATHERED_BYTES = 2 << 30

# By default, training rows with missing values are set aside while they are at most this share,
# and beyond it their values are estimated (docs/steps.md). The value is a judgement: setting rows
# aside gives the textbooks' numbers, but wastes data and may bias what is left.
MOST_DROPPED_SHARE = 0.1

# The kinds of column that are left out of the predictors, in the order of their notices.
_LEFT_OUT_KINDS = ("identifier", "saved", "text", "category", "empty", "sparse", "constant")


@dataclass(frozen=True)
class Origin:
    """What a report says of the tables that were read. Unlike a `Dataset`, it holds no rows."""

    name: str  # Of the main table.
    test_name: str | None  # Of the table of test rows, if there is one.
    layout: Layout  # How the main table turned out to be written.
    paths: Sequence[Path]  # Every file that was read, so that no output overwrites one.
    width: int  # The number of columns in the main table.
    # The columns that have these roles, if any do.
    target: str | None
    identifier: str | None
    weights: str | None
    groups: str | None
    predictors: Sequence[str]  # The features' names, after encoding.
    n_left_out: int  # The number of columns that could not be predictors.
    counts: Counter[str]  # The number of rows with each status, as in `RowCounts.counts`.
    weight_kind: str | None = None  # As in `Dataset.weight_kind`.
    # The numbers of training rows and of test rows that are used although they lack a predictor.
    n_training_with_missing: int = 0
    n_tested_with_missing: int = 0
    grouped_by_stem: bool = False  # Whether the groups are the stems of the names in `groups`.


@dataclass(frozen=True)
class Dataset:
    """The user's tables at each stage of reading, and the decisions taken on the way."""

    scan: ColumnScan
    coding: Coding
    cases: Parts[Cases]  # Every row, piece by piece.
    rows: Rows  # The used rows alone, with a batch for each piece.
    row_counts: RowCounts
    left_out: Mapping[str, str] = field(default_factory=dict)  # Column → its kind.
    # What is done about missing values in the training rows, as a value of the `missing` option.
    # None means that such rows are set aside by default.
    missing: str | None = None
    remarks: Sequence[Message] = ()  # The notices that cannot be derived from the other fields.
    reasons: Mapping[str, str] = field(default_factory=dict)  # As in `Predictors`.
    doubts: Sequence[Doubt] = ()  # Each was read in its cautious way, and is still to be tried.
    grouping: Grouping = field(default_factory=Grouping)  # The groups that were found unasked.

    @property
    def table(self) -> Table:
        """The main table, as opposed to any table of test rows."""
        return self.scan.sources[0].table

    @cached_property
    def weight_kind(self) -> str | None:
        """What the weights are taken for: "frequency" or "sampling"; None if there are none."""
        if self.coding.weights is None:
            return None
        return "frequency" if WeightSums.of(self.rows).whole else "sampling"

    @property
    def origin(self) -> Origin:
        """The facts about the tables that a result keeps."""
        sources = self.scan.sources
        return Origin(
            name=self.table.name,
            test_name=sources[-1].table.name if len(sources) > 1 else None,
            layout=self.table.layout,
            paths=[path.resolve() for source in sources for path in source.table.paths],
            width=len(self.table.columns),
            target=self.coding.wanted.target,
            identifier=self.coding.wanted.identifier,
            weights=self.coding.weights,
            groups=self.coding.groups,
            predictors=self.rows.schema.columns,
            n_left_out=len(self.left_out),
            counts=self.row_counts.counts,
            weight_kind=self.weight_kind,
            n_training_with_missing=self.row_counts.n_training_with_missing
            if self.coding.keeps_incomplete_rows
            else 0,
            n_tested_with_missing=self.row_counts.n_tested_with_missing,
            grouped_by_stem=self.grouping.by_stem,
        )

    @property
    def notices(self) -> list[Message]:
        """Everything that the user should be told about how the tables were read."""
        return [
            *self.scan.notices,
            *self.coding.classes.notices,
            *self.remarks,
            *self._weight_notices(),
            *self._column_notices(),
            *self._missing_value_notices(),
            *self.row_counts.notices(self.rows.schema.classes),
        ]

    def _weight_notices(self) -> list[Message]:
        """Return the notice of what the weights were taken for, if there are any."""
        if self.weight_kind is None:
            return []
        return [notice(f"{self.weight_kind}_weights", column=self.coding.weights)]

    def _column_notices(self) -> list[Message]:
        """Return notices of codes read as missing, columns left out, and columns dummy-coded."""
        encoding = self.coding.encoding
        notices = []
        for column, codes in encoding.missing.items():
            if column in self.table.codebook.refusals:
                labels = encoding.labels[column]
                listed = [f"{code} ({labels[code]})" for code in codes if code in labels]
                notices.append(notice("refusals", column=column, codes=listed))
        doubted = {column for doubt in self.doubts for column in doubt.columns}  # Told apart.
        left_out = {name: kind for name, kind in self.left_out.items() if name not in doubted}
        # Text that names the samples in the report is in use, and could not be a category.
        names = self.coding.wanted.identifier
        if names and left_out.get(names) == "text" and not may_hold_quantities(self.table, names):
            del left_out[names]
        for kind in _LEFT_OUT_KINDS:
            columns = [name for name, reason in left_out.items() if reason == kind]
            if columns:
                notices.append(notice(f"left_out_{kind}", columns=columns))
        for column, levels in encoding.levels.items():
            if column in self.coding.wanted.labels:
                notices.append(notice("dummy_coded", column=column, reference=levels[0]))
        return notices

    def _missing_value_notices(self) -> list[Message]:
        """Return notices of the rows that are used although they lack predictors."""
        counts = self.row_counts
        notices = []
        if self.coding.keeps_incomplete_rows and self.missing and counts.n_training_with_missing:
            notices.append(
                notice(
                    f"gaps_{self.missing}",
                    count=counts.n_training_with_missing,
                    total=counts.n_training,
                )
            )
        if counts.n_tested_with_missing:
            is_filled = self.missing in ("median", "half-minimum")
            code = "filled_test_rows" if is_filled else "partial_test_rows"
            notices.append(notice(code, count=counts.n_tested_with_missing))
        return notices


def assemble(scan: ColumnScan, coding: Coding, schema: Schema | None = None) -> Dataset:
    """Return the dataset that a coding makes of the scanned cells.

    `schema` is that of a saved model. Without one, it follows from the coding.
    """
    is_test = [source.test for source in scan.sources for _ in source.table.pieces]
    cases = _kept_if_in_memory(scan.cells.map(coding.cases, scan.places, is_test))
    piece_counts = cases.map(lambda piece: RowCounts.of(piece, coding)).collect()

    # Tell each piece how many used rows of each class come before it.
    sizes = np.array([counts.sizes for counts in piece_counts])  # (n_pieces, n_classes)
    sizes_before = sizes.cumsum(axis=0) - sizes
    cases = _kept_if_in_memory(cases.map(_placed_after, list(sizes_before)))

    if schema is None:
        dtypes = scan.sources[0].table.head.schema
        precision = precision_of([dtypes[feature.column] for feature in coding.encoding.features])
        schema = Schema(coding.encoding.names, coding.classes.names, precision)
    rows = Rows(_batches(cases), schema, sizes.sum(axis=0), weighted=coding.weights is not None)
    rows = replace(rows, declared_counts=coding.declared_counts)
    row_counts = RowCounts.total(piece_counts)
    return Dataset(scan=scan, coding=coding, cases=cases, rows=rows, row_counts=row_counts)


def _kept_if_in_memory(cases: Parts[Cases]) -> Parts[Cases]:
    """Make the cases once if their cells are in memory. Otherwise each pass makes them anew."""
    return cases.keep(math.inf) if cases.resident else cases


def _placed_after(cases: Cases, sizes_before: Ints) -> Cases:
    return replace(cases, start=int(sizes_before.sum()), before=sizes_before)


def _batches(cases: Parts[Cases]) -> Parts[Batch]:
    return cases.map(lambda piece: piece.batch)


# Reading a table to fit a model to


def for_fitting(
    data: Any,
    request: Request,
    needs_all_rows: Message | None,
    names: Mapping[str, str],
    cluster: Connection | None = None,
) -> Dataset:
    """Return the dataset that a model is to be fitted to and validated on.

    Parameters
    ----------
    data : path or data frame
        The main table, in any form that `open_table` takes.
    request : Request
        The user's options, which may name a second table, of test rows.
    needs_all_rows : Message or None
        The name of what needs all the rows in memory at once, if anything does. A cluster, or too
        large a file, is then refused.
    names : mapping
        What to call the two tables in messages, under the optional keys "data" and "test".
    cluster : Connection or None
        The Dask cluster that is to parse and hold the rows.
    """
    if request.target is None:
        raise DiscrimError("no_target", option="target")
    table = open_table(data, request.layout, [request.target], names.get("data"))
    if needs_all_rows and (request.scheduler or table.streamed_bytes > MOST_GATHERED_BYTES):
        raise DiscrimError("needs_all_rows", what=needs_all_rows, most=MOST_GATHERED_BYTES >> 30)
    test = None if request.test is None else _open_test_table(table, request, names.get("test"))

    choice = PredictorChoice.of(table, request, request.target, _joint_value_labels(table, test))
    roles = choice.roles
    sources = _sources(table, test, choice)
    scan = ColumnScan.of(sources, choice.wanted, cluster, in_memory=needs_all_rows is not None)

    classes = settle_classes(scan, request, roles.target, weighted=roles.weights is not None)
    classes = graded(classes, scan, request, roles.target)
    sample = CellSample.of(scan, roles.target)
    predictors = choice.settle(sample, request, classes)
    encoding = predictors.encoding
    numeric = encoding.columns if roles.weights is None else [*encoding.columns, roles.weights]
    scan, number_notices = check_numbers(scan, numeric)
    number_notices += unmatched_mark_notices(scan.pieces, request.layout.missing_marks, numeric)
    coding = _training_coding(scan, roles, encoding, classes)
    coding = replace(coding, declared_counts=_weights_follow_spss(table, request, roles.weights))

    dataset = _assemble_for_missing_values(scan, coding, request)
    _check_rows(dataset, roles.target)
    remarks = [*choice.notices, *number_notices]
    dataset = replace(dataset, left_out=predictors.left_out, remarks=remarks)
    dataset = _drop_columns_below_tolerance(dataset, request)
    if scan is not sample.scan:  # A decimal mark was corrected.
        sample = CellSample.of(scan, roles.target)
    doubts = [
        *predictors.doubts,
        *choice.cell_doubts(sample, dataset.coding.encoding),
        *class_doubts(classes, roles.target),
    ]
    dataset = replace(dataset, reasons=predictors.reasons, doubts=doubts)
    return _with_found_groups(dataset, request, roles.identifier)


def _weights_follow_spss(table: Table, request: Request, weights: str | None) -> bool:
    """Tell whether the column `weights` means what Weight Cases does: frequencies, whole or not."""
    if weights is None:
        return False
    return request.convention == "spss" or weights == table.codebook.weight


def _open_test_table(training: Table, request: Request, name: str | None) -> Table:
    """Open the table of test rows. Refuse one with the training table's size and first rows."""
    # The options that give row numbers are about the main table only.
    layout = replace(request.layout, sheet=request.test_sheet, header_row=None, skip_rows=None)
    table = open_table(request.test, layout, [request.target or ""], name)
    if table.streamed_bytes == training.streamed_bytes and table.head.equals(training.head):
        raise DiscrimError("test_is_training", option="test")
    return table


def _joint_value_labels(table: Table, test: Table | None) -> dict[str, Mapping[str, str]]:
    """Return one set of value labels for both tables, as column → code → label.

    Where both label a code, the main table's label is used. The test table is refused if it gives
    that label to a different code.
    """
    joint = dict(table.codebook.labels)
    if test is None or not test.codebook.labels:
        return joint
    for column in table.columns:
        test_labels = test.codebook.labels.get(test.match(column) or "")
        if not test_labels:
            continue
        training_labels = joint.get(column, {})
        for code, test_label in test_labels.items():
            training_label = training_labels.get(code, test_label)
            if training_label != test_label and training_label in test_labels.values():
                raise DiscrimError("labels_differ", option="test", column=column)
        joint[column] = {**test_labels, **training_labels}
    return joint


def _sources(table: Table, test: Table | None, choice: PredictorChoice) -> list[Source]:
    """Return the tables to scan. Refuse a test table that lacks a column that is needed."""
    if test is None:
        return [Source.as_named(table)]
    return [
        Source.as_named(table, test=False),
        Source.matching(test, choice.needed, table.columns, test=True),
    ]


def _training_coding(
    scan: ColumnScan, roles: Roles, encoding: Encoding, classes: Classes
) -> Coding:
    """Return the coding, with the groups numbered and the label of the training rows found."""
    group_codes = None
    if roles.groups:
        group_codes = {label: code for code, label in enumerate(sorted(scan.labels(roles.groups)))}
    training_label = None
    if roles.split and roles.training_value:
        training_label = _find_split_label(scan, roles.split, roles.training_value)
    return Coding(
        wanted=scan.wanted,
        encoding=encoding,
        classes=classes,
        weights=roles.weights,
        groups=roles.groups,
        group_codes=group_codes,
        split=roles.split,
        training_label=training_label,
    )


def _find_split_label(scan: ColumnScan, split: str, value: str) -> str:
    """Return the label in the split column that the user gave as `value`, itself or by its code."""
    labels = ordered(scan.labels(split))
    label = scan.wanted.value_labels.get(split, {}).get(clean_label(value), value)
    matches = match_labels([label], labels)
    if label not in matches:
        raise DiscrimError("no_such_value", option="split", column=split, value=value, found=labels)
    return labels[matches[label]]


def _assemble_for_missing_values(scan: ColumnScan, coding: Coding, request: Request) -> Dataset:
    """Return the dataset, with the training rows that lack predictors either kept or set aside.

    The `missing` option decides if it is given. Otherwise such rows are set aside if they are few,
    or if the request follows SPSS or SAS, which always do so; if not, they are kept for estimation.
    """
    missing = request.preprocessing.get("missing")
    dataset = assemble(scan, replace(coding, keeps_incomplete_rows=missing not in (None, "drop")))
    counts = dataset.row_counts
    are_few = counts.n_training_with_missing <= MOST_DROPPED_SHARE * counts.n_training
    if missing or request.convention or are_few:
        return replace(dataset, missing=missing)
    dataset = assemble(scan, replace(coding, keeps_incomplete_rows=True))
    return replace(dataset, missing="estimate")


def _check_rows(dataset: Dataset, target: str) -> None:
    """Refuse a dataset whose usable rows leave nothing to test, or no proper classes to fit."""
    counts = dataset.row_counts
    coding = dataset.coding
    if len(dataset.scan.sources) > 1 and not counts.n_tested:
        columns = [column for column in (target, coding.weights, coding.groups) if column]
        raise DiscrimError("no_usable_test_rows", option="test", columns=columns)
    counts.check(coding.classes.names)
    # Whole weights count observations. The scale of other weights says nothing of a class's size.
    sizes = dataset.rows.sizes if dataset.weight_kind == "sampling" else counts.totals
    check_classes(coding.classes.values, sizes, target)


def _drop_columns_below_tolerance(dataset: Dataset, request: Request) -> Dataset:
    """Return the dataset without the nearly redundant predictors that SPSS would leave out.

    This is done only under SPSS's convention, and only where the columns reach an unshrunk rule as
    they are.
    """
    coding = dataset.coding
    steps = steps_in(request.preprocessing)
    columns_change = coding.keeps_incomplete_rows or any(
        step.reduces or step.reads_rows for step in steps
    )
    if request.convention != "spss" or columns_change or request.method_options.get("shrinkage"):
        return dataset
    rows = dataset.rows
    if request.validation == "given":
        rows = rows.where(Batch.is_training)
    if rows.count - len(rows.sizes) < len(rows.schema.columns):
        return dataset  # Wide data is shrunk, and not cut to its first columns.
    failed = columns_below_tolerance(moments_of(rows, False), SPSS_TOLERANCE)
    if not failed:
        return dataset

    kept = [
        feature for index, feature in enumerate(coding.encoding.features) if index not in failed
    ]
    encoding = replace(coding.encoding, features=kept)
    narrowed = assemble(dataset.scan, replace(coding, encoding=encoding))
    names = rows.schema.of(np.array(failed))
    remark = notice("below_tolerance", columns=names, least=SPSS_TOLERANCE)
    return replace(narrowed, left_out=dataset.left_out, remarks=[*dataset.remarks, remark])


def _with_found_groups(dataset: Dataset, request: Request, id_column: str | None) -> Dataset:
    """Return the dataset with what its keys show, and with its rows grouped by any specimens.

    `id_column` is the identifier that the user named, if any.
    """
    scan = dataset.scan
    predictors = set(dataset.coding.encoding.columns)
    keys = [key for key in scan.wanted.keys if key.column not in predictors]
    grouping = find_grouping(scan, dataset.cases, dataset.rows, keys, id_column)
    specimens = grouping.specimens
    if specimens is None:
        return replace(dataset, grouping=grouping)

    # The same rows are in use as before, so their counts still hold.
    cases = with_groups(dataset.cases, specimens)
    column = specimens.key.column
    return replace(
        dataset,
        coding=replace(dataset.coding, groups=column),
        left_out={name: kind for name, kind in dataset.left_out.items() if name != column},
        cases=cases,
        rows=replace(dataset.rows, batches=_batches(cases)),
        remarks=[*specimen_notices(scan, specimens, request.folds), *dataset.remarks],
        grouping=grouping,
    )


# Reading a table for a saved model to classify


def for_predicting(
    data: Any, request: Request, model: Model, name: str | None, cluster: Connection | None
) -> Dataset:
    """Return the dataset for a model to classify, read as the model's own table was.

    Only the columns that the model needs are read. If the table has a class column, its labelled
    rows become test rows, on which the model can be assessed. `name` is what to call the table in
    messages.
    """
    marks = [*model.inputs.marks, *request.layout.missing_marks]
    layout = replace(request.layout, missing_values=",".join(marks) or None)
    table = open_table(data, layout, [request.target or model.target or "", *model.columns], name)
    target = _find_class_column(table, request, model)
    names = _match_model_columns(table, model, target)
    identifier: str | None
    if request.id:
        identifier = table.find(request.id, "id")
    else:
        identifier = likely_identifier(table, describe_columns(table), {target, *names.values()})
    names |= {column: column for column in (target, identifier) if column}

    numeric = [column for column in model.columns if column not in model.inputs.levels]
    categorical = [column for column in model.columns if column in model.inputs.levels]
    wanted = Wanted(
        numbers=numeric,
        labels=[target, *categorical] if target else categorical,
        target=target,
        identifier=identifier,
        value_labels=_model_value_labels(table, model, names, target),
        unsigned=model.inputs.unsigned,
    )
    scan = ColumnScan.of([Source(table, names, test=True)], wanted, cluster, in_memory=False)
    scan, number_notices = check_numbers(scan, numeric)
    number_notices += unmatched_mark_notices(scan.pieces, request.layout.missing_marks, numeric)

    label_counts = scan.labels(target) if target else Counter()
    classes = model_classes(label_counts, model.classes, model.rest, marks)
    missing_codes = with_column_codes(model.inputs.missing, table, request, numeric)
    coding = Coding(wanted, replace(model.inputs, marks=marks, missing=missing_codes), classes)
    return replace(assemble(scan, coding, model.schema), remarks=number_notices)


def _find_class_column(table: Table, request: Request, model: Model) -> str | None:
    """Return the class column that the request names, or else the model's if the table has it."""
    if request.target:
        return table.find(request.target, "target")
    return table.match(model.target) if model.target else None


def _match_model_columns(table: Table, model: Model, target: str | None) -> dict[str, str]:
    """Return the table's name for each of the model's columns.

    Columns are matched by name. But a model fitted on an array has no real names, and nor has a
    file without a header. If the names then fail, the columns are taken in order, provided that
    there are as many as the model was fitted on, or as many as it needs.
    """
    if model.encoding is None or table.layout.no_header:
        available = [column for column in table.columns if column not in (target, table.index)]
        for columns in (model.inputs.columns, model.columns):
            if len(columns) == len(available) and not all(map(table.match, model.columns)):
                return dict(zip(columns, available, strict=True))
    return dict(Source.matching(table, model.columns, []).names)


def _model_value_labels(
    table: Table, model: Model, names: Mapping[str, str], target: str | None
) -> dict[str, Mapping[str, str]]:
    """Return the value labels to read the table with, as column → code → label.

    The class column and the categorical predictors take the labels that the model remembers. The
    file's own label for a code overrules those if it names a class or category of the model.
    """
    known_levels = dict(model.inputs.levels)
    remembered = dict(model.inputs.labels)
    if target:
        known_levels[target] = model.schema.classes
        remembered[target] = remembered.get(model.target or "", {})
    value_labels = dict(table.codebook.labels)
    for column, levels in known_levels.items():
        in_file = table.codebook.labels.get(names.get(column, ""), {})
        recognized = {code: label for code, label in in_file.items() if label in levels}
        value_labels[column] = {**remembered.get(column, {}), **recognized}
    return value_labels
