"""What a paper prints of PLS-DA or OPLS-DA: the components, scores, loadings and permutations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis, Outcome
from discrim.core.arrays import Floats
from discrim.report.charts import captions
from discrim.report.document import Block, Chart, Paragraph, TableBlock
from discrim.report.sections.listings import locating_styles
from discrim.report.sections.variables import Spectrum, spectrum_of
from discrim.report.writer import (
    BODY_VARIABLES,
    LEVEL,
    Writer,
    leaders,
    number_text,
    p_text,
    percent,
)

# The limits that papers use: for a good Q², and for a marker's VIP and its correlation with the
# predictive scores.
_GOOD_Q2 = 0.5
_MARKER_VIP = 1.0
_MARKER_CORRELATION = 0.5
_MOST_NAMED = 3  # Of the variables in a sentence.


def summary_sentence(writer: Writer[Outcome]) -> str:
    """Return the summary's sentence on R²X, R²Y and Q², or "" if the model has no components."""
    if not writer.has("pls_scores"):
        return ""
    whole = writer.frame("pls").row(-1, named=True)
    return writer.say("summary_pls", r2x=whole["r2x"], r2y=whole["r2y"], q2=_signed(whole["q2"]))


def displaces(writer: Writer[Outcome], section: str) -> bool:
    """Return whether a section goes to the appendix, since papers print components in its place."""
    return section in ("canonical", "classification") and writer.has("pls_scores")


def components(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the table of R²X, R²Y and Q², the score plot, and the permutation test."""
    if not writer.has("pls_scores"):
        return
    yield _components_table(writer)
    if any(step.selects for step in writer.outcome.model.recipe.steps):
        yield Paragraph(writer.say("q2_after_selection"), "notice", brief=True)
    if not writer.plain:
        yield _score_plot(writer)
    if writer.has("permutation_test"):
        yield from _permutations(writer)
    yield from _scores_table(writer)


def loadings(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the loading plot, the S-plot of a two-class OPLS-DA, VIP, and the loadings' table."""
    if not writer.has("pls_loadings"):
        return
    if not writer.plain:
        yield from _loading_plot(writer)
        if _has_s_plot(writer):
            yield _s_plot(writer)
        if writer.frame("importance").height <= BODY_VARIABLES:  # `variables` draws a wide table's.
            yield _vip_chart(writer)
    yield _loadings_table(writer)


def _n_predictive(writer: Writer[Analysis]) -> int | None:
    """Return the number of predictive components, or None if the components are PLS-DA's."""
    table = writer.frame("pls")
    return int((table["kind"] == "predictive").sum()) if "kind" in table else None


def _component_names(writer: Writer[Analysis]) -> list[str]:
    """Return the name of each component, such as "Orthogonal 2"."""
    numbers = writer.frame("pls")["component"]
    n_predictive = _n_predictive(writer)
    if n_predictive is None:
        return [writer.say("pls_component", number=number) for number in numbers]
    return [
        writer.say("predictive_component", number=number)
        if number <= n_predictive
        else writer.say("orthogonal_component", number=number - n_predictive)
        for number in numbers
    ]


def _own_r2x(writer: Writer[Analysis]) -> Floats:
    """Return the R²X of each component alone, shape (n_components,)."""
    return np.diff(writer.frame("pls")["r2x"].to_numpy(), prepend=0.0)


def _signed(value: float) -> str:
    """Return a figure for a sentence, where a line could break after a hyphen."""
    return number_text(value, "unit").replace("-", "−")


def _components_table(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of what the components explain, and say how well the model predicts."""
    records = writer.frame("pls").to_dicts()
    whole = records[-1]
    key = "pls"
    guide = [writer.say("pls_guide")]
    if writer.outcome.summary.grouped:
        guide.append(writer.say("q2_grouped"))
    fields = {"r2x": whole["r2x"], "r2y": whole["r2y"], "q2": _signed(whole["q2"])}
    n_predictive = _n_predictive(writer)
    if n_predictive is None:
        fields["count"] = len(records)
    else:
        key = "opls"
        guide.append(writer.say("opls_guide"))
        fields |= {"predictive": n_predictive, "orthogonal": len(records) - n_predictive}
    if whole["q2"] > _GOOD_Q2:
        verdict = "q2_good"
    elif whole["q2"] > 0:
        verdict = "q2_weak"
    else:
        verdict = "q2_none"

    for record, name, r2x in zip(records, _component_names(writer), _own_r2x(writer), strict=True):
        record.update(component=name, own_r2x=float(r2x))
    styles = {"component": "text", "own_r2x": "unit", "r2x": "unit", "r2y": "unit", "q2": "unit"}
    cumulative = [
        writer.say("cumulative_measure", measure=writer.heading(measure))
        for measure in ("r2x", "r2y", "q2")
    ]
    return writer.records(
        key,
        records,
        styles,
        header=[writer.heading("component"), writer.heading("r2x"), *cumulative],
        guide=writer.sentences(*guide),
        finding=writer.sentences(
            writer.finding(f"{key}_finding", **fields), writer.finding(verdict)
        ),
        brief=True,
    )


def _score_plot(writer: Writer[Analysis]) -> Chart:
    """Return the score plot, and say which classes the first component sets farthest apart."""
    table = writer.frame("pls_scores")
    names = _component_names(writer)[:2]
    titles = [
        writer.say("axis_pls_component", name=name, share=percent(float(share)))
        for name, share in zip(names, _own_r2x(writer), strict=False)
    ]
    low, high = _extreme_classes(writer)
    n_outside = int((table["t2"] > writer.frame("pls_ellipse")["t2_limit"][0]).sum())
    finding = writer.sentences(
        writer.finding("pls_scores_finding", low=low, high=high),
        writer.finding(
            "pls_scores_outside" if n_outside else "pls_scores_inside",
            count=n_outside,
            total=table.height,
        ),
    )
    guide = [
        writer.say("chart_pls_ellipse" if len(names) == 2 else "chart_pls_limits"),
        writer.say("chart_pls_training"),
    ]
    if writer.outcome.sampled:
        guide.append(writer.say("chart_sample", rows=table.height))
    n_classes = len(writer.outcome.classes)
    guide.append(captions.cut_note(writer, "classes", captions.MOST_DRAWN_CLASSES, n_classes))
    caption = writer.say("chart_pls_scores", method=_method_name(writer))
    return captions.chart(writer, "pls_scores", finding, titles, guide=guide, caption=caption)


def _method_name(writer: Writer[Analysis]) -> str:
    return writer.say(f"contender_{writer.outcome.model.recipe.method.name}")


def _extreme_classes(writer: Writer[Analysis]) -> tuple[str, str]:
    """Return the names of the classes with the lowest and the highest mean first score."""
    by_class = writer.frame("pls_scores").group_by("actual")
    means = by_class.agg(pl.col("score_1").mean()).sort("score_1", "actual")
    return writer.class_name(means["actual"][0]), writer.class_name(means["actual"][-1])


def _scores_table(writer: Writer[Analysis]) -> Iterator[TableBlock]:
    """Yield the plotted scores if there is room for all of them, as there is in a workbook."""
    table = writer.frame("pls_scores")
    if table.height > writer.most_listed:
        return
    styles = locating_styles(table) | {"actual": "class"}
    header = [writer.heading(column) for column in styles]
    names = _component_names(writer)[: writer.most_columns]
    styles |= {f"score_{number}": "number" for number in range(1, len(names) + 1)}
    yield writer.records(
        "pls_scores",
        table,
        styles | {"t2": "number"},
        header=[*header, *names, writer.heading("t2")],
        stub=len(header),
        appendix=True,
    )


def _permutations(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the permutation test's table and plot and, if there is room, the plot's points."""
    points = writer.frame("permutations")
    r2y, q2 = records = writer.frame("permutation_test").to_dicts()
    finding = writer.finding(
        "permutation_q2_above" if q2["p_value"] <= LEVEL else "permutation_q2_within",
        count=points.height - 1,
        p=p_text(q2["p_value"]),
    )
    for record in records:
        record["measure"] = writer.heading(record["measure"])
    styles = {"measure": "text", "observed": "unit", "intercept": "unit!", "p_value": "p"}
    header = [writer.heading("pls_measure"), writer.heading("real_classes")]
    header += [writer.heading("intercept_at_zero"), writer.heading("p_value")]
    yield writer.records(
        "permutation_test", records, styles, header=header, finding=finding, brief=True
    )

    if not writer.plain:
        finding = ""
        if q2["intercept"] is not None:
            intercepts = {"r2y": _signed(r2y["intercept"]), "q2": _signed(q2["intercept"])}
            finding = writer.finding("permutation_intercepts", **intercepts)
        guide = [writer.say("chart_permutations_guide")]
        if len(writer.outcome.classes) > 2:
            guide.append(writer.say("chart_permutations_classes"))
        caption = writer.say(
            "chart_permutations", method=_method_name(writer), count=points.height - 1
        )
        yield captions.chart(writer, "permutations", finding, guide=guide, caption=caption)
    if points.height <= writer.most_listed:
        styles = {"permutation": "index", "correlation": "unit", "r2y": "unit", "q2": "unit"}
        yield writer.records("permutation_points", points, styles, appendix=True)


def _spectrum(writer: Writer[Analysis]) -> Spectrum | None:
    """Return the spectrum that the rule's variables form, if they are the file's own columns."""
    outcome = writer.outcome
    if any(step.reduces for step in outcome.model.recipe.steps):
        return None
    file_names = outcome.origin.predictors
    return spectrum_of(file_names) if len(file_names) == len(outcome.variables) else None


def _vip(writer: Writer[Analysis]) -> Floats:
    """Return the VIP of each of the rule's variables, in their order."""
    vip_by_name = dict(writer.frame("importance").select("variable", "vip").rows())
    return np.array([vip_by_name.get(name) for name in writer.outcome.variables], float)


def _loading_plot(writer: Writer[Analysis]) -> Iterator[Chart]:
    """Yield the first two components' loadings: as curves along a spectrum, or else as points.

    A single component has no plane to draw points in, and its table says as much.
    """
    grid = writer.grid("pls_loadings")
    values = grid.layers["loading"][:, :2]
    names = _component_names(writer)[:2]
    low, high = _extreme_classes(writer)
    positive = grid.rows[int(values[:, 0].argmax())]
    negative = grid.rows[int(values[:, 0].argmin())]
    if values[:, 0].min() >= 0:
        finding = writer.finding("pls_loadings_toward", variable=positive, label=high)
    elif values[:, 0].max() <= 0:
        finding = writer.finding("pls_loadings_toward", variable=negative, label=low)
    else:
        finding = writer.finding(
            "pls_loadings_both", high=high, positive=positive, low=low, negative=negative
        )
    caption = writer.say("chart_pls_loadings", method=_method_name(writer))
    guide = [writer.say("pls_loadings_guide")]

    if spectrum := _spectrum(writer):
        curves = (spectrum.places, values[spectrum.columns], names)
        chart = captions.chart(
            writer, "loading_curves", finding, *curves, guide=guide, caption=caption
        )
    elif len(names) == 2:
        guide.append(writer.say("chart_pls_loadings_marked"))
        titles = [writer.say("axis_loading", name=name) for name in names]
        points = (grid.rows, values, _vip(writer) > _MARKER_VIP, titles)
        chart = captions.chart(
            writer, "variable_points", finding, *points, guide=guide, caption=caption
        )
    else:
        return
    yield replace(chart, key="pls_loadings")


def _has_s_plot(writer: Writer[Analysis]) -> bool:
    return _n_predictive(writer) is not None and len(writer.outcome.classes) == 2


def _s_plot(writer: Writer[Analysis]) -> Chart:
    """Return the S-plot, and name the strongest markers of each class."""
    grid = writer.grid("pls_loadings")
    covariances = grid.layers["covariance"][:, 0]
    correlations = grid.layers["correlation"][:, 0]
    is_marker = (_vip(writer) > _MARKER_VIP) & (np.abs(correlations) > _MARKER_CORRELATION)
    count = int(is_marker.sum())
    findings = [writer.finding("s_plot_finding" if count else "s_plot_none", count=count)]
    low, high = _extreme_classes(writer)
    for side, label in ((1, high), (-1, low)):
        markers = np.flatnonzero(is_marker & (side * covariances > 0))
        strongest = markers[np.argsort(-side * covariances[markers], kind="stable")[:_MOST_NAMED]]
        if len(markers):
            names = [grid.rows[variable] for variable in strongest]
            key = "s_plot_higher" if len(markers) > _MOST_NAMED else "s_plot_all_higher"
            findings.append(writer.finding(key, label=label, count=len(markers), variables=names))
    guide = [writer.say("chart_s_plot_guide")]
    if writer.outcome.model.recipe.options.get("scaling", "unit") == "unit":
        guide.append(writer.say("chart_s_plot_straight"))
    chart = captions.chart(
        writer,
        "variable_points",
        writer.sentences(*findings),
        grid.rows,
        np.column_stack([covariances, correlations]),
        is_marker,
        [writer.say("axis_s_covariance"), writer.say("axis_s_correlation")],
        guide=guide,
        caption=writer.say("chart_s_plot"),
    )
    return replace(chart, key="s_plot")


def _vip_chart(writer: Writer[Analysis]) -> Chart:
    """Return the bar chart of the greatest VIP."""
    names = writer.outcome.variables
    vip = _vip(writer)
    finding = ""
    if strongest := leaders(names, vip):
        finding = writer.finding(
            "ranked_finding", variables=strongest, measure=writer.heading("vip")
        )
    guide = [writer.say("chart_measure_vip")]
    bars = (names, vip, np.ones(len(names), bool), "vip")
    caption = writer.say("chart_vip")
    if len(names) > captions.MOST_DRAWN_VARIABLES:
        shown = captions.MOST_DRAWN_VARIABLES
        caption = writer.say("chart_importance", shown=shown, total=len(names))
    return captions.chart(writer, "importance", finding, *bars, guide=guide, caption=caption)


def _loadings_table(writer: Writer[Analysis]) -> TableBlock:
    """Return the loadings on each component and, if there is an S-plot, its coordinates."""
    grid = writer.grid("pls_loadings")
    names = _component_names(writer)[: writer.most_columns]
    header = [writer.heading("variable"), *names]
    columns = [grid.layers["loading"][:, : len(names)]]
    if _has_s_plot(writer):
        header += [writer.heading("s_covariance"), writer.heading("s_correlation")]
        columns += [grid.layers["covariance"][:, :1], grid.layers["correlation"][:, :1]]
    values = np.hstack(columns)
    rows = [
        [
            writer.cell(grid.rows[row]),
            *(writer.cell(value, "number") for value in values[row].tolist()),
        ]
        for row in writer.strongest(_vip(writer))
    ]
    return writer.table(
        "pls_loadings",
        header,
        rows,
        total_rows=len(grid.rows),
        total_columns=len(grid.columns),
        kept="vip",
        appendix=True,
    )
