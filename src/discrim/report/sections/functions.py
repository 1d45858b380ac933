"""The report's canonical functions, classification functions and worked steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.analysis.tables.grid import Grid
from discrim.core.arrays import Floats
from discrim.messages import printable
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, Paragraph, Table
from discrim.report.writer import LEVEL, Writer, percent

_BRIEF_TERMS = 250
_MOST_TERMS = 1500


def _coefficient(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return "∞"
    if decimals > 10 and value:
        return (
            f"{abs(value):.{int(np.clip(decimals + math.floor(math.log10(abs(value))), 1, 16))}e}"
        )
    return f"{abs(value):.{decimals}f}"


def _equations(
    names: Sequence[str], grid: Grid, layer: str, decimals: Sequence[int], brief: bool
) -> Iterator[Paragraph]:
    values = grid.layers[layer]
    for name, column in zip(names, values.T.tolist(), strict=True):
        text = ("−" if column[-1] < 0 else "") + _coefficient(column[-1], decimals[-1])
        for variable, value, places in zip(grid.rows[:-1], column, decimals, strict=False):
            if value:
                text += f" {'−' if value < 0 else '+'} {_coefficient(value, places)}×{variable}"
        yield Paragraph(
            printable(f"{name} = {text}"), "equation", brief and values.size <= _BRIEF_TERMS
        )


def _terms(X: Floats, count: int) -> Floats:
    """The rows' value of each term of a linear or quadratic function, the constant last."""
    first, second = np.triu_indices(X.shape[1] if count > X.shape[1] + 1 else 0)
    return np.hstack([X, X[:, first] * X[:, second], np.ones((len(X), 1))])


def _decimals(X: Floats, coefficients: Floats, reproduce: bool) -> list[int]:
    """Decimals for each term: enough for its size and, if asked, for these rows' classes."""
    terms = _terms(X.astype(np.float64), len(coefficients))
    digits = np.ceil(np.log10(np.abs(terms).mean(axis=0).clip(1e-200))).astype(int)
    finite = np.nan_to_num(coefficients, neginf=-1e100)
    for extra in range(2 if reproduce else 3, 12):
        decimals = np.maximum(digits + extra, extra)
        rounded = np.array(
            [
                [round(value, places) for value in row]
                for row, places in zip(finite.tolist(), decimals.tolist(), strict=True)
            ]
        )
        if (
            not reproduce
            or ((terms @ rounded).argmax(axis=1) == (terms @ finite).argmax(axis=1)).all()
        ):
            break
    return [int(places) for places in decimals]


def canonical(writer: Writer[Analysis]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    yield from writer.skipped("eigenvalues")
    if not writer.has("eigenvalues"):
        return
    # The terminal's short report has the axes if the rule classifies on them.
    table, brief = writer.frame("eigenvalues"), outcome.model.rule.members[0].axes is not None
    styles = {
        "function": "index",
        "eigenvalue": "number",
        "share": "percent",
        "cumulative": "percent",
        "canonical_correlation": "unit",
    }
    finding = say(
        "eigenvalues_finding", share=percent(table["share"][0]), r=table["canonical_correlation"][0]
    )
    if outcome.summary.shrinkage and not writer.has("wilks"):
        finding = writer.sentences(finding, say("eigenvalues_shrunk"))
    yield writer.records("eigenvalues", table, styles, finding=finding, brief=brief)
    if writer.has("wilks"):
        table = writer.frame("wilks")
        significant = int(np.cumprod(table["p_value"].to_numpy() < LEVEL).sum())
        records = [
            each
            | {
                "functions": say("through", first=each["from_function"], last=table.height)
                if each["from_function"] < table.height
                else str(table.height)
            }
            for each in table.to_dicts()
        ]
        styles = {
            "functions": "text",
            "wilks": "number",
            "chi2": "number",
            "df": "count",
            "p_value": "p",
        }
        finding = say("wilks_finding", count=significant, total=table.height)
        yield writer.records(
            "wilks",
            records,
            styles,
            finding=writer.sentences(finding, say("descriptive") * writer.has("stepwise")),
        )
    yield from writer.skipped("wilks")
    if writer.has("canonical_coefficients"):
        grid, structure = writer.grid("canonical_coefficients"), writer.grid("structure")
        strongest = grid.rows[int(np.abs(grid.layers["standardized"][:-1, 0]).argmax())]
        finding = say("canonical_coefficients_finding", variable=strongest)
        yield writer.matrix(
            "canonical_coefficients",
            grid,
            {"raw": "number", "standardized": "number"},
            finding=finding,
        )
        if grid.layers["raw"].size <= _MOST_TERMS:
            decimals = _decimals(outcome.sample.X, grid.layers["raw"], False)
            yield from _equations(
                [f"y{number}" for number in grid.columns], grid, "raw", decimals, brief
            )
        correlations = structure.layers["correlation"]
        order = np.argsort(-np.nan_to_num(np.abs(correlations[:, 0])), kind="stable")
        structure = replace(
            structure,
            rows=[structure.rows[at] for at in order],
            layers={"correlation": correlations[order]},
        )
        finding = say("structure_finding", variable=structure.rows[0], r=correlations[order[0], 0])
        yield writer.matrix("structure", structure, {"correlation": "unit!"}, finding=finding)
        yield captions.structure(writer, structure, finding)
    grid = writer.grid("centroids")
    first = grid.layers["centroid"][:, 0]
    finding = say(
        "centroids_finding", high=grid.rows[int(first.argmax())], low=grid.rows[int(first.argmin())]
    )
    yield writer.matrix("centroids", grid, {"centroid": "number"}, finding=finding, brief=brief)
    if writer.has("threshold"):
        cut = writer.frame("threshold").row(0, named=True)
        yield Paragraph(
            say(
                "threshold",
                value=f"{round(cut['threshold'], 5) + 0.0:.5f}",
                above=cut["above"],
                below=cut["below"],
            ),
            brief=brief,
        )
    if outcome.plot is not None and not writer.plain:
        yield captions.scores(writer, outcome.plot, finding)


def classification(writer: Writer[Analysis]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    yield from writer.skipped("classification_functions")
    if not writer.has("classification_functions"):
        return
    grid, rule = writer.grid("classification_functions"), outcome.model.rule
    coefficients = grid.layers["coefficient"]
    use = say("classification_use_costs" if rule.costs is not None else "classification_use")
    table = writer.matrix("classification_functions", grid, {"coefficient": "number"}, finding=use)
    if coefficients.size > _MOST_TERMS:
        yield table
    else:
        decimals = _decimals(outcome.sample.X, coefficients, True)
        yield _with_decimals(table, [*decimals[: len(table.rows) - 1], decimals[-1]])
        yield from _equations(grid.columns, grid, "coefficient", decimals, True)
    if rule.costs is not None:
        costs = Grid("actual", outcome.classes, "predicted", outcome.classes, {"cost": rule.costs})
        yield writer.matrix("costs", costs, {"cost": "number"}, brief=True)
    if writer.has("theoretical_errors"):
        theory = writer.frame("theoretical_errors")
        styles = {
            "squared_distance": "number",
            "cutoff": "number",
            "second_given_first": "number",
            "first_given_second": "number",
            "expected_cost": "number",
        }
        finding = say(
            "theoretical_errors_finding",
            first=outcome.classes[0],
            second=outcome.classes[1],
            a=percent(theory["second_given_first"][0]),
            b=percent(theory["first_given_second"][0]),
        )
        yield writer.records("theoretical_errors", theory, styles, finding=finding, stub=0)


def _with_decimals(table: Table, decimals: Sequence[int]) -> Table:
    """The table shows the same digits as the equations."""

    def redone(cell: Cell, places: int) -> Cell:
        return (
            cell
            if cell.value is None
            else replace(cell, text="-" * (cell.value < 0) + _coefficient(cell.value, places))
        )

    return replace(
        table,
        rows=[
            [redone(cell, places) for cell in row]
            for row, places in zip(table.rows, decimals, strict=True)
        ],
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
        finding = (
            writer.say(f"{key}_finding", label=each.label)
            if each.step in ("thresholds", "verdict")
            else ""
        )
        yield writer.matrix(
            "",
            each.grid,
            {"value": "exact!"},
            caption=writer.say(key, label=each.label),
            guide=guide,
            finding=finding,
            brief=True,
        )
