"""The report's opening: the summary, and the data it rests on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis, Outcome
from discrim.base.messages import printable
from discrim.report.document import Block, Paragraph
from discrim.report.writer import BODY_VARIABLES, LEVEL, Writer, leaders, number_text, percent

_URGENT = ("notice.missed_classes", "notice.seen_rows", "notice.drift")


def validation_name(writer: Writer[Outcome]) -> str:
    summary, request = writer.outcome.summary, writer.outcome.request
    kind = "logo" if summary.validation == "loo" and summary.grouped else summary.validation
    name = writer.say(
        f"validation_{kind}", folds=summary.folds, share=1 - (request.train_share or 0.7)
    )
    if summary.repeats > 1:
        name = writer.say("repeated", name=name, repeats=summary.repeats)
    return (
        writer.say("grouped", name=name, column=writer.outcome.origin.groups)
        if writer.outcome.origin.groups and kind not in ("logo", "given")
        else name
    )


def summary(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, say, found = writer.outcome, writer.say, writer.outcome.summary
    sizes = {
        "rows": number_text(found.rows, "count"),
        "classes": found.classes,
        "variables": found.variables,
    }
    yield Paragraph(say(f"about_{outcome.kind}", method=outcome.method, **sizes), brief=True)
    if found.accuracy is not None:
        figures = {
            name: percent(getattr(found, name))
            for name in ("accuracy", "accuracy_low", "accuracy_high")
        }
        headline = say(
            "headline_new" if found.validation == "new" else "headline",
            validation=validation_name(writer),
            **figures,
        )
        yield Paragraph(
            say("headline_compare", method=outcome.method, headline=headline)
            if outcome.kind == "compare"
            else headline,
            "lead",
            True,
        )
        beside = [_verdict(writer), _at_priors(writer)]
        if found.optimistic_accuracy is not None:
            beside.append(say("optimistic_figure", accuracy=percent(found.optimistic_accuracy)))
        if found.training_accuracy is not None:
            beside.insert(0, say("training_figure", accuracy=percent(found.training_accuracy)))
        yield Paragraph(writer.sentences(*beside), brief=True)
    elif outcome.kind == "analyze":
        yield Paragraph(
            say("not_validated", accuracy=percent(found.training_accuracy)), "lead", True
        )
    urgent = [each for each in outcome.notices if each.code in _URGENT]
    yield from (
        Paragraph(printable(writer.translator.say(each)), "notice", True) for each in urgent
    )
    if details := writer.sentences(*_details(writer)):
        yield Paragraph(details, brief=True)
    yield from (
        Paragraph(printable(writer.translator.say(each)), "notice", True)
        for each in outcome.notices
        if each not in urgent
    )


def cutoff_sentence(writer: Writer[Outcome]) -> str:
    if not writer.has("cutoff"):
        return ""
    found = writer.frame("cutoff").row(0, named=True)
    key = "cutoff_youden" if found["youden"] else "cutoff_given"
    return writer.say(key, label=found["class"], value=found["posterior"])


def _verdict(writer: Writer[Outcome]) -> str:
    found = writer.outcome.summary
    verdict = "beats" if found.beats_baseline else "may_not_beat"
    if found.expected_cost is None or _costs_are_errors(writer.outcome):
        tied = _largest_is_tied(writer.outcome)
        guess = writer.say("guess_any" if tied else "guess_largest", label=found.largest_class)
        return writer.say(f"baseline_{verdict}", guess=guess, baseline=percent(found.baseline))
    costs = {
        name: number_text(getattr(found, name))
        for name in ("expected_cost", "expected_cost_high", "baseline_cost")
    }
    return writer.say(f"cost_{verdict}", label=found.baseline_class, **costs)


def _largest_is_tied(outcome: Outcome) -> bool:
    sizes = [each.confusion.sum(axis=1) for each in outcome.metrics.values()]
    if not sizes:
        return bool(np.isclose(outcome.summary.baseline or 0, 1 / len(outcome.classes)))
    return len(leaders(outcome.classes, sizes[-1], "count")) != 1


def _costs_are_errors(outcome: Outcome) -> bool:
    """Whether the verdict on costs can be told as one on accuracy, as with equal classes."""
    found = outcome.summary
    costs = [found.expected_cost or 0, found.baseline_cost or 0]
    rates = np.array([found.accuracy or 0, found.baseline or 0])
    agrees = found.beats_baseline == ((found.accuracy_low or 0) > rates[1])
    return bool(agrees and "costs" not in outcome.options and np.allclose(costs, 1 - rates))


def _at_priors(writer: Writer[Outcome]) -> str:
    """Only where the priors make a difference."""
    outcome, metrics = writer.outcome, writer.outcome.metrics.get("held_out")
    if metrics is None or outcome.model.recipe.method.priors is None:
        return ""
    if np.allclose(metrics.precision_at_priors, metrics.rates["precision"].values, 0, 5e-4, True):
        return ""
    values = [
        f"{label} {writer.cell(value, 'percent!').text}"
        for label, value in zip(outcome.classes, metrics.precision_at_priors.tolist(), strict=True)
    ]
    return writer.say("at_priors", accuracy=percent(metrics.accuracy_at_priors), values=values)


def _selected(writer: Writer[Any]) -> Iterator[str]:
    steps, outcome = writer.frame("stepwise"), writer.outcome
    removed = steps.filter(action="remove")["variable"].unique(maintain_order=True).to_list()
    entries = steps.filter(pl.col("action") != "remove")["variable"]
    key = "selected_in_order" if set(outcome.entered) <= set(entries) else "selected"
    yield writer.say(key, variables=list(outcome.entered))
    yield writer.say("removed", variables=removed) if removed else writer.say("none_removed")


def _details(writer: Writer[Outcome]) -> Iterator[str]:
    outcome, say, found = writer.outcome, writer.say, writer.outcome.summary
    yield cutoff_sentence(writer)
    if found.positive is not None and (metrics := outcome.metrics.get("held_out")) is not None:
        at = outcome.classes.index(found.positive)
        rates = {
            name: writer.cell(float(metrics.rates[name].values[at]), "percent!").text
            for name in ("recall", "specificity")
        }
        auc = writer.frame("roc").filter(sample="held_out")["auc"][at]
        yield say(
            "positive_rates_new" if found.validation == "new" else "positive_rates",
            label=found.positive,
            auc=writer.cell(auc, "unit!").text,
            **rates,
        )
    if found.permutation_p_value is not None:
        yield say(
            "permutation",
            count=outcome.request.permutations,
            p=number_text(found.permutation_p_value, ".4f"),
        )
    if writer.has("stepwise") and found.variables:
        yield from _selected(writer)
    elif writer.has("univariate") and found.variables > 1:
        table = writer.frame("univariate")
        # Among many variables, chance alone makes some significant (Bonferroni).
        many = table.height > BODY_VARIABLES
        strongest = table.filter(pl.col("p_value") < LEVEL / (table.height if many else 1))
        if named := strongest.sort("F", descending=True)["variable"].head(3).to_list():
            yield say("matter", variables=named)
        else:
            yield say("none_matter_of_many" if many else "none_matter")
    if isinstance(outcome, Analysis) and outcome.criterion and outcome.variables:
        # A backward search may take no step at all.
        yield say("none_removed") * (not writer.has("stepwise"))
    if found.unlabelled and outcome.kind == "analyze":
        yield say("awaiting", count=found.unlabelled)
