"""Turn a rule's scores into posteriors and classes.

Scores have shape (n_classes, n_samples), the transpose of scikit-learn's, so that a sum over the
classes adds a few long contiguous rows. For a rule with posteriors, a score is the log posterior
plus any constant of the sample.

`posterior`, `log_posterior` and `log_sum` are SciPy's `softmax`, `log_softmax` and `logsumexp` over
the first axis. They are written out here for two reasons. They run on every block of every
prediction, where SciPy's checks of its arguments and its temporary arrays would show. And SciPy is
slow to import, so the package imports it only inside the functions that need it.
"""

import numpy as np

from discrim.core.arrays import Floats, Ints

# Scores this close differ by rounding alone, and the first class wins.
TIE = 1e-12


def first_best(scores: Floats, tie: float = TIE) -> Ints:
    """Return the code of the first class within `tie` of the best score, of shape (n_samples,).

    This is `argmax(axis=0)` with a tolerance, in whole-row operations that NumPy vectorizes.
    """
    n_classes = len(scores)
    if n_classes == 2:
        return np.asarray(scores[1] - tie > scores[0]).view(np.uint8)
    # Earlier classes get higher ranks, so the highest rank near the best is the first such class.
    ranks = np.arange(n_classes, 0, -1, dtype=np.min_scalar_type(n_classes))[:, None]
    near_best = scores >= scores.max(axis=0) - tie
    return np.asarray(n_classes - (near_best * ranks).max(axis=0))


def posterior(scores: Floats) -> Floats:
    """Return the posterior probabilities, of shape (n_classes, n_samples)."""
    odds: Floats = scores - scores.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds


def log_sum(scores: Floats) -> Floats:
    """Return ln Σ exp(scores) over the first axis. It is −∞ where every term is."""
    top = scores.max(axis=0)
    top[np.isinf(top)] = 0.0
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(scores - top).sum(axis=0)))


def log_posterior(scores: Floats) -> Floats:
    """Return the log posteriors, of shape (n_classes, n_samples), with no underflow."""
    shifted = scores - scores.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))


def merits(scores: Floats, costs: Floats | None) -> Floats:
    """Return what a decision maximizes: the scores or, given costs, −ln of the expected cost.

    `costs[true, predicted]` has shape (n_classes, n_classes). The result is shaped like the scores.
    """
    if costs is None:
        return scores
    expected_costs = costs.T @ posterior(scores)
    return -log(np.maximum(expected_costs, 1e-320))  # A cost of zero keeps a finite merit.


def margins(scores: Floats, probabilistic: bool) -> Floats:
    """Return how far each class stands above the rest, of shape (n_classes, n_samples).

    That is the log posterior odds if the scores are `probabilistic`, and otherwise the class's
    score less the best of the other classes' scores.
    """
    samples = np.arange(scores.shape[1])
    best = scores.argmax(axis=0)
    top = scores[best, samples]
    rivals = scores.copy()
    rivals[best, samples] = -np.inf
    if probabilistic:
        odds = np.exp(scores - top)
        leads = scores - top - log(odds.sum(axis=0) - odds)
        # For the best class that subtraction cancels, so its rivals are summed directly.
        leads[best, samples] = top - log_sum(rivals)
    else:
        leads = scores - top
        leads[best, samples] = top - rivals.max(axis=0)
    return np.asarray(leads)


def log(values: Floats) -> Floats:
    """Return the natural logarithm, with −∞ for zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)
