"""Reading a test table after the first. It has no part in any decision about the training rows."""

from dataclasses import replace
from typing import Any

from discrim.base.messages import DiscrimError
from discrim.data.column_scan import ColumnScan, Source
from discrim.data.dataset import Dataset, assemble, for_predicting
from discrim.data.grouping import Groups, all_groups, with_groups
from discrim.data.number_check import check_numbers
from discrim.model.model import Model
from discrim.request.options import Request


def for_testing(data: Any, name: str, request: Request, training: Dataset, model: Model) -> Dataset:
    """Return the dataset of a further test table, for the model that was fitted to `training`.

    It is read as a table to classify is. Like the first test table, it must also have the class
    column, every predictor, and any weights and groups. `name` is what messages call it.
    """
    # The options that give row numbers are about the main table only.
    layout = replace(request.layout, sheet=request.test_sheet, header_row=None, skip_rows=None)
    layout = replace(layout, missing_values=None)  # The model remembers these.
    dataset = for_predicting(data, Request(layout=layout), model, name, training.scan.cluster)
    coding = training.coding
    specimens = training.grouping.specimens
    groups = None if specimens else coding.groups
    roles = [column for column in (model.target, coding.weights, groups) if column]
    # The table need not have a column in which groups were found unasked.
    optional = [specimens.key.column] if specimens else []
    source = Source.matching(dataset.table, [*roles, *coding.encoding.columns], optional, test=True)
    if coding.weights or coding.groups or len(model.columns) < len(coding.encoding.columns):
        dataset = _with_every_column(dataset, source, training, groups)
    if not dataset.row_counts.n_tested:
        raise DiscrimError("no_usable_test_rows", option="test", columns=roles)
    return _with_specimens(dataset, specimens) if specimens else dataset


def _with_specimens(dataset: Dataset, of_training: Groups) -> Dataset:
    """Return the dataset with its rows grouped by the key that groups the training rows."""
    key = of_training.key
    found = all_groups(dataset.scan, dataset.cases, key)
    cases = with_groups(dataset.cases, replace(found, groups=found.groups + of_training.count))
    return replace(
        dataset,
        coding=replace(dataset.coding, groups=key.column),
        cases=cases,
        rows=replace(dataset.rows, batches=cases.map(lambda piece: piece.batch)),
    )


def _with_every_column(
    dataset: Dataset, source: Source, training: Dataset, groups: str | None
) -> Dataset:
    """Return the dataset read again, with the columns that a model alone does not need."""
    weights = training.coding.weights
    encoding = dataset.coding.encoding
    wanted = dataset.coding.wanted
    numbers = [column for column in encoding.columns if column not in encoding.levels]
    labels = [column for column in encoding.columns if column in encoding.levels]
    if weights:
        numbers.append(weights)
    labels += [column for column in (wanted.target, groups) if column]
    specimens = training.grouping.specimens
    keys = [specimens.key] if specimens else []
    wanted = replace(wanted, numbers=numbers, labels=labels, identifier=None, keys=keys)
    source = replace(source, names={**dataset.scan.sources[0].names, **source.names})
    scan = ColumnScan.of([source], wanted, dataset.scan.cluster, in_memory=False)
    scan, number_notices = check_numbers(scan, numbers)

    group_codes = None
    if groups:
        # A group that is among the training rows keeps its code, so that it can be found out.
        group_codes = dict(training.coding.group_codes or {})
        first_new_code = max(len(group_codes), training.rows.count)
        for code, label in enumerate(sorted(scan.labels(groups)), first_new_code):
            group_codes.setdefault(label, code)
    coding = replace(
        dataset.coding, wanted=wanted, weights=weights, groups=groups, group_codes=group_codes
    )
    return replace(assemble(scan, coding, dataset.rows.schema), remarks=number_notices)
