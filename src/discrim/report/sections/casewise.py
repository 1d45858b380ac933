"""SPSS's casewise statistics: each row's best and second class, as fitted and cross-validated.

Both tables come from one result, in which the cross-validated columns begin with "validated_".
"""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, TableBlock
from discrim.report.sections.listings import locating_styles
from discrim.report.writer import Record, Writer, top_rows

# The scores on this many canonical functions are shown, which is what a page has room for.
_MOST_SCORES = 3


class _Column(NamedTuple):
    """One column of the printed table."""

    name: str  # In the result.
    style: str
    heading: str
    span: str = ""  # Its upper heading.


# The statistics of the two classes. Their names lack the prefix, and their headings are keys.
_STATISTICS = (
    # This one is text, since `_records` has named the class and may have marked it.
    _Column("predicted", "text", "class", "best_class"),
    _Column("p_value", "p", "p_beyond", "best_class"),
    _Column("posterior", "unit", "posterior", "best_class"),
    _Column("d2", "unit", "d2", "best_class"),
    _Column("second", "class", "class", "second_class"),
    _Column("second_posterior", "unit", "posterior", "second_class"),
    _Column("second_d2", "unit", "d2", "second_class"),
)


def casewise(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the table under the fitted rule and, after cross-validation, its held-out twin."""
    if not writer.has("casewise"):
        return
    outcome = writer.outcome
    table = writer.frame("casewise")
    guide = [writer.say("casewise_guide")]
    if table["p_value"].count():
        guide.append(writer.say("casewise_distances"))
    if not outcome.casewise_complete:
        guide.append(writer.say("casewise_notable"))
    yield _table(writer, "casewise", table, prefix="", guide=guide)

    validated = table.drop_nulls("validated_predicted")
    if not validated.height or outcome.holdout:
        return
    # Only leave-one-out in closed form gives distances.
    if validated["validated_d2"].count():
        guide = [writer.say("casewise_left_out")]
        if outcome.summary.optimistic_accuracy is not None:
            guide.append(writer.say("casewise_chosen"))
    else:
        guide = [writer.say("casewise_held_out")]
    yield _table(writer, "casewise_validated", validated, prefix="validated_", guide=guide)


def _table(
    writer: Writer[Analysis], key: str, table: pl.DataFrame, prefix: str, guide: list[str]
) -> TableBlock:
    """Return one of the two tables, from the result's columns that have this prefix."""
    degrees_of_freedom = table[f"{prefix}df"].max()
    if degrees_of_freedom is not None:
        guide = [*guide, writer.say("casewise_df", df=degrees_of_freedom)]
    columns = _columns(writer, table, prefix)
    return writer.records(
        key,
        _records(writer, table, prefix),
        {column.name: column.style for column in columns},
        header=[column.heading for column in columns],
        spans=[column.span for column in columns],
        total_rows=table.height,
        kept="doubtful",
        guide=writer.sentences(*guide),
        stub=len(locating_styles(table)),
        appendix=True,
    )


def _columns(writer: Writer[Analysis], table: pl.DataFrame, prefix: str) -> list[_Column]:
    """Return the columns to print. A statistic that the rule does not give is left out."""
    identifier = writer.outcome.origin.identifier
    columns = []
    for name, style in locating_styles(table).items():
        heading = identifier if name == "id" and identifier else writer.heading(name)
        columns.append(_Column(name, style, heading))
    columns.append(_Column("actual", "class", writer.heading("actual")))

    for name, style, heading, span in _STATISTICS:
        if table[prefix + name].count():
            column = _Column(prefix + name, style, writer.heading(heading), writer.heading(span))
            columns.append(column)

    for number in range(1, _MOST_SCORES + 1):
        name = f"score_{number}"
        if not prefix and name in table.columns:
            heading = writer.label("function", number)
            columns.append(_Column(name, "unit", heading, writer.heading("scores")))
    return columns


def _records(writer: Writer[Analysis], table: pl.DataFrame, prefix: str) -> list[Record]:
    """Return the rows to print, with ** after the class of each that is misclassified.

    Of a long table, those are the misclassified rows and then the least certain.
    """
    predicted = f"{prefix}predicted"
    is_wrong = (pl.col("actual") != pl.col(predicted)).fill_null(False)
    if table.height > writer.most_rows // 2:
        doubt = is_wrong + 1 - pl.col(f"{prefix}posterior").fill_null(1.0)
        table = top_rows(table, doubt, writer.most_listed)

    table = table.with_columns(pl.col(predicted).cast(pl.String), is_wrong=is_wrong)
    records: list[Record] = []
    for record in table.to_dicts():
        name = writer.class_name(record[predicted])
        record[predicted] = f"{name} **" if record["is_wrong"] else name
        records.append(record)
    return records
