"""What a shuffle of the classes does to PLS-DA or OPLS-DA: to R²Y and Q², and to its validation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from discrim.core import decisions
from discrim.core.arrays import Floats, Ints
from discrim.core.folds import Fold
from discrim.core.rows import Batch, Rows
from discrim.methods.pls.algorithm import ratio_or_zero
from discrim.methods.pls.method import PLSMethod, PLSState
from discrim.methods.pls.refits import CentredTable, Refits, held_out_by
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.steps.step import TrainingData
from discrim.tuning.inner_cv import MOST_ROWS, distances_from_centre, inner_folds
from discrim.validation.schemes import Scheme
from discrim.validation.validatable import ValidatableModel, training_part

# All of a shuffle's folds are fitted at once only while their scores and class means stay within
# so many cells, which is 80 MB.
_MOST_CELLS = 10_000_000


class ShuffledFit(NamedTuple):
    """A point of the permutation plot."""

    correlation: float  # Of the shuffled classes with the real ones.
    r2y: float
    q2: float


def recipe_to_plot(model: Model) -> Recipe | None:
    """Return the recipe with the model's own number of components, or None if it has none.

    As in SIMCA and ropls, the plot holds that number fixed. The steps are repeated.
    """
    method = model.recipe.method
    state = method.fitted_state(model.rule) if isinstance(method, PLSMethod) else None
    if state is None:
        return None
    assert isinstance(method, PLSMethod)
    return replace(model.recipe, method=method.with_number_of(state), chooser=None, choice=None)


def refitted_point(recipe: Recipe, real: Batch, shuffled: Rows, scheme: Scheme) -> ShuffledFit:
    """Return the point of a shuffle, by fitting the recipe to it, or to its training part."""
    holdout = scheme.as_holdout
    data = TrainingData(training_part(shuffled, holdout), per_class_covariance=False)
    state = Model.fit(recipe, data).rule.state
    batch = shuffled.concatenate()
    weights = real.frequencies
    if holdout is not None:
        weights = weights * Fold(0, holdout.division(0)).trains_on(batch)
    correlation = _correlation(real, batch, weights)
    if not (isinstance(state, PLSState) and state.n_components):  # Nothing was left to fit.
        return ShuffledFit(correlation, 0.0, 0.0)
    return ShuffledFit(correlation, float(state.r2y[-1]), float(np.asarray(state.q2)[-1]))


@dataclass(frozen=True)
class FoldsInStep:
    """Makes all of a shuffle's fits at once: the validation's, the whole fit, and those for Q².

    It gives what `Model.fit` and `refitted_point` would, many times faster.
    """

    method: PLSMethod[Any]
    real: Batch
    table: CentredTable
    distances: Floats  # (n_samples,): by which the inner folds are dealt.
    n_classes: int
    n_components: int

    @staticmethod
    def of(validatable: ValidatableModel, scheme: Scheme) -> FoldsInStep | None:
        """Return it, or None unless the model is nothing but a given number of components."""
        model = validatable.model
        method = model.recipe.requested.method
        rows = validatable.rows
        if not isinstance(method, PLSMethod) or method.chooses_number:
            return None
        if model.steps or model.cutoff or scheme.kind != "kfold" or rows.count > MOST_ROWS:
            return None
        batch = rows.concatenate()
        n_classes = len(rows.sizes)
        n_components = method.given_number(n_classes, batch.X.shape[1])
        n_cells = scheme.folds * scheme.repeats * n_components * (len(batch) + n_classes)
        if n_cells > _MOST_CELLS or (batch.frequencies != 1).any():
            return None
        distances = distances_from_centre(batch)
        table = CentredTable.of(batch.X, origin=int(distances.argmin()))
        return FoldsInStep(method, batch, table, distances, n_classes, n_components)

    def validate(self, batch: Batch, scheme: Scheme) -> tuple[Ints, ShuffledFit]:
        """Return a shuffle's held-out predictions, shape (n_repeats, n_samples), and its point."""
        divisions = [held_out_by(scheme.assign(batch, repeat)) for repeat in range(scheme.repeats)]
        for_q2 = held_out_by(inner_folds(batch, self.distances))
        for_r2y = np.zeros((1, len(batch)), bool)
        held_out = np.concatenate([*divisions, for_q2, for_r2y])
        refits = Refits.of(
            self.table, batch, self.n_classes, held_out, self.method.scaling, self.n_components
        )
        repeats = []
        start = 0
        for division in divisions:
            repeats.append(self._predicted(refits.take(slice(start, start + len(division)))))
            start += len(division)
        point = ShuffledFit(
            correlation=_correlation(self.real, batch, batch.frequencies),
            r2y=float(refits.r2y[-1].sum()),
            q2=float(refits.take(slice(start, -1)).q2()[-1]),
        )
        return np.array(repeats), point

    def _predicted(self, folds: Refits) -> Ints:
        """Return the class that each row gets from the fit that left it out, shape (n_samples,)."""
        if self.method.priors is None:
            priors = folds.counts[folds.held_out.argmax(axis=0)].T
        else:
            priors = self.method.priors[:, None]
        (densities,) = folds.log_densities([self.n_components], np.arange(len(self.real)))
        scores = densities + decisions.log(priors)
        return decisions.first_best(decisions.merits(scores, self.method.costs))


def _correlation(real: Batch, shuffled: Batch, weights: Floats) -> float:
    """Return the absolute correlation of a class's real and shuffled indicators, on average."""
    n_classes = int(real.codes.max()) + 1
    shares = weights / weights.sum()
    before = np.bincount(real.codes, shares, n_classes)
    after = np.bincount(shuffled.codes, shares, n_classes)
    both = np.bincount(real.codes, shares * (real.codes == shuffled.codes), n_classes)
    variances = (before * (1 - before) * after * (1 - after)).clip(0)
    return float(
        np.abs(ratio_or_zero(both - before * after, np.sqrt(variances)))[before > 0].mean()
    )
