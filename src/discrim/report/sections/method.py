"""The report's account of its method, and the command that repeats it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from discrim.analysis.results import Analysis, Outcome
from discrim.base.messages import Message, catalog, flag_of, printable
from discrim.core.options import options_of, unmet_need
from discrim.data.tables.table import split_list
from discrim.report.document import Block, Paragraph
from discrim.report.sections.overview import validation_name
from discrim.report.writer import Writer, number_text
from discrim.version import __version__


def method(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    yield Paragraph(writer.sentences(*_rows(writer), *_rule(writer), *_validation(writer)))
    layout = {name: value for name, value in vars(outcome.origin.layout).items() if value}
    shown = [
        {
            "setting": writer.translator(f"option.{name}"),
            "value": repr(value) if name == "delimiter" else _value(writer, name, value),
        }
        for name, value in (layout | {"seed": outcome.request.seed}).items()
    ]
    yield writer.records(
        "settings",
        [{"setting": say("version"), "value": __version__}, *shown],
        {"setting": "text", "value": "text"},
        appendix=True,
    )
    if outcome.kind != "predict":
        yield Paragraph(say("repeat_with"), "advice")
        yield Paragraph(printable(command(outcome)), "code")


def _value(writer: Writer[Outcome], name: str, value: Any) -> str:
    if f"{name}:{value}" in catalog("choice"):
        return writer.translator(f"choice.{name}:{value}")
    if value is True or value == "auto":
        return writer.say("value_yes" if value is True else "value_auto")
    if isinstance(value, list | tuple):
        return writer.translator.join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def setting(writer: Writer[Outcome], name: str, value: Any) -> str:
    """An option and its value, in words."""
    label = writer.translator(f"option.{name}")
    return writer.say("setting_is", label=label, value=_value(writer, name, value))


def _rows(writer: Writer[Outcome]) -> Iterator[str]:
    outcome, say, found = writer.outcome, writer.say, writer.outcome.summary
    origin, counts = outcome.origin, +outcome.origin.counts
    encoding = outcome.model.encoding if outcome.predictions else None
    yield say(
        f"paper_{outcome.kind}",
        method=outcome.method,
        version=__version__,
        rows=number_text(found.rows if outcome.kind == "predict" else counts["used"], "count"),
        classes=found.classes,
        variables=len(encoding.columns if encoding else origin.predictors),
    )
    if outcome.kind not in ("predict", "parameters"):
        fates = [say(f"paper_rows_{key}", count=count) for key, count in counts.items()]
        key = "paper_rows" if len(fates) > 1 else "paper_rows_whole"
        yield say(key, total=counts.total(), fates=fates)
    if outcome.request.versus_rest is not None:
        yield say("paper_versus_rest", label=outcome.classes[0])
    if origin.weights:
        yield say("paper_weights", column=origin.weights)


def _rule(writer: Writer[Outcome]) -> Iterator[str]:
    """The steps in their order, and then the rule."""
    outcome, say = writer.outcome, writer.say
    if not outcome.predictions:
        return
    model = outcome.model
    if model.encoding and model.encoding.levels:
        yield say("paper_dummies", columns=list(model.encoding.levels))
    steps, sentences = [step.sentence() for step in model.recipe.steps], model.sentences()
    yield from map(writer.translator.say, steps)
    if any(step.reduces for step in model.recipe.steps) and outcome.variables:
        yield say("paper_kept", count=len(outcome.variables), variables=list(outcome.variables))
    yield from (writer.translator.say(each) for each in sentences if each not in steps)
    if settings := _settings(writer, sentences):
        yield say("paper_settings", settings=say("semicolon").join(settings))
    priors, costs = model.recipe.method.priors, model.recipe.method.costs
    if priors is not None and np.ptp(priors):
        pairs = zip(outcome.classes, priors.tolist(), strict=True)
        yield say(
            "paper_prior_values", values=[say("prior_of", label=a, prior=b) for a, b in pairs]
        )
    if costs is not None and len(unusual := np.argwhere(costs != 1 - np.eye(len(costs)))):
        values = [
            say("cost_of", true=outcome.classes[a], predicted=outcome.classes[b], cost=costs[a, b])
            for a, b in unusual.tolist()
        ]
        yield say("paper_cost_values", values=values)
    if model.min_posterior:
        yield say("paper_undecided", least=model.min_posterior)


def _settings(writer: Writer[Outcome], sentences: Sequence[Message]) -> list[str]:
    """The method's own options that are in force, but for those that a sentence has given."""
    chosen = writer.outcome.model.recipe.method
    declared, values = options_of(type(chosen)), vars(chosen)
    stated = {"priors", "costs", "seed"}
    for each in sentences:
        stated |= {each.code.removeprefix("report.paper_"), *each.fields}
    return [
        setting(writer, name, value)
        for name in declared
        if name not in stated
        and (value := values[name])
        and (value in declared[name].kind.choices or isinstance(value, int | float))
        and not unmet_need(name, declared, values)
    ]


def _validation(writer: Writer[Outcome]) -> Iterator[str]:
    outcome, say, found = writer.outcome, writer.say, writer.outcome.summary
    if found.accuracy is None:
        yield say("paper_not_validated") * (outcome.kind == "analyze")
        return
    key = "paper_this_file" if found.validation == "new" else "paper_validation"
    yield say(key, validation=validation_name(writer))
    if isinstance(outcome, Analysis) and "training" in outcome.metrics:
        trained, tested = (
            number_text(round(each.n, 6), "count") for each in outcome.metrics.values()
        )
        key = "paper_training_part" if outcome.holdout else "paper_all_rows"
        yield say(key, trained=trained, tested=tested)
    if found.validation in ("kfold", "holdout"):
        yield say("paper_seed", seed=outcome.request.seed)
    if found.permutation_p_value is not None:
        yield say("paper_permutations", count=outcome.request.permutations)
    yield say("paper_group_intervals" if found.grouped else "paper_intervals")


def command(outcome: Outcome) -> str:
    """The command line that repeats the run."""
    words = ["discrim", *outcome.invocation]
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
