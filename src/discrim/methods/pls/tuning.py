"""What the inner folds say of a PLS fit: its Q², and how many components it should have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Rows
from discrim.methods.pls.refits import CentredTable, Refits, held_out_by
from discrim.tuning.inner_cv import MOST_DENSITIES, MOST_ROWS, CandidateScore, InnerCV

# "auto" tries up to this many components, or twice the classes if that is more. Later components
# seldom add anything that the linear rule with shrinkage would not.
_USUAL_MOST_COMPONENTS = 20
# The rest are judgements, which keep the cost of many classes in proportion to their number. So
# many components are added at most; and of more numbers than the second, only so many are tried.
_MOST_ADDED_COMPONENTS = 200
_MOST_NUMBERS = 40
# If the held-out densities are too many to form at once, the numbers are judged on a sample of the
# rows, but on no fewer than these.
_LEAST_JUDGING_ROWS = 500


def numbers_from(least: int, cv: InnerCV) -> list[int]:
    """Return the numbers of components to try, rising from `least`."""
    wanted = min(max(_USUAL_MOST_COMPONENTS, 2 * cv.n_classes), least + _MOST_ADDED_COMPONENTS)
    most = max(min(wanted, cv.width, len(cv.batch) // 2), least)
    if most - least < _MOST_NUMBERS:
        return list(range(least, most + 1))
    return sorted({round(number) for number in np.geomspace(least, most, _MOST_NUMBERS).tolist()})


def refit_folds(cv: InnerCV, scaling: str, n_components: int) -> Refits:
    """Return the fit without each of the inner folds."""
    table = CentredTable.of(cv.batch.X, origin=0)  # The first row is its class's most central.
    return Refits.of(table, cv.batch, cv.n_classes, held_out_by(cv.folds), scaling, n_components)


def chosen_number(cv: InnerCV, scaling: str, numbers: Sequence[int]) -> tuple[int, Floats]:
    """Return the least of the numbers that classifies nearly as well as the best, and Q².

    Q² is for every number of components up to the greatest, shape (numbers[-1],).
    """
    refits = refit_folds(cv, scaling, numbers[-1])
    if len(numbers) == 1:
        return numbers[0], refits.q2()
    n_rows = len(cv.batch)
    n_judging = max(MOST_DENSITIES // (len(numbers) * cv.n_classes), _LEAST_JUDGING_ROWS)
    rows = None
    if n_judging < n_rows:
        rows = np.sort(np.random.default_rng(0).choice(n_rows, n_judging, replace=False))
        cv = replace(cv, batch=cv.batch.take(rows), folds=cv.folds[rows])
    chosen = cv.simplest_within_se(scored_numbers(cv, refits, numbers, rows))
    return chosen.options["components"], refits.q2()


def scored_numbers(
    cv: InnerCV, refits: Refits, numbers: Sequence[int], rows: Ints | None = None
) -> list[CandidateScore]:
    """Return each number's score. `rows` says which of the refits' rows `cv` has, if not all."""
    if rows is None:
        rows = np.arange(len(cv.batch))
    scores = []
    for some in cv.in_turns(numbers):
        settings = [{"components": number} for number in some]
        scores += cv.score(settings, refits.log_densities(some, rows))
    return scores


class DeferredQ2:
    """Q² for each number of components, which is worked out when it is first read as an array.

    It takes five more fits, and most fits, such as those of a grid search, are never asked for it.
    Until then it holds its own copy of the inner folds' rows. A pickle holds only the figures.
    """

    def __init__(self, rows: Rows, loss_weights: Floats, scaling: str, n_components: int) -> None:
        self._scaling = scaling
        self._n_components = n_components
        self._source: Callable[[], InnerCV] | Floats
        if rows.count > MOST_ROWS:  # Drawing the sample copies it.
            self._source = partial(replace, InnerCV.of(rows, loss_weights))
        else:
            batch = rows.concatenate()
            weights = None if batch.weights is None else batch.weights.copy()
            copied = replace(batch, X=batch.X.copy(), codes=batch.codes.copy(), weights=weights)
            self._source = partial(InnerCV.of, rows.with_batch(copied), loss_weights)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        source = self._source
        if callable(source):
            source = self._source = refit_folds(source(), self._scaling, self._n_components).q2()
        return np.array(source, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.asarray(self).tolist(),)
