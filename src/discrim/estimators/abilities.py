"""The methods and attributes that some classifiers have and others lack.

Each class here adds one ability to `Discriminant`, and an estimator inherits from those that its
rule supports:

    Posteriors     predict_proba, predict_set, priors_
    Distances      distances
    FromMoments    Distances, with partial_fit and covariance_
    Textbook       FromMoments, with textbook_function, given parameters and robust fits
    NormalBayes    Posteriors and Textbook, with from_parameters and generalized_distances
    Transforming   transform
    Projecting     Transforming, with the eigenvalues and centroids of discriminant axes
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if

from discrim.base.messages import DiscrimError, warn
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.canonical import Axes
from discrim.core.given import given_moments
from discrim.core.host import parameter_on_host
from discrim.core.kernels.moments import mergeable_moments
from discrim.core.labels import label_text
from discrim.core.moments import KNOWN_EXACTLY
from discrim.core.options import FLAG, SHARE, Option
from discrim.core.priors import as_numbers
from discrim.core.rows import Schema
from discrim.core.weights import WeightSums
from discrim.estimators.base import Discriminant, supported
from discrim.estimators.inputs import arrays
from discrim.estimators.inputs.labels import class_indices, encode_labels, union_of_classes
from discrim.estimators.inputs.rows import as_rows
from discrim.methods.method import AnyMethod
from discrim.model.confidence import DEFAULT_COVERAGE
from discrim.rules.rule import Rule


class Posteriors(Discriminant):
    """A classifier whose rule gives posterior probabilities."""

    # Its constructor takes this too. The default is for an estimator pickled by an older release.
    calibrate: bool = False

    @property
    def _calibrates(self) -> bool:
        if isinstance(self.calibrate, bool):
            return self.calibrate
        return bool(Option(FLAG).parse("calibrate", self.calibrate))

    def predict_proba(self, X: Any) -> Floats:
        """Return the posterior probability of each class for each row. Costs do not enter them.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The posteriors, in the order of `classes_`. Each row sums to 1.
        """
        return self._apply(X, lambda rule, rows: rule.posterior(rows))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of the posteriors, which stay exact where the posteriors underflow.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithms, in the order of `classes_`.
        """
        return self._apply(X, lambda rule, rows: rule.log_posterior(rows))

    def predict_set(self, X: Any, coverage: float = DEFAULT_COVERAGE) -> Mask:
        """Return, for each row, the classes that cannot be ruled out: a conformal prediction set.

        It needs `calibrate=True`, or a model that comes from `analyze`.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to classify. No class is ruled out for a row that reaches the rule with
            missing values, since the sets were not measured on the columns that it has.
        coverage : float, default=0.95
            The share of new rows whose set is to hold their true class, between 0 and 1. It holds
            for rows like the training rows, with the classes in the proportions of `priors_`.

        Returns
        -------
        boolean ndarray of shape (n_samples, n_classes)
            True for a class in the set, in the order of `classes_`. The predicted class always is.

        Warns
        -----
        DiscrimWarning
            If the training rows are too few for this coverage. Every class is then in every set.
        """
        model = self._model
        if model.calibration is None:
            raise DiscrimError("sets_need_calibration")
        coverage = Option(SHARE).parse("coverage", coverage)
        calibration = replace(model.calibration, coverage=coverage)
        warn(calibration.notices())

        def plausible(rule: Rule, rows: Floats) -> Any:
            def of_block(block: Floats) -> Mask:
                scores = rule.block_scores(block)
                if rule is not model.deciding_rule:  # These rows have missing values.
                    return np.tile(calibration.tempering.possible[:, None], len(block))
                return calibration.plausible(calibration.posterior(scores), rule.decide(scores))

            return rule.over_rows(rows, of_block)

        sets: Any = self._apply(X, plausible, on_device=False)
        return cast(Mask, sets)

    @property
    def priors_(self) -> Floats:
        """ndarray of shape (n_classes,)

        The prior probabilities that the rule uses.
        """
        assert self._rule.priors is not None
        return self._rule.priors


class Distances(Discriminant):
    """A classifier whose rule measures how far a row is from each class."""

    def distances(self, X: Any) -> Floats:
        """Return the squared distance from each row to each class mean, in the rule's own metric.

        That is the Mahalanobis distance in the rule's covariance or, for the Fisher and kernel
        Fisher rules, the distance to the class's centroid on the kept axes.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The squared distances, with no term for priors, costs or log-determinants.
        """
        return self._apply(X, lambda rule, rows: rule.distances(rows))


def _can_fit_in_batches(estimator: FromMoments) -> bool:
    return not estimator._is_robust


class FromMoments(Distances):
    """A classifier whose rule depends on the rows only through the class moments.

    The moments are each class's size, mean and scatter. Those of separate batches can be merged.
    """

    @property
    def _is_robust(self) -> bool:
        """Whether the fit sets outliers aside, for which it needs the rows themselves."""
        return False

    @property
    def _works_in_place(self) -> bool:
        return not (self.preprocessing or self._is_robust or self._calibrates)

    @available_if(_can_fit_in_batches)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows. The result equals that of `fit` on all the rows so far.

        The rule is built when it is next used, so a refusal for too few rows waits until then.
        `preprocessing` and `calibrate` are refused. So is an amount of shrinkage or pooling that is
        always chosen from the rows, such as "auto"; the default stays classical where `fit` would
        choose one.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to add, with the columns of the first batch.
        y : array-like of shape (n_samples,)
            The class of each row.
        classes : array-like of shape (n_classes,), default=None
            All the classes, which must include those in `y`. It is never required, since a new
            class may appear in any batch.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts, if every weight so far is a whole number, and otherwise sampling weights, which
            must be on the same scale in all the batches.

        Returns
        -------
        self
            The estimator.
        """
        method = self._method_for_batches()
        earlier = self._moments if hasattr(self, "_moments") else None
        if earlier is not None and earlier.counts[0] == KNOWN_EXACTLY:
            raise DiscrimError("given_without_counts")

        # Read the batch, with its columns in the order of the first.
        feature_names = arrays.column_names(X) if earlier is None else self._feature_names
        X = arrays.select_columns(X, feature_names)
        if earlier is not None and arrays.has_no_rows(X):
            return self
        declared_classes = None if classes is None else encode_labels(parameter_on_host(classes))[0]
        rows, batch_classes = as_rows(X, y, sample_weight, declared_classes)

        # Settle the classes so far, and check the batch against the earlier ones.
        if earlier is None:
            all_classes = batch_classes
            schema = rows.schema
        else:
            arrays.check_width(len(rows.schema.columns), earlier.width, type(self).__name__)
            all_classes = union_of_classes([self.classes_, batch_classes])
            schema = earlier.schema
        schema = replace(schema, classes=[label_text(label) for label in all_classes])
        if classes is not None:
            self._recipe(schema, {})  # This checks the options that name classes, such as priors.
        if earlier is not None and earlier.separate != method.per_class_covariance:
            raise DiscrimError("changed_between_batches")
        if not rows.totals().any():
            return self

        # Merge its moments with theirs.
        moments = mergeable_moments(rows, method.per_class_covariance)
        moments = moments.with_more_classes(schema, class_indices(batch_classes, all_classes))
        earlier_weights = WeightSums()
        if earlier is not None:
            earlier = earlier.as_roots().with_more_classes(
                schema, class_indices(self.classes_, all_classes)
            )
            moments = earlier.merge(moments)
            earlier_weights = self._weights
        self._weights = WeightSums.of(rows).merge(earlier_weights)
        self._store_moments(moments, all_classes, feature_names)
        return self

    def _method_for_batches(self) -> AnyMethod:
        """Return the method with its options, refusing any that needs all the rows at once.

        Options that name classes stay as they were given, since more classes may come.
        """
        method = self._method(**self._method.checked(self._options()))
        if self.preprocessing:
            raise DiscrimError(
                "option_not_for_command", option="preprocessing", command="partial_fit"
            )
        if self._calibrates:
            raise DiscrimError("calibrate_needs_rows")
        if method.tunes:
            raise DiscrimError("auto_needs_rows")
        return method

    @property
    def covariance_(self) -> Floats:
        """ndarray of shape (n_features, n_features)

        The pooled within-class covariance, with the divisor n_samples − n_classes, before any
        shrinkage.
        """
        moments = self._rule.moments
        return np.asarray(moments.within.dense() / moments.dof)

    @property
    def shrinkage_(self) -> float:
        """float

        The amount of shrinkage that the rule uses, whether given or chosen; 0 if there is none.
        """
        return float(self._rule.state.shrinkage or 0.0)


class Textbook(FromMoments):
    """One of the three rules of the textbooks: linear, quadratic or distance.

    Such a rule can be given its means and covariances, as in an exercise, and can be made robust.
    """

    robust: bool

    @property
    def _is_robust(self) -> bool:
        return self.robust

    def textbook_function(self, X: Any) -> Floats:
        """Return the textbooks' discriminant function W(x) for two classes.

        W(x) is half of the squared distance to the second class less that to the first. For the
        quadratic rule, each distance includes its class's log-determinant. Priors and costs move
        the cut-off, and do not change W.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples,)
            W(x). It is positive on the side of `classes_[0]`, unlike `decision_function`.
        """
        self._require_two_classes("textbook_function")
        supported(self._rule.degree)  # Only a linear or a quadratic function has a W(x).
        # The rule that `_apply` offers for incomplete rows has no W(x), so take the model's own.
        return self._apply(X, lambda _, rows: self._model.rule_for(rows).textbook_function(rows))

    @property
    def outliers_(self) -> Ints:
        """ndarray of shape (n_outliers,)

        The positions, from 0, of the training rows that were set aside. It is present only with
        `robust=True`, and a model file does not keep it.
        """
        return np.sort(supported(self._rule.outliers).positions)

    def _require_two_classes(self, caller: str) -> None:
        if self._rule.n_classes != 2:
            raise DiscrimError("two_classes_only", option=caller, count=self._rule.n_classes)

    def _fit_to_parameters(
        self, means: Any, covariance: Any, counts: Any, feature_names: list[str] | None
    ) -> Self:
        """Build the rule from the arguments of `from_parameters`, and return the estimator."""
        if self.preprocessing:  # Steps are learned from rows, and there are none.
            raise DiscrimError(
                "option_not_for_command", option="preprocessing", command="from_parameters"
            )
        means = parameter_on_host(means)
        covariance = parameter_on_host(covariance)
        counts = parameter_on_host(counts)
        if is_pandas_dataframe(means):
            feature_names = feature_names or arrays.column_names(means)
            means = means.T  # The frame has a row for each class, and `items` gives columns.
        mean_by_label = dict(means.items()) if hasattr(means, "items") else dict(enumerate(means))
        if len(mean_by_label) < 2:
            only_label = next(iter(mean_by_label), "")
            raise DiscrimError("one_class", target="means", label=str(only_label))

        mean_vectors = [np.atleast_1d(mean) for mean in mean_by_label.values()]
        n_features = len(feature_names or mean_vectors[0])
        mean_matrix = as_numbers(mean_vectors, (len(mean_vectors), n_features), "means")
        classes = np.array(list(mean_by_label))
        columns = feature_names or arrays.default_column_names(n_features)
        schema = Schema(columns, [label_text(label) for label in classes])
        moments = given_moments(schema, mean_matrix, covariance, counts)
        return self._adopt(self._model_from_moments(moments, classes, feature_names))


class NormalBayes(Posteriors, Textbook):
    """Bayes' rule for normal classes: the linear or the quadratic rule."""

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
        """Return a fitted estimator from given means and covariances, with no training rows.

        Parameters
        ----------
        means : mapping, pandas frame or array-like of shape (n_classes, n_features)
            The mean of each class. The labels are a mapping's keys, a frame's index, or 0, 1, …
            for an array. `classes_` keeps their order.
        covariance : mapping or array-like
            One matrix of shape (n_features, n_features), or one for each class: by label, or as an
            array of shape (n_classes, n_features, n_features).
        counts : mapping or array-like of shape (n_classes,), default=None
            The class sizes, which weight the pooled covariance and give the default priors. None
            counts the classes equally.
        feature_names : list of str, default=None
            The names by which a frame's columns are matched. None takes those of `means`, if it is
            a frame.
        **parameters
            Parameters of the constructor, such as `priors` and `costs`.

        Returns
        -------
        estimator
            A fitted instance of this class.
        """
        return cls(**parameters)._fit_to_parameters(means, covariance, counts, feature_names)

    def generalized_distances(self, X: Any) -> Floats:
        """Return the generalized squared distances, d² − 2 ln prior, from each row to each class.

        The quadratic rule adds the log-determinant of the class's covariance.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The distances. A row's least belongs to its class of greatest posterior.
        """
        # The rule that `_apply` offers for incomplete rows has none, so take the model's own.
        rule_for = self._model.rule_for
        return self._apply(X, lambda _, rows: supported(rule_for(rows).generalized_distances(rows)))


class Transforming(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Discriminant):  # type: ignore[misc]
    """A classifier that is also a transformer, giving the rows' scores on its axes."""

    @property
    def _axes(self) -> Axes:
        """The axes on which `transform` scores the rows."""
        return supported(self._rule.axes)

    @property
    def _n_features_out(self) -> int:
        """The number of names that scikit-learn's `get_feature_names_out` gives."""
        return self._axes.count

    def transform(self, X: Any) -> Floats:
        """Return the rows' scores on the kept axes or, for PLS and OPLS, on the components.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to project. If the model accepts missing values, each is replaced by its
            expected value given the rest of its row.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores, as a data frame if `set_output` asked for one.
        """
        model = self._model
        axes = self._axes

        def project(rule: Rule, rows: Floats) -> Floats:
            # NumPy rows come with a rule other than the model's only if they are incomplete.
            if rule is not model.deciding_rule and isinstance(rows, np.ndarray):
                return model.rule.project(model.filled(rows), axes)
            return rule.project(rows, axes)

        return self._apply(X, project)


class Projecting(Transforming):
    """A classifier with discriminant axes, each scaled to a pooled within-class variance of 1."""

    @property
    def eigenvalues_(self) -> Floats:
        """ndarray of shape (n_axes,)

        The eigenvalues of W⁻¹B, where W and B are the within- and between-class scatter, from the
        largest. There is one for every axis, kept or not, and n_axes is at most n_classes − 1.
        """
        return self._axes.eigenvalues

    @property
    def explained_variance_ratio_(self) -> Floats:
        """ndarray of shape (n_components,)

        Each kept axis's share of the discriminating power: its eigenvalue over the sum of all.
        """
        return self._axes.shares[: self._axes.count]

    @property
    def cumulative_power_(self) -> Floats:
        """ndarray of shape (n_axes,)

        The share of the discriminating power in the first axis, the first two, and so on.
        """
        return self._axes.shares.cumsum()

    @property
    def centroids_(self) -> Floats:
        """ndarray of shape (n_classes, n_components)

        Each class's mean score on the kept axes.
        """
        return self._axes.centroids
