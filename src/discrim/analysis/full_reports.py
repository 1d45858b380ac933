"""The options of `analyze` that repeat one row of a comparison, on the same rows and folds.

An analysis has defaults of its own, such as leave-one-out. And with fewer columns it would find
other incomplete rows and other copies. So what the comparison settled is written out as options.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from discrim.analysis import setup
from discrim.analysis.contenders import ComparedMethod
from discrim.analysis.fitting import observations_of
from discrim.base.messages import DiscrimError
from discrim.core.labels import as_list_item, split_list
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.data.grouping import find_grouping
from discrim.request.layout import Layout
from discrim.request.options import Request
from discrim.validation.observations import Observations
from discrim.validation.schemes import Scheme


def can_be_repeated(
    contender: ComparedMethod, request: Request, dataset: Dataset, observations: Observations
) -> bool:
    """Return whether some analysis repeats this row of the comparison.

    None does for an outside classifier. Nor does one if the comparison found copies or groups among
    the rows, and the row's own columns do not show the same: its folds would then be others.
    """
    if not contender.method:
        return False
    own_rows = contender.rows(dataset.rows, dataset)
    if own_rows is dataset.rows:
        return True
    if specimens := dataset.grouping.specimens:
        found = find_grouping(dataset.scan, dataset.cases, own_rows, [specimens.key], None)
        if found.specimens is None:
            return False
    if not observations.notices:
        return True
    try:
        own = observations_of(request, replace(dataset, rows=own_rows))
    except DiscrimError:  # On these columns, most of the test rows repeat training rows.
        return False
    return all(map(np.array_equal, _units(own), _units(observations)))


def _units(observations: Observations) -> list[Any]:
    """Return what decides the folds: each observation's class, weight and group, if it has one."""
    batch = observations.rows.concatenate()
    return [batch.codes, batch.frequencies, batch.groups]


def full_report_options(
    contender: ComparedMethod,
    request: Request,
    dataset: Dataset,
    observations: Observations,
    scheme: Scheme,
) -> dict[str, Any]:
    """Return the complete options, as they would be typed, for a row that has a method of ours."""
    own = replace(contender.request(request), candidates=None, sections=None)
    if scheme.kind == "kfold":
        own = replace(own, validate="kfold", folds=scheme.folds)

    columns = contender.columns(dataset)
    # The method may have no use for a convention, which has still had a say in the reading.
    loses_convention = bool(own.convention) and not own.uses_convention
    if loses_convention:
        own = replace(own, convention=None)
    if loses_convention or columns != dataset.coding.encoding.columns:
        own = _on_columns(own, columns, dataset)
        own = _on_same_rows(own, dataset, observations)
    return setup.options_as_typed(own, dataset)


def _on_columns(request: Request, columns: list[str], dataset: Dataset) -> Request:
    """Return the request for just these predictors, each read as the comparison read it."""
    table = dataset.table
    encoding = dataset.coding.encoding
    numeric = [column for column in columns if column not in encoding.levels]
    # A column is confirmed as numeric only where it might otherwise be taken differently.
    to_confirm = {*table.find_all(request.numeric or (), "numeric"), *table.codebook.labels}
    to_confirm.update(column for doubt in dataset.doubts for column in doubt.columns)
    return replace(
        request,
        predictors=tuple(columns),
        exclude=_unused_saved_weight(dataset, columns),
        categorical=tuple(column for column in columns if column in encoding.levels) or None,
        numeric=tuple(column for column in numeric if column in to_confirm) or None,
        unsigned=tuple(column for column in numeric if column in encoding.unsigned) or None,
        layout=replace(request.layout, missing_values=_marks_for(request.layout, numeric, dataset)),
    )


def _unused_saved_weight(dataset: Dataset, columns: list[str]) -> tuple[str] | None:
    """Return the column that the file names as its weights, if it is to be used for nothing."""
    weight = dataset.table.codebook.weight
    return None if weight is None or weight in (dataset.coding.weights, *columns) else (weight,)


def _marks_for(layout: Layout, numeric: list[str], dataset: Dataset) -> str | None:
    """Return the option `missing_values`, without the codes for columns other than these."""
    names = {*numeric, *map(as_list_item, numeric)}
    codes = [
        f"{column}={code}"
        for column, code in layout.column_codes
        if column in names or dataset.table.match(column) in names
    ]
    return ",".join([*layout.missing_marks, *codes]) or None


def _on_same_rows(request: Request, dataset: Dataset, observations: Observations) -> Request:
    """Return the request that uses the comparison's rows, and holds the same ones out together."""
    if not observations.grouped and not observations.notices:
        request = replace(request, independent_rows=True)
    if dataset.coding.keeps_incomplete_rows:
        return replace(request, preprocessing={**request.preprocessing, "missing": dataset.missing})

    set_aside = [row for rows in dataset.cases.map(_incomplete_rows).collect() for row in rows]
    if not set_aside:
        return request
    layout = request.layout
    # With "none", the rows that look like totals were kept, and `skip_rows` cannot say both.
    skipped = [item for item in split_list(layout.skip_rows or "") if item != "none"]
    skip_rows = ",".join([*skipped, *map(str, set_aside)])
    return replace(request, layout=replace(layout, skip_rows=skip_rows))


def _incomplete_rows(cases: Cases) -> list[int]:
    """Return the numbers of a piece's labelled rows that were set aside for their gaps."""
    set_aside = np.flatnonzero((cases.codes >= 0) & cases.incomplete & cases.lacks_predictor)
    return cases.whereabouts(set_aside)["row"].to_list()
