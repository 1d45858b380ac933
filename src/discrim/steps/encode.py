"""From a table's columns to numbers: each category but the first becomes an indicator."""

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
    marked,
    match_labels,
    meaning_nothing,
    numbers_among,
    ordered,
    settle_case,
)

MOST_LEVELS = 200


@dataclass(frozen=True)
class Feature:
    """A numeric column, or the 0/1 indicator of one `level` of a text column."""

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Encoding:
    features: Sequence[Feature]
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of each text column.
    marks: Sequence[str] = ()  # The user's own for a missing value, in any column.
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Codes that are no answer.
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # Column → code → label.

    @staticmethod
    def of(columns: Iterable[str], levels: Mapping[str, Sequence[str]], **reading: Any) -> Encoding:
        features = [
            Feature(column, level)
            for column in columns
            for level in (levels[column][1:] if column in levels else [None])
        ]
        return Encoding(features, levels, **reading)

    @property
    def plain(self) -> bool:
        """Whether numbers are all that it takes, and it takes them as they are."""
        return not (self.levels or self.marks or self.missing)

    @lazy
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @lazy
    def columns(self) -> list[str]:
        return list(dict.fromkeys(feature.column for feature in self.features))

    def indicators_of(self, column: str) -> list[str]:
        """The features that a column became; a name that is no column stands for itself."""
        return [each.name for each in self.features if each.column == column] or [column]

    def places_in(self, numbers: Sequence[str]) -> Ints:
        """Each feature's place among columns read as numbers; −1 if it is not one of them."""
        places = {name: at for at, name in enumerate(numbers)}
        return np.array(
            [places.get(each.column, -1) if each.level is None else -1 for each in self.features]
        )

    def matrix(
        self,
        values: Floats,
        places: Ints,
        labels: Mapping[str, Coded],
        where: Callable[[int], Message],
        strict: Mask | bool = True,
    ) -> Floats:
        """Rows × features, with NaN for what is missing or was not read.

        A category that training never saw is refused in the `strict` rows; `where` names a row.
        """
        if places.min() >= 0 and self.plain:
            in_a_run = (np.diff(places) == 1).all()
            return values[:, places[0] : places[-1] + 1] if in_a_run else values[:, places]
        X = np.full((len(values), len(places)), np.nan, order="F")
        X[:, places >= 0] = values[:, places[places >= 0]]
        for at, feature in enumerate(self.features if self.marks or self.missing else ()):
            codes = numbers_among(self.gap_marks(feature.column))
            X[np.isin(X[:, at], codes), at] = np.nan
        for column in [column for column in self.levels if column in labels]:
            coded, levels = labels[column], list(self.levels[column])
            found = coded.recoded(self._level_places(column, coded.levels), -2)
            if (unknown := (found == -2) & strict).any():
                row = int(unknown.argmax())
                value = coded.levels[coded.codes[row]]
                raise DiscrimError(
                    "unknown_level", where=where(row), column=column, value=value, levels=levels
                )
            for at, feature in enumerate(self.features):
                if feature.column == column:
                    X[:, at] = np.where(
                        found < 0, np.nan, found == levels.index(str(feature.level))
                    )
        return X

    def spellings(self, column: str) -> dict[str, int]:
        """`_level_places` for the usual ways to write a category or a gap, for exact matching."""
        labels = [*self.levels[column], *self.labels.get(column, {}), *self.gap_marks(column), "NA"]
        variants = [(each, each.lower(), each.upper(), each.title()) for each in labels]
        wholes = [f"{each}.0" for each in labels if each.lstrip("-").isdigit()]
        return self._level_places(column, ["", *sum(variants, ()), *wholes])

    def gap_marks(self, column: str) -> list[str]:
        return [*self.marks, *self.missing.get(column, ())]

    def _level_places(self, column: str, found: Sequence[str]) -> dict[str, int]:
        """Each label's or code's place among the column's categories; −1 if it marks a gap."""
        named, refusals = self.labels.get(column, {}), self.missing.get(column, ())
        marks = [*NO_LABEL, *MISSING, *self.marks, *refusals, *map(named.__getitem__, refusals)]
        known = match_labels([*found, *named.values()], self.levels[column])
        by_code = {code: known[label] for code, label in named.items() if label in known}
        return dict.fromkeys(marked(found, marks), -1) | by_code | known


def levels_of(
    counts: Counter[str],
    column: str,
    label_case: str | None,
    marks: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
) -> list[str]:
    """A column's categories. The commonest comes first, as the reference, and gets no indicator."""
    gaps = set(meaning_nothing(list(counts), [*NO_LABEL, *marks], MISSING))
    counts = Counter({label: count for label, count in counts.items() if label not in gaps})
    # Text that is different in most rows is a name, a date, or a number with its unit.
    most = min(MOST_LEVELS, max(counts.total() // 2, 5))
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
    reference = max(levels, key=totals.__getitem__, default=None)
    return sorted(levels, key=lambda level: level != reference)
