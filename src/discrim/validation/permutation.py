"""The chance of so good a held-out result if the classes had nothing to do with the rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked
from discrim.core.arrays import Ints
from discrim.core.rows import Batch, Rows
from discrim.validation.assessment import assess
from discrim.validation.metrics import Metrics
from discrim.validation.schemes import Scheme
from discrim.validation.validatable import MOST_REFITS, ValidatableModel


def check_permutations(subject: ValidatableModel, scheme: Scheme, permutations: int) -> None:
    if (fits := subject.fits(scheme) * (permutations + 1)) > MOST_REFITS:
        raise DiscrimError(
            "too_many_permutations", option="permutations", fits=fits, most=MOST_REFITS
        )


def permutation_p_value(
    subject: ValidatableModel,
    scheme_for: Callable[[Rows], Scheme],
    observed: Metrics,
    permutations: int,
    seed: int,
) -> float:
    rows, recipe = subject.rows, subject.model.recipe
    batch, rng, as_good = rows.concatenate(), np.random.default_rng(seed), 0
    for _ in tracked(range(permutations), permutations):
        shuffled = rows.with_batch(_shuffled(batch, rng))
        try:
            scheme = scheme_for(shuffled)
            found = assess(ValidatableModel.fit(recipe, shuffled, scheme.as_holdout), scheme, seed)
        except DiscrimError:  # Counting a shuffle that cannot be fitted errs on the safe side.
            as_good += 1
            continue
        as_good += not _gain(found.metrics) < _gain(observed) - 1e-12
    return (as_good + 1) / (permutations + 1)


def _gain(metrics: Metrics) -> float:
    """Over the best constant answer, which changes if groups of unequal size swap classes."""
    return float(metrics.constant_costs.min() - metrics.expected_cost)


def _shuffled(batch: Batch, rng: np.random.Generator) -> Batch:
    """Whole groups swap classes if each has one class; otherwise rows swap within their group.

    Nothing crosses between training and test rows, and a weight goes with its class: either would
    change how common the classes are, which is not what is being tested.
    """
    blocks = np.zeros(len(batch), np.intp) if batch.test is None else batch.test.astype(np.intp)
    if batch.groups is not None:
        _, firsts, groups = np.unique(batch.groups, return_index=True, return_inverse=True)
        if (batch.codes[firsts][groups] == batch.codes).all():
            donors = firsts[_within(blocks[firsts], rng)][groups]
            means = np.bincount(groups, batch.frequencies) / np.bincount(groups)
            weights = batch.frequencies * means[groups[donors]] / means[groups].clip(1e-300)
            return replace(batch, codes=batch.codes[donors], weights=weights)
        blocks = groups
    donors = _within(blocks, rng)
    return replace(batch, codes=batch.codes[donors], weights=batch.frequencies[donors])


def _within(blocks: Ints, rng: np.random.Generator) -> Ints:
    """A random order that keeps each place in its block."""
    order = np.empty(len(blocks), np.intp)
    order[np.argsort(blocks, kind="stable")] = np.lexsort((rng.random(len(blocks)), blocks))
    return order
