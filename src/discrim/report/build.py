"""From an analysis to its document."""

from collections.abc import Callable, Iterator
from pathlib import PurePath

from discrim.analysis.results import Analysis
from discrim.messages import Voice, printable
from discrim.report import comparison, evidence, functions, listings, method, overview, performance
from discrim.report.document import Block, Document, Section
from discrim.report.writer import Writer

_SECTIONS: dict[str, Callable[[Writer], Iterator[Block]]] = {
    "summary": overview.summary,
    "comparison": comparison.comparison,
    "data": overview.data,
    "tests": evidence.tests,
    "selection": evidence.selection,
    "canonical": functions.canonical,
    "classification": functions.classification,
    "performance": performance.performance,
    "rows": listings.rows,
    "steps": functions.worked,
    "method": method.method,
}


def build(
    analysis: Analysis,
    voice: Voice,
    most_rows: int = 100,
    most_columns: int = 20,
    most_listed: int = 30,
    previewed: bool = False,
) -> Document:
    """Longer or wider tables are cut, and say so. `most_listed` is for lists of the user's rows."""
    writer = Writer(analysis, voice, most_rows, most_columns, most_listed)
    makers = _SECTIONS | ({"predictions": listings.predictions} if previewed else {})
    sections = [
        Section(key, writer.say(f"section_{key}"), list(blocks(writer)))
        for key, blocks in makers.items()
    ]
    source, target = (
        PurePath(analysis.dataset.table.name).name,
        analysis.dataset.coding.wanted.target,
    )
    subtitle = writer.say("subtitle", source=source, target=target) if target else printable(source)
    return Document(
        writer.say(f"title_{analysis.kind}"),
        subtitle,
        [section for section in sections if section.blocks],
    )
