"""A piece of the user's table as numbers, with the part that each row has in the analysis.

A `Coding` turns the parsed `Cells` of a piece into `Cases`, and `Cases.batch` picks out the rows
that a model is fitted to or tested on.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask, balanced_size, spans
from discrim.core.labels import Coded, loose_form
from discrim.core.rows import Batch, count_codes
from discrim.data.classes import UNLABELLED, Classes
from discrim.data.column_scan import Place
from discrim.data.tables.cells import Cells, Wanted
from discrim.steps.encode import Encoding

# The words by which a split column marks a row for training or for testing.
_TRAINING_WORDS = ("train", "training", "fit", "训练", "训练集", "训练样本")
_TEST_WORDS = (
    *("test", "testing", "holdout", "validation"),
    *("测试", "测试集", "测试样本", "验证", "验证集", "检验"),
)
# The codes that those words get. As in any coded column, an empty cell gets −1.
_TRAINING = 0
_TEST = 1
_UNKNOWN_WORD = -2

# A slice of cases has about this many scores, one for each row and class: 2 MB of them. With very
# many classes it still has `_LEAST_SLICE_ROWS` rows, so that the slices do not become too many.
_SLICE_SCORES = 1 << 18
_LEAST_SLICE_ROWS = 500

_Scalar = TypeVar("_Scalar", bound=np.generic)


@dataclass(frozen=True)
class Cases:
    """Every row of one piece of a table, whether or not the analysis can use it.

    Attributes
    ----------
    place : Place
        Where the first row lies in the user's files.
    X : ndarray of shape (n_rows, n_features)
        The encoded predictors, with NaN for a missing value.
    codes : ndarray of shape (n_rows,)
        Each row's class, from 0, or else `UNLABELLED` or `OTHER_CLASS`, which are negative.
    blank : ndarray of shape (n_rows,)
        True for a row with no filled cell, which is no case at all.
    lacks_predictor : ndarray of shape (n_rows,)
        True for a row that lacks the value of some predictor.
    incomplete : ndarray of shape (n_rows,)
        True for a row that is set aside: for its missing predictors, or because it has a class but
        no weight, group or side of the split.
    weights, groups : ndarray of shape (n_rows,) or None
        Each row's weight (NaN if missing) and group (−1 if missing).
    test : ndarray of shape (n_rows,) or None
        True for a row that the user set aside for testing.
    identifiers : Series of length n_rows or None
        The text of the column that names the rows.
    start : int
        The number of used rows in earlier pieces, as in `Batch`.
    before : ndarray of shape (n_classes,) or None
        The same number for each class.
    """

    place: Place
    X: Floats
    codes: Ints
    blank: Mask
    lacks_predictor: Mask
    incomplete: Mask
    weights: Floats | None
    groups: Ints | None
    test: Mask | None
    identifiers: pl.Series | None
    start: int = 0
    before: Ints | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getstate__(self) -> dict[str, object]:
        """Pickle the fields alone: the caches may grow while a worker is sending the object."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def used(self) -> Mask:
        """The mask of the rows that the rule is fitted to or tested on."""
        used = (self.codes >= 0) & ~self.incomplete
        if self.weights is not None:
            used &= self.weights > 0
        return np.asarray(used)

    @property
    def unlabelled(self) -> Mask:
        """The mask of the rows to classify: those with no class, or one not in the analysis."""
        return np.asarray((self.codes < 0) & ~self.blank)

    @cached_property
    def batch(self) -> Batch:
        """The used rows. They are not copied if every row is used."""
        rows = slice(None) if self.used.all() else self.used
        return Batch(
            X=self.X[rows],
            codes=self.codes[rows],
            weights=_pick(self.weights, rows),
            groups=_pick(self.groups, rows),
            test=_pick(self.test, rows),
            start=self.start,
            before=self.before,
        )

    def whereabouts(self, rows: Ints) -> pl.DataFrame:
        """Return a frame that tells the user which rows have these indices in the piece.

        Its columns are "file" if there are several files, "row" as the user's program numbers it,
        and "id" if the table has an identifier.
        """
        columns = []
        if self.place.source is not None:
            columns.append(pl.Series("file", [self.place.source] * len(rows), pl.String))
        columns.append(pl.Series("row", self.place.first_row + rows))
        if self.identifiers is not None:
            columns.append(self.identifiers.gather(rows).alias("id"))
        return pl.DataFrame(columns)

    def slices(self, n_classes: int) -> Iterator[Cases]:
        """Yield the rows in runs so short that a score for each row and class takes little memory.

        `classes` is the number of classes. A piece with no rows yields one empty run.
        """
        slice_rows = max(_SLICE_SCORES // n_classes, _LEAST_SLICE_ROWS)
        if len(self) > slice_rows:
            slice_rows = balanced_size(len(self), slice_rows)
        start = self.start
        before = self.before
        for span in spans(0, len(self), slice_rows) or [slice(0, 0)]:
            part = self._slice(span, start, before)
            yield part
            sizes = count_codes(part.codes[part.used], n_classes)
            start += int(sizes.sum())
            before = sizes if before is None else before + sizes

    def _slice(self, span: slice, start: int, before: Ints | None) -> Cases:
        """Return a run of the rows, given the numbers of used rows that come before it."""
        return Cases(
            place=Place(self.place.source, self.place.first_row + span.start),
            X=self.X[span],
            codes=self.codes[span],
            blank=self.blank[span],
            lacks_predictor=self.lacks_predictor[span],
            incomplete=self.incomplete[span],
            weights=_pick(self.weights, span),
            groups=_pick(self.groups, span),
            test=_pick(self.test, span),
            identifiers=None if self.identifiers is None else self.identifiers[span],
            start=start,
            before=before,
        )


def _pick(values: NDArray[_Scalar] | None, rows: slice | Mask) -> NDArray[_Scalar] | None:
    return None if values is None else values[rows]


@dataclass(frozen=True)
class Coding:
    """The decisions that turn parsed cells into cases. They are the same for every piece."""

    wanted: Wanted  # The columns that were parsed, among them the class column.
    encoding: Encoding  # How the predictors' columns become features.
    classes: Classes
    weights: str | None = None  # The column of weights.
    groups: str | None = None  # The column of groups.
    group_codes: Mapping[str, int] | None = None  # Label in that column → group, from 0.
    split: str | None = None  # The column that divides training rows from test rows.
    # The label in that column that marks a training row; all other rows are then tested. If it is
    # None, the column must hold words such as "train" and "test".
    training_label: str | None = None
    keeps_incomplete_rows: bool = False  # Whether training rows with missing predictors are used.
    declared_counts: bool = False  # Whether the weights are frequencies even if not whole.

    def cases(self, cells: Cells, place: Place, is_test: bool | None) -> Cases:
        """Return the cases of one piece.

        `is_test` says whether the piece's whole table is for testing. It is None unless the
        training and the test rows come in separate tables.
        """
        n_rows = len(cells.blank)
        codes = self._class_codes(cells)
        X, lacks_predictor = self._predictors(cells, place, codes)

        lacks_role = np.zeros(n_rows, bool)  # No weight, no group, or no side of the split.
        weights = None
        if self.weights:
            weights = cells.values[:, self.wanted.numbers.index(self.weights)]
            _refuse_negative(weights, place)
            lacks_role |= np.isnan(weights)
        groups = None
        if self.groups:
            groups = cells.labels[self.groups].recoded(self.group_codes or {}, -1)
            lacks_role |= groups < 0
        test: Mask | None = None
        if self.split:
            sides = self._sides(cells.labels[self.split], place, codes)
            test = sides == _TEST
            lacks_role |= sides < 0
        elif is_test is not None:
            test = np.full(n_rows, is_test)

        incomplete = self._lacks_too_much(X, lacks_predictor, test)
        incomplete |= lacks_role & (codes >= 0)
        return Cases(
            place=place,
            X=X,
            codes=codes,
            blank=cells.blank,
            lacks_predictor=lacks_predictor,
            incomplete=incomplete,
            weights=weights,
            groups=groups,
            test=test,
            identifiers=cells.identifiers,
        )

    @cached_property
    def features_read(self) -> Mask:
        """The mask of the features whose columns are read. A saved model may not need them all."""
        columns = {*self.wanted.numbers, *self.wanted.labels}
        return np.array([feature.column in columns for feature in self.encoding.features])

    @cached_property
    def _number_indices(self) -> Ints:
        """Each feature's index among the columns parsed as numbers, or −1 if it is not one."""
        return self.encoding.places_in(self.wanted.numbers)

    def _class_codes(self, cells: Cells) -> Ints:
        """Return `Cases.codes`. Without a class column, every row is unlabelled."""
        if self.wanted.target is None:
            return np.full(len(cells.blank), UNLABELLED, np.int16)
        labels = cells.labels[self.wanted.target]
        return labels.recoded(self.classes.codes, self.classes.unknown).astype(np.int16)

    def _predictors(self, cells: Cells, place: Place, codes: Ints) -> tuple[Floats, Mask]:
        """Return X, of shape (n_rows, n_features), and the mask of the rows with missing values."""
        indices = self._number_indices
        # An unknown category is refused, except in a row whose class is not in the analysis.
        strict = codes >= UNLABELLED
        X = self.encoding.matrix(cells.values, indices, cells.labels, place.of, strict)
        # For plain numeric columns, the counts from parsing can spare a pass over X.
        plain_numbers = indices.min() >= 0 and not self.encoding.missing
        if plain_numbers and (cells.cell_counts.numbers[indices] == len(X)).all():
            return X, np.zeros(len(X), bool)
        return X, np.asarray((np.isnan(X) & self.features_read).any(axis=1))

    def _sides(self, split: Coded, place: Place, codes: Ints) -> Ints:
        """Return each row's side of the split: `_TRAINING`, `_TEST`, or negative for neither."""
        if self.training_label is not None:
            is_training = split.recoded({self.training_label: 1}, 0) == 1
            return np.where(is_training, _TRAINING, _TEST)

        side_of = {}
        for label in split.levels:
            if loose_form(label) in _TRAINING_WORDS:
                side_of[label] = _TRAINING
            elif loose_form(label) in _TEST_WORDS:
                side_of[label] = _TEST
        sides = split.recoded(side_of, _UNKNOWN_WORD)
        refused = (sides == _UNKNOWN_WORD) & (codes >= 0)
        if refused.any():
            row = int(refused.argmax())
            word = split.levels[split.codes[row]]
            raise DiscrimError("bad_split", option="split", where=place.of(row), value=word)
        return sides

    def _lacks_too_much(self, X: Floats, lacks_predictor: Mask, test: Mask | None) -> Mask:
        """Return a new mask of the rows that are set aside for their missing predictors."""
        set_aside = lacks_predictor.copy()
        if self.keeps_incomplete_rows:  # Only a row with no predictor at all can teach nothing.
            set_aside[lacks_predictor] = np.isnan(X[lacks_predictor]).all(axis=1)
        if test is not None:
            # A test row is scored whatever it lacks, at worst by the priors. Leaving out the hard
            # rows would flatter the rule.
            set_aside &= ~test
        return set_aside


def _refuse_negative(weights: Floats, place: Place) -> None:
    negative = weights < 0
    if negative.any():
        row = int(negative.argmax())
        raise DiscrimError(
            "negative_weight", option="weights", where=place.of(row), value=f"{weights[row]:g}"
        )
