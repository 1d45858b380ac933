"""From an analysis to its document."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator, printable
from discrim.report.arrange import arranged
from discrim.report.document import Block, Document, Paragraph, Section
from discrim.report.rest_class import with_rest_named
from discrim.report.sections import (
    canonical,
    casewise,
    clinical,
    comparison,
    data,
    functions,
    listings,
    method,
    model,
    overview,
    parameters,
    performance,
    significance,
    stepwise,
    variables,
)
from discrim.report.writer import Writer

_Maker = Callable[[Writer[Any]], Iterator[Block]]
_FITTED, _GIVEN = ("analyze",), ("parameters",)
_RULES, _ON_ROWS = (*_FITTED, *_GIVEN), (*_FITTED, "predict", "compare")
_CLASSIFYING = (*_RULES, "predict")
# In order: what makes each part of a section, and the kinds of outcome that have it.
_SECTIONS: dict[str, dict[_Maker, tuple[str, ...]]] = {
    "summary": {overview.summary: _ON_ROWS, parameters.summary: _GIVEN},
    "comparison": {comparison.comparison: ("compare",)},
    "data": {data.data: _ON_ROWS, parameters.given: _GIVEN},
    "model": {model.model: (*_FITTED, "compare")},
    "variables": {variables.variables: _FITTED},
    "tests": {significance.tests: _RULES},
    "selection": {significance.selection: _FITTED, stepwise.further_tables: _FITTED},
    "canonical": {canonical.canonical: _RULES},
    "classification": {functions.classification: _RULES},
    "performance": {performance.performance: _CLASSIFYING},
    "clinical": {clinical.formula: _FITTED, clinical.worth: _CLASSIFYING},
    "rows": {listings.rows: _CLASSIFYING, casewise.casewise: _FITTED},
    "steps": {functions.worked: _RULES},
    "method": {method.method: (*_ON_ROWS, *_GIVEN)},
    "predictions": {listings.predictions: _CLASSIFYING},
}


def build(
    outcome: Outcome,
    translator: Translator,
    chosen: bool = False,
    previewed: bool = False,
    **limits: Any,
) -> Document:
    """Every section or, if `chosen`, those that the request names. `limits` are the `Writer`'s."""
    writer = Writer(with_rest_named(outcome, translator), translator, **limits)
    named = (chosen and outcome.request.sections) or ("all",)
    sections = []
    for key, parts in _SECTIONS.items():
        if previewed if key == "predictions" else key in named or "all" in named:
            makers = [make for make, kinds in parts.items() if outcome.kind in kinds]
            blocks = [block for make in makers for block in make(writer)]
            title = writer.say(f"section_{key}")
            if blocks or key in named:
                absent = Paragraph(writer.say("section_absent", title=title), brief=True)
                sections.append(Section(key, title, blocks or [absent]))
    source, target = PurePath(outcome.origin.name).name, outcome.origin.target
    subtitle = writer.say("subtitle", source=source, target=target) if target else printable(source)
    return Document(writer.say(f"title_{outcome.kind}"), subtitle, sections)


def for_reading(outcome: Outcome, translator: Translator, **rest: Any) -> Document:
    """A short body and an appendix; or the sections that the request names, each in full."""
    document = build(outcome, translator, chosen=True, **rest)
    return arranged(document, translator, whole=bool(outcome.request.sections))
