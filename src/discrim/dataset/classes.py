"""From the labels found in the class column to the classes of an analysis."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Labels
from discrim.core.labels import (
    NO_LABEL,
    as_number,
    find_label,
    label_text,
    loose,
    match_labels,
    ordered,
    settle_case,
)
from discrim.core.rows import check_classes
from discrim.messages import DiscrimError, Message, notice
from discrim.request import Request
from discrim.tables.numbers import MISSING
from discrim.tables.table import split_list, unused_name

MOST_CLASSES = 2000
UNLABELLED, OTHER_CLASS = -1, -2
_MAYBE_NO_CLASS = (*MISSING, *NO_LABEL, "unknown", "未知", "待定", "待测")
_TOTALS = (
    "total",
    "totals",
    "grand total",
    "sum",
    "mean",
    "average",
    "合计",
    "总计",
    "总和",
    "平均",
    "平均值",
    "均值",
)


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


def meaning_no_class(labels: Sequence[str]) -> list[str]:
    """Among numbered classes, NA and its like mean "no class" too."""
    spelled = [label for label in labels if loose(label) in _MAYBE_NO_CLASS]
    others = [label for label in labels if label not in spelled]
    numbered = len(others) > 1 and all(as_number(label) is not None for label in others)
    return [label for label in spelled if numbered or loose(label) in NO_LABEL]


def settle_classes(counts: Counter[str], request: Request, column: str, keep_text: bool) -> Classes:
    unlabelled = meaning_no_class(list(counts))
    notices = [notice("no_class_marks", labels=sorted(unlabelled))] if unlabelled else []
    counts = Counter({label: count for label, count in counts.items() if label not in unlabelled})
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
    spellings = settle_case(counts, request.label_case, column)
    labels, rest = ordered(list(set(spellings.values()))), None
    if request.classes:
        asked = [
            name
            for text in request.classes
            for name in ([text] if text in labels else split_list(text))
        ]
        labels = ordered(list({find_label(name, labels, "classes") for name in asked}))
    elif request.versus_rest is not None:
        chosen = find_label(request.versus_rest, labels, "versus_rest")
        rest = unused_name("rest", [chosen])
        spellings = {
            label: spelling if spelling == chosen else rest for label, spelling in spellings.items()
        }
        labels = [chosen, rest][: len(labels)]
    for label in labels:
        if loose(label) in _TOTALS and counts[label] == 1:
            raise DiscrimError("total_row", label=label, column=column)
    if doubtful := [
        label for label in labels if loose(label) in _MAYBE_NO_CLASS and label.strip("-")
    ]:
        notices.append(notice("missing_word_as_class", labels=doubtful))
    places = {label: at for at, label in enumerate(labels)}
    codes = {label: places.get(spelling, OTHER_CLASS) for label, spelling in spellings.items()}
    values = np.array(labels) if keep_text else _typed(labels)
    if not request.weights:
        sizes = np.bincount(
            [max(code, -1) + 1 for code in codes.values()], [counts[label] for label in codes]
        )
        check_classes(values, sizes[1:], column)
    return Classes(
        values, codes | dict.fromkeys(unlabelled, UNLABELLED), rest=rest, notices=notices
    )


def model_classes(counts: Counter[str], values: Labels, rest: str | None) -> Classes:
    """The labels of a table to classify, matched to a saved model's classes."""
    names = [label_text(value) for value in values]
    codes = dict.fromkeys(meaning_no_class([*names, *counts]), UNLABELLED)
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
