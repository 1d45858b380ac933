"""The report's account of its method, and the command that repeats it."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

import numpy as np

from discrim.analysis.setup import method_options, stepwise_of
from discrim.messages import flag_of, printable
from discrim.report.document import Block, Paragraph
from discrim.report.overview import method_name, validation_name
from discrim.report.writer import Writer, number_text
from discrim.tables.table import split_list
from discrim.version import __version__


def method(writer: Writer) -> Iterator[Block]:
    analysis, say, request, found = (
        writer.analysis,
        writer.say,
        writer.analysis.request,
        writer.analysis.summary,
    )
    parts = [
        say(
            f"paper_{analysis.kind}",
            method=method_name(writer),
            version=__version__,
            rows=number_text(found.rows, "count"),
            classes=found.classes,
            variables=found.variables,
        )
    ]
    if analysis.classifier is not None:
        model = analysis.classifier.model
        if model.rule.probabilistic:
            priors = model.learner.priors
            kind = "proportional" if priors is None else "given" if np.ptp(priors) else "equal"
            parts += [
                say(f"paper_priors_{kind}"),
                say("paper_costs" if model.rule.costs is not None else "paper_posterior"),
            ]
        if model.rule.axes is not None:
            parts.append(say("paper_axes", count=model.rule.axes.count))
        parts += [
            say(f"paper_{name}", value=model.rule.state[name])
            for name in ("pooling", "shrinkage", "bandwidth", "neighbors")
            if model.rule.state.get(name)
        ]
    if request.stepwise:
        parts.append(say("paper_stepwise", rule=stepwise_limits(writer)))
    if request.balance:
        parts.append(say("paper_balance", method=writer.voice(f"choice.balance:{request.balance}")))
    if request.weights:
        parts.append(say("paper_weights", column=request.weights))
    if found.accuracy is not None:
        parts.append(say("paper_validation", validation=validation_name(writer)))
        parts.append(say("paper_group_intervals" if found.grouped else "paper_intervals"))
        if analysis.classifier is not None and analysis.kind == "analyze":
            parts.append(
                say("paper_training_part" if analysis.classifier.holdout else "paper_all_rows")
            )
    yield Paragraph(writer.sentences(*parts))
    layout = {name: value for name, value in vars(analysis.dataset.table.layout).items() if value}
    shown = [
        {
            "setting": writer.voice(f"option.{name}"),
            "value": repr(value) if name == "delimiter" else value,
        }
        for name, value in (layout | {"seed": request.seed}).items()
    ]
    yield writer.records(
        "settings",
        [{"setting": say("version"), "value": __version__}, *shown],
        {"setting": "text", "value": "text"},
    )
    if analysis.kind != "predict":
        yield Paragraph(say("repeat_with"))
        yield Paragraph(printable(command(writer)), "code")


def stepwise_limits(writer: Writer) -> str:
    stepwise = stepwise_of(writer.analysis.request, writer.analysis.dataset)
    enter, remove = map(abs, stepwise.limits)
    direction = writer.voice(f"choice.direction:{stepwise.direction}")
    return writer.say(
        "limits",
        direction=direction,
        name="p" if stepwise.by_p else "F",
        enter=enter,
        remove=remove,
        tolerance=stepwise.tolerance,
    )


def command(writer: Writer) -> str:
    """The command line that repeats the run."""
    analysis = writer.analysis
    given = analysis.request.given()
    by_label = method_options(analysis.request, analysis.classes)
    if "test" in given:
        given["test"] = analysis.dataset.survey.sources[-1].table.name
    if isinstance(by_label.get("priors"), Mapping):
        given["priors"] = ",".join(
            f"{label}={share}" for label, share in by_label["priors"].items()
        )
    if "costs" in given:
        rows = by_label["costs"].items()
        given["costs"] = [
            f"{true}:{label}={cost:.15g}" for true, row in rows for label, cost in row.items()
        ]
    words = ["discrim", analysis.kind, analysis.dataset.table.name]
    for name, value in given.items():
        if isinstance(value, tuple) and all(split_list(each) == [each] for each in value):
            value = ",".join(value)
        for each in value if isinstance(value, tuple | list) else [value]:
            words += [flag_of(name)] if each is True else [flag_of(name), str(each)]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"' if os.name == "nt" else shlex.quote(word)
