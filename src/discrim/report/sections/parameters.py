"""The parts of a report on given means and covariances that differ from one on rows."""

from collections.abc import Iterator

import numpy as np

from discrim.analysis.results import FromParameters
from discrim.base.messages import printable
from discrim.report.document import Block, Paragraph
from discrim.report.sections.overview import cutoff_sentence
from discrim.report.writer import Writer


def summary(writer: Writer[FromParameters]) -> Iterator[Block]:
    outcome, say, found = writer.outcome, writer.say, writer.outcome.summary
    sizes = {"classes": found.classes, "variables": found.variables}
    yield Paragraph(say("about_parameters", method=outcome.method, **sizes), brief=True)
    if writer.has("unlabelled"):
        placed = writer.frame("unlabelled").drop_nulls("predicted")
        names = placed["id" if "id" in placed.columns else "row"]
        verdicts = [
            say("sample_goes_to", name=name, label=label)
            for name, label in zip(names, placed["predicted"], strict=True)
        ]
        if 0 < len(verdicts) == found.unlabelled <= writer.most_listed:
            yield Paragraph(say("verdicts", verdicts=say("semicolon").join(verdicts)), "lead", True)
    yield Paragraph(
        writer.sentences(cutoff_sentence(writer), say("parameters_unvalidated")), brief=True
    )
    for each in outcome.notices:
        yield Paragraph(printable(writer.translator.say(each)), "notice", True)


def given(writer: Writer[FromParameters]) -> Iterator[Block]:
    outcome, grid = writer.outcome, writer.grid("group_statistics")
    yield writer.matrix("given_means", grid, {"mean": "exact"})
    layers = {
        "count": ("count", grid.layers["count"][0]),
        "prior": ("unit", grid.layers["prior"][0]),
    }
    layers = {name: each for name, each in layers.items() if not np.isnan(each[1]).all()}
    if layers:
        records = [
            {"class": label} | {name: float(values[at]) for name, (_, values) in layers.items()}
            for at, label in enumerate(outcome.classes)
        ]
        styles = {"class": "text"} | {name: style for name, (style, _) in layers.items()}
        yield writer.records("given_classes", records, styles)
    for label, covariance in outcome.covariances.items():
        caption = writer.say("given_own", label=label) if label else writer.say("given_common")
        yield writer.matrix("", covariance, {"covariance": "exact"}, caption=caption)
