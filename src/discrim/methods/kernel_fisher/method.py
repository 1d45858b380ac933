"""Fisher's rule in a kernel's feature space, on a Nyström basis of landmark rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, spans
from discrim.core.canonical import canonical_axes
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.options import COUNT, FLAG, POSITIVE, SEED, choice, option
from discrim.core.rank import standardizing
from discrim.core.rows import Batch, Rows
from discrim.methods.kernel_fisher.pilot import Pilot, even_draw
from discrim.methods.kernel_fisher.posteriors import best_ridge, calibrated, remove_loo_bias
from discrim.methods.kernel_fisher.ridge import (
    Regression,
    for_choosing,
    left_out,
    nystroem_basis,
)
from discrim.methods.kernel_fisher.rule import KernelFunction, KernelRule, KernelState
from discrim.methods.method import Method, components_option, costs_option, priors_option
from discrim.rules.covariance import pooled_metric, require_spread
from discrim.rules.rule import Rule
from discrim.tuning.inner_cv import CandidateScore, InnerCV

# Gamma times the columns, and the ridge times the rows: a ridge fades as a prior's weight does.
_WIDTHS = {"rbf": (0.2, 1.0, 4.0), "laplacian": (0.5, 2.0), "polynomial": (1.0,)}
_RIDGES = np.array([10, 3, 1, 0.3, 0.1, 0.03, 3e-3, 1e-4])
_PILOT_LANDMARKS = 200
_BLOCK_ROWS = 2048


def _rounded(value: float) -> float:
    """So that it can be typed."""
    return float(f"{value:.2g}")


@dataclass(frozen=True, kw_only=True)
class KernelFisher(Method):
    name = "kernel-fisher"
    needs_all_rows = True
    probabilistic = True
    state_type = KernelState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()
    kernel: str = option(choice(*_WIDTHS, "linear"), "rbf")
    gamma: float | None = option(POSITIVE, needs={"kernel": tuple(_WIDTHS)})
    degree: int = option(COUNT, 3, needs={"kernel": ("polynomial",)})
    ridge: float | None = option(POSITIVE)
    landmarks: int = option(COUNT, 500)
    relevance: bool = option(FLAG, False, needs={"kernel": ("rbf", "laplacian")})
    seed: int = option(SEED, 0)

    def restore(self, moments: Moments, state: KernelState) -> Rule:
        usual = 1.0 if self.kernel == "linear" else 1 / max(int(np.count_nonzero(state.scale)), 1)
        return KernelRule(
            moments=moments,
            kernel=KernelFunction(self.kernel, state.gamma or self.gamma or usual, self.degree),
            priors=None if state.slopes is None else self.class_priors(moments),
            costs=self.costs,
            state=state,
            axes=state.axes,
        )

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        assert rows is not None
        require_spread(moments)
        scale = standardizing(moments)
        if not scale.any():
            raise DiscrimError("all_constant", columns=list(moments.schema.columns))
        batch = rows.where(lambda batch: batch.frequencies > 0).concatenate()
        batch = replace(batch, X=(batch.X - moments.centre) * scale)
        standardized = rows.with_batch(batch)
        if self.kernel == "linear" and not self.ridge:
            return self.restore(moments, self._plain(standardized, scale))
        trial = InnerCV.of(standardized, self.class_loss_weights(moments.counts))
        if self.kernel == "linear":
            state = self._fitted(
                KernelFunction("linear"), batch, batch.X[:0], trial, moments.counts, scale
            )
            return self.restore(moments, state)
        pilot = self._pilot(trial, scale)
        if self.relevance:
            pilot = pilot.by_relevance()
            batch = replace(batch, X=batch.X * pilot.relevance)
            trial = trial.with_columns(trial.batch.X * pilot.relevance, trial.schema)
        if self.landmarks < min(len(batch), len(trial.batch)):
            landmarks = trial.batch.X[pilot.more_landmarks(self.landmarks, self.seed)]
        else:
            landmarks = batch.X[even_draw(batch.codes, self.landmarks, self.seed)]
        scale = scale * pilot.relevance
        state = self._fitted(self._kernel(pilot), batch, landmarks, trial, moments.counts, scale)
        relevance = pilot.relevance * (scale > 0) if self.relevance else None
        return self.restore(moments, replace(state, relevance=relevance))

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        moments = trial.moments(trial.folds >= 0)
        scale = standardizing(moments)
        trial = trial.with_columns((trial.batch.X - moments.centre) * scale, trial.schema)
        pilot, rows = self._pilot(trial, scale), len(trial.batch)
        kernel = self._kernel(pilot)
        options = {"kernel": self.kernel, "gamma": kernel.gamma}
        options |= {"landmarks": self.landmarks} if rows > KernelFisher.landmarks else {}
        if 1 < trial.width <= rows / 2:
            # It is learned from the rows that judge it, so more columns must gain more clearly.
            scaled, errors = pilot.by_relevance(), 2 + 5 * trial.width / rows
            if not trial.within_se(pilot.tried, scaled.tried, errors):
                pilot, options = scaled, options | {"relevance": True}

        def exactly() -> CandidateScore:
            landmarks = pilot.more_landmarks(KernelFisher.landmarks, self.seed)
            return replace(pilot, kernel=kernel).on(landmarks, pilot.relevance).tried

        rough = rows >= 1.5 * _PILOT_LANDMARKS
        return [replace(pilot.tried, options=options, rescore=exactly if rough else None)]

    def sentences(self, rule: Rule) -> list[Message]:
        found = self._settings(rule)
        weighed = [Message("report.paper_relevance")] * self.relevance
        return [Message("report.paper_kernel", found), *weighed] if found else []

    def notices(self, rule: Rule) -> list[Message]:
        found = self._settings(rule)
        said = [notice("kernel_tuned", **found)] * bool(found and not (self.gamma and self.ridge))
        overfits = self.relevance and rule.moments.n < 5 * rule.moments.width
        return said + [notice("relevance_overfits")] * overfits

    def tables(self, rule: Rule) -> dict[str, list[dict[str, Any]]]:
        if not isinstance(rule.members[0].state, KernelState) or not self.relevance:
            return {}
        factors = np.mean([vars(each.state)["relevance"] for each in rule.members], axis=0)
        pairs = zip(rule.moments.schema.columns, factors.tolist(), strict=True)
        return {"importance": [{"variable": name, "relevance": each} for name, each in pairs]}

    def _settings(self, rule: Rule) -> dict[str, object]:
        state = vars(rule.members[0].state)
        if not (state.get("gamma") and state.get("ridge")):
            return {}
        kernel = Message(f"choice.kernel:{self.kernel}")
        return {"kernel": kernel, "gamma": state["gamma"], "ridge": state["ridge"]}

    def _pilot(self, trial: InnerCV, scale: Floats) -> Pilot:
        widths = [_rounded(each / max(int((scale > 0).sum()), 1)) for each in _WIDTHS[self.kernel]]
        gammas = [self.gamma] if self.gamma else widths
        return Pilot.best(
            trial,
            [KernelFunction(self.kernel, gamma, self.degree) for gamma in gammas],
            even_draw(trial.batch.codes, min(self.landmarks, _PILOT_LANDMARKS), self.seed),
            self._ridges(trial.counts.sum()),
            np.ones(trial.width),
        )

    def _kernel(self, pilot: Pilot) -> KernelFunction:
        """A pilot with few landmarks for its rows favours too wide a kernel."""
        kernel, few = pilot.kernel, len(pilot.landmarks)
        coarse = self.landmarks > 2 * few and len(pilot.trial.batch) > 3.5 * few
        chosen = kernel.bounded and not self.gamma
        return replace(kernel, gamma=2 * kernel.gamma) if coarse and chosen else kernel

    def _ridges(self, rows: float) -> Floats:
        return np.array([self.ridge] if self.ridge else [_rounded(r / rows) for r in _RIDGES])

    def _plain(self, rows: Rows, scale: Floats) -> KernelState:
        """Fisher's own rule, with the linear rule's posteriors."""
        moments, metric, _, _ = pooled_metric(moments_of(rows, False), rows, "when-needed")
        axes = canonical_axes(moments, metric, moments.counts).keep(self.components)
        return KernelState(
            scale=scale,
            landmarks=np.empty((0, moments.width)),
            axes=axes,
            slopes=axes.centroids,
            constants=-0.5 * np.square(axes.centroids).sum(axis=1),
        )

    def _fitted(
        self,
        kernel: KernelFunction,
        batch: Batch,
        landmarks: Floats,
        trial: InnerCV,
        totals: Floats,
        scale: Floats,
    ) -> KernelState:
        """The rows and landmarks are already multiplied by `scale`."""
        landmarks = np.unique(landmarks, axis=0)
        basis = (
            nystroem_basis(kernel(landmarks, landmarks)) if len(landmarks) else np.eye(trial.width)
        )
        # The sample stands for all the rows, so its classes get their proportions back.
        sample, ridges = trial.batch, self._ridges(totals.sum())
        weights = sample.frequencies * (totals / trial.counts.clip(1e-300))[sample.codes]
        features = np.vstack(
            threads.parallel_map(
                lambda span: kernel(sample.X[span], landmarks) @ basis, spans(0, len(sample), 400)
            )
        )
        fit = Regression.of(features, sample.codes, weights, len(totals))
        scarcity = totals.sum() / trial.counts.sum() if trial.sampled else 1.0
        features = for_choosing(features) if kernel.bounded else features
        values = left_out(fit, features, weights, trial, ridges * scarcity)
        best = best_ridge(trial, values).options["at"]
        if trial.sampled:
            fit = _regression(kernel, landmarks, batch, len(totals)).on(basis)
        axes, turn = fit.axes(ridges[best], basis)
        axes = axes.keep(self.components)
        # The axes' scales differ widely, so the linear rule is fitted on an even basis for them.
        even, upper = np.linalg.qr(turn[:, : axes.count])
        slopes, constants = calibrated(even.T @ remove_loo_bias(values[best], trial), trial)
        return KernelState(
            scale=scale,
            landmarks=landmarks,
            axes=axes,
            slopes=np.linalg.solve(upper, slopes.T).T,
            constants=constants,
            gamma=kernel.gamma if len(landmarks) else None,
            ridge=float(ridges[best]),
        )


def _regression(
    kernel: KernelFunction, landmarks: Floats, batch: Batch, classes: int
) -> Regression:
    """On the kernel values of all the rows, a block at a time."""
    weights, running = batch.frequencies, list[Regression]()

    def of_block(span: slice) -> Regression:
        values = kernel(batch.X[span], landmarks)
        return Regression.of(values, batch.codes[span], weights[span], classes)

    def take(part: Regression) -> None:
        running[:] = [running[0].merge(part) if running else part]

    threads.each(of_block, spans(0, len(batch), _BLOCK_ROWS), take)
    return running[0]
