"""The report's canonical functions, and what each significant one means."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discrim.analysis.results import Analysis
from discrim.report.charts import captions
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.equations import equations, shortest_format, symbol
from discrim.report.writer import LEVEL, Writer, leaders, number_text, percent

# Where the functions cannot be tested, those that hold this share of the power are explained.
_EXPLAINED_SHARE, _MOST_UNTESTED = 0.95, 3


def canonical(writer: Writer[Analysis]) -> Iterator[Block]:
    outcome = writer.outcome
    yield from writer.skipped("eigenvalues")
    if not writer.has("eigenvalues"):
        return
    # The terminal's short report has the axes if the rule classifies on them.
    brief = outcome.model.rule.members[0].axes is not None
    yield _eigenvalues(writer, brief)
    if writer.has("wilks"):
        count = int(np.cumprod(writer.frame("wilks")["p_value"].to_numpy() < LEVEL).sum())
        yield _wilks(writer, count)
    else:
        shares = writer.frame("eigenvalues")["cumulative"].to_numpy()
        count = min(int(np.searchsorted(shares, _EXPLAINED_SHARE)) + 1, _MOST_UNTESTED)
        yield from (replace(each, appendix=True) for each in writer.skipped("wilks"))
    functions = writer.grid("centroids").columns
    explained = range(min(max(count, 1), len(functions)))
    names = [f"y{number}" if writer.plain else symbol("Z", number) for number in functions]
    cut = writer.frame("threshold").row(0, named=True) if writer.has("threshold") else None
    style = ".5f"
    if writer.has("canonical_coefficients"):
        grid, cuts = writer.grid("canonical_coefficients"), [cut["threshold"] if cut else np.inf]
        style = shortest_format(writer, grid.layers["raw"], cuts)
        yield _coefficients(writer, explained, style)
        yield from equations(
            writer, names, grid, "raw", brief=brief, style=style, lead="canonical_lead"
        )
        yield from _structure(writer, explained)
    yield _centroids(writer, explained, brief)
    if cut:
        value = _signed(cut["threshold"], max(style, ".5f") if style.endswith("f") else ".5f")
        text = writer.say("threshold", value=value, score=names[0], **cut)
        yield Paragraph(text, brief=brief)
    if outcome.plot is not None and not writer.plain:
        yield captions.scores(writer, outcome.plot, _overlap(writer))


def _signed(value: float, style: str) -> str:
    """In a sentence, a line could break after a hyphen."""
    return number_text(value, style).replace("-", "−")


def _eigenvalues(writer: Writer[Analysis], brief: bool) -> TableBlock:
    table = writer.frame("eigenvalues")
    styles = {
        "function": "index",
        "eigenvalue": "number",
        "share": "percent",
        "cumulative": "percent",
        "canonical_correlation": "unit",
    }
    finding = writer.say(
        "eigenvalues_finding" if table.height > 1 else "eigenvalues_finding_one",
        share=percent(table["share"][0]),
        r=table["canonical_correlation"][0],
    )
    shrunk = bool(writer.outcome.summary.shrinkage) and not writer.has("wilks")
    finding = writer.sentences(finding, writer.say("eigenvalues_shrunk") * shrunk)
    return writer.records("eigenvalues", table, styles, finding=finding, brief=brief)


def _wilks(writer: Writer[Analysis], significant: int) -> TableBlock:
    table, say = writer.frame("wilks"), writer.say
    records = [
        each
        | {
            "functions": say("through", first=each["from_function"], last=table.height)
            if each["from_function"] < table.height
            else str(table.height)
        }
        for each in table.to_dicts()
    ]
    styles = {"functions": "text", "wilks": "number", "chi2": "number", "df": "count"}
    key = ("none", "one", "all" if significant == table.height else "several")[min(significant, 2)]
    finding = say(
        f"wilks_only_{key}" if table.height == 1 else f"wilks_{key}",
        count=significant,
        total=table.height,
        p=writer.p(table["p_value"][max(significant - 1, 0)]),
    )
    finding = writer.sentences(
        finding, say("wilks_selected") * (writer.selected and significant > 0)
    )
    return writer.records("wilks", records, styles | {"p_value": "p"}, finding=finding)


def _by_function(writer: Writer[Analysis], key: str, clauses: list[str]) -> str:
    return writer.say(key, found=writer.say("semicolon").join(clauses)) if clauses else ""


def _coefficients(writer: Writer[Analysis], explained: range, style: str) -> TableBlock:
    grid = writer.grid("canonical_coefficients")
    sizes = np.abs(grid.layers["standardized"][:-1])
    clauses = [
        writer.say("coefficients_clause", number=at + 1, variables=largest)
        for at in explained
        if len(sizes) > 1 and (largest := leaders(grid.rows, sizes[:, at]))
    ]
    return writer.matrix(
        "canonical_coefficients",
        grid,
        {"raw": style, "standardized": "unit"},
        writer.strongest(sizes[:, explained].max(axis=1)),
        kept="coefficients",
        finding=_by_function(writer, "canonical_coefficients_finding", clauses),
    )


def _structure(writer: Writer[Analysis], explained: range) -> Iterator[Block]:
    grid, say = writer.grid("structure"), writer.say
    correlations = grid.layers["correlation"]
    sizes = np.nan_to_num(np.abs(correlations))
    used = grid.layers["used"][:, 0].astype(bool)
    starred = grid.layers["largest"].astype(bool) & (sizes.shape[1] > 1)
    clauses = []
    for at in explained:
        closest = leaders(range(len(sizes)), np.where(used, sizes[:, at], np.nan), "unit")
        if related := [
            say("with_r", variable=grid.rows[row], r=_signed(correlations[row, at], "unit"))
            for row in closest
        ]:
            clauses.append(say("structure_clause", number=at + 1, variables=related))
    # As in SPSS: by the function that each variable is closest to, and then by how close.
    shown = sorted(
        writer.strongest(sizes[:, explained].max(axis=1)),
        key=lambda row: (sizes[row].argmax(), -sizes[row].max()),
    )
    names = [name if use else f"{name} †" for name, use in zip(grid.rows, used, strict=True)]
    guide = writer.sentences(
        say("structure_guide"),
        say("structure_starred") * bool(starred.any()),
        say("structure_unused") * (not used[shown].all()),
    )
    table = writer.matrix(
        "structure",
        replace(grid, rows=names),
        {"correlation": "unit!"},
        shown,
        kept="correlations",
        guide=guide,
        finding=_by_function(writer, "structure_finding", clauses),
    )
    rows = [
        [
            name,
            *(
                replace(each, text=each.text + "*" * bool(star))
                for each, star in zip(cells, starred[row], strict=False)
            ),
        ]
        for row, (name, *cells) in zip(shown, table.rows, strict=True)
    ]
    yield replace(table, rows=rows)
    if not writer.wide and used.sum() > 1:
        ranked = [row for row in np.argsort(-sizes[:, 0], kind="stable").tolist() if used[row]]
        drawn = {"correlation": correlations[ranked]}
        yield captions.structure(
            writer, replace(grid, rows=[grid.rows[row] for row in ranked], layers=drawn)
        )


def _centroids(writer: Writer[Analysis], explained: range, brief: bool) -> TableBlock:
    grid = writer.grid("centroids")
    centroids = grid.layers["centroid"]
    clauses = [
        writer.say(
            "centroids_clause", number=at + 1, high=high, low=leaders(grid.rows, -centroids[:, at])
        )
        for at in explained
        if (high := leaders(grid.rows, centroids[:, at]))
    ]
    finding = _by_function(writer, "centroids_finding", clauses)
    return writer.matrix("centroids", grid, {"centroid": "unit"}, finding=finding, brief=brief)


def _overlap(writer: Writer[Analysis]) -> str:
    """What the chart shows: how far apart the centroids lie on the functions that it draws."""
    plot, classes = writer.outcome.plot, writer.outcome.classes[: captions.MOST_DRAWN_CLASSES]
    assert plot is not None
    if plot.held_out:
        return writer.say("scores_held_out")
    first, second = np.triu_indices(len(classes), 1)
    gaps = np.linalg.norm(plot.centroids[first] - plot.centroids[second], axis=1)
    pairs = [
        writer.say("class_pair", first=classes[first[at]], second=classes[second[at]])
        for at in leaders(range(len(gaps)), -gaps, ".1f")
    ]
    key = "scores_finding" if len(gaps) > 1 and pairs else "scores_finding_alike"
    return writer.say(key, pairs=pairs, gap=float(np.nanmin(gaps)))
