"""Principal components of the standardized columns, in the columns' place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Mask
from discrim.core.formula import Formula
from discrim.core.gaps import conditional
from discrim.core.moments import Moments
from discrim.core.options import ValueKind, number_where, option
from discrim.core.rank import standardizing_scale
from discrim.core.rows import Schema
from discrim.core.scatter import sum_scatters
from discrim.core.whitening import LowRankMetric
from discrim.steps.step import FittedStep, Step, TrainingData
from discrim.tuning.inner_cv import InnerCV
from discrim.tuning.paths import nested_densities

# "auto" tries up to this many components, or twice the classes if that is more, to bound its time.
_MOST_TRIED = 60
# If no count beats guessing by a standard error, the classes may differ in a way that the linear
# rule cannot see. "auto" then keeps the customary share of the variance.
_STANDARD_ERRORS_OVER_GUESSING = 1.0
_CUSTOMARY_SHARE = 0.95
# An eigenvalue below this share of the largest is rounding error.
_ZERO_EIGENVALUE = 1e-11
# The least variance off the components, which keeps the law for missing values from being singular.
_LEAST_NOISE = 1e-6
# A cumulative share that falls short of the wanted one by less than this does so by rounding.
_SHARE_ROUNDING = 1e-12

_parse_amount = number_where(lambda size: 0 < size < 1 or size == int(size) > 0, words=("auto",))


def _count_or_share(value: Any) -> int | float | str:
    """Return a number of components as an int, a share of the variance as a float, or "auto"."""
    amount: float | str = _parse_amount(value)
    if isinstance(amount, str) or amount < 1:
        return amount
    if isinstance(value, str) and "%" in value:  # 100% must not pass for one component.
        raise ValueError(value)
    return int(amount)


_COUNT_OR_SHARE = ValueKind("count_or_share", "N|SHARE|auto", _count_or_share)


@dataclass(frozen=True, kw_only=True)
class Projection(FittedStep):
    """The components that were kept."""

    centre: Floats  # (n_features,)
    scale: Floats  # (n_features,): 1 / standard deviation, or 0 for a constant column.
    values: Floats  # (n_components,): the variance of each.
    vectors: Floats  # (n_features, n_components)

    @property
    def hides_outliers(self) -> bool:
        return True

    def transform(self, X: Floats) -> Floats:
        Z = X - self.centre
        Z[:, self.scale == 0] = 0.0
        Z *= self.scale
        incomplete = np.flatnonzero(np.isnan(Z).any(axis=1))
        if len(incomplete):
            rows = Z[incomplete]
            Z[incomplete] = conditional(self._normal_law, np.isnan(rows)).complete(rows)
        return np.asarray(Z @ self.vectors)

    def output_schema(self, schema: Schema) -> Schema:
        names = [f"PC{number}" for number in range(1, len(self.values) + 1)]
        return Schema(names, schema.classes)

    def transform_training(self, data: TrainingData) -> TrainingData:
        # The components' moments follow from the columns', with no pass over the rows.
        before = data.moments
        means = before.means_from(self.centre) @ self.directions
        moments = replace(
            before,
            schema=self.output_schema(before.schema),
            anchors=means,
            offsets=0 * means,
            scatters=tuple(scatter.project(self.directions) for scatter in before.scatters),
        )
        return replace(super().transform_training(data), known_moments=moments)

    def formula(self, x: Formula) -> Formula:
        used = np.flatnonzero(self.scale)
        return (x - self.centre)[used] @ self.directions[used]

    def formula_with_gaps(self, x: Formula) -> Formula:
        used = np.flatnonzero(self.scale)
        law = self._normal_law
        law_of_used = LowRankMetric(law.scale[used], law.vectors[used], law.stretch)
        standardized = ((x - self.centre) * self.scale)[used]
        return standardized.completed(law_of_used) @ law_of_used.vectors

    def example_inputs(self, outputs: Floats) -> Floats:
        return self.centre + outputs @ self.vectors.T / np.where(self.scale > 0, self.scale, 1.0)

    def needed_inputs(self, outputs: Mask) -> Mask:
        return np.asarray(self.scale > 0)

    @property
    def shares(self) -> Floats:
        """Each component's share of the total variance, shape (n_components,)."""
        return self.values / np.count_nonzero(self.scale)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        return {"pca": variance_records(self.values, int(np.count_nonzero(self.scale)))}

    def sentences(self) -> list[Message]:
        fields = {"count": len(self.values), "share": float(self.shares.sum())}
        return [Message("report.paper_pca_kept", fields)]

    @property
    def directions(self) -> Floats:
        """What takes centred rows to the components, shape (n_features, n_components)."""
        return self.vectors * self.scale[:, None]

    @property
    def _normal_law(self) -> LowRankMetric:
        """Probabilistic PCA's law (Tipping and Bishop 1999), which gives expected values."""
        n_varying = np.count_nonzero(self.scale)
        n_dropped = max(n_varying - len(self.values), 1)
        noise = max((n_varying - self.values.sum()) / n_dropped, _LEAST_NOISE)
        stretch = np.sqrt(noise / self.values).clip(max=1) - 1
        return LowRankMetric(np.full(len(self.scale), noise**-0.5), self.vectors, stretch)


@dataclass(frozen=True, kw_only=True)
class PrincipalComponents(Step[Projection]):
    """Keeps the first components of the correlation matrix.

    They are so many, enough to hold a share of the variance, or as many as validation chooses.
    """

    name = "pca"
    needs_all_rows = False
    reads_rows = False
    reduces = True
    fills_missing = True

    pca: float | str = option(_COUNT_OR_SHARE, group="steps")

    @property
    def selects(self) -> bool:
        return False  # The components are made without regard to the classes.

    def fit(self, data: TrainingData) -> Projection:
        moments = data.moments
        scale = standardizing_scale(moments)
        if not scale.any():
            raise DiscrimError("all_constant", columns=list(moments.schema.columns))
        values, vectors = correlation_spectrum(moments)
        if isinstance(self.pca, str):
            cv = InnerCV.of(data.rows, self.class_loss_weights(moments.counts))
            count = _chosen_count(cv, values)
        elif self.pca < 1:
            count = _count_holding(values, self.pca)
        elif self.pca > moments.width:
            raise DiscrimError("more_than_columns", option="pca", most=moments.width)
        else:
            count = int(self.pca)
        if moments.n > 1:  # To the deviations that a report prints, with the divisor n − 1.
            scale = scale * np.sqrt(1 - 1 / moments.n)
        return Projection(
            centre=moments.centre,
            scale=scale,
            values=values[:count],
            vectors=vectors[:, :count].copy(),
        )

    def sentence(self) -> Message:
        if isinstance(self.pca, str):
            return Message("report.paper_pca_auto")
        if self.pca < 1:
            return Message("report.paper_pca_share", {"percent": 100 * self.pca})
        return Message("report.paper_pca")

    def notices(self, fitted: Projection, assumes_proportions: bool) -> list[Message]:
        count = len(fitted.values)
        if isinstance(self.pca, str):
            return [notice("pca_tuned", count=count)]
        return [notice("pca_fewer", count=count)] if count < self.pca else []


def variance_records(eigenvalues: Floats, n_varying: int) -> list[dict[str, Any]]:
    """Return a row for each component, with its share of the variance of so many columns."""
    shares = eigenvalues / n_varying
    figures = np.column_stack([eigenvalues, shares, shares.cumsum()]).tolist()
    return [
        {"component": number, "eigenvalue": value, "share": share, "cumulative": cumulative}
        for number, (value, share, cumulative) in enumerate(figures, start=1)
    ]


def correlation_spectrum(moments: Moments) -> tuple[Floats, Floats]:
    """Return the correlation matrix's positive eigenvalues, from the largest, and their vectors.

    Each vector is a column, and its largest element is positive.
    """
    varying = np.flatnonzero(standardizing_scale(moments))
    values, varying_vectors = (
        sum_scatters([moments.within, moments.between]).select(varying).spectrum()
    )
    kept = np.flatnonzero(values > _ZERO_EIGENVALUE * values.max(initial=0.0))[::-1]
    vectors = np.zeros((moments.width, len(kept)))
    vectors[varying] = varying_vectors[:, kept]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return values[kept], vectors


def _count_holding(eigenvalues: Floats, share: float) -> int:
    """Return the fewest components that hold at least this share of the variance."""
    cumulative_shares = eigenvalues.cumsum() / eigenvalues.sum()
    return int(np.searchsorted(cumulative_shares, share - _SHARE_ROUNDING)) + 1


def _chosen_count(cv: InnerCV, eigenvalues: Floats) -> int:
    """Return the fewest components with which the linear rule does nearly its best."""
    wanted = max(_MOST_TRIED, 2 * cv.n_classes)
    most = max(min(len(eigenvalues), wanted, len(cv.batch) // 2), 1)

    def of_fold(held_out: Mask) -> Floats:
        moments = cv.moments(~held_out)
        _, vectors = correlation_spectrum(moments)
        directions = vectors[:, :most] * standardizing_scale(moments)[:, None]
        return nested_densities(moments, directions, cv.batch.X[held_out], most)

    settings = [{"pca": count} for count in range(1, most + 1)]
    best = cv.simplest_within_se(cv.score(settings, cv.over_folds(of_fold)))
    (guessing,) = cv.score([{}], np.zeros((1, cv.n_classes, len(cv.batch))))
    if cv.within_se(guessing, best, _STANDARD_ERRORS_OVER_GUESSING):
        return min(_count_holding(eigenvalues, _CUSTOMARY_SHARE), most)
    return int(best.options["pca"])
