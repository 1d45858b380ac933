"""The other ways in which a label may be typed or stored, for exports, which cannot normalize."""

import unicodedata
from collections.abc import Collection
from functools import cache

import numpy as np

from discrim.core.labels import LEAST_INEXACT, as_number, gap_codes_of, loose_form

# Unicode's full-width forms repeat printable ASCII, from "！" on.
_TO_FULL_WIDTH = {code: code + ord("！") - ord("!") for code in range(ord("!"), ord("~") + 1)}
# The words that PostgreSQL reads as booleans. DuckDB's import takes some of them by itself.
_TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
_FALSE_WORDS = ("false", "f", "no", "n", "off", "0")


def full_width(text: str) -> str:
    """Return the text with each ASCII character as a Chinese input method may type it."""
    return text.translate(_TO_FULL_WIDTH)


def typed_forms(label: str) -> list[str]:
    """Return a label in each usual case, composed and decomposed, and in both widths."""
    forms = []
    for cased in (label, label.lower(), label.upper(), label.title()):
        narrow = unicodedata.normalize("NFKC", cased)
        forms += [cased, unicodedata.normalize("NFD", cased), narrow, full_width(narrow)]
    return list(dict.fromkeys(forms))


def loosening_replacements(labels: Collection[str]) -> dict[str, str]:
    """Return the replacements that, with ASCII's lower case, give these labels' `loose_form`.

    They do so for any mixture of `typed_forms` and `_symbols`, but leave white space alone. The
    longest come first, since a decomposed letter holds a shorter one.
    """
    characters = {character for label in labels for character in label + loose_form(label)}
    forms = {form for character in characters for form in typed_forms(character)}
    loose_labels = [loose_form(label) for label in labels]
    for symbol, loose in _symbols().items():
        if any(loose in label for label in loose_labels):
            forms.add(symbol)
    replacements = {}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        loose = loose_form(form)
        if loose and loose != form and not form.isascii():
            replacements[form] = loose
    return replacements


@cache
def _symbols() -> dict[str, str]:
    """Return the `loose_form` of each symbol that stands for plain characters, such as Ⅱ or ㎎.

    Unicode has thousands. These are the ones in the Chinese and Western code pages, which people
    can type.
    """
    basic_plane = "".join(map(chr, range(0x10000)))
    typable = {
        character
        for code_page in ("gbk", "cp1252")
        for character in basic_plane.encode(code_page, "ignore").decode(code_page)
    }
    return {
        character: loose_form(character)
        for character in typable
        if not unicodedata.is_normalized("NFKC", character)
    }


def stored_number_forms(label: str) -> list[str]:
    """Return how databases write the number that a label spells, if it spells one.

    Zeros at the end of the decimals are left out, since their count depends on the column's type.
    """
    number = as_number(label)
    if number is None:
        return []
    if abs(number) >= LEAST_INEXACT:
        return [str(int(label)) if label.isdecimal() else repr(number)]
    # A number that single precision holds to its last written digit may have been kept so.
    fits_single = float(str(np.float32(number))) == number
    forms = []
    for value in gap_codes_of([label]) if fits_single else [number]:
        for written in (value, float(f"{value:.15g}")):
            forms.append(np.format_float_positional(written, trim="-"))
            forms.append(np.format_float_scientific(written, trim="-"))  # 1e-05
            forms.append(np.format_float_scientific(written, trim="0"))  # 1.0e-05
    return list(dict.fromkeys(forms))


def stored_boolean_forms(labels: Collection[str]) -> dict[str, list[str]]:
    """Return how databases write each label in a column of booleans, if all the labels can be."""
    forms = {}
    for label in labels:
        word = label.lower()
        if word not in (*_TRUE_WORDS, *_FALSE_WORDS):
            return {}
        truth = word in _TRUE_WORDS
        forms[label] = [str(truth).lower()]
        # SQLite keeps a boolean as 1 or 0. Beside "yes" and "no", those may be a survey's codes.
        if word in ("true", "false", "t", "f"):
            forms[label].append(str(int(truth)))
    return forms
