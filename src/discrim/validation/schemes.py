"""Ways to divide rows into folds.

A `Plan` is what a person asked for, and a `Scheme` is that plan applied to particular rows. A
scheme gives each row a fold from 0, or `TRAIN` or `UNUSED` (see `core.folds`). The folds depend on
the seed and on the order of the rows, and never on how the rows are batched.

Schemes are pickled with results and sent to a cluster's workers, so their `assign` is always a
module-level function or a `partial` of one.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, summed_by_key
from discrim.core.folds import TRAIN, UNUSED
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import shuffled_ranks

# One repeat of a scheme: it gives the fold of each of a batch's rows, shape (n_samples,).
Division = Callable[[Batch], Ints]

DEFAULT_FOLDS = 10  # The customary number.
_NAMED_KINDS = ("loo", "kfold", "holdout")
# Up to so many groups are placed one by one, in a Python loop. More even out by themselves, so the
# loop is judged not worth its time.
_MOST_BALANCED_GROUPS = 5000
# A group with over so many times the median group's rows is placed before the rest. A judgement.
_LARGE_GROUP = 2
# The weight of a fold's overall size when a group is placed: small enough to break only ties.
_TIE_BREAK = 1e-9
# The fractional parts of this number's multiples spread evenly over [0, 1), in any run of them.
_GOLDEN_RATIO_FRACTION = 0.6180339887


@dataclass(frozen=True)
class Scheme:
    """A division of particular rows into folds, made one or more times.

    Attributes
    ----------
    kind : {"loo", "kfold", "holdout", "given", "splitter"}
        "given" has the test rows that the user marked, and "splitter" those of a scikit-learn
        splitter.
    folds : int
        The number of held-out parts in each repeat. A holdout has one.
    repeats : int
        The number of divisions.
    assign : callable
        `assign(batch, repeat)` returns the fold of each of the batch's rows, shape (n_samples,).
    grouped : bool
        Whether the rows come in groups, which are then the independent observations.
    disjoint : bool
        Whether no row is held out in two repeats. The repeats then add up, and are not averaged.
    """

    kind: str
    folds: int
    repeats: int
    assign: Callable[[Batch, int], Ints]
    grouped: bool = False
    disjoint: bool = False

    @property
    def as_holdout(self) -> "Scheme | None":
        """This scheme if it has one training part, to which the final model is fitted; or None."""
        if self.kind in ("holdout", "given") and self.repeats == 1:
            return self
        return None

    @property
    def leaves_out_single_rows(self) -> bool:
        """Whether it is leave-one-out of single rows, and not of groups."""
        return self.kind == "loo" and not self.grouped

    def division(self, repeat: int) -> Division:
        """Return one repeat's division of the rows, in the form that `over_folds` takes."""
        return partial(_folds_in_repeat, self, repeat)


def _folds_in_repeat(scheme: Scheme, repeat: int, batch: Batch) -> Ints:
    return scheme.assign(batch, repeat)


@dataclass(frozen=True)
class Plan:
    """A person's choice of validation, before it meets any rows.

    Attributes
    ----------
    kind : {"loo", "kfold", "holdout", "given"} or None
        None takes leave-one-out where it has a closed form, and otherwise k-fold.
    folds : int or None
        The k of k-fold. None takes ten, or the number of rows or groups if those are fewer.
    repeats : int
        The number of random divisions, for k-fold or a holdout.
    train_share : float
        The share of the rows that a holdout trains on.
    seed : int
        The seed of the random divisions.
    """

    kind: str | None = None
    folds: int | None = None
    repeats: int = 1
    train_share: float = 0.7
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in (None, "given", *_NAMED_KINDS):
            raise DiscrimError(
                "bad_choice", option="validate", value=self.kind, choices=list(_NAMED_KINDS)
            )
        too_few_folds = self.folds is not None and self.folds < 2
        if not 0 < self.train_share < 1 or too_few_folds:
            raise DiscrimError("bad_division", option="folds" if too_few_folds else "train_share")
        if self.kind == "loo" and self.repeats > 1:
            raise DiscrimError("option_needs", option="repeats", other="validate", value="kfold")

    def scheme(self, rows: Rows, closed_form: bool, grouped: bool) -> Scheme:
        """Return the scheme that this plan means for these rows.

        `closed_form` says that leave-one-out takes a single fit, which makes it the default.
        `grouped` says that the rows have groups, which stay whole.
        """
        if self.kind == "given":
            return _given_test_rows(rows, grouped)
        if self.kind == "holdout":
            self._check_train_share(rows)
        if grouped:
            return self._by_groups(rows)
        asks_for_nothing = self.kind is None and self.repeats == 1 and self.folds is None
        if self.kind == "loo" or (asks_for_nothing and closed_form):
            return Scheme(kind="loo", folds=rows.count, repeats=1, assign=_assign_each_alone)
        if rows.weighted and rows.batches.resident and rows.batches.count == 1:
            batch = rows.concatenate()
            if not batch.frequencies.all():
                return self._with_zero_weights_apart(rows, batch)
        return self._stratified(rows)

    def _check_train_share(self, rows: Rows) -> None:
        """Refuse a share that rounds to every row, or to none of a class that could be divided."""
        training_sizes = _rounded_shares(rows.sizes, self.train_share)
        if (training_sizes == rows.sizes).all():
            raise DiscrimError(
                "share_leaves_no_test",
                option="train_share",
                share=self.train_share,
                rows=rows.count,
            )
        untrained = np.flatnonzero((training_sizes == 0) & (rows.sizes > 1))
        if len(untrained):
            raise DiscrimError(
                "share_leaves_no_training",
                option="train_share",
                share=self.train_share,
                label=rows.schema.classes[untrained[0]],
                rows=int(rows.sizes[untrained[0]]),
            )

    def _count_folds(self, n_units: int) -> int:
        """Return the k of k-fold for so many rows or groups, or refuse one that is too great."""
        folds = self.folds or min(DEFAULT_FOLDS, n_units)
        if folds > n_units:
            raise DiscrimError("too_many_folds", option="folds", folds=folds, most=n_units)
        return folds

    def _stratified(self, rows: Rows) -> Scheme:
        """Return a holdout or k-fold scheme that divides each class in the same proportions."""
        if self.kind == "holdout":
            assign = partial(_assign_holdout, rows.sizes, self.train_share, self.seed)
            return Scheme(kind="holdout", folds=1, repeats=self.repeats, assign=assign)
        folds = self._count_folds(rows.count)
        assign = partial(_assign_k_fold, rows.sizes, folds, self.seed)
        return Scheme(kind="kfold", folds=folds, repeats=self.repeats, assign=assign)

    def _with_zero_weights_apart(self, rows: Rows, batch: Batch) -> Scheme:
        """Return a stratified scheme in which rows of weight 0 move no other row.

        They are dealt as a class of their own, after the real ones. `batch` has all the rows.
        """
        extra_class = len(rows.sizes)
        codes = np.where(batch.frequencies > 0, batch.codes.astype(np.intp), extra_class)
        strata = Batch(batch.X, codes)
        schema = replace(rows.schema, classes=[*rows.schema.classes, ""])
        scheme = self._stratified(Rows.of(strata, schema))
        row_folds = [scheme.assign(strata, repeat) for repeat in range(scheme.repeats)]
        return replace(scheme, assign=partial(_assign_by_position, row_folds))

    def _by_groups(self, rows: Rows) -> Scheme:
        """Return a scheme that keeps each group whole. Leave-one-out then leaves out a group."""
        sizes = _GroupSizes.of(rows)
        if sizes.n_groups < 2:
            raise DiscrimError("one_group")
        if self.kind == "loo":
            return _group_scheme("loo", sizes.n_groups, [np.arange(sizes.n_groups)])
        seeds = [(self.seed, repeat) for repeat in range(self.repeats)]
        if self.kind == "holdout":
            shares = np.array([self.train_share, 1 - self.train_share])
            parts = [_deal_groups(sizes, shares, seed) for seed in seeds]
            return _group_scheme("holdout", 1, [np.where(part == 0, TRAIN, 0) for part in parts])
        folds = self._count_folds(sizes.n_groups)
        shares = np.full(folds, 1 / folds)
        return _group_scheme("kfold", folds, [_deal_groups(sizes, shares, seed) for seed in seeds])


def _rounded_shares(class_sizes: Ints, share: float) -> Floats:
    """Return that share of each class in whole rows, with halves rounded up: (n_classes,)."""
    return np.floor(share * class_sizes + 0.5)


# Each `_assign_...` function is a `Scheme.assign`, once the arguments before `batch` are bound.


def _assign_each_alone(batch: Batch, repeat: int) -> Ints:
    return batch.positions


def _assign_k_fold(class_sizes: Ints, folds: int, seed: int, batch: Batch, repeat: int) -> Ints:
    """Deal each class's rows round the folds, in a random order."""
    ranks = shuffled_ranks(batch, class_sizes, (seed, repeat))
    # Each class is dealt on from where the last stopped, so the folds' sizes are even too.
    dealt_before = class_sizes.cumsum() - class_sizes
    return np.asarray((ranks + dealt_before[batch.codes]) % folds)


def _assign_holdout(
    class_sizes: Ints, train_share: float, seed: int, batch: Batch, repeat: int
) -> Ints:
    """Train on a share of each class: at least one row, and not all unless it has only one."""
    rounded = _rounded_shares(class_sizes, train_share)
    training_sizes = np.minimum(rounded, class_sizes - 1).clip(1)
    ranks = shuffled_ranks(batch, class_sizes, (seed, repeat))
    return np.where(ranks < training_sizes[batch.codes], TRAIN, 0)


def _assign_as_marked(batch: Batch, repeat: int) -> Ints:
    return np.where(np.asarray(batch.test), 0, TRAIN)


def _assign_all_to_test(batch: Batch, repeat: int) -> Ints:
    return np.zeros(len(batch), np.intp)


def _assign_by_position(row_folds: Sequence[Ints] | Ints, batch: Batch, repeat: int) -> Ints:
    """Look the folds up in `row_folds`, of shape (n_repeats, n_samples)."""
    return np.asarray(row_folds[repeat][batch.positions])


def _assign_by_group(group_folds: Sequence[Ints], batch: Batch, repeat: int) -> Ints:
    """Look the folds up in `group_folds`, of shape (n_repeats, n_groups)."""
    return np.asarray(group_folds[repeat][batch.groups])


def _given_test_rows(rows: Rows, grouped: bool) -> Scheme:
    """Return the scheme that holds out the marked rows. Refuse groups that lie on both sides."""
    if grouped:
        # A key for each pair of group and side that occurs. Sorted, a group's two are neighbours.
        keys = rows.batches.map(lambda batch: np.unique(2 * np.asarray(batch.groups) + batch.test))
        groups = keys.reduce(np.union1d) // 2
        on_both_sides = int((np.diff(groups) == 0).sum())
        if on_both_sides:
            raise DiscrimError("group_on_both_sides", count=on_both_sides)
    return Scheme(kind="given", folds=1, repeats=1, assign=_assign_as_marked, grouped=grouped)


def every_row_tested(grouped: bool) -> Scheme:
    """Return the scheme that holds out all the rows, for a model that was fitted to others."""
    return Scheme(kind="given", folds=1, repeats=1, assign=_assign_all_to_test, grouped=grouped)


def from_splits(splits: Iterable[tuple[Ints, Ints]], n_samples: int, grouped: bool) -> Scheme:
    """Return the scheme of a scikit-learn splitter's (train, test) pairs of row indices.

    If each run of pairs partitions the rows, as in repeated k-fold, each run is a repeat. Otherwise
    every pair is a repeat of its own, with one fold.
    """
    pairs = [(np.asarray(train), np.asarray(test)) for train, test in splits]
    if not pairs:
        raise DiscrimError("no_splits")
    return _as_partitions(pairs, n_samples, grouped) or _as_holdouts(pairs, n_samples, grouped)


def _as_partitions(
    pairs: Sequence[tuple[Ints, Ints]], n_samples: int, grouped: bool
) -> Scheme | None:
    """Return the pairs as repeats of k-fold, or None if that is not what they are."""
    tested_so_far = np.cumsum([len(test) for _, test in pairs])
    folds = int(np.searchsorted(tested_so_far, n_samples)) + 1
    uses_every_row = all(len(train) + len(test) == n_samples for train, test in pairs)
    if len(pairs) % folds or not uses_every_row:
        return None
    repeats = len(pairs) // folds
    row_folds = np.full((repeats, n_samples), UNUSED)
    for number, (_, test) in enumerate(pairs):
        repeat, fold = divmod(number, folds)
        row_folds[repeat, test] = fold
    each_tested_once = (row_folds >= 0).all() and tested_so_far[-1] == row_folds.size
    if not each_tested_once:
        return None
    assign = partial(_assign_by_position, row_folds)
    return Scheme(kind="splitter", folds=folds, repeats=repeats, assign=assign, grouped=grouped)


def _as_holdouts(pairs: Sequence[tuple[Ints, Ints]], n_samples: int, grouped: bool) -> Scheme:
    """Return a scheme with a repeat for each pair. Rows in neither part are unused in it."""
    row_folds = np.full((len(pairs), n_samples), UNUSED, np.int8)
    for repeat, (train, test) in enumerate(pairs):
        row_folds[repeat, train] = TRAIN
        row_folds[repeat, test] = 0
    times_tested = (row_folds == 0).sum(axis=0)
    return Scheme(
        kind="splitter",
        folds=1,
        repeats=len(pairs),
        assign=partial(_assign_by_position, row_folds),
        grouped=grouped,
        disjoint=bool(times_tested.max() <= 1),
    )


@dataclass(frozen=True)
class _GroupSizes:
    """A sparse table of rows by group and class. Each array has shape (n_cells,).

    Only cells that have rows are listed, sorted by group and then by class.
    """

    groups: Ints
    classes: Ints
    counts: Floats

    @staticmethod
    def of(rows: Rows) -> "_GroupSizes":
        """Return the table of these rows, counted in one pass."""
        n_classes = len(rows.sizes)

        def count(batch: Batch) -> tuple[Ints, Floats]:
            keys = np.asarray(batch.groups, np.int64) * n_classes + batch.codes
            return summed_by_key(keys, np.ones((1, len(batch))))

        def add(first: tuple[Ints, Floats], second: tuple[Ints, Floats]) -> tuple[Ints, Floats]:
            keys, counts = zip(first, second, strict=True)
            return summed_by_key(np.concatenate(keys), np.hstack(counts))

        keys, counts = rows.batches.map(count).reduce(add)
        groups, classes = np.divmod(keys, n_classes)
        return _GroupSizes(groups, classes, counts[0])

    @property
    def n_groups(self) -> int:
        return int(self.groups[-1]) + 1


def _group_scheme(kind: str, folds: int, group_folds: Sequence[Ints]) -> Scheme:
    """Return the scheme that has each group's fold in `group_folds`, (n_repeats, n_groups)."""
    assign = partial(_assign_by_group, group_folds)
    return Scheme(kind=kind, folds=folds, repeats=len(group_folds), assign=assign, grouped=True)


def _deal_groups(sizes: _GroupSizes, shares: Floats, seed: tuple[int, int]) -> Ints:
    """Return the part that each group goes to, shape (n_groups,).

    The parts get about these `shares` of every class, shape (n_parts,).
    """
    order = np.random.default_rng(seed).permutation(sizes.n_groups)
    if sizes.n_groups > _MOST_BALANCED_GROUPS:
        return _deal_in_turn(sizes, shares, order)
    return _deal_to_emptiest(sizes, shares, order)


def _deal_in_turn(sizes: _GroupSizes, shares: Floats, order: Ints) -> Ints:
    """Deal the groups round the parts class by class, without regard to their sizes."""
    group_classes = np.zeros(sizes.n_groups, np.intp)
    group_classes[sizes.groups] = sizes.classes  # A group of several classes goes by its last.
    order = order[np.argsort(group_classes[order], kind="stable")]
    evenly_spread = np.arange(len(order)) * _GOLDEN_RATIO_FRACTION % 1
    parts = np.empty(sizes.n_groups, np.intp)
    parts[order] = np.searchsorted(shares.cumsum()[:-1], evenly_spread)
    return parts


def _deal_to_emptiest(sizes: _GroupSizes, shares: Floats, order: Ints) -> Ints:
    """Give each group in turn to the part that most lacks the group's classes."""
    group_totals = np.bincount(sizes.groups, sizes.counts)
    # Groups far larger than the usual go first, while there is room to make up for them.
    is_usual = group_totals <= _LARGE_GROUP * np.median(group_totals)
    order = order[np.argsort(is_usual[order], kind="stable")]

    # Everything is measured as a fraction of its class, so that a rare class counts as much.
    fractions = sizes.counts / np.bincount(sizes.classes, sizes.counts)[sizes.classes]
    first_cells = np.searchsorted(sizes.groups, np.arange(sizes.n_groups + 1))
    held_by_class = np.zeros((len(shares), sizes.classes.max() + 1))  # (n_parts, n_classes)
    held_in_all = np.zeros(len(shares))
    parts = np.empty(sizes.n_groups, np.intp)
    for group in order:
        cells = slice(first_cells[group], first_cells[group + 1])
        classes = sizes.classes[cells]
        held_of_its_classes = held_by_class[:, classes] @ fractions[cells]
        fullness = (held_of_its_classes + _TIE_BREAK * held_in_all) / shares
        part = fullness.argmin()
        parts[group] = part
        held_by_class[part, classes] += fractions[cells]
        held_in_all[part] += fractions[cells].sum()
    return parts
