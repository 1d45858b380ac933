"""The report's account of which variables matter, with curves for a table of spectra."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis
from discrim.core.arrays import Floats, Ints
from discrim.report.charts import captions
from discrim.report.document import Block, TableBlock
from discrim.report.writer import BODY_VARIABLES, LEVEL, Writer, leaders

_IMPORTANCE = {
    "F": "number!",
    "p_value": "p!",
    "fdr": "p!",
    "fold_share": "percent",
    "vip": "unit",
    "relevance": "unit",
}
_LEAST_ROWS = 10
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)((?:\D.*)?)")
_PEAKS, _PEAK_WIDTH = 3, 0.05


@dataclass(frozen=True)
class Spectrum:
    """The variables that are named for places along one axis, such as wavelengths."""

    columns: Ints
    places: Floats


def spectrum_of(names: Sequence[str]) -> Spectrum | None:
    """Most names must be numbers in order, with the same text, if any, around them."""
    alike = defaultdict(list)
    for at, name in enumerate(names):
        if found := _NUMBERED.fullmatch(name):
            alike[found[1], found[3]].append((at, float(found[2])))
    around, numbered = max(alike.items(), key=lambda each: len(each[1]), default=((), []))
    if len(numbered) <= max(BODY_VARIABLES, len(names) / 2):
        return None
    columns, places = np.array(numbered).T
    steps = np.diff(places)
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    # V1, V2, … only count the columns, and gene_118, gene_2045, … only name them.
    step, whole = np.median(np.abs(steps)), not (places % 1).any()
    uneven = np.quantile(np.abs(steps), 0.8) > 1.5 * step
    if any(around) and (uneven or (whole and step == 1 and places.min() < 100)):
        return None
    return Spectrum(columns.astype(np.intp), places)


def variables(writer: Writer[Analysis]) -> Iterator[Block]:
    if writer.has("univariate") and writer.frame("univariate").height > BODY_VARIABLES:
        yield from _charts(writer)
    if writer.has("importance"):
        yield _importance(writer)


def _charts(writer: Writer[Analysis]) -> Iterator[Block]:
    say, table, typed = writer.say, writer.frame("univariate"), writer.outcome.origin.predictors
    names, measure = table["variable"].to_list(), "F"
    values = table["F"].to_numpy().astype(float)
    own = writer.frame("importance") if writer.has("importance") else table
    if "vip" in own and own["vip"].count() == len(names):
        vip = dict(own.select("variable", "vip").rows())
        measure, values = "vip", np.array([vip[name] for name in names])
    values = np.nan_to_num(values, posinf=np.max(values[np.isfinite(values)], initial=1))
    kept = np.isin(names, writer.outcome.variables)
    guide = [say(f"chart_measure_{measure}"), say("chart_kept") * bool(0 < kept.sum() < len(kept))]
    if (spectrum := spectrum_of(typed if len(typed) == len(names) else names)) is None:
        strongest = leaders(names, values)
        finding = say("ranked_finding", variables=strongest, measure=say(f"col_{measure}"))
        yield captions.chart(
            writer,
            "importance",
            finding * bool(strongest),
            names,
            values,
            kept,
            measure,
            guide=guide,
            caption=say("chart_importance", shown=captions.MOST_DRAWN_VARIABLES, total=len(names)),
        )
        return
    grid = writer.grid("group_statistics")
    spreads = np.ptp(grid.layers["mean"][spectrum.columns], axis=1)
    widest = [f"{place:g}" for place in _peaks(spectrum, spreads)[:1]]
    finding = say("curves_finding", places=widest) * bool(widest)
    yield captions.curves(writer, finding, spectrum.columns, spectrum.places)
    peaks = [f"{place:g}" for place in _peaks(spectrum, values[spectrum.columns])]
    finding = say("profile_finding", places=peaks, measure=say(f"col_{measure}")) * bool(peaks)
    coefficients = None
    if kept.all() and writer.has("canonical_coefficients"):
        layer = writer.grid("canonical_coefficients").layers["standardized"]
        coefficients = layer[spectrum.columns, :2]
        guide.append(say("chart_profile_coefficients"))
        if heavy := [f"{place:g}" for place in _peaks(spectrum, np.abs(coefficients[:, 0]))]:
            finding = writer.sentences(finding, say("profile_coefficients", places=heavy))
    drawn = spectrum.places, values[spectrum.columns], kept[spectrum.columns], coefficients
    yield captions.chart(writer, "profile", finding, *drawn, measure, guide=guide)


def _peaks(spectrum: Spectrum, values: Floats) -> list[float]:
    """The places of the highest values that stand above their neighbourhoods."""
    places, peaks = spectrum.places, list[float]()
    reach, ordinary = _PEAK_WIDTH * np.ptp(places), np.median(values)
    for at in np.argsort(-values, kind="stable").tolist():
        if len(peaks) == _PEAKS or values[at] <= max(ordinary, values.max() / 2):
            break
        apart = all(abs(places[at] - each) > reach for each in peaks)
        if apart and values[at] == values[np.abs(places - places[at]) <= reach].max():
            peaks.append(float(places[at]))
    return peaks


def _importance(writer: Writer[Analysis]) -> TableBlock:
    table, say = writer.frame("importance"), writer.say
    styles = {"variable": "text"} | {
        name: style for name, style in _IMPORTANCE.items() if name in table and table[name].count()
    }
    header = [say("col_false_discovery" if name == "fdr" else f"col_{name}") for name in styles]
    own = next((name for name in ("vip", "relevance") if name in table), "")
    guides = [say("importance_ranked") * ("F" in table), own and say(f"importance_{own}")]
    most = max(writer.most_listed, BODY_VARIABLES if table.height <= BODY_VARIABLES else 0)
    if selected := "selected" in table:
        found = int((table["fdr"] < LEVEL).sum())
        finding = say("importance_finding", count=table["selected"].sum(), significant=found)
        mark = pl.when("selected").then(pl.lit(" *")).otherwise(pl.lit(""))
        shown = table.with_columns(variable=pl.col("variable") + mark)
    else:
        shown = table.sort(own, descending=True)
        finding = say(f"importance_{own}_finding", count=(table[own] > 1).sum(), total=table.height)
    if table.height > writer.most_variables or writer.plain:
        shown = shown.head(
            min(max(int(table["selected"].sum()) if selected else 0, _LEAST_ROWS), most)
        )
    return writer.records(
        "importance",
        shown,
        styles,
        table.height,
        header=header,
        kept="F" if selected else own,
        guide=writer.sentences(*guides),
        finding=finding,
        brief=True,
        appendix=shown.height > BODY_VARIABLES,
    )
