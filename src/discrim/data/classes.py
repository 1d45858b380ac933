"""From the labels in the class column to the classes of an analysis.

A *label* is the text of a cell. Several labels may be one class (two spellings, or all but one
under `versus_rest`), and a label may mean that the row has no class. In an SPSS or Stata file the
cells hold *value codes*, such as 1 and 2, and the file gives each its label.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Labels
from discrim.core.labels import (
    MISSING,
    NO_LABEL,
    as_number,
    find_label,
    label_text,
    loose_form,
    marked,
    match_labels,
    missing_value_labels,
    ordered,
    settle_case,
    split_list,
)
from discrim.core.rows import check_classes
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.summary_rows import TOTAL
from discrim.data.tables.table import unused_name
from discrim.request.options import Request

# The limit that docs/files.md states. It is a judgement: tables such as the confusion matrix grow
# as the square of the number of classes. It must fit the 16-bit codes of `Cases`.
MOST_CLASSES = 2000

# The codes of rows that belong to none of the classes.
UNLABELLED = -1  # The row has no class.
OTHER_CLASS = -2  # The row's class was left out of the analysis.

# Labels that always mean "no class", and labels that mean it only if the other labels are numbers.
_NO_CLASS = (*NO_LABEL, "null", "n/a", "待定")
_MAYBE_NO_CLASS = (*MISSING, "unknown", "未知", "待测")
# A word is not taken to mean "no class" if that would leave fewer classes than this.
_LEAST_CLASSES = 2
# Ways to write "the same as above".
_DITTO = ('"', "''", "〃", "″", "”", "同上", "ditto")

# From here on, a float cannot tell every whole number from the next.
_EXACT_INTEGER_LIMIT = 2**53


@dataclass(frozen=True)
class Classes:
    """The classes of an analysis, and the code that each label in the table gets."""

    values: Labels  # (n_classes,), as `classes_` holds them. A class's code is its index here.
    codes: Mapping[str, int]  # Label → a class's code, `UNLABELLED` or `OTHER_CLASS`.
    unknown: int = OTHER_CLASS  # The code of any label that is not in `codes`.
    rest: str | None = None  # Under `versus_rest`, the name of the class that pools the others.
    notices: Sequence[Message] = ()
    # Words such as NA, which may mean "no class": those found to mean it, and those left in doubt.
    gap_words: Sequence[str] = ()
    doubted: Sequence[str] = ()
    # If the classes are grades: the scale from its lowest, which may have grades that are no class,
    # and the order that they would otherwise have, which priors and costs in a list follow.
    order: Sequence[str] | None = None
    ungraded_names: Sequence[str] | None = None

    @property
    def names(self) -> list[str]:
        """The classes as text."""
        return [label_text(value) for value in self.values]


def settle_classes(scan: ColumnScan, request: Request, column: str, weighted: bool) -> Classes:
    """Return the classes that a model is to be fitted to, from the labels in the class `column`.

    A column that cannot be one of classes is refused. If the rows are `weighted`, their number
    says little of a class's size, and the caller must call `check_classes` once that is known.
    """
    table = scan.sources[0].table
    counts = scan.labels(column)
    value_labels = scan.wanted.value_labels.get(column, {})
    value_code_of = {label: value_code for value_code, label in value_labels.items()}

    def as_label(text: str) -> str:
        """Return the label that the user means, since a class may be given by its value code."""
        return text if text in counts else value_labels.get(text, text)

    requested = [as_label(name) for name in _requested_names(request, counts)]
    marks = [*request.layout.missing_marks, *table.codebook.refusals.get(column, ())]
    no_class = _no_class_labels(counts, [as_label(mark) for mark in marks], requested)
    grades = [grade for text in request.order or () for grade in split_list(text)]
    gap_words = [] if requested else _gap_words(scan, set(counts) - no_class, grades)
    no_class.update(gap_words)
    notices = []
    if no_class:
        notices.append(notice("no_class_marks", labels=sorted(no_class)))

    labelled = Counter({label: count for label, count in counts.items() if label not in no_class})
    class_of = _spellings(labelled, request.label_case, column)  # Label → the name of its class.
    labels = _in_class_order(list(class_of.values()), value_code_of)
    names = labels
    rest = None
    if requested:
        chosen = {find_label(name, labels, "classes") for name in requested}
        if len(chosen) == 1 and len(labels) > 1:
            raise DiscrimError("one_class_listed", option="classes", label=min(chosen))
        others = [label for label in labels if label not in chosen]
        if others:
            notices.append(notice("other_classes", labels=ordered(others)))
        labels = [label for label in labels if label in chosen]
        names = labels
    elif request.versus_rest is not None:
        singled_out = find_label(as_label(request.versus_rest), labels, "versus_rest")
        rest = unused_name("rest", [singled_out])
        class_of = {
            label: name if name == singled_out else rest for label, name in class_of.items()
        }
        names = [singled_out, rest] if len(labels) > 1 else [singled_out]
    if not requested:
        _refuse_false_classes(labels, counts, column)
    doubted = [] if requested else _words_for_no_class(labels)
    if doubted and (rest is not None or len(labels) <= _LEAST_CLASSES):
        # No other reading could be fitted, or no option could confirm this one.
        notices.append(notice("missing_word_as_class", labels=doubted))
        doubted = []
    notices += _label_notices(labels, value_code_of)

    class_codes = {name: code for code, name in enumerate(names)}
    codes = {label: class_codes.get(name, OTHER_CLASS) for label, name in class_of.items()}
    declared_text = table.typed and table.head[column].dtype == pl.String
    values = np.array(names) if declared_text else _typed_values(names)
    if not weighted:
        sizes = np.zeros(len(names))
        for label, code in codes.items():
            if code >= 0:
                sizes[code] += counts[label]
        check_classes(values, sizes, column)
    codes |= dict.fromkeys(no_class, UNLABELLED)
    return Classes(values, codes, OTHER_CLASS, rest, notices, gap_words, doubted)


def _requested_names(request: Request, counts: Counter[str]) -> list[str]:
    """Return the names in the `classes` option. An item that is itself a label is not split."""
    names = []
    for text in request.classes or ():
        names += [text] if text in counts else split_list(text)
    return names


def _no_class_labels(
    counts: Counter[str], marks: Sequence[str], requested: Sequence[str]
) -> set[str]:
    """Return the labels that mean "no class", except any that the user `requested` as a class.

    `marks` are the user's and the file's own marks for a missing value.
    """
    labels = set(missing_value_labels(list(counts), [*_NO_CLASS, *marks], _MAYBE_NO_CLASS))
    return labels - set(marked(labels, requested))


def _words_for_no_class(labels: Iterable[str]) -> list[str]:
    """Return the labels that may mean "no class". A minus sign often names a negative class."""
    return [label for label in marked(labels, _MAYBE_NO_CLASS) if label.strip("-")]


def _gap_words(scan: ColumnScan, labels: set[str], grades: Sequence[str]) -> list[str]:
    """Return the labels that two signs show to mean "no class".

    One is a word such as NA, and the other that the same word marks gaps in the numeric columns.
    A label that the user listed among the `grades` is a class.
    """
    words = _words_for_no_class(sorted(labels.difference(marked(labels, grades))))
    if not words:
        return []
    gap_words = marked(words, scan.gap_words())
    return gap_words if len(labels) - len(gap_words) >= _LEAST_CLASSES else []


def _spellings(counts: Counter[str], label_case: str | None, column: str) -> dict[str, str]:
    """Return the spelling that each label gets as a class. Refuse no labels, or too many."""
    if not counts:
        raise DiscrimError("no_labels", option="target", column=column)
    if len(counts) > MOST_CLASSES:
        raise DiscrimError(
            "classes_past_limit",
            option="target",
            column=column,
            count=len(counts),
            most=MOST_CLASSES,
        )
    # Alone, 1.000 may be a thousand. If every label ends so, they have three decimal places.
    if all(label == "0" or re.fullmatch(r"-?\d+\.000", label) for label in counts):
        return {label: label.removesuffix(".000") for label in counts}
    return settle_case(counts, label_case, column)


def _in_class_order(labels: Sequence[str], value_code_of: Mapping[str, str]) -> list[str]:
    """Return the distinct labels, sorted by their value codes where they have them."""
    by_value_code = {value_code_of.get(label, label): label for label in labels}
    return [by_value_code[value_code] for value_code in ordered(by_value_code)]


def _refuse_false_classes(labels: Sequence[str], counts: Counter[str], column: str) -> None:
    """Refuse a label that marks a row of totals, or that means "the same as above"."""
    for label in labels:
        if counts[label] == 1 and re.match(TOTAL, loose_form(label)):
            raise DiscrimError("total_row", label=label, column=column)
        if loose_form(label) in _DITTO:
            raise DiscrimError("ditto_class", label=label, column=column)


def _label_notices(labels: Sequence[str], value_code_of: Mapping[str, str]) -> list[Message]:
    """Return notices about the labels that are taken as classes but may not be meant so."""
    notices = []
    # Where two value codes share a label, the reader has added the code to it in brackets.
    shared = [label for label in labels if label.endswith(f" ({value_code_of.get(label)})")]
    if shared:
        notices.append(notice("shared_value_label", labels=shared))
    return notices


def _typed_values(names: Sequence[str]) -> Labels:
    """Return the classes as booleans or numbers if those read back as written, or else as text.

    Predictions can then be compared with the same column read into a data frame.
    """
    if set(names) == {"False", "True"}:
        return np.array([name == "True" for name in names])
    numbers = []
    for name in names:
        number = as_number(name)
        if number is None or abs(number) >= _EXACT_INTEGER_LIMIT or label_text(number) != name:
            return np.array(names)
        numbers.append(number)
    values = np.array(numbers)
    return values if (values % 1).any() else values.astype(np.int64)


def model_classes(
    counts: Counter[str], values: Labels, rest: str | None, marks: Sequence[str]
) -> Classes:
    """Return a saved model's classes, with the labels of a table to classify matched to them.

    A label that the model does not know goes to its `rest` class if it has one. Otherwise its rows
    count as unlabelled, with a notice.

    Parameters
    ----------
    counts : Counter
        The labels in the table's class column. It is empty if there is no such column.
    values, rest
        The model's classes, as in `Classes`.
    marks : sequence of str
        The user's own marks for a missing value.
    """
    names = [label_text(value) for value in values]
    labels = [*names, *counts]
    no_class = missing_value_labels(labels, [*_NO_CLASS, *marks], _MAYBE_NO_CLASS)
    codes = dict.fromkeys(no_class, UNLABELLED) | match_labels(labels, names)
    if rest is not None:
        return Classes(values, codes, unknown=names.index(rest), rest=rest)
    unknown_labels = sorted(set(counts) - set(codes))
    notices = [notice("unknown_classes", labels=unknown_labels)] if unknown_labels else []
    return Classes(values, codes, unknown=UNLABELLED, notices=notices)
