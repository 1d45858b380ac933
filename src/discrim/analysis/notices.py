"""Notices on an analysis: what the user should know of its rows, its columns and its results.

Unless a comment says otherwise, the thresholds here are judgements, with no recorded derivation.
Each decides only whether a notice is shown, and so trades a missed warning against a needless one.
None changes the rule or a figure.
"""

from collections.abc import Mapping

import numpy as np

from discrim.analysis.scoring_pass import ScoringPass
from discrim.base.messages import Message, notice
from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.summing import class_residuals
from discrim.core.labels import find_label, loose_form
from discrim.core.rows import Batch
from discrim.core.skewness import skewness
from discrim.data.dataset import Dataset
from discrim.methods import METHODS
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.rules.typicality import ATYPICAL
from discrim.validation.metrics import Metrics
from discrim.validation.validatable import judged_priors

# Of two equally common classes, the first is the positive one if it has one of these labels.
_POSITIVE_WORDS = ("阳性", "是", "有", "患病", "异常", "+", "case", "abnormal", "disease")

# Below this recall, most of a class's rows are missed, which is what the notice says.
_MIN_RECALL = 0.5
# Equal priors are suggested only for a class with less than this share of the largest one's rows.
# For a larger class, they would hardly move the rule.
_OUTNUMBERED_SHARE = 0.8

_MAX_NAMED_ATYPICAL_ROWS = 10

# A column is strongly skewed above this, which is the skewness of an exponential distribution.
_STRONG_SKEWNESS = 2.0
# A transform is suggested if this share of the measured columns are strongly skewed.
_MIN_SKEWED_SHARE = 1 / 3
# With fewer rows, a sample's skewness is too unsteady to advise from.
_MIN_ROWS_FOR_SKEWNESS = 30


def positive_class(
    request: Request, dataset: Dataset, saved: Model | None = None
) -> tuple[str | None, list[Message]]:
    """Return the label of the positive class, and a notice if it was chosen for the user.

    Unless the user names one, it is the rarer of two classes in the training rows: the `saved`
    model's, if there is one. With more classes, or with no labelled rows, it is None.
    """
    classes = dataset.rows.schema.classes
    named = request.positive or request.versus_rest
    if named is not None:
        return find_label(named, classes, "positive"), []
    if len(classes) > 2 or not dataset.row_counts.totals.any():
        return None, []
    first_total, second_total = _training_totals(request, dataset, saved)
    if first_total == second_total:
        label = classes[0] if loose_form(classes[0]) in _POSITIVE_WORDS else classes[1]
        return label, [notice("positive_tied", label=label)]
    label = classes[0] if first_total < second_total else classes[1]
    return label, [notice("positive_rarer", label=label)]


def _training_totals(request: Request, dataset: Dataset, saved: Model | None) -> Floats | Ints:
    """Return each class's total weight in the training rows, shape (n_classes,)."""
    if saved is not None:
        return saved.real_moments.counts
    if request.validation == "given":
        return dataset.rows.where(Batch.is_training).totals()
    return dataset.row_counts.totals


def missed_classes(metrics: Mapping[str, Metrics], model: Model) -> list[Message]:
    """Return a notice of any classes that are mostly missed, which a good accuracy can hide."""
    judged = metrics["held_out"] if "held_out" in metrics else metrics["training"]
    recall = judged.rates["recall"].values
    missed = np.flatnonzero(recall < _MIN_RECALL)
    if not len(missed):
        return []
    shares_found = [
        notice("share_found", label=model.schema.classes[label], share=recall[label])
        for label in missed.tolist()
    ]
    remedy = _remedy_for_missed(model, judged.confusion.sum(axis=1), missed)
    return [notice("missed_classes", classes=shares_found, remedy=remedy)]


def _remedy_for_missed(model: Model, class_totals: Floats, missed: Ints) -> Message:
    """Return advice that would move the rule towards the classes, and is not in force already."""
    if model.cutoff:
        return notice("missed_cutoff")
    if not model.rule.probabilistic:
        return notice("missed_no_priors")
    outnumbered = (class_totals[missed] < _OUTNUMBERED_SHARE * class_totals.max()).any()
    if outnumbered and judged_priors(model.recipe, len(class_totals)) is None:
        return notice("missed_priors")
    return notice("missed_costs" if model.rule.costs is None else "missed_nothing")


def about_rows(scoring: ScoringPass, metrics: Mapping[str, Metrics], model: Model) -> list[Message]:
    """Return notices of the rows that are atypical, incomplete, undecided or unfitted."""
    counts = scoring.counts
    notices = []
    if counts["atypical"]:
        notices.append(_atypical_rows(scoring))
    if counts["rejected"]:
        notices.append(notice("rejected_rows", count=counts["rejected"], least=model.reject))
    if counts["untransformable"]:
        notices.append(notice("untransformable_rows", count=counts["untransformable"]))
    if counts["partial"]:
        notices.append(notice("partial_rows", count=counts["partial"]))
    if counts["unclassified"]:
        notices.append(notice("unclassified_rows", count=counts["unclassified"]))
    if model.min_posterior:
        least = model.min_posterior
        notices.append(notice("undecided_rows", count=counts["undecided"], least=least))

    held_out = metrics.get("held_out")
    if held_out is None:
        return notices
    if 0 < held_out.undecided < held_out.n:
        share = 1 - held_out.undecided / held_out.n
        notices.append(notice("decided_accuracy", share=share, accuracy=held_out.decided_accuracy))
    if held_out.unfitted:
        # A rule that gives each class its own covariance has a further remedy, which is pooling.
        code = "unfitted_rows_own" if model.rule.state.pooling == 0 else "unfitted_rows"
        notices.append(notice(code, rows=f"{held_out.unfitted:g}"))
    return notices


def _atypical_rows(scoring: ScoringPass) -> Message:
    """Return a notice that names the least typical rows, and says if chance would give some."""
    count = scoring.counts["atypical"]
    farthest_first = scoring.listed["atypical"].sort("typicality")
    rows = farthest_first["row"].head(_MAX_NAMED_ATYPICAL_ROWS).to_list()
    if count > len(rows):
        rows.append("…")
    expected_by_chance = scoring.counts["placed"] * ATYPICAL
    code = "atypical_rows" if expected_by_chance < 1 else "atypical_among_many"
    return notice(code, count=count, rows=rows, chance=expected_by_chance)


def about_skew(sample: Batch, request: Request) -> list[Message]:
    """Return a notice that suggests a transform, if many columns are skewed within classes."""
    X = sample.X
    tries_transforms = METHODS[request.method].chooses_a_method
    if request.preprocessing.get("transform") or tries_transforms or request.convention:
        return []
    if len(X) < _MIN_ROWS_FOR_SKEWNESS:
        return []
    minima = X.min(axis=0)
    # A measured column has a value between its extremes, which an indicator has not.
    measured = ((minima < X) & (X.max(axis=0) > X)).any(axis=0)
    residuals = class_residuals(X[:, measured], sample.codes)
    skews = skewness(residuals.T, np.full(len(X), 1 / len(X)))
    skewed = np.abs(skews) > _STRONG_SKEWNESS
    if not skewed.any() or skewed.mean() < _MIN_SKEWED_SHARE:
        return []
    logs_would_help = (skews[skewed] > 0).all() and (minima[measured][skewed] >= 0).all()
    code = "skewed_log" if logs_would_help else "skewed_ranks"
    return [notice(code, count=int(skewed.sum()), total=len(skews))]
