"""The summary that opens a report: how accurate the rule is, what matters, and the notices."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis, Outcome
from discrim.report.document import Block, Paragraph
from discrim.report.sections import cutoffs, grades, pls, study
from discrim.report.sections.validation_names import validation_name
from discrim.report.writer import BODY_VARIABLES, LEVEL, Writer, leaders, number_text, percent
from discrim.steps.pca import Projection
from discrim.validation.validatable import judged_costs

# These notices limit the accuracy to expect, or give another, so they come straight after it.
_URGENT_NOTICES = (
    "notice.missed_classes",
    "notice.seen_rows",
    "notice.drift",
    "notice.new_site",
    "notice.new_stem",
)

# Two shares that differ by less than half of a printed 0.1% are not worth telling apart.
_UNPRINTED_DIFFERENCE = 5e-4
# How many of the variables that differ most the summary names: a judgement, to keep it short.
_MOST_NAMED_VARIABLES = 3


def summary(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the accuracy to expect, the urgent notices, what was analysed, and the details."""
    outcome = writer.outcome
    if outcome.summary.accuracy is not None:
        lead = writer.sentences(
            _to_expect(writer), *_headline(writer), _to_expect_at_priors(writer)
        )
        yield Paragraph(lead, "lead", brief=True)
    elif outcome.kind == "analyze":
        accuracy = percent(outcome.summary.training_accuracy)
        yield Paragraph(writer.say("not_validated", accuracy=accuracy), "lead", brief=True)
    for notice in outcome.notices:
        if notice.code in _URGENT_NOTICES:
            yield writer.notice(notice)

    opening = writer.say(
        f"about_{outcome.kind}",
        method=outcome.method,
        rows=number_text(outcome.summary.rows, "count"),
        classes=outcome.summary.classes,
        variables=count_variables(outcome),
    )
    yield Paragraph(writer.sentences(opening, *_about_rule_variables(writer)), brief=True)

    if outcome.summary.accuracy is not None:
        yield Paragraph(writer.sentences(*_beside_headline(writer)), brief=True)
        if other_samples := writer.sentences(*study.other_accuracies(writer)):
            yield Paragraph(other_samples, brief=True)

    if details := writer.sentences(*_details(writer)):
        yield Paragraph(details, brief=True)
    for notice in outcome.notices:
        if notice.code not in _URGENT_NOTICES:
            yield writer.notice(notice)


def count_variables(outcome: Outcome) -> int:
    """Return the number of variables as a paper counts them: before any coding or reduction."""
    if not outcome.predictions:
        return len(outcome.origin.predictors)
    return len(outcome.model.inputs.columns)


def _about_rule_variables(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on how those variables became more or fewer on their way to the rule."""
    outcome = writer.outcome
    if not outcome.predictions:
        return
    model = outcome.model
    if model.widths[0] > count_variables(outcome):
        yield writer.say("about_dummies", count=model.widths[0])
    for step, (before, after) in zip(model.steps, pairwise(model.widths), strict=True):
        if isinstance(step, Projection):
            yield writer.say("about_pca", count=after, share=step.shares.sum())
        elif after < before:
            yield writer.say("about_selection", count=after)


def cutoff_sentence(writer: Writer[Outcome]) -> str:
    """Return the sentence on the cut-off for the positive class, or "" if the rule has none."""
    if not writer.has("cutoff"):
        return ""
    cutoff = writer.frame("cutoff").row(0, named=True)
    key = "cutoff_youden" if cutoff["youden"] else "cutoff_given"
    return writer.say(key, label=writer.class_name(cutoff["class"]), value=cutoff["posterior"])


def _to_expect(writer: Writer[Outcome]) -> str:
    """Return the report's first sentence: the one accuracy to expect, and on which new samples."""
    outcome = writer.outcome
    summary = outcome.summary
    if summary.validation == "new":
        return ""  # A saved model's rows may be those that it was fitted to.
    if len(outcome.test_files) > 1:
        samples = writer.say("samples_like_file", sample=writer.test_name("held_out"))
    elif summary.validation == "given":
        samples = writer.say("samples_like_test")
    elif summary.new_group_accuracy is not None:
        samples = writer.say("samples_of_same_sources")
    elif outcome.origin.groups and not outcome.origin.grouped_by_stem:
        samples = writer.say("samples_of_new_group", column=outcome.origin.groups)
    else:
        samples = writer.say("samples_new")

    key = "expect"
    if outcome.kind == "compare":
        key = "expect_of_candidate" if "candidates" in outcome.options else "expect_of_recommended"
    elif _accuracy_at_priors(outcome) is not None:
        key = "expect_in_proportion"
    return writer.say(key, accuracy=percent(summary.accuracy), samples=samples)


def _to_expect_at_priors(writer: Writer[Outcome]) -> str:
    """Return the sentence on the accuracy at the priors' prevalence, or "" if it is the same."""
    accuracy = _accuracy_at_priors(writer.outcome)
    return "" if accuracy is None else writer.say("expect_at_priors", accuracy=percent(accuracy))


def _accuracy_at_priors(outcome: Outcome) -> float | None:
    """Return the accuracy if classes are as common as given priors say, if that is another."""
    metrics = outcome.metrics.get("held_out")
    if metrics is None or outcome.model.recipe.method.priors is None:
        return None
    is_same = percent(metrics.accuracy_at_priors) == percent(metrics.accuracy)
    return None if is_same else metrics.accuracy_at_priors


def _headline(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentence on the accuracy's source and interval, and on which method it is of."""
    outcome = writer.outcome
    summary = outcome.summary
    yield writer.say(
        "headline_new" if summary.validation == "new" else "headline",
        validation=validation_name(writer),
        accuracy=percent(summary.accuracy),
        accuracy_low=percent(summary.accuracy_low),
        accuracy_high=percent(summary.accuracy_high),
    )
    if outcome.kind == "compare":
        key = "headline_candidate" if "candidates" in outcome.options else "headline_compare"
        yield writer.say(key, method=outcome.method)


def _beside_headline(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences with the figures against which the headline should be read."""
    summary = writer.outcome.summary
    yield _against_baseline(writer)
    yield grades.summary_sentence(writer)
    yield _predictive_values_at_priors(writer)
    if summary.training_accuracy is not None:
        yield writer.say("training_figure", accuracy=percent(summary.training_accuracy))
    if summary.optimistic_accuracy is not None:
        yield writer.say("optimistic_figure", accuracy=percent(summary.optimistic_accuracy))


def _against_baseline(writer: Writer[Outcome]) -> str:
    """Return the sentence on whether the rule beats giving every row the same class."""
    outcome = writer.outcome
    summary = outcome.summary
    verdict = "beats" if summary.beats_baseline else "may_not_beat"
    if summary.expected_cost is None or _costs_are_error_rates(outcome):
        key = f"baseline_{verdict}"
        if _largest_class_is_tied(outcome):
            key = f"baseline_{verdict}_tied"
        label = writer.class_name(summary.largest_class)
        return writer.say(key, label=label, baseline=percent(summary.baseline))
    assert summary.expected_cost_high is not None and summary.baseline_cost is not None
    # Where every mistake costs 1, the expected cost is a weighted error rate, and is called so.
    if _has_costs(outcome):
        measure = "cost"
    elif np.isclose(summary.baseline_cost, 1 - 1 / summary.classes):
        measure = "equal_weights"
    else:
        measure = "prior_weights"
    style = "number" if measure == "cost" else "percent"
    return writer.say(
        f"{measure}_{verdict}",
        label=writer.class_name(summary.baseline_class),
        expected_cost=number_text(summary.expected_cost, style),
        expected_cost_high=number_text(summary.expected_cost_high, style),
        baseline_cost=number_text(summary.baseline_cost, style),
    )


def _has_costs(outcome: Outcome) -> bool:
    """Return whether mistakes may differ in cost, as the user's costs or cut-off make them."""
    if outcome.predictions:
        return judged_costs(outcome.model.recipe) is not None
    return "costs" in outcome.options or "cutoff" in outcome.options  # A comparison has no model.


def _largest_class_is_tied(outcome: Outcome) -> bool:
    """Return whether no one class is the largest in the sample that the headline is about."""
    if not outcome.metrics:
        # A comparison keeps no counts, so only the tie of all the classes can be seen.
        return bool(np.isclose(outcome.summary.baseline or 0, 1 / len(outcome.classes)))
    sizes = list(outcome.metrics.values())[-1].confusion.sum(axis=1)
    return len(leaders(outcome.classes, sizes, "count")) != 1


def _costs_are_error_rates(outcome: Outcome) -> bool:
    """Return whether the verdict on costs can be told as one on accuracy, as with equal classes."""
    if "costs" in outcome.options:
        return False
    summary = outcome.summary
    baseline = summary.baseline or 0
    costs = [summary.expected_cost or 0, summary.baseline_cost or 0]
    error_rates = [1 - (summary.accuracy or 0), 1 - baseline]
    beats_on_accuracy = (summary.accuracy_low or 0) > baseline
    return bool(summary.beats_baseline == beats_on_accuracy and np.allclose(costs, error_rates))


def _predictive_values_at_priors(writer: Writer[Outcome]) -> str:
    """Return the sentence on precision at the priors' prevalence, or "" if it is the same."""
    outcome = writer.outcome
    metrics = outcome.metrics.get("held_out")
    if metrics is None or outcome.model.recipe.method.priors is None:
        return ""
    precision = metrics.precision_at_priors
    in_sample = metrics.rates["precision"].values
    if np.allclose(precision, in_sample, rtol=0, atol=_UNPRINTED_DIFFERENCE, equal_nan=True):
        return ""
    values = [
        writer.say("predictive_value_of", label=name, value=writer.cell(value, "percent!").text)
        for name, value in zip(writer.class_names, precision.tolist(), strict=True)
    ]
    return writer.say("at_priors", values=values)


def _details(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on the positive class, the permutation test and the variables."""
    outcome = writer.outcome
    summary = outcome.summary
    yield cutoff_sentence(writer)
    yield cutoffs.in_units(writer)
    if summary.positive is not None and "held_out" in outcome.metrics:
        yield _positive_rates(writer, summary.positive)
    yield pls.summary_sentence(writer)
    if summary.permutation_p_value is not None:
        p_value = number_text(summary.permutation_p_value, ".4f")
        key = "permutation" if summary.permutation_p_value < LEVEL else "permutation_chance"
        yield writer.say(key, count=outcome.request.permutations, p=p_value)
    if isinstance(outcome, Analysis):
        yield from _about_variables(writer, outcome)
    if summary.unlabelled and outcome.kind == "analyze":
        yield writer.say("awaiting", count=summary.unlabelled)


def _positive_rates(writer: Writer[Outcome], positive: str) -> str:
    """Return the sentence with the positive class's held-out sensitivity, specificity and AUC."""
    outcome = writer.outcome
    index = outcome.classes.index(positive)
    rates = outcome.metrics["held_out"].rates
    auc = writer.frame("roc").filter(sample="held_out")["auc"][index]
    return writer.say(
        "positive_rates",
        where=writer.where("held_out"),
        label=writer.class_name(positive),
        recall=writer.cell(float(rates["recall"].values[index]), "percent!").text,
        specificity=writer.cell(float(rates["specificity"].values[index]), "percent!").text,
        auc=writer.cell(auc, "unit!").text,
    )


def _about_variables(writer: Writer[Outcome], outcome: Analysis) -> Iterator[str]:
    """Yield the sentences on what a stepwise search chose, or else on what differs most."""
    n_features = outcome.summary.variables
    if writer.has("stepwise") and n_features:
        yield from _stepwise_result(writer, outcome)
    elif writer.has("univariate") and n_features > 1:
        yield _most_different_variables(writer)
    # A backward search may take no step at all.
    if outcome.criterion and outcome.variables and not writer.has("stepwise"):
        yield writer.say("none_removed")


def _stepwise_result(writer: Writer[Outcome], outcome: Analysis) -> Iterator[str]:
    """Yield the sentences on which variables the search kept, and which it removed."""
    steps = writer.frame("stepwise")
    entered = steps.filter(pl.col("action") != "remove")["variable"]
    removed = steps.filter(action="remove")["variable"].unique(maintain_order=True).to_list()
    # The variables that a backward search began with have no order of entry.
    all_were_entered = set(outcome.entered) <= set(entered)
    key = "selected_in_order" if all_were_entered else "selected"
    yield writer.say(key, variables=list(outcome.entered))
    yield writer.say("removed", variables=removed) if removed else writer.say("none_removed")


def _most_different_variables(writer: Writer[Outcome]) -> str:
    """Return the sentence that names the significant variables of greatest F."""
    table = writer.frame("univariate")
    # Among many variables, chance alone makes some significant, so Bonferroni's level is used.
    has_many = table.height > BODY_VARIABLES
    level = LEVEL / table.height if has_many else LEVEL
    significant = table.filter(pl.col("p_value") < level).sort("F", descending=True)
    if names := significant["variable"].head(_MOST_NAMED_VARIABLES).to_list():
        return writer.say("matter", variables=names)
    return writer.say("none_matter_of_many" if has_many else "none_matter")
