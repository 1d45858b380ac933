"""Finds the doubts about a table's columns and cells, and the readings of each.

The signs are looked for in a bounded sample of the scanned rows. `doubts` has the policy.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from discrim.base.messages import notice
from discrim.core.arrays import Floats, Ints
from discrim.core.labels import as_list_item, label_text, marked, numbers_among
from discrim.core.sampling import drawn
from discrim.data.classes import UNLABELLED, Classes
from discrim.data.column_scan import ColumnScan
from discrim.data.doubts import Doubt, Evidence, Reading, Trial
from discrim.data.tables.cells import Cells
from discrim.data.tables.identifiers import identifier_evidence
from discrim.data.tables.numbers import CellFormat
from discrim.request.options import Request
from discrim.steps.encode import Encoding

# The sample has at most so many rows and cells, but some rows however wide the table. A sign that
# is too rare to show in it could hardly move the accuracy.
_MOST_ROWS = 2000
_MOST_CELLS = 500_000
_LEAST_ROWS = 50

# A code is this many standard deviations beyond the nearest other value. A normal sample's extreme
# is almost never one deviation from its neighbour.
_FAR_DEVIATIONS = 4
# So its gap is this share of the column's range, unless the rest span over twenty deviations.
_LEAST_GAP_SHARE = 1 / 6
# The usual codes above a scale: 9, 99, 98, 997, 999.9.
_NINES = re.compile(r"(9|9+[789])(\.9+)?")
# Any other whole number must come so many times, beside so many other values.
# Extremes tie twice by chance, and among a few levels every value repeats.
_LEAST_REPEATS = 3
_LEAST_OTHER_LEVELS = 10
# One end of a column may have so many codes, as 97, 98 and 99 are.
_MOST_CODES = 3
# Each doubt costs some fits, so only the codes or words that fill most columns are tried.
_MOST_DOUBTS_OF_A_KIND = 5

# A column that is mostly words may be a measurement if it has so many distinct numbers, and so few
# distinct words. Otherwise it is text, or categories such as 1, 2, "more".
_LEAST_MEASURED_LEVELS = 5
_MOST_WORDS = 2

# Numbers in parentheses are doubted if, as negative ones, their median is this many deviations
# below that of the rest. Gains and losses around zero give about 2.
_DETACHED_DEVIATIONS = 3


@dataclass(frozen=True)
class CellSample:
    """A bounded sample of the main table's rows, in their order."""

    scan: ColumnScan
    values: Floats  # (n_rows, len(wanted.numbers))
    codes: Ints  # (n_rows,): a number for each label in the class column, or −1 for none.
    is_whole_table: bool

    @staticmethod
    def of(scan: ColumnScan, target: str) -> CellSample:
        """Return the sample, which takes one pass over the parsed cells."""
        n_pieces = len(scan.sources[0].table.pieces)
        sizes = np.array([counts.rows for counts in scan.piece_counts])
        most = np.clip(_MOST_CELLS // max(len(scan.wanted.numbers), 1), _LEAST_ROWS, _MOST_ROWS)
        chance = most / max(sizes[:n_pieces].sum(), 1)
        chances = np.where(np.arange(len(sizes)) < n_pieces, chance, -1.0)  # No test rows.
        numbering = {label: code for code, label in enumerate(scan.labels(target))}

        def pick(cells: Cells, start: int, piece_chance: float) -> tuple[Floats, Ints]:
            rows = np.flatnonzero(drawn(start + np.arange(len(cells.blank)), piece_chance, 0))
            labels = cells.labels[target]
            picked_labels = replace(labels, codes=labels.codes[rows])
            return cells.values[rows], picked_labels.recoded(numbering, -1)

        starts = sizes.cumsum() - sizes
        picked = scan.cells.map(pick, starts.tolist(), chances.tolist()).collect()
        values, codes = (np.concatenate(arrays) for arrays in zip(*picked, strict=True))
        return CellSample(scan, values, codes, is_whole_table=chance >= 1)

    @cached_property
    def indices(self) -> dict[str, int]:
        """Each column's index in `values`."""
        return {name: index for index, name in enumerate(self.scan.wanted.numbers)}

    def numbers(self, column: str) -> Floats:
        """Return the numbers in a column, without its gaps and text."""
        values = self.values[:, self.indices[column]]
        return np.asarray(values[np.isfinite(values)])


# Identifiers


def reconsider_identifiers(
    sample: CellSample, columns: Sequence[str], by_head: Mapping[str, Evidence]
) -> dict[str, Evidence]:
    """Return the evidence that any of these scanned `columns` is an identifier.

    `by_head` is what the table's first rows showed. They may be all of one class or one dose, so
    rows from the whole table have the last word wherever they show anything.
    """
    table = sample.scan.sources[0].table
    if sample.is_whole_table and len(sample.values) <= table.head.height:
        return dict(by_head)
    indices = {name: sample.indices[name] for name in columns}
    found = identifier_evidence(table, indices, sample.values, sample.codes)
    if sample.is_whole_table:
        return {name: by_head[name] for name in by_head if name not in indices} | found
    found = {**by_head, **found}
    for name, evidence in found.items():
        if evidence.is_doubt and name in indices and _numbers_all_rows(sample, name):
            found[name] = Evidence(conclusive=True)
    return found


def _numbers_all_rows(sample: CellSample, column: str) -> bool:
    """Tell whether a column holds 1 … n or 0 … n − 1, in any order, which no sample can show.

    It does if its sampled values all differ, and its extremes and count over all the rows agree.
    """
    numbers = sample.numbers(column)
    if len(np.unique(numbers)) < len(numbers):
        return False
    index = sample.indices[column]

    def extremes(cells: Cells) -> tuple[float, float]:
        values = cells.values[:, index]
        return float(np.nanmin(values, initial=np.inf)), float(np.nanmax(values, initial=-np.inf))

    by_piece = np.array(sample.scan.cells.map(extremes).collect())
    least = by_piece[:, 0].min()
    n_numbers = sample.scan.column_counts[column].numbers
    return bool(least in (0, 1) and by_piece[:, 1].max() - least == n_numbers - 1)


def identifier_doubts(columns: Sequence[str], request: Request) -> list[Doubt]:
    """Return a doubt for each of these columns, which may be identifiers."""
    doubts: list[Doubt] = []
    for column in columns:
        # Only one column can name the rows.
        left_out: dict[str, str | list[str]] = {"exclude": [column]}
        if request.id is None and not doubts:
            left_out = {"id": column}
        readings = [
            Reading("identifier", left_out, partial(Trial.without, columns=[column])),
            Reading(
                "measurement", {"numeric": [column]}, partial(Trial.including, columns=[column])
            ),
        ]
        remark = notice("doubted_identifier", column=column)
        doubts.append(Doubt("identifier", [column], readings, remark))
    return doubts


# Codes for "not measured"


def code_doubts(sample: CellSample, encoding: Encoding, columns: Sequence[str]) -> list[Doubt]:
    """Return a doubt for each code, or set of codes, that repeats far outside some `columns`."""
    columns_with: dict[tuple[float, ...], list[str]] = {}
    for column in _may_have_codes(sample, columns):
        numbers = sample.numbers(column)
        numbers = numbers[~np.isin(numbers, numbers_among(encoding.gap_marks(column)))]
        levels, counts = np.unique(numbers, return_counts=True)
        low_codes = _codes_at_end(levels[::-1], counts[::-1])
        # A code at one end would hide one at the other, by swelling the deviation.
        n_low = int(np.searchsorted(levels, max(low_codes, default=-np.inf), side="right"))
        high_codes = _codes_at_end(levels[n_low:], counts[n_low:])
        if high_codes and not low_codes:
            n_kept = int(np.searchsorted(levels, min(high_codes)))
            low_codes = _codes_at_end(levels[:n_kept][::-1], counts[:n_kept][::-1])
        if low_codes or high_codes:
            columns_with.setdefault(tuple(sorted(low_codes + high_codes)), []).append(column)
    commonest = sorted(columns_with.items(), key=lambda item: -len(item[1]))
    return [_code_doubt(sample, *item) for item in commonest[:_MOST_DOUBTS_OF_A_KIND]]


def _may_have_codes(sample: CellSample, columns: Sequence[str]) -> list[str]:
    """Return the columns with a tie beyond a wide gap, or below zero: a quick first sieve."""
    if not columns or len(sample.values) < 2:
        return []
    ranked = np.sort(sample.values[:, [sample.indices[name] for name in columns]], axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.nan_to_num(np.diff(ranked, axis=0), nan=-1.0)  # NaN comes last, and is no gap.
        ties = gaps == 0
        spans = gaps.clip(0).sum(axis=0)
    least_steps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    is_wide = gaps > np.maximum(_LEAST_GAP_SHARE * spans, 2 * least_steps)
    levels_below = (gaps > 0).cumsum(axis=0)
    levels_above = levels_below[-1] - levels_below + 1
    ties_below = ties.cumsum(axis=0)
    has_low_tie = (levels_below <= _MOST_CODES) & (ties_below > 0)
    has_high_tie = (levels_above <= _MOST_CODES) & (ties_below < ties_below[-1])
    has_tie_apart = is_wide & (has_low_tie | has_high_tie)
    has_negative_code = (ties & (ranked[1:] < 0)).any(axis=0) & (ranked[0] % 1 == 0)
    passes = has_tie_apart.any(axis=0) | has_negative_code
    return [columns[index] for index in np.flatnonzero(passes).tolist()]


def _codes_at_end(levels: Floats, counts: Ints) -> list[float]:
    """Return the codes among the last few `levels`, which are in rising or in falling order.

    `counts` has the number of rows with each level.
    """
    # The widest cut comes first, so that 98 is found together with 99.
    for n_rest in range(max(len(levels) - _MOST_CODES, 2), len(levels)):
        repeated = levels[n_rest:][counts[n_rest:] > 1]
        if not len(repeated):
            return []
        if _lies_apart(levels[n_rest], counts[n_rest:].max(), levels[:n_rest], counts[:n_rest]):
            return list(repeated.tolist())
    return []


def _lies_apart(value: float, n_repeats: int, rest: Floats, counts: Ints) -> bool:
    """Tell whether a value is outside the scale of the `rest`, whose last level is nearest."""
    gap = abs(value - rest[-1])
    if value < 0 <= rest[-1] and value < rest[-1] and value % 1 == 0:
        # −1 may be the next point of a scale, and −10 that of a design in tens.
        return bool(gap > np.abs(np.diff(rest)).min() and value < -1) or gap > np.ptp(rest)
    mean = counts @ rest / counts.sum()
    is_far = bool(gap > _FAR_DEVIATIONS * np.sqrt(counts @ (rest - mean) ** 2 / counts.sum()))
    if _NINES.fullmatch(label_text(abs(value))):
        return is_far or bool(gap >= np.ptp(rest))
    stands_out = n_repeats >= _LEAST_REPEATS and len(rest) >= _LEAST_OTHER_LEVELS
    return is_far and stands_out and value % 1 == 0


def _code_doubt(sample: CellSample, codes: Sequence[float], columns: list[str]) -> Doubt:
    """Return the doubt whether these codes are values or gaps in these columns."""
    texts = [label_text(code) for code in codes]
    marks = texts
    if _could_be_values_elsewhere(sample, codes, columns):
        marks = [f"{as_list_item(column)}={text}" for column in columns for text in texts]

    def as_gaps(values: Floats) -> Floats:
        return np.where(np.isin(values, codes), np.nan, values)

    readings = [
        Reading("value", {"numeric": columns}),
        Reading(
            "gap", {"missing_values": marks}, partial(Trial.using, columns=columns, change=as_gaps)
        ),
    ]
    remark = notice("doubted_code", columns=columns, values=texts, example=marks[0])
    return Doubt("code", columns, readings, remark, texts)


def _could_be_values_elsewhere(
    sample: CellSample, codes: Sequence[float], columns: Collection[str]
) -> bool:
    """Tell whether marking the codes as gaps in the whole table might lose real values."""
    scan = sample.scan
    texts = [label_text(code) for code in codes]
    if any(marked(scan.labels(column), texts) for column in scan.wanted.labels):
        return True
    others = np.delete(sample.values, [sample.indices[name] for name in columns], axis=1)
    return any(
        ((others <= code).any(axis=0) & (others >= code).any(axis=0)).any() for code in codes
    )


# Words among numbers, such as ND


def word_doubts(sample: CellSample, columns: Sequence[str]) -> list[Doubt]:
    """Return doubts about those of the text `columns` that are numbers but for a word or two."""
    columns_with: dict[tuple[str, ...], list[str]] = {}
    for column in columns:
        if len(np.unique(sample.numbers(column))) >= _LEAST_MEASURED_LEVELS:
            words = sample.scan.words(column)
            if 0 < len(words) <= _MOST_WORDS:
                columns_with.setdefault(tuple(words), []).append(column)
    commonest = sorted(columns_with.items(), key=lambda item: -len(item[1]))
    return [_word_doubt(sample, *item) for item in commonest[:_MOST_DOUBTS_OF_A_KIND]]


def _word_doubt(sample: CellSample, words: Sequence[str], columns: list[str]) -> Doubt:
    """Return the doubt whether these columns are text, or measurements with these words as gaps."""
    as_gaps: dict[str, str | list[str]] = {"numeric": columns, "missing_values": list(words)}

    def with_gaps(trial: Trial, missing: str | None = None) -> Trial:
        return replace(trial.including(columns), missing=missing or trial.missing)

    readings = [
        Reading("text", {"exclude": columns}, partial(Trial.without, columns=columns)),
        Reading("gap", as_gaps, with_gaps),
    ]
    if all(sample.numbers(column).min() > 0 for column in columns):
        fill = "half-minimum"
        readings.append(
            Reading("undetected", {**as_gaps, "missing": fill}, partial(with_gaps, missing=fill))
        )
    remark = notice("doubted_word", columns=columns, values=list(words))
    return Doubt("word", columns, readings, remark, words)


# Numbers in parentheses


def parentheses_doubts(sample: CellSample, columns: Sequence[str]) -> list[Doubt]:
    """Return a doubt about those `columns` in which an accountant's (5) for −5 seems out of place.

    There the numbers in parentheses are like the others but for their sign.
    """
    n_in_parentheses = sample.scan.format_counts[CellFormat.PARENTHESES]
    doubted = []
    for column in columns:
        if not n_in_parentheses[sample.indices[column]] or column in sample.scan.wanted.unsigned:
            continue
        numbers = sample.numbers(column)
        rest = numbers[numbers >= 0]
        sizes = -numbers[numbers < 0]
        if len(rest) > 1 and len(sizes):
            reach = _DETACHED_DEVIATIONS * rest.std(ddof=1)
            if (
                abs(np.median(rest) - np.median(sizes))
                <= reach
                < np.median(rest) + np.median(sizes)
            ):
                doubted.append(column)
    if not doubted:
        return []
    readings = [
        Reading("negative", {"numeric": doubted}),
        Reading(
            "unsigned", {"unsigned": doubted}, partial(Trial.using, columns=doubted, change=np.abs)
        ),
    ]
    return [Doubt("parentheses", doubted, readings, notice("doubted_parentheses", columns=doubted))]


# Labels such as NA in the class column


def class_doubts(classes: Classes, target: str) -> list[Doubt]:
    """Return a doubt for each class whose label may mean that the class is unknown."""
    if classes.order:  # Every class is then on a scale that the user or the file gave.
        return []
    names = classes.names
    doubts = []
    for label in classes.doubted:
        code = names.index(label)
        readings = [
            Reading("class", {"classes": names}),
            Reading("no_class", {"missing_values": [label]}, partial(_unlabelling, code=code)),
        ]
        remark = notice("missing_word_as_class", labels=[label])
        doubts.append(Doubt("class", [target], readings, remark, [label], code))
    return doubts


def _unlabelling(trial: Trial, code: int) -> Trial:
    return replace(trial, codes=np.where(trial.codes == code, UNLABELLED, trial.codes))
