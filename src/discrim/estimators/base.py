"""What all the classifiers share: fitting, predicting, and keeping the fitted model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from discrim.base.messages import DiscrimError, Message, warn
from discrim.core.arrays import Floats, Labels, block_rows, spans
from discrim.core.host import to_host
from discrim.core.kernels.device import DeviceRows
from discrim.core.moments import KNOWN_EXACTLY, Moments
from discrim.core.options import options_of
from discrim.core.rows import Rows, Schema, check_classes
from discrim.core.weights import WeightSums, with_no_class_too_light
from discrim.estimators.inputs import arrays
from discrim.estimators.inputs.dask_collections import map_partitions
from discrim.estimators.inputs.labels import at_common_precision, class_indices, encode_labels
from discrim.estimators.inputs.rows import matrix_to_classify, training_rows
from discrim.methods.method import AnyMethod
from discrim.model.model import Model
from discrim.model.recipe import Recipe, checked_preprocessing, steps_in
from discrim.model.typicality import with_reference
from discrim.rules.rule import Rule, State
from discrim.steps.encode import Encoding
from discrim.steps.step import TrainingData

T = TypeVar("T")
StateT = TypeVar("StateT", bound=State)

# The types of the parameters that most estimators have.
Priors = str | Mapping[Any, float] | ArrayLike | None
Costs = Mapping[Any, Mapping[Any, float]] | ArrayLike | None
Preprocessing = Mapping[str, Any] | None
RandomState = int | np.random.RandomState | np.random.Generator | None

# From an option's name on the command line and in the model file to scikit-learn's name for it.
PARAMETER_NAMES = {
    "components": "n_components",
    "orthogonal": "n_orthogonal",
    "seed": "random_state",
}


def seed_of(random_state: RandomState) -> int | None:
    """Return a seed as it is, or draw one from a generator.

    A generator thus gives a new seed for each fit, as in scikit-learn, and the model file can
    record the seed that was used.
    """
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(3))
    return random_state


def supported(value: T | None) -> T:
    """Return a value that a rule may lack, or raise AttributeError if it is None.

    Which attributes an estimator has can depend on its parameters. For example, `preprocessing`
    can ask for an ensemble, which lacks some attributes of its members. With an AttributeError,
    `hasattr` gives the right answer.
    """
    if value is None:
        raise AttributeError(str(Message("error.not_for_this_rule")))
    return value


class NoRuleYetError(DiscrimError, NotFittedError):  # type: ignore[misc]
    """The batches that `partial_fit` has had so far do not make a rule.

    A `NotFittedError` is an AttributeError, so `hasattr` and a notebook's display take the rule's
    attributes to be absent.
    """


class PreparedFit(NamedTuple):
    """The arguments of `fit`, checked and in the form that `Model.fit` needs."""

    recipe: Recipe
    rows: Rows
    classes: Labels  # (n_classes,): the label that each class code in `rows` stands for.
    encoding: Encoding | None  # How a data frame's columns were read; None for an array.


class Discriminant(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The base class of discrim's classifiers.

    A subclass names its method in `_method`. Its constructor takes and stores `preprocessing` and
    each of that method's options, under the name in `PARAMETER_NAMES` where there is one.
    """

    _method: ClassVar[type[AnyMethod]]
    preprocessing: Preprocessing

    # Fitting sets the rest.
    classes_: Labels
    n_features_in_: int
    _fitted: Model | None  # None after `partial_fit`, until `_model` builds it.
    # What `partial_fit` adds to: the rows so far, at the weights that they were given.
    _moments: Moments
    _weights: WeightSums

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the rule, and any steps in `preprocessing`, to labelled rows.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training rows: an array, or a pandas, polars or Dask frame. The linear, quadratic,
            distance and Fisher rules also take sparse matrices, and arrays on a GPU, as they are.
            NaN is refused, unless the estimator or one of its steps deals with missing values.
        y : array-like of shape (n_samples,)
            The class of each row. The labels may be of any type.
        sample_weight : array-like of shape (n_samples,), default=None
            If all the weights are whole numbers they are counts, so that 3 means three copies of
            the row. Otherwise they are sampling weights, whose scale does not matter.

        Returns
        -------
        self
            The fitted estimator.
        """
        recipe, rows, classes, encoding = self._prepared(X, y, sample_weight)
        if rows.sampling and recipe.method.per_class_covariance:
            rows = with_no_class_too_light(rows)
        data = TrainingData(rows, recipe.method.per_class_covariance)
        model, stages = Model.fit_stages(recipe, data, classes=classes, encoding=encoding)
        model = with_reference(model, stages)
        warn(model.rule.notices)
        self._adopt(model)
        if rows.sampling:
            # The fit rescaled the weights. Undo that, so that `partial_fit` can add rows whose
            # weights are on the caller's scale.
            weights = np.asarray(to_host(sample_weight)) * np.ones(rows.count)
            self._weights = WeightSums(
                total=float(weights.sum()), rows=int(np.count_nonzero(weights)), whole=False
            )
            self._moments = self._moments.times(self._weights.total / self._moments.n)
        return self

    def predict(self, X: Any) -> Labels:
        """Return each row's class: the one that scores best or, given costs, costs least.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to classify. If the estimator was fitted to a frame, a frame's columns are
            matched by name and its other columns are ignored.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`. A tie goes to the first class. As with every method that takes
            rows, numeric results are on the device of X, and a Dask collection gives a Dask array.
            Labels that the device cannot hold exactly come as a NumPy array.
        """
        classes = self._model.classes
        return self._apply(X, lambda rule, rows: rule.predict(rows, classes), gives_labels=True)

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score for each class. `predict` takes the class of greatest score.

        A score is the log posterior or, for a rule without posteriors, minus half the squared
        distance, up to a term that is the same for all of a row's classes. Given costs, it is minus
        the logarithm of the expected cost.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            For two classes, the second's score less the first's: positive for `classes_[1]`.
        """
        return self._apply(X, lambda rule, rows: rule.decision(rows))

    def typicality(self, X: Any) -> Floats:
        """Return the chance that a member of the best-fitting class lies as far out as each row.

        A posterior says only which class is the likeliest. A small typicality says that the row
        belongs to none of them: about 5% of ordinary rows, or fewer, are under 0.05.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (n_samples,)
            A p-value for each row. All are NaN if the training rows were few and had no measured
            column, only indicators.
        """
        model = self._model
        name = type(self).__name__

        def of_rows(rows: Any, least_rows: int = 0) -> Floats:
            matrix = matrix_to_classify(model, rows, name, least_rows)
            model.check_values(matrix)
            if model.typicality is None:
                return np.full(len(matrix), np.nan)
            return model.typicality.probabilities(model.judged(model.stages(matrix)))

        if arrays.is_dask_collection(X):
            return map_partitions(X, of_rows, np.zeros(1))
        wrapped = arrays.wrap_sparse_or_device(X)
        if wrapped is None or not len(wrapped):
            return of_rows(X, least_rows=1)
        blocks = spans(0, len(wrapped), block_rows(wrapped.shape[1]))
        result = np.concatenate([of_rows(np.asarray(wrapped[block])) for block in blocks])
        device = arrays.device_of(X)
        return result if device is None else device.put(result)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict` on labelled rows.

        The accuracy on the training rows is optimistic. For those, use `discrim.cross_validate`.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to classify.
        y : array-like of shape (n_samples,)
            Their true classes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. None counts them equally.

        Returns
        -------
        float
            The weighted share of the rows that are classified correctly.
        """
        arrays.check_alignment(X, y=y, sample_weight=sample_weight)
        predicted = np.asarray(to_host(self.predict(X)))
        truth = np.asarray(to_host(y)).reshape(-1)
        if len(truth) != len(predicted):
            raise DiscrimError("length_mismatch", name="y", length=len(truth), rows=len(predicted))
        if arrays.is_numeric(truth) != arrays.is_numeric(predicted):
            # The label 1 never equals the label "1". Refuse it as unknown, rather than score 0.
            true_classes, _ = encode_labels(truth)
            class_indices(true_classes, self.classes_)
        predicted, truth = at_common_precision([predicted, truth])
        weights = arrays.as_weights(sample_weight, len(truth))
        return float(np.average(predicted == truth, weights=weights))

    @property
    def means_(self) -> Floats:
        """ndarray of shape (n_classes, n_features)

        The mean of each class.
        """
        return self._rule.moments.means

    @property
    def class_counts_(self) -> Floats:
        """ndarray of shape (n_classes,)

        The size of each class, as the sum of its rows' weights; sampling weights are rescaled
        first. It is NaN for a rule that was given its parameters without counts.
        """
        counts = self._rule.moments.counts
        return np.where(counts == KNOWN_EXACTLY, np.nan, counts)

    @property
    def notices_(self) -> list[Message]:
        """list of Message

        What the fit left out or changed. Each notice was also issued as a `DiscrimWarning`, and
        `str` gives its text.
        """
        return list(self._rule.notices)

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn whether these parameters allow NaN and sparse matrices."""
        tags = super().__sklearn_tags__()
        # EasyEnsemble has no such parameter, and the value is not checked until `fit`.
        preprocessing = getattr(self, "preprocessing", None)
        tags.input_tags.allow_nan = self._method.accepts_missing or (
            isinstance(preprocessing, Mapping)
            and any(step.accepts_missing for step in steps_in(preprocessing))
        )
        tags.input_tags.sparse = self._works_in_place
        return tags

    # From the constructor's parameters and the arguments of `fit` to a recipe and its rows.

    @property
    def _works_in_place(self) -> bool:
        """Whether `fit` takes sparse rows, or rows on a device, without a NumPy copy of them."""
        return False

    @property
    def _calibrates(self) -> bool:
        """Whether the posteriors are to be calibrated."""
        return False

    def _options(self) -> dict[str, Any]:
        """Return the method's options, unchecked, under the method's names for them."""
        options = {
            name: getattr(self, PARAMETER_NAMES.get(name, name))
            for name in options_of(self._method)
        }
        if "seed" in options:
            options["seed"] = seed_of(options["seed"])
        return options

    def _preprocessing(self) -> dict[str, Any]:
        """Return the options of the steps, checked and parsed."""
        return checked_preprocessing(self.preprocessing) if self.preprocessing else {}

    def _recipe(self, schema: Schema, preprocessing: Mapping[str, Any]) -> Recipe:
        """Return the recipe of this estimator's method, for the classes in `schema`."""
        method = self._method.name
        return Recipe.of(method, self._options(), preprocessing, schema.classes, self._calibrates)

    def _prepared(self, X: Any, y: Any, sample_weight: Any, **further_steps: Any) -> PreparedFit:
        """Check the parameters and the training data, and return them ready to be fitted.

        `further_steps` are options to add to `preprocessing`, such as those of a selector that
        comes before this estimator in a pipeline.
        """
        preprocessing = self._preprocessing() | further_steps
        dense = bool(further_steps) or not self._works_in_place
        rows, classes, encoding = training_rows(X, y, sample_weight, preprocessing, dense)
        check_classes(classes, rows.totals())
        recipe = self._recipe(rows.schema, preprocessing)
        if recipe.needs_all_rows and not rows.batches.resident:
            raise DiscrimError("needs_memory", method=self._method.name)
        return PreparedFit(recipe, rows, classes, encoding)

    def _model_from_moments(
        self, moments: Moments, classes: Labels, feature_names: list[str] | None
    ) -> Model:
        """Return a model that is fitted to class moments alone, and so has no steps."""
        recipe = self._recipe(moments.schema, {})
        encoding = None if feature_names is None else Encoding.of(feature_names, {})
        return Model.from_moments(recipe, moments, classes=classes, encoding=encoding)

    # The fitted state.

    def _adopt(self, model: Model) -> Self:
        """Make `model` this estimator's fitted model, and return the estimator."""
        feature_names = model.encoding.columns if model.encoding else None
        self._store_moments(model.rule.moments, model.classes, feature_names)
        self._weights = WeightSums(self._moments.n, round(self._moments.n))
        self._fitted = model
        # Dummy coding and the steps can give the rule another number of columns than X had.
        self.n_features_in_ = len(feature_names or model.schema.columns)
        return self

    def _store_moments(
        self, moments: Moments, classes: Labels, feature_names: list[str] | None
    ) -> None:
        """Keep the moments of the rows so far, and forget any model fitted before."""
        self._fitted = None
        self._moments = moments
        self.classes_ = classes
        self.n_features_in_ = moments.width
        self.__dict__.pop("feature_names_in_", None)
        if feature_names is not None:
            self.feature_names_in_ = np.array(feature_names, dtype=object)

    @property
    def _feature_names(self) -> list[str] | None:
        """The names of the training columns, or None if they had none."""
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    @property
    def _model(self) -> Model:
        """The fitted model.

        After `partial_fit`, it is built (or refused) here, when it is first used. The first few
        batches may well be too small for a rule.
        """
        if not hasattr(self, "_fitted"):
            message = Message("error.not_fitted", {"estimator": type(self).__name__})
            raise NotFittedError(str(message))
        if self._fitted is None:
            moments = self._moments.times(self._weights.scale)
            try:
                check_classes(self.classes_, moments.counts)
                self._fitted = self._model_from_moments(moments, self.classes_, self._feature_names)
            except DiscrimError as refusal:
                raise NoRuleYetError(refusal.args[0], **refusal.message.fields) from None
            warn(self._fitted.rule.notices)
        return self._fitted

    @property
    def _rule(self) -> Rule:
        """The fitted model's rule, which takes rows that have passed through the steps."""
        return self._model.rule

    def _state(self, state_type: type[StateT]) -> StateT:
        """Return what the method learned, or raise AttributeError if the rule is of another kind.

        It is of another kind if it is an ensemble, or if the steps left no column.
        """
        state = self._rule.state
        return supported(state if isinstance(state, state_type) else None)

    def _apply(
        self,
        X: Any,
        compute: Callable[[Rule, Floats], Floats],
        on_device: bool = True,
        gives_labels: bool = False,
    ) -> Floats:
        """Return `compute(rule, rows)` for the rows of X, after the model's steps.

        `compute` must return an array whose first axis is the rows. The result is on the device of
        X. For a Dask collection, it is a Dask array that is not yet computed. Unless `on_device`,
        rows on a device are copied from it for `compute`. If it `gives_labels`, they stay on the
        host unless the device holds every class exactly.
        """
        model = self._model
        estimator_name = type(self).__name__

        if not arrays.is_dask_collection(X):
            device = arrays.device_of(X)
            wrapped = arrays.wrap_sparse_or_device(X)
            must_copy = not on_device and isinstance(wrapped, DeviceRows)
            if wrapped is not None and not must_copy and model.works_in_place(wrapped):
                arrays.check_width(wrapped.shape[1], len(model.needed), estimator_name)
                result = compute(model.rule_for(wrapped), wrapped)
            else:
                result = model.apply(matrix_to_classify(model, X, estimator_name), compute)
            if device is None or (gives_labels and not device.holds(model.classes)):
                return result
            return cast(Floats, device.put(result))

        def of_partition(partition: Any) -> Floats:
            matrix = matrix_to_classify(model, partition, estimator_name, least_rows=0)
            return model.apply(matrix, compute)

        # Dask needs the result's dtype and shape beforehand. Any one row shows them.
        example = compute(model.deciding_rule, model.rule.moments.means[:1])
        return map_partitions(X, of_partition, example)
