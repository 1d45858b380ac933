"""Fisher's rule in a kernel's feature space, which some landmark rows span (Nyström's method)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, spans
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.options import COUNT, FLAG, POSITIVE, choice, option, seed_option
from discrim.core.rank import standardizing_scale
from discrim.core.rows import Batch, Rows
from discrim.methods.kernel_fisher.kernels import KernelFunction
from discrim.methods.kernel_fisher.pilot import Pilot, even_draw
from discrim.methods.kernel_fisher.posteriors import (
    best_ridge,
    calibrated_linear_form,
    remove_loo_bias,
)
from discrim.methods.kernel_fisher.ridge import (
    LeftOutValues,
    Regression,
    in_tuning_precision,
    nystroem_basis,
    nystroem_features,
)
from discrim.methods.kernel_fisher.rule import KernelRule, KernelState
from discrim.methods.method import Method, Records, components_option, costs_option, priors_option
from discrim.rules.covariance import require_spread
from discrim.rules.rule import Rule
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.shrinkage import tuned_pooled_metric

# The values of γ that are tried, times the number of columns. They lie about scikit-learn's 1.
_GAMMAS = {"rbf": (0.2, 1.0, 4.0), "laplacian": (0.5, 2.0), "polynomial": (1.0,)}
# The ridges that are tried, times the number of rows: a ridge fades as a prior's weight does.
_RIDGES = np.array([10, 3, 1, 0.3, 0.1, 0.03, 3e-3, 1e-4])
# The automatic choice searches from this one. A firm ridge suits many classes, where a try is dear.
_AUTO_FIRST_RIDGE = 1

# More landmarks are more accurate, and a fit's time grows as their square. So the pilot has few,
# and the automatic choice, which is asked for accuracy, has more than the default.
_PILOT_LANDMARKS = 200
_DEFAULT_LANDMARKS = 500
_AUTO_LANDMARKS = 800
# A pilot with few landmarks for its rows favours too wide a kernel. So its γ is doubled if it has
# this many rows a landmark, and the real fit has over twice its landmarks.
_COARSE_ROWS_PER_LANDMARK = 3.5
# From this many rows a landmark, a pilot does noticeably worse than the real fit would.
_ROUGH_ROWS_PER_LANDMARK = 1.5
# Its loss may then be about this many times the real fit's. But a rule so smooth that its degrees
# of freedom are under this share of its landmarks has landmarks to spare, and gains little.
_ROUGH_PENALTY = 1.4
_SMOOTH_SHARE = 0.3
_SMOOTH_PENALTY = 1.03

# Relevance is learned from the rows that judge it. So the automatic choice tries it only from two
# rows a column, and it must gain 2 + 5 columns/rows standard errors. Under five rows a column,
# relevance that the user asks for gets a notice.
_LEAST_ROWS_PER_COLUMN_FOR_RELEVANCE = 2
_RELEVANCE_STANDARD_ERRORS = 2
_RELEVANCE_OVERFITS_BELOW = 5

# The rows whose kernel values one task works out: for the inner sample, and for all the rows.
_SAMPLE_BLOCK_ROWS = 400
_BLOCK_ROWS = 2048


@dataclass(frozen=True, kw_only=True)
class KernelFisher(Method[KernelState]):
    """Fisher's axes through a kernel's feature space, and a linear rule on them for posteriors."""

    name = "kernel-fisher"
    probabilistic = True
    complexity = 100

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()
    kernel: str = option(choice(*_GAMMAS, "linear"), "rbf")
    gamma: float | None = option(POSITIVE, needs={"kernel": tuple(_GAMMAS)})
    degree: int = option(COUNT, 3, needs={"kernel": ("polynomial",)})
    ridge: float | None = option(POSITIVE)
    landmarks: int = option(COUNT, _DEFAULT_LANDMARKS)
    relevance: bool = option(FLAG, False, needs={"kernel": ("rbf", "laplacian")})
    seed: int = seed_option()

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        rows = self.required_rows(rows)
        require_spread(moments)
        scale = standardizing_scale(moments)
        if not scale.any():
            raise DiscrimError("all_constant", columns=list(moments.schema.columns))
        batch = self.training_batch(rows)
        batch = replace(batch, X=(batch.X - moments.centre) * scale)
        standardized = rows.with_batch(batch)
        if self.kernel == "linear" and not self.ridge:
            return self.restore(moments, self._classical_state(standardized, scale))
        cv = InnerCV.of(standardized, self.class_loss_weights(moments.counts))
        if self.kernel == "linear":
            no_landmarks = batch.X[:0]
            kernel = KernelFunction("linear")
            state, held_out = self._final_fit(
                kernel, batch, no_landmarks, cv, moments.counts, scale
            )
        else:
            state, held_out = self._fit_after_pilot(batch, cv, moments.counts, scale)
        return replace(self.restore(moments, state), held_out_densities=held_out)

    def restore(self, moments: Moments, state: KernelState) -> Rule:
        priors = self.class_priors(moments)
        return KernelRule(
            moments=moments,
            priors=priors,
            costs=self.costs,
            state=state,
            axes=state.axes,
            kernel=KernelFunction(self.kernel, state.gamma or 1.0, self.degree),
            slopes=state.slopes,
            intercepts=state.constants + log(priors),
        )

    def _classical_state(self, rows: Rows, scale: Floats) -> KernelState:
        """Return Fisher's own axes, with the linear rule's posteriors."""
        moments = moments_of(rows, False)
        moments, metric, _, _ = tuned_pooled_metric(moments, rows, "when-needed", moments.counts)
        axes = canonical_axes(moments, metric, moments.counts).keep(self.components)
        return KernelState(
            scale=scale,
            landmarks=np.empty((0, moments.width)),
            axes=axes,
            slopes=axes.centroids,
            constants=-0.5 * np.square(axes.centroids).sum(axis=1),
        )

    def _fit_after_pilot(
        self, batch: Batch, cv: InnerCV, class_sizes: Floats, scale: Floats
    ) -> tuple[KernelState, HeldOutScores]:
        """Return the `_final_fit` whose γ, relevance and landmarks a pilot has chosen."""
        pilot = self._pilot(cv, scale)
        if self.relevance:
            pilot = pilot.with_relevance()
            batch = replace(batch, X=batch.X * pilot.relevance)
            cv = cv.with_columns(cv.batch.X * pilot.relevance, cv.schema)
            scale = scale * pilot.relevance
        if self.landmarks < min(len(batch), len(cv.batch)):
            landmarks = cv.batch.X[pilot.more_landmarks(self.landmarks, self.seed)]
        else:
            landmarks = batch.X[even_draw(batch.codes, self.landmarks, self.seed)]
        kernel = self._final_kernel(pilot)
        state, held_out = self._final_fit(kernel, batch, landmarks, cv, class_sizes, scale)
        if self.relevance:
            state = replace(state, relevance=pilot.relevance * (scale > 0))
        return state, held_out

    def _pilot(self, cv: InnerCV, scale: Floats, start: int | None = None) -> Pilot:
        """Return `Pilot.best` over the values of γ. Constant columns have a `scale` of zero."""
        n_varying = max(int((scale > 0).sum()), 1)
        if self.gamma:
            gammas = [self.gamma]
        else:
            gammas = [_two_digits(gamma / n_varying) for gamma in _GAMMAS[self.kernel]]
        return Pilot.best(
            cv,
            kernels=[KernelFunction(self.kernel, gamma, self.degree) for gamma in gammas],
            landmarks=even_draw(cv.batch.codes, min(self.landmarks, _PILOT_LANDMARKS), self.seed),
            ridges=self._ridges(cv.counts.sum()),
            relevance=np.ones(cv.width),
            start=start,
        )

    def _final_kernel(self, pilot: Pilot) -> KernelFunction:
        """Return the pilot's kernel, made narrower if the pilot was too coarse to judge it."""
        kernel = pilot.kernel
        n_landmarks = len(pilot.landmarks)
        coarse = (
            self.landmarks > 2 * n_landmarks
            and len(pilot.cv.batch) > _COARSE_ROWS_PER_LANDMARK * n_landmarks
        )
        if coarse and kernel.bounded and not self.gamma:
            return replace(kernel, gamma=2 * kernel.gamma)
        return kernel

    def _ridges(self, n_rows: float) -> Floats:
        if self.ridge:
            return np.array([self.ridge])
        return np.array([_two_digits(ridge / n_rows) for ridge in _RIDGES])

    def _final_fit(
        self,
        kernel: KernelFunction,
        batch: Batch,
        landmarks: Floats,
        cv: InnerCV,
        class_sizes: Floats,
        scale: Floats,
    ) -> tuple[KernelState, HeldOutScores]:
        """Return the fit to all the rows, and the held-out log densities of the rows of `cv`.

        Its ridge and its posteriors come from those rows. The rows and the landmarks are already
        centred and multiplied by `scale`.
        """
        landmarks = np.unique(landmarks, axis=0)
        basis = nystroem_basis(kernel(landmarks, landmarks)) if len(landmarks) else np.eye(cv.width)
        ridges = self._ridges(class_sizes.sum())
        regression, values = _sample_regression(kernel, landmarks, basis, cv, class_sizes, ridges)
        best = best_ridge(cv, values).position
        if cv.sampled:
            regression = _full_regression(kernel, landmarks, batch, cv.n_classes).in_basis(basis)
        axes, scoring = regression.axes(ridges[best], basis)
        axes = axes.keep(self.components)
        # The axes' scales differ widely, so the linear rule is fitted on an orthonormal basis for
        # them, and its slopes are then taken back.
        orthonormal, triangle = np.linalg.qr(scoring[:, : axes.count])
        held_out_scores = orthonormal.T @ remove_loo_bias(values.at(best).astype(np.float64), cv)
        slopes, constants, log_densities = calibrated_linear_form(held_out_scores, cv)
        state = KernelState(
            scale=scale,
            landmarks=landmarks,
            axes=axes,
            slopes=np.linalg.solve(triangle, slopes.T).T,
            constants=constants,
            gamma=kernel.gamma if len(landmarks) else None,
            ridge=float(ridges[best]),
        )
        return state, cv.held_out(log_densities)

    @classmethod
    def auto_variants(cls, seed: int) -> Sequence[Self]:
        return [
            cls(kernel=kernel, landmarks=_AUTO_LANDMARKS, seed=seed)
            for kernel in ("rbf", "laplacian")
        ]

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        moments = cv.moments(np.ones(len(cv.batch), bool))
        scale = standardizing_scale(moments)
        cv = cv.with_columns((cv.batch.X - moments.centre) * scale, cv.schema)
        n_rows = len(cv.batch)
        pilot = self._pilot(cv, scale, start=0 if self.ridge else _AUTO_FIRST_RIDGE)
        kernel = self._final_kernel(pilot)
        options: dict[str, Any] = {"kernel": self.kernel, "gamma": kernel.gamma}
        if n_rows > _DEFAULT_LANDMARKS:
            options["landmarks"] = self.landmarks
        if 1 < cv.width <= n_rows / _LEAST_ROWS_PER_COLUMN_FOR_RELEVANCE:
            weighted = pilot.with_relevance()
            margin = _RELEVANCE_STANDARD_ERRORS + _RELEVANCE_OVERFITS_BELOW * cv.width / n_rows
            if not cv.within_se(pilot.score, weighted.score, margin):
                pilot = weighted
                options["relevance"] = True

        def with_more_landmarks() -> CandidateScore:
            landmarks = pilot.more_landmarks(_DEFAULT_LANDMARKS, self.seed)
            return replace(pilot, kernel=kernel).refitted(landmarks, pilot.relevance).score

        rough = n_rows >= _ROUGH_ROWS_PER_LANDMARK * _PILOT_LANDMARKS
        rescore = with_more_landmarks if rough else None
        penalty = _ROUGH_PENALTY if pilot.used_share > _SMOOTH_SHARE else _SMOOTH_PENALTY
        return [replace(pilot.score, options=options, rescore=rescore, shortcut_penalty=penalty)]

    def sentences(self, rule: Rule) -> list[Message]:
        settings = self._reported_settings(rule)
        if not settings:
            return []
        sentences = [Message("report.paper_kernel", settings)]
        if self.kernel == "polynomial":
            sentences.append(Message("report.paper_degree", {"value": self.degree}))
        n_landmarks = rule.members[0].state.held_rows
        if n_landmarks == self.landmarks < rule.members[0].moments.n:
            sentences.append(Message("report.paper_landmarks", {"value": n_landmarks}))
        if self.relevance:
            sentences.append(Message("report.paper_relevance"))
        return sentences

    def notices(self, rule: Rule) -> list[Message]:
        notices = []
        settings = self._reported_settings(rule)
        if settings and not (self.gamma and self.ridge):
            notices.append(notice("kernel_tuned", **settings))
        if self.relevance and rule.moments.n < _RELEVANCE_OVERFITS_BELOW * rule.moments.width:
            notices.append(notice("relevance_overfits"))
        return notices

    def tables(self, rule: Rule) -> dict[str, Records]:
        states = [self.state_of(member) for member in rule.members]
        factors = [state.relevance for state in states if state and state.relevance is not None]
        if not factors:
            return {}
        pairs = zip(rule.moments.schema.columns, np.mean(factors, axis=0).tolist(), strict=True)
        return {"importance": [{"variable": name, "relevance": factor} for name, factor in pairs]}

    def _reported_settings(self, rule: Rule) -> dict[str, object]:
        """Return the kernel, γ and ridge as a message's fields, or {} for the linear kernel."""
        state = self.state_of(rule.members[0])
        if state is None or not (state.gamma and state.ridge):
            return {}
        kernel = Message(f"choice.kernel:{self.kernel}")
        return {"kernel": kernel, "gamma": state.gamma, "ridge": state.ridge}


def _two_digits(value: float) -> float:
    """Return the value rounded, so that a user who types it in gets the very same rule."""
    return float(f"{value:.2g}")


def _sample_regression(
    kernel: KernelFunction,
    landmarks: Floats,
    basis: Floats,
    cv: InnerCV,
    class_sizes: Floats,
    ridges: Floats,
) -> tuple[Regression, LeftOutValues]:
    """Return the regression on the rows of `cv`, and its values for each row that is left out."""
    sample = cv.batch
    # The sample stands for all the rows, so its classes get their sizes back.
    weights = sample.frequencies * (class_sizes / cv.counts.clip(1e-300))[sample.codes]
    features: Floats = np.empty((len(sample), len(basis)))

    def fill(block: slice) -> None:
        features[block] = nystroem_features(kernel(sample.X[block], landmarks), basis)

    threads.parallel_map(fill, spans(0, len(sample), _SAMPLE_BLOCK_ROWS))
    regression = Regression.of(features, sample.codes, weights, cv.n_classes)
    if kernel.bounded:
        features = in_tuning_precision(features)
    if cv.sampled:  # The ridges are for all the rows, and fewer rows need larger ones.
        ridges = ridges * (class_sizes.sum() / cv.counts.sum())
    return regression, LeftOutValues(regression, features, weights, cv, ridges)


def _full_regression(
    kernel: KernelFunction, landmarks: Floats, batch: Batch, n_classes: int
) -> Regression:
    """Return the regression on all the rows' kernel values, summed a block at a time."""
    weights = batch.frequencies
    total: Regression | None = None

    def of_block(block: slice) -> Regression:
        values = kernel(batch.X[block], landmarks)
        return Regression.of(values, batch.codes[block], weights[block], n_classes)

    def add(part: Regression) -> None:
        nonlocal total
        total = part if total is None else total.merge(part)

    threads.run_in_order(of_block, spans(0, len(batch), _BLOCK_ROWS), add)
    assert total is not None
    return total
