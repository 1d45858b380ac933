"""PLS-DA: the linear rule on partial least squares components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Mask
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import COUNT_OR_AUTO, option
from discrim.core.rank import regularized_columns, standardizing_scale
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric
from discrim.methods.method import Method, Records, costs_option, priors_option
from discrim.rules.covariance import require_spread
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.paths import nested_densities, whitened_directions

# "auto" tries up to this many components, or twice the classes if that is more. Later components
# seldom add anything that the linear rule with shrinkage would not.
_MOST_COMPONENTS = 20
# The automatic choice among methods tries PLS only on many columns with few rows to each. On other
# tables it would only repeat the linear rule.
_LEAST_AUTO_COLUMNS = 20
_MOST_AUTO_ROWS_PER_COLUMN = 10
# No further component is drawn once only rounding is left: of the squared covariances with the
# classes, as a share of what there was, or of the variance of a standardized score.
_EXHAUSTED_COVARIANCE = 1e-22
_EXHAUSTED_VARIANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class PLSState(State):
    directions: Floats  # (n_features, n_components): they take centred rows to scores.
    vip: Floats  # (n_features,)
    # These three have shape (n_components,), and are cumulative.
    r2x: Floats
    r2y: Floats
    q2: Floats

    @property
    def regularized(self) -> bool:
        return True


class _PLSRule(LinearRule):
    @property
    def degree(self) -> int:
        """Its functions of the columns are shown, though it classifies on axes."""
        return 1


@dataclass(frozen=True, kw_only=True)
class PLS(Method[PLSState]):
    """The linear rule on the components that covary most with the class indicators."""

    name = "pls"
    probabilistic = True
    needs_all_rows = False
    exportable = True
    complexity = 50

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: Any = option(COUNT_OR_AUTO, "auto", shared=True)  # A count, or "auto".

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        rows = self.required_rows(rows)
        require_spread(moments)
        cv = InnerCV.of(rows, self.class_loss_weights(moments.counts))
        if self.components == "auto":
            scored, q2 = _validated(cv, _most_components(cv))
            n_components = cv.simplest_within_se(scored).options["components"]
        elif self.components > moments.width:
            raise DiscrimError("more_than_columns", option="components", most=moments.width)
        else:
            n_components = self.components
            _, q2 = _validated(cv, n_components)
        fit = PartialLeastSquares.of(moments, n_components)
        state = PLSState(
            directions=fit.directions,
            vip=fit.vip,
            r2x=fit.r2x.cumsum(),
            r2y=fit.r2y.cumsum(),
            q2=q2[: len(fit.r2y)],
        )
        return self.restore(moments, state)

    def restore(self, moments: Moments, state: PLSState) -> Rule:
        metric = DenseMetric(whitened_directions(moments, state.directions))
        priors = self.class_priors(moments)
        _, notices = regularized_columns(moments)
        return _PLSRule(
            moments=moments,
            metric=metric,
            bias=log(priors),
            priors=priors,
            costs=self.costs,
            notices=notices,
            state=state,
            axes=canonical_axes(moments, metric, moments.counts) if metric.rank else None,
        )

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        if cv.width < max(_LEAST_AUTO_COLUMNS, len(cv.batch) / _MOST_AUTO_ROWS_PER_COLUMN):
            return []
        scored, _ = _validated(cv, _most_components(cv))
        return [cv.simplest_within_se(scored)]

    def sentences(self, rule: Rule) -> list[Message]:
        records = self._component_records(rule)
        return [Message("report.paper_pls", records[-1])] if records else []

    def notices(self, rule: Rule) -> list[Message]:
        records = self._component_records(rule)
        code = "pls_tuned" if self.components == "auto" else "pls_fit"
        return [notice(code, **records[-1])] if records else []

    def tables(self, rule: Rule) -> dict[str, Records]:
        state = self.state_of(rule)
        if state is None:
            return {}
        pairs = zip(rule.moments.schema.columns, state.vip.tolist(), strict=True)
        importance = [{"variable": name, "vip": vip} for name, vip in pairs]
        return {"pls": self._component_records(rule), "importance": importance}

    def _component_records(self, rule: Rule) -> Records:
        state = self.state_of(rule)
        if state is None:
            return []
        figures = np.column_stack([state.r2x, state.r2y, state.q2]).tolist()
        return [
            {"component": number, "r2x": r2x, "r2y": r2y, "q2": q2}
            for number, (r2x, r2y, q2) in enumerate(figures, start=1)
        ]


@dataclass(frozen=True)
class PartialLeastSquares:
    """The regression of the standardized class indicators on the standardized columns."""

    directions: Floats  # (n_features, n_components): they take centred rows to scores.
    loadings: Floats  # (n_components, n_classes): they take scores to centred indicators.
    r2x: Floats  # (n_components,): the share of the columns' variance that each explains.
    r2y: Floats  # (n_components,): the same for the indicators' variance.
    weights: Floats  # (n_components, n_features), each of unit length.

    @staticmethod
    def of(moments: Moments, most_components: int) -> PartialLeastSquares:
        """Return the fit by Dayal and MacGregor's (1997) kernel algorithm, from moments alone.

        It has fewer components than asked if those leave nothing to explain.
        """
        scale = standardizing_scale(moments)
        class_shares = moments.counts / moments.n
        indicator_deviations = np.sqrt(class_shares * (1 - class_shares)).clip(1e-150)
        # X'Y/n, which is all that is deflated: (n_features, n_classes).
        covariances = (moments.centred_means * scale).T * (class_shares / indicator_deviations)
        exhausted = _EXHAUSTED_COVARIANCE * np.square(covariances).sum()
        weights, rotations, x_loadings = np.zeros((3, most_components, moments.width))
        y_loadings = np.zeros((most_components, len(class_shares)))
        variances = np.zeros(most_components)
        count = 0
        while count < most_components:
            values, vectors = np.linalg.eigh(covariances.T @ covariances)
            if values[-1] <= exhausted:
                break
            weight = covariances @ vectors[:, -1] / np.sqrt(values[-1])
            weight *= np.sign(weight[np.abs(weight).argmax()])
            # The rotation gives the score from the original columns, as if they were deflated.
            rotation = weight - x_loadings[:count] @ weight @ rotations[:count]
            direction = rotation * scale
            scatter_product = moments.within.apply(direction) + moments.between.apply(direction)
            score_covariances = scatter_product * scale / moments.n
            variance = rotation @ score_covariances
            if variance < _EXHAUSTED_VARIANCE:
                break
            weights[count] = weight
            rotations[count] = rotation
            variances[count] = variance
            x_loadings[count] = score_covariances / variance
            y_loadings[count] = rotation @ covariances / variance
            covariances -= np.outer(score_covariances, y_loadings[count])
            count += 1
        r2x = variances * np.square(x_loadings).sum(axis=1) / max(np.count_nonzero(scale), 1)
        r2y = variances * np.square(y_loadings).sum(axis=1) / moments.n_present
        return PartialLeastSquares(
            directions=(rotations[:count] * scale).T,
            loadings=y_loadings[:count] * indicator_deviations,
            r2x=r2x[:count],
            r2y=r2y[:count],
            weights=weights[:count],
        )

    @property
    def vip(self) -> Floats:
        """Wold's variable importance in projection, shape (n_features,). Its mean square is 1."""
        squares = self.r2y @ np.square(self.weights) / (self.r2y.sum() or 1.0)
        return np.asarray(np.sqrt(len(squares) * squares))


def _most_components(cv: InnerCV) -> int:
    wanted = max(_MOST_COMPONENTS, 2 * cv.n_classes)
    return max(min(wanted, cv.width, len(cv.batch) // 2), 1)


def _validated(cv: InnerCV, most: int) -> tuple[list[CandidateScore], Floats]:
    """Return the scores of 1 to `most` components, and their Q², shape (most,).

    Q² is 1 − PRESS/TSS for the held-out class indicators, averaged over the classes.
    """
    batch = cv.batch

    def of_fold(held_out: Mask) -> Floats:
        moments = cv.moments(~held_out)
        X = batch.X[held_out]
        fit = PartialLeastSquares.of(moments, most)
        scores = ((X - moments.centre) @ fit.directions).T
        terms = np.zeros((most, cv.n_classes, len(X)))
        terms[: len(scores)] = fit.loadings[:, :, None] * scores[:, None]
        predicted = terms.cumsum(axis=0) + moments.counts[:, None] / moments.n
        return np.array([nested_densities(moments, fit.directions, X, most), predicted])

    densities, predicted = cv.over_folds(of_fold)
    indicators = np.arange(cv.n_classes)[:, None] == batch.codes
    press = np.square(predicted - indicators) @ batch.frequencies
    class_shares = cv.counts / cv.counts.sum()
    total_squares = cv.counts * (1 - class_shares)
    q2 = 1 - (press / total_squares.clip(1e-300))[:, class_shares > 0].mean(axis=1)
    settings = [{"components": count} for count in range(1, most + 1)]
    return cv.score(settings, densities), q2
