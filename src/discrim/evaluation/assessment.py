"""Metrics and ROC of a validated rule, and the checks that need further validation runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Batch, Rows
from discrim.evaluation.metrics import Metrics, metrics_of
from discrim.evaluation.roc import Auc, Roc, RocSample
from discrim.evaluation.schemes import Plan, Scheme
from discrim.evaluation.scored import Validator
from discrim.evaluation.tally import Tallier, Tally, merge_all
from discrim.evaluation.validation import ModelSubject, Subject
from discrim.messages import DiscrimError
from discrim.model.recipe import Recipe
from discrim.runtime.progress import tracked

# With every class this large, the bias of pooled leave-one-out scores is too small to see.
_SMALL_CLASS = 500
_MOST_SCORES = 5_000_000


@dataclass(frozen=True)
class Assessment:
    tallies: Sequence[Tally]  # One for each repeat.
    tallier: Tallier
    probabilistic: bool
    grouped: bool = False
    priors: Floats | None = None
    costs: Floats | None = None

    @staticmethod
    def of(
        subject: Subject, tallies: Sequence[Tally], tallier: Tallier, grouped: bool
    ) -> "Assessment":
        return Assessment(
            tallies, tallier, subject.probabilistic, grouped, subject.priors, subject.costs
        )

    @cached_property
    def metrics(self) -> Metrics:
        return metrics_of(self.tallies, self.tallier, self.grouped, self.priors, self.costs)

    @cached_property
    def roc(self) -> list[Roc]:
        return self.roc_sample().curves(self.priors, self.costs)

    def roc_sample(self) -> RocSample:
        return RocSample(self.tallies, self.tallier, self.probabilistic, self.grouped)


def tally_rows(validator: Validator, rows: Rows, repeats: int, tallier: Tallier) -> list[Tally]:
    def of_batch(batch: Batch) -> list[Tally]:
        return [tallier(validator.scored(batch, repeat)) for repeat in range(repeats)]

    return rows.batches.map(of_batch).reduce(merge_all)


def assess(subject: Subject, scheme: Scheme, seed: int) -> Assessment:
    tallier = Tallier.sampling(subject.rows.sizes, scheme.repeats, seed)
    tallies = subject.validate(
        scheme, lambda each: tally_rows(each, subject.rows, scheme.repeats, tallier)
    )
    return Assessment.of(subject, tallies, tallier, scheme.grouped)


def pooling_biases_areas(rows: Rows) -> bool:
    return bool(rows.sizes.min() < _SMALL_CLASS and rows.count * len(rows.sizes) <= _MOST_SCORES)


def areas_within_folds(
    assess_by: Callable[[Scheme], Assessment], rows: Rows, seed: int
) -> list[Auc] | None:
    """AUCs to quote with leave-one-out, or None where its pooled scores will do or must.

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
        return assess_by(scheme).roc_sample().areas_within_folds()
    except DiscrimError:
        return None


def permutation_p_value(
    recipe: Recipe,
    rows: Rows,
    scheme_for: Callable[[Rows], Scheme],
    accuracy: float,
    permutations: int,
    seed: int,
) -> float:
    """The chance of so high a held-out accuracy if the classes had nothing to do with the rows."""
    batch, rng, as_good = rows.gather(), np.random.default_rng(seed), 0
    for _ in tracked(range(permutations), permutations):
        shuffled = rows.holding(replace(batch, codes=_shuffled(batch, rng)))
        try:
            scheme = scheme_for(shuffled)
            found = assess(ModelSubject.fit(recipe, shuffled, scheme.as_holdout), scheme, seed)
        except DiscrimError:  # Counting a shuffle that cannot be fitted errs on the safe side.
            as_good += 1
            continue
        confusion = sum(tally.confusion for tally in found.tallies)
        as_good += bool(np.trace(confusion) / np.sum(confusion) >= accuracy - 1e-12)
    return (as_good + 1) / (permutations + 1)


def _shuffled(batch: Batch, rng: np.random.Generator) -> Ints:
    """Whole groups swap classes if each has one class; otherwise rows swap within their group."""
    if batch.groups is None:
        return rng.permutation(batch.codes)
    _, firsts, groups = np.unique(batch.groups, return_index=True, return_inverse=True)
    if (batch.codes[firsts][groups] == batch.codes).all():
        return np.asarray(rng.permutation(batch.codes[firsts])[groups])
    codes = np.empty_like(batch.codes)
    codes[np.argsort(groups, kind="stable")] = batch.codes[
        np.lexsort((rng.random(len(groups)), groups))
    ]
    return codes
