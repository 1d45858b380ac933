"""SPSS's casewise statistics, as fitted and cross-validated."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, TableBlock
from discrim.report.sections.listings import WHEREABOUTS
from discrim.report.writer import Writer

# Under each upper heading: the columns, with their headings' keys and their styles.
_GROUPS = {
    "best_class": {
        "predicted": ("class", "text"),
        "p_value": ("p_beyond", "p"),
        "posterior": ("posterior", "unit"),
        "d2": ("d2", "unit"),
    },
    "second_class": {
        "second": ("class", "text"),
        "second_posterior": ("posterior", "unit"),
        "second_d2": ("d2", "unit"),
    },
}
_MOST_SCORES = 3


def casewise(writer: Writer[Analysis]) -> Iterator[Block]:
    if not writer.has("casewise"):
        return
    table, say, outcome = writer.frame("casewise"), writer.say, writer.outcome
    distances = say("casewise_distances") * bool(table["p_value"].count())
    notable = say("casewise_notable") * (not outcome.casewise_complete)
    yield _table(writer, table, "", writer.sentences(say("casewise_guide"), distances, notable))
    if (twins := table.drop_nulls("validated_predicted")).height and not outcome.holdout:
        guide = say("casewise_held_out")
        if twins["validated_d2"].count():
            optimistic = outcome.summary.optimistic_accuracy is not None
            guide = writer.sentences(say("casewise_left_out"), say("casewise_chosen") * optimistic)
        yield _table(writer, twins, "validated_", guide)


def _table(writer: Writer[Analysis], table: pl.DataFrame, prefix: str, guide: str) -> TableBlock:
    say, predicted = writer.say, pl.col(f"{prefix}predicted")
    wrong = (pl.col("actual") != predicted).fill_null(False)
    doubt = wrong + 1 - pl.col(f"{prefix}posterior").fill_null(1.0)
    shown = (
        table
        if table.height <= writer.most_rows // 2
        else writer.top(table, doubt, writer.most_listed)
    )
    mark = pl.when(wrong).then(pl.lit(" **")).otherwise(pl.lit(""))
    styles = {name: style for name, style in WHEREABOUTS.items() if name in table.columns}
    stub, styles = len(styles), styles | {"actual": "text"}
    header = [
        (name == "id" and writer.outcome.origin.identifier) or say(f"col_{name}") for name in styles
    ]
    spans = [""] * len(header)
    if (df := table[f"{prefix}df"].max()) is not None:
        guide = writer.sentences(guide, say("casewise_df", df=df))
    for group, columns in _GROUPS.items():
        for name, (heading, style) in columns.items():
            if table[prefix + name].count():
                styles[prefix + name] = style
                header.append(say(f"col_{heading}"))
                spans.append(say(f"col_{group}"))
    for number in range(1, _MOST_SCORES + 1):
        if not prefix and f"score_{number}" in table.columns:
            styles[f"score_{number}"] = "unit"
            header.append(writer.label("function", number))
            spans.append(say("col_scores"))
    return writer.records(
        "",
        shown.with_columns(predicted.cast(pl.String) + mark),
        styles,
        table.height,
        kept="doubtful",
        caption=say("casewise_validated" if prefix else "casewise"),
        guide=guide,
        header=header,
        spans=spans,
        stub=stub,
        appendix=True,
    )
