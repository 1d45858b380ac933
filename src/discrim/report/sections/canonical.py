"""The section on the canonical (Fisher) functions, and on what each significant one means.

In this module `explained` is the range of the leading functions that the findings interpret.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.analysis.score_plot import ScorePlot
from discrim.core.arrays import Floats, Mask
from discrim.methods.pls.method import PLSState
from discrim.report.charts import captions
from discrim.report.document import Block, Chart, Paragraph, TableBlock
from discrim.report.equations import equations, original_inputs, shortest_format, symbol
from discrim.report.writer import LEVEL, Writer, leaders, number_text, p_text, percent

# Where the functions cannot be tested, the findings interpret the first ones that together hold
# this share of the discriminating power, up to a limit. Both are judgements, which trade a full
# account against a short one.
_EXPLAINED_SHARE = 0.95
_MOST_EXPLAINED_UNTESTED = 3

# The threshold has at least these decimals, and more if the coefficients have more.
_THRESHOLD_FORMAT = ".5f"


def canonical(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the eigenvalues, their tests, the coefficients, the structure and the centroids."""
    outcome = writer.outcome
    yield from writer.skipped("eigenvalues")
    if not writer.has("eigenvalues"):
        return
    # The terminal's short report has the axes if the rule classifies on them.
    brief = outcome.model.rule.members[0].axes is not None
    yield _eigenvalues(writer, brief)
    if writer.has("wilks"):
        yield _wilks(writer)
    else:
        yield from writer.skipped("wilks", appendix=True)

    explained = _explained_functions(writer)
    numbers = writer.grid("centroids").columns
    names = [f"y{number}" if writer.plain else symbol("Z", number) for number in numbers]
    style = _THRESHOLD_FORMAT
    if writer.has("canonical_coefficients"):
        raw = writer.grid("canonical_coefficients").layers["raw"]
        # With no threshold the scores decide no class, so only the rounding error counts.
        threshold = writer.frame("threshold")["threshold"][0] if writer.has("threshold") else np.inf
        style = shortest_format(writer, raw, threshold)
        yield _coefficients(writer, explained, style)
        lead = writer.say("canonical_lead")
        yield from equations(
            writer, names, raw, style, lead=lead, brief=brief, lead_in_terminal=writer.on_components
        )
        if writer.has("original_canonical"):
            yield from _in_original_variables(writer, names, threshold, brief)
        yield from _structure(writer, explained)
    yield _centroids(writer, explained, brief)
    if writer.has("threshold"):
        yield Paragraph(_threshold_sentence(writer, names[0], style), brief=brief)
    if outcome.plot is not None and not writer.plain:
        yield captions.scores(writer, outcome.plot, _scores_finding(writer, outcome.plot))


def _in_original_variables(
    writer: Writer[Analysis], names: Sequence[str], threshold: float, decides: bool
) -> Iterator[Block]:
    """Yield the functions of the variables that principal components replaced.

    Their equations are in the body if the rule `decides` on these functions.
    """
    grid = writer.grid("original_canonical")
    raw = grid.layers["raw"]
    inputs = original_inputs(writer)
    style = shortest_format(writer, raw, threshold, inputs)
    yield writer.matrix("original_canonical", grid, {"raw": style}, appendix=True)
    lead = writer.say("original_canonical_lead")
    for paragraph in equations(
        writer, names, raw, style, lead=lead, brief=decides, lead_in_terminal=True, inputs=inputs
    ):
        yield paragraph if decides else replace(paragraph, appendix=True)


def _count_significant(writer: Writer[Analysis]) -> int:
    """Return how many of Wilks' sequential tests reject before the first that does not."""
    rejects = writer.frame("wilks")["p_value"].to_numpy() < LEVEL
    return int(np.cumprod(rejects).sum())


def _explained_functions(writer: Writer[Analysis]) -> range:
    """Return the indices of the functions to interpret: the significant ones, or else the first."""
    if writer.has("wilks"):
        count = _count_significant(writer)
    else:
        cumulative_shares = writer.frame("eigenvalues")["cumulative"].to_numpy()
        needed = int(np.searchsorted(cumulative_shares, _EXPLAINED_SHARE)) + 1
        count = min(needed, _MOST_EXPLAINED_UNTESTED)
    n_functions = len(writer.grid("centroids").columns)
    return range(min(max(count, 1), n_functions))


def _with_minus_sign(value: float, style: str) -> str:
    """Return a number for use in a sentence, where a line could break after a hyphen."""
    magnitude = number_text(abs(value), style)
    if value < 0 and magnitude != number_text(0.0, style):
        return f"−{magnitude}"
    return magnitude


def _eigenvalues(writer: Writer[Analysis], brief: bool) -> TableBlock:
    """Return the table of each function's eigenvalue, share and canonical correlation."""
    table = writer.frame("eigenvalues")
    styles = {
        "function": "index",
        "eigenvalue": "number",
        "share": "percent",
        "cumulative": "percent",
        "canonical_correlation": "unit",
    }
    finding = writer.finding(
        "eigenvalues_finding" if table.height > 1 else "eigenvalues_finding_one",
        share=percent(table["share"][0]),
        r=table["canonical_correlation"][0],
    )
    if writer.outcome.summary.shrinkage and not writer.has("wilks"):
        finding = writer.sentences(finding, writer.finding("eigenvalues_shrunk"))
    if isinstance(writer.outcome.model.rule.state, PLSState):
        finding = writer.sentences(finding, writer.finding("eigenvalues_of_pls"))
    return writer.records("eigenvalues", table, styles, finding=finding, brief=brief)


def _wilks(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of Wilks' tests, each of the functions from one of them to the last."""
    table = writer.frame("wilks")
    last = table.height
    records = table.to_dicts()
    for record in records:
        first = record["from_function"]
        if first < last:
            record["functions"] = writer.say("through", first=first, last=last)
        else:
            record["functions"] = str(last)
    styles = {
        "functions": "text",
        "wilks": "number",
        "chi2": "number",
        "df": "count",
        "p_value": "p",
    }
    return writer.records("wilks", records, styles, finding=_wilks_finding(writer))


def _wilks_finding(writer: Writer[Analysis]) -> str:
    """Return the sentences on how many functions are significant."""
    table = writer.frame("wilks")
    n_significant = _count_significant(writer)
    if n_significant == 0:
        verdict = "none"
    elif n_significant == 1:
        verdict = "one"
    elif n_significant == table.height:
        verdict = "all"
    else:
        verdict = "several"
    finding = writer.finding(
        f"wilks_only_{verdict}" if table.height == 1 else f"wilks_{verdict}",
        count=n_significant,
        total=table.height,
        p=p_text(table["p_value"][max(n_significant - 1, 0)]),
    )
    if writer.selected and n_significant > 0:
        return writer.sentences(finding, writer.finding("wilks_selected"))
    return finding


def _finding_by_function(writer: Writer[Analysis], key: str, clauses: Sequence[str]) -> str:
    """Return one sentence with a clause on each function, or "" if there is nothing to say."""
    return writer.finding(key, found=writer.clauses(clauses)) if clauses else ""


def _coefficients(writer: Writer[Analysis], explained: range, style: str) -> TableBlock:
    """Return the table of raw and standardized coefficients. `style` is that of the raw ones."""
    grid = writer.grid("canonical_coefficients")
    magnitudes = np.abs(grid.layers["standardized"][:-1])  # The last row is the constant's.
    clauses = []
    for function in explained:
        largest = leaders(grid.rows, magnitudes[:, function])
        if largest and len(magnitudes) > 1:
            clause = writer.say("coefficients_clause", number=function + 1, variables=largest)
            clauses.append(clause)
    guide = [writer.say("canonical_coefficients_guide")]
    if writer.on_components:
        guide.append(writer.say("of_components"))
    return writer.matrix(
        "canonical_coefficients",
        grid,
        {"raw": style, "standardized": "unit"},
        shown=writer.strongest(magnitudes[:, explained].max(axis=1)),
        kept="coefficients",
        guide=writer.sentences(*guide),
        finding=_finding_by_function(writer, "canonical_coefficients_finding", clauses),
    )


def _structure(writer: Writer[Analysis], explained: range) -> Iterator[Block]:
    """Yield the structure matrix, of each variable's correlation with each function, and its chart.

    After a stepwise search the matrix also has the variables that were not chosen.
    """
    grid = writer.grid("structure")
    magnitudes = np.nan_to_num(np.abs(grid.layers["correlation"]))
    used = grid.layers["used"][:, 0].astype(bool)
    yield _structure_table(writer, explained, magnitudes, used)
    if not writer.wide and used.sum() > 1:
        yield _structure_chart(writer, magnitudes, used)


def _structure_table(
    writer: Writer[Analysis], explained: range, magnitudes: Floats, used: Mask
) -> TableBlock:
    """Return the structure matrix, with SPSS's marks.

    `magnitudes`, of shape (n_features, n_functions), has the absolute correlations. `used`, of
    shape (n_features,), says which variables are in the functions.
    """
    grid = writer.grid("structure")
    has_several_functions = magnitudes.shape[1] > 1
    starred = grid.layers["largest"].astype(bool) & has_several_functions
    # As in SPSS: by the function that each variable is closest to, and then by how close.
    shown = sorted(
        writer.strongest(magnitudes[:, explained].max(axis=1)),
        key=lambda row: (magnitudes[row].argmax(), -magnitudes[row].max()),
    )
    names = [name if used[row] else f"{name} †" for row, name in enumerate(grid.rows)]

    guide = [writer.say("structure_guide")]
    if starred.any():
        guide.append(writer.say("structure_starred"))
    if not used[shown].all():
        guide.append(writer.say("structure_unused"))
    table = writer.matrix(
        "structure",
        replace(grid, rows=names),
        {"correlation": "unit!"},
        shown=shown,
        kept="correlations",
        guide=writer.sentences(*guide),
        finding=_structure_finding(writer, explained, magnitudes, used),
    )

    rows = []
    for row, (name, *cells) in zip(shown, table.rows, strict=True):
        for function, cell in enumerate(cells):
            if starred[row, function]:
                cells[function] = replace(cell, text=f"{cell.text}*")
        rows.append([name, *cells])
    return replace(table, rows=rows)


def _structure_finding(
    writer: Writer[Analysis], explained: range, magnitudes: Floats, used: Mask
) -> str:
    """Return the sentence on which of its own variables each function is most correlated with."""
    grid = writer.grid("structure")
    clauses = []
    for function in explained:
        among_used = np.where(used, magnitudes[:, function], np.nan)
        related = []
        for row in leaders(range(len(among_used)), among_used, "unit"):
            r = _with_minus_sign(grid.layers["correlation"][row, function], "unit")
            related.append(writer.say("with_r", variable=grid.rows[row], r=r))
        if related:
            clauses.append(writer.say("structure_clause", number=function + 1, variables=related))
    return _finding_by_function(writer, "structure_finding", clauses)


def _structure_chart(writer: Writer[Analysis], magnitudes: Floats, used: Mask) -> Chart:
    """Return the chart of the used variables, from the most correlated with the first function."""
    grid = writer.grid("structure")
    order = np.argsort(-magnitudes[:, 0], kind="stable").tolist()
    rows = [row for row in order if used[row]]
    drawn = replace(
        grid,
        rows=[grid.rows[row] for row in rows],
        layers={"correlation": grid.layers["correlation"][rows]},
    )
    return captions.structure(writer, drawn)


def _centroids(writer: Writer[Analysis], explained: range, brief: bool) -> TableBlock:
    """Return the table of each class's mean score, and say which classes lie at either end."""
    grid = writer.grid("centroids")
    clauses = []
    for function in explained:
        scores = grid.layers["centroid"][:, function]
        if high := writer.quoted(leaders(writer.class_names, scores)):
            low = writer.quoted(leaders(writer.class_names, -scores))
            clauses.append(writer.say("centroids_clause", number=function + 1, high=high, low=low))
    finding = _finding_by_function(writer, "centroids_finding", clauses)
    return writer.matrix("centroids", grid, {"centroid": "unit"}, finding=finding, brief=brief)


def _threshold_sentence(writer: Writer[Analysis], score_name: str, coefficient_style: str) -> str:
    """Return the sentence on which side of the threshold each of two classes lies."""
    record = writer.frame("threshold").row(0, named=True)
    style = _THRESHOLD_FORMAT
    if coefficient_style.endswith("f"):
        style = max(style, coefficient_style)  # ".3f" to ".8f" sort by their decimals.
    return writer.say(
        "threshold",
        value=_with_minus_sign(record["threshold"], style),
        score=score_name,
        above=writer.class_name(record["above"]),
        below=writer.class_name(record["below"]),
    )


def _scores_finding(writer: Writer[Analysis], plot: ScorePlot) -> str:
    """Return the sentence on how far apart the nearest centroids lie in the chart of scores."""
    if plot.held_out:
        return writer.finding("scores_held_out")
    names = writer.class_names[: captions.MOST_DRAWN_CLASSES]
    first, second = np.triu_indices(len(names), 1)
    distances = np.linalg.norm(plot.centroids[first] - plot.centroids[second], axis=1)
    nearest = [
        writer.say("class_pair", first=names[first[pair]], second=names[second[pair]])
        for pair in leaders(range(len(distances)), -distances, ".1f")
    ]
    key = "scores_finding" if len(distances) > 1 and nearest else "scores_finding_alike"
    return writer.finding(key, pairs=nearest, gap=float(np.nanmin(distances)))
