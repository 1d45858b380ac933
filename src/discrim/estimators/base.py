"""What the scikit-learn classes share: fitting, predicting, and their fitted state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError

from discrim.core import decisions
from discrim.core.arrays import Floats, Labels
from discrim.core.canonical import Axes
from discrim.core.given import given_moments
from discrim.core.learner import Learner
from discrim.core.measure import measure_for_good
from discrim.core.moments import KNOWN, Moments
from discrim.core.rows import Rows, Schema
from discrim.core.rule import Rule
from discrim.core.settings import as_numbers, label_text, make_learner
from discrim.estimators import inputs
from discrim.estimators.labels import check_classes, encode, places_in, united
from discrim.estimators.model import Feature, Model
from discrim.messages import DiscrimError, Message, warn

# scikit-learn's spelling of the options that the command line and the model file also have.
PARAMETER_NAMES = {"components": "n_components", "seed": "random_state"}


class Discriminant(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X is an array, or a pandas, polars or Dask frame, whose columns are matched by name."""

    _method: ClassVar[str]
    _fitted: Model | None
    _moments: Moments
    classes_: Labels
    n_features_in_: int

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to rows X with labels y. A weight is a frequency: 3 means three copies of the row."""
        rows, classes = inputs.as_rows(X, y, sample_weight)
        model = self._fit_rows(rows, classes, inputs.column_names(X))
        warn(model.rule.notices)
        return self._adopt(model)

    def predict(self, X: Any) -> Labels:
        """The class of each row: the best scoring or, given costs, the least costly."""
        rule, classes = self._rule, self.classes_
        return self._apply(X, lambda rows: rule.predict(rows, classes))

    def decision_function(self, X: Any) -> Floats:
        """Scores that are greatest for the predicted class; for two classes, that of the second.

        A score is a log posterior or −d²/2, up to a term that a row's classes share.
        Given costs, it is minus the log of the expected cost.
        """
        rule = self._rule

        def of_block(block: Floats) -> Floats:
            scores = decisions.merits(rule.block_scores(block), rule.costs)
            return np.asarray(scores[1] - scores[0]) if len(scores) == 2 else scores

        return self._apply(X, lambda rows: rule.over_rows(rows, of_block))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on these rows. For training rows, use `cross_validate`."""
        predicted = np.asarray(self.predict(X))
        truth = np.asarray(y).reshape(-1)
        if len(truth) != len(predicted):
            raise DiscrimError("length_mismatch", name="y", length=len(truth), rows=len(predicted))
        if (truth.dtype.kind in "iufb") != (predicted.dtype.kind in "iufb"):
            places_in(encode(truth)[0], self.classes_)  # Refuses 1 for "1".
        weights = inputs.as_weights(sample_weight, len(truth))
        return float(np.average(predicted == truth, weights=weights))

    @property
    def means_(self) -> Floats:
        return self._rule.moments.means

    @property
    def class_counts_(self) -> Floats:
        """NaN for a rule that was given its parameters without them."""
        counts = self._rule.moments.counts
        return np.where(counts == KNOWN, np.nan, counts)

    @property
    def notices_(self) -> list[Message]:
        """What the fit left out or changed; each was also raised as a `DiscrimWarning`."""
        return list(self._rule.notices)

    def _options(self) -> dict[str, Any]:
        names = {parameter: name for name, parameter in PARAMETER_NAMES.items()}
        public = (
            name for name in vars(self) if not name.startswith("_") and not name.endswith("_")
        )
        return {names.get(name, name): getattr(self, name) for name in public}

    def _learner(self, schema: Schema) -> Learner:
        return make_learner(self._method, self._options(), schema.classes)

    def _fit_rows(self, rows: Rows, classes: Labels, names: list[str] | None) -> Model:
        check_classes(classes, rows.totals())
        learner = self._learner(rows.schema)
        if learner.gathers and not rows.batches.resident:
            raise DiscrimError("needs_memory", method=self._method)
        return self._model_of(learner.fit(rows), classes, names)

    def _model_of(self, rule: Rule, classes: Labels, names: list[str] | None) -> Model:
        features = None if names is None else [Feature(name) for name in names]
        return Model(self._method, self._options(), classes, rule, features)

    def _adopt(self, model: Model) -> Self:
        names = None if model.features is None else [feature.name for feature in model.features]
        self._remember(model.rule.moments, model.classes, names)
        self._fitted = model
        return self

    def _remember(self, moments: Moments, classes: Labels, names: list[str] | None) -> None:
        self._fitted, self._moments = None, moments
        self.classes_, self.n_features_in_ = classes, moments.width
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    @property
    def _names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    @property
    def _model(self) -> Model:
        """After `partial_fit`, the rule is built, or refused, when it is first used."""
        if "_fitted" not in vars(self):
            raise NotFittedError(
                str(Message("error.not_fitted", {"estimator": type(self).__name__}))
            )
        if self._fitted is None:
            check_classes(self.classes_, self._moments.counts)
            rule = self._learner(self._moments.schema).build(self._moments, None)
            warn(rule.notices)
            self._fitted = self._model_of(rule, self.classes_, self._names)
        return self._fitted

    @property
    def _rule(self) -> Rule:
        return self._model.rule

    def _apply(self, X: Any, work: Callable[[Floats], Floats]) -> Floats:
        """The result for a Dask collection is a lazy Dask array."""
        model, name = self._model, type(self).__name__
        if not inputs.is_lazy(X):
            return work(inputs.matrix_for(model, X, name))
        from discrim.estimators.dask_inputs import lazy_result

        like = work(model.rule.moments.means[:1])
        return lazy_result(X, lambda part: work(inputs.matrix_for(model, part, name, 0)), like)


class Posteriors(Discriminant):
    def predict_proba(self, X: Any) -> Floats:
        """Posterior probabilities, rows × classes. Costs do not affect them."""
        return self._apply(X, self._rule.posterior)

    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay exact where the probabilities underflow."""
        return self._apply(X, self._rule.log_posterior)

    @property
    def priors_(self) -> Floats:
        assert self._rule.priors is not None
        return self._rule.priors


class Distances(Discriminant):
    def distances(self, X: Any) -> Floats:
        """Squared distances to the class means, rows × classes."""
        return self._apply(X, self._rule.distances)


class FromMoments(Distances):
    """A rule that depends on the rows only through their moments."""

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
        if "auto" in (value for value in self._options().values() if isinstance(value, str)):
            raise DiscrimError("auto_needs_rows")
        if earlier is not None and earlier.counts[0] == KNOWN:
            raise DiscrimError("given_without_counts")
        names = inputs.column_names(X) if earlier is None else self._names
        X = inputs.by_name(X, names)
        if earlier is not None and not inputs.is_lazy(X) and getattr(X, "shape", ())[:1] == (0,):
            return self
        rows, found = inputs.as_rows(
            X, y, sample_weight, None if classes is None else encode(classes)[0]
        )
        if earlier is not None:
            inputs.check_width(len(rows.schema.columns), earlier.width, type(self).__name__)
        known = found if earlier is None else united([self.classes_, found])
        schema = replace(
            rows.schema if earlier is None else earlier.schema, classes=list(map(label_text, known))
        )
        # Options that name classes can be checked only once all the classes are known.
        options = {
            name: value
            for name, value in self._options().items()
            if name not in ("priors", "costs", "components")
        }
        learner = (
            make_learner(self._method, options, schema.classes)
            if classes is None
            else self._learner(schema)
        )
        if earlier is not None and earlier.separate != learner.separate:
            raise DiscrimError("changed_between_batches")
        if not rows.totals().any():
            return self
        moments = measure_for_good(rows, learner.separate).among(schema, places_in(found, known))
        if earlier is not None:
            moments = (
                earlier.as_roots().among(schema, places_in(self.classes_, known)).merge(moments)
            )
        self._remember(moments, known, names)
        return self

    @property
    def covariance_(self) -> Floats:
        """The pooled covariance W/(n − k), before any shrinkage."""
        return np.asarray(self._rule.moments.within.dense() / self._rule.moments.dof)

    @property
    def shrinkage_(self) -> float:
        return float(self._rule.state.get("shrinkage", 0.0))


class Textbook(FromMoments):
    """A rule that can also be given its parameters, as in a textbook exercise."""

    def textbook_function(self, X: Any) -> Floats:
        """W(x) for two classes: half the second class's squared distance less the first's.

        It is positive on the first class's side. Priors and costs move the cut-off, not W.
        For the quadratic rule each distance includes its log-determinant.
        """
        rule = self._two_class_rule("textbook_function")
        return self._apply(X, lambda rows: rule.over_rows(rows, rule.block_textbook_function))

    def _two_class_rule(self, what: str) -> Any:
        if self._rule.n_classes != 2:
            raise DiscrimError("two_classes_only", option=what, count=self._rule.n_classes)
        return self._rule

    def _give(
        self, means: Any, covariance: Any, counts: Any, feature_names: list[str] | None
    ) -> Self:
        if hasattr(means, "iterrows"):  # A pandas frame with a row for each class.
            feature_names, means = feature_names or inputs.column_names(means), means.T
        by_label = dict(means.items()) if hasattr(means, "items") else dict(enumerate(means))
        if len(by_label) < 2:
            raise DiscrimError("one_class", target="means", label=str(next(iter(by_label), "")))
        values = [np.atleast_1d(mean) for mean in by_label.values()]
        centres = as_numbers(values, (len(values), len(feature_names or values[0])), "means")
        classes = np.array(list(by_label))
        names = feature_names or [f"x{at}" for at in range(centres.shape[1])]
        schema = Schema(names, [label_text(label) for label in classes])
        learner, moments = self._learner(schema), given_moments(schema, centres, covariance, counts)
        rule = learner.build(moments if learner.separate else moments.pooled(), None)
        return self._adopt(self._model_of(rule, classes, feature_names))


class Projecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Discriminant):  # type: ignore[misc]
    """A rule with discriminant axes."""

    @property
    def _axes(self) -> Axes:
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return self._axes.count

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

    def transform(self, X: Any) -> Floats:
        """Scores on the kept axes, each with pooled within-class variance 1."""
        rule, axes = self._rule, self._axes
        return self._apply(X, lambda rows: rule.project(rows, axes))
