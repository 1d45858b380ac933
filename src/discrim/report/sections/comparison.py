"""The section of `discrim compare`: each method's held-out figures, and where they disagree.

In this module `names` maps each method's key to its name in the reader's language.
"""

from collections.abc import Iterator, Mapping

from discrim.analysis.contenders import CHOOSER
from discrim.analysis.results import Outcome
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, Paragraph, TableBlock
from discrim.report.sections.listings import locating_styles
from discrim.report.sections.method import analyze_command
from discrim.report.writer import Writer, leaders

# Each measure is shown beside its standard error, both in this style.
_MEASURES = {
    "accuracy": "percent",
    "balanced_accuracy": "percent",
    "auc": "unit",
    "expected_cost": "unit",
}


def comparison(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the table and chart of the methods, why any failed, and the rows in dispute."""
    outcome = writer.outcome
    methods = writer.frame("comparison")["method"]
    names = {method: writer.say(f"contender_{method}") for method in methods}
    yield _figures(writer, names)
    for method in outcome.skipped:
        yield from writer.skipped(method, names[method], brief=True)
    yield Paragraph(writer.say("full_report"), "advice", brief=True)
    yield Paragraph(analyze_command(outcome, {"method": CHOOSER}), "code", brief=True)
    yield captions.comparison(writer, names)
    if writer.frame("disagreements").height:
        yield _disagreements(writer, names)


def _figures(writer: Writer[Outcome], names: Mapping[str, str]) -> TableBlock:
    """Return the table of each method's measures, with a star on the one recommended."""
    rows = []
    for record in writer.frame("comparison").to_dicts():
        name = names[record["method"]]
        cells = [Cell(f"{name} *" if record["recommended"] else name)]
        for measure, style in _MEASURES.items():
            cells.append(writer.cell(record[measure], style))
            cells.append(writer.cell(record[f"{measure}_se"], style))
        rows.append(cells)

    header = [writer.heading("method")]
    spans = [""]
    for measure in _MEASURES:
        header += [writer.heading("estimate"), writer.heading("se")]
        spans += [writer.heading(measure)] * 2
    return writer.table(
        "comparison",
        header,
        rows,
        spans=spans,
        guide=writer.say("comparison_rows"),
        finding=_recommendation(writer, names),
        brief=True,
    )


def _recommendation(writer: Writer[Outcome], names: Mapping[str, str]) -> str:
    """Return the sentences on which method is recommended, and which had the least cost."""
    table = writer.frame("comparison")
    recommended = table.filter("recommended")["method"][0]
    sentences = [writer.finding("comparison_recommended", method=names[recommended])]
    if best := leaders(list(names.values()), -table["expected_cost"], "unit"):
        key = "comparison_best" if len(best) == 1 else "comparison_tied"
        sentences.append(writer.finding(key, best=best))
    return writer.sentences(*sentences)


def _disagreements(writer: Writer[Outcome], names: Mapping[str, str]) -> TableBlock:
    """Return the list of rows on which the methods differ, with the class that each gives."""
    table = writer.frame("disagreements").head(writer.most_listed)
    locating = locating_styles(table)
    styles = {column: locating.get(column, "class") for column in table.columns}
    count = writer.outcome.summary.disagreements
    return writer.records(
        "disagreements",
        table,
        styles,
        header=[names.get(column) or writer.heading(column) for column in styles],
        total_rows=count,
        finding=writer.finding("disagreements_finding", count=count),
        kept="muddled_rows",
        stub=table.columns.index("actual") + 1,
        appendix=True,
    )
