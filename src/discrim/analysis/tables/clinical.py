"""The two-class tables that a paper on diagnosis or prognosis needs.

All are about the positive class. With more than two classes, there are none.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables, frame
from discrim.analysis.tables.significance import SignificanceTests
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.inference.log_odds import log_odds
from discrim.model.model import Model
from discrim.validation.assessment import Assessment
from discrim.validation.calibration import Forecasts
from discrim.validation.intervals import Estimate, ratio_interval
from discrim.validation.metrics import Rate

# The coefficients of more columns get no intervals. It is a judgement that trades them for time.
_MAX_TESTED_COLUMNS = 500
# For each result of a test, the two rates whose quotient is its likelihood ratio.
_LIKELIHOOD_RATIOS = {"positive": ("recall", "fpr"), "negative": ("fnr", "specificity")}


def log_odds_table(model: Model, positive: str | None, tests: SignificanceTests | None) -> Tables:
    """Return `log_odds`: a linear rule as logit(P) = b₀ + b′x, with odds ratios.

    It has a row for each variable, and a last for the constant. The intervals come from `tests`,
    which must be None unless the rule is the classical one. A rule that is not linear, or has no
    posteriors, has no such table.
    """
    rule = model.rule
    classes = model.schema.classes
    if len(classes) != 2 or positive is None or rule.priors is None or rule.degree != 1:
        return {}
    polynomial = rule.polynomial()
    if polynomial is None or not rule.priors.all():
        return {}
    label = classes.index(positive)
    terms = np.column_stack([polynomial.slopes, polynomial.constants])
    coefficients = terms[label] - terms[1 - label]
    log_prior_odds = float(np.log(rule.priors[label] / rule.priors[1 - label]))
    inference = _inference_on_coefficients(model, label, log_prior_odds, tests)
    table = frame(
        {
            "variable": [*rule.moments.schema.columns, None],
            "coefficient": coefficients,
            **inference,
            "odds_ratio": _odds_ratios(coefficients),
            "odds_ratio_low": _odds_ratios(inference["low"]),
            "odds_ratio_high": _odds_ratios(inference["high"]),
        }
    )
    return {"log_odds": table.with_columns(pl.lit(positive).alias("class"))}


def _inference_on_coefficients(
    model: Model, label: int, log_prior_odds: float, tests: SignificanceTests | None
) -> dict[str, Floats]:
    """Return the columns se, low, high and p_value, each of shape (n_features + 1,), or NaN."""
    n_features = model.rule.moments.width
    unknown = dict.fromkeys(("se", "low", "high", "p_value"), np.full(n_features + 1, np.nan))
    if tests is None or n_features > _MAX_TESTED_COLUMNS:
        return unknown
    priors_are_estimated = model.recipe.method.priors is None
    try:
        result = log_odds(tests.classical, label, log_prior_odds, priors_are_estimated)
    except DiscrimError:  # There are too few rows for the columns.
        return unknown
    return {"se": result.se, "low": result.low, "high": result.high, "p_value": result.p_value}


def _odds_ratios(coefficients: Floats) -> Floats:
    """Return the exponential of each coefficient, with NaN for the last, which is the constant."""
    with np.errstate(over="ignore"):
        return np.append(np.exp(coefficients[:-1]), np.nan)


def clinical_tables(
    model: Model, positive: str | None, assessments: Mapping[str, Assessment], cross_validated: bool
) -> Tables:
    """Return `likelihood_ratios`, and the tables of calibration and net benefit.

    `assessments` has "training" or "held_out" or both. Calibration and net benefit need held-out
    posteriors, for rows of both classes. `cross_validated` says that those come from
    cross-validation, and not from a single test set.
    """
    classes = model.schema.classes
    if len(classes) != 2 or positive is None or not assessments:
        return {}
    label = classes.index(positive)
    tables: Tables = {"likelihood_ratios": _likelihood_ratios(assessments, positive, label)}

    held_out = assessments.get("held_out")
    if held_out is None or not held_out.probabilistic:
        return tables
    if not held_out.metrics.confusion.sum(axis=1).all():
        return tables
    prevalence = _stated_prevalence(model.recipe.method.priors, label)
    forecasts = Forecasts.of(held_out.roc_sample, label, prevalence)
    tables["calibration"] = _calibration(
        forecasts, positive, at_priors=prevalence is not None, cross_validated=cross_validated
    )
    tables["calibration_curve"] = frame(forecasts.bins())
    tables["decision_curve"] = frame(forecasts.net_benefits())
    return tables


def _likelihood_ratios(
    assessments: Mapping[str, Assessment], positive: str, label: int
) -> pl.DataFrame:
    """Return the likelihood ratios of a positive and of a negative result, in each sample."""

    def of_positive_class(rate: Rate) -> Estimate:
        return Estimate(rate.values[label], rate.low[label], rate.high[label])

    records = []
    for sample, assessment in assessments.items():
        rates = assessment.metrics.rates
        for result, (numerator, denominator) in _LIKELIHOOD_RATIOS.items():
            estimate = ratio_interval(
                of_positive_class(rates[numerator]), of_positive_class(rates[denominator])
            )
            records.append(
                {"sample": sample, "class": positive, "result": result, **vars(estimate)}
            )
    return frame(records)


def _stated_prevalence(priors: Floats | None, label: int) -> float | None:
    """Return the prevalence that the priors state. Equal ones are a convention, and state none."""
    if priors is None or not priors.all() or np.ptp(priors) == 0:
        return None
    return float(priors[label])


def _calibration(
    forecasts: Forecasts, positive: str, at_priors: bool, cross_validated: bool
) -> pl.DataFrame:
    """Return one row with the calibration slope, the intercept and the Brier score."""
    prevalence = forecasts.prevalence
    record: dict[str, Any] = {"class": positive, "prevalence": prevalence, "at_priors": at_priors}
    estimates = {
        "slope": forecasts.slope(cross_validated),
        "intercept": forecasts.intercept(),
        "brier": forecasts.brier(cross_validated),
    }
    for name, estimate in estimates.items():
        record[name] = estimate.value
        record[f"{name}_low"] = estimate.low
        record[f"{name}_high"] = estimate.high
    # This is the Brier score of forecasting the prevalence for every row.
    record["brier_baseline"] = prevalence * (1 - prevalence)
    return frame([record])


def cutoff_table(model: Model) -> Tables:
    """Return `cutoff`, if the model classifies by a cut-off on the positive class's posterior."""
    cutoff = model.cutoff
    if cutoff is None:
        return {}
    record = {
        "class": model.schema.classes[cutoff.positive],
        "posterior": cutoff.posterior,
        "log_odds": cutoff.log_odds,
        "youden": cutoff.chosen,
    }
    return {"cutoff": frame([record])}
