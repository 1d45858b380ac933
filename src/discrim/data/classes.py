"""From the labels found in the class column to the classes of an analysis."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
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
    loose,
    marked,
    match_labels,
    meaning_nothing,
    ordered,
    settle_case,
    split_list,
)
from discrim.core.rows import check_classes
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.extra_rows import TOTAL
from discrim.data.tables.table import unused_name
from discrim.request.options import Request

MOST_CLASSES = 2000
UNLABELLED, OTHER_CLASS = -1, -2
_NO_CLASS = (*NO_LABEL, "null", "n/a", "待定")
_MAYBE_NO_CLASS = (*MISSING, "unknown", "未知", "待测")
_DITTO = ('"', "''", "〃", "″", "”", "同上", "ditto")


@dataclass(frozen=True)
class Classes:
    values: Labels
    codes: Mapping[str, int]  # From each label in the table; others get `unknown`.
    unknown: int = OTHER_CLASS
    rest: str | None = None
    notices: Sequence[Message] = ()

    @property
    def names(self) -> list[str]:
        return [label_text(value) for value in self.values]


def _typed(labels: Sequence[str]) -> Labels:
    """Numbers or booleans if they read back as written, to match the labels in a frame."""
    if set(labels) == {"False", "True"}:
        return np.array([label == "True" for label in labels])
    numbers = [as_number(label) for label in labels]
    if all(
        number is not None and abs(number) < 2**53 and label_text(number) == label
        for number, label in zip(numbers, labels, strict=True)
    ):
        values = np.array(numbers)
        return values if (values % 1).any() else values.astype(np.int64)
    return np.array(labels)


def settle_classes(scan: ColumnScan, request: Request, column: str, weighted: bool) -> Classes:
    table, counts = scan.sources[0].table, scan.labels(column)
    value_labels = scan.wanted.value_labels.get(column, {})

    def named(text: str) -> str:
        """A class may be given by its code."""
        return text if text in counts else value_labels.get(text, text)

    asked = [
        named(name)
        for text in request.classes or ()
        for name in ([text] if text in counts else split_list(text))
    ]
    marks = map(named, [*request.layout.marks, *table.codebook.refusals.get(column, ())])
    unlabelled = set(meaning_nothing(list(counts), [*_NO_CLASS, *marks], _MAYBE_NO_CLASS))
    unlabelled -= set(marked(unlabelled, asked))
    kept = Counter({label: count for label, count in counts.items() if label not in unlabelled})
    spellings = _spellings(kept, request.label_case, column)
    codes_of = {label: code for code, label in value_labels.items()}
    by_code = {codes_of.get(label, label): label for label in spellings.values()}
    found = labels = [by_code[code] for code in ordered(by_code)]
    notices = [notice("no_class_marks", labels=sorted(unlabelled))] if unlabelled else []
    rest = None
    if asked:
        chosen = {find_label(name, found, "classes") for name in asked}
        found = labels = [label for label in found if label in chosen]
        if others := [label for label in by_code.values() if label not in chosen]:
            notices.append(notice("other_classes", labels=ordered(others)))
    elif request.versus_rest is not None:
        one = find_label(named(request.versus_rest), found, "versus_rest")
        rest = unused_name("rest", [one])
        spellings = {label: one if each == one else rest for label, each in spellings.items()}
        labels = [one, rest][: len(found)]
    notices += _about_labels(found, counts, codes_of, column, bool(asked))
    places = {label: at for at, label in enumerate(labels)}
    codes = {label: places.get(spelling, OTHER_CLASS) for label, spelling in spellings.items()}
    keep_text = table.typed and table.head[column].dtype == pl.String
    values = np.array(labels) if keep_text else _typed(labels)
    if not weighted:
        sizes = np.bincount(
            [max(code, -1) + 1 for code in codes.values()], [counts[label] for label in codes]
        )
        check_classes(values, sizes[1:], column)
    codes |= dict.fromkeys(unlabelled, UNLABELLED)
    return Classes(values, codes, rest=rest, notices=notices)


def _spellings(counts: Counter[str], label_case: str | None, column: str) -> dict[str, str]:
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
    if all(label == "0" or re.fullmatch(r"-?\d+\.000", label) for label in counts):
        return {label: label.removesuffix(".000") for label in counts}  # Three decimals, then.
    return settle_case(counts, label_case, column)


def _about_labels(
    labels: Sequence[str], counts: Counter[str], codes: Mapping[str, str], column: str, asked: bool
) -> list[Message]:
    """Refuse what is no class, and point out what may be none."""
    for label in [] if asked else labels:
        if counts[label] == 1 and re.match(TOTAL, loose(label)):
            raise DiscrimError("total_row", label=label, column=column)
        if loose(label) in _DITTO:
            raise DiscrimError("ditto_class", label=label, column=column)
    notices = []
    if doubtful := [label for label in marked(labels, _MAYBE_NO_CLASS) if label.strip("-")]:
        notices.append(notice("missing_word_as_class", labels=doubtful))
    if twins := [label for label in labels if label.endswith(f" ({codes.get(label)})")]:
        notices.append(notice("shared_value_label", labels=twins))
    return notices


def model_classes(
    counts: Counter[str], values: Labels, rest: str | None, marks: Sequence[str]
) -> Classes:
    """The labels of a table to classify, matched to a saved model's classes."""
    names = [label_text(value) for value in values]
    codes = dict.fromkeys(
        meaning_nothing([*names, *counts], [*_NO_CLASS, *marks], _MAYBE_NO_CLASS), UNLABELLED
    )
    codes |= match_labels([*names, *counts], names)
    if rest is not None:
        return Classes(values, codes, names.index(rest), rest)
    strangers = sorted(set(counts) - set(codes))
    return Classes(
        values,
        codes,
        UNLABELLED,
        notices=[notice("unknown_classes", labels=strangers)] if strangers else [],
    )
