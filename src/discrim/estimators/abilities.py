"""The methods and attributes that some estimators have, and others lack."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.metaestimators import available_if

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints
from discrim.core.canonical import Axes
from discrim.core.given import given_moments
from discrim.core.kernels.moments import mergeable_moments
from discrim.core.labels import label_text
from discrim.core.moments import KNOWN
from discrim.core.priors import as_numbers
from discrim.core.rows import Schema
from discrim.core.weights import WeightSums
from discrim.estimators.base import Discriminant, supported
from discrim.estimators.inputs import arrays
from discrim.estimators.inputs.labels import encode, places_in, united
from discrim.estimators.inputs.rows import as_rows
from discrim.rules.rule import Rule


class Posteriors(Discriminant):
    def predict_proba(self, X: Any) -> Floats:
        """Posterior probabilities, rows × classes. Costs do not affect them."""
        return self._apply(X, lambda rule, rows: rule.posterior(rows))

    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay exact where the probabilities underflow."""
        return self._apply(X, lambda rule, rows: rule.log_posterior(rows))

    @property
    def priors_(self) -> Floats:
        assert self._rule.priors is not None
        return self._rule.priors


class Distances(Discriminant):
    def distances(self, X: Any) -> Floats:
        """Squared distances to the class means, rows × classes."""
        return self._apply(X, lambda rule, rows: rule.distances(rows))


class FromMoments(Distances):
    """A rule that depends on the rows only through their moments."""

    @property
    def _works_in_place(self) -> bool:
        return not (self.preprocessing or getattr(self, "robust", False))

    @available_if(lambda estimator: not getattr(estimator, "robust", False))  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows. The result equals `fit` on all rows so far; a new class may appear at any time.

        An amount of shrinkage or pooling must be a number here, since choosing one needs the rows.
        """
        earlier = vars(self).get("_moments")
        # Options that name classes stay as they were given, since more classes may come.
        method = self._method(**self._method.checked(self._options()))
        if self.preprocessing:
            raise DiscrimError(
                "option_not_for_command", option="preprocessing", command="partial_fit"
            )
        if method.tunes:
            raise DiscrimError("auto_needs_rows")
        if earlier is not None and earlier.counts[0] == KNOWN:
            raise DiscrimError("given_without_counts")
        names = arrays.column_names(X) if earlier is None else self._names
        X = arrays.by_name(X, names)
        if earlier is not None and not arrays.is_lazy(X) and getattr(X, "shape", ())[:1] == (0,):
            return self
        rows, found = as_rows(X, y, sample_weight, None if classes is None else encode(classes)[0])
        if earlier is not None:
            arrays.check_width(len(rows.schema.columns), earlier.width, type(self).__name__)
        known = found if earlier is None else united([self.classes_, found])
        schema = replace(
            rows.schema if earlier is None else earlier.schema, classes=list(map(label_text, known))
        )
        if classes is not None:
            self._recipe(schema, {})  # Options that name classes can now be checked.
        if earlier is not None and earlier.separate != method.per_class_covariance:
            raise DiscrimError("changed_between_batches")
        if not rows.totals().any():
            return self
        moments = mergeable_moments(rows, method.per_class_covariance).among(
            schema, places_in(found, known)
        )
        if earlier is not None:
            moments = (
                earlier.as_roots().among(schema, places_in(self.classes_, known)).merge(moments)
            )
        self._weights = WeightSums.of(rows).merge(
            WeightSums() if earlier is None else self._weights
        )
        self._remember(moments, known, names)
        return self

    @property
    def covariance_(self) -> Floats:
        """The pooled covariance W/(n − k), before any shrinkage."""
        return np.asarray(self._rule.moments.within.dense() / self._rule.moments.dof)

    @property
    def shrinkage_(self) -> float:
        return float(self._rule.state.shrinkage or 0.0)


class Textbook(FromMoments):
    """A rule that can also be given its parameters, as in a textbook exercise."""

    def textbook_function(self, X: Any) -> Floats:
        """W(x) for two classes: half the second class's squared distance less the first's.

        It is positive on the first class's side. Priors and costs move the cut-off, not W.
        For the quadratic rule each distance includes its log-determinant.
        """
        self._require_two_classes("textbook_function")
        supported(self._rule.degree)
        return self._apply(X, lambda _, rows: self._model.rule_for(rows).textbook_function(rows))

    @property
    def outliers_(self) -> Ints:
        """The training rows, from 0, that `robust` set aside. A model file does not keep them."""
        return np.sort(supported(self._rule.outliers).positions)

    def _require_two_classes(self, what: str) -> None:
        if self._rule.n_classes != 2:
            raise DiscrimError("two_classes_only", option=what, count=self._rule.n_classes)

    def _give(
        self, means: Any, covariance: Any, counts: Any, feature_names: list[str] | None
    ) -> Self:
        if is_pandas_dataframe(means):  # With a row for each class.
            feature_names, means = feature_names or arrays.column_names(means), means.T
        by_label = dict(means.items()) if hasattr(means, "items") else dict(enumerate(means))
        if len(by_label) < 2:
            raise DiscrimError("one_class", target="means", label=str(next(iter(by_label), "")))
        values = [np.atleast_1d(mean) for mean in by_label.values()]
        centres = as_numbers(values, (len(values), len(feature_names or values[0])), "means")
        classes = np.array(list(by_label))
        names = feature_names or [f"x{at}" for at in range(centres.shape[1])]
        schema = Schema(names, [label_text(label) for label in classes])
        moments = given_moments(schema, centres, covariance, counts)
        return self._adopt(self._from_moments(moments, classes, feature_names))


class Transforming(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Discriminant):  # type: ignore[misc]
    """A rule that gives rows scores on some axes."""

    @property
    def _axes(self) -> Axes:
        return supported(self._rule.axes)

    @property
    def _n_features_out(self) -> int:
        return self._axes.count

    def transform(self, X: Any) -> Floats:
        """Scores on the kept axes."""
        model, axes = self._model, self._axes

        def project(rule: Rule, rows: Floats) -> Floats:
            whole = rule is model.rule or not isinstance(rows, np.ndarray)
            return (
                rule.project(rows, axes) if whole else model.rule.project(model.filled(rows), axes)
            )

        return self._apply(X, project)


class Projecting(Transforming):
    """A rule with discriminant axes, each with pooled within-class variance 1."""

    @property
    def eigenvalues_(self) -> Floats:
        """The eigenvalues of W⁻¹B for every axis, kept or not."""
        return self._axes.eigenvalues

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each kept axis's share of the discriminating power."""
        return self._axes.shares[: self._axes.count]

    @property
    def cumulative_power_(self) -> Floats:
        return self._axes.shares.cumsum()

    @property
    def centroids_(self) -> Floats:
        return self._axes.centroids


class NormalBayes(Posteriors, Textbook):
    @classmethod
    def from_parameters(
        cls,
        means: Mapping[Any, ArrayLike] | ArrayLike,
        covariance: Mapping[Any, ArrayLike] | ArrayLike,
        *,
        counts: Mapping[Any, float] | ArrayLike | None = None,
        feature_names: list[str] | None = None,
        **parameters: Any,
    ) -> Self:
        """A rule from given means and covariances, with the classes in the order given.

        `covariance` is one matrix, or one for each class. `counts` are the class sizes, which
        weight the pooled covariance and give the default priors; without them classes are equal.
        """
        return cls(**parameters)._give(means, covariance, counts, feature_names)

    def generalized_distances(self, X: Any) -> Floats:
        """d² − 2 ln prior, plus ln det S_j for the quadratic rule."""
        whole = self._model.rule_for
        return self._apply(X, lambda _, rows: supported(whole(rows).generalized_distances(rows)))
