"""A second accuracy, for rows that are alike in groups which the headline does not hold out.

The headline is the accuracy for a new row from the same sites, or from the same stretch of a
series. The second figure holds out whole sites, or consecutive blocks of rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.analysis.fitting import Fit
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.kernels.summing import class_residuals
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import ranks_in_class
from discrim.core.weights import with_normalized_weights
from discrim.data.dataset import Dataset
from discrim.data.grouping import Sites, all_groups, key_name, with_groups
from discrim.inference.intraclass import Residuals, tested_columns
from discrim.request.options import Request
from discrim.validation.assessment import assess
from discrim.validation.metrics import Metrics
from discrim.validation.schemes import Plan

# A second figure is clearly lower if it is below the headline's interval, and by at least so much.
# In a large table the interval alone would let through a difference that matters to nobody.
_LEAST_DROP = 0.03
# Each kind of site takes a validation, so only so many are tried.
_MOST_SITE_KEYS = 4
# A table with over so many times its sample's rows is validated again only if the sample shows a
# drop. That takes two validations of the sample, which would not repay in a smaller table.
_LEAST_ROWS_PER_SAMPLED_ROW = 5

# Each class's rows are cut into so many blocks. With more, more rows lie beside a training row.
_N_BLOCKS = 5
# Only so many of the first rows are examined for likeness to their neighbours, to bound the time.
_MOST_EXAMINED_ROWS = 1000
# Neighbours that share this much of their variance are reported whatever the second figure, since
# the intervals and tests, which count the rows as independent, are then too sure as well.
_STRONG_CORRELATION = 0.5
# A column is sorted if this share of its moves go one way. The rest let it start again.
_SORTED_SHARE = 0.9


@dataclass(frozen=True)
class NewGroups:
    """The accuracy for a new site or block, and the notice that gives it. Most tables have none."""

    accuracy: float | None = None
    notices: Sequence[Message] = ()


def for_new_groups(
    request: Request, dataset: Dataset, fit: Fit, headline: Metrics | None
) -> NewGroups:
    """Return the second figure, if one should stand beside the held-out metrics, `headline`."""
    if headline is None or request.independent_rows or request.validation == "given":
        return NewGroups()
    by_site = []
    for sites in dataset.grouping.sites[:_MOST_SITE_KEYS]:
        metrics = _for_new_site(dataset, fit, sites, request.seed)
        if metrics is not None and _is_clearly_lower(metrics, headline):
            key = key_name(dataset.scan, sites.key)
            code = "new_stem" if sites.key.parts_cut else "new_site"
            message = notice(code, key=key, column=sites.key.column, **_figures(metrics))
            by_site.append((metrics.accuracy, message))
    if by_site:
        accuracy, message = min(by_site, key=lambda found: found[0])
        return NewGroups(accuracy, [message])
    return _for_new_block(request, fit, headline)


def _is_clearly_lower(metrics: Metrics, headline: Metrics) -> bool:
    low, _ = headline.accuracy_interval
    return metrics.accuracy < min(low, headline.accuracy - _LEAST_DROP)


def _figures(metrics: Metrics) -> dict[str, float]:
    low, high = metrics.accuracy_interval
    return {"accuracy": metrics.accuracy, "low": low, "high": high}


def _validated(fit: Fit, rows: Rows, grouped: bool, seed: int) -> Metrics | None:
    """Return the model's k-fold metrics on these rows, or None if a fold cannot be fitted."""
    if not rows.sampling:
        rows = with_normalized_weights(rows)
    try:
        scheme = Plan(seed=seed).scheme(rows, closed_form=False, grouped=grouped)
        return assess(replace(fit.validatable, rows=rows, holdout=None), scheme, seed).metrics
    except DiscrimError:
        return None


def _for_new_site(dataset: Dataset, fit: Fit, sites: Sites, seed: int) -> Metrics | None:
    """Return the metrics with whole sites held out, or None if they are not worth finding."""
    rows = dataset.rows
    if len(sites.sample) == rows.count:
        return _validated(fit, rows.with_batch(sites.sample), True, seed)
    if rows.count > _LEAST_ROWS_PER_SAMPLED_ROW * len(sites.sample):
        sample = rows.with_batch(replace(sites.sample, index=None))
        by_row = _validated(fit, sample, False, seed)
        by_site = _validated(fit, sample, True, seed)
        if by_row and by_site and by_row.accuracy - by_site.accuracy < _LEAST_DROP / 2:
            return None
    cases = with_groups(dataset.cases, all_groups(dataset.scan, dataset.cases, sites.key))
    return _validated(fit, replace(rows, batches=cases.map(lambda piece: piece.batch)), True, seed)


# Rows that resemble their neighbours


def _for_new_block(request: Request, fit: Fit, headline: Metrics) -> NewGroups:
    """Return the accuracy on consecutive blocks, if rows resemble their neighbours."""
    observations = fit.observations
    if observations.grouped or observations.pairs is not None:
        return NewGroups()
    rows = observations.rows
    first_batch = next(iter(rows.batches))
    X = tested_columns(first_batch.X[:_MOST_EXAMINED_ROWS])
    codes = first_batch.codes[:_MOST_EXAMINED_ROWS]
    if request.versus_rest is not None:  # The rest may be sorted by the classes that it merges.
        X = X[codes == 0]
        codes = codes[codes == 0]
    correlation = neighbour_correlation(X, codes)
    if correlation is None:
        return NewGroups()

    sizes = rows.sizes  # A cluster is sent `in_blocks`, and should not be sent `rows`.

    def in_blocks(batch: Batch) -> Batch:
        ranks = ranks_in_class(batch, len(sizes))
        return replace(batch, groups=ranks * _N_BLOCKS // sizes[batch.codes])

    blocked = replace(rows, batches=rows.batches.map(in_blocks).remembered())
    metrics = _validated(fit, blocked, True, request.seed)
    if metrics is None:
        return NewGroups()
    if correlation < _STRONG_CORRELATION and not _is_clearly_lower(metrics, headline):
        return NewGroups()
    message = notice("drift", correlation=correlation, blocks=_N_BLOCKS, **_figures(metrics))
    return NewGroups(metrics.accuracy, [message])


def neighbour_correlation(X: Floats, codes: Ints) -> float | None:
    """Return the correlation of successive rows of a class, or None if chance explains it.

    Sorting makes neighbours alike too, and does no harm. So the columns that set the order of the
    rows are left out, and whatever depends on them is allowed for.
    """
    by_class = np.argsort(codes, kind="stable")
    X = X[by_class]
    codes = codes[by_class]
    same_class = codes[1:] == codes[:-1]
    if not same_class.any():
        return None
    sets_order = _ordering_columns(X, codes, same_class)
    if sets_order.all():
        return None
    residuals = Residuals.of(X[:, ~sets_order], codes, trends=X[:, sets_order])
    ranks = np.arange(len(codes)) - np.searchsorted(codes, codes)
    pairs = (ranks % 2 == 0).cumsum() - 1
    return residuals.correlation(pairs) if residuals.are_alike(pairs) else None


def _ordering_columns(X: Floats, codes: Ints, same_class: Mask) -> Mask:
    """Return which columns are sorted, or are factors whose levels come in runs, (n_features,).

    The rows are in order of class, and `same_class` marks each that has the class of the next.
    """
    steps = np.diff(X, axis=0)[same_class]
    rises = (steps > 0).sum(axis=0)
    falls = (steps < 0).sum(axis=0)
    moves = rises + falls
    ordering = (moves > 0) & (np.maximum(rises, falls) >= _SORTED_SHARE * moves)

    # A column may seldom move only because it has one common value. Then its steps are still those
    # of independent rows, whose mean square is twice the variance; runs make it far less.
    seldom_moves = np.flatnonzero((steps == 0).mean(axis=0) > 1 / 2)
    if len(seldom_moves):
        values = np.nan_to_num(X[:, seldom_moves])
        variances = np.square(class_residuals(values, codes)).mean(axis=0)
        squared_steps = np.square(np.diff(values, axis=0)[same_class]).mean(axis=0)
        ordering[seldom_moves] |= squared_steps < variances
    return np.asarray(ordering)
