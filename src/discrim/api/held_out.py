"""The result of `cross_validate`: held-out predictions, and the metrics that follow from them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from discrim.base.messages import Message, notice
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Labels, Mask
from discrim.core.kernels.device import Device
from discrim.core.rows import Batch, Rows
from discrim.estimators.inputs.dask_collections import as_dask_array
from discrim.validation.assessment import (
    Assessment,
    assess,
    averages_auc_within_folds,
    curves_within_folds,
)
from discrim.validation.metrics import Metrics
from discrim.validation.observations import Observations
from discrim.validation.roc import Auc, Roc
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.validatable import StoredScores, Validatable

# Takes one array from scored rows, with the rows on its first axis.
_Picker = Callable[[Scored], NDArray[Any]]


class HeldOut:
    """Predictions for rows while they were held out, with their metrics.

    `cross_validate` returns one; it is not meant to be built directly.

    The arrays have an entry for each prediction: repeat by repeat, and in row order within a
    repeat. After leave-one-out, or one k-fold division of unweighted rows, they therefore line up
    with X and y. In general `rows` says which row each entry is for: a holdout predicts only some
    rows, and a row whose weight is a count has an entry for each fold that took some of its cases.

    The arrays are on X's device, or are lazy Dask arrays for Dask input. Each is computed when it
    is first asked for, and so are the metrics.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `posterior` and `scores`.
    scheme : {"loo", "kfold", "holdout", "splitter"}
        The validation that was used.
    repeats : int
        The number of divisions of the rows. A splitter whose test sets do not partition the rows
        counts one for each split.
    predicted : ndarray of shape (n_predictions,)
        The predicted labels.
    posterior : ndarray of shape (n_predictions, n_classes) or None
        The posterior probabilities, or None for a rule that has none.
    scores : ndarray of shape (n_predictions, n_classes)
        Log posteriors or −d²/2, up to a term that a row's classes share. Another library's
        classifier without `predict_proba` gives its decision function.
    rows : ndarray of shape (n_predictions,)
        The row of X, from 0, that each prediction is for.
    unfitted : ndarray of shape (n_predictions,)
        True where the row's class could not be fitted without it. It then counts as an error.
    metrics : Metrics
        `accuracy`, `accuracy_interval` (95%), `balanced_accuracy`, `kappa`, `expected_cost`,
        `confusion` of shape (n_classes, n_classes) by true and predicted class, and `rates` such as
        `rates["recall"]`, by class. Repeats are averaged. NaN means undefined.
    roc : list of Roc, of length n_classes
        The curve of each class against the rest, from the pooled held-out scores: `fpr`, `tpr`, and
        `area` with DeLong's interval.
    auc : list of Auc, of length n_classes
        The areas to quote: `auc`, with its 95% interval from `low` to `high`. Pooled leave-one-out
        scores bias the area down, so on few rows these are means within stratified folds, which
        take further fits.
    notices : list of Message
        What `cross_validate` warned of in the rows, such as copies that were held out together.

    See Also
    --------
    cross_validate : Validate a classifier, and return this result.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import discrim
    >>> X, y = load_iris(return_X_y=True)
    >>> held_out = discrim.cross_validate(discrim.LinearDiscriminant(), X, y)
    >>> held_out.scheme
    'loo'
    >>> held_out.rows[held_out.predicted != y].tolist()
    [70, 83, 133]
    >>> held_out.metrics.rates["recall"].values.tolist()
    [1.0, 0.96, 0.98]
    """

    def __init__(
        self,
        *,
        classes: Labels,
        validatable: Validatable,
        scheme: Scheme,
        seed: int,
        observations: Observations,
        device: Device | None = None,
    ) -> None:
        self.classes = classes
        self.scheme = scheme.kind
        self.repeats = scheme.repeats
        self._scheme = scheme
        self._seed = seed
        self._device = device
        self._observation_notices = observations.notices

        rows = validatable.rows
        # A splitter, or k-fold with k = n, can be leave-one-out under another name.
        leaves_one_out = scheme.folds == rows.count and not scheme.grouped
        self._refits_for_auc = leaves_one_out and averages_auc_within_folds(rows)

        # Metrics count the observations, while the arrays are for the caller's own rows.
        self._by_observation: Validator
        if rows.batches.resident:
            self._by_observation = validatable.stored_scores(scheme)
            # The caller may go on to change X, so we keep a copy or else never read it again.
            if self._refits_for_auc:
                validatable = validatable.detached()
        else:
            self._by_observation = validatable.validate(scheme, partial(_with_refits_made, rows))
        self._by_row = observations.by_row(self._by_observation, scheme)
        self._validatable = validatable

    @cached_property
    def predicted(self) -> Labels:
        """The predicted labels, shape (n_predictions,)."""
        classes = self.classes  # So that Dask is sent the labels alone, and not `self`.
        on_host = self._device is not None and not self._device.holds(classes)
        return self._collect(lambda scored: classes.take(scored.predicted), classes[:0], on_host)

    @cached_property
    def posterior(self) -> Floats | None:
        """The posteriors, shape (n_predictions, n_classes), or None for a rule that has none."""
        if not self._validatable.probabilistic:
            return None
        like = np.empty((0, len(self.classes)))
        return self._collect(lambda scored: decisions.posterior(scored.scores).T, like)

    @cached_property
    def scores(self) -> Floats:
        """The rule's scores, higher for a likelier class, shape (n_predictions, n_classes)."""
        return self._collect(lambda scored: scored.scores.T, np.empty((0, len(self.classes))))

    @cached_property
    def rows(self) -> Ints:
        """The row of X, from 0, that each prediction is for, shape (n_predictions,)."""
        return self._collect(lambda scored: scored.positions, np.empty(0, np.intp))

    @cached_property
    def unfitted(self) -> Mask:
        """True where the row's class could not be fitted without it, shape (n_predictions,)."""
        return self._collect(lambda scored: scored.unfitted, np.empty(0, bool))

    @property
    def metrics(self) -> Metrics:
        """The held-out accuracy, confusion matrix, rates by class and expected cost."""
        return self._assessment.metrics

    @property
    def roc(self) -> list[Roc]:
        """The curve of each class against the rest, from the pooled held-out scores."""
        return self._assessment.roc

    @cached_property
    def auc(self) -> list[Auc]:
        """Each class's area to quote. For leave-one-out on few rows, it is a mean within folds."""
        averaged = None
        if self._refits_for_auc:
            rows = self._validatable.rows
            averaged = curves_within_folds(self._assess, self.roc, rows, self._seed)
        return [curve.quoted for curve in averaged or self.roc]

    @cached_property
    def notices(self) -> list[Message]:
        """What should be known of the rows: how they were held out, and any that were unfitted."""
        n_unfitted: float  # In one repeat, on average.
        if isinstance(self._by_row, StoredScores):
            n_unfitted = sum(int(scored.unfitted.sum()) for scored in self._by_row.repeats)
            n_unfitted /= self.repeats
        else:
            n_unfitted = self.metrics.unfitted
        notices = list(self._observation_notices)
        if n_unfitted:
            notices.append(notice("unfitted_rows", rows=f"{n_unfitted:g}"))
        return notices

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess(self._scheme, self._by_observation)

    def _assess(self, scheme: Scheme, validator: Validator | None = None) -> Assessment:
        """Return the assessment by a scheme. ROC rests on a sample only for Dask input."""
        in_memory = self._validatable.rows.batches.resident
        return assess(
            self._validatable, scheme, self._seed, validator=validator, keep_all_rows=in_memory
        )

    def _collect(self, pick: _Picker, like: NDArray[Any], on_host: bool = False) -> NDArray[Any]:
        """Return what `pick` takes from the scored rows of every repeat, end to end.

        `like` has the result's dtype and its shape past the first axis, which Dask must be told.
        Unless `on_host`, the result is on the device of X.
        """
        validator = self._by_row
        if isinstance(validator, StoredScores):
            arrays = [pick(scored) for scored in validator.repeats]
            joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
            return joined if on_host or self._device is None else self._device.put(joined)
        batches = self._validatable.rows.batches
        lazy_arrays = [
            as_dask_array(batches.map(partial(_score_and_pick, validator, repeat, pick)), like)
            for repeat in range(self.repeats)
        ]
        return np.concatenate(lazy_arrays)


def _score_and_pick(validator: Validator, repeat: int, pick: _Picker, batch: Batch) -> NDArray[Any]:
    return pick(validator.scored(batch, repeat))


def _with_refits_made(rows: Rows, validator: Validator) -> Validator:
    """Return the validator once it has scored every row, if scoring may call for a refit.

    `Validatable.validate` makes such refits only while it is running, so the rows that need them
    must be met now, and not later by a lazy result.
    """
    if validator.may_refit:
        rows.batches.map(lambda batch: len(validator.scored(batch, 0))).collect()
    return validator
