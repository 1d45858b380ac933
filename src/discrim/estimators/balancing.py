"""Evening out the class sizes before a fit, through imbalanced-learn."""

from dataclasses import dataclass, replace

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.learner import Learner
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows
from discrim.core.rule import EnsembleRule, Rule
from discrim.messages import DiscrimError

_SMOTE_NEIGHBORS = 5
_MOST_CELLS = 200_000_000


@dataclass(frozen=True, kw_only=True)
class Balancing(Learner):
    """Resamples, then fits. As one learner, it resamples only the training rows of each fold."""

    inner: Learner
    method: str
    seed: int = 0
    members: int = 10

    @property
    def gathers(self) -> bool:
        return True

    @property
    def separate(self) -> bool:
        return self.inner.separate

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        assert rows is not None
        if moments.k < 2:
            return self.inner.build(moments, rows)
        largest = moments.k * moments.counts.max() if self.method == "smote" else moments.n
        if largest * moments.width > _MOST_CELLS:
            raise DiscrimError("too_large_to_balance", most=_MOST_CELLS)
        batch = _unweighted(rows.gather())
        if self.method == "smote":
            return self.inner.fit(rows.holding(self._smote(batch, moments)))
        seeds = range(
            self.seed, self.seed + (self.members if self.method == "easy-ensemble" else 1)
        )
        rules = [self.inner.fit(rows.holding(_undersampled(batch, seed))) for seed in seeds]
        return rules[0] if self.method == "undersample" else EnsembleRule.of(rules, moments)

    def _smote(self, batch: Batch, moments: Moments) -> Batch:
        from imblearn.over_sampling import SMOTE

        sizes = np.where(moments.present, moments.counts, np.inf)
        if sizes.min() < 2:
            raise DiscrimError(
                "too_few_for_smote", label=moments.schema.classes[int(sizes.argmin())]
            )
        sampler = SMOTE(
            k_neighbors=int(min(_SMOTE_NEIGHBORS, sizes.min() - 1)), random_state=self.seed
        )
        # Neighbours are found on standardized columns, so that units change nothing.
        centre, scale = moments.centre, moments.within.scale
        X, codes = sampler.fit_resample((batch.X - centre) / scale, batch.codes)
        return Batch(np.vstack([batch.X, X[len(batch) :] * scale + centre]), codes)

    def for_folds(self, whole: Rule) -> Learner:
        rule = whole.members[0] if isinstance(whole, EnsembleRule) else whole
        return replace(self, inner=self.inner.for_folds(rule))

    def with_priors(self, priors: Floats | None) -> Learner:
        return replace(self, inner=self.inner.with_priors(priors))


def _unweighted(batch: Batch) -> Batch:
    if batch.weights is None:
        return batch
    if (batch.weights % 1).any():
        raise DiscrimError("fractional_weights")
    copies = np.repeat(np.arange(len(batch)), batch.weights.astype(np.intp))
    return Batch(batch.X[copies], batch.codes[copies])


def _undersampled(batch: Batch, seed: int) -> Batch:
    from imblearn.under_sampling import RandomUnderSampler

    kept, _ = RandomUnderSampler(random_state=seed).fit_resample(
        np.arange(len(batch))[:, None], batch.codes
    )
    return batch.take(np.sort(kept[:, 0]))
