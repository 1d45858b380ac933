"""Fisher's rule in a kernel's feature space, on a Nyström basis of landmark rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.backends.moments import moments_of
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.canonical import canonical_axes
from discrim.core.moments import Moments
from discrim.core.options import COUNT, POSITIVE, SEED, choice, option
from discrim.core.rank import standardizing
from discrim.core.rows import Batch, Rows
from discrim.messages import DiscrimError, Message, notice
from discrim.methods.method import Method, components_option, costs_option, priors_option
from discrim.rules.covariance import pooled_metric, require_spread
from discrim.rules.kernel import Kernel, KernelRule, KernelState
from discrim.rules.kernel_ridge import Regression, calibrated, left_out, linear_on, nystroem_basis
from discrim.rules.rule import Rule
from discrim.rules.trial import Trial, Tried, least_loss
from discrim.runtime import progress, threads

# Gamma times the columns, and the ridge times the rows: a ridge fades as a prior's weight does.
_WIDTHS = {"rbf": (0.2, 1.0, 4.0), "laplacian": (0.5, 2.0), "polynomial": (1.0,), "linear": ()}
_RIDGES = np.array([10, 3, 1, 0.3, 0.1, 0.03, 3e-3, 1e-4])
_SEARCH_LANDMARKS = 200
_BLOCK_ROWS = 2048


def _rounded(value: float) -> float:
    """So that it can be typed."""
    return float(f"{value:.2g}")


@dataclass(frozen=True, kw_only=True)
class KernelFisher(Method):
    name = "kernel-fisher"
    gathers = True
    probabilistic = True
    state = KernelState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()
    kernel: str = option(choice(*_WIDTHS), "rbf")
    gamma: float | None = option(POSITIVE, needs={"kernel": ("rbf", "laplacian", "polynomial")})
    degree: int = option(COUNT, 3, needs={"kernel": ("polynomial",)})
    ridge: float | None = option(POSITIVE)
    landmarks: int = option(COUNT, 500)
    seed: int = option(SEED, 0)

    def restore(self, moments: Moments, state: KernelState) -> Rule:
        usual = 1.0 if self.kernel == "linear" else 1 / max(int(np.count_nonzero(state.scale)), 1)
        return KernelRule(
            moments=moments,
            kernel=Kernel(self.kernel, state.gamma or self.gamma or usual, self.degree),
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
        batch = rows.where(lambda batch: batch.frequencies > 0).gather()
        batch = replace(batch, X=(batch.X - moments.centre) * scale)
        standardized = rows.holding(batch)
        if self.kernel == "linear" and not self.ridge:
            return self.restore(moments, self._plain(standardized, scale))
        trial = Trial.of(standardized, self.emphasis(moments.counts))
        kernels = self._kernels(scale)
        if len(kernels) > 1:
            kernels = [replace(kernels[0], gamma=self._best(trial, kernels).options["gamma"])]
        return self.restore(moments, self._fitted(kernels[0], batch, trial, moments.counts, scale))

    def tried(self, trial: Trial) -> list[Tried]:
        moments = trial.moments(trial.folds >= 0)
        scale = standardizing(moments)
        trial = trial.on((trial.batch.X - moments.centre) * scale, trial.schema)
        best = self._best(trial, self._kernels(scale))
        more = {"landmarks": self.landmarks} if len(trial.batch) > KernelFisher.landmarks else {}
        best = replace(best, options={"kernel": self.kernel, **best.options, **more})
        if len(trial.batch) < 1.5 * _SEARCH_LANDMARKS:
            return [best]
        kernel = Kernel(self.kernel, best.options["gamma"], self.degree)
        return [replace(best, exactly=partial(self._best, trial, [kernel], self.landmarks))]

    def sentences(self, rule: Rule) -> list[Message]:
        found = self._settings(rule)
        return [Message("report.paper_kernel", found)] if found else []

    def remarks(self, rule: Rule) -> list[Message]:
        found = self._settings(rule)
        return (
            [notice("kernel_tuned", **found)] if found and not (self.gamma and self.ridge) else []
        )

    def _settings(self, rule: Rule) -> dict[str, object]:
        state = vars(rule.members[0].state)
        if not (state.get("gamma") and state.get("ridge")):
            return {}
        kernel = Message(f"choice.kernel:{self.kernel}")
        return {"kernel": kernel, "gamma": state["gamma"], "ridge": state["ridge"]}

    def _kernels(self, scale: Floats) -> list[Kernel]:
        widths = [_rounded(each / max(int((scale > 0).sum()), 1)) for each in _WIDTHS[self.kernel]]
        gammas = [self.gamma] if self.gamma else widths or [1.0]
        return [Kernel(self.kernel, gamma, self.degree) for gamma in gammas]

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

    def _best(self, trial: Trial, kernels: list[Kernel], most: int = _SEARCH_LANDMARKS) -> Tried:
        """Widths are compared on few landmarks, which ranks them at a small part of the cost."""
        batch, weights = trial.batch, trial.batch.frequencies
        at = self._landmark_rows(batch.codes, min(self.landmarks, most))
        arguments, ridges = kernels[0].arguments(batch.X, batch.X[at]), self._ridges(weights.sum())

        def of_kernel(kernel: Kernel) -> Tried:
            values = kernel.of(arguments)
            features = values @ nystroem_basis(values[at])
            fit = Regression.of(features, batch.codes, weights, len(trial.counts))
            tried = _judged(trial, _tamed(left_out(fit, features, weights, trial, ridges)))
            return replace(least_loss(tried), options={"gamma": kernel.gamma})

        return least_loss(threads.gathered(of_kernel, progress.tracked(kernels, len(kernels))))

    def _fitted(
        self, kernel: Kernel, batch: Batch, trial: Trial, totals: Floats, scale: Floats
    ) -> KernelState:
        if kernel.kind == "linear":
            landmarks, basis = np.empty((0, len(scale))), np.eye(len(scale))
        else:
            landmarks = np.unique(batch.X[self._landmark_rows(batch.codes, self.landmarks)], axis=0)
            basis = nystroem_basis(kernel(landmarks, landmarks))
        # The sample stands for all the rows, so its classes get their proportions back.
        sample, ridges = trial.batch, self._ridges(totals.sum())
        weights = sample.frequencies * (totals / trial.counts.clip(1e-300))[sample.codes]
        features = np.vstack(
            threads.gathered(
                lambda span: kernel(sample.X[span], landmarks) @ basis, spans(0, len(sample), 400)
            )
        )
        fit = Regression.of(features, sample.codes, weights, len(totals))
        scarcity = totals.sum() / trial.counts.sum() if trial.sampled else 1.0
        values = _tamed(left_out(fit, features, weights, trial, ridges * scarcity))
        best = least_loss(_judged(trial, values)).options["at"]
        if trial.sampled:
            fit = _regression(kernel, landmarks, batch, len(totals)).on(basis)
        axes, turn = fit.axes(ridges[best], basis)
        axes = axes.keep(self.components)
        # The axes' scales differ widely, so the linear rule is fitted on an even basis for them.
        even, upper = np.linalg.qr(turn[:, : axes.count])
        slopes, constants = calibrated(even.T @ values[best], trial)
        return KernelState(
            scale=scale,
            landmarks=landmarks,
            axes=axes,
            slopes=np.linalg.solve(upper, slopes.T).T,
            constants=constants,
            gamma=kernel.gamma if len(landmarks) else None,
            ridge=float(ridges[best]),
        )

    def _landmark_rows(self, codes: Ints, most: int) -> Ints:
        """Rows drawn from each class in turn, so that a rare class has its share."""
        shuffled = np.random.default_rng(self.seed).permutation(len(codes))
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        turns = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
        return np.asarray(by_class[np.argsort(turns, kind="stable")[:most]])


def _tamed(values: Floats) -> Floats:
    """A row of great leverage is fitted wildly once left out, which would swamp a covariance."""
    return np.asarray(values / np.linalg.norm(values, axis=1, keepdims=True).clip(1))


def _judged(trial: Trial, values: Floats) -> list[Tried]:
    slopes, constants = linear_on(values, trial)
    densities = slopes @ values + constants[..., None]
    return trial.judged([{"at": at} for at in range(len(values))], densities)


def _regression(kernel: Kernel, landmarks: Floats, batch: Batch, classes: int) -> Regression:
    """On the kernel values of all the rows, a block at a time."""
    weights, running = batch.frequencies, list[Regression]()

    def of_block(span: slice) -> Regression:
        values = kernel(batch.X[span], landmarks)
        return Regression.of(values, batch.codes[span], weights[span], classes)

    def take(part: Regression) -> None:
        running[:] = [running[0].merge(part) if running else part]

    threads.each(of_block, spans(0, len(batch), _BLOCK_ROWS), take)
    return running[0]
