"""The section on stepwise selection: its steps, and SPSS's further tables about them."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, TableBlock
from discrim.report.sections.significance import F_TEST_STYLES
from discrim.report.writer import Writer
from discrim.steps.stepwise import Selected

# If there are too many for one table, each step shows so many of the variables that are out.
_STRONGEST_OUT = 3


def selection(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the steps, the variables in and out after each, and SPSS's leave-one-out table."""
    if writer.has("stepwise"):
        yield _steps(writer)
    if writer.has("stepwise_variables"):
        table = writer.frame("stepwise_variables")
        included = table.filter(included=True)
        excluded = table.filter(included=False)
        if included.height:
            yield _variables_in(writer, included)
        if excluded.height:
            yield _variables_out(writer, excluded)
    if writer.outcome.criterion is not None:
        yield from optimistic_confusion(writer)


def optimistic_confusion(writer: Writer[Analysis]) -> Iterator[TableBlock]:
    """Yield the table of leave-one-out with the selected variables held fixed, if there is one."""
    if writer.has("optimistic_confusion"):
        yield writer.matrix(
            "optimistic_confusion",
            writer.grid("optimistic_confusion"),
            {"count": "count"},
            spans=writer.predicted_class_spans(),
            appendix=True,
        )


def _steps(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the variable that each step entered or removed."""
    outcome = writer.outcome
    steps = writer.frame("stepwise").with_columns(action="action_" + pl.col("action"))
    styles = {
        "step": "index",
        "action": "word",
        "variable": "text",
        "tolerance": "unit",
        **F_TEST_STYLES,
        "wilks": "number",
    }
    guide = writer.sentences(
        writer.say("stepwise_limits", rule=outcome.criterion), writer.say("stepwise_guide")
    )
    # Earlier steps may have left the search fewer candidates than the table has predictors.
    stages = zip(outcome.model.steps, outcome.model.widths, strict=False)
    n_candidates = next(width for step, width in stages if isinstance(step, Selected))
    finding = writer.finding(
        "stepwise_finding", count=outcome.summary.variables, total=n_candidates
    )
    return writer.records(
        "stepwise", steps, styles, guide=guide, finding=finding, stub=3, brief=True
    )


def _variables_in(writer: Writer[Analysis], table: pl.DataFrame) -> TableBlock:
    """Return the table of the variables in the analysis after each step, with F to remove."""
    styles = {
        "step": "index",
        "variable": "text",
        "tolerance": "unit",
        "F": "number",
        "p_value": "p",
        "wilks": "number",
    }
    return writer.records(
        "variables_in",
        table.tail(writer.most_rows),
        styles,
        header=[writer.heading("F_remove" if column == "F" else column) for column in styles],
        total_rows=table.height,
        kept="last_steps",
        stub=2,
        appendix=True,
    )


def _variables_out(writer: Writer[Analysis], table: pl.DataFrame) -> TableBlock:
    """Return the table of the variables not in the analysis after each step, with F to enter."""
    shown = table
    if table.height > writer.most_rows:
        rank_in_step = pl.col("F").rank("ordinal", descending=True).over("step")
        shown = table.filter(rank_in_step <= _STRONGEST_OUT).tail(writer.most_rows)
    styles = {
        "step": "index",
        "variable": "text",
        "tolerance": "unit",
        "min_tolerance": "unit",
        "F": "number",
        "p_value": "p",
        "wilks": "number",
    }
    return writer.records(
        "variables_out",
        shown,
        styles,
        header=[writer.heading("F_enter" if column == "F" else column) for column in styles],
        total_rows=table.height,
        kept="nearest_entry",
        stub=2,
        appendix=True,
    )
