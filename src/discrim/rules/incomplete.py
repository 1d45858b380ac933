"""Rules for rows with missing values. A row's own class plays no part in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Mask, squared_norms
from discrim.core.decisions import TIE, log, posterior
from discrim.core.formula import Formula, joined
from discrim.core.gaps import Conditional, conditional, filling_metric, gap_block_rows
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.whitening import Metric
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.rule import Rule

# With fewer degrees of freedom for each column, the sample correlations are too noisy to predict
# one column from the rest, so a few factors stand in for them. The value is a judgement.
_DOF_PER_COLUMN = 3
# An incomplete row is completed by so many pairs of draws from each of its likeliest classes, of
# those with at least this chance. That bounds its time at 64 times a complete row's, and puts its
# posteriors within a few hundredths of the exact ones.
_DRAWN_PAIRS = 4
_MOST_DRAWN_CLASSES = 8
_LEAST_DRAWN_CHANCE = 1e-3
# Squared distances of the means from their centre, up to this size, cancel to leave an error below
# 1e-9. Classes that lie further apart are measured one at a time.
_LARGEST_TERM = 1e6
_MOST_SCORES = 1 << 19  # In a block: 4 MB, which stays in a core's cache.


class _MeanTerms(NamedTuple):
    """What the distances in one metric S⁻¹ need of each class's centred mean μ."""

    slopes: Floats  # (n_features, n_classes): S⁻¹μ.
    squared_lengths: Floats  # (n_classes,): μ'S⁻¹μ.


@dataclass(frozen=True, kw_only=True)
class Marginal(Rule):
    """A normal rule on just the columns that each row has.

    This is exact: on some of the columns, a normal class has the normal law with those columns'
    means and covariances.
    """

    metrics: Sequence[Metric]  # One for all classes, or one for each class that has rows.
    bias: Floats  # (n_classes,)

    @staticmethod
    def pooled(moments: Moments) -> Marginal:
        """Return the law that fills missing values: one covariance, and the class proportions."""
        varying = np.flatnonzero(~flat_columns(moments, moments.within, moments.n))
        enough_rows = moments.dof >= _DOF_PER_COLUMN * len(varying)
        metric = filling_metric(moments.within, max(moments.dof, 1.0), varying, enough_rows)
        return Marginal(moments=moments, metrics=[metric], bias=log(moments.counts / moments.n))

    @lazy
    def block_size(self) -> int:
        return min(*map(gap_block_rows, self.metrics), max(_MOST_SCORES // self.n_classes, 1))

    def block_distances(self, block: Floats) -> Floats:
        if len(self.metrics) == 1:
            return self._shared_distances(block, self.given_rest(block))
        distances, _ = self._own_distances(block)
        return distances

    def block_scores(self, block: Floats) -> Floats:
        if len(self.metrics) == 1:
            return self.shared_scores(block, self.given_rest(block))
        terms, log_det_changes = self._own_distances(block)
        if self.probabilistic:
            terms += log_det_changes
        return self.bias[:, None] - 0.5 * terms

    def _own_distances(self, block: Floats) -> tuple[Floats, Floats]:
        """Return the squared distances in each class's own metric, and its `log_det_change`.

        Both have shape (n_classes, n_samples).
        """
        missing = np.isnan(block)
        distances = np.full((self.n_classes, len(block)), np.inf)
        log_det_changes = np.zeros(distances.shape)
        labels = np.flatnonzero(self.moments.present).tolist()
        for label, metric in zip(labels, self.metrics, strict=True):
            given_rest = conditional(metric, missing)
            distances[label] = self._distances_from(label, block, metric, given_rest)
            log_det_changes[label] = given_rest.log_det_change
        return distances, log_det_changes

    def _distances_from(
        self, label: int, block: Floats, metric: Metric, given_rest: Conditional
    ) -> Floats:
        """Return the squared distances from one class, shape (n_samples,)."""
        residuals = block - self.moments.anchors[label] - self.moments.offsets[label]
        return finite(squared_norms(metric.whiten(given_rest.complete(residuals))))

    # What follows is for classes that share one metric.

    def given_rest(self, block: Floats) -> Conditional:
        """Return the distribution of the block's missing values, about any class's mean."""
        (metric,) = self.metrics
        return conditional(metric, np.isnan(block))

    def shared_scores(self, block: Floats, given_rest: Conditional) -> Floats:
        """Return `block_scores`, for a caller that has `given_rest` already."""
        scores = self._shared_distances(block, given_rest)
        scores *= -0.5
        scores += self.bias[:, None]
        return scores

    @lazy
    def _mean_terms(self) -> _MeanTerms:
        (metric,) = self.metrics
        whitened = metric.whiten(self.moments.centred_means)
        slopes = np.ascontiguousarray(metric.directions(whitened).T)
        return _MeanTerms(slopes, squared_norms(whitened))

    def _shared_distances(self, block: Floats, given_rest: Conditional) -> Floats:
        """Return the squared distances from all the classes, shape (n_classes, n_samples).

        Each row is completed once, about the centre, to give x. On the columns that it has, its
        squared distance from a mean μ is x'S⁻¹x − 2x'S⁻¹μ + μ'S⁻¹μ, less the variance that the
        missing values leave in x'S⁻¹μ.
        """
        (metric,) = self.metrics
        present = self.moments.present
        slopes, squared_lengths = self._mean_terms
        # `tie` carries the units of a Euclidean rule.
        if squared_lengths.max() > _LARGEST_TERM * self.tie / TIE:
            distances = np.full((self.n_classes, len(block)), np.inf)
            for label in np.flatnonzero(present).tolist():
                distances[label] = self._distances_from(label, block, metric, given_rest)
            return distances

        completed = given_rest.complete(block - self.moments.centre)
        by_row = (-2 * completed) @ slopes
        by_row -= given_rest.variances(slopes)
        by_row += np.where(present, squared_lengths, np.inf)
        by_row += finite(squared_norms(metric.whiten(completed)))[:, None]
        # A row with no values is equally near all the classes, and rounding must not choose one.
        by_row[np.ix_(np.isnan(block).all(axis=1), present)] = 0.0
        return np.ascontiguousarray(by_row.clip(0, out=by_row).T)

    def filled_about(self, means: Floats, block: Floats, given_rest: Conditional) -> Floats:
        """Return the block with each missing value at its expectation, given a mean for each row.

        `means` are measured from the centre. They and the result have the block's shape.
        """
        centre = self.moments.centre
        expected = given_rest.complete(block - centre - means) + means + centre
        return np.where(np.isnan(block), expected, block)

    def block_filled(self, block: Floats) -> Floats:
        """Return the block with each missing value at its expectation, with the rows first.

        That is the mean of its expectations in the classes, weighted by their posteriors. Each is
        linear in the class's mean, so the means are averaged first.
        """
        given_rest = self.given_rest(block)
        posteriors = posterior(self.shared_scores(block, given_rest))
        return self.filled_about(posteriors.T @ self.moments.centred_means, block, given_rest)

    def filled(self, X: Floats) -> Floats:
        """Return `block_filled` for any number of rows. Complete X is returned as it is."""
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(incomplete):
            return X
        filled = X.astype(np.float64)
        filled[incomplete] = self.over_rows(X[incomplete], lambda block: self.block_filled(block).T)
        return filled

    def formula(self, x: Formula) -> Formula | None:
        if self.probabilistic and len(self.metrics) > 1:  # The determinants have no formula.
            return None
        return self.distance_formula(x) * -0.5 + self.bias

    def distance_formula(self, x: Formula) -> Formula:
        present = self.moments.present
        pairs = zip(self.moments.means[present], cycle(self.metrics), strict=False)
        distances = [(x - mean).completed(metric).squared_length(metric) for mean, metric in pairs]
        # A class without rows borrows a neighbour's column, which is then made infinite.
        return joined(distances)[(present.cumsum() - 1).clip(0)] - log(1.0 * present)


@dataclass(frozen=True, kw_only=True)
class _FillingRule(Rule):
    """A rule of distances that has no marginal form, applied to the expected values."""

    complete_rule: Rule
    filler: Marginal

    @lazy
    def block_size(self) -> int:
        return min(self.complete_rule.block_size, self.filler.block_size)

    def block_scores(self, block: Floats) -> Floats:
        return self.complete_rule.block_scores(self.filler.block_filled(block))

    def block_distances(self, block: Floats) -> Floats:
        return self.complete_rule.block_distances(self.filler.block_filled(block))


@dataclass(frozen=True, kw_only=True)
class _AveragingRule(_FillingRule):
    """A rule with posteriors that has no marginal form, averaged over what the values could be.

    The posterior given the values that a row has is the mean of the full posterior over the
    missing ones (multiple imputation). The posterior at their expected values would be as sure as
    if they had been measured. They are drawn from `filler`: from each likely class in turn, with
    that class's posterior as the weight.
    """

    def block_scores(self, block: Floats) -> Floats:
        given_rest = self.filler.given_rest(block)
        chances = posterior(self.filler.shared_scores(block, given_rest))
        errors = self._errors(np.isnan(block), given_rest)
        averaged = np.zeros(chances.shape)
        for _ in range(_MOST_DRAWN_CLASSES):
            labels = chances.argmax(axis=0)  # Each row's likeliest class that is yet to be drawn.
            rows = np.flatnonzero(chances.max(axis=0) >= _LEAST_DRAWN_CHANCE)
            if not len(rows):
                break
            means = self.moments.centred_means[labels]
            expected = self.filler.filled_about(means, block, given_rest)[rows]
            posteriors = sum(
                posterior(self.complete_rule.block_scores(expected + error[rows]))
                for error in errors
            )
            averaged[:, rows] += chances[labels[rows], rows] / len(errors) * posteriors
            chances[labels[rows], rows] = 0.0
        # An unlikely class is taken to be recognized if it is the true one, and keeps its chance.
        return log(averaged + chances)

    def _errors(self, missing: Mask, given_rest: Conditional) -> list[Floats]:
        """Return draws of the missing values' departures from their expectations, in ± pairs.

        Each has the shape of `missing`, and is zero where a value is present. A whole residual
        less its own expectation, given its other columns, has just that conditional law.
        """
        errors = []
        for residual in self._residual_draws:
            residuals = np.broadcast_to(residual, missing.shape)
            error = np.where(missing, residuals - given_rest.complete(residuals), 0.0)
            errors += [error, -error]
        return errors

    @lazy
    def _residual_draws(self) -> Floats:
        """Residuals with the pooled covariance, shape (_DRAWN_PAIRS, n_features).

        They are the same for every row, so that an answer depends on the row alone. So few draws
        could miss a column's variance by chance, so each column is scaled to have it exactly.
        """
        values, vectors = self.moments.within.spectrum()
        normals = np.random.default_rng(0).standard_normal(
            (max(len(vectors), _DRAWN_PAIRS), _DRAWN_PAIRS)
        )
        orthogonal, _ = np.linalg.qr(normals)  # Orthogonal draws cover more directions.
        # The symmetric root is the same however the scatter is held, and so for a saved model.
        draws = (orthogonal[: len(vectors)].T @ vectors * np.sqrt(values)) @ vectors.T
        sizes = np.sqrt(np.square(draws).mean(axis=0)).clip(1e-300)
        deviations = np.sqrt(self.moments.within.diagonal / max(self.moments.dof, 1.0))
        return np.asarray(draws / sizes * deviations)


def for_gaps(rule: Rule) -> Rule:
    """Return the rule's counterpart for rows with missing values."""
    if len(rule.members) > 1:
        return EnsembleRule.of([for_gaps(member) for member in rule.members], rule.moments)
    laws = rule.normal_laws
    if laws is None:
        filler = Marginal.pooled(rule.moments)
        kind = _FillingRule
        if rule.priors is not None:
            filler = replace(filler, bias=log(rule.priors))
            kind = _AveragingRule
        return kind(
            moments=rule.moments,
            priors=rule.priors,
            costs=rule.costs,
            tie=rule.tie,
            complete_rule=rule,
            filler=filler,
        )
    metrics, bias = laws
    return Marginal(
        moments=rule.moments,
        priors=rule.priors,
        costs=rule.costs,
        tie=rule.tie,
        metrics=metrics,
        bias=bias,
    )
