"""A few rows to classify, each against every class in rank order, as a forensic case is given."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Outcome
from discrim.report.document import Block, Paragraph
from discrim.report.sections.listings import locating_styles
from discrim.report.writer import Writer

# With more rows, nobody reads them case by case. The terminal's short form has room for fewer lines
# still. Both are judgements.
_MOST_ROWS = 10
_MOST_BRIEF_LINES = 15
_UNLIKE = 0.05  # The typicality under which forensic reports customarily rule a class out.


def cases(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the table of each row's classes, if the rows to classify are few."""
    if not writer.has("unlabelled_classes") or writer.outcome.summary.unlabelled > _MOST_ROWS:
        return
    table = writer.frame("unlabelled_classes").drop_nulls("rank")
    if not table.height:
        return
    locating = locating_styles(table)
    styles = locating | {"rank": "index", "class": "class"}
    for column, style in (("distance", "number"), ("posterior", "unit"), ("typicality", "p")):
        if table[column].count():
            styles[column] = style
    is_hotelling = writer.outcome.model.hotelling is not None
    headings = {"id": writer.outcome.origin.identifier or "", "distance": writer.heading("d2")}
    headings["rank"] = writer.heading("class_rank")
    if is_hotelling:
        headings["typicality"] = writer.heading("typicality_f")
    guide = [writer.say("unlabelled_classes_guide")]
    if "typicality" in styles:
        guide.append(
            writer.say("unlabelled_classes_f" if is_hotelling else "unlabelled_classes_wide")
        )
    brief = table.height <= _MOST_BRIEF_LINES
    yield writer.records(
        "unlabelled_classes",
        table,
        styles,
        header=[headings.get(column, writer.heading(column)) for column in styles],
        guide=writer.sentences(*guide),
        finding=_finding(writer, table),
        stub=len(locating),
        brief=brief,
        appendix=False,
    )
    if _ranks_differ_from_distances(table):
        key = "order_components" if writer.on_components else "order"
        yield Paragraph(writer.say(f"unlabelled_classes_{key}"), "note", brief)


def _ranks_differ_from_distances(table: pl.DataFrame) -> bool:
    """Return whether any class is nearer to a sample than the class that ranks just above it."""
    is_nearer = pl.col("distance").diff() < 0
    return not table.filter(is_nearer & (pl.col("rank") > 1)).is_empty()


def _finding(writer: Writer[Outcome], table: pl.DataFrame) -> str:
    """Return the sentence on how many rows are unlike their likeliest class, if that is known."""
    chances = table.filter(rank=1)["typicality"].drop_nulls()
    if not len(chances):
        return ""
    count = int((chances < _UNLIKE).sum())
    if not count:
        return writer.finding("unlabelled_classes_typical")
    return writer.finding("unlabelled_classes_finding", count=count, total=len(chances))
