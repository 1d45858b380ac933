"""The section for a paper on two classes: a scoring formula, and how useful its posteriors are.

It has odds ratios, likelihood ratios, calibration, and the net benefit of acting on the rule.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Unpack

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis, Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.equations import equations, shortest_format
from discrim.report.writer import LEVEL, Record, TableOptions, Writer, number_text
from discrim.rules.two_classes import log_cost_ratio

# Judgements, on the size of the smaller class. Below the first, a calibration plot shows little
# but chance, and is not drawn. Below the second, the guide warns that only gross faults show.
_LEAST_ROWS_TO_DRAW = 10
_FEW_ROWS_TO_CALIBRATE = 100
_MOST_SAMPLES_IN_CHART = 3  # A page has room for so many samples' curves.

# The points of the decision curve that its table lists.
_LISTED_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# A benefit is claimed only over this many successive points of the curve. It is a judgement: a
# shorter run is too narrow a range to be of use.
_LEAST_BENEFICIAL_RUN = 5
# A lead in net benefit that is smaller than this is rounding error.
_BENEFIT_TOLERANCE = 1e-9

# Four decimals suit coefficients of these sizes. Any others are given significant digits.
_FOUR_DECIMAL_RANGE = (5e-4, 1e5)

# The value of each measure for perfect posteriors.
_IDEAL_CALIBRATION = {"slope": 1, "intercept": 0, "brier": 0}


def formula(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the odds ratios, and the rule as one equation for the log odds."""
    if writer.has("log_odds"):
        yield from _placed(writer, [_odds_ratios(writer), *_logit_equation(writer)])


def usefulness(writer: Writer[Prediction]) -> Iterator[Block]:
    """Yield the likelihood ratios, the calibration and the decision curve."""
    blocks: list[Block] = []
    if writer.has("likelihood_ratios"):
        blocks.append(_likelihood_ratios(writer))
    if writer.has("calibration"):
        calibrated = set(writer.frame("calibration")["sample"])
        samples = [sample for sample in writer.outcome.samples if sample in calibrated]
        if len(samples) == 1:
            blocks.append(_calibration(writer, samples[0]))
        else:
            blocks.append(_calibrations(writer, samples))
        blocks.extend(_curves(writer, samples))
    yield from _placed(writer, blocks)


def _is_wanted(writer: Writer[Prediction]) -> bool:
    """Return whether the user named a positive class, a cut-off or this section, or test rows."""
    outcome = writer.outcome
    request = outcome.request
    names_class = request.positive or request.versus_rest or outcome.model.cutoff
    names_section = {"clinical", "all"}.intersection(request.sections or ())
    has_test_rows = outcome.summary.validation in ("given", "new")
    return bool(names_class or names_section or has_test_rows)


def _placed(writer: Writer[Prediction], blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, sent to the appendix unless the user seems to want this section."""
    for block in blocks:
        yield block if _is_wanted(writer) else replace(block, appendix=True, brief=False)


def _smaller_class_size(writer: Writer[Prediction], sample: str) -> float:
    return float(writer.outcome.metrics[sample].confusion.sum(axis=1).min())


def _table_with_limits(
    writer: Writer[Prediction],
    key: str,
    records: Sequence[Record],
    styles: Mapping[str, str],
    total_rows: int = 0,
    **options: Unpack[TableOptions],
) -> TableBlock:
    """Return a table whose columns that end in "low" and "high" stand under "95% interval"."""
    header = []
    spans = []
    for column in styles:
        ending = column.rpartition("_")[2]
        is_limit = ending in ("low", "high")
        header.append(writer.heading(f"{ending}_end" if is_limit else column))
        spans.append(writer.heading("interval") if is_limit else "")
    options["spans"] = spans
    return writer.records(key, records, styles, header=header, total_rows=total_rows, **options)


def _odds_ratios(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the log odds' coefficients, with intervals if the rule has them."""
    table = writer.frame("log_odds")
    slopes = table.head(-1)  # The last row is the constant's.
    positive = writer.class_name(table["class"][0])

    deviations = writer.outcome.model.rule.moments.deviations
    strengths = np.abs(slopes["coefficient"].to_numpy()) * deviations
    records = table[[*writer.strongest(strengths), table.height - 1]].to_dicts()
    for record in records:
        record["variable"] = writer.label("variable", record["variable"])

    magnitudes = slopes["coefficient"].abs()
    fits_four_decimals = magnitudes.filter(magnitudes > 0).is_between(*_FOUR_DECIMAL_RANGE).all()
    style = ".4f" if fits_four_decimals else "number"

    guide = [writer.say("log_odds_guide", label=positive)]
    if table["se"].count():
        styles = {
            "variable": "text",
            "coefficient": style,
            "se": style,
            "low": style,
            "high": style,
            "p_value": "p",
            "odds_ratio": "number",
            "odds_ratio_low": "number",
            "odds_ratio_high": "number",
        }
        guide.append(writer.say("log_odds_intervals"))
        if binary := _binary_variables(writer.outcome):
            guide.append(writer.say("log_odds_indicators", variables=binary))
        finding = _associations(writer, slopes, positive)
    else:
        styles = {"variable": "text", "coefficient": style, "odds_ratio": "number"}
        guide.append(writer.say("log_odds_untested"))
        finding = ""
    return _table_with_limits(
        writer,
        "log_odds",
        records,
        styles,
        total_rows=table.height,
        kept="coefficients",
        guide=writer.sentences(*guide),
        finding=finding,
        appendix=writer.wide,
    )


def _associations(writer: Writer[Analysis], slopes: pl.DataFrame, positive: str) -> str:
    """Return the sentences on which variables significantly raise or lower the odds."""
    significant = slopes.filter(pl.col("p_value") < LEVEL).sort("p_value")
    conditions = _conditions(writer)
    sentences = []
    for direction, sign in (("up", 1), ("down", -1)):
        names = significant.filter(sign * pl.col("coefficient") > 0)["variable"].to_list()
        if measured := [name for name in names if name not in conditions]:
            key = f"log_odds_{direction}"
            sentences.append(writer.finding(key, variables=measured, label=positive))
        if held := [conditions[name] for name in names if name in conditions]:
            key = f"log_odds_{direction}_where"
            sentences.append(writer.finding(key, conditions=held, label=positive))
    if not sentences:
        sentences.append(writer.finding("log_odds_none"))
    if "descriptive" in slopes.columns:
        sentences.append(writer.finding("log_odds_chosen"))
    return writer.sentences(*sentences)


def _conditions(writer: Writer[Analysis]) -> dict[str, str]:
    """Return, for each variable of two values, the words that set its higher against its lower."""
    outcome = writer.outcome
    conditions = {}
    for name in _binary_variables(outcome):
        if name in writer.indicators:
            column = writer.indicators[name].column
            level = writer.indicators[name].level
            reference = outcome.model.inputs.levels[column][0]
        else:
            values = outcome.sample.X[:, outcome.variables.index(name)]
            column = name
            level = f"{values.max():g}"
            reference = f"{values.min():g}"
        conditions[name] = writer.say("condition", column=column, level=level, reference=reference)
    return conditions


def _binary_variables(outcome: Analysis) -> list[str]:
    """Return the variables that take just two values, for which normality cannot hold."""
    X = outcome.sample.X
    at_either_end = (X.min(axis=0) == X) | (X.max(axis=0) == X)
    is_binary = at_either_end.all(axis=0) & (np.ptp(X, axis=0) > 0)
    return [name for name, binary in zip(outcome.variables, is_binary, strict=True) if binary]


def _logit_equation(writer: Writer[Analysis]) -> list[Paragraph]:
    """Return the equation for logit(P) and how to use it, or nothing if it is of no use."""
    outcome = writer.outcome
    table = writer.frame("log_odds")
    label = table["class"][0]
    positive = writer.class_name(label)
    # The costs set the threshold on the log odds of the second class against the first.
    threshold = log_cost_ratio(outcome.model.rule.costs)
    if label == outcome.classes[0]:
        threshold = -threshold
    posterior = float(np.exp(-np.logaddexp(0, -threshold)))  # 1 / (1 + exp(−threshold))
    key = "log_odds_use"
    if outcome.model.tempering is not None:  # The equation gives the log odds before calibration.
        before = outcome.model.tempering.log_odds_before(posterior)
        if before is None:  # No value of the equation changes the class.
            return []
        threshold = before
        key = "log_odds_use_calibrated"

    coefficients = table["coefficient"].to_numpy()[:, None]
    paragraphs = list(
        equations(
            writer,
            ["logit(P)"],
            coefficients,
            shortest_format(writer, coefficients, threshold),
            lead=writer.say("log_odds_lead"),
            brief=True,
            meanings={"P": writer.say("log_odds_p", label=positive)},
        )
    )
    if not paragraphs:
        return []
    # Rounding keeps a threshold that is zero but for rounding error from a power of ten.
    cut = number_text(round(threshold, 8))
    use = writer.say(key, label=positive, cut=cut, p=posterior)
    last = paragraphs[-1]
    return [*paragraphs, Paragraph(use, brief=last.brief, appendix=last.appendix)]


def _likelihood_ratios(writer: Writer[Prediction]) -> TableBlock:
    """Return the table of the positive and negative likelihood ratios in each sample."""
    table = writer.frame("likelihood_ratios")
    samples = writer.outcome.samples
    records = sorted(table.to_dicts(), key=lambda record: samples.index(record["sample"]))
    for record in records:
        record["sample"] = writer.sample_name(record["sample"])
        record["measure"] = f"likelihood_{record['result']}"

    # The last two rows are of the held-out sample, if there is one.
    ratios = table["value"].tail(2).to_list()
    finding = ""
    if all(ratio is not None and 0 < ratio < np.inf for ratio in ratios):
        positive_ratio, negative_ratio = ratios
        finding = writer.finding(
            "likelihood_ratios_finding",
            where=writer.where(table["sample"][-1]),
            up=number_text(positive_ratio, ".2f"),
            down=number_text(negative_ratio, ".2f"),
        )
    styles = {
        "sample": "text",
        "measure": "word",
        "value": "number!",
        "low": "number",
        "high": "number",
    }
    guide = writer.say("likelihood_ratios_guide", label=writer.class_name(table["class"][0]))
    return _table_with_limits(
        writer, "likelihood_ratios", records, styles, guide=guide, finding=finding, stub=2
    )


def _calibration(writer: Writer[Prediction], sample: str) -> TableBlock:
    """Return the table of a sample's calibration slope, intercept and Brier score."""
    calibration = writer.frame("calibration").row(0, named=True)
    records = [
        {
            "measure": f"calibration_{measure}",
            "value": calibration[measure],
            "low": calibration[f"{measure}_low"],
            "high": calibration[f"{measure}_high"],
            "ideal": ideal,
        }
        for measure, ideal in _IDEAL_CALIBRATION.items()
    ]
    brier = writer.finding(
        "calibration_brier_finding",
        brier=calibration["brier"],
        brier_baseline=calibration["brier_baseline"],
    )
    return _table_with_limits(
        writer,
        "calibration",
        records,
        {"measure": "word", "value": "unit!", "low": "unit", "high": "unit", "ideal": "index"},
        caption=writer.say("calibration", sample=writer.sample_name(sample)),
        guide=_calibration_guide(writer, [sample]),
        finding=writer.sentences(*_calibration_verdicts(writer, calibration), brier),
        brief=True,
    )


def _calibrations(writer: Writer[Prediction], samples: Sequence[str]) -> TableBlock:
    """Return the table of the same measures in several samples, with a row for each."""
    rows = []
    findings = []
    for sample in samples:
        record = writer.frame("calibration").filter(sample=sample).row(0, named=True)
        name = writer.sample_name(sample)
        cells = [
            writer.estimate(
                record[measure], record[f"{measure}_low"], record[f"{measure}_high"], ".3f"
            )
            for measure in _IDEAL_CALIBRATION
        ]
        rows.append([writer.cell(name), *cells])
        findings += _calibration_verdicts(writer, record)
    measures = [writer.say(f"calibration_{measure}") for measure in _IDEAL_CALIBRATION]
    return writer.table(
        "calibrations",
        [writer.heading("sample"), *measures],
        rows,
        guide=writer.sentences(
            writer.say("calibrations_guide"), _calibration_guide(writer, samples)
        ),
        finding=writer.sentences(*findings),
        brief=True,
    )


def _calibration_guide(writer: Writer[Prediction], samples: Sequence[str]) -> str:
    calibration = writer.frame("calibration").row(0, named=True)
    guide = [writer.say("calibration_guide")]
    if calibration["at_priors"]:
        guide.append(writer.say("calibration_at_priors", prevalence=calibration["prevalence"]))
    if min(_smaller_class_size(writer, sample) for sample in samples) < _FEW_ROWS_TO_CALIBRATE:
        guide.append(writer.say("calibration_few"))
    return writer.sentences(*guide)


def _calibration_verdicts(writer: Writer[Prediction], calibration: Record) -> list[str]:
    """Return a sentence on each interval that misses its ideal, or one that says none does."""
    positive = writer.class_name(calibration["class"])
    where = writer.where(calibration["sample"])
    sentences = []
    if calibration["slope"] is None:
        sentences.append(writer.finding("calibration_no_slope", where=where))
    for measure in ("slope", "intercept"):
        if calibration[measure] is None:
            continue
        ideal = _IDEAL_CALIBRATION[measure]
        if calibration[f"{measure}_high"] < ideal:
            key = f"calibration_{measure}_under"
            sentences.append(writer.finding(key, where=where, label=positive))
        if calibration[f"{measure}_low"] > ideal:
            key = f"calibration_{measure}_over"
            sentences.append(writer.finding(key, where=where, label=positive))
    return sentences or [writer.finding("calibration_holds", where=where)]


def _curves(writer: Writer[Prediction], samples: Sequence[str]) -> Iterator[Block]:
    """Yield the chart of the calibration and decision curves, and the tables of their points."""
    findings = [_benefit_finding(writer, sample) for sample in samples]
    finding: str = writer.sentences(*findings)
    drawn = [each for each in samples if _smaller_class_size(writer, each) >= _LEAST_ROWS_TO_DRAW]
    if drawn and not writer.plain:
        if _is_wanted(writer):
            for start in range(0, len(drawn), _MOST_SAMPLES_IN_CHART):
                part = drawn[start : start + _MOST_SAMPLES_IN_CHART]
                yield captions.chart(writer, "calibration", finding, part)
                finding = ""  # The chart has said it, so the table need not.
        else:
            yield Paragraph(writer.say("calibration_undrawn"), "note")

    names = {sample: writer.sample_name(sample) for sample in samples}
    naming = {"sample": "text"} if len(samples) > 1 else {}
    # Rounding lets a sum of weights that should be whole be printed so.
    bins = writer.frame("calibration_curve").with_columns(
        pl.col("n").round(6), pl.col("sample").replace(names)
    )
    styles = {"n": "count", "predicted": "unit", "observed": "unit", "low": "unit", "high": "unit"}
    headings = (*naming, "count", "forecast", "observed", "low", "high")
    header = [writer.heading(name) for name in headings]
    yield writer.records(
        "calibration_curve", bins, naming | styles, header=header, stub=len(naming), appendix=True
    )

    points = writer.frame("decision_curve").filter(pl.col("threshold").is_in(_LISTED_THRESHOLDS))
    points = points.with_columns(pl.col("sample").replace(names))
    styles = naming | {"threshold": ".2f", "net_benefit": "unit", "treat_all": "unit"}
    yield writer.records("decision_curve", points, styles, finding=finding, appendix=True)


def _benefit_finding(writer: Writer[Prediction], sample: str) -> str:
    """Return the sentence on the longest run of thresholds at which the rule is worth using.

    There it has more net benefit than treating all, and than treating none, whose benefit is 0.
    """
    curve = writer.frame("decision_curve").filter(sample=sample)
    without_rule = curve["treat_all"].clip(0)
    is_ahead = curve["net_benefit"] > without_rule + _BENEFIT_TOLERANCE
    points = zip(is_ahead, curve["threshold"], strict=True)
    longest: list[float] = []
    for ahead, run in groupby(points, key=lambda point: point[0]):
        thresholds = [threshold for _, threshold in run]
        if ahead and len(thresholds) > len(longest):
            longest = thresholds
    where = writer.where(sample)
    if len(longest) < _LEAST_BENEFICIAL_RUN:
        return writer.finding("decision_curve_none", where=where)
    return writer.finding("decision_curve_finding", where=where, low=longest[0], high=longest[-1])
