"""A fitted rule with what it takes to use it: its labels, its inputs and how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from discrim.core.arrays import Labels
from discrim.core.learner import Learner
from discrim.core.rule import Rule
from discrim.core.settings import make_learner


@dataclass(frozen=True)
class Feature:
    """A numeric column, or the 0/1 indicator of one `level` of a text column."""

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Model:
    method: str
    options: Mapping[str, Any]
    classes: Labels
    rule: Rule
    features: Sequence[Feature] | None = None  # None if fitted on an array.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of each text column.
    target: str | None = None
    min_posterior: float | None = None
    rest: str | None = (
        None  # The class that stands for all others, in a one-against-the-rest model.
    )

    @cached_property
    def learner(self) -> Learner:
        return make_learner(self.method, self.options, self.rule.moments.schema.classes)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that a table to classify must have."""
        if self.features is None:
            return list(self.rule.moments.schema.columns)
        return list(dict.fromkeys(feature.column for feature in self.features))
