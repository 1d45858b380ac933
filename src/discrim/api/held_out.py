"""The result of `cross_validate`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial, reduce

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core import decisions
from discrim.core.arrays import Floats, Labels
from discrim.core.kernels.device import Device
from discrim.core.rows import Rows
from discrim.estimators.inputs.dask_collections import lazy_array
from discrim.validation.assessment import (
    Assessment,
    curves_within_folds,
    pooling_biases_areas,
    tally_rows,
)
from discrim.validation.metrics import Metrics
from discrim.validation.observations import Observations
from discrim.validation.roc import Auc, Roc
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.tally import Tallier, Tally
from discrim.validation.validatable import StoredScores, Validatable


class HeldOut:
    """Predictions for rows while they were held out: repeat by repeat, each in row order.

    The arrays are on X's device, or lazy for Dask input.
    `scheme` is "loo", "kfold", "holdout" or "splitter".
    """

    def __init__(
        self,
        classes: Labels,
        subject: Validatable,
        scheme: Scheme,
        seed: int,
        observations: Observations,
        device: Device | None = None,
    ) -> None:
        self._device = device
        self.classes, self.scheme, self.repeats = classes, scheme.kind, scheme.repeats
        self._division, self._seed, rows = scheme, seed, subject.rows
        single_rows = scheme.folds == rows.count and not scheme.grouped
        self._refits_for_auc = single_rows and pooling_biases_areas(rows)
        self._validator: Validator
        if rows.batches.resident:
            self._validator = subject.stored(scheme)
            # The caller may go on to change X, so we keep a copy or else never read it again.
            subject = subject.detached() if self._refits_for_auc else subject
        else:
            self._validator = subject.validate(scheme, partial(_settled, rows))
        self._subject, self._rows = subject, subject.rows
        self._by_row, self._found = (
            observations.by_row(self._validator, scheme),
            observations.notices,
        )

    @cached_property
    def predicted(self) -> Labels:
        classes = self.classes
        return self._collect(lambda scored: classes.take(scored.predicted), classes[:0])

    @cached_property
    def posterior(self) -> Floats | None:
        """Rows × classes; None for a rule without posteriors."""
        if not self._subject.probabilistic:
            return None
        return self._collect(
            lambda scored: decisions.posterior(scored.scores).T, np.empty((0, len(self.classes)))
        )

    @cached_property
    def scores(self) -> Floats:
        """Rows × classes: log posteriors or −d²/2, up to a term that a row's classes share."""
        return self._collect(lambda scored: scored.scores.T, np.empty((0, len(self.classes))))

    @cached_property
    def rows(self) -> Floats:
        """The row, from 0, that each prediction is for."""
        return self._collect(lambda scored: scored.positions, np.empty(0, np.intp))

    @cached_property
    def unfitted(self) -> Floats:
        """True where the row's class could not be fitted without it. It then counts as an error."""
        return self._collect(lambda scored: scored.unfitted, np.empty(0, bool))

    @property
    def metrics(self) -> Metrics:
        return self._assessment.metrics

    @property
    def roc(self) -> list[Roc]:
        """For each class against the rest, from the pooled held-out scores."""
        return self._assessment.roc

    @cached_property
    def auc(self) -> list[Auc]:
        """The areas to quote. For leave-one-out on few rows, they are means within folds."""
        averaged = self._refits_for_auc and curves_within_folds(
            self._assess, self.roc, self._rows, self._seed
        )
        return [curve.quoted for curve in averaged or self.roc]

    @cached_property
    def notices(self) -> list[Message]:
        count = (
            sum(np.count_nonzero(each.unfitted) for each in self._by_row.repeats)
            if isinstance(self._by_row, StoredScores)
            else self.metrics.unfitted
        )
        unfitted = [notice("unfitted_rows", rows=f"{count / self.repeats:g}")] if count else []
        return [*self._found, *unfitted]

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess(self._division, self._validator)

    def _assess(self, scheme: Scheme, validator: Validator | None = None) -> Assessment:
        subject, rows = self._subject, self._rows
        tallier = Tallier(np.ones(len(self.classes)), self._seed)
        if not rows.batches.resident:
            tallier = Tallier.sampling(rows.sizes, scheme.repeats, self._seed)
        tallier = tallier.of(rows, scheme.grouped)
        tally = partial(tally_rows, rows=rows, repeats=scheme.repeats, tallier=tallier)
        tallies = tally(validator) if validator else subject.validate(scheme, tally)
        if scheme.disjoint:
            tallies = [reduce(Tally.merge, tallies)]
        return Assessment.of(subject, tallies, tallier)

    def _collect(self, pick: Callable[[Scored], Floats], like: Floats) -> Floats:
        validator = self._by_row
        if isinstance(validator, StoredScores):
            arrays = [pick(scored) for scored in validator.repeats]
            found = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
            return found if self._device is None else self._device.put(found)
        repeats = [
            self._rows.batches.map(lambda batch, at=at: pick(validator.scored(batch, at)))
            for at in range(self.repeats)
        ]
        return np.concatenate([lazy_array(parts, like) for parts in repeats])


def _settled(rows: Rows, validator: Validator) -> Validator:
    """One pass now finds any row that the closed form must refit, before results are lazy."""
    if validator.may_refit:
        rows.batches.map(lambda batch: len(validator.scored(batch, 0))).collect()
    return validator
