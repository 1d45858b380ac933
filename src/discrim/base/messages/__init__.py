"""Errors, notices and report text as data: a code and its fields, rendered in either language."""

from __future__ import annotations

import math
import re
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

LANGUAGES = ("en", "zh")
Interface = Literal["library", "command", "page"]

_MOST_LISTED = 12
# A catalog text names an option as [[name]] or [[name=value]]; each interface spells it its way.
_OPTION = re.compile(r"\[\[([\w{}]+)(?:=([^\]]+))?\]\]")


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


def flag_of(option: str) -> str:
    return "--cost" if option == "costs" else "--" + option.replace("_", "-")


class Rounded(float):
    """Formats to fixed decimals as a spreadsheet does: on 15 digits, with halves away from zero."""

    def __format__(self, spec: str) -> str:
        if not (spec.endswith(("f", "%")) and math.isfinite(self)):
            return format(float(self), spec)
        with localcontext(rounding=ROUND_HALF_UP):
            return format(Decimal(f"{float(self):.15g}"), "z" + spec)


@dataclass(frozen=True)
class Translator:
    """Renders catalog entries for one language and one interface."""

    lang: str = "en"
    interface: Interface = "library"

    def __call__(self, key: str, /, **fields: Any) -> str:
        name, _, entry = key.partition(".")
        template = catalog(name)[entry][LANGUAGES.index(self.lang)]
        template = _OPTION.sub(
            lambda found: self._option(found[1].format(**fields), found[2]), template
        )
        return template.format(**{name: self._field(value) for name, value in fields.items()})

    def say(self, message: Message) -> str:
        return self(message.code, **message.fields)

    def join(self, items: Iterable[object]) -> str:
        shown = [str(self._field(item)) for item in items]
        listed = self("report.comma").join(shown[:_MOST_LISTED])
        if len(shown) > _MOST_LISTED:
            return self("report.and_more", listed=listed, count=len(shown))
        return listed

    def _field(self, value: Any) -> Any:
        if isinstance(value, Message):
            return self.say(value)
        if isinstance(value, float):
            return Rounded(value)
        return self.join(value) if isinstance(value, list | tuple) else value

    def _option(self, name: str, value: str | None) -> str:
        if self.interface == "command":
            return f"{flag_of(name)} {value}" if value else flag_of(name)
        if self.interface == "page" and name in catalog("option"):
            label = self(f"option.{name}")
            if value and f"{name}:{value}" in catalog("choice"):
                value = self(f"choice.{name}:{value}")
            return f"“{label}: {value}”" if value else f"“{label}”"
        if value and value[0].isalpha():
            value = f'"{value}"'
        return f"{name}={value}" if value else f"`{name}`"


@dataclass(frozen=True)
class Message:
    """Something to tell the user, not yet in any language."""

    code: str
    fields: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return Translator().say(self)

    @property
    def option(self) -> str | None:
        """The option this is about: the one at fault, or else the first one the remedy names."""
        name, _, entry = self.code.partition(".")
        found = _OPTION.search(catalog(name)[entry][0])
        return self.fields.get("option") or (found[1] if found else None)


def notice(code: str, /, **fields: Any) -> Message:
    return Message(f"notice.{code}", fields)


class DiscrimError(ValueError):
    """Input that discrim refuses. `message` holds the cause as data."""

    def __init__(self, code: str, /, **fields: Any) -> None:
        super().__init__(code)
        self.message = Message(f"error.{code}", fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(DiscrimError, self.args[0], **self.message.fields), ()

    def __str__(self) -> str:
        return str(self.message)

    def __repr__(self) -> str:
        return f"DiscrimError({str(self)!r})"


class DiscrimWarning(UserWarning):
    """Something discrim did or found that the user should know."""


def warn(notices: Iterable[Message]) -> None:
    for message in notices:
        warnings.warn(str(message), DiscrimWarning, stacklevel=3)


def locale_language() -> str:
    """Chinese under a Chinese locale, otherwise English."""
    import locale
    import os

    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    # Windows spells it "Chinese (Simplified)_China".
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def printable(text: str) -> str:
    """Control characters would drive a terminal or break Word's XML."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
