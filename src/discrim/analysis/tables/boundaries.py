"""The table `predictor_cutoffs`: a two-class rule of one variable, in that variable's own units.

The boundaries are found by search and not by algebra, so any method and any steps will do. A
quadratic or nonparametric rule may have several.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from discrim.analysis.tables.grid import Tables, frame
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.core.arrays import Floats, Mask
from discrim.core.rows import Rows
from discrim.core.sampling import class_sample
from discrim.model.model import Model
from discrim.validation.roc import Roc

# So many halvings narrow any gap between two values to the precision of a float.
_HALVINGS = 60


def boundary_table(
    model: Model, training: Rows, positive: str | None, curves: Mapping[str, Sequence[Roc]]
) -> Tables:
    """Return `predictor_cutoffs`, if the model has two classes and needs one measurement.

    It has a row for each boundary within the range of the `training` rows, for the criteria "rule"
    (the one in use), and "youden" and "least_cost" (the training rows' cut-offs in `roc`). `side`
    says whether the positive class lies "above" or "below" the `value`, and `previous` and `next`
    are the training values on either side of it.
    """
    classes = model.schema.classes
    if len(classes) != 2 or positive is None or model.needed.sum() != 1:
        return {}
    column = int(model.needed.argmax())
    values = np.unique(class_sample(training, SAMPLED_ROWS, 0).X[:, column]).astype(np.float64)
    values = values[~np.isnan(values)]
    if len(values) <= 2:  # A yes-or-no variable has no scale.
        return {}
    label = classes.index(positive)

    def scores(values: Floats) -> Floats:
        X = np.zeros((len(values), len(model.schema.columns)))
        X[:, column] = values
        return model.scores(X)

    def at_cutoff(cutoff: float) -> Callable[[Floats], Mask]:
        # A cut-off is a posterior or else a lead in squared distance, which is twice a score's.
        least_lead = logit(np.clip(cutoff, 0, 1)) if model.rule.probabilistic else cutoff / 2

        def is_positive(values: Floats) -> Mask:
            by_class = scores(values)
            return np.asarray(by_class[label] - by_class[1 - label] >= least_lead)

        return is_positive

    curve = curves["training"][label]
    criteria: dict[str, Callable[[Floats], Mask]] = {
        "rule": lambda values: model.rule.decide(scores(values)) == label,
        "youden": at_cutoff(curve.youden.value),
        "least_cost": at_cutoff(curve.least_cost.value),
    }
    records = [
        {"criterion": criterion, "class": positive, "variable": model.columns[0], **boundary}
        for criterion, is_positive in criteria.items()
        for boundary in _boundaries(values, is_positive)
    ]
    return {"predictor_cutoffs": frame(records)} if records else {}


def _boundaries(values: Floats, is_positive: Callable[[Floats], Mask]) -> Iterator[dict[str, Any]]:
    """Yield a record for each place at which the answer changes between these rising `values`."""
    answers = is_positive(values)
    changes = np.flatnonzero(answers[1:] != answers[:-1])
    if not len(changes):
        return
    low = values[changes]
    high = values[changes + 1]
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_as_low = is_positive(middle) == answers[changes]
        low = np.where(is_as_low, middle, low)
        high = np.where(is_as_low, high, middle)
    for change, value in zip(changes.tolist(), high.tolist(), strict=True):
        yield {
            "value": value,
            "side": "below" if answers[change] else "above",
            "previous": values[change],
            "next": values[change + 1],
        }
