"""What the report says of single answers: their confidence, the plausible sets, and gaps."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.name_lists import COLUMN_LIST
from discrim.analysis.results import Outcome
from discrim.base.messages import Message
from discrim.model.model import Model
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.writer import Writer, count_text, number_text, percent, top_rows

# A class's coverage is remarked on if it is below the nominal one by so many standard errors.
_SHORTFALL_STANDARD_ERRORS = 2.0


def too_sure(model: Model) -> Message | None:
    """Return the sentence that the model's posteriors are too sure, if they are."""
    found = model.calibration.overconfidence if model.calibration else None
    return None if found is None else found.sentence()


def in_summary(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the cautions that single answers need: too sure, resting on few variables, unjudged."""
    if sentence := too_sure(writer.outcome.model):
        yield Paragraph(writer.message(sentence), "notice", brief=True)
    if writer.has("gap_patterns"):
        yield Paragraph(_gaps_sentence(writer), "notice", brief=True)
    yield from writer.skipped("confidence", writer.say("confidence_and_sets"), brief=True)


def _gaps_sentence(writer: Writer[Outcome]) -> str:
    table = writer.frame("gap_patterns")
    accuracies = table["accuracy"].to_list()
    least = percent(min(accuracies))
    most = percent(max(accuracies))
    key = "gaps_accuracy" if least == most else "gaps_accuracies"
    return writer.say(key, count=table["rows"].sum(), least=least, most=most)


def calibrated_note(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield, beside a calibrated rule's equations, the note that they come before calibration."""
    model = writer.outcome.model
    if model.tempering is not None and writer.has("classification_functions"):
        costs = model.rule.costs is not None
        key = "before_calibration_costs" if costs else "before_calibration"
        yield Paragraph(writer.say(key), "note", brief=True)


def tables(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the accuracy under each pattern of gaps, and the coverage of the plausible sets."""
    if writer.has("gap_patterns"):
        styles = {"rows": "index", "variables": "index", "accuracy": "percent", "missing": "text"}
        header = [writer.say(f"gap_patterns_{column}") for column in styles]
        table = writer.frame("gap_patterns")
        table = table.with_columns(
            pl.Series("missing", [_listed(writer, names) for names in table["missing"]])
        )
        yield writer.records("gap_patterns", table, styles, header=header, stub=0)
    if writer.has("plausible_sets"):
        yield _plausible_sets(writer)


def _listed(writer: Writer[Outcome], names: str) -> str:
    return writer.translator.join(COLUMN_LIST.split(names))


def _plausible_sets(writer: Writer[Outcome]) -> TableBlock:
    """Return the table of the sets. Of very many classes, it has the least covered."""
    table = writer.frame("plausible_sets")
    by_class = table.head(-1)
    overall = table.row(-1, named=True)
    shown = top_rows(by_class, -pl.col("coverage"), writer.most_variables)
    records = [*shown.to_dicts(), overall | {"class": writer.say("all_classes_together")}]
    styles = {"class": "class", "observations": "index", "coverage": "percent", "size": ".2f"}
    return writer.records(
        "plausible_sets",
        records,
        styles,
        header=[writer.heading("actual"), *map(writer.say, _SET_HEADINGS)],
        total_rows=by_class.height,
        closing_rows=1,
        kept="least_covered",
        guide=writer.say("plausible_sets_guide", nominal=count_text(100 * overall["nominal"])),
        finding=_sets_finding(writer, by_class, overall),
        appendix=not writer.has("unlabelled") and writer.outcome.request.coverage is None,
        brief=writer.outcome.request.coverage is not None,
    )


_SET_HEADINGS = ("plausible_sets_observations", "plausible_sets_coverage", "plausible_sets_size")


def _sets_finding(
    writer: Writer[Outcome], by_class: pl.DataFrame, overall: dict[str, float]
) -> str:
    """Return the sentence on the sets, which names the class that they clearly fail most."""
    fields = {"coverage": percent(overall["coverage"]), "size": number_text(overall["size"], ".2f")}
    nominal = overall["nominal"]
    standard_error = (nominal * (1 - nominal) / pl.col("observations")).sqrt()
    short = by_class.filter(
        pl.col("coverage") < nominal - _SHORTFALL_STANDARD_ERRORS * standard_error
    )
    if short.is_empty():
        return writer.finding("plausible_sets_finding", **fields)
    worst = short.sort("coverage").row(0, named=True)
    return writer.finding(
        "plausible_sets_uneven",
        label=writer.class_name(worst["class"]),
        least=percent(worst["coverage"]),
        **fields,
    )
