"""The notices that the results call for."""

from collections.abc import Mapping

import numpy as np

from discrim.analysis.scoring_pass import ScoringPass
from discrim.base.messages import Message, notice
from discrim.core.kernels.summing import class_residuals
from discrim.core.labels import find_label, loose
from discrim.core.rows import Batch
from discrim.core.skewness import skewness
from discrim.data.dataset import Dataset
from discrim.methods import METHODS
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.rules.typicality import ATYPICAL
from discrim.validation.metrics import Metrics
from discrim.validation.observations import Observations
from discrim.validation.validatable import judged_priors

_STRONG_SKEW = 2.0
_DRIFTING, _DRIFT_ROWS, _DRIFT_COLUMNS = 0.7, 5000, 200
_POSITIVE_WORDS = ("阳性", "是", "有", "患病", "异常", "+", "case", "abnormal", "disease")


def positive_class(request: Request, dataset: Dataset) -> tuple[str | None, list[Message]]:
    classes = dataset.rows.schema.classes
    if (given := request.positive or request.versus_rest) is not None:
        return find_label(given, classes, "positive"), []
    if len(classes) > 2 or not dataset.row_counts.totals.any():
        return None, []
    first, second = dataset.row_counts.totals
    label = classes[int(second <= first)]
    if first == second and loose(classes[0]) in _POSITIVE_WORDS:
        label = classes[0]
    return label, [notice("positive_tied" if first == second else "positive_rarer", label=label)]


def missed_classes(metrics: Mapping[str, Metrics], model: Model) -> list[Message]:
    """A class that is mostly missed, which a good overall accuracy can hide."""
    found, rule, recipe = list(metrics.values())[-1], model.rule, model.recipe
    recall, classes = found.rates["recall"].values, model.schema.classes
    if not len(missed := np.flatnonzero(recall < 0.5)):
        return []
    listed = [notice("share_found", label=classes[at], share=recall[at]) for at in missed.tolist()]
    # Only what is not in force already, and would move the rule towards these classes.
    sizes = found.confusion.sum(axis=1)
    outnumbered = (sizes[missed] < 0.8 * sizes.max()).any()
    if model.cutoff:
        remedy = "cutoff"
    elif not rule.probabilistic:
        remedy = "no_priors"
    elif outnumbered and judged_priors(recipe, len(classes)) is None:
        remedy = "priors"
    else:
        remedy = "costs" if rule.costs is None else "nothing"
    return [notice("missed_classes", classes=listed, remedy=Message(f"notice.missed_{remedy}"))]


def about_rows(scoring: ScoringPass, metrics: Mapping[str, Metrics], model: Model) -> list[Message]:
    counts, min_posterior, notices = scoring.counts, model.min_posterior, []
    if counts["atypical"]:
        rows = scoring.listed["atypical"].sort("typicality")["row"].head(10).to_list()
        rows += ["…"] * (counts["atypical"] > len(rows))
        notices.append(
            notice(
                "atypical_rows" if counts["placed"] * ATYPICAL < 1 else "atypical_among_many",
                count=counts["atypical"],
                rows=rows,
                chance=counts["placed"] * ATYPICAL,
            )
        )
    notices += [
        notice(f"{key}_rows", count=counts[key])
        for key in ("partial", "unclassified")
        if counts[key]
    ]
    if min_posterior:
        notices.append(notice("undecided_rows", count=counts["undecided"], least=min_posterior))
    if (held_out := metrics.get("held_out")) is not None:
        if 0 < held_out.undecided < held_out.n:
            notices.append(
                notice(
                    "decided_accuracy",
                    share=1 - held_out.undecided / held_out.n,
                    accuracy=held_out.decided_accuracy,
                )
            )
        if held_out.unfitted:
            code = "unfitted_rows_own" if model.rule.state.pooling == 0 else "unfitted_rows"
            notices.append(notice(code, rows=f"{held_out.unfitted:g}"))
    return notices


def about_skew(sample: Batch, request: Request) -> list[Message]:
    """Suggests a transform if a third of the measurements are strongly skewed within classes."""
    X = sample.X
    settled = request.preprocessing.get("transform") or METHODS[request.method]().entrants
    if len(X) < 30 or settled or request.convention:
        return []
    least = X.min(axis=0)
    measured = ((least < X) & (X.max(axis=0) > X)).any(axis=0)
    residuals = class_residuals(X[:, measured], sample.codes)
    skews = skewness(residuals.T, np.full(len(X), 1 / len(X)))
    strong = np.abs(skews) > _STRONG_SKEW
    if 3 * strong.sum() < max(len(skews), 1):
        return []
    logs = (skews[strong] > 0).all() and (least[measured][strong] >= 0).all()
    return [
        notice("skewed_log" if logs else "skewed_ranks", count=int(strong.sum()), total=len(skews))
    ]


def about_drift(request: Request, observations: Observations) -> list[Message]:
    """Whether each row resembles the one before it, as in a time series."""
    settled = request.independent_rows or request.validation in ("given", "none")
    if settled or observations.grouped or observations.pairs or observations.rows.count < 30:
        return []
    batch = next(iter(observations.rows.batches))
    X, codes = batch.X[:_DRIFT_ROWS, :_DRIFT_COLUMNS], batch.codes[:_DRIFT_ROWS]
    whole = ~np.isnan(X).any(axis=1)
    if request.versus_rest is not None:  # The rest may be sorted by the classes that it merges.
        whole &= codes == 0
    X, codes = X[whole], codes[whole]
    steps, same = np.diff(X, axis=0), codes[1:] == codes[:-1]
    if same.sum() < 20:
        return []
    moving = (steps[same] != 0).mean(axis=0) > 0.5
    # Sorting the file by a measurement makes neighbours alike too, and does no harm.
    in_order = np.maximum(*((side * steps[same] >= 0).mean(axis=0) for side in (1, -1))) > 0.97
    if not moving.any() or (in_order & moving).any():
        return []
    variances = np.square(class_residuals(X[:, moving], codes)).mean(axis=0)
    correlation = np.median(1 - np.square(steps[same][:, moving]).mean(axis=0) / (2 * variances))
    return [notice("drift", correlation=correlation)] if correlation > _DRIFTING else []
