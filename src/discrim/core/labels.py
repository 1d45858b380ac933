"""Labels: how a value or a cell is written as one, and how what a person typed finds one."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask

# No class or category is called any of these. NA, None and a dash may well be.
NO_LABEL = ("?", ".", "#n/a", "nan", "待判", "待判样品")
# In a column of numbers, each of these is a missing one.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "#n/a", "#null!"),
    *("\\n", ".", "..", "...", "?", "-", "--", "---", "–", "—", "——", "/"),
    *("缺失", "缺失值", "缺", "空", "空值"),
)


def label_text(label: object) -> str:
    """A value as people write it: 1.0 is 1."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def clean_label(cell: object) -> str:
    """A cell's label: without padding, and with the text 1.0 as 1. But 1,000 may be a thousand."""
    text = unicodedata.normalize("NFC", label_text(cell)).strip().strip("\u200b\ufeff\0")
    whole = re.fullmatch(r"([+-]?\d+)[.,]0+", text)
    return whole[1] if whole and not re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]000", text) else text


def split_list(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，、]", text) if item.strip()]


def loose(name: str) -> str:
    """Without differences of case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_labels(found: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """Each label's place among the known: spelt exactly, or else the only one spelt nearly so."""
    exact = {label: at for at, label in enumerate(known)}
    places = {label: exact.get(label, -1) for label in found}
    if -1 in places.values():
        near: dict[str, int] = {}
        for at, label in enumerate(known):
            near[loose(label)] = -1 if loose(label) in near else at
        for label in [label for label, at in places.items() if at < 0]:
            cleaned = clean_label(label)
            cleaned = cleaned if cleaned in exact else cleaned.removesuffix(".000")
            places[label] = exact.get(cleaned, near.get(loose(cleaned), -1))
    return {label: at for label, at in places.items() if at >= 0}


def class_places(labels: Iterable[object], classes: Sequence[str], option: str) -> list[int]:
    """The places of the classes that an option names."""
    texts = [label_text(label) for label in labels]
    places = match_labels(texts, classes)
    if unknown := [text for text in texts if text not in places]:
        raise DiscrimError("unknown_label", option=option, label=unknown[0], classes=list(classes))
    return [places[text] for text in texts]


def find_label(label: object, labels: Sequence[str], option: str) -> str:
    return labels[class_places([label], labels, option)[0]]


def as_number(label: str) -> float | None:
    try:
        return float(label) if np.isfinite(float(label)) else None
    except ValueError:
        return None


def numbers_among(labels: Iterable[str]) -> list[float]:
    return [number for number in map(as_number, labels) if number is not None]


def marked(labels: Iterable[str], marks: Sequence[str]) -> list[str]:
    """The labels that are one of `marks`, as text or by value."""
    words, numbers = set(map(loose, marks)), numbers_among(marks)
    return [label for label in labels if loose(label) in words or as_number(label) in numbers]


def meaning_nothing(
    labels: Sequence[str], always: Sequence[str], maybe: Sequence[str]
) -> list[str]:
    """The labels that mark a gap: those in `always`, and among numbers those in `maybe` too."""
    certain, likely = marked(labels, always), marked(labels, [*always, *maybe])
    others = set(labels).difference(likely)
    return likely if 1 < len(others) == len(numbers_among(others)) else certain


def ordered(labels: Iterable[str]) -> list[str]:
    """By value if they are all numbers, and else as text."""
    numbers = {label: as_number(label) for label in sorted(labels)}
    if None in numbers.values():
        return list(numbers)
    return sorted(numbers, key=lambda label: numbers[label] or 0.0)


def settle_case(counts: Counter[str], label_case: str | None, column: str) -> dict[str, str]:
    """Each label's spelling: its own or, when merging, the commonest of its variants."""
    variants: dict[str, list[str]] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = label if label_case == "keep" else loose(label).rstrip(".,;。")
        variants.setdefault(key, []).append(label)
    for labels in variants.values():
        if len(labels) > 1 and label_case is None:
            raise DiscrimError(
                "label_case",
                column=column,
                labels=[f"{label} ({counts[label]})" for label in labels],
            )
    return {label: labels[0] for labels in variants.values() for label in labels}


@dataclass(frozen=True)
class Coded:
    """A column of labels. The code is −1 for an empty cell."""

    levels: list[str]
    codes: Ints

    def counts(self, rows: Mask) -> Counter[str]:
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:].tolist()
        return +Counter(dict(zip(self.levels, counts, strict=True)))

    def totals(self, rows: Mask, weights: Floats) -> dict[str, float]:
        totals = np.bincount(self.codes[rows] + 1, weights[rows], len(self.levels) + 1)[1:]
        return dict(zip(self.levels, totals.tolist(), strict=True))

    def recoded(self, places: Mapping[str, int], unknown: int) -> Ints:
        table = np.array([*(places.get(level, unknown) for level in self.levels), -1])
        return table.take(self.codes)
