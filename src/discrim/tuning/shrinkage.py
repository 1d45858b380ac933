"""Choosing how far to shrink the pooled covariance toward its diagonal.

The option `shrinkage` is a number or one of these words:

- "auto" takes Ledoit and Wolf's amount.
- "held-out" takes the amount that classifies held-out rows best.
- "when-singular" does that only if the covariance would be singular, and otherwise shrinks nothing.
- "when-needed" does so also if the rows are few for the columns.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError, Message, notice, sample_count
from discrim.core.arrays import Floats, Ints, cached_rows, spans
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns, regularized_columns
from discrim.core.rows import Batch, Rows
from discrim.rules.covariance import PooledMetric, pooled_metric_on, require_spread
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.paths import leave_one_out_densities, linear_densities

# The words that leave the rule classical if there are rows enough.
ONLY_IF_NEEDED = ("when-needed", "when-singular")
# The amounts that are tried, most first. Smooth spectra need the very small ones.
AMOUNTS = (1.0, 0.8, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5)

# With under two rows a column, the classical rule mostly fits noise. A table with fewer columns
# than this is left classical even so, since it may be a textbook's, whose numbers are expected.
_LEAST_ROWS_PER_COLUMN = 2
_TEXTBOOK_COLUMNS = 20
# Ledoit and Wolf's amount is zero when all residuals lie on one line, which would leave wide data
# singular.
_LEAST_LEDOIT_WOLF = 1e-6
# With more rows and columns than this, a fold is costly, and one fold has rows enough.
_ONE_FOLD_SIZE = 600
# A row that is left out makes its class smaller, and has had a part in the columns' scale. Each
# moves its score by about √columns / rows^1.5 standard deviations, which is harmless below this.
_HARMLESS_BIAS = 0.02


def rows_are_few(n_rows: float, n_columns: int) -> bool:
    """Return True if the classical rule, even where it can be fitted, should be shrunk."""
    return n_columns >= _TEXTBOOK_COLUMNS and n_rows < _LEAST_ROWS_PER_COLUMN * n_columns


def tuned_pooled_metric(
    moments: Moments, rows: Rows | None, shrinkage: float | str, class_loss_weights: Floats
) -> PooledMetric:
    """Return the pooled metric, after choosing the amount if `shrinkage` is a word."""
    require_spread(moments)
    columns, notices = regularized_columns(moments)
    if isinstance(shrinkage, str):
        shrinkage, choice_notices = _amount(moments, rows, shrinkage, columns, class_loss_weights)
        notices += choice_notices
    return pooled_metric_on(columns, moments, rows, shrinkage, notices)


def _amount(
    moments: Moments, rows: Rows | None, word: str, columns: Ints, class_loss_weights: Floats
) -> tuple[float, list[Message]]:
    """Return the amount that the word asks for, and a notice if the user may not expect it."""
    # Heavy weights on few rows raise n, but not the rank.
    too_few_distinct = rows is not None and rows.count - moments.n_present < len(columns)
    singular = too_few_distinct or moments.dof <= len(columns)
    if word in ONLY_IF_NEEDED and not singular:
        if word == "when-singular" or not rows_are_few(moments.n, len(columns)):
            return 0.0, []
        if rows is None:
            return 0.0, [notice("unshrunk", rows=f"{moments.n:g}", columns=len(columns))]
    if rows is None:
        raise DiscrimError(
            "shrinkage_needs_rows", samples=sample_count(moments.n), columns=len(columns)
        )
    if word == "auto":
        return ledoit_wolf(moments, rows, columns), []
    amount = _held_out_amount(moments, rows, columns, class_loss_weights)
    if word in ONLY_IF_NEEDED:
        samples = sample_count(moments.n)
        return amount, [notice("shrunk", amount=amount, samples=samples, columns=len(columns))]
    return amount, []


def ledoit_wolf(moments: Moments, rows: Rows, columns: Ints) -> float:
    """Return Ledoit and Wolf's (2004) amount for the standardized within-class residuals.

    It is the sampling error of the correlation matrix, over its squared distance from the identity.
    """
    n = moments.n
    means = moments.means
    columns = columns[~flat_columns(moments, moments.within, n)[columns]]
    precisions = np.zeros(moments.width)
    precisions[columns] = n / moments.within.diagonal[columns]

    def sum_of_fourth_powers(batch: Batch) -> float:
        """Return the sum of the fourth powers of the rows' standardized lengths."""
        weights = batch.frequencies

        def of_block(block: slice) -> float:
            residuals = means[batch.codes[block]]
            np.subtract(batch.X[block], residuals, out=residuals)
            squared_lengths = np.square(residuals, out=residuals) @ precisions
            return float(weights[block] @ np.square(squared_lengths))

        blocks = spans(0, len(batch), 4 * cached_rows(len(precisions)))
        return float(sum(threads.parallel_map(of_block, blocks)))

    squared_correlations = moments.within.select(columns).squared_correlations()
    fourth_moment = rows.batches.map(sum_of_fourth_powers).reduce(float.__add__) / n
    sampling_error = (fourth_moment - squared_correlations) / n
    distance = squared_correlations - len(columns)
    if distance <= sampling_error:
        return 1.0
    return max(sampling_error / max(distance, 1e-300), _LEAST_LEDOIT_WOLF)


def _held_out_amount(
    moments: Moments, rows: Rows, columns: Ints, class_loss_weights: Floats
) -> float:
    """Return the amount that classifies held-out rows best, or Ledoit and Wolf's if it is near."""
    cv = InnerCV.of(rows, class_loss_weights)
    amounts = (ledoit_wolf(moments, rows, columns), *AMOUNTS)
    if min(cv.batch.X.shape) > _ONE_FOLD_SIZE:
        held_out = cv.folds == 0
        densities = linear_densities(cv, cv.batch.X, held_out, amounts)
        cv = replace(cv, batch=cv.batch.take(held_out), folds=cv.folds[held_out])
        scored = cv.score(_settings(amounts), densities)
    else:
        scored = _scored_by_folds(cv, amounts)
    chosen = cv.simplest_within_se([scored[0], least_loss(scored)])
    return float(chosen.options["shrinkage"])


def scored_amounts(cv: InnerCV, amounts: Sequence[float]) -> list[CandidateScore]:
    """Return the linear rule's score at each amount, for comparison with other methods.

    It is by leave-one-out, as the kernel rule's is. It is by the folds if there are groups, or if
    the rows are so few and wide that leave-one-out would be biased.
    """
    biased = cv.width > _HARMLESS_BIAS**2 * len(cv.batch) ** 3
    if cv.batch.groups is not None or biased:
        return _scored_by_folds(cv, amounts)
    return cv.score(_settings(amounts), leave_one_out_densities(cv, amounts))


def _scored_by_folds(cv: InnerCV, amounts: Sequence[float]) -> list[CandidateScore]:
    densities = cv.over_folds(lambda held_out: linear_densities(cv, cv.batch.X, held_out, amounts))
    return cv.score(_settings(amounts), densities)


def _settings(amounts: Sequence[float]) -> list[dict[str, float]]:
    return [{"shrinkage": amount} for amount in amounts]
