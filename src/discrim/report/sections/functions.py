"""The report's classification functions and worked steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.analysis.tables.grid import Grid
from discrim.report.document import Block, TableBlock
from discrim.report.equations import equations, is_long, shortest_format, symbol
from discrim.report.writer import Writer, percent


def classification(writer: Writer[Analysis]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    yield from (replace(each, appendix=True) for each in writer.skipped("classification_functions"))
    if not writer.has("classification_functions"):
        return
    grid, rule = writer.grid("classification_functions"), outcome.model.rule
    coefficients = grid.layers["coefficient"]
    style, long = shortest_format(writer, coefficients), is_long(writer, coefficients)
    yield writer.matrix(
        "classification_functions",
        grid,
        {"coefficient": style},
        writer.strongest(_reach(writer, grid)),
        kept="coefficients",
        finding=say("classification_use" if rule.costs is None else "classification_use_costs"),
        appendix=long,
    )
    meanings = {
        symbol("Y", at): say("function_of", label=label) for at, label in enumerate(grid.columns, 1)
    }
    names = grid.columns if writer.plain else list(meanings)
    yield from equations(
        writer, names, grid, "coefficient", None, meanings, True, style, "classification_lead"
    )
    if rule.costs is not None and outcome.model.cutoff is None:
        costs = Grid("actual", outcome.classes, "predicted", outcome.classes, {"cost": rule.costs})
        spans = ["", *[say("predicted_class")] * min(len(outcome.classes), writer.most_columns)]
        yield writer.matrix(
            "costs", costs, {"cost": "exact"}, spans=spans, brief=True, appendix=True
        )
    if writer.has("theoretical_errors"):
        yield _theoretical_errors(writer)


def _reach(writer: Writer[Analysis], grid: Grid) -> list[float]:
    """How far each term moves one class's function against another's, over the rows."""
    X, gaps = writer.outcome.sample.X, np.ptp(grid.layers["coefficient"][:-1], axis=1)
    spreads = X.std(axis=0)
    if len(gaps) > len(spreads):
        spreads = np.append(spreads, np.outer(spreads, spreads)[np.triu_indices(len(spreads))])
    return list(gaps * spreads)


def _theoretical_errors(writer: Writer[Analysis]) -> TableBlock:
    theory, (first, second) = writer.frame("theoretical_errors"), writer.outcome.classes
    names = ("squared_distance", "cutoff", "second_given_first", "first_given_second")
    finding = writer.say(
        "theoretical_errors_finding",
        first=first,
        second=second,
        a=percent(theory["second_given_first"][0]),
        b=percent(theory["first_given_second"][0]),
    )
    styles = dict.fromkeys((*names, "expected_cost"), "number")
    return writer.records(
        "theoretical_errors", theory, styles, finding=finding, stub=0, appendix=True
    )


def worked(writer: Writer[Analysis]) -> Iterator[Block]:
    yield from (
        replace(each, brief=True) for each in writer.skipped("steps", writer.say("section_steps"))
    )
    explained = set()
    for each in writer.outcome.worked:
        key = f"step_{each.step}"
        guide = writer.say(f"{key}_guide", label=each.label) if each.step not in explained else ""
        explained.add(each.step)
        concludes = each.step in ("thresholds", "verdict")
        finding = writer.say(f"{key}_finding", label=each.label) if concludes else ""
        yield writer.matrix(
            "",
            each.grid,
            {"value": "exact!"},
            caption=writer.say(key, label=each.label),
            guide=guide,
            finding=finding,
            brief=True,
            appendix=False,
        )
