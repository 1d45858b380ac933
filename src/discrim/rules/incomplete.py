"""Rules for rows with missing values. A row's own class plays no part in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Mask
from discrim.core.decisions import log, posterior
from discrim.core.formula import Formula, joined
from discrim.core.gaps import conditional, filling_metric, gap_block_rows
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


class _ClassFit(NamedTuple):
    """How a block of incomplete rows fits one class."""

    label: int
    residuals: Floats  # (n_samples, n_features): from the mean, with expected values filled in.
    distances: Floats  # (n_samples,): squared, on the columns that each row has.
    log_det_change: Floats  # (n_samples,): from all the columns to those.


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
        return gap_block_rows(self.moments.width)

    def class_fits(self, block: Floats) -> Iterator[_ClassFit]:
        """Yield how the block fits each class that has rows."""
        missing = np.isnan(block)
        moments = self.moments
        for index, label in enumerate(np.flatnonzero(moments.present).tolist()):
            if index < len(self.metrics):  # A shared metric is conditioned only once.
                metric = self.metrics[index]
                given_rest = conditional(metric, missing)
            residuals = given_rest.complete(block - moments.anchors[label] - moments.offsets[label])
            distances = finite(np.square(metric.whiten(residuals)).sum(axis=1))
            yield _ClassFit(label, residuals, distances, given_rest.log_det_change)

    def block_distances(self, block: Floats) -> Floats:
        distances = np.full((self.n_classes, len(block)), np.inf)
        for fit in self.class_fits(block):
            distances[fit.label] = fit.distances
        return distances

    def block_scores(self, block: Floats) -> Floats:
        scores = np.full((self.n_classes, len(block)), -np.inf)
        determinants_differ = self.probabilistic and len(self.metrics) > 1
        for fit in self.class_fits(block):
            terms = fit.distances + fit.log_det_change if determinants_differ else fit.distances
            scores[fit.label] = self.bias[fit.label] - 0.5 * terms
        return scores

    def block_filled(self, block: Floats) -> Floats:
        """Return the block with each missing value at its expectation, with the rows first.

        That is the mean of its expectations in the classes, weighted by their posteriors.
        """
        posteriors = posterior(self.block_scores(block))
        expected = np.zeros(block.shape)
        for fit in self.class_fits(block):
            completed = fit.residuals + self.moments.means[fit.label]
            expected += posteriors[fit.label, :, None] * completed
        return np.where(np.isnan(block), expected, block)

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
        chances = posterior(self.filler.block_scores(block))
        likeliest = np.argsort(-chances, axis=0, kind="stable")[:_MOST_DRAWN_CLASSES]
        drawn = np.zeros(chances.shape, bool)
        np.put_along_axis(drawn, likeliest, True, axis=0)
        drawn &= chances >= _LEAST_DRAWN_CHANCE
        errors = self._errors(np.isnan(block))
        # An unlikely class is taken to be recognized if it is the true one, and keeps its chance.
        averaged = np.where(drawn, 0.0, chances)
        for fit in self.filler.class_fits(block):
            rows = np.flatnonzero(drawn[fit.label])
            if not len(rows):
                continue
            expected = fit.residuals[rows] + self.moments.means[fit.label]
            expected = np.where(np.isnan(block[rows]), expected, block[rows])
            weights = chances[fit.label, rows] / len(errors)
            for error in errors:
                scores = self.complete_rule.block_scores(expected + error[rows])
                averaged[:, rows] += weights * posterior(scores)
        return log(averaged)

    def _errors(self, missing: Mask) -> list[Floats]:
        """Return draws of the missing values' departures from their expectations, in ± pairs.

        Each has the shape of `missing`, and is zero where a value is present. A whole residual
        less its own expectation, given its other columns, has just that conditional law.
        """
        given_rest = conditional(self.filler.metrics[0], missing)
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
