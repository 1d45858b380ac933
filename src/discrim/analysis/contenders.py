"""The methods that a comparison tries."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.decisions import log
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rank import standardizing
from discrim.core.rows import Rows
from discrim.methods import METHODS
from discrim.methods.method import Method
from discrim.model.recipe import Recipe
from discrim.request.options import Request
from discrim.rules.rule import Rule


@dataclass(frozen=True)
class _Own:
    method: str
    options: Mapping[str, Any] = field(default_factory=dict)
    most_rows: float = math.inf

    def recipe(self, asked: Recipe, request: Request, rows: Rows) -> Recipe:
        """With the steps, priors and costs that were asked for."""
        if rows.count > self.most_rows:
            raise DiscrimError("too_many_for_density", rows=rows.count, most=self.most_rows)
        method, options = METHODS[self.method], dict(self.options)
        if request.convention:
            options |= method.by_convention(request.convention, options)
        shared = {name: asked.options.get(name) for name in ("priors", "costs")}
        for name, value in (shared | {"seed": request.seed}).items():
            if method.takes(name, options):
                options[name] = value
        return Recipe.of(self.method, options, asked.preprocessing, rows.schema.classes)


@dataclass(frozen=True, kw_only=True)
class _ForeignRule(Rule):
    priors: Floats
    estimator: Any
    scale: Floats

    def block_scores(self, block: Floats) -> Floats:
        scores, present = np.full((self.n_classes, len(block)), -np.inf), self.moments.present
        if len(block):
            found = self.estimator.predict_proba(finite((block - self.moments.centre) * self.scale))
            tilt = log(self.priors[present] / self.moments.counts[present])
            scores[present] = log(found.T).clip(-700) + tilt[:, None]
        return scores


@dataclass(frozen=True, kw_only=True)
class _Reference(Method):
    """One of scikit-learn's classifiers, after the same steps, by the same priors and costs."""

    needs_all_rows = True
    probabilistic = True

    seed: int = 0

    def estimator(self, rows: int) -> Any:
        raise NotImplementedError

    def recipe(self, asked: Recipe, request: Request, rows: Rows) -> Recipe:
        given = asked.method
        method = replace(self, priors=given.priors, costs=given.costs, seed=request.seed)
        return replace(asked, method=method)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        assert rows is not None
        batch, scale = (
            rows.where(lambda batch: batch.frequencies > 0).concatenate(),
            standardizing(moments),
        )
        X = (batch.X - moments.centre) * scale
        try:
            fitted = self.estimator(len(X)).fit(X, batch.codes, sample_weight=batch.weights)
        except ValueError as error:
            raise DiscrimError("peer_failed", reason=str(error)) from error
        priors = self.class_priors(moments)
        return _ForeignRule(
            moments=moments, priors=priors, costs=self.costs, estimator=fitted, scale=scale
        )


class _Logistic(_Reference):
    def estimator(self, rows: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=1000)


class _Tree(_Reference):
    def estimator(self, rows: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        leaf = int(np.clip(np.sqrt(rows) / 3, 1, 100))
        return DecisionTreeClassifier(min_samples_leaf=leaf, random_state=self.seed % 2**32)


CHOOSER = "auto"
# From the simplest to explain and defend, to the least so.
COMPARED_METHODS: dict[str, _Own | _Reference] = {
    "linear": _Own("linear"),
    "distance": _Own("distance"),
    "fisher": _Own("fisher", {"components": 0.7}),
    "logistic": _Logistic(),
    "pls": _Own("pls"),
    "quadratic": _Own("quadratic"),
    "regularized": _Own("quadratic", {"pooling": "auto", "shrinkage": "auto"}),
    "mixture": _Own("mixture"),
    "tree": _Tree(),
    # A comparison should take minutes at most, and this rule's time grows as rows × rows.
    "density": _Own("density", most_rows=50_000),
    "kernel-fisher": _Own("kernel-fisher"),
    CHOOSER: _Own(CHOOSER),
}


def standing_for(method: str, validated: Sequence[str]) -> str:
    """The first of the validated contenders that is this method, or else the chooser."""
    own = (name for name in validated if vars(COMPARED_METHODS[name]).get("method") == method)
    return next(own, CHOOSER)
