"""The chance of so good a held-out result if the classes had nothing to do with the rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked
from discrim.core.arrays import Ints
from discrim.core.rows import Batch, Rows
from discrim.validation.assessment import assess
from discrim.validation.metrics import Metrics
from discrim.validation.pls_shuffles import FoldsInStep, ShuffledFit, recipe_to_plot, refitted_point
from discrim.validation.schemes import Scheme
from discrim.validation.validatable import MOST_REFITS, ValidatableModel

# Gains that differ by no more than this are a tie, broken only by rounding.
_TIED_GAINS = 1e-12


@dataclass(frozen=True)
class PermutationTest:
    """How shuffles of the classes compare with the real ones."""

    p_value: float  # (1 + shuffles whose held-out result is as good) / (1 + permutations).
    points: Sequence[ShuffledFit]  # For a model with PLS components, each shuffle's R²Y and Q².


def check_permutations(validatable: ValidatableModel, scheme: Scheme, permutations: int) -> None:
    """Refuse a test that would take too many fits, counting those of the real validation."""
    fits = validatable.count_fits(scheme) * (permutations + 1)
    if fits > MOST_REFITS:
        raise DiscrimError(
            "too_many_permutations", option="permutations", fits=fits, most=MOST_REFITS
        )


def permute(
    validatable: ValidatableModel,
    real_scheme: Scheme,
    scheme_for: Callable[[Rows], Scheme],
    observed: Metrics,
    permutations: int,
    seed: int,
) -> PermutationTest:
    """Return the test. Each shuffle of the classes is fitted and validated from the start.

    Parameters
    ----------
    validatable : ValidatableModel
        The model and its rows, which must lie in memory.
    real_scheme : Scheme
        How the real classes were validated.
    scheme_for : callable
        Gives the scheme for shuffled rows. Stratified folds must be dealt anew for each shuffle.
    observed : Metrics
        The held-out metrics with the real classes.
    permutations : int
        The number of shuffles.
    seed : int
        The seed of the shuffles.
    """
    rows = validatable.rows
    batch = rows.concatenate()
    rng = np.random.default_rng(seed)
    in_step = FoldsInStep.of(validatable, real_scheme)
    plotted = recipe_to_plot(validatable.model)
    points = []
    as_good = 0
    for _ in tracked(range(permutations), permutations):
        shuffled = rows.with_batch(_with_shuffled_classes(batch, rng))
        try:
            scheme = scheme_for(shuffled)
            if in_step:
                predicted, point = in_step.validate(shuffled.concatenate(), scheme)
                points.append(point)
                gain = _gain_of_predictions(validatable, shuffled.concatenate().codes, predicted)
            else:
                if plotted:
                    with suppress(DiscrimError):  # A selection may keep too few columns for it.
                        points.append(refitted_point(plotted, batch, shuffled, scheme))
                recipe = validatable.model.recipe
                refitted = ValidatableModel.fit(recipe, shuffled, scheme.as_holdout)
                gain = _gain(assess(refitted, scheme, seed).metrics)
        except DiscrimError:  # Counting a shuffle that cannot be fitted errs on the safe side.
            as_good += 1
            continue
        is_worse = gain < _gain(observed) - _TIED_GAINS
        if not is_worse:  # A gain of NaN counts too, for the same reason.
            as_good += 1
    return PermutationTest((as_good + 1) / (permutations + 1), points)


def _gain(metrics: Metrics) -> float:
    """Return the expected cost that the rule saves over the best constant answer.

    The cost alone would not do: that of the constant answer changes when groups of unequal size
    swap classes.
    """
    return float(metrics.constant_costs.min() - metrics.expected_cost)


def _gain_of_predictions(validatable: ValidatableModel, codes: Ints, predicted: Ints) -> float:
    """Return `_gain` for unweighted rows, without the cost of all the other metrics.

    `codes` has shape (n_samples,), and `predicted` (n_repeats, n_samples).
    """
    n_classes = len(validatable.class_totals)
    costs = 1 - np.eye(n_classes) if validatable.costs is None else validatable.costs
    sizes = np.bincount(codes, minlength=n_classes)
    class_weights = sizes if validatable.priors is None else validatable.priors * (sizes > 0)
    shares = class_weights / class_weights.sum()
    expected_cost = costs[codes, predicted].mean(axis=0) @ (shares[codes] / sizes[codes])
    return float((shares @ costs).min() - expected_cost)


def _with_shuffled_classes(batch: Batch, rng: np.random.Generator) -> Batch:
    """Return the batch with its classes shuffled.

    Whole groups swap classes if each has one class; otherwise rows swap within their group.
    Nothing crosses between training and test rows, and a weight goes with its class: either would
    change how common the classes are, which is not what is being tested.
    """
    is_test = np.zeros(len(batch), np.intp) if batch.test is None else batch.test.astype(np.intp)
    if batch.groups is None:
        return _swap_between_rows(batch, is_test, rng)
    _, first_rows, groups = np.unique(batch.groups, return_index=True, return_inverse=True)
    one_class_per_group = (batch.codes[first_rows][groups] == batch.codes).all()
    if not one_class_per_group:
        return _swap_between_rows(batch, groups, rng)

    donor_groups = _permutation_within(is_test[first_rows], rng)[groups]
    # A row keeps its weight relative to its group's mean, and takes on the donor group's mean.
    mean_weights = np.bincount(groups, batch.frequencies) / np.bincount(groups)
    weights = batch.frequencies * mean_weights[donor_groups] / mean_weights[groups].clip(1e-300)
    return replace(batch, codes=batch.codes[first_rows[donor_groups]], weights=weights)


def _swap_between_rows(batch: Batch, blocks: Ints, rng: np.random.Generator) -> Batch:
    """Return the batch with each row given the class and weight of a random row of its block."""
    donors = _permutation_within(blocks, rng)
    return replace(batch, codes=batch.codes[donors], weights=batch.frequencies[donors])


def _permutation_within(blocks: Ints, rng: np.random.Generator) -> Ints:
    """Return a random permutation `order` for which `blocks[order]` equals `blocks`."""
    by_block = np.argsort(blocks, kind="stable")
    shuffled_by_block = np.lexsort((rng.random(len(blocks)), blocks))
    order = np.empty(len(blocks), np.intp)
    order[by_block] = shuffled_by_block
    return order
