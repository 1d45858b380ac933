"""Labels of classes and categories: how a value is written as one, and how a typed one is matched.

Labels are always compared as text, so that the number 1, the number 1.0 and the text "1" all name
the same class.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask

# No class or category is called any of these. NA, None and a dash may well be. The Chinese words
# mean "to be classified".
NO_LABEL = ("?", ".", "#n/a", "nan", "待判", "待判样品")
# In a column of numbers, each of these is a missing value.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "#n/a", "#null!"),
    *("\\n", ".", "..", "...", "?", "-", "--", "---", "–", "—", "——", "/"),
    *("缺失", "缺失值", "缺", "空", "空值"),
)

# From here on, codes that differ may be the same in the 15 digits of a spreadsheet or of SQLite.
LEAST_INEXACT = 1e15
_LARGEST_SINGLE = float(np.finfo(np.float32).max)
INVISIBLE = "\u200b\ufeff\0"  # A zero-width space, a byte-order mark and NUL.
CLOSING_MARKS = ".,;。"
_WHOLE_WITH_DECIMALS = re.compile(r"([+-]?\d+)[.,]0+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]000")


def label_text(label: object) -> str:
    """Return a value as people write it: the number 1.0 is "1"."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def clean_label(cell: object) -> str:
    """Return a cell's label, without padding, and with the text "1.0" as "1".

    "1,000" and "1.000" stay as they are, since they may mean a thousand.
    """
    text = unicodedata.normalize("NFC", label_text(cell)).strip().strip(INVISIBLE)
    whole = _WHOLE_WITH_DECIMALS.fullmatch(text)
    if whole and not _MAYBE_THOUSANDS.fullmatch(text):
        return whole[1]
    return text


def split_list(text: str) -> list[str]:
    """Return the items of a typed list, which ASCII or Chinese commas separate."""
    return [item.strip() for item in re.split("[,，、]", text) if item.strip()]


def as_list_item(name: str) -> str:
    """Return a name with spaces for its commas, so that a typed list keeps it whole."""
    return " ".join(split_list(name))


def loose_form(name: str) -> str:
    """Return a form of the name in which differences of case, width and spacing are gone."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def variant_form(label: str) -> str:
    """Return the `loose_form` of a label, less any closing punctuation mark."""
    return loose_form(label).rstrip(CLOSING_MARKS)


def _number_form(label: str) -> str:
    """Return one spelling for all labels that are the same number, and other labels as they are.

    A spreadsheet keeps only the value of a code such as 0.50 or 007.
    """
    number = None if "_" in label else as_number(label)  # Python would read the code 1_2 as 12.
    if number is None or abs(number) >= LEAST_INEXACT:
        return label
    return label_text(number)


def match_labels(found: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """Return the index among the `known` labels of each `found` label that matches one.

    A label matches one that is spelt exactly so, or else the only one that is spelt nearly so, or
    else the only one that is the same number. Labels with no match are left out of the result.
    """
    exact = {label: index for index, label in enumerate(known)}
    indices = {label: exact.get(label) for label in found}
    unmatched = [label for label, index in indices.items() if index is None]
    if unmatched:
        forms = (loose_form, variant_form, _number_form)
        lookups = {form: _index_by_form(map(form, known)) for form in forms}
        for label in unmatched:
            cleaned = clean_label(label)
            if cleaned not in exact:
                cleaned = cleaned.removesuffix(".000")  # No such thousand is known.
            near = (
                lookup[form(cleaned)] for form, lookup in lookups.items() if form(cleaned) in lookup
            )
            indices[label] = exact.get(cleaned, next(near, None))
    return {label: index for label, index in indices.items() if index is not None}


def _index_by_form(forms: Iterable[str]) -> dict[str, int | None]:
    """Return the index of each of the labels' forms, or None where several labels share one."""
    indices: dict[str, int | None] = {}
    for index, form in enumerate(forms):
        indices[form] = None if form in indices else index
    return indices


def class_codes(labels: Iterable[object], classes: Sequence[str], option: str) -> list[int]:
    """Return the code of each class that an option names, and refuse a label that matches none."""
    texts = [label_text(label) for label in labels]
    codes = match_labels(texts, classes)
    for text in texts:
        if text not in codes:
            raise DiscrimError("unknown_label", option=option, label=text, classes=list(classes))
    return [codes[text] for text in texts]


def find_label(label: object, labels: Sequence[str], option: str) -> str:
    """Return the one of `labels` that an option names, as it is spelt there, or else refuse it."""
    return labels[class_codes([label], labels, option)[0]]


def as_number(label: str) -> float | None:
    """Return the finite number that a label spells, or None if it spells none."""
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def numbers_among(labels: Iterable[str]) -> list[float]:
    """Return the values of those labels that are finite numbers."""
    return [number for number in map(as_number, labels) if number is not None]


def gap_codes_of(marks: Iterable[str]) -> list[float]:
    """Return the values that the numbers among `marks` have in a column of either precision.

    In single precision 999.9 is 999.900024…, and it stays so when the column is widened.
    """
    codes = numbers_among(marks)
    singles = [float(np.float32(code)) for code in codes if abs(code) <= _LARGEST_SINGLE]
    return list(dict.fromkeys([*codes, *singles]))


def column_name(header: str) -> str:
    """Return the name of the column that a header cell heads: one line, without padding."""
    return header.replace("\n", " ").strip()


def marked(labels: Iterable[str], marks: Sequence[str]) -> list[str]:
    """Return the labels that are one of `marks`, loosely as text or exactly as a number."""
    words = set(map(loose_form, marks))
    numbers = numbers_among(marks)
    return [label for label in labels if loose_form(label) in words or as_number(label) in numbers]


def missing_value_labels(
    labels: Sequence[str], always: Sequence[str], maybe: Sequence[str]
) -> list[str]:
    """Return those of a column's distinct labels that stand for a missing value.

    The marks in `always` do so in any column. Those in `maybe`, such as "NA", could be a real
    category, so they count only if the other labels are two or more numbers.
    """
    suspects = marked(labels, [*always, *maybe])
    others = set(labels).difference(suspects)
    if len(others) > 1 and len(numbers_among(others)) == len(others):
        return suspects
    return marked(labels, always)


def ordered(labels: Iterable[str]) -> list[str]:
    """Return the distinct labels, sorted by value if they are all numbers, and else as text."""
    as_text = sorted(set(labels))
    if any(as_number(label) is None for label in as_text):
        return as_text
    return sorted(as_text, key=float)


def settle_case(counts: Counter[str], label_case: str | None, column: str) -> dict[str, str]:
    """Return the spelling to use for each label of a column, from the labels' counts.

    Labels are variants of each other if they differ only in case, width, spacing or a closing
    punctuation mark. With `label_case="keep"` each keeps its own spelling, and with "merge" all
    take the commonest. With None, variants are refused, since only the user knows which is meant.
    """
    commonest_first = sorted(counts, key=lambda label: (-counts[label], label))
    variants_by_form: dict[str, list[str]] = {}
    for label in commonest_first:
        form = label if label_case == "keep" else variant_form(label)
        variants_by_form.setdefault(form, []).append(label)

    spellings: dict[str, str] = {}
    for variants in variants_by_form.values():
        if len(variants) > 1 and label_case is None:
            listed = [f"{label} ({counts[label]})" for label in variants]
            raise DiscrimError("label_case", column=column, labels=listed)
        spellings.update(dict.fromkeys(variants, variants[0]))
    return spellings


@dataclass(frozen=True)
class Coded:
    """A column of labels, held as codes in the manner of a pandas `Categorical`."""

    levels: list[str]  # The distinct labels.
    codes: Ints  # (n_samples,): each cell's index in `levels`, or −1 for an empty cell.

    def counts(self, rows: Mask) -> Counter[str]:
        """Return the number of times that each label occurs in these rows, if it occurs."""
        # The codes are raised by 1, so that the empty cells fall in a first bin, which is dropped.
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:]
        by_level = zip(self.levels, counts.tolist(), strict=True)
        return +Counter(dict(by_level))  # The plus sign drops the counts of zero.

    def totals(self, rows: Mask, weights: Floats) -> dict[str, float]:
        """Return every label's total weight in these rows. `weights` has one for each cell."""
        totals = np.bincount(self.codes[rows] + 1, weights[rows], len(self.levels) + 1)[1:]
        return dict(zip(self.levels, totals.tolist(), strict=True))

    def recoded(self, places: Mapping[str, int], unknown: int) -> Ints:
        """Return the cells' codes under the numbering `places`, of shape (n_samples,).

        A label that is not in `places` gets the code `unknown`, and an empty cell keeps −1.
        """
        new_codes = [places.get(level, unknown) for level in self.levels]
        lookup = np.array([*new_codes, -1])  # The code −1 takes the last entry.
        return lookup.take(self.codes)
