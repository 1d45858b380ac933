"""The report's account of its method, and the command that repeats it."""

import os
import re
import shlex
from collections.abc import Iterator

from discrim.analysis.results import Analysis, Outcome
from discrim.messages import flag_of, printable
from discrim.report.document import Block, Paragraph
from discrim.report.sections.overview import validation_name
from discrim.report.writer import Writer, number_text
from discrim.tables.table import split_list
from discrim.version import __version__


def method(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, say, request, found = (
        writer.outcome,
        writer.say,
        writer.outcome.request,
        writer.outcome.summary,
    )
    parts = [
        say(
            f"paper_{outcome.kind}",
            method=outcome.method,
            version=__version__,
            rows=number_text(found.rows, "count"),
            classes=found.classes,
            variables=found.variables,
        )
    ]
    if outcome.predictions:
        parts += map(writer.translator.say, outcome.model.sentences())
    if outcome.origin.weights:
        parts.append(say("paper_weights", column=outcome.origin.weights))
    if found.accuracy is not None:
        key = "paper_this_file" if found.validation == "new" else "paper_validation"
        parts.append(say(key, validation=validation_name(writer)))
        parts.append(say("paper_group_intervals" if found.grouped else "paper_intervals"))
        if isinstance(outcome, Analysis):
            parts.append(say("paper_training_part" if outcome.holdout else "paper_all_rows"))
    yield Paragraph(writer.sentences(*parts))
    layout = {name: value for name, value in vars(outcome.origin.layout).items() if value}
    shown = [
        {
            "setting": writer.translator(f"option.{name}"),
            "value": repr(value) if name == "delimiter" else value,
        }
        for name, value in (layout | {"seed": request.seed}).items()
    ]
    yield writer.records(
        "settings",
        [{"setting": say("version"), "value": __version__}, *shown],
        {"setting": "text", "value": "text"},
    )
    if outcome.kind != "predict":
        yield Paragraph(say("repeat_with"))
        yield Paragraph(printable(command(outcome)), "code")


def command(outcome: Outcome) -> str:
    """The command line that repeats the run."""
    words = ["discrim", outcome.kind, outcome.origin.name]
    for name, value in outcome.options.items():
        if isinstance(value, tuple) and all(split_list(each) == [each] for each in value):
            value = ",".join(value)
        for each in value if isinstance(value, tuple | list) else [value]:
            words += [flag_of(name)] if each is True else [flag_of(name), str(each)]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"' if os.name == "nt" else shlex.quote(word)
