"""Evening out the class sizes before a fit, through imbalanced-learn."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.moments import Moments
from discrim.core.options import COUNT, choice, option, seed_option
from discrim.core.rows import Batch
from discrim.steps.step import Step, TrainingData, TrainingOnlyStep

_SMOTE_NEIGHBORS = 5  # As in Chawla et al. (2002), and imbalanced-learn's default.
_MOST_CELLS = 200_000_000  # The resampled rows must fit in memory: this is 1.6 GB.


@dataclass(frozen=True, kw_only=True)
class Resampling(TrainingOnlyStep):
    """It acts on training rows alone, so a fold's held-out rows are never resampled."""

    kind: str
    seed: int
    members: int  # The number of resamples, which is 1 except for EasyEnsemble.

    def resamples(self, data: TrainingData) -> Iterable[TrainingData]:
        moments = data.moments
        if moments.n_present < 2:
            return [data]
        most_rows = moments.n_present * moments.counts.max() if self.kind == "smote" else moments.n
        if most_rows * moments.width > _MOST_CELLS:
            raise DiscrimError("too_large_to_balance", most=_MOST_CELLS)
        batch = _with_counts_as_rows(data.rows.concatenate())

        def resample(seed: int) -> TrainingData:
            if self.kind == "smote":
                balanced = _oversampled(batch, moments, seed)
            else:
                balanced = _undersampled(batch, seed)
            return TrainingData(data.rows.with_batch(balanced), data.per_class_covariance)

        return map(resample, range(self.seed, self.seed + self.members))


@dataclass(frozen=True, kw_only=True)
class Balance(Step[Resampling]):
    """Undersampling, SMOTE, or an ensemble over several undersamples."""

    name = "balance"
    reads_rows = False  # Only the resampling reads them, after every step is fitted.
    balances_classes = True

    balance: str = option(choice("undersample", "smote", "easy-ensemble"), group="decision")
    members: int = option(COUNT, 10, group=None, needs={"balance": ("easy-ensemble",)})
    seed: int = seed_option()

    def fit(self, data: TrainingData) -> Resampling:
        members = self.members if self.balance == "easy-ensemble" else 1
        seed = self.seed % 2**31  # imbalanced-learn takes only 32 bits, and the members add to it.
        return Resampling(kind=self.balance, seed=seed, members=members)

    def sentence(self) -> Message:
        method = Message(f"choice.balance:{self.balance}")
        return Message("report.paper_balance", {"method": method})

    def notices(self, fitted: Resampling, assumes_proportions: bool) -> list[Message]:
        return [notice("balanced")] if assumes_proportions else []


def _with_counts_as_rows(batch: Batch) -> Batch:
    """Return the batch with whole weights written out, since the samplers take no weights."""
    if batch.weights is None:
        return batch
    counts = np.rint(batch.weights)
    if not np.allclose(batch.weights, counts, rtol=0, atol=1e-9):
        raise DiscrimError("fractional_weights")
    expanded = batch.expanded(counts.astype(np.intp))
    return Batch(expanded.X, expanded.codes)


def _oversampled(batch: Batch, moments: Moments, seed: int) -> Batch:
    """Return the batch and SMOTE's synthetic rows, which bring every class up to the largest."""
    from imblearn.over_sampling import SMOTE

    sizes = np.where(moments.present, moments.counts, np.inf)
    if sizes.min() < 2:
        raise DiscrimError("too_few_for_smote", label=moments.schema.classes[int(sizes.argmin())])
    sampler = SMOTE(k_neighbors=int(min(_SMOTE_NEIGHBORS, sizes.min() - 1)), random_state=seed)
    # Neighbours are found on standardized columns, so that units change nothing.
    scale = moments.within.scale
    standardized, codes = sampler.fit_resample((batch.X - moments.centre) / scale, batch.codes)
    synthetic = standardized[len(batch) :] * scale + moments.centre
    return Batch(np.vstack([batch.X, synthetic]), codes)


def _undersampled(batch: Batch, seed: int) -> Batch:
    """Return a random part of the batch, in which every class is as small as the smallest."""
    from imblearn.under_sampling import RandomUnderSampler

    indices = np.arange(len(batch))[:, None]
    kept, _ = RandomUnderSampler(random_state=seed).fit_resample(indices, batch.codes)
    return batch.take(np.sort(kept[:, 0]))
