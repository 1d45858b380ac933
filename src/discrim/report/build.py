"""From an analysis to its document."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from discrim.analysis.results import Outcome
from discrim.messages import Translator, printable
from discrim.report.document import Block, Document, Section
from discrim.report.sections import (
    comparison,
    functions,
    listings,
    method,
    model,
    overview,
    performance,
    significance,
)
from discrim.report.writer import Writer

_ALL, _CLASSIFYING = ("analyze", "predict", "compare"), ("analyze", "predict")
# In order: what makes each section, and the kinds of outcome that have it.
_SECTIONS: dict[str, tuple[Callable[[Writer[Any]], Iterator[Block]], tuple[str, ...]]] = {
    "summary": (overview.summary, _ALL),
    "comparison": (comparison.comparison, ("compare",)),
    "model": (model.model, ("analyze", "compare")),
    "data": (overview.data, _ALL),
    "tests": (significance.tests, ("analyze",)),
    "selection": (significance.selection, ("analyze",)),
    "canonical": (functions.canonical, ("analyze",)),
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
    most_rows: int = 100,
    most_columns: int = 20,
    most_listed: int = 30,
    previewed: bool = False,
    plain: bool = False,
) -> Document:
    """Longer or wider tables are cut, and say so. `most_listed` is for lists of the user's rows."""
    writer = Writer(outcome, translator, most_rows, most_columns, most_listed, plain=plain)
    sections = [
        Section(key, writer.say(f"section_{key}"), list(blocks(writer)))
        for key, (blocks, kinds) in _SECTIONS.items()
        if outcome.kind in kinds and (previewed or key != "predictions")
    ]
    source, target = PurePath(outcome.origin.name).name, outcome.origin.target
    subtitle = writer.say("subtitle", source=source, target=target) if target else printable(source)
    return Document(
        writer.say(f"title_{outcome.kind}"),
        subtitle,
        [section for section in sections if section.blocks],
    )
