"""The methods that a comparison tries."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from discrim.core.decisions import first_best, log, merits
from discrim.core.rows import Rows
from discrim.evaluation.schemes import Scheme
from discrim.evaluation.validation import ModelSubject, StoredScores
from discrim.messages import DiscrimError, Message
from discrim.methods import METHODS
from discrim.model.recipe import Recipe


@dataclass(frozen=True)
class Contender:
    name: str

    @property
    def title(self) -> Message:
        return (
            METHODS[self.name]().title
            if self.name in METHODS
            else Message(f"report.method_{self.name}")
        )

    def validated(
        self, rows: Rows, scheme: Scheme, asked: Recipe, seed: int
    ) -> tuple[StoredScores, bool]:
        """Held-out scores under the priors and costs `asked` for; and if they are posteriors."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Own(Contender):
    method: str | None = None  # If it is not called by the method's name.
    options: Mapping[str, Any] = field(default_factory=dict)
    most_rows: float = math.inf

    def validated(
        self, rows: Rows, scheme: Scheme, asked: Recipe, seed: int
    ) -> tuple[StoredScores, bool]:
        if rows.count > self.most_rows:
            raise DiscrimError("too_many_for_density", rows=rows.count, most=self.most_rows)
        method = METHODS[self.method or self.name]
        shared = {
            name: value for name, value in asked.options.items() if method.takes(name, self.options)
        }
        recipe = Recipe.of(
            method.name, {**self.options, **shared}, asked.preprocessing, rows.schema.classes
        )
        subject = ModelSubject.fit(recipe, rows, scheme.as_holdout)
        return subject.stored(scheme), subject.probabilistic


class _Reference(Contender):
    """One of scikit-learn's classifiers, deciding by the same priors and costs."""

    def estimator(self, rows: int, seed: int) -> Any:
        raise NotImplementedError

    def validated(
        self, rows: Rows, scheme: Scheme, asked: Recipe, seed: int
    ) -> tuple[StoredScores, bool]:
        from discrim.evaluation.foreign import ForeignSubject

        batch, totals, method = rows.gather(), rows.totals(), asked.method
        # The tree works in single precision, in which a far origin would erase a column.
        X = batch.X - np.nanmin(batch.X, axis=0)
        X /= np.nanmax(X, axis=0).clip(1e-300)
        estimator, codes = self.estimator(rows.count, seed), np.arange(len(totals))
        subject = ForeignSubject(
            rows=rows, probabilistic=True, estimator=estimator, X=X, classes=codes
        )
        try:
            stored = subject.stored(scheme)
        except ValueError as error:
            raise DiscrimError("peer_failed", reason=str(error)) from error
        tilt = np.zeros(len(totals)) if method.priors is None else log(method.priors / totals)
        repeats = []
        for each in stored.repeats:
            scores = each.scores.clip(-700) + tilt[:, None]
            repeats.append(
                replace(each, scores=scores, predicted=first_best(merits(scores, method.costs)))
            )
        return StoredScores(repeats), True


class _Logistic(_Reference):
    def estimator(self, rows: int, seed: int) -> Any:
        from sklearn.impute import SimpleImputer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(
            SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(max_iter=1000)
        )


class _Tree(_Reference):
    def estimator(self, rows: int, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        leaf = int(np.clip(np.sqrt(rows) / 3, 1, 100))
        return DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed % 2**32)


# From the simplest to explain and defend, to the least so.
CONTENDERS = {
    each.name: each
    for each in (
        _Own("linear"),
        _Own("distance"),
        _Own("fisher", options={"components": 0.7}),
        _Logistic("logistic"),
        _Own("quadratic"),
        _Own("regularized", "quadratic", {"pooling": "auto", "shrinkage": "auto"}),
        _Tree("tree"),
        # A comparison should take minutes at most, and this rule's time grows as rows × rows.
        _Own("density", most_rows=50_000),
        _Own("kernel-fisher"),
    )
}
