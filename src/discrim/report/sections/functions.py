"""The sections on the classification (Bayes) functions, and on the calculation worked by hand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.analysis.tables.grid import Grid
from discrim.core.arrays import Floats
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.equations import (
    Inputs,
    equations,
    is_long,
    original_inputs,
    rule_inputs,
    shortest_format,
    symbol,
)
from discrim.report.writer import Writer, percent

# The worked steps that end in a conclusion, and so have a finding.
_CONCLUDING_STEPS = ("thresholds", "verdict")


def classification(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield each class's function as a table and as an equation, the costs and the error rates."""
    yield from writer.skipped("classification_functions", appendix=True)
    if not writer.has("classification_functions"):
        # The rule decides on its canonical functions, and those are what a paper prints.
        for block in _in_original_variables(writer):
            yield replace(block, brief=False, appendix=True)
        return
    model = writer.outcome.model
    costs = model.rule.costs
    grid = writer.grid("classification_functions")
    coefficients = grid.layers["coefficient"]
    inputs = rule_inputs(writer)
    style = shortest_format(writer, coefficients)
    guide = [writer.say("classification_functions_guide")]
    if writer.on_components:
        guide.append(writer.say("of_components"))
    yield writer.matrix(
        "classification_functions",
        grid,
        {"coefficient": style},
        shown=writer.strongest(_influence(writer.outcome.sample.X, coefficients)),
        kept="coefficients",
        guide=writer.sentences(*guide),
        finding=_how_to_use(writer),
        appendix=is_long(coefficients, inputs),
    )
    yield from _equations(writer, coefficients, style, inputs, "classification_lead")
    yield from _in_original_variables(writer)
    # A cut-off is applied as costs, but the user gave none.
    if costs is not None and model.cutoff is None:
        yield _costs(writer, costs)
    if writer.has("theoretical_errors"):
        yield _theoretical_errors(writer)


def _how_to_use(writer: Writer[Analysis]) -> str:
    """Return the sentence on how the functions give a row its class."""
    has_costs = writer.outcome.model.rule.costs is not None
    return writer.finding("classification_use_costs" if has_costs else "classification_use")


def _in_original_variables(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield each class's function of the variables that principal components replaced, if any."""
    yield from writer.skipped("original_functions", appendix=True)
    if not (writer.on_components and writer.has("original_functions")):
        return
    grid = writer.grid("original_functions")
    coefficients = grid.layers["coefficient"]
    inputs = original_inputs(writer)
    style = shortest_format(writer, coefficients, inputs=inputs)
    yield writer.matrix(
        "original_functions",
        grid,
        {"coefficient": style},
        shown=None if inputs.X is None else writer.strongest(_influence(inputs.X, coefficients)),
        kept="first" if inputs.X is None else "coefficients",
        finding="" if writer.has("classification_functions") else _how_to_use(writer),
        appendix=True,
    )
    yield from _equations(writer, coefficients, style, inputs, "original_functions_lead")


def _influence(X: Floats, coefficients: Floats) -> Floats:
    """Return how far each term moves one class's function against another's, over the rows.

    That is the range of its coefficients across the classes, times the standard deviation of
    its variable, or the product of both variables' deviations. `coefficients` has shape
    (n_terms, n_classes), and the result (n_terms - 1,), since the constant is left out.
    """
    ranges = np.ptp(coefficients[:-1], axis=1)
    deviations = X.std(axis=0)
    is_quadratic = len(ranges) > len(deviations)
    if is_quadratic:
        products = np.outer(deviations, deviations)[np.triu_indices(len(deviations))]
        deviations = np.append(deviations, products)
    influence: Floats = ranges * deviations
    return influence


def _equations(
    writer: Writer[Analysis], coefficients: Floats, style: str, inputs: Inputs, lead_key: str
) -> Iterator[Paragraph]:
    """Return the functions' equations, as Y₁, Y₂, … or, in the terminal, by their classes."""
    meanings = {
        symbol("Y", number): writer.say("function_of", label=name)
        for number, name in enumerate(writer.class_names, 1)
    }
    names = list(meanings)
    if writer.plain:
        # With a numbered class, "1 = −435 + …" would read as an equation to solve.
        names = [f"Y({name})" if name[:1].isdigit() else name for name in writer.class_names]
    return equations(
        writer,
        names,
        coefficients,
        style,
        lead=writer.say(lead_key),
        brief=True,
        lead_in_terminal=writer.on_components,
        meanings=meanings,
        inputs=inputs,
    )


def _costs(writer: Writer[Analysis], costs: Floats) -> TableBlock:
    """Return the table of costs, of shape (n_classes, n_classes), by actual and predicted class."""
    classes = writer.outcome.classes
    grid = Grid("actual", classes, "predicted", classes, layers={"cost": costs})
    spans = writer.predicted_class_spans()
    return writer.matrix("costs", grid, {"cost": "exact"}, spans=spans, brief=True, appendix=True)


def _theoretical_errors(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the error rates that two normal classes would have."""
    table = writer.frame("theoretical_errors")
    first, second = writer.class_names
    finding = writer.finding(
        "theoretical_errors_finding",
        first=first,
        second=second,
        a=percent(table["second_given_first"][0]),
        b=percent(table["first_given_second"][0]),
    )
    styles = {
        "squared_distance": "number",
        "cutoff": "number",
        "second_given_first": "number",
        "first_given_second": "number",
        "expected_cost": "number",
    }
    return writer.records(
        "theoretical_errors", table, styles, finding=finding, stub=0, appendix=True
    )


def worked_steps(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield each matrix of `--steps`. A kind of step that recurs is explained the first time."""
    yield from writer.skipped("steps", writer.say("section_steps"), brief=True)
    explained = set()
    for worked in writer.outcome.worked:
        key = f"step_{worked.step}"
        # The label may also be a scaling or a sample, which `class_name` leaves as it is.
        label = writer.class_name(worked.label)
        guide = ""
        if worked.step not in explained:
            guide = writer.say(f"{key}_guide", label=label)
            explained.add(worked.step)
        finding = ""
        if worked.step in _CONCLUDING_STEPS:
            finding = writer.finding(f"{key}_finding", label=label)
        yield writer.matrix(
            key,
            worked.grid,
            {"value": "exact!"},
            caption=writer.say(key, label=label),
            guide=guide,
            finding=finding,
            brief=True,
            appendix=False,
        )
