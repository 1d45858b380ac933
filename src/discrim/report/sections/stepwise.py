"""The variables at each step of a stepwise search, and SPSS's leave-one-out on those chosen."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block
from discrim.report.writer import Writer

# If there are too many for one table, each step shows so many of the variables that are out.
_STRONGEST_OUT = 3


def further_tables(writer: Writer[Analysis]) -> Iterator[Block]:
    yield from _variables_by_step(writer)
    if writer.has("optimistic_confusion"):
        grid = writer.grid("optimistic_confusion")
        spans = ["", *[writer.say("predicted_class")] * min(len(grid.rows), writer.most_columns)]
        yield writer.matrix(
            "optimistic_confusion", grid, {"count": "count"}, spans=spans, appendix=True
        )


def _variables_by_step(writer: Writer[Analysis]) -> Iterator[Block]:
    if not writer.has("stepwise_variables"):
        return
    table, say = writer.frame("stepwise_variables"), writer.say
    for included, key, test in ((True, "in", "remove"), (False, "out", "enter")):
        shown = rows = table.filter(included=included)
        if rows.height > writer.most_rows:
            if not included:
                rank = pl.col("F").rank("ordinal", descending=True).over("step")
                shown = rows.filter(rank <= _STRONGEST_OUT)
            shown = shown.tail(writer.most_rows)
        styles = {"step": "index", "variable": "text", "tolerance": "unit"}
        styles |= {} if included else {"min_tolerance": "unit"}
        styles |= {"F": "number", "p_value": "p", "wilks": "number"}
        header = [say(f"col_F_{test}" if name == "F" else f"col_{name}") for name in styles]
        if rows.height:
            yield writer.records(
                f"variables_{key}",
                shown,
                styles,
                rows.height,
                kept="last_steps" if included else "nearest_entry",
                header=header,
                stub=2,
                appendix=True,
            )
