"""The summary and the data section for a rule that is made from given means and covariances."""

from collections.abc import Iterator

import numpy as np

from discrim.analysis.results import FromParameters
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.sections.overview import cutoff_sentence
from discrim.report.writer import Writer


def summary(writer: Writer[FromParameters]) -> Iterator[Block]:
    """Yield that no accuracy is known, what the rule is, each sample's class, and the notices."""
    outcome = writer.outcome
    yield Paragraph(writer.say("parameters_unvalidated"), brief=True)
    opening = writer.say(
        "about_parameters",
        method=outcome.method,
        classes=outcome.summary.classes,
        variables=outcome.summary.variables,
    )
    yield Paragraph(opening, brief=True)
    if writer.has("unlabelled"):
        yield from _verdicts(writer)
    if cutoff := cutoff_sentence(writer):
        yield Paragraph(cutoff, brief=True)
    for notice in outcome.notices:
        yield writer.notice(notice)


def _verdicts(writer: Writer[FromParameters]) -> Iterator[Paragraph]:
    """Yield a sentence on each sample's class, if they are few and every one has a class."""
    classified = writer.frame("unlabelled").drop_nulls("predicted")
    n_samples = writer.outcome.summary.unlabelled
    if classified.height != n_samples or not 0 < n_samples <= writer.most_listed:
        return
    names = classified["id" if "id" in classified.columns else "row"]
    verdicts = [
        writer.say("sample_goes_to", name=name, label=writer.class_name(label))
        for name, label in zip(names, classified["predicted"], strict=True)
    ]
    yield Paragraph(writer.sentences(*verdicts), "lead", brief=True)


def given(writer: Writer[FromParameters]) -> Iterator[Block]:
    """Yield the means, the counts and priors, and the covariances that the rule took."""
    yield writer.matrix("given_means", writer.grid("group_statistics"), {"mean": "exact"})
    yield from _counts_and_priors(writer)
    for label, covariance in writer.outcome.covariances.items():
        key = "given_own" if label else "given_common"
        caption = writer.say(key, label=writer.class_name(label))
        yield writer.matrix(key, covariance, {"covariance": "exact"}, caption=caption)


def _counts_and_priors(writer: Writer[FromParameters]) -> Iterator[TableBlock]:
    """Yield the table of the classes' counts and priors, if the rule has either."""
    layers = writer.grid("group_statistics").layers
    # These two layers are the same in every variable's row.
    counts = layers["count"][0]
    priors = layers["prior"][0]
    styles = {}
    if not np.isnan(counts).all():
        styles["count"] = "count"
    if not np.isnan(priors).all():
        styles["prior"] = "unit"
    if not styles:
        return
    records = [
        {"class": label, "count": float(count), "prior": float(prior)}
        for label, count, prior in zip(writer.outcome.classes, counts, priors, strict=True)
    ]
    yield writer.records("given_classes", records, {"class": "class", **styles})
