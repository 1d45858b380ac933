"""95% intervals for rates: Wilson's, on the rows or on resampled groups."""

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.runtime import threads

Z = 1.959963984540054
_DRAWS = 1000
_MOST_DRAWN_CELLS = 20_000_000


def ratio(top: Floats | float, bottom: Floats | float) -> Floats:
    """NaN, for undefined, where there is nothing under the line."""
    return np.asarray(top / np.where(np.asarray(bottom) > 0, bottom, np.nan))


def wilson(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    pull = ratio(Z**2, n)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (rate + pull / 2 - half) / (1 + pull), (rate + pull / 2 + half) / (1 + pull)
    return np.where(rate == 0, 0.0, low), np.where(rate == 1, 1.0, high)


def resampled_sums(groups: Ints, columns: Ints, values: Floats, width: int, seed: int) -> Floats:
    """Draws × width: the values summed by column, over groups drawn with replacement."""
    from scipy.sparse import csr_array

    found, groups = np.unique(groups, return_inverse=True)
    sums = csr_array((values, (columns, groups)), shape=(width, len(found)))
    draws = int(np.clip(_MOST_DRAWN_CELLS // len(found), 200, _DRAWS))

    def chunk(at: int) -> Floats:
        rng = np.random.default_rng((seed, at))
        times = [
            np.bincount(rng.integers(len(found), size=len(found)), minlength=len(found))
            for _ in range(20)
        ]
        return np.asarray((sums @ np.array(times, dtype=np.float64).T).T)

    return np.vstack(threads.gathered(chunk, list(range(draws // 20)), len(found) > 2000))


def variance(draws: Floats) -> Floats:
    """By column, over the draws in which the statistic is defined."""
    defined = np.isfinite(draws)
    count = defined.sum(axis=0)
    mean = ratio(np.where(defined, draws, 0).sum(axis=0), count)
    return ratio(np.square(np.where(defined, draws - mean, 0)).sum(axis=0), count - 1)
