"""The contract of a method: options that turn rows, or their moments, into a rule.

Every default here is either right for any method, though perhaps slow, or a refusal. A shortcut
applies only to a method that asks for it. `tests/test_contract.py` holds each registered method
to what it claims.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from discrim.base.generics import type_argument
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Mask
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.options import (
    FLAG,
    ValueKind,
    check_together,
    number_where,
    option,
    options_of,
    parsed,
    unmet_need,
)
from discrim.core.priors import COSTS, PRIORS, resolve_costs, resolve_priors
from discrim.core.rows import Batch, Rows
from discrim.rules.covariance import PooledMetric
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.outliers import without_outliers
from discrim.tuning.shrinkage import ONLY_IF_NEEDED, tuned_pooled_metric

StateT = TypeVar("StateT", bound=State)
Records = list[dict[str, Any]]  # A result table, row by row.

AMOUNT = ValueKind("amount", "X|auto", number_where(lambda amount: amount <= 1, words=("auto",)))
_POOLED_SHRINKAGE = ValueKind(
    "amount",
    "X|auto|held-out",
    number_where(lambda amount: amount <= 1, words=("auto", "held-out", *ONLY_IF_NEEDED)),
)


def _is_count_or_share(value: float) -> bool:
    return 0 < value < 1 or (value > 0 and value % 1 == 0)


def _fewer_than_classes(count: float, classes: Sequence[str]) -> float:
    if count >= len(classes):
        raise DiscrimError("too_many_components", option="components", most=len(classes) - 1)
    return count


_COMPONENTS = ValueKind("components", "X", number_where(_is_count_or_share))

# The options that several methods have. Each takes further arguments of `option`.
priors_option = partial(option, PRIORS, for_classes=resolve_priors, shared=True)
costs_option = partial(option, COSTS, for_classes=resolve_costs, shared=True)
components_option = partial(option, _COMPONENTS, for_classes=_fewer_than_classes, shared=True)
shrinkage_option = partial(option, _POOLED_SHRINKAGE, "when-needed", shared=True)
robust_option = partial(option, FLAG, False, shared=True)


@dataclass(frozen=True, kw_only=True)
class Method(ABC, Generic[StateT]):
    """A way to fit a rule. An instance holds the values of the method's options.

    A subclass is a frozen, keyword-only dataclass that declares its options as fields, with
    `option(...)`. It names its state, as in `Method[MixtureState]`, sets `name`, and defines
    `build` and `restore`. All else is optional.

    Attributes
    ----------
    name : str
        The value of `--method`, which the model file also stores.
    probabilistic : bool
        True if its rules give posteriors. It must then declare `priors` and `costs`.
    needs_all_rows : bool
        False if a fit never holds all the rows at once, so that a large file can be streamed.
    fits_from_moments : bool
        True if `build` works with no rows at all, as for means and covariances that are typed in.
    exportable : bool
        True if its rules have a `formula`, and so can be written as SQL or ONNX.
    complexity : int
        How hard its rule is to explain and defend, from 10 for the linear rule to 100 for a kernel
        rule. `compare` lists methods in this order, and of two near equals the automatic choice
        takes the less complex.
    accepts_missing, chooses_a_method : bool
        True only for the automatic choice.
    """

    name: ClassVar[str]
    probabilistic: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = True
    fits_from_moments: ClassVar[bool] = False
    exportable: ClassVar[bool] = False
    complexity: ClassVar[int] = 85
    accepts_missing: ClassVar[bool] = False
    chooses_a_method: ClassVar[bool] = False
    state_type: ClassVar[type[Any]] = State  # It is set from the subclass's type argument.

    # Every method has these values. They are options only for one that declares them again.
    priors: Floats | None = None  # (n_classes,); None stands for the class proportions.
    costs: Floats | None = None  # (n_classes, n_classes), indexed as [true, predicted].
    components: float | None = None  # The discriminant axes to keep; None for all.
    robust: bool = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.state_type = type_argument(cls) or cls.state_type

    # Fitting.

    @abstractmethod
    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        """Return the rule for these training rows and their moments.

        Put all that is learned beyond the moments into a state, and end with
        `return self.restore(moments, state)`. The saved rule is then the fitted one by
        construction. `rows` is None if only the moments are known; see `training_batch`.
        """

    @abstractmethod
    def restore(self, moments: Moments, state: StateT) -> Rule:
        """Return the rule whose `moments` and `state` these are, as when a model file is read.

        It must learn nothing more. The rule takes `self.class_priors(moments)` and `self.costs`.
        """

    def fit(self, moments: Moments, rows: Rows | None) -> Rule:
        """Return the rule from `build`, without the outliers if the fit is robust."""
        if not self.robust:
            return self.build(moments if self.per_class_covariance else moments.pooled(), rows)
        if rows is None:
            raise DiscrimError("robust_needs_rows", option="robust")
        plain = replace(self, robust=False)
        per_class = self.per_class_covariance
        loss_weights = self.class_loss_weights(moments.counts)
        for kept, outliers in without_outliers(rows, per_class, loss_weights):
            try:
                rule = plain.fit(moments if kept is rows else moments_of(kept, per_class), kept)
            except DiscrimError as error:
                refusal = error  # The next limit keeps more rows, which may be enough.
            else:
                return replace(rule, outliers=outliers)
        raise refusal

    @property
    def per_class_covariance(self) -> bool:
        """True if `build` needs each class's own scatter, and not only their sum."""
        return False

    def required_rows(self, rows: Rows | None) -> Rows:
        """Return the rows, or refuse a fit that has only moments."""
        if rows is None:
            raise DiscrimError("method_needs_rows", method=self.title)
        return rows

    def training_batch(self, rows: Rows | None) -> Batch:
        """Return all the rows of positive weight, as one batch in memory."""
        return self.required_rows(rows).where(lambda batch: batch.frequencies > 0).concatenate()

    def class_priors(self, moments: Moments) -> Floats:
        """Return the priors, shape (n_classes,), shared out among the classes that have rows."""
        weights = moments.counts if self.priors is None else self.priors * moments.present
        if not weights.any():
            weights = moments.counts
        return np.asarray(weights / weights.sum())

    def class_loss_weights(self, class_sizes: Floats) -> Floats:
        """Return how much each class counts in a choice of settings, shape (n_classes,).

        That is its prior times the mean cost of missing it, scaled so that they sum to 1.
        """
        weights = class_sizes if self.priors is None else self.priors
        if self.costs is not None:
            regrets = self.costs - self.costs.diagonal()[:, None]
            weights = weights * regrets.clip(0).sum(axis=1)
        if not weights.any():
            weights = class_sizes
        return np.asarray(weights / weights.sum())

    # Validation.

    def closed_form(self, rule: Rule) -> Rule | None:
        """Return a rule whose `without_row` gives this one's leave-one-out scores, or None.

        With None, validation refits. `Model.closed_form` has already ruled out all that lies
        outside the method: steps, outliers, ensembles and a method that `tunes`.
        """
        return None

    @property
    def tunes(self) -> bool:
        """True if its options ask it to choose an amount of regularization from the rows."""
        return False

    def for_folds(self, whole: Rule) -> AnyMethod:
        """Return the method that validation folds fit, given its rule on all the rows."""
        return self

    def shrunk(self) -> AnyMethod | None:
        """Return the same method with its covariance shrunk, or None if it has no such option."""
        return None

    # `compare` and the automatic choice.

    @classmethod
    def compared_settings(cls) -> dict[str, Mapping[str, Any]]:
        """Return its rows in `compare`: the options of each, by the row's name."""
        return {cls.name: {}}

    @classmethod
    def check_comparable(cls, n_rows: int) -> None:
        """Raise a DiscrimError if it would be too slow in a comparison on so many rows."""
        return

    @classmethod
    def auto_variants(cls, seed: int) -> Sequence[Self]:
        """Return the instances that compete in the automatic choice, which needs posteriors."""
        if not cls.probabilistic:
            return []
        options: dict[str, Any] = {"seed": seed} if cls.takes("seed", {}) else {}
        return [cls(**options)]

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        """Return its scored settings for the automatic choice, simplest first.

        Return [] if it does not suit the data. By default it is refitted in each inner fold with
        its own options. `tuning/paths.py` has quicker ways, and ways to try a grid of settings.
        """
        with_equal_priors = replace(self, priors=np.ones(cv.n_classes))

        def log_densities(held_out: Mask) -> Floats:
            rows = Rows.of(cv.batch.take(~held_out), cv.schema)
            rule = with_equal_priors.fit(moments_of(rows, self.per_class_covariance), rows)
            return rule.scores(cv.batch.X[held_out])

        try:
            return cv.score([{}], cv.over_folds(log_densities)[None])
        except DiscrimError:
            return []

    # Reporting.

    @property
    def title(self) -> Message:
        """Its name in a report."""
        return Message(f"report.method_{self.name}")

    def variant_title(self, variant: str) -> Message:
        """Return its name in a report, followed by that of one of its variants."""
        name = Message(f"report.method_{self.name}")
        return Message(
            "report.variant", {"name": name, "variant": Message(f"report.variant_{variant}")}
        )

    def state_of(self, rule: Rule) -> StateT | None:
        """Return the rule's state, or None if the rule is not one that `build` returned.

        A model's rule may be an ensemble of such rules or, if selection left no column, the
        priors alone.
        """
        state: Any = rule.state
        return state if isinstance(state, self.state_type) else None

    def sentences(self, rule: Rule) -> list[Message]:
        """Return what the report's method paragraph says of the rule, after priors and costs."""
        if self.robust:
            return [Message("report.paper_robust"), *rule.state.sentences()]
        return rule.state.sentences()

    def notices(self, rule: Rule) -> list[Message]:
        """Return what an analysis says of the fit, beyond the rule's own notices."""
        if rule.outliers is None:
            return []
        count = len(rule.outliers.positions)
        return [notice("outliers", count=count) if count else notice("no_outliers")]

    def tables(self, rule: Rule) -> dict[str, Records]:
        """Return its own result tables, by their keys."""
        return {}

    # Options.

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options parsed, and refuse any that the method cannot use."""
        declared = options_of(cls)
        given = {}
        for name, value in options.items():
            if value is None:
                continue
            if name not in declared:
                raise DiscrimError("option_not_for_method", option=name, method=cls.name)
            if value is not False or declared[name].kind is not FLAG:  # Off means not given.
                given[name] = value
        values = parsed(declared, given)
        check_together(declared, values)
        return values

    @classmethod
    def takes(cls, name: str, other_options: Mapping[str, Any]) -> bool:
        """Return True if it has this option, and the option has a meaning beside the others."""
        declared = options_of(cls)
        return name in declared and not unmet_need(name, declared, other_options)

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that "spss" or "sas" has in place of ours."""
        return {}

    @classmethod
    def of(cls, options: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """Return the method with these `checked` options, for a table with these classes."""
        declared = options_of(cls)
        values = dict(options)
        for name, value in options.items():
            resolve = declared[name].for_classes
            if resolve and not declared[name].is_default(value):
                values[name] = resolve(value, classes)
        return cls(**values)


AnyMethod = Method[Any]


@dataclass(frozen=True, kw_only=True)
class PooledMethod(Method[StateT]):
    """A method built on the pooled covariance, which may need shrinking.

    Its rule's state must hold the amount that `pooled_metric` returns.
    """

    shrinkage: float | str = shrinkage_option()

    def pooled_metric(self, moments: Moments, rows: Rows | None) -> PooledMetric:
        """Return the metric of the pooled covariance, shrunk as the option asks."""
        loss_weights = self.class_loss_weights(moments.counts)
        return tuned_pooled_metric(moments, rows, self.shrinkage, loss_weights)

    def with_shrinkage_of(self, state: State) -> Self:
        """Return the method with the amount fixed at what an earlier fit took."""
        return self if state.shrinkage is None else replace(self, shrinkage=state.shrinkage)

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"shrinkage": "when-singular"} if cls.takes("shrinkage", given) else {}

    @property
    def tunes(self) -> bool:
        return self.shrinkage in ("auto", "held-out")

    def for_folds(self, whole: Rule) -> AnyMethod:
        # Folds share the decision to shrink, so that their score describes the saved rule.
        if self.shrinkage not in ONLY_IF_NEEDED:
            return self
        return replace(self, shrinkage="held-out" if whole.state.shrinkage else 0.0)

    def shrunk(self) -> AnyMethod:
        return replace(self, shrinkage="auto")


def registered(*methods: type[AnyMethod]) -> dict[str, type[AnyMethod]]:
    """Return the methods by name. A declaration that could give wrong results is a TypeError."""
    by_name: dict[str, type[AnyMethod]] = {}
    for method in methods:
        problem = _declaration_problem(method, methods)
        if problem:
            raise TypeError(f"{method.__name__} {problem}.")
        if by_name.setdefault(method.name, method) is not method:
            raise TypeError(f"Two methods are named {method.name!r}.")
    return by_name


def _declaration_problem(method: type[AnyMethod], others: Sequence[type[AnyMethod]]) -> str | None:
    if "__dataclass_fields__" not in vars(method):
        return "needs @dataclass(frozen=True, kw_only=True), or its options would be ignored"
    if method.__abstractmethods__:
        return "must define " + " and ".join(sorted(method.__abstractmethods__))
    if any(other in method.__mro__[1:] for other in others):
        return "must not extend another method, since it would inherit that one's shortcuts"
    if method.probabilistic and not {"priors", "costs"} <= options_of(method).keys():
        return "has posteriors, and so must declare priors_option() and costs_option()"
    return None
