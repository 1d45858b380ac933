"""Gives the class that stands for all the others its name in the reader's language."""

from dataclasses import replace
from typing import Any

import polars as pl

from discrim.analysis.results import Analysis, Outcome
from discrim.analysis.tables.grid import Grid
from discrim.base.messages import Message, Translator
from discrim.data.tables.table import unused_name

# Where the same word would be the name of a column or of a row, and not of the class.
_NOT_CLASSES = ("variable", "other", "column", "columns", "variables", "id", "file")


def rest_names(outcome: Outcome, translator: Translator) -> dict[str, str]:
    """That class's label and its name, if there is such a class and they differ."""
    rest = outcome.model.rest if outcome.predictions else None
    if rest is None and outcome.request.versus_rest is not None:
        rest = outcome.classes[-1]
    if rest is None:
        return {}
    name = unused_name(translator("report.rest"), outcome.classes[:1])
    return {} if name == rest else {rest: name}


def with_rest_named(outcome: Outcome, translator: Translator) -> Outcome:
    if not (names := rest_names(outcome, translator)):
        return outcome

    def named(value: Any, kind: str = "") -> Any:
        if kind in _NOT_CLASSES:
            return value
        if isinstance(value, str):
            return names.get(value, value)
        if isinstance(value, list | tuple):
            return [named(each) for each in value]
        if isinstance(value, Message):
            return replace(value, fields=each_named(value.fields))
        if isinstance(value, Grid):
            rows, columns = (
                named(value.rows, value.row_kind),
                named(value.columns, value.column_kind),
            )
            return replace(value, rows=rows, columns=columns)
        return _named_frame(value, names) if isinstance(value, pl.DataFrame) else value

    def each_named(values: Any) -> dict[str, Any]:
        return {key: named(value, key) for key, value in values.items()}

    if isinstance(outcome, Analysis):
        worked = [replace(each, **each_named(vars(each))) for each in outcome.worked]
        outcome = replace(outcome, worked=worked)
    return replace(
        outcome,
        classes=named(outcome.classes),
        summary=replace(outcome.summary, **each_named(vars(outcome.summary))),
        results=each_named(outcome.results),
        notices=named(outcome.notices),
        skipped=each_named(outcome.skipped),
    )


def _named_frame(table: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    measures = {
        f"{kind}_{label}": f"{kind}_{name}"
        for kind in ("posterior", "distance")
        for label, name in names.items()
    }
    labels = pl.col(pl.String).exclude(_NOT_CLASSES).replace(names)
    return table.with_columns(labels).rename(measures, strict=False)
