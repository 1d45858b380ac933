"""Classifiers that are no method of ours, made into methods so that they can be compared.

They then get the same steps, priors, costs and cut-off as the others, in the same folds. None is
ever saved. scikit-learn is imported only when one is fitted.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any, ClassVar

import numpy as np

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints, Labels, Mask
from discrim.core.decisions import log, log_posterior
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rank import standardizing_scale
from discrim.core.rows import Batch, Rows
from discrim.methods.method import Method
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import MOST_ROWS, InnerCV, least_loss

Settings = Mapping[str, Any]  # Arguments of a scikit-learn classifier.

# A tree gives probabilities of exactly 0. Their logarithms are kept above this, so that a row
# still gets a class when the priors rule out the others.
_LEAST_LOG_PROBABILITY = -700
# An untuned tree's leaf holds a third of the root of the rows, up to this many, so that its
# probabilities are not all 0 or 1. It is a judgement, in place of pruning.
_LARGEST_LEAF = 100
# A support vector machine's time grows with the square of the rows or faster. With more than
# this, a comparison would take hours.
_MOST_SVM_ROWS = 20_000
# Its settings are chosen on about so many rows, for the same reason.
_SVM_TUNING_ROWS = 1000
# With C × gamma × p below this, its rule is all but constant.
_LEAST_SVM_STRENGTH = 0.1
# A forest has the first number of trees. Its settings can be ranked with fewer, and so sooner.
_TREES = 300
_TREES_IN_TUNING = 40
# The lead in score that is given to a classifier's own answer, where its scores favour another
# class. It is above rounding error, and below any lead that matters.
_SLIGHT_LEAD = 1e-6


@contextmanager
def _failures_reported() -> Iterator[None]:
    """Turn a classifier's refusal of its rows or arguments into one of ours."""
    try:
        yield
    except DiscrimError:
        raise
    except (ValueError, TypeError) as error:
        raise DiscrimError("peer_failed", reason=str(error)) from error


def _at_priors(scores: Floats, rule: Rule) -> Floats:
    """Return log posteriors that assume the training proportions, moved to the rule's priors.

    `scores` has a row for each class that is present, and the result one for every class.
    """
    present = rule.moments.present
    moved = np.full((rule.n_classes, scores.shape[1]), -np.inf)
    moved[present] = scores.clip(_LEAST_LOG_PROBABILITY)
    if rule.priors is not None:
        shares = rule.moments.counts[present] / rule.moments.n
        moved[present] += log(rule.priors[present] / shares)[:, None]
    return moved


@dataclass(frozen=True, kw_only=True)
class OutsideMethod(Method[State]):
    """A method that is only ever compared."""

    probabilistic = True

    def restore(self, moments: Moments, state: State) -> Rule:
        raise TypeError("An outside classifier is never saved.")


# scikit-learn's usual classifiers


@dataclass(frozen=True, kw_only=True)
class ReferenceRule(Rule):
    """A fitted scikit-learn classifier, whose probabilities are moved to our priors."""

    estimator: Any
    settings: Settings
    scale: Floats
    # Platt's scaling of a decision function: a slope, and an intercept for each class present.
    platt: tuple[float, Floats] | None = None

    def block_scores(self, block: Floats) -> Floats:
        if not len(block):
            return np.empty((self.n_classes, 0))
        scores = _scores(self.estimator, finite((block - self.moments.centre) * self.scale))
        if self.platt is not None:
            slope, intercepts = self.platt
            scores = log_posterior(slope * scores + intercepts[:, None])
        return _at_priors(scores, self)


def _scores(estimator: Any, X: Floats) -> Floats:
    """Return log posteriors or else a decision function, shape (n_fitted_classes, n_samples)."""
    from discrim.validation.classifiers import class_scores

    return class_scores(estimator, X, is_predicted=np.empty(0, bool))


@dataclass(frozen=True, kw_only=True)
class ReferenceMethod(OutsideMethod):
    """One of scikit-learn's classifiers, on the standardized columns.

    If it is `tuned`, every fit chooses its settings from a grid, by the same inner folds and the
    same loss with which our own methods choose theirs.
    """

    tuning_rows: ClassVar[int] = MOST_ROWS

    seed: int = 0
    tuned: bool = True

    @abstractmethod
    def estimator(self, settings: Settings, in_tuning: bool) -> Any:
        """Return the unfitted classifier."""

    @abstractmethod
    def grid(self, n_rows: int, n_features: int) -> Sequence[Settings]:
        """Return the settings to try, from the smoothest rule on, since the first wins a tie."""

    def untuned_settings(self, n_rows: int) -> Settings:
        """Return the settings that it has if it is not tuned."""
        return {}

    @property
    def title(self) -> Message:
        return Message(f"report.reference_{self.name}")

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        scale = standardizing_scale(moments)
        standardized = self.required_rows(rows).transformed(lambda X: (X - moments.centre) * scale)
        batch = self.training_batch(standardized)
        settings = self.untuned_settings(len(batch))
        platt = None
        with _failures_reported():
            if self.tuned:
                loss_weights = self.class_loss_weights(moments.counts)
                cv = InnerCV.of(standardized, loss_weights, self.tuning_rows)
                settings, held_out = self._best_settings(cv)
            estimator = self.estimator(settings, in_tuning=False)
            estimator.fit(batch.X, batch.codes, sample_weight=batch.weights)
        if not hasattr(estimator, "predict_proba"):
            platt = _platt_scaling(held_out, cv.batch, moments)
        return ReferenceRule(
            moments=moments,
            priors=self.class_priors(moments),
            costs=self.costs,
            estimator=estimator,
            settings=settings,
            scale=scale,
            platt=platt,
        )

    def _best_settings(self, cv: InnerCV) -> tuple[Settings, Floats]:
        """Return the settings of least loss, and their held-out scores: (n_classes, n_samples)."""
        grid = list(self.grid(len(cv.batch), cv.width))

        def of_fold(held_out: Mask) -> Floats:
            training = cv.batch.take(~held_out)
            classes = np.unique(training.codes)
            scores = np.zeros((len(grid), cv.n_classes, held_out.sum()))
            if len(classes) < 2:  # No setting can be fitted, so this fold favours none.
                return scores
            for index, settings in enumerate(grid):
                estimator = self.estimator(settings, in_tuning=True)
                estimator.fit(training.X, training.codes, sample_weight=training.weights)
                fitted = _scores(estimator, cv.batch.X[held_out]).clip(_LEAST_LOG_PROBABILITY)
                scores[index] = fitted.min(axis=0)  # For any class that the fold lacks.
                scores[index, classes] = fitted
            return scores

        scores = cv.over_folds(of_fold)
        # These scores have the class proportions in them, and `score` adds the priors itself.
        log_densities = scores - log(cv.counts.clip(1e-30))[:, None]
        best = least_loss(cv.score(grid, log_densities)).options
        return best, scores[grid.index(best)]


def _platt_scaling(scores: Floats, sample: Batch, moments: Moments) -> tuple[float, Floats]:
    """Return the slope and the intercepts that turn held-out scores into log posteriors.

    This is Platt's (1999) method, with one slope for any number of classes. As there, a row's
    target is a little short of certainty, so that separable classes get a finite slope. `scores`
    has shape (n_classes, n_samples), and the intercepts are for the classes that are present.
    """
    from scipy.optimize import minimize

    present = np.flatnonzero(moments.present)
    scores = scores[present]
    is_own_class = sample.codes == present[:, None]
    own_class_sizes = is_own_class.sum(axis=1) @ is_own_class
    targets = (is_own_class * own_class_sizes + 1) / (own_class_sizes + len(present))
    # A sample of a large table has more than its share of the rare classes.
    sampled_totals = is_own_class @ sample.frequencies
    class_factors = moments.counts[present] / moments.n / sampled_totals.clip(1e-300)
    shares = sample.frequencies * (class_factors @ is_own_class)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_posteriors = log_posterior(parameters[0] * scores + parameters[1:, None])
        residuals = (np.exp(log_posteriors) - targets) * shares
        gradient = np.append((residuals * scores).sum(), residuals.sum(axis=1))
        return float(-(targets * log_posteriors).sum(axis=0) @ shares), gradient

    start = np.append(1.0, np.zeros(len(present)))
    # A negative slope would turn the classifier round, on the strength of noise.
    bounds = [(_SLIGHT_LEAD, None), *((None, None) for _ in present)]
    parameters = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return float(parameters[0]), parameters[1:]


def _combinations(**values: Sequence[Any]) -> list[Settings]:
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def _penalties(n_rows: int, n_features: int) -> list[float]:
    """Return the values of scikit-learn's C to try.

    Spectra need very large ones. Those are slow to fit where the classes overlap, so they are tried
    only up to two rows to a column, where a plane usually separates any classes (Cover, 1965).
    """
    usual = [0.01, 0.1, 1, 10, 100]
    return [*usual, 1000, 10_000, 100_000] if n_rows <= 2 * n_features else usual


class Logistic(ReferenceMethod):
    """Multinomial logistic regression, with a ridge penalty."""

    name = "logistic"
    complexity = 40

    def estimator(self, settings: Settings, in_tuning: bool) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=1000, **settings)

    def grid(self, n_rows: int, n_features: int) -> Sequence[Settings]:
        return _combinations(C=_penalties(n_rows, n_features))


class Tree(ReferenceMethod):
    """A classification tree."""

    name = "tree"
    complexity = 80

    def estimator(self, settings: Settings, in_tuning: bool) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(random_state=self.seed % 2**32, **settings)

    def grid(self, n_rows: int, n_features: int) -> Sequence[Settings]:
        return _combinations(max_depth=(2, 4, None), min_samples_leaf=(20, 10, 5, 1))

    def untuned_settings(self, n_rows: int) -> Settings:
        return {"min_samples_leaf": int(np.clip(np.sqrt(n_rows) / 3, 1, _LARGEST_LEAF))}


class Forest(ReferenceMethod):
    """Breiman's random forest."""

    name = "forest"

    def estimator(self, settings: Settings, in_tuning: bool) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        n_trees = _TREES_IN_TUNING if in_tuning else _TREES
        return RandomForestClassifier(n_trees, random_state=self.seed % 2**32, **settings)

    def grid(self, n_rows: int, n_features: int) -> Sequence[Settings]:
        usual = int(np.sqrt(n_features))
        tried_columns = sorted({usual, min(3 * usual, n_features)})
        return _combinations(max_features=tried_columns, min_samples_leaf=(5, 1))


class SupportVectors(ReferenceMethod):
    """A support vector machine with the Gaussian kernel. It is always tuned."""

    name = "svm"
    tuning_rows = _SVM_TUNING_ROWS

    @classmethod
    def check_comparable(cls, n_rows: int) -> None:
        if n_rows > _MOST_SVM_ROWS:
            raise DiscrimError("too_many_for_svm", rows=n_rows, most=_MOST_SVM_ROWS)

    def estimator(self, settings: Settings, in_tuning: bool) -> Any:
        from sklearn.svm import SVC

        return SVC(**settings)

    def grid(self, n_rows: int, n_features: int) -> Sequence[Settings]:
        # The usual gamma on standardized columns is 1/p. A smaller one is all but linear, and needs
        # a C that is larger in proportion.
        return [
            {"gamma": float(f"{factor / n_features:.3g}"), "C": penalty}
            for factor in (0.01, 0.1, 1, 10)
            for penalty in _penalties(n_rows, n_features)
            if factor * penalty >= _LEAST_SVM_STRENGTH
        ]


REFERENCES: dict[str, type[ReferenceMethod]] = {
    reference.name: reference for reference in (SupportVectors, Forest, Logistic, Tree)
}


# The user's own classifier


@dataclass(frozen=True, kw_only=True)
class _ClassifierRule(Rule):
    """A fitted classifier of the user's."""

    estimator: Any
    labels: Labels  # Those of the classes that are present, as the classifier knows them.
    rows_of_labels: Ints  # Where each of those stands among the classifier's own classes.
    decides: bool  # Whether its own answers stand, since no priors, costs or cut-off overrule them.

    def block_scores(self, block: Floats) -> Floats:
        from discrim.validation.classifiers import class_scores

        if not len(block):
            return np.empty((self.n_classes, 0))
        X = _with_names(finite(block), self.moments.schema.columns)
        with _failures_reported():
            is_predicted = self.labels[:, None] == np.ravel(self.estimator.predict(X))
            in_own_order = is_predicted[np.argsort(self.rows_of_labels)]
            scores = class_scores(self.estimator, X, in_own_order)[self.rows_of_labels]
        scores = np.asarray(scores, np.float64).clip(_LEAST_LOG_PROBABILITY)
        if self.decides:
            # Its answer may not have its best score, as with a tuned threshold. The lead that the
            # answer then gets rises with its score, so that ROC still ranks the rows as they were.
            best_rival = np.where(is_predicted, -np.inf, scores).max(axis=0)
            shortfall = np.minimum(scores - best_rival, 0)
            lifted = best_rival + _SLIGHT_LEAD * (1 + np.exp(shortfall))
            scores = np.where(is_predicted, np.maximum(scores, lifted), scores)
        return _at_priors(scores, self)


def _with_names(X: Floats, columns: Sequence[str]) -> Any:
    """Return the rows as a pandas frame, so that a pipeline can pick columns by name, if it can."""
    if find_spec("pandas") is None:
        return X
    return import_module("pandas").DataFrame(X, columns=list(columns))


@dataclass(frozen=True, kw_only=True)
class UsersClassifier(OutsideMethod):
    """Any classifier in scikit-learn's manner. Each fit is of a clone, on the unscaled columns."""

    name = "classifier"

    estimator: Any = None
    labels: Labels = field(default_factory=lambda: np.empty(0))  # In the user's own type.
    decides: bool = True  # See `_ClassifierRule`.

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        from discrim.validation.classifiers import clone_scoring_classes, weight_arguments

        has_posteriors = hasattr(self.estimator, "predict_proba")
        batch = self.training_batch(rows)
        arguments = {}
        if batch.weights is not None and (batch.weights != 1).any():
            arguments = weight_arguments(self.estimator, batch.weights)
        with _failures_reported():
            fitted = clone_scoring_classes(self.estimator)
            X = _with_names(batch.X, moments.schema.columns)
            fitted.fit(X, self.labels[batch.codes], **arguments)
        labels = self.labels[moments.present]
        own_labels = np.asarray(getattr(fitted, "classes_", ())).tolist()
        if set(own_labels) != set(labels.tolist()):
            raise DiscrimError("no_classes_after_fit")
        return _ClassifierRule(
            moments=moments,
            priors=self.class_priors(moments) if has_posteriors else None,
            costs=self.costs if has_posteriors else None,
            estimator=fitted,
            labels=labels,
            rows_of_labels=np.array([own_labels.index(label) for label in labels.tolist()]),
            decides=self.decides or not has_posteriors,
        )
