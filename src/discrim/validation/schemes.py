"""Ways to divide rows into folds. Each depends on the seed and the rows' order, not on batching."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, summed_by_key
from discrim.core.folds import TRAIN, UNUSED
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import shuffled_ranks

_MOST_WEIGHED_GROUPS = 5000
_KINDS = ("loo", "kfold", "holdout")


@dataclass(frozen=True)
class Scheme:
    kind: str  # "loo", "kfold", "holdout", "given" or "splitter"
    folds: int
    repeats: int
    assign: Callable[[Batch, int], Ints]  # (batch, repeat) → each row's fold
    grouped: bool = False
    disjoint: bool = False  # No row is in two repeats, so they add up and are not averaged.

    @property
    def as_holdout(self) -> "Scheme | None":
        """Itself, if it has one training part, to which the model is then fitted for good."""
        return self if self.kind in ("holdout", "given") and self.repeats == 1 else None

    @property
    def single_rows(self) -> bool:
        return self.kind == "loo" and not self.grouped


@dataclass(frozen=True)
class Plan:
    """A person's choice of validation. None stands for a default."""

    kind: str | None = None
    folds: int | None = None
    repeats: int = 1
    train_share: float = 0.7
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in (None, "given", *_KINDS):
            raise DiscrimError(
                "bad_choice", option="validate", value=self.kind, choices=list(_KINDS)
            )
        if not 0 < self.train_share < 1 or (self.folds is not None and self.folds < 2):
            raise DiscrimError("bad_division")
        if self.kind == "loo" and self.repeats > 1:
            raise DiscrimError("option_needs", option="repeats", other="validate", value="kfold")

    def scheme(self, rows: Rows, closed_form: bool, grouped: bool) -> Scheme:
        """By default, leave-one-out where it has a closed form, and otherwise ten folds."""
        if self.kind == "given":
            return _given(rows, grouped)
        sizes = _GroupSizes.of(rows) if grouped else None
        if sizes is not None and len(sizes) < 2:
            raise DiscrimError("one_group")
        simple = closed_form and not grouped and self.repeats == 1 and self.folds is None
        if self.kind == "loo" or (self.kind is None and simple):
            return _leave_one_out(rows, sizes)
        if sizes is None and rows.weighted and rows.batches.resident and rows.batches.count == 1:
            batch = rows.concatenate()
            if not batch.frequencies.all():
                return self._with_weightless(rows, batch)
        if self.kind == "holdout":
            return _holdout(rows, self.train_share, self.repeats, self.seed, sizes)
        folds = self.folds or min(10, rows.count if sizes is None else len(sizes))
        return _k_fold(rows, folds, self.repeats, self.seed, sizes)

    def _with_weightless(self, rows: Rows, batch: Batch) -> Scheme:
        """Rows of weight 0 are dealt as a class apart, so that they move no other row."""
        codes = np.where(batch.frequencies > 0, batch.codes.astype(np.intp), len(rows.sizes))
        strata = Batch(batch.X, codes)
        schema = replace(rows.schema, classes=[*rows.schema.classes, ""])
        scheme = self.scheme(Rows.of(strata, schema), False, False)
        plans = [scheme.assign(strata, repeat) for repeat in range(scheme.repeats)]
        return replace(scheme, assign=partial(_by_position, plans))


def _given(rows: Rows, grouped: bool) -> Scheme:
    if grouped:
        sides = rows.batches.map(lambda batch: np.unique(2 * np.asarray(batch.groups) + batch.test))
        if shared := int((np.diff(sides.reduce(np.union1d) // 2) == 0).sum()):
            raise DiscrimError("group_on_both_sides", count=shared)
    return Scheme("given", 1, 1, _as_marked, grouped)


@dataclass(frozen=True)
class _GroupSizes:
    """The rows of each class in each group, for those pairs that have any."""

    groups: Ints  # In order.
    classes: Ints
    counts: Floats

    @staticmethod
    def of(rows: Rows) -> "_GroupSizes":
        classes = len(rows.sizes)
        cells = rows.batches.map(
            lambda batch: summed_by_key(
                np.asarray(batch.groups, np.int64) * classes + batch.codes, np.ones((1, len(batch)))
            )
        ).reduce(lambda a, b: summed_by_key(np.concatenate([a[0], b[0]]), np.hstack([a[1], b[1]])))
        return _GroupSizes(*np.divmod(cells[0], classes), cells[1][0])

    def __len__(self) -> int:
        return int(self.groups[-1]) + 1


def _leave_one_out(rows: Rows, group_sizes: _GroupSizes | None = None) -> Scheme:
    """With groups, one group is left out at a time."""
    if group_sizes is None:
        return Scheme("loo", rows.count, 1, _each_alone)
    return _by_group("loo", len(group_sizes), [np.arange(len(group_sizes))])


def _k_fold(
    rows: Rows, folds: int, repeats: int, seed: int, group_sizes: _GroupSizes | None = None
) -> Scheme:
    if folds > (units := rows.count if group_sizes is None else len(group_sizes)):
        raise DiscrimError("too_many_folds", option="folds", folds=folds, most=units)
    if group_sizes is not None:
        shares = np.full(folds, 1 / folds)
        return _by_group(
            "kfold", folds, [_deal(group_sizes, shares, (seed, at)) for at in range(repeats)]
        )
    return Scheme("kfold", folds, repeats, partial(_dealt, rows.sizes, folds, seed))


def _dealt(sizes: Ints, folds: int, seed: int, batch: Batch, repeat: int) -> Ints:
    # Each class is dealt on from where the last stopped, so the folds' sizes are even too.
    firsts = sizes.cumsum() - sizes
    return np.asarray((shuffled_ranks(batch, sizes, (seed, repeat)) + firsts[batch.codes]) % folds)


def _holdout(
    rows: Rows, share: float, repeats: int, seed: int, group_sizes: _GroupSizes | None = None
) -> Scheme:
    """Trains on `share` of each class, and on at least one of its rows."""
    if group_sizes is not None:
        shares = np.array([share, 1 - share])
        return _by_group(
            "holdout", 1, [_deal(group_sizes, shares, (seed, at)) + TRAIN for at in range(repeats)]
        )
    return Scheme("holdout", 1, repeats, partial(_held_back, rows.sizes, share, seed))


def _held_back(sizes: Ints, share: float, seed: int, batch: Batch, repeat: int) -> Ints:
    training = np.minimum(np.floor(share * sizes + 0.5), sizes - 1).clip(1)
    return np.where(shuffled_ranks(batch, sizes, (seed, repeat)) < training[batch.codes], TRAIN, 0)


def _by_position(plans: Sequence[Ints] | Ints, batch: Batch, repeat: int) -> Ints:
    return np.asarray(plans[repeat][batch.positions])


def _by_group_code(plans: Sequence[Ints], batch: Batch, repeat: int) -> Ints:
    return np.asarray(plans[repeat][batch.groups])


def _as_marked(batch: Batch, repeat: int) -> Ints:
    return np.where(np.asarray(batch.test), 0, TRAIN)


def _each_alone(batch: Batch, repeat: int) -> Ints:
    return batch.positions


def from_splits(splits: Iterable[tuple[Ints, Ints]], count: int, grouped: bool) -> Scheme:
    """A splitter's (train, test) pairs. Runs of them that partition the rows share a repeat."""
    pairs = [(np.asarray(train), np.asarray(test)) for train, test in splits]
    tested = np.cumsum([len(test) for _, test in pairs])
    folds = int(np.searchsorted(tested, count)) + 1
    if len(pairs) % folds == 0 and all(len(train) + len(test) == count for train, test in pairs):
        plans = np.full((len(pairs) // folds, count), UNUSED)
        for at, (_, test) in enumerate(pairs):
            plans[at // folds, test] = at % folds
        if (plans >= 0).all() and tested[-1] == plans.size:
            return Scheme("splitter", folds, len(plans), partial(_by_position, plans), grouped)
    singles = np.full((len(pairs), count), UNUSED, np.int8)
    for plan, (train, test) in zip(singles, pairs, strict=True):
        plan[train], plan[test] = TRAIN, 0
    disjoint = bool((singles == 0).sum(axis=0).max() <= 1)
    return Scheme(
        "splitter",
        1,
        len(singles),
        partial(_by_position, singles),
        grouped,
        disjoint,
    )


def _by_group(kind: str, folds: int, plans: list[Ints]) -> Scheme:
    return Scheme(kind, folds, len(plans), partial(_by_group_code, plans), True)


def _deal(sizes: _GroupSizes, shares: Floats, seed: tuple[int, int]) -> Ints:
    """Give each group, in random order, to the fold that most lacks the group's classes."""
    order = np.random.default_rng(seed).permutation(len(sizes))
    totals, plan = np.bincount(sizes.groups, sizes.counts), np.empty(len(sizes), np.intp)
    if len(sizes) > _MOST_WEIGHED_GROUPS:
        # So many even out by themselves: class by class, they are dealt round by the golden ratio.
        main = np.zeros(len(sizes), np.intp)
        main[sizes.groups] = sizes.classes
        order = order[np.argsort(main[order], kind="stable")]
        plan[order] = np.searchsorted(
            shares.cumsum()[:-1], np.arange(len(order)) * 0.6180339887 % 1
        )
        return plan
    # Groups far larger than the usual go first, while there is room to make up for them.
    order = order[np.argsort(totals[order] <= 2 * np.median(totals), kind="stable")]
    parts = sizes.counts / np.bincount(sizes.classes, sizes.counts)[sizes.classes]
    firsts = np.searchsorted(sizes.groups, np.arange(len(sizes) + 1))
    filled, overall = np.zeros((len(shares), sizes.classes.max() + 1)), np.zeros(len(shares))
    for group in order:
        own = slice(firsts[group], firsts[group + 1])
        fullness = (filled[:, sizes.classes[own]] @ parts[own] + 1e-9 * overall) / shares
        plan[group] = fold = fullness.argmin()
        filled[fold, sizes.classes[own]] += parts[own]
        overall[fold] += parts[own].sum()
    return plan
