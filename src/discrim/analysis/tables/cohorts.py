"""The table `cohorts`, which is a clinical paper's Table 1: each variable in each sample.

It describes every labelled row, even one that is set aside for its missing values, as the values
were read: before any is estimated or transformed. Rows count by their weights.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables
from discrim.base.parts import Parts
from discrim.core.arrays import Floats, Ints
from discrim.core.labels import label_text, ordered
from discrim.core.rows import Batch, count_codes
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.model.model import Model
from discrim.steps.encode import Encoding
from discrim.validation.arithmetic import ratio

# No paper describes more variables than this one by one. Of a wider table, only those that the
# rule needs are described, if they are so few.
_MOST_VARIABLES = 200

_SCHEMA = {
    **dict.fromkeys(("variable", "level", "sample"), pl.String),
    **dict.fromkeys(("n", "missing", "mean", "sd", "count", "share"), pl.Float64),
}


@dataclass(frozen=True)
class _Sums:
    """One sample's weighted sums. But for the first, each array has shape (n_features,)."""

    class_totals: Floats
    n: Floats  # The weight of the rows that have a value.
    totals: Floats
    least: Floats
    greatest: Floats

    @staticmethod
    def of(n_classes: int, batch: Batch) -> _Sums:
        X = batch.X
        return _Sums(
            class_totals=count_codes(batch.codes, n_classes, batch.frequencies),
            n=batch.frequencies @ ~np.isnan(X),
            totals=batch.frequencies @ np.nan_to_num(X),
            least=np.fmin.reduce(X, axis=0, initial=np.inf),
            greatest=np.fmax.reduce(X, axis=0, initial=-np.inf),
        )

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(
            class_totals=self.class_totals + other.class_totals,
            n=self.n + other.n,
            totals=self.totals + other.totals,
            least=np.minimum(self.least, other.least),
            greatest=np.maximum(self.greatest, other.greatest),
        )

    @property
    def means(self) -> Floats:
        return ratio(self.totals, self.n)


def _second_pass(means: Floats, ends: Floats, batch: Batch) -> Floats:
    """Return the squared deviations, and the weights at the two `ends` and between them.

    `ends` has shape (2, n_features), and the result (4, n_features).
    """
    X = batch.X
    least, greatest = ends
    terms = (np.nan_to_num(X - means) ** 2, least == X, greatest == X, (least < X) & (greatest > X))
    return np.array([batch.frequencies @ term for term in terms])


def _described_rows(features: Ints, scale: float, tested: bool, cases: Cases) -> Batch:
    """Return the labelled rows on one side of the split, with these features."""
    wanted = (cases.codes >= 0) & (cases.used | cases.lacks_predictor)
    if cases.test is not None:
        wanted &= cases.test == tested
    weights = None
    if cases.weights is not None:
        wanted &= cases.weights > 0
        weights = scale * cases.weights[wanted]
    return Batch(cases.X[:, features][wanted].astype(np.float64), cases.codes[wanted], weights)


def cohort_table(
    dataset: Dataset, tests: Mapping[str, Dataset], model: Model, has_test_rows: bool, scale: float
) -> Tables:
    """Return `cohorts`, with a row for each variable, level and sample, the class column first.

    A measurement has no level, and has `mean` and `sd`. A categorical variable, or one with just
    two values in all the samples, has `count` and `share` for each level. `n` counts the rows that
    have a value, and `missing` the others.

    `tests` are the further test tables by sample, and `scale` multiplies the weights.
    """
    encoding = dataset.coding.encoding
    columns = encoding.columns if len(encoding.columns) <= _MOST_VARIABLES else model.columns
    if not 0 < len(columns) <= _MOST_VARIABLES:
        return {}
    wanted = set(columns)
    features = np.flatnonzero([feature.column in wanted for feature in encoding.features])
    rows_of = partial(_described_rows, features, scale)
    samples = {"training": dataset.cases.map(partial(rows_of, False))}
    if has_test_rows:
        samples["held_out"] = dataset.cases.map(partial(rows_of, True))
    for sample, test in tests.items():
        samples[sample] = test.cases.map(partial(rows_of, True))

    described = _Described.of(samples, dataset.rows.schema.classes)
    records = list(described.classes(str(model.target)))
    for column in columns:
        places = {
            encoding.features[feature].level: place
            for place, feature in enumerate(features.tolist())
            if encoding.features[feature].column == column
        }
        if None in places:
            records += described.number(column, places[None], encoding)
        else:
            records += described.categories(column, places, encoding)
    return {"cohorts": pl.DataFrame(records, _SCHEMA).fill_nan(None)}


@dataclass(frozen=True)
class _Described:
    """The results of two passes over each sample, from which the table's records are made."""

    labels: Sequence[str]  # Of the classes.
    sums: Mapping[str, _Sums]
    ends: Floats  # (2, n_features): the least and the greatest value in any sample.
    second: Mapping[str, Floats]  # See `_second_pass`.

    @staticmethod
    def of(samples: Mapping[str, Parts[Batch]], labels: Sequence[str]) -> _Described:
        sums = {
            sample: batches.map(partial(_Sums.of, len(labels))).reduce(_Sums.merge)
            for sample, batches in samples.items()
        }
        least = np.min([each.least for each in sums.values()], axis=0)
        greatest = np.max([each.greatest for each in sums.values()], axis=0)
        ends = np.array([least, greatest])
        second = {
            sample: batches.map(partial(_second_pass, sums[sample].means, ends)).reduce(np.add)
            for sample, batches in samples.items()
        }
        return _Described(labels, sums, ends, second)

    def _record(
        self, variable: str, sample: str, n: float, level: str | None = None, count: float = np.nan
    ) -> dict[str, Any]:
        missing = self.sums[sample].class_totals.sum() - n
        return {
            "variable": variable,
            "level": level,
            "sample": sample,
            "n": float(n),
            "missing": abs(round(float(missing), 6)),  # Sums of weights have rounding errors.
            "count": float(count),
            "share": float(ratio(count, n)),
        }

    def classes(self, target: str) -> Iterator[dict[str, Any]]:
        """Yield the records of the class column."""
        for code, label in enumerate(self.labels):
            for sample, sums in self.sums.items():
                totals = sums.class_totals
                yield self._record(target, sample, totals.sum(), label, totals[code])

    def number(self, column: str, place: int, encoding: Encoding) -> Iterator[dict[str, Any]]:
        """Yield the records of a numeric column, which is the feature at this place."""
        least, greatest = self.ends[:, place].tolist()
        has_more_values = any(second[3, place] for second in self.second.values())
        if has_more_values or least >= greatest:
            for sample, sums in self.sums.items():
                n = sums.n[place]
                variance = self.second[sample][0, place] / (n - 1) if n > 1 else np.nan
                moments = {"mean": float(sums.means[place]), "sd": float(np.sqrt(variance))}
                yield self._record(column, sample, n) | moments
            return
        for end, value in enumerate((least, greatest), 1):
            code = label_text(value)
            level = encoding.labels.get(column, {}).get(code, code)
            for sample, sums in self.sums.items():
                count = self.second[sample][end, place]
                yield self._record(column, sample, sums.n[place], level, count)

    def categories(
        self, column: str, places: Mapping[str | None, int], encoding: Encoding
    ) -> Iterator[dict[str, Any]]:
        """Yield the records of a categorical column, given the place of each level's indicator."""
        indicators = list(places.values())
        reference, *others = encoding.levels[column]
        # The reference has the rows that are left, unless a redundant indicator was dropped.
        levels = [level for level in others if level in places]
        if levels == others:
            levels.append(reference)
        for level in ordered(levels):
            for sample, sums in self.sums.items():
                n = sums.n[indicators[0]]
                if level == reference:
                    count = n - sums.totals[indicators].sum()
                else:
                    count = sums.totals[places[level]]
                yield self._record(column, sample, n, level, count)
