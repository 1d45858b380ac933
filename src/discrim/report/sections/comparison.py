"""The report's comparison of methods."""

from collections.abc import Iterator
from dataclasses import replace

from discrim.analysis.contenders import CHOOSER
from discrim.analysis.results import Outcome
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, Paragraph
from discrim.report.sections.listings import WHEREABOUTS
from discrim.report.sections.model import analyze_command
from discrim.report.writer import Writer, leaders


def comparison(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, say, table = writer.outcome, writer.say, writer.frame("comparison")
    measures = {
        "accuracy": "percent",
        "balanced_accuracy": "percent",
        "auc": "unit",
        "expected_cost": "unit",
    }
    names = {name: say(f"contender_{name}") for name in table["method"]}
    cells = [
        [
            Cell(names[each["method"]] + " *" * each["recommended"]),
            *(
                writer.cell(each[name + part], style)
                for name, style in measures.items()
                for part in ("", "_se")
            ),
        ]
        for each in table.to_dicts()
    ]
    header = [say("col_method"), *[say("col_estimate"), say("col_se")] * len(measures)]
    spans = ["", *(say(f"col_{name}") for name in measures for _ in range(2))]
    best = leaders(list(names.values()), -table["expected_cost"], "unit")
    finding = writer.sentences(
        say("comparison_recommended", method=names[table.filter("recommended")["method"][0]]),
        say("comparison_best" if len(best) == 1 else "comparison_tied", best=best) * bool(best),
    )
    guide = say("comparison_rows")
    yield writer.table(
        "comparison", header, cells, spans=spans, guide=guide, finding=finding, brief=True
    )
    for name in outcome.skipped:
        yield from (replace(each, brief=True) for each in writer.skipped(name, names[name]))
    yield Paragraph(say("full_report"), "advice", True)
    yield analyze_command(outcome, {"method": CHOOSER})
    yield captions.comparison(writer, names)
    if (listed := writer.frame("disagreements").head(writer.most_listed)).height:
        styles = {name: WHEREABOUTS.get(name, "text") for name in listed.columns}
        header = [names.get(name) or say(f"col_{name}") for name in styles]
        count, stub = outcome.summary.disagreements, listed.columns.index("actual") + 1
        yield writer.records(
            "disagreements",
            listed,
            styles,
            count,
            header=header,
            finding=say("disagreements_finding", count=count),
            kept="muddled_rows",
            stub=stub,
            appendix=True,
        )
