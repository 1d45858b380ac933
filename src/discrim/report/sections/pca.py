"""The section on principal components: whether they suit the data, how many, and what each is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.report.charts import captions
from discrim.report.document import Block, Chart, Paragraph, TableBlock
from discrim.report.equations import (
    component_symbol,
    equations,
    standardized_inputs,
    symbol,
)
from discrim.report.sections.data import strongest_correlation
from discrim.report.writer import LEVEL, Writer, leaders, p_text

# Kaiser (1974) calls a KMO below the first unacceptable, and one below the second miserable.
_UNACCEPTABLE_KMO = 0.5
_POOR_KMO = 0.6

# A matrix with more columns goes in the appendix. It is a judgement of what a page has room for.
_MOST_COLUMNS_IN_BODY = 10
# The scree plot goes on for so many components after the last one kept, enough to show its bend.
_MOST_DROPPED_DRAWN = 20
# A finding interprets at most so many components, to stay one sentence.
_MOST_INTERPRETED = 4

# The coefficients are of about unit size, and papers print four decimals of them.
_COEFFICIENT_FORMAT = ".4f"


def components(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the correlations and their tests, the variance, the loadings and the equations."""
    if not writer.on_components:
        return
    yield from _correlations(writer)
    yield from writer.skipped("pca_adequacy")
    if writer.has("pca_adequacy"):
        yield _adequacy(writer)
    yield _variance(writer)
    yield _scree_plot(writer)
    yield _loadings(writer)
    yield from _equations(writer)
    yield _coefficients(writer)


def _correlations(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the correlation matrix or, if it is too wide, where to find it."""
    if not writer.has("pca_correlation"):
        return
    grid = writer.grid("pca_correlation")
    n_features = len(grid.rows)
    if n_features > writer.most_columns:
        note = writer.say("pca_correlation_elsewhere", count=n_features)
        yield Paragraph(note, "note", appendix=True)
    elif n_features > 1:
        yield writer.matrix(
            "pca_correlation",
            grid,
            {"correlation": "unit!"},
            finding=strongest_correlation(writer, grid),
            appendix=n_features > _MOST_COLUMNS_IN_BODY,
        )


def _adequacy(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of KMO and Bartlett's test, with what each says of the data."""
    table = writer.frame("pca_adequacy")
    kmo = table["kmo"][0] or 0.0
    p_value = table["p_value"][0]
    if p_value >= LEVEL:
        verdict = "uncorrelated"
    elif kmo < _UNACCEPTABLE_KMO:
        verdict = "unacceptable"
    elif kmo < _POOR_KMO:
        verdict = "poor"
    else:
        verdict = "adequate"
    return writer.records(
        "pca_adequacy",
        table,
        {"kmo": "unit!", "chi2": "number", "df": "count", "p_value": "p"},
        spans=["", *[writer.say("pca_bartlett")] * 3],
        stub=0,
        finding=writer.finding(f"pca_{verdict}", kmo=kmo, p=p_text(p_value)),
    )


def _variance(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of each component's variance, with a star on those that are kept."""
    table = writer.frame("pca_eigenvalues")
    records = table.head(int(table["kept"].sum()) + writer.most_listed).to_dicts()
    for record in records:
        name = writer.label("component", record["component"])
        record["component"] = f"{name} *" if record["kept"] else name
    styles = {
        "component": "text",
        "eigenvalue": "number",
        "share": "percent",
        "cumulative": "percent",
    }
    headings = ("component", "eigenvalue", "variance_share", "variance_cumulative")
    return writer.records(
        "pca",
        records,
        styles,
        header=[writer.heading(column) for column in headings],
        total_rows=table.height,
        finding=writer.finding("pca_finding", **table.filter("kept").row(-1, named=True)),
    )


def _scree_plot(writer: Writer[Analysis]) -> Chart:
    """Return the scree plot, and say how many components hold more than one variable does."""
    table = writer.frame("pca_eigenvalues")
    n_above_one = int((table["eigenvalue"].round(3) > 1).sum())  # As the table prints them.
    finding = writer.finding("pca_scree_finding", count=n_above_one)
    drawn = table.head(int(table["kept"].sum()) + _MOST_DROPPED_DRAWN)
    return captions.chart(writer, "scree", finding, drawn)


def _strongest_variables(writer: Writer[Analysis]) -> list[int]:
    """Return the variables to list: all, or those of which the components hold most."""
    loadings = writer.grid("pca_loadings").layers["loading"]
    return writer.strongest(np.square(loadings).sum(axis=1))


def _loadings(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of each variable's correlation with each component."""
    grid = writer.grid("pca_loadings")
    magnitudes = np.abs(grid.layers["loading"])
    clauses = []
    for column, number in enumerate(grid.columns[:_MOST_INTERPRETED]):
        if closest := leaders(grid.rows, magnitudes[:, column], "unit"):
            name = writer.label("component", number)
            clauses.append(writer.say("pca_loadings_clause", component=name, variables=closest))
    finding = ""
    if clauses:
        finding = writer.finding("pca_loadings_finding", found=writer.clauses(clauses))
    table = writer.matrix(
        "pca_loadings",
        grid,
        {"loading": "unit"},
        shown=_strongest_variables(writer),
        kept="correlations",
        finding=finding,
    )
    return replace(table, appendix=table.appendix or len(grid.columns) > _MOST_COLUMNS_IN_BODY)


def _equations(writer: Writer[Analysis]) -> Iterator[Paragraph]:
    """Yield each component's equation in the scale that the rule takes, and then in SPSS's."""
    grid = writer.grid("pca_loadings")
    inputs = standardized_inputs(writer, grid.rows)
    names_by_scale = {
        "eigenvector": [component_symbol(writer, number) for number in grid.columns],
        "score_coefficient": [
            f"F{number}" if writer.plain else symbol("F", number) for number in grid.columns
        ],
    }
    for scale, names in names_by_scale.items():
        is_for_rule = scale == "eigenvector"
        coefficients = np.vstack([grid.layers[scale], np.zeros(len(names))])
        yield from equations(
            writer,
            names,
            coefficients,
            _COEFFICIENT_FORMAT,
            lead=writer.say(f"pca_{scale}_lead"),
            brief=is_for_rule,
            lead_in_terminal=True,
            # One key serves both sets.
            inputs=inputs if is_for_rule else replace(inputs, meanings={}, notes=()),
        )


def _coefficients(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the equations' coefficients, in both scales."""
    return writer.matrix(
        "pca_coefficients",
        writer.grid("pca_loadings"),
        {"eigenvector": _COEFFICIENT_FORMAT, "score_coefficient": _COEFFICIENT_FORMAT},
        shown=_strongest_variables(writer),
        kept="correlations",
        appendix=True,
    )
