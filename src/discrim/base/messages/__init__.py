"""Errors, notices and report text as data: a code and its fields, rendered in either language.

The catalogs are the TOML files beside this module. The code "error.one_class" names the entry
`one_class` of error.toml, which holds a `str.format` template for each of `LANGUAGES`. Numerical
code makes a `Message` or raises a `DiscrimError`, and an interface renders it with a `Translator`.

English words agree with a field by the format `singular|plural`: "{count:,} {count:sample|samples}"
gives "1 sample" or "2 samples". The field may be a list, as in "{columns} {columns:is|are} empty".
"""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import string
import sys
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from discrim.base.questions import Question

LANGUAGES = ("en", "zh")
Interface = Literal["library", "command", "page"]

_MOST_LISTED = 12  # A longer list is cut short, and its length is given.
# A template names an option as [[name]] or [[name=value]]; each interface spells it its own way.
_OPTION = re.compile(r"\[\[(?P<name>[\w{}]+)(?:=(?P<value>[^\]]+))?\]\]")
_AGREEING_WORDS = re.compile(r"\{(?P<name>\w+):(?P<singular>[^{}|]*)\|(?P<plural>[^{}|]*)\}")


@cache
def catalog(name: str) -> dict[str, list[str]]:
    """Return the catalog `name`.toml: each key's text in each of `LANGUAGES`.

    An entry may be written in parts, such as `key.fact` and `key.advice`. Each part is then given
    under that name, and the parts joined in order under `key`.
    """
    path = Path(__file__).with_name(f"{name}.toml")
    entries: dict[str, list[str]] = {}
    for key, entry in tomllib.loads(path.read_text(encoding="utf-8")).items():
        if isinstance(entry, dict):
            english, chinese = zip(*entry.values(), strict=True)
            entries[key] = [" ".join(english), "".join(chinese)]
            entries.update({f"{key}.{part}": texts for part, texts in entry.items()})
        else:
            entries[key] = entry
    return entries


def _template(code: str, lang: str) -> str:
    """Return the text of a code such as "error.one_class", with its fields still to be filled."""
    catalog_name, _, entry = code.partition(".")
    return catalog(catalog_name)[entry][LANGUAGES.index(lang)]


@cache
def required_fields(code: str) -> frozenset[str]:
    """Return the names of the fields that a code's text needs, in any language."""
    templates = "".join(_template(code, lang) for lang in LANGUAGES)
    return frozenset(name for _, name, _, _ in string.Formatter().parse(templates) if name)


def named_options(template: str) -> list[str]:
    """Return the options that a template names. One that is a field is still in its braces."""
    return [match["name"] for match in _OPTION.finditer(template)]


def flag_of(option: str) -> str:
    """Return the command line's flag for an option that is named as in the library."""
    if option == "costs":
        return "--cost"  # The flag is repeated, with one cost each time.
    if option == "candidates":
        return "--with"  # That word is reserved in Python.
    return "--" + option.replace("_", "-")


def shell_word(word: str) -> str:
    """Return a word as the shell of this operating system needs it."""
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    if os.name == "nt":
        return '"' + word.replace('"', '""') + '"'
    return shlex.quote(word)


@dataclass(frozen=True)
class Setting:
    """A message's field that gives options with their values, as the library takes them."""

    options: Mapping[str, str | list[str]]


class Rounded(float):
    """A float that is formatted to fixed decimals as a spreadsheet would format it.

    It is first cut to 15 significant digits, and halves then round away from zero. So 2.675 is
    shown as 2.68, where Python gives 2.67. A result of zero has no minus sign.
    """

    def __format__(self, spec: str) -> str:
        if not (spec.endswith(("f", "%")) and math.isfinite(self)):
            return format(float(self), spec)
        with localcontext(rounding=ROUND_HALF_UP):
            return format(Decimal(f"{float(self):.15g}"), "z" + spec)


def _is_singular(value: object) -> bool:
    """Return whether a field is the number one, perhaps already as text, or a list of one item."""
    if isinstance(value, list | tuple):
        return len(value) == 1
    return value in (1, "1")


@dataclass(frozen=True)
class Translator:
    """Renders catalog entries in one language, naming options as one interface does."""

    lang: str = "en"
    interface: Interface = "library"

    @staticmethod
    def for_language(lang: str | None) -> Translator:
        """Return the library's translator for a language, or for the locale's if `lang` is None."""
        if lang not in (None, *LANGUAGES):
            choices = list(LANGUAGES)
            raise DiscrimError("bad_choice", option="lang", value=str(lang), choices=choices)
        return Translator(lang or locale_language())

    def __call__(self, key: str, /, **fields: Any) -> str:
        """Return the text of the code `key`, with its fields filled in."""

        def spell_option(match: re.Match[str]) -> str:
            # The option's name may itself be a field, as in [[{option}]].
            return self.option_text(match["name"].format(**fields), match["value"])

        def agree(match: re.Match[str]) -> str:
            return match["singular" if _is_singular(fields[match["name"]]) else "plural"]

        template = _OPTION.sub(spell_option, self.template(key))
        template = _AGREEING_WORDS.sub(agree, template)
        return template.format(**{name: self._field(value) for name, value in fields.items()})

    def template(self, key: str) -> str:
        """Return the text of the code `key`, unfilled. An interface may word it in its own way."""
        return _template(key, self.lang)

    def say(self, message: Message) -> str:
        """Return the text of a message."""
        return self(message.code, **message.fields)

    def join(self, items: Iterable[object]) -> str:
        """Return the items as a list in running text, cut short if they are many."""
        texts = [str(self._field(item)) for item in items]
        listed = self("report.comma").join(texts[:_MOST_LISTED])
        if len(texts) > _MOST_LISTED:
            return self("report.and_more", listed=listed, count=len(texts))
        return listed

    def _field(self, value: object) -> object:
        """Return a field's value in the form in which a template should format it."""
        if isinstance(value, Message):
            return self.say(value)
        if isinstance(value, Setting):
            return self._spell_setting(value)
        if isinstance(value, float):
            return Rounded(value)
        if isinstance(value, list | tuple):
            return self.join(value)
        return value

    def _spell_setting(self, setting: Setting) -> str:
        """Return options with values from the user's table, ready to be pasted in."""
        parts = []
        for name, value in setting.options.items():
            values = [value] if isinstance(value, str) else value
            if self.interface == "command":
                parts += [f"{flag_of(name)} {shell_word(item)}" for item in values]
            elif self.interface == "page":
                parts.append(f"{self.option_text(name, None)} ({self.join(values)})")
            else:
                parts.append(f"{name}={json.dumps(value, ensure_ascii=False)}")
        return (" " if self.interface == "command" else ", ").join(parts)

    def option_text(self, name: str, value: str | None) -> str:
        """Return an option, and perhaps a value for it, as a user of this interface gives them.

        Subclasses override this to spell or to mark options in their own way.
        """
        if self.interface == "command":
            return f"{flag_of(name)} {value}" if value else flag_of(name)
        if self.interface == "page" and name in catalog("option"):
            return self._spell_form_field(name, value)
        if not value:
            return f"`{name}`"
        if value[0].isalpha():
            return f'{name}="{value}"'
        return f"{name}={value}"

    def _spell_form_field(self, name: str, value: str | None) -> str:
        """Return an option by the labels that the page's form shows for it and for its value."""
        label = self(f"option.{name}")
        if value and f"{name}:{value}" in catalog("choice"):
            value = self(f"choice.{name}:{value}")
        return f"“{label}: {value}”" if value else f"“{label}”"


@dataclass(frozen=True)
class Message:
    """Something to tell the user, not yet in any language. `str` gives it in English.

    One that lacks a field of its text is a `TypeError` where it is made, and not when it is shown.
    """

    code: str  # The catalog and the entry, as in "notice.constant_columns".
    fields: Mapping[str, Any] = field(default_factory=dict)  # The values for its template.

    def __post_init__(self) -> None:
        if absent := required_fields(self.code).difference(self.fields):
            raise TypeError(f"The message {self.code!r} lacks the fields {sorted(absent)}.")

    def __str__(self) -> str:
        return Translator().say(self)

    @property
    def option(self) -> str | None:
        """The option at fault, or else the first one that the remedy names, or else None."""
        at_fault: str | None = self.fields.get("option")
        if at_fault:
            return at_fault
        first_named = _OPTION.search(_template(self.code, "en"))
        return first_named["name"] if first_named else None


def notice(code: str, /, **fields: Any) -> Message:
    """Return the message for an entry of the catalog of notices."""
    return Message(f"notice.{code}", fields)


def sample_count(size: float) -> Message:
    """Return a sample size in words, as a field for another message.

    Weights and missing values can make it fractional, and it is then called an effective size.
    """
    is_whole = math.isclose(size, round(size))
    if is_whole:
        return Message("error.samples", {"count": round(size)})
    return Message("error.effective_samples", {"count": float(size)})


class DiscrimError(ValueError):
    """Input that discrim refuses. `message` holds the cause as data."""

    def __init__(self, code: str, /, **fields: Any) -> None:
        super().__init__(code)
        self.message = Message(f"error.{code}", fields)

    @property
    def questions(self) -> list[Question]:
        """The doubts about the table that the user must settle. Other refusals have none."""
        return list(self.message.fields.get("questions", ()))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fields too, so that an error raised in another process keeps its text."""
        return partial(DiscrimError, self.args[0], **self.message.fields), ()

    def __str__(self) -> str:
        return str(self.message)

    def __repr__(self) -> str:
        return f"DiscrimError({str(self)!r})"


class DiscrimWarning(UserWarning):
    """Something discrim did or found that the user should know."""


def warn(notices: Iterable[Message]) -> None:
    """Issue each notice as a `DiscrimWarning`, at the line that called the caller."""
    for message in notices:
        warnings.warn(str(message), DiscrimWarning, stacklevel=3)


def locale_language() -> str:
    """Return "zh" under a Chinese locale, and otherwise "en"."""
    return "zh" if _locale_name().lower().startswith("zh") else "en"


def _locale_name() -> str:
    import locale

    for variable in ("LC_ALL", "LC_MESSAGES", "LANG"):  # In POSIX's order of precedence.
        if os.environ.get(variable):
            return os.environ[variable]
    if sys.platform == "win32":
        import ctypes

        # The language of Windows's own menus. Its locale is only the format of dates and numbers.
        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return locale.setlocale(locale.LC_CTYPE)


def printable(text: str) -> str:
    """Return the text with a space for each character that would drive a terminal or break XML.

    Those are the control characters, lone surrogates, and U+FFFE and U+FFFF.
    """
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
