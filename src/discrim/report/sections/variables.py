"""The section on which variables matter: a table of their importance, and charts if they are many.

If the variables' names are wavelengths or the like, the charts are curves along that axis.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis
from discrim.core.arrays import Floats, Ints, Mask
from discrim.report.charts import captions
from discrim.report.document import Block, Chart, TableBlock
from discrim.report.sections.stepwise import optimistic_confusion
from discrim.report.writer import BODY_VARIABLES, LEVEL, Writer, default_styles, leaders

# The known columns of the importance table, in their order. Any others follow them.
_IMPORTANCE_STYLES = {
    "variable": "text",
    "F": "number!",
    "p_value": "p!",
    "fdr": "p!",
    "fold_share": "percent",
    "vip": "unit",
    "orthogonal_vip": "unit",
    "relevance": "unit",
}
# The methods' own measures of importance. Above 1, a variable counts for more than its share.
_METHOD_MEASURES = ("vip", "relevance")
# A table of importance that is cut short shows at least so many variables.
_LEAST_SHOWN_VARIABLES = 10

# A name's first number, with the text before and after it.
_NUMBERED_NAME = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)((?:\D.*)?)")
# Judgements, which tell "X400, X402, …" from names that merely have numbers in them. The steps
# between the numbers are even if this share of them is at most this multiple of their median.
_EVEN_SHARE = 0.8
_EVEN_RATIO = 1.5
# Consecutive whole numbers that start below this are taken to count the columns.
_LEAST_FIRST_WAVELENGTH = 100

# Judgements of what a sentence should name: at most so many peaks, each the highest point within
# this share of the axis on either side of it.
_MOST_PEAKS = 3
_PEAK_REACH = 0.05


@dataclass(frozen=True)
class Spectrum:
    """The variables that are named for places along one axis, such as wavelengths."""

    columns: Ints  # (n_places,): their indices among all the variables.
    places: Floats  # (n_places,): the numbers in their names, rising or falling.


def spectrum_of(names: Sequence[str]) -> Spectrum | None:
    """Return the spectrum that these variables form, or None if they form none.

    Most names must be numbers in order, with the same text, if any, around them.
    """
    by_affixes = defaultdict(list)
    for column, name in enumerate(names):
        if match := _NUMBERED_NAME.fullmatch(name):
            prefix, number, suffix = match.groups()
            by_affixes[prefix, suffix].append((column, float(number)))
    if not by_affixes:
        return None
    affixes = max(by_affixes, key=lambda candidate: len(by_affixes[candidate]))
    if len(by_affixes[affixes]) <= max(BODY_VARIABLES, len(names) / 2):
        return None

    columns, places = np.array(by_affixes[affixes]).T
    steps = np.diff(places)
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    if any(affixes) and _are_only_labels(places):
        return None
    return Spectrum(columns.astype(np.intp), places)


def _are_only_labels(numbers: Floats) -> bool:
    """Return whether ordered numbers count columns (V1, V2) or name them (gene_118, gene_2045)."""
    steps = np.abs(np.diff(numbers))
    usual_step = np.median(steps)
    are_uneven = np.quantile(steps, _EVEN_SHARE) > _EVEN_RATIO * usual_step
    are_whole = not (numbers % 1).any()
    are_counters = are_whole and usual_step == 1 and numbers.min() < _LEAST_FIRST_WAVELENGTH
    return bool(are_uneven or are_counters)


def variables(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the charts of a wide table, and the importance that the method or a step reports."""
    if writer.has("univariate") and writer.frame("univariate").height > BODY_VARIABLES:
        yield from _charts(writer)
    if writer.has("importance"):
        yield _importance_table(writer)
    if writer.outcome.criterion is None:  # Otherwise it stands with the stepwise search.
        yield from optimistic_confusion(writer)


@dataclass(frozen=True)
class _Importance:
    """What the charts show of every variable that was tested."""

    names: list[str]
    measure: str  # "F" or "vip".
    values: Floats  # (n_features,), all finite.
    used: Mask  # (n_features,): whether the rule uses the variable.


def _importance_to_chart(writer: Writer[Analysis]) -> _Importance:
    """Return each variable's VIP if every one has it, and otherwise its one-way F."""
    tests = writer.frame("univariate")
    names = tests["variable"].to_list()
    measure = "F"
    values = tests["F"].to_numpy().astype(float)
    if writer.has("importance"):
        table = writer.frame("importance")
        if "vip" in table and table["vip"].count() == len(names):
            vip_by_name = dict(table.select("variable", "vip").rows())
            measure = "vip"
            values = np.array([vip_by_name[name] for name in names])
    # An infinite F cannot be drawn, so it is drawn as the greatest finite one.
    greatest = np.max(values[np.isfinite(values)], initial=1)
    values = np.nan_to_num(values, posinf=greatest)
    return _Importance(names, measure, values, used=np.isin(names, writer.outcome.variables))


def _charts(writer: Writer[Analysis]) -> Iterator[Chart]:
    """Yield the curves of a spectrum, or else a bar chart of the most important variables."""
    importance = _importance_to_chart(writer)
    guide = [writer.say(f"chart_measure_{importance.measure}")]
    if importance.used.any() and not importance.used.all():
        guide.append(writer.say("chart_kept"))

    # A transform changes the names, as to snv(400), so the file's own are read if they match.
    file_names = writer.outcome.origin.predictors
    match_one_to_one = len(file_names) == len(importance.names)
    spectrum = spectrum_of(file_names if match_one_to_one else importance.names)
    if spectrum is None:
        yield _bar_chart(writer, importance, guide)
    else:
        yield _mean_curves(writer, spectrum)
        yield _profile(writer, spectrum, importance, guide)


def _bar_chart(writer: Writer[Analysis], importance: _Importance, guide: Sequence[str]) -> Chart:
    """Return the chart of the most important variables."""
    finding = ""
    if strongest := leaders(importance.names, importance.values):
        measure = writer.heading(importance.measure)
        finding = writer.finding("ranked_finding", variables=strongest, measure=measure)
    caption = writer.say(
        "chart_importance", shown=captions.MOST_DRAWN_VARIABLES, total=len(importance.names)
    )
    return captions.chart(
        writer,
        "importance",
        finding,
        importance.names,
        importance.values,
        importance.used,
        importance.measure,
        guide=guide,
        caption=caption,
    )


def _mean_curves(writer: Writer[Analysis], spectrum: Spectrum) -> Chart:
    """Return the chart of each class's mean spectrum, and say where they lie farthest apart."""
    means = writer.grid("group_statistics").layers["mean"][spectrum.columns]
    finding = ""
    if peaks := _peaks(spectrum, np.ptp(means, axis=1)):
        finding = writer.finding("curves_finding", places=peaks[:1])
    return captions.curves(writer, finding, spectrum.columns, spectrum.places)


def _profile(
    writer: Writer[Analysis], spectrum: Spectrum, importance: _Importance, guide: Sequence[str]
) -> Chart:
    """Return the chart of importance along the spectrum.

    If the rule uses every variable, the first two functions' coefficients are drawn below it.
    """
    values = importance.values[spectrum.columns]
    findings = []
    if peaks := _peaks(spectrum, values):
        measure = writer.heading(importance.measure)
        findings.append(writer.finding("profile_finding", places=peaks, measure=measure))

    coefficients = None
    if importance.used.all() and writer.has("canonical_coefficients"):
        standardized = writer.grid("canonical_coefficients").layers["standardized"]
        coefficients = standardized[spectrum.columns, :2]
        guide = [*guide, writer.say("chart_profile_coefficients")]
        if heaviest := _peaks(spectrum, np.abs(coefficients[:, 0])):
            findings.append(writer.finding("profile_coefficients", places=heaviest))
    return captions.chart(
        writer,
        "profile",
        writer.sentences(*findings),
        spectrum.places,
        values,
        importance.used[spectrum.columns],
        coefficients,
        importance.measure,
        guide=guide,
    )


def _peaks(spectrum: Spectrum, values: Floats) -> list[str]:
    """Return the places, as text, of the highest peaks of `values`, of shape (n_places,).

    A peak is the highest value in its neighbourhood, and is above both the median and half the
    maximum. `scipy.signal.find_peaks` would not do: it finds no peak at either end of the axis,
    and it measures a neighbourhood in columns, whereas places may be unevenly spaced.
    """
    places = spectrum.places
    reach = _PEAK_REACH * np.ptp(places)
    floor = max(np.median(values), values.max() / 2)
    peaks: list[float] = []
    for index in np.argsort(-values, kind="stable").tolist():
        if len(peaks) == _MOST_PEAKS or values[index] <= floor:
            break
        place = places[index]
        # Of equal values in one neighbourhood, only the first counts.
        is_apart = all(abs(place - peak) > reach for peak in peaks)
        if is_apart and values[index] == values[np.abs(places - place) <= reach].max():
            peaks.append(float(place))
    return [f"{place:g}" for place in peaks]


def _importance_table(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the ranking by `--select`, of the method's own measures, or of both."""
    table = writer.frame("importance")
    if not writer.cross_validated:
        table = table.drop("fold_share", strict=False)
    measure = next((column for column in _METHOD_MEASURES if column in table), None)
    guide = []
    if "F" in table:
        guide.append(writer.say("importance_ranked"))
    if "fold_share" in table:
        guide.append(writer.say("importance_folds"))
    if measure:
        guide.append(writer.say(f"importance_{measure}"))
    if measure == "vip":
        guide.append(writer.say(f"which_vip_{writer.outcome.model.recipe.method.name}"))

    n_selected = 0
    if "selected" in table:
        # The table comes with the selected variables first, and in order of F.
        n_selected = int(table["selected"].sum())
        n_significant = int((table["fdr"] < LEVEL).sum())
        star = pl.when("selected").then(pl.lit(" *")).otherwise(pl.lit(""))
        shown = table.with_columns(variable=pl.col("variable") + star)
        kept = "F"
        finding = writer.finding("importance_finding", count=n_selected, significant=n_significant)
    elif measure:
        shown = table.sort(measure, descending=True)
        kept = measure
        finding = writer.finding(
            f"importance_{measure}_finding", count=(table[measure] > 1).sum(), total=table.height
        )
    else:
        # Nothing is known of this method's measure, so its rows stay in its own order.
        shown = table
        kept = "first"
        finding = ""

    if table.height > writer.most_variables or writer.plain:
        most = writer.most_listed
        if table.height <= BODY_VARIABLES:
            most = max(most, BODY_VARIABLES)
        shown = shown.head(min(max(n_selected, _LEAST_SHOWN_VARIABLES), most))

    styles = _importance_styles(table)
    # Elsewhere "fdr" is a rate of misclassification, with another heading.
    header = [writer.heading("false_discovery" if name == "fdr" else name) for name in styles]
    return writer.records(
        "importance",
        shown,
        styles,
        header=header,
        total_rows=table.height,
        kept=kept,
        guide=writer.sentences(*guide),
        finding=finding,
        brief=True,
        appendix=shown.height > BODY_VARIABLES,
    )


def _importance_styles(table: pl.DataFrame) -> dict[str, str]:
    """Return the style of each column that has any values. A star stands for "selected"."""
    styles = dict(_IMPORTANCE_STYLES)
    for column, style in default_styles(table.drop("selected", strict=False)).items():
        styles.setdefault(column, style)
    return {
        column: style
        for column, style in styles.items()
        if column in table and table[column].count()
    }
