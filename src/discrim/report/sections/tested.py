"""The list of every test row with its actual and predicted class, as papers print a few of them."""

from collections.abc import Iterator

from discrim.analysis.results import Outcome
from discrim.core.labels import label_text
from discrim.report.document import Block
from discrim.report.sections.grades import has_sized_misses
from discrim.report.sections.listings import locating_styles
from discrim.report.writer import Writer


def tested_rows(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the list. The analysis keeps one only if the test rows are few."""
    if not writer.has("test_rows"):
        return
    table = writer.frame("test_rows")
    locating = locating_styles(table)
    if "id" in locating and table["id"].drop_nulls().n_unique() == table.height:
        del locating["row"]  # A paper names its samples, and a second number would confuse them.
    styles = locating | {"actual": "class", "predicted": "class", "verdict": "text"}
    records = table.to_dicts()
    for record in records:
        record["verdict"] = _verdict(writer, record["actual"], record["predicted"])
    headings = {"id": writer.outcome.origin.identifier or ""}
    yield writer.records(
        "test_rows",
        records,
        styles,
        header=[headings.get(column) or writer.heading(column) for column in styles],
        stub=len(locating),
        brief=writer.outcome.summary.validation == "given",
        appendix=False,
    )


def _verdict(writer: Writer[Outcome], actual: object, predicted: object) -> str:
    """Return whether a prediction is right or, among grades, by how many it is high or low."""
    if predicted is None:
        return writer.say("note_unclassified")
    if predicted == actual:
        return writer.say("verdict_right")
    model = writer.outcome.model
    if model.ranks is None or not has_sized_misses(writer):
        return writer.say("verdict_wrong")
    rank_of = dict(zip(model.schema.classes, model.ranks.tolist(), strict=True))
    steps = rank_of[label_text(predicted)] - rank_of[label_text(actual)]
    return writer.say("verdict_high" if steps > 0 else "verdict_low", count=abs(steps))
