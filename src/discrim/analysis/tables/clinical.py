"""The tables that a paper on diagnosis or prognosis needs, for two classes."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables, frame
from discrim.analysis.tables.significance import SignificanceTests
from discrim.base.messages import DiscrimError
from discrim.inference.log_odds import log_odds
from discrim.model.model import Model
from discrim.validation.assessment import Assessment
from discrim.validation.calibration import Forecasts
from discrim.validation.intervals import ratio_interval

_MOST_TESTED_COLUMNS = 500
_RATIOS = {"positive": ("recall", "fpr"), "negative": ("fnr", "specificity")}


def log_odds_table(model: Model, positive: str | None, tests: SignificanceTests | None) -> Tables:
    """`tests` give the intervals, and are None unless the rule is the classical one."""
    rule, classes = model.rule, model.schema.classes
    if len(classes) != 2 or positive is None or rule.priors is None or rule.degree != 1:
        return {}
    functions, at = rule.polynomial(), classes.index(positive)
    if functions is None or not rule.priors.all():
        return {}
    terms = np.column_stack([functions.slopes, functions.constants])
    columns = {"coefficient": terms[at] - terms[1 - at]}
    columns |= dict.fromkeys(("se", "low", "high", "p_value"), np.full(terms.shape[1], np.nan))
    if tests and rule.moments.width <= _MOST_TESTED_COLUMNS:
        prior_odds = float(np.log(rule.priors[at] / rule.priors[1 - at]))
        with suppress(DiscrimError):  # Too few rows for the columns.
            found = log_odds(tests.classical, at, prior_odds, model.recipe.method.priors is None)
            columns |= {name: each for name, each in vars(found).items() if name in columns}
    with np.errstate(over="ignore"):
        for name, source in (("", "coefficient"), ("_low", "low"), ("_high", "high")):
            columns[f"odds_ratio{name}"] = np.append(np.exp(columns[source][:-1]), np.nan)
    table = frame({"variable": [*rule.moments.schema.columns, None], **columns})
    return {"log_odds": table.with_columns(pl.lit(positive).alias("class"))}


def clinical_tables(
    model: Model, positive: str | None, assessments: Mapping[str, Assessment], crossed: bool
) -> Tables:
    """Likelihood ratios for each sample; and of held-out posteriors, calibration and benefit."""
    classes = model.schema.classes
    if len(classes) != 2 or positive is None or not assessments:
        return {}
    at, records = classes.index(positive), []
    for sample, assessment in assessments.items():
        for result, names in _RATIOS.items():
            rates = (assessment.metrics.rates[name] for name in names)
            top, bottom = ((each.values[at], each.low[at], each.high[at]) for each in rates)
            found = dict(zip(("value", "low", "high"), ratio_interval(top, bottom), strict=True))
            records.append({"sample": sample, "class": positive, "result": result, **found})
    tables: Tables = {"likelihood_ratios": frame(records)}
    held_out = assessments.get("held_out")
    if held_out and held_out.probabilistic and held_out.metrics.confusion.sum(axis=1).all():
        # Unequal priors state a prevalence. Equal ones are a convention, and state none.
        priors = model.recipe.method.priors
        stated = priors is not None and priors.all() and np.ptp(priors) > 0
        prevalence = float(priors[at]) if priors is not None and stated else None
        forecasts = Forecasts.of(held_out.roc_sample, at, prevalence)
        tables |= _forecast_tables(forecasts, positive, bool(stated), crossed)
    return tables


def _forecast_tables(forecasts: Forecasts, positive: str, at_priors: bool, crossed: bool) -> Tables:
    prevalence = forecasts.prevalence
    record = {"class": positive, "prevalence": prevalence, "at_priors": at_priors}
    estimates = {
        "slope": forecasts.slope(crossed),
        "intercept": forecasts.intercept(),
        "brier": forecasts.brier(),
    }
    for name, each in estimates.items():
        record |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
    return {
        "calibration": frame([record | {"brier_baseline": prevalence * (1 - prevalence)}]),
        "calibration_curve": frame(forecasts.bins()),
        "decision_curve": frame(forecasts.net_benefits()),
    }


def cutoff_table(model: Model) -> Tables:
    if (cutoff := model.cutoff) is None:
        return {}
    label = model.schema.classes[cutoff.positive]
    record = {"class": label, "posterior": cutoff.posterior, "log_odds": cutoff.log_odds}
    return {"cutoff": frame([record | {"youden": cutoff.chosen}])}
