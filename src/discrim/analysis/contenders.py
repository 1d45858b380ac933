"""The rows of a comparison: every registered method, and two of scikit-learn's for reference."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.decisions import log
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rank import standardizing_scale
from discrim.core.rows import Rows
from discrim.methods import METHODS
from discrim.methods.auto import Auto
from discrim.methods.method import AnyMethod, Method
from discrim.model.recipe import Recipe
from discrim.request.options import Request
from discrim.rules.rule import Rule, State

CHOOSER = Auto.name

# A tree gives probabilities of exactly 0. Their logarithms are kept above this, so that a row
# still gets a class when the priors rule out the others.
_LEAST_LOG_PROBABILITY = -700
# A tree's leaf holds a third of the root of the rows, up to this many, so that its probabilities
# are not all 0 or 1. It is a judgement, in place of pruning.
_LARGEST_LEAF = 100


@dataclass(frozen=True, kw_only=True)
class _ReferenceRule(Rule):
    """A fitted scikit-learn classifier, whose probabilities are moved to our priors."""

    priors: Floats
    estimator: Any
    scale: Floats

    def block_scores(self, block: Floats) -> Floats:
        scores = np.full((self.n_classes, len(block)), -np.inf)
        if not len(block):
            return scores
        present = self.moments.present
        standardized = finite((block - self.moments.centre) * self.scale)
        log_probabilities = log(self.estimator.predict_proba(standardized).T)
        prior_ratios = log(self.priors[present] / self.moments.counts[present])
        scores[present] = log_probabilities.clip(_LEAST_LOG_PROBABILITY) + prior_ratios[:, None]
        return scores


@dataclass(frozen=True, kw_only=True)
class _ReferenceMethod(Method[State]):
    """One of scikit-learn's classifiers on the standardized columns. It is only ever compared."""

    probabilistic = True

    seed: int = 0

    @abstractmethod
    def estimator(self, n_rows: int) -> Any:
        """Return the unfitted classifier. scikit-learn is imported only here."""

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        batch = self.training_batch(rows)
        scale = standardizing_scale(moments)
        X = (batch.X - moments.centre) * scale
        try:
            fitted = self.estimator(len(X)).fit(X, batch.codes, sample_weight=batch.weights)
        except ValueError as error:
            raise DiscrimError("peer_failed", reason=str(error)) from error
        priors = self.class_priors(moments)
        return _ReferenceRule(
            moments=moments, priors=priors, costs=self.costs, estimator=fitted, scale=scale
        )

    def restore(self, moments: Moments, state: State) -> Rule:
        raise TypeError("A reference classifier is never saved.")


class _Logistic(_ReferenceMethod):
    name = "logistic"
    complexity = 40

    def estimator(self, n_rows: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=1000)


class _Tree(_ReferenceMethod):
    name = "tree"
    complexity = 80

    def estimator(self, n_rows: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        leaf = int(np.clip(np.sqrt(n_rows) / 3, 1, _LARGEST_LEAF))
        return DecisionTreeClassifier(min_samples_leaf=leaf, random_state=self.seed % 2**32)


@dataclass(frozen=True)
class ComparedMethod:
    """One row of a comparison: a method, and the options that it has there."""

    method_type: type[AnyMethod]
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def method(self) -> str | None:
        """The value of `--method` that analyses it in full; None for a reference classifier."""
        name = self.method_type.name
        return name if name in METHODS else None

    def recipe(self, requested: Recipe, request: Request, rows: Rows) -> Recipe:
        """Return its recipe, with the steps, priors, costs and seed that were requested."""
        method = self.method_type
        method.check_comparable(rows.count)
        if issubclass(method, _ReferenceMethod):
            given = requested.method
            reference = method(priors=given.priors, costs=given.costs, seed=request.seed)
            return replace(requested, method=reference)
        options = dict(self.options)
        if request.convention:
            options |= method.by_convention(request.convention, options)
        common = {
            "priors": requested.options.get("priors"),
            "costs": requested.options.get("costs"),
            "seed": request.seed,
        }
        for name, value in common.items():
            if method.takes(name, options):
                options[name] = value
        return Recipe.of(method.name, options, requested.preprocessing, rows.schema.classes)


def _compared_methods() -> dict[str, ComparedMethod]:
    methods: list[type[AnyMethod]] = [*METHODS.values(), _Logistic, _Tree]
    methods.sort(key=lambda method: method.complexity)
    return {
        name: ComparedMethod(method, options)
        for method in methods
        for name, options in method.compared_settings().items()
    }


# By the rows' names, from the simplest to explain and defend to the least so.
COMPARED_METHODS = _compared_methods()


def standing_for(method: str, validated: Sequence[str]) -> str:
    """Return the first of the validated rows that is this method, or else the automatic choice."""
    for name in validated:
        if COMPARED_METHODS[name].method == method:
            return name
    return CHOOSER
