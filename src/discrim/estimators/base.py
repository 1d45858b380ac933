"""What the scikit-learn classes share: fitting, predicting, and their fitted state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.exceptions import NotFittedError

from discrim.base.messages import DiscrimError, Message, warn
from discrim.core.arrays import Floats, Labels
from discrim.core.kernels.device import to_host
from discrim.core.moments import KNOWN, Moments
from discrim.core.options import options_of
from discrim.core.rows import Rows, Schema, check_classes
from discrim.core.weights import WeightSums, with_no_class_too_light
from discrim.estimators.inputs import arrays
from discrim.estimators.inputs.dask_collections import lazy_result
from discrim.estimators.inputs.labels import encode, places_in
from discrim.estimators.inputs.rows import encoded_rows, matrix_for
from discrim.methods.method import Method
from discrim.model.model import Model
from discrim.model.recipe import Recipe, checked_preprocessing, steps_in
from discrim.rules.rule import Rule
from discrim.steps.encode import Encoding
from discrim.steps.step import TrainingData

T = TypeVar("T")
Priors = str | Mapping[Any, float] | ArrayLike | None
Costs = Mapping[Any, Mapping[Any, float]] | ArrayLike | None
Preprocessing = Mapping[str, Any] | None

# scikit-learn's spelling of the options that the command line and the model file also have.
PARAMETER_NAMES = {"components": "n_components", "seed": "random_state"}


def seed_of(random_state: Any) -> Any:
    """A generator gives a new seed for each fit, as in scikit-learn."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(3))
    return random_state


def supported(value: T | None) -> T:
    """An ensemble, which `preprocessing` can ask for, lacks some of its members' attributes."""
    if value is None:
        raise AttributeError(str(Message("error.not_for_this_rule")))
    return value


class Discriminant(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X is an array, or a pandas, polars or Dask frame, whose columns are matched by name."""

    _method: ClassVar[type[Method]]
    _fitted: Model | None
    _moments: Moments  # With `_weights`, of the rows so far, at the weights they were given.
    _weights: WeightSums
    preprocessing: Preprocessing
    classes_: Labels
    n_features_in_: int

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to rows X with labels y. Whole weights are counts; the scale of others is free."""
        recipe, rows, classes, encoding = self._prepared(X, y, sample_weight)
        if rows.sampling and recipe.method.per_class_covariance:
            rows = with_no_class_too_light(rows)
        data = TrainingData(rows, recipe.method.per_class_covariance)
        model = Model.fit(recipe, data, classes=classes, encoding=encoding)
        warn(model.rule.notices)
        self._adopt(model)
        if rows.sampling:
            given = np.asarray(to_host(sample_weight)) * np.ones(rows.count)
            self._weights = WeightSums(float(given.sum()), int(np.count_nonzero(given)), False)
            self._moments = self._moments.times(self._weights.total / self._moments.n)
        return self

    def predict(self, X: Any) -> Labels:
        """The class of each row: the best scoring or, given costs, the least costly."""
        classes = self._model.classes
        return self._apply(X, lambda rule, rows: rule.predict(rows, classes))

    def decision_function(self, X: Any) -> Floats:
        """Scores that are greatest for the predicted class; for two classes, that of the second.

        A score is a log posterior or −d²/2, up to a term that a row's classes share.
        Given costs, it is minus the log of the expected cost.
        """
        return self._apply(X, lambda rule, rows: rule.decision(rows))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on these rows. For training rows, use `cross_validate`."""
        arrays.check_alignment(X, y=y, sample_weight=sample_weight)
        predicted = np.asarray(to_host(self.predict(X)))
        truth = np.asarray(to_host(y)).reshape(-1)
        if len(truth) != len(predicted):
            raise DiscrimError("length_mismatch", name="y", length=len(truth), rows=len(predicted))
        if (truth.dtype.kind in "iufb") != (predicted.dtype.kind in "iufb"):
            places_in(encode(truth)[0], self.classes_)  # Refuses 1 for "1".
        weights = arrays.as_weights(sample_weight, len(truth))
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        steps = getattr(self, "preprocessing", None)
        tags.input_tags.allow_nan = self._method.accepts_missing or (
            isinstance(steps, Mapping) and any(step.accepts_missing for step in steps_in(steps))
        )
        tags.input_tags.sparse = self._works_in_place
        return tags

    @property
    def _works_in_place(self) -> bool:
        """Whether it takes rows as they lie, sparse or on a device, with no NumPy copy."""
        return False

    def _options(self) -> dict[str, Any]:
        options = {
            name: getattr(self, PARAMETER_NAMES.get(name, name))
            for name in options_of(self._method)
        }
        return options | {"seed": seed_of(options["seed"])} if "seed" in options else options

    def _preprocessing(self) -> dict[str, Any]:
        return checked_preprocessing(self.preprocessing) if self.preprocessing else {}

    def _recipe(self, schema: Schema, preprocessing: Mapping[str, Any]) -> Recipe:
        return Recipe.of(self._method.name, self._options(), preprocessing, schema.classes)

    def _prepared(
        self, X: Any, y: Any, sample_weight: Any, **further_steps: Any
    ) -> tuple[Recipe, Rows, Labels, Encoding | None]:
        preprocessing = self._preprocessing() | further_steps
        rows, classes, encoding = encoded_rows(
            X, y, sample_weight, preprocessing, bool(further_steps) or not self._works_in_place
        )
        check_classes(classes, rows.totals())
        recipe = self._recipe(rows.schema, preprocessing)
        if recipe.needs_all_rows and not rows.batches.resident:
            raise DiscrimError("needs_memory", method=self._method.name)
        return recipe, rows, classes, encoding

    def _from_moments(self, moments: Moments, classes: Labels, names: list[str] | None) -> Model:
        recipe = self._recipe(moments.schema, {})
        encoding = None if names is None else Encoding.of(names, {})
        return Model(
            recipe, moments.schema, (), recipe.method.fit(moments, None), classes, encoding
        )

    def _adopt(self, model: Model) -> Self:
        self._remember(
            model.rule.moments, model.classes, model.encoding.columns if model.encoding else None
        )
        self._weights = WeightSums(self._moments.n, round(self._moments.n))
        self._fitted, self.n_features_in_ = model, len(self._names or model.schema.columns)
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
            moments = self._moments.times(self._weights.scale)
            check_classes(self.classes_, moments.counts)
            self._fitted = self._from_moments(moments, self.classes_, self._names)
            warn(self._fitted.rule.notices)
        return self._fitted

    @property
    def _rule(self) -> Rule:
        return self._model.rule

    def _kept(self, name: str) -> Floats:
        """A field of the rule's state."""
        found: Floats = supported(vars(self._rule.state).get(name))
        return found

    def _apply(self, X: Any, work: Callable[[Rule, Floats], Floats]) -> Floats:
        """The result is on X's device; for a Dask collection, it is a lazy Dask array."""
        model, name = self._model, type(self).__name__
        if (rows := arrays.in_place(X)) is not None and model.works_in_place(rows):
            arrays.check_width(rows.shape[1], len(model.needed), name)
            return work(model.rule_for(rows), rows)
        if not arrays.is_lazy(X):
            found, device = model.apply(matrix_for(model, X, name), work), arrays.device_of(X)
            return found if device is None else device.put(found)
        like = work(model.rule, model.rule.moments.means[:1])
        return lazy_result(
            X, lambda part: model.apply(matrix_for(model, part, name, 0), work), like
        )
