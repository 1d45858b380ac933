"""Metrics and ROC of a validated rule, and the checks that need further validation runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.rows import Batch, Rows
from discrim.validation.metrics import Metrics, metrics_of
from discrim.validation.roc import Roc, RocSample
from discrim.validation.schemes import Plan, Scheme
from discrim.validation.scored import Validator
from discrim.validation.tally import Tallier, Tally, merge_all
from discrim.validation.validatable import Validatable

# With every class this large, the bias of pooled leave-one-out scores is too small to see.
_SMALL_CLASS = 500
_MOST_SCORES = 5_000_000


@dataclass(frozen=True)
class Assessment:
    tallies: Sequence[Tally]  # One for each repeat.
    tallier: Tallier
    probabilistic: bool
    priors: Floats | None = None
    costs: Floats | None = None

    @staticmethod
    def of(subject: Validatable, tallies: Sequence[Tally], tallier: Tallier) -> "Assessment":
        return Assessment(tallies, tallier, subject.probabilistic, subject.priors, subject.costs)

    @cached_property
    def metrics(self) -> Metrics:
        return metrics_of(self.tallies, self.tallier, self.priors, self.costs)

    @cached_property
    def roc(self) -> list[Roc]:
        return self.roc_sample.curves(self.priors, self.costs)

    @cached_property
    def roc_sample(self) -> RocSample:
        return RocSample(self.tallies, self.tallier, self.probabilistic)


def tally_rows(validator: Validator, rows: Rows, repeats: int, tallier: Tallier) -> list[Tally]:
    def of_batch(batch: Batch) -> list[Tally]:
        return [tallier(validator.scored(batch, repeat)) for repeat in range(repeats)]

    return rows.batches.map(of_batch).reduce(merge_all)


def assess(subject: Validatable, scheme: Scheme, seed: int) -> Assessment:
    tallier = Tallier.sampling(subject.rows.sizes, scheme.repeats, seed).of(
        subject.rows, scheme.grouped
    )
    tallies = subject.validate(
        scheme, lambda each: tally_rows(each, subject.rows, scheme.repeats, tallier)
    )
    return Assessment.of(subject, tallies, tallier)


def pooling_biases_areas(rows: Rows) -> bool:
    return bool(rows.sizes.min() < _SMALL_CLASS and rows.count * len(rows.sizes) <= _MOST_SCORES)


def curves_within_folds(
    assess_by: Callable[[Scheme], Assessment], pooled: Sequence[Roc], rows: Rows, seed: int
) -> list[Roc] | None:
    """Curves to quote with leave-one-out, or None where its pooled scores will do or must.

    Pooled scores come from n different rules, each tilted against the row it scores, which biases
    the AUC down. Within a stratified fold, one rule scores all the rows.
    """
    smallest = int(rows.sizes[rows.sizes > 1].min(initial=rows.count))
    if not pooling_biases_areas(rows):
        return None
    try:
        # A small fold compares few pairs, so a small sample is divided several times.
        repeats = int(np.clip(2000 // rows.count, 1, 5))
        scheme = Plan("kfold", int(np.clip(smallest, 5, 10)), repeats, seed=seed).scheme(
            rows, False, False
        )
        return assess_by(scheme).roc_sample.within_folds(pooled)
    except DiscrimError:
        return None
