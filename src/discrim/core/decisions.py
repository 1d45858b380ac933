"""From scores to posteriors and classes. Scores lie classes × rows: sums then run along rows."""

import numpy as np

from discrim.core.arrays import Floats, Ints

# Scores this close differ by rounding alone, and the first class wins.
TIE = 1e-12


def first_best(scores: Floats, tie: float = TIE) -> Ints:
    """`argmax(axis=0)` with a tolerance, in whole-row operations that NumPy vectorizes."""
    classes = len(scores)
    if classes == 2:
        return np.asarray(scores[1] - tie > scores[0]).view(np.uint8)
    ranks = np.arange(classes, 0, -1, dtype=np.min_scalar_type(classes))[:, None]
    near_best = scores >= scores.max(axis=0) - tie
    return np.asarray(classes - (near_best * ranks).max(axis=0))


def posterior(scores: Floats) -> Floats:
    odds: Floats = scores - scores.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds


def log_sum(scores: Floats) -> Floats:
    """log Σ exp over the first axis, with −∞ where every term is."""
    top = scores.max(axis=0)
    top[np.isinf(top)] = 0.0
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(scores - top).sum(axis=0)))


def log_posterior(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))


def merits(scores: Floats, costs: Floats | None) -> Floats:
    """What a decision maximizes: the scores or, given costs, −ln expected cost."""
    if costs is None:
        return scores
    return -log(np.maximum(costs.T @ posterior(scores), 1e-320))


def margins(scores: Floats, probabilistic: bool) -> Floats:
    """Each class against the rest: the log posterior odds, or the lead over the nearest rival."""
    columns, best = np.arange(scores.shape[1]), scores.argmax(axis=0)
    top = scores[best, columns]
    others = scores.copy()
    others[best, columns] = -np.inf
    if probabilistic:
        odds = np.exp(scores - top)
        result = scores - top - log(odds.sum(axis=0) - odds)
        result[best, columns] = top - log_sum(others)
    else:
        result = scores - top
        result[best, columns] = top - others.max(axis=0)
    return np.asarray(result)


def log(values: Floats) -> Floats:
    """A logarithm for which zero is no surprise."""
    with np.errstate(divide="ignore"):
        return np.log(values)
