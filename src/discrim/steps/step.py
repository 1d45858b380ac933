"""The contract of a step: options that learn from the training rows, and what they have learned.

As with methods, every default is either right for any step or a refusal, and
`tests/test_contract.py` holds each registered step to what it claims.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from discrim.base.generics import type_argument
from discrim.base.lazy import lazy
from discrim.base.messages import Message
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula
from discrim.core.kernels.moments import moments_of, to_full_accuracy
from discrim.core.moments import Moments
from discrim.core.options import options_of
from discrim.core.rows import Rows, Schema
from discrim.core.weights import effective_sizes

# Past this many cells, 160 MB, each class's own covariance is not kept merely for the report.
_MOST_CLASS_SCATTER_CELLS = 20_000_000


@dataclass(frozen=True)
class TrainingData:
    """The training rows on their way through the steps, and their moments.

    Attributes
    ----------
    per_class_covariance : bool
        True if the method gives each class its own covariance.
    known_moments : Moments or None
        The rows' moments, if they are at hand. Otherwise they are summed when first needed.
    for_report : bool
        True if a report will describe the moments. They are then summed to full accuracy, and
        class by class if that is affordable.
    incomplete : Rows or None
        The rows as they were, if their missing values have been estimated.
    information : float
        The share of a complete row that a row is then worth in a significance test.
    """

    rows: Rows
    per_class_covariance: bool
    known_moments: Moments | None = None
    for_report: bool = False
    incomplete: Rows | None = None
    information: float = 1.0

    @property
    def separate(self) -> bool:
        """True if the moments are to have each class's own scatter."""
        if self.per_class_covariance:
            return True
        width = len(self.rows.schema.columns)
        small = len(self.rows.sizes) * width**2 <= _MOST_CLASS_SCATTER_CELLS
        wide = self.rows.count <= width  # The scatters are then kept as the rows themselves.
        return self.for_report and (small or wide)

    @lazy
    def moments(self) -> Moments:
        if self.known_moments is not None:
            return self.known_moments
        moments = moments_of(self.rows, self.separate)
        return to_full_accuracy(moments, self.rows) if self.for_report else moments

    @lazy
    def moments_for_tests(self) -> Moments:
        """The moments with each class at its effective size, for significance tests."""
        moments = self.moments
        if self.rows.sampling:
            sizes = effective_sizes(self.incomplete or self.rows)
        elif self.information == 1:
            return moments
        else:
            sizes = moments.counts
        return moments.with_effective_counts(np.maximum(sizes * self.information, moments.present))

    def with_rows(self, rows: Rows, moments: Moments | None = None) -> TrainingData:
        """Return the data with other rows, and their moments if those are known."""
        return replace(self, rows=rows, known_moments=moments)

    def select(self, columns: Ints) -> TrainingData:
        """Return the data on these columns."""
        selected = self.with_rows(self.rows.select(columns), self.moments.select(columns))
        if self.incomplete is None:
            return selected
        return replace(selected, incomplete=self.incomplete.select(columns))


@dataclass(frozen=True, kw_only=True)
class FittedStep(ABC):
    """What a step has learned. A subclass's fields are its part of the model file.

    A subclass need only define `transform`, and `output_schema` if the columns change.
    """

    @property
    def hides_outliers(self) -> bool:
        """True if a far row can look ordinary after it, so that typicality is judged before it."""
        return False

    @property
    def makes_gaps(self) -> bool:
        """True if a value that it cannot take goes out as missing, in the same column."""
        return False

    @abstractmethod
    def transform(self, X: Floats) -> Floats:
        """Return the rows after this step, shape (n_samples, n_outputs), without changing X.

        Each row must be transformed by itself. NaN is a missing value, coming in and going out.
        """

    def output_schema(self, schema: Schema) -> Schema:
        """Return the names of the columns that go out. By default, those that came in."""
        return schema

    def transform_training(self, data: TrainingData) -> TrainingData:
        """Return the training data after this step, as the next step or the method takes it.

        Override it only to spare a pass over the rows, if the new moments follow from the old.
        """
        schema = self.output_schema(data.rows.schema)

        def transform(X: Floats) -> Floats:
            transformed = self.transform(X)
            if transformed.shape != (len(X), len(schema.columns)):
                raise TypeError(f"{type(self).__name__}.output_schema must name its columns.")
            return transformed

        return replace(data.with_rows(data.rows.transformed(transform, schema)), incomplete=None)

    def formula(self, x: Formula) -> Formula | None:
        """Return `transform` as a formula, or None if a model with this step cannot be exported.

        A missing value may spread to whatever depends on it.
        """
        return None

    def formula_with_gaps(self, x: Formula) -> Formula | None:
        """Return `transform` as a formula that is right for rows with missing values too.

        Override it if a missing value spreads further in `formula` than in `transform`.
        """
        return self.formula(x)

    def example_inputs(self, outputs: Floats) -> Floats | None:
        """Return rows like the training rows that `transform` takes to about these, or None.

        An export is tried on them. With None, single precision is not trusted with the step.
        """
        return None

    def needed_inputs(self, outputs: Mask) -> Mask | None:
        """Return which columns coming in these outputs depend on, or None for all of them.

        A table to classify need not have the others.
        """
        return None

    def resamples(self, data: TrainingData) -> Iterable[TrainingData]:
        """Return the sets of rows to fit rules to, given those that leave the last step.

        If there are several, the model averages their rules.
        """
        return [data]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Return its result tables, row by row, by their keys."""
        return {}

    def sentences(self) -> list[Message]:
        """Return what the method paragraph says of its result, after the step's own `sentence`."""
        return []


@dataclass(frozen=True, kw_only=True)
class TrainingOnlyStep(FittedStep):
    """A step that acts on the training rows alone, and passes new rows through as they are."""

    def transform(self, X: Floats) -> Floats:
        return X

    def transform_training(self, data: TrainingData) -> TrainingData:
        return data

    def formula(self, x: Formula) -> Formula:
        return x

    def example_inputs(self, outputs: Floats) -> Floats:
        return outputs

    def needed_inputs(self, outputs: Mask) -> Mask:
        return outputs


FittedT = TypeVar("FittedT", bound=FittedStep)


@dataclass(frozen=True, kw_only=True)
class Step(ABC, Generic[FittedT]):
    """A way to prepare the rows, which is fitted anew in every fold.

    A subclass is a frozen, keyword-only dataclass that declares its options as fields, with
    `option(..., group="steps")`. It names what it fits, as in `Step[Projection]`, sets `name`, and
    defines `fit` and `sentence`.

    Attributes
    ----------
    name : str
        The option that turns the step on.
    needs_all_rows : bool
        False if it never holds all the rows at once, so that a large file can be streamed.
    reads_rows : bool
        False if it can start from the rows' moments, which the folds can then share.
    reduces : bool
        True if it keeps fewer columns, chosen from the data. See also `selects`.
    balances_classes : bool
        True if it makes the classes equally common.
    accepts_missing : bool
        True if a model that has this step takes rows with missing values.
    fills_missing : bool
        True if it puts a value in the place of each missing one, which a row's note then says.
    """

    name: ClassVar[str]
    needs_all_rows: ClassVar[bool] = True
    reads_rows: ClassVar[bool] = True
    reduces: ClassVar[bool] = False
    balances_classes: ClassVar[bool] = False
    accepts_missing: ClassVar[bool] = False
    fills_missing: ClassVar[bool] = False
    fitted_type: ClassVar[type[Any]] = FittedStep  # It is set from the subclass's type argument.

    # For a step that tunes: from the class sizes, how much each class counts under the method's
    # priors and costs. `Recipe.fit_step` sets it.
    class_loss_weights: Callable[[Floats], Floats] = np.asarray

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.fitted_type = type_argument(cls) or cls.fitted_type

    @abstractmethod
    def fit(self, data: TrainingData) -> FittedT:
        """Return what the step learns from the training data."""

    @abstractmethod
    def sentence(self) -> Message:
        """Return its sentence in the report's method paragraph."""

    @property
    def selects(self) -> bool:
        """Whether it chooses columns by how they separate the classes, as most that reduce do.

        The report then marks the tests on them as descriptive.
        """
        return self.reduces

    @classmethod
    def wanted(cls, options: Mapping[str, Any]) -> bool:
        """Return True if these options turn the step on."""
        return options.get(cls.name) is not None and options[cls.name] is not False

    @classmethod
    def all_of(cls, options: Mapping[str, Any]) -> list[Self]:
        """Return the steps of this kind that the options ask for, in order. Usually that is one."""
        return [cls(**{name: options[name] for name in options_of(cls) if name in options})]

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the defaults of "spss" or "sas" in place of ours, or None if they do not apply."""
        return None

    def for_folds(self) -> AnyStep:
        """Return the step that validation folds fit, which may be a rougher one."""
        return self

    def criterion(self) -> Message | None:
        """Return what a step that `reduces` chooses by, if the report is to state it."""
        return None

    def notices(self, fitted: FittedT, assumes_proportions: bool) -> list[Message]:
        """Return what an analysis says of the step.

        `assumes_proportions` is True if the rule takes its priors from the rows that it is given.
        """
        return []


AnyStep = Step[Any]


def registered(*steps: type[AnyStep]) -> tuple[type[AnyStep], ...]:
    """Return the steps. A declaration that could give wrong results is a TypeError."""
    for step in steps:
        problem = _declaration_problem(step)
        if problem:
            raise TypeError(f"{step.__name__} {problem}.")
    return steps


def _declaration_problem(step: type[AnyStep]) -> str | None:
    for cls in (step, step.fitted_type):
        if "__dataclass_fields__" not in vars(cls):
            return f"needs @dataclass(frozen=True, kw_only=True) on {cls.__name__}"
        if cls.__abstractmethods__:
            return f"needs {cls.__name__} to define " + ", ".join(sorted(cls.__abstractmethods__))
    options = options_of(step)
    if step.name not in options:
        return f"must declare the option {step.name!r}, which turns it on"
    if any(declared.group == "method" and not declared.shared for declared in options.values()):
        return 'must declare its options with group="steps"'
    return None
