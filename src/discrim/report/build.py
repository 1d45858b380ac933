"""Makes the document of an outcome, by calling the modules in `sections` in their order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from discrim.analysis.results import Outcome
from discrim.base.forks import refuse_after_fork
from discrim.base.messages import Translator, printable
from discrim.report.arrange import arranged
from discrim.report.document import Block, Document, Paragraph, Section
from discrim.report.sections import (
    canonical,
    casewise,
    clinical,
    comparison,
    confidence,
    data,
    forensic,
    functions,
    listings,
    method,
    model,
    overview,
    parameters,
    pca,
    performance,
    pls,
    significance,
    stepwise,
    study,
    tested,
    variables,
)
from discrim.report.writer import Writer

# A function that yields a part of a section. Each takes a writer of its own kind of outcome.
_Maker = Callable[[Writer[Any]], Iterator[Block]]

# Sets of `Outcome.kind`.
_FITTED = ("analyze",)  # A rule fitted to rows.
_GIVEN = ("parameters",)  # A rule made from given means and covariances.
_NEW_RULE = (*_FITTED, *_GIVEN)
_ON_ROWS = (*_FITTED, "predict", "compare")
_CLASSIFYING = (*_NEW_RULE, "predict")
_ALL = (*_ON_ROWS, *_GIVEN)

# The sections in order. Each has the makers of its parts, and the kinds of outcome that have them.
_SECTIONS: dict[str, dict[_Maker, tuple[str, ...]]] = {
    "summary": {
        overview.summary: _ON_ROWS,
        parameters.summary: _GIVEN,
        confidence.in_summary: _CLASSIFYING,
    },
    "comparison": {comparison.comparison: ("compare",)},
    "data": {study.cohorts: _FITTED, data.data: _ON_ROWS, parameters.given: _GIVEN},
    "pca": {pca.components: _FITTED},
    "model": {model.model: (*_FITTED, "compare"), pls.components: _FITTED},
    "variables": {pls.loadings: _FITTED, variables.variables: _FITTED},
    "tests": {significance.tests: _NEW_RULE},
    "selection": {stepwise.selection: _FITTED},
    "canonical": {canonical.canonical: _NEW_RULE},
    "classification": {functions.classification: _NEW_RULE, confidence.calibrated_note: _FITTED},
    "performance": {performance.performance: _CLASSIFYING},
    "clinical": {clinical.formula: _FITTED, clinical.usefulness: _CLASSIFYING},
    "rows": {
        tested.tested_rows: _FITTED,
        listings.rows: _CLASSIFYING,
        forensic.cases: _CLASSIFYING,
        confidence.tables: _CLASSIFYING,
        casewise.casewise: _FITTED,
    },
    "steps": {functions.worked_steps: _NEW_RULE},
    "method": {method.method: _ALL},
    "predictions": {listings.predictions: _CLASSIFYING},
}


def build(
    outcome: Outcome,
    translator: Translator,
    only_requested_sections: bool = False,
    previewed: bool = False,
    **limits: Any,
) -> Document:
    """Return the document of an outcome, with no numbering and no appendix.

    Parameters
    ----------
    outcome : Outcome
    translator : Translator
    only_requested_sections : bool, default=False
        Keep only the sections that the user's request names, if it names any.
    previewed : bool, default=False
        End with the first rows of the predictions and give no command, as the web page does.
    **limits
        Fields of the `Writer`, such as `most_rows`, by which a format says what it has room for.
    """
    refuse_after_fork()
    writer = Writer(outcome, translator, gives_command=not previewed, **limits)
    requested: Sequence[str] = ["all"]
    if only_requested_sections and outcome.request.sections:
        requested = outcome.request.sections

    sections = []
    for key in _SECTIONS:
        wanted = previewed if key == "predictions" else (key in requested or "all" in requested)
        if not wanted:
            continue
        title = writer.say(f"section_{key}")
        blocks = _blocks(writer, key)
        if not blocks and key in requested:
            # The user asked for it by name, so its absence is explained.
            blocks = [Paragraph(writer.say("section_absent", title=title), brief=True)]
        if blocks:
            sections.append(Section(key, title, blocks))
    return Document(writer.say(f"title_{outcome.kind}"), _subtitle(writer), sections)


def for_reading(
    outcome: Outcome, translator: Translator, *, advice_apart: bool = False, **options: Any
) -> Document:
    """Return the document as HTML and Word show it: numbered, with a short body and an appendix.

    If the request names sections, only those are given, each in full. `advice_apart` is passed
    to `arranged`, and the other options to `build`.
    """
    document = build(outcome, translator, only_requested_sections=True, **options)
    whole = bool(outcome.request.sections)
    return arranged(document, translator, whole=whole, advice_apart=advice_apart)


def _blocks(writer: Writer[Outcome], key: str) -> list[Block]:
    """Return the blocks of one section, from those of its makers that suit the outcome."""
    blocks: list[Block] = []
    for make, kinds in _SECTIONS[key].items():
        if writer.outcome.kind in kinds:
            blocks.extend(make(writer))
    if pls.displaces(writer, key):
        return [replace(block, appendix=True) for block in blocks]
    return blocks


def _subtitle(writer: Writer[Outcome]) -> str:
    """Return the name of the data's file, without its folder, and that of the class column."""
    origin = writer.outcome.origin
    source = PurePath(origin.name).name
    if origin.target:
        return writer.say("subtitle", source=source, target=origin.target)
    return printable(source)
