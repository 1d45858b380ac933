"""Evening out the class sizes before a fit, through imbalanced-learn."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.moments import Moments
from discrim.core.options import COUNT, SEED, choice, option
from discrim.core.rows import Batch
from discrim.steps.step import FittedStep, Step, TrainingData

_SMOTE_NEIGHBORS = 5
_MOST_CELLS = 200_000_000


@dataclass(frozen=True, kw_only=True)
class Resampling(FittedStep):
    """It acts on training rows alone, so a fold's held-out rows are never resampled."""

    kind: str
    seed: int
    members: int

    def resamples(self, data: TrainingData) -> Iterable[TrainingData]:
        moments = data.moments
        if moments.n_present < 2:
            return [data]
        largest = moments.n_present * moments.counts.max() if self.kind == "smote" else moments.n
        if largest * moments.width > _MOST_CELLS:
            raise DiscrimError("too_large_to_balance", most=_MOST_CELLS)
        batch = _unweighted(data.rows.concatenate())
        batches = (
            self._smote(batch, moments) if self.kind == "smote" else _undersampled(batch, seed)
            for seed in range(self.seed, self.seed + self.members)
        )
        return (
            TrainingData(data.rows.with_batch(each), data.per_class_covariance) for each in batches
        )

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


@dataclass(frozen=True, kw_only=True)
class Balance(Step):
    name = "balance"
    fitted_type = Resampling
    needs_all_rows = True
    balances_classes = True

    balance: str = option(choice("undersample", "smote", "easy-ensemble"), group="decision")
    members: int = option(COUNT, 10, group=None, needs={"balance": ("easy-ensemble",)})
    seed: int = option(SEED, 0)

    def fit(self, data: TrainingData) -> Resampling:
        members = self.members if self.balance == "easy-ensemble" else 1
        return Resampling(kind=self.balance, seed=self.seed % 2**31, members=members)

    def sentence(self) -> Message:
        return Message(
            "report.paper_balance", {"method": Message(f"choice.balance:{self.balance}")}
        )

    def notices(self, fitted: Any, assumes_proportions: bool) -> list[Message]:
        return [notice("balanced")] if assumes_proportions else []


def _unweighted(batch: Batch) -> Batch:
    if batch.weights is None:
        return batch
    if not np.allclose(batch.weights, np.rint(batch.weights), 0, 1e-9):
        raise DiscrimError("fractional_weights")
    copies = np.repeat(np.arange(len(batch)), np.rint(batch.weights).astype(np.intp))
    return Batch(batch.X[copies], batch.codes[copies])


def _undersampled(batch: Batch, seed: int) -> Batch:
    from imblearn.under_sampling import RandomUnderSampler

    kept, _ = RandomUnderSampler(random_state=seed).fit_resample(
        np.arange(len(batch))[:, None], batch.codes
    )
    return batch.take(np.sort(kept[:, 0]))
