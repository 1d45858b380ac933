"""For a paper on two classes: the scoring formula, likelihood ratios, calibration and benefit."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.results import Analysis, Prediction
from discrim.analysis.tables.grid import Grid
from discrim.report.charts import captions
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.equations import equations
from discrim.report.writer import LEVEL, Writer, number_text
from discrim.rules.two_classes import log_cost_ratio

# With fewer rows in a class, a calibration plot shows little but chance.
_LEAST_TO_DRAW, _FEW_TO_CALIBRATE = 10, 100
_LISTED_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def formula(writer: Writer[Analysis]) -> Iterator[Block]:
    if writer.has("log_odds"):
        yield from _placed(writer, _log_odds(writer))


def worth(writer: Writer[Prediction]) -> Iterator[Block]:
    return _placed(writer, _worth(writer))


def _is_wanted(writer: Writer[Prediction]) -> bool:
    """By one who names a positive class, a cut-off or this section, or brings rows to test."""
    outcome, request = writer.outcome, writer.outcome.request
    asked = request.positive or request.versus_rest or outcome.model.cutoff
    named = {"clinical", "all"}.intersection(request.sections or ())
    return bool(asked or named or outcome.summary.validation in ("given", "new"))


def _placed(writer: Writer[Prediction], blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block if _is_wanted(writer) else replace(block, appendix=True, brief=False)


def _worth(writer: Writer[Prediction]) -> Iterator[Block]:
    if writer.has("likelihood_ratios"):
        yield _likelihood_ratios(writer)
    if not writer.has("calibration"):
        return
    yield _calibration(writer)
    finding = _benefit(writer)
    if _smaller_class(writer) >= _LEAST_TO_DRAW and not writer.plain:
        if _is_wanted(writer):
            yield captions.chart(writer, "calibration", finding)
            finding = ""
        else:
            yield Paragraph(writer.say("calibration_undrawn"), "note")
    styles = {"n": "count"} | dict.fromkeys(("predicted", "observed", "low", "high"), "unit")
    header = [
        writer.say(f"col_{name}") for name in ("count", "forecast", "observed", "low", "high")
    ]
    bins = writer.frame("calibration_curve").with_columns(pl.col("n").round(6))
    yield writer.records("calibration_curve", bins, styles, header=header, stub=0, appendix=True)
    curve = writer.frame("decision_curve").filter(pl.col("threshold").is_in(_LISTED_THRESHOLDS))
    styles = {"threshold": ".2f", "net_benefit": "unit", "treat_all": "unit"}
    yield writer.records("decision_curve", curve, styles, finding=finding, appendix=True)


def _smaller_class(writer: Writer[Prediction]) -> float:
    return float(writer.outcome.metrics["held_out"].confusion.sum(axis=1).min())


def _headings(writer: Writer[Prediction], styles: Mapping[str, str]) -> dict[str, Any]:
    """Each pair of limits stands under one upper heading."""
    ends = [next((end for end in ("low", "high") if name.endswith(end)), "") for name in styles]
    return {
        "header": [
            writer.say(f"col_{end}_end" if end else f"col_{name}")
            for name, end in zip(styles, ends, strict=True)
        ],
        "spans": [writer.say("col_interval") * bool(end) for end in ends],
    }


def _log_odds(writer: Writer[Analysis]) -> Iterator[Block]:
    outcome, say, table = writer.outcome, writer.say, writer.frame("log_odds")
    label, tested = table["class"][0], bool(table["se"].count())
    strengths = np.abs(table["coefficient"].to_numpy()[:-1]) * outcome.model.rule.moments.deviations
    shown = table[[*writer.strongest(strengths), table.height - 1]]
    records = [
        each
        | {
            "variable": writer.label("variable", each["variable"]),
        }
        for each in shown.to_dicts()
    ]
    slopes = table["coefficient"].head(-1).abs()
    style = ".4f" if slopes.filter(slopes > 0).is_between(5e-4, 1e5).all() else "number"
    styles = {"variable": "text", "coefficient": style, "odds_ratio": "number"}
    finding, notes = "", [say("log_odds_untested")]
    if tested:
        styles = {"variable": "text"} | dict.fromkeys(("coefficient", "se", "low", "high"), style)
        styles |= {"p_value": "p"}
        styles |= dict.fromkeys(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), "number")
        finding = _associations(writer, table.head(-1), label)
        notes = [say("log_odds_intervals"), _about_indicators(writer)]
    yield writer.records(
        "log_odds",
        records,
        styles,
        table.height,
        kept="coefficients",
        guide=writer.sentences(say("log_odds_guide", label=label), *notes),
        finding=finding,
        appendix=writer.wide,
        **_headings(writer, styles),
    )
    at = outcome.classes.index(label)
    cut = log_cost_ratio(outcome.model.rule.costs) * (1 if at else -1)
    values = {"coefficient": table["coefficient"].to_numpy()[:, None]}
    grid = Grid("variable", table["variable"].to_list(), "class", [label], values)
    meanings = {"P": say("log_odds_p", label=label)}
    if written := list(
        equations(
            writer, ["logit(P)"], grid, "coefficient", [cut], meanings, True, lead="log_odds_lead"
        )
    ):
        yield from written
        use = say(
            "log_odds_use",
            label=label,
            cut=number_text(round(cut, 8)),
            p=float(np.exp(-np.logaddexp(0, -cut))),
        )
        yield Paragraph(
            use, brief=any(each.brief for each in written), appendix=written[0].appendix
        )


def _associations(writer: Writer[Analysis], slopes: pl.DataFrame, label: str) -> str:
    clear = slopes.filter(pl.col("p_value") < LEVEL).sort("p_value")
    sides = {
        "up": clear.filter(pl.col("coefficient") > 0),
        "down": clear.filter(pl.col("coefficient") < 0),
    }
    found = [
        writer.say(f"log_odds_{side}", variables=each["variable"].to_list(), label=label)
        for side, each in sides.items()
        if each.height
    ]
    chosen = writer.say("log_odds_chosen") * ("descriptive" in slopes.columns)
    return writer.sentences(*found or [writer.say("log_odds_none")], chosen)


def _about_indicators(writer: Writer[Analysis]) -> str:
    X = writer.outcome.sample.X
    binary = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0) & (np.ptp(X, axis=0) > 0)
    names = [name for name, each in zip(writer.outcome.variables, binary, strict=True) if each]
    return writer.say("log_odds_indicators", variables=names) if names else ""


def _likelihood_ratios(writer: Writer[Prediction]) -> TableBlock:
    table, say = writer.frame("likelihood_ratios"), writer.say
    records = [
        each
        | {
            "sample": writer.sample_name(each["sample"]),
            "measure": f"likelihood_{each['result']}",
        }
        for each in table.to_dicts()
    ]
    up, down = table["value"].tail(2)
    finding = ""
    if all(each is not None and 0 < each < np.inf for each in (up, down)):
        figures = {"up": number_text(up, ".2f"), "down": number_text(down, ".2f")}
        finding = say("likelihood_ratios_finding", sample=records[-1]["sample"], **figures)
    styles = {
        "sample": "text",
        "measure": "word",
        "value": "number!",
        "low": "number",
        "high": "number",
    }
    guide = say("likelihood_ratios_guide", label=table["class"][0])
    return writer.records(
        "likelihood_ratios",
        records,
        styles,
        guide=guide,
        finding=finding,
        stub=2,
        **_headings(writer, styles),
    )


def _calibration(writer: Writer[Prediction]) -> TableBlock:
    found, say = writer.frame("calibration").row(0, named=True), writer.say
    records = [
        {
            "measure": f"calibration_{name}",
            "value": found[name],
            "low": found[f"{name}_low"],
            "high": found[f"{name}_high"],
            "ideal": ideal,
        }
        for name, ideal in (("slope", 1), ("intercept", 0), ("brier", 0))
    ]
    guide = writer.sentences(
        say("calibration_guide"),
        say("calibration_at_priors", prevalence=found["prevalence"]) * found["at_priors"],
        say("calibration_few") * (_smaller_class(writer) < _FEW_TO_CALIBRATE),
    )
    styles = {"measure": "word", "value": "unit!", "low": "unit", "high": "unit", "ideal": "index"}
    brier = {name: found[name] for name in ("brier", "brier_baseline")}
    return writer.records(
        "",
        records,
        styles,
        caption=say("calibration", sample=writer.sample_name("held_out")),
        guide=guide,
        finding=writer.sentences(
            *_miscalibration(writer, found), say("calibration_brier_finding", **brier)
        ),
        brief=True,
        **_headings(writer, styles),
    )


def _miscalibration(writer: Writer[Prediction], found: Mapping[str, Any]) -> list[str]:
    faults = [
        writer.say(f"calibration_{name}_{side}", label=found["class"])
        for name, ideal in (("slope", 1), ("intercept", 0))
        if found[name] is not None
        for side, off in (
            ("under", found[f"{name}_high"] < ideal),
            ("over", found[f"{name}_low"] > ideal),
        )
        if off
    ]
    if found["slope"] is None:
        return [writer.say("calibration_no_slope"), *faults]
    return faults or [writer.say("calibration_holds")]


def _benefit(writer: Writer[Prediction]) -> str:
    """The longest run of thresholds at which the rule beats both ways of doing without it."""
    curve = writer.frame("decision_curve")
    ahead = curve["net_benefit"] > curve["treat_all"].clip(0) + 1e-9
    pairs = groupby(zip(ahead, curve["threshold"], strict=True), lambda pair: pair[0])
    runs = [[threshold for _, threshold in run] for better, run in pairs if better]
    if len(longest := max(runs, key=len, default=[])) < 5:
        return writer.say("decision_curve_none")
    return writer.say("decision_curve_finding", low=longest[0], high=longest[-1])
