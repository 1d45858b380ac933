"""What every step is: options that learn from the training rows, and what they have learned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from discrim.backends.moments import moments_of, to_full_accuracy
from discrim.core.arrays import Floats, Mask
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.messages import Message
from discrim.runtime.lazy import lazy


@dataclass(frozen=True)
class Training:
    """Training rows and their moments, which are summed only if they are not known."""

    rows: Rows
    separate: bool  # Whether each class's own scatter is wanted.
    known: Moments | None = None
    exact: bool = False  # Whether to bring them to full accuracy at once.

    @lazy
    def moments(self) -> Moments:
        if self.known is not None:
            return self.known
        moments = moments_of(self.rows, self.separate)
        return to_full_accuracy(moments, self.rows) if self.exact else moments

    def of(self, rows: Rows, moments: Moments | None = None) -> Training:
        return Training(rows, self.separate, moments, self.exact)


@dataclass(frozen=True, kw_only=True)
class FittedStep:
    """A subclass's fields are its part of the model file. By default it changes nothing."""

    def transform(self, X: Floats) -> Floats:
        """NaN stands for a missing value, coming in and going out."""
        return X

    def training(self, data: Training) -> Training:
        """The rows that it was fitted to as the next step takes them, with their columns' names."""
        return data

    def resamples(self, data: Training) -> Iterable[Training]:
        """If it is the last step: the rows to fit a rule to. Several rules are averaged."""
        return [data]

    def needs(self, outputs: Mask) -> Mask:
        """The columns coming in that these columns going out depend on."""
        return np.asarray(outputs)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Its result tables, as records."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Step:
    """A subclass declares its options as fields. The one called by its `name` turns it on."""

    name: ClassVar[str]
    fitted: ClassVar[type[FittedStep]]
    gathers: ClassVar[bool] = False  # Whether it needs all rows in memory.
    reduces: ClassVar[bool] = False  # Whether it chooses columns by how they separate the classes.

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any] | None:
        """The defaults that a package has in place of ours; None if conventions do not apply."""
        return None

    def fit(self, data: Training) -> FittedStep:
        raise NotImplementedError

    def sentence(self) -> Message:
        """For the report's method paragraph."""
        raise NotImplementedError

    def criterion(self) -> Message | None:
        """What a step that `reduces` chooses by."""
        return None

    def remarks(self, fitted: Any, assumes_proportions: bool) -> list[Message]:
        """What an analysis says of it. The rule may take its priors from the rows it is given."""
        return []
