"""A piece of the user's table as the model sees it: every row, with its part in the analysis."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.labels import loose
from discrim.core.rows import Batch, count_codes
from discrim.data.classes import UNLABELLED, Classes
from discrim.data.column_scan import Place
from discrim.data.tables.cells import Cells, Wanted
from discrim.steps.encode import Encoding

_TRAIN = ("train", "training", "fit", "训练", "训练集", "训练样本")
_TEST = (
    "test",
    "testing",
    "holdout",
    "validation",
    "测试",
    "测试集",
    "测试样本",
    "验证",
    "验证集",
    "检验",
)


@dataclass(frozen=True)
class Cases:
    place: Place
    X: Floats  # NaN where a cell is missing.
    codes: Ints  # A class, `UNLABELLED` or `OTHER_CLASS`.
    blank: Mask
    gaps: Mask  # Lacks a predictor.
    incomplete: Mask  # Set aside: for its gaps, or for lack of a weight, group or split.
    weights: Floats | None
    groups: Ints | None
    test: Mask | None
    identifiers: pl.Series | None
    start: int = 0  # As in `Batch`, counting only the rows that are used.
    before: Ints | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def used(self) -> Mask:
        """The rows that the rule is fitted to or tested on."""
        used = (self.codes >= 0) & ~self.incomplete
        return np.asarray(used if self.weights is None else used & (self.weights > 0))

    @property
    def unlabelled(self) -> Mask:
        """The rows to classify: those with no class, or one that is not in the analysis."""
        return np.asarray((self.codes < 0) & ~self.blank)

    @cached_property
    def batch(self) -> Batch:
        rows = slice(None) if self.used.all() else self.used
        optional = (self.weights, self.groups, self.test)
        weights, groups, test = (None if values is None else values[rows] for values in optional)
        return Batch(self.X[rows], self.codes[rows], weights, groups, test, self.start, self.before)

    def whereabouts(self, rows: Ints) -> pl.DataFrame:
        """Row numbers, with the file if there are several, and any identifier."""
        columns = [pl.Series("row", self.place.first_row + rows)]
        if self.place.source is not None:
            columns.insert(0, pl.Series("file", [self.place.source] * len(rows), pl.String))
        if self.identifiers is not None:
            columns.append(self.identifiers.gather(rows).alias("id"))
        return pl.DataFrame(columns)

    def __getstate__(self) -> dict[str, object]:
        """Without its caches, which may grow while a worker sends it to another."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def slices(self, classes: int) -> Iterator[Cases]:
        """Short enough that a score for every class and row takes little memory."""
        start, before = self.start, self.before
        for span in spans(0, len(self), max((1 << 18) // classes, 500)) or [slice(0, 0)]:
            cut = {
                name: values[span]
                for name in _BY_ROW
                if (values := getattr(self, name)) is not None
            }
            place = Place(self.place.source, self.place.first_row + span.start)
            part = replace(self, **cut, place=place, start=start, before=before)
            yield part
            counts = count_codes(part.codes[part.used], classes)
            start, before = start + int(counts.sum()), counts if before is None else before + counts


_BY_ROW = ("X", "codes", "blank", "gaps", "incomplete", "weights", "groups", "test", "identifiers")


@dataclass(frozen=True)
class Coding:
    """How cells become cases."""

    wanted: Wanted
    encoding: Encoding
    classes: Classes
    weights: str | None = None
    groups: str | None = None
    group_codes: Mapping[str, int] | None = None
    split: str | None = None
    selected: str | None = None  # The split column's value for training; the rest are tested.
    keeps_gaps: bool = False

    def cases(self, cells: Cells, place: Place, test: bool | None) -> Cases:
        count, target = len(cells.blank), self.wanted.target
        if target is None:
            codes = np.full(count, UNLABELLED)
        else:
            codes = cells.labels[target].recoded(self.classes.codes, self.classes.unknown)
        codes = codes.astype(np.int16)
        X, gaps = self._matrix(cells, place, codes)
        lacking, weights, groups = np.zeros(count, bool), None, None
        if self.weights:
            weights = cells.values[:, self.wanted.numbers.index(self.weights)]
            lacking |= np.isnan(weights)
            if (weights < 0).any():
                row = int((weights < 0).argmax())
                raise DiscrimError(
                    "negative_weight",
                    option="weights",
                    where=place.of(row),
                    value=f"{weights[row]:g}",
                )
        if self.groups:
            groups = cells.labels[self.groups].recoded(self.group_codes or {}, -1)
            lacking |= groups < 0
        tests = None if test is None else np.full(count, test)
        if self.split and self.selected is not None:
            tests = cells.labels[self.split].recoded({self.selected: 1}, 0) < 1
        elif self.split:
            coded = cells.labels[self.split]
            sides = {
                level: int(loose(level) in _TEST)
                for level in coded.levels
                if loose(level) in _TRAIN + _TEST
            }
            side = coded.recoded(sides, -2)
            if (odd := (side == -2) & (codes >= 0)).any():
                row = int(odd.argmax())
                raise DiscrimError(
                    "bad_split",
                    option="split",
                    where=place.of(row),
                    value=coded.levels[coded.codes[row]],
                )
            tests, lacking = side == 1, lacking | (side < 0)
        # A test row with gaps is scored in any case, as a new row would be.
        incomplete = gaps & (not self.keeps_gaps) & (True if tests is None else ~tests)
        incomplete[gaps] |= np.isnan(X[gaps]).all(axis=1)
        incomplete |= lacking & (codes >= 0)
        return Cases(
            place,
            X,
            codes,
            cells.blank,
            gaps,
            incomplete,
            weights,
            groups,
            tests,
            cells.identifiers,
        )

    @cached_property
    def read(self) -> Mask:
        """The features whose columns are read. A saved model may not need them all."""
        columns = {*self.wanted.numbers, *self.wanted.labels}
        return np.array([each.column in columns for each in self.encoding.features])

    @cached_property
    def _places(self) -> Ints:
        return self.encoding.places_in(self.wanted.numbers)

    def _matrix(self, cells: Cells, place: Place, codes: Ints) -> tuple[Floats, Mask]:
        places = self._places
        X = self.encoding.matrix(cells.values, places, cells.labels, place.of, codes >= UNLABELLED)
        plain = places.min() >= 0 and not self.encoding.missing
        if plain and (cells.cell_counts.numbers[places] == len(X)).all():
            return X, np.zeros(len(X), bool)
        return X, np.asarray((np.isnan(X) & self.read).any(axis=1))
