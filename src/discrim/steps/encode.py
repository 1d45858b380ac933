"""From a table's columns to numbers: each category but the first becomes a 0/1 indicator.

The encoding comes before every step. It is learned once, from the whole table, and is no `Step`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import (
    MISSING,
    NO_LABEL,
    Coded,
    gap_codes_of,
    marked,
    match_labels,
    missing_value_labels,
    ordered,
    settle_case,
)
from discrim.core.spellings import stored_boolean_forms, stored_number_forms, typed_forms

# Each category is a column of the covariance, so their number is bounded.
MOST_LEVELS = 200
# Text that differs in most rows is a name, a date, or a number with its unit, and is refused. So
# few categories as this are allowed however small the table.
_ALWAYS_ALLOWED_LEVELS = 5

# What stands for a category's index, where a cell has none.
GAP = -1
_UNKNOWN = -2


@dataclass(frozen=True)
class Feature:
    """A numeric column, or the 0/1 indicator of one `level` of a categorical column."""

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Encoding:
    """How a table's columns become the features of a model. It is saved in the model file.

    Attributes
    ----------
    levels : mapping
        The categories of each categorical column. The first is the reference.
    marks : sequence of str
        The user's own marks for a missing value, in any column.
    missing : mapping
        By column, the codes that an SPSS or Stata file, or the user, declares to be no answer.
    labels : mapping
        By column, the label that such a file gives to each code.
    unsigned : sequence of str
        The columns in which a number in parentheses is not negative.
    """

    features: Sequence[Feature]
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    marks: Sequence[str] = ()
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    unsigned: Sequence[str] = ()

    @staticmethod
    def of(columns: Iterable[str], levels: Mapping[str, Sequence[str]], **reading: Any) -> Encoding:
        """Return the encoding of these columns. `reading` may give the last four attributes."""
        features = []
        for column in columns:
            if column in levels:
                features += [Feature(column, level) for level in levels[column][1:]]
            else:
                features.append(Feature(column))
        return Encoding(features, levels, **reading)

    @property
    def plain(self) -> bool:
        """True if it takes only numbers, and takes them as they are."""
        return not (self.levels or self.marks or self.missing)

    @lazy
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    @lazy
    def columns(self) -> list[str]:
        """The table's columns that it reads."""
        return list(dict.fromkeys(feature.column for feature in self.features))

    def indicators_of(self, column: str) -> list[str]:
        """Return the features that a column became. A name that is no column stands for itself."""
        return [feature.name for feature in self.features if feature.column == column] or [column]

    def places_in(self, numeric_columns: Sequence[str]) -> Ints:
        """Return each feature's index among the columns read as numbers, or −1: (n_features,)."""
        indices = {name: index for index, name in enumerate(numeric_columns)}
        return np.array(
            [
                indices.get(feature.column, -1) if feature.level is None else -1
                for feature in self.features
            ]
        )

    def matrix(
        self,
        values: Floats,
        places: Ints,
        labels: Mapping[str, Coded],
        where: Callable[[int], Message],
        strict: Mask | bool = True,
    ) -> Floats:
        """Return the features, shape (n_samples, n_features), with NaN for what is missing.

        Parameters
        ----------
        values : array of shape (n_samples, n_numeric_columns)
        places : array of shape (n_features,)
            From `places_in`.
        labels : mapping
            The cells of each categorical column that was read.
        where : callable
            Names a row, for an error.
        strict : mask of shape (n_samples,), or bool
            The rows in which a category that training never saw is refused. Elsewhere it is NaN.
        """
        if places.min() >= 0 and self.plain:
            consecutive = (np.diff(places) == 1).all()  # A slice then spares a copy.
            return values[:, places[0] : places[-1] + 1] if consecutive else values[:, places]
        X = np.full((len(values), len(places)), np.nan, order="F")
        X[:, places >= 0] = values[:, places[places >= 0]]
        if self.marks or self.missing:
            for index, feature in enumerate(self.features):
                gap_codes = gap_codes_of(self.gap_marks(feature.column))
                X[np.isin(X[:, index], gap_codes), index] = np.nan
        for column in self.levels:
            if column in labels:
                self._fill_indicators(X, column, labels[column], where, strict)
        return X

    def _fill_indicators(
        self,
        X: Floats,
        column: str,
        cells: Coded,
        where: Callable[[int], Message],
        strict: Mask | bool,
    ) -> None:
        levels = list(self.levels[column])
        categories = cells.recoded(self.level_indices(column, cells.levels), _UNKNOWN)
        refused = (categories == _UNKNOWN) & strict
        if refused.any():
            row = int(refused.argmax())
            value = cells.levels[cells.codes[row]]
            raise DiscrimError(
                "unknown_level", where=where(row), column=column, value=value, levels=levels
            )
        for index, feature in enumerate(self.features):
            if feature.column == column:
                has_level = categories == levels.index(str(feature.level))
                X[:, index] = np.where(categories < 0, np.nan, has_level)

    def spellings(self, column: str) -> dict[str, int]:
        """Return the category's index, or −1 for a missing value, for each usual way to write one.

        This is for an export, which can only match text exactly.
        """
        labels = self.known_labels(column)
        spellings = [form for label in labels for form in typed_forms(label)]
        spellings += [f"{label}.0" for label in labels if label.lstrip("-").isdigit()]
        stored, _ = self.stored_forms(column)
        return stored | self.level_indices(column, spellings)

    def known_labels(self, column: str) -> list[str]:
        """Return the categories, their codes, and all that marks a missing value among them."""
        codes = self.labels.get(column, {})
        return [*self.levels[column], *codes, *self.category_gap_marks(column)]

    def stored_forms(self, column: str) -> tuple[dict[str, int], list[str]]:
        """Return what a database makes of the labels if it stores them as numbers or booleans.

        Returns
        -------
        indices : dict
            The category's index, or `GAP`, for each stored form that stands for only one.
        shared : list of str
            The stored forms that stand for several, as 1 does for the codes 1 and 01.
        """
        as_booleans = stored_boolean_forms(self.levels[column])
        meanings: dict[str, set[int]] = {}
        for label, index in self.level_indices(column, self.known_labels(column)).items():
            for form in [*stored_number_forms(label), *as_booleans.get(label, ())]:
                meanings.setdefault(form, set()).add(index)
        indices = {form: min(found) for form, found in meanings.items() if len(found) == 1}
        return indices, [form for form in meanings if form not in indices]

    def gap_marks(self, column: str) -> list[str]:
        """Return the marks and codes that stand for a missing value in this column."""
        return [*self.marks, *self.missing.get(column, ())]

    def category_gap_marks(self, column: str) -> list[str]:
        """Return all that stands for a missing value in a categorical column."""
        code_labels = self.labels.get(column, {})
        no_answers = [code_labels[code] for code in self.missing.get(column, ())]
        return [*MISSING, *NO_LABEL, *self.gap_marks(column), *no_answers]

    def level_indices(self, column: str, texts: Sequence[str]) -> dict[str, int]:
        """Return the category's index, or `GAP`, for each of the texts that is recognized."""
        code_labels = self.labels.get(column, {})
        gap_marks = self.category_gap_marks(column)
        by_label = match_labels([*texts, *code_labels.values()], self.levels[column])
        # A code goes before a category that is only spelt nearly as it is.
        by_code = {
            code: by_label[label]
            for code, label in code_labels.items()
            if label in by_label and code not in self.levels[column]
        }
        by_label.pop("", None)  # An empty cell is a gap, although it is a variant of "...".
        # A text that was a category in training stays one, even if it looks like a mark.
        return dict.fromkeys(marked(texts, gap_marks), GAP) | by_label | by_code


def levels_of(
    counts: Counter[str],
    column: str,
    label_case: str | None,
    marks: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
) -> list[str]:
    """Return a column's categories, from the count of each text in it.

    The commonest, by `weights` if they are given, comes first. It is the reference, and gets no
    indicator.
    """
    gaps = set(missing_value_labels(list(counts), [*NO_LABEL, *marks], MISSING))
    counts = Counter({label: count for label, count in counts.items() if label not in gaps})
    most = min(MOST_LEVELS, max(counts.total() // 2, _ALWAYS_ALLOWED_LEVELS))
    if len(counts) > most:
        raise DiscrimError(
            "bad_level_count",
            option="predictors",
            column=column,
            count=len(counts),
            most=most,
            value=min(counts),
        )
    totals: dict[str, float] = {}
    for label, spelling in settle_case(counts, label_case, column).items():
        totals[spelling] = totals.get(spelling, 0) + (weights or counts)[label]
    levels = ordered(totals)
    reference = max(levels, key=lambda level: totals[level], default=None)
    return sorted(levels, key=lambda level: level != reference)
