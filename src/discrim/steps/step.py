"""What every step is: options that learn from the training rows, and what they have learned."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import Message
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula
from discrim.core.kernels.moments import moments_of, to_full_accuracy
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.weights import effective_sizes

# Past this many cells, each class's own covariance is not kept merely for the report.
_MOST_CLASS_CELLS = 20_000_000


@dataclass(frozen=True)
class TrainingData:
    """Training rows and their moments, which are summed only if they are not known."""

    rows: Rows
    per_class_covariance: bool  # Whether the method gives each class its own covariance.
    known_moments: Moments | None = None
    for_report: bool = False  # For a report: to full accuracy, and by class if that is affordable.
    incomplete: Rows | None = None  # The rows as they were, if their gaps have been estimated.
    information: float = 1.0  # The share of a complete row that one is then worth in a test.

    @property
    def separate(self) -> bool:
        """Whether the moments have each class's own scatter."""
        rows, width = self.rows, len(self.rows.schema.columns)
        affordable = len(rows.sizes) * width**2 <= _MOST_CLASS_CELLS or rows.count <= width
        return self.per_class_covariance or (self.for_report and affordable)

    @lazy
    def moments(self) -> Moments:
        if self.known_moments is not None:
            return self.known_moments
        moments = moments_of(self.rows, self.separate)
        return to_full_accuracy(moments, self.rows) if self.for_report else moments

    @lazy
    def moments_for_tests(self) -> Moments:
        """The moments for significance tests, with each class at its effective size."""
        moments = self.moments
        if self.information == 1 and not self.rows.sampling:
            return moments
        sizes = (
            effective_sizes(self.incomplete or self.rows) if self.rows.sampling else moments.counts
        )
        return moments.with_effective_counts(np.maximum(sizes * self.information, moments.present))

    def with_rows(self, rows: Rows, moments: Moments | None = None) -> TrainingData:
        return replace(self, rows=rows, known_moments=moments)

    def select(self, columns: Ints) -> TrainingData:
        incomplete = self.incomplete and self.incomplete.select(columns)
        chosen = self.with_rows(self.rows.select(columns), self.moments.select(columns))
        return replace(chosen, incomplete=incomplete)


@dataclass(frozen=True, kw_only=True)
class FittedStep:
    """A subclass's fields are its part of the model file. By default it changes nothing."""

    def transform(self, X: Floats) -> Floats:
        """NaN stands for a missing value, coming in and going out."""
        return X

    def formula(self, x: Formula) -> Formula:
        """`transform`, for export. A gap may spread to whatever depends on it."""
        return x

    def transform_training(self, data: TrainingData) -> TrainingData:
        """The rows that it was fitted to as the next step takes them, with their columns' names."""
        return data

    def resamples(self, data: TrainingData) -> Iterable[TrainingData]:
        """If it is the last step: the rows to fit a rule to. Several rules are averaged."""
        return [data]

    def needed_inputs(self, outputs: Mask) -> Mask:
        """The columns coming in that these columns going out depend on."""
        return np.asarray(outputs)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Its result tables, as records."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Step:
    """A subclass declares its options as fields. The one called by its `name` turns it on."""

    name: ClassVar[str]
    fitted_type: ClassVar[type[FittedStep]]
    needs_all_rows: ClassVar[bool] = False  # Whether it needs all rows in memory.
    reduces: ClassVar[bool] = False  # Whether it chooses columns by how they separate the classes.
    reads_rows: ClassVar[bool] = False  # Whether it needs the rows, and not their moments alone.
    balances_classes: ClassVar[bool] = False  # Whether it makes the classes equally common.
    accepts_missing: ClassVar[bool] = False  # Whether a model that has it takes incomplete rows.

    # From the classes' sizes, how much each counts if the step makes a choice by validation.
    class_loss_weights: Callable[[Floats], Floats] = np.asarray

    @classmethod
    def wanted(cls, options: Mapping[str, Any]) -> bool:
        return bool(options.get(cls.name))

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any] | None:
        """The defaults that a package has in place of ours; None if conventions do not apply."""
        return None

    def fit(self, data: TrainingData) -> FittedStep:
        raise NotImplementedError

    def for_folds(self) -> Step:
        return self

    def sentence(self) -> Message:
        """For the report's method paragraph."""
        raise NotImplementedError

    def criterion(self) -> Message | None:
        """What a step that `reduces` chooses by."""
        return None

    def notices(self, fitted: Any, assumes_proportions: bool) -> list[Message]:
        """What an analysis says of it. The rule may take its priors from the rows it is given."""
        return []
