"""A few rows to classify, each against every class in rank order, as a forensic case is given."""

from collections.abc import Iterator

from discrim.analysis.results import Outcome
from discrim.report.document import Block
from discrim.report.sections.listings import locating_styles
from discrim.report.writer import Writer

# With more rows, nobody reads them case by case. The terminal's short form has room for fewer lines
# still. Both are judgements.
_MOST_ROWS = 10
_MOST_BRIEF_LINES = 15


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
    if is_hotelling:
        headings["typicality"] = writer.heading("typicality_f")
    guide = [writer.say("unlabelled_classes_guide")]
    if "typicality" in styles:
        guide.append(
            writer.say("unlabelled_classes_f" if is_hotelling else "unlabelled_classes_wide")
        )
    yield writer.records(
        "unlabelled_classes",
        table,
        styles,
        header=[headings.get(column, writer.heading(column)) for column in styles],
        guide=writer.sentences(*guide),
        stub=len(locating),
        brief=table.height <= _MOST_BRIEF_LINES,
        appendix=False,
    )
