"""The notices that the results call for."""

from collections.abc import Mapping, Sequence

import numpy as np

from discrim.analysis.scoring_pass import ScoringPass
from discrim.backends.accumulate import class_sums
from discrim.core.labels import find_label, loose
from discrim.core.rows import Batch
from discrim.dataset.dataset import Dataset
from discrim.evaluation.metrics import Metrics
from discrim.messages import Message, notice
from discrim.request import Request
from discrim.rules.typicality import ATYPICAL

_STRONG_SKEW = 2.0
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


def urgent(
    metrics: Mapping[str, Metrics], classes: Sequence[str], has_priors: bool
) -> list[Message]:
    """A class that is mostly missed, which a good overall accuracy can hide."""
    if not metrics:
        return []
    recall = list(metrics.values())[-1].rates["recall"].values
    missed = [f"{classes[at]} ({recall[at]:.0%})" for at in np.flatnonzero(recall < 0.5).tolist()]
    return (
        [notice("missed_classes" if has_priors else "missed_classes_no_priors", classes=missed)]
        if missed
        else []
    )


def about_rows(
    scoring: ScoringPass, metrics: Mapping[str, Metrics], min_posterior: float | None
) -> list[Message]:
    counts, notices = scoring.counts, []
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
            notices.append(notice("unfitted_rows", rows=f"{held_out.unfitted:g}"))
    return notices


def about_skew(sample: Batch, request: Request) -> list[Message]:
    """Suggests a transform if a third of the measurements are strongly skewed within classes."""
    X, classes = sample.X, int(sample.codes.max(initial=0)) + 1
    if len(X) < 30 or request.preprocessing.get("transform") or request.convention:
        return []
    least = X.min(axis=0)
    measured = ((least < X) & (X.max(axis=0) > X)).any(axis=0)
    sizes = np.bincount(sample.codes, minlength=classes).clip(1)[:, None]
    residuals = (X - (class_sums(X, sample.codes, None, classes) / sizes)[sample.codes])[
        :, measured
    ]
    residuals /= np.abs(residuals).max(axis=0).clip(1e-300)
    squares = np.square(residuals)
    skews = (squares * residuals).mean(axis=0) / squares.mean(axis=0).clip(1e-100) ** 1.5
    strong = np.abs(skews) > _STRONG_SKEW
    if 3 * strong.sum() < max(len(skews), 1):
        return []
    logs = (skews[strong] > 0).all() and (least[measured][strong] >= 0).all()
    return [
        notice("skewed_log" if logs else "skewed_ranks", count=int(strong.sum()), total=len(skews))
    ]
