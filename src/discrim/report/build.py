"""From an analysis to its document."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from discrim.analysis.results import Outcome
from discrim.messages import Translator, printable
from discrim.report.arrange import arranged
from discrim.report.document import Block, Document, Paragraph, Section
from discrim.report.rest_class import with_rest_named
from discrim.report.sections import (
    canonical,
    comparison,
    data,
    functions,
    listings,
    method,
    model,
    overview,
    performance,
    significance,
    variables,
)
from discrim.report.writer import Writer

_ALL, _CLASSIFYING = ("analyze", "predict", "compare"), ("analyze", "predict")
# In order: what makes each section, and the kinds of outcome that have it.
_SECTIONS: dict[str, tuple[Callable[[Writer[Any]], Iterator[Block]], tuple[str, ...]]] = {
    "summary": (overview.summary, _ALL),
    "comparison": (comparison.comparison, ("compare",)),
    "data": (data.data, _ALL),
    "model": (model.model, ("analyze", "compare")),
    "variables": (variables.variables, ("analyze",)),
    "tests": (significance.tests, ("analyze",)),
    "selection": (significance.selection, ("analyze",)),
    "canonical": (canonical.canonical, ("analyze",)),
    "classification": (functions.classification, ("analyze",)),
    "performance": (performance.performance, _CLASSIFYING),
    "rows": (listings.rows, _CLASSIFYING),
    "steps": (functions.worked, ("analyze",)),
    "method": (method.method, _ALL),
    "predictions": (listings.predictions, _CLASSIFYING),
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
    for key, (make, kinds) in _SECTIONS.items():
        if previewed if key == "predictions" else key in named or "all" in named:
            blocks = list(make(writer)) if outcome.kind in kinds else []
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
