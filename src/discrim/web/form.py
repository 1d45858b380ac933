"""The options as the form needs them described, and the request that its fields make."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Translator, catalog
from discrim.core.given import given_moments
from discrim.core.options import FILE, Option, number, options_of
from discrim.core.rows import Schema
from discrim.methods import METHODS
from discrim.methods.method import Method
from discrim.request.options import COMMAND_OPTIONS, OPTIONS, SECTIONS, WITH_PARAMETERS, Request
from discrim.web.wording import Json

# These hold the user's own words, which must stay as they are.
_NAMES = ("text", "column", "columns", "label", "labels")
_KEYBOARD = str.maketrans("。⁄−", "./-")


def described(translator: Translator) -> Json:
    def text(*keys: str) -> str | None:
        known = (key for key in keys if key.split(".", 1)[1] in catalog(key.split(".")[0]))
        return next(map(translator, known), None)

    def about(name: str, option: Option) -> Json:
        kind = option.kind
        choices = [[each, text(f"choice.{name}:{each}") or each] for each in kind.choices]
        if name == "sections":
            choices = [[each, translator(f"report.section_{each}")] for each in SECTIONS]
        return {
            "label": translator(f"option.{name}"),
            "hint": text(f"page.hint_{name}", f"help.{name}"),
            "group": option.group,
            "kind": kind.name,
            "several": kind.repeatable,
            "valued": "[=" in (kind.metavar or ""),
            "choices": choices,
            "default": option.default,
            "needs": option.needs,
            "excludes": option.excludes,
        }

    groups = dict.fromkeys(each.group for each in OPTIONS.values())
    return {
        "options": {name: about(name, each) for name, each in OPTIONS.items()},
        "methods": {
            method: {name: about(name, each) for name, each in _own_options(method).items()}
            for method in METHODS
        },
        "commands": COMMAND_OPTIONS,
        # Typed samples have no columns to choose, and their steps are always worked.
        "withParameters": [
            name for name in WITH_PARAMETERS if OPTIONS[name].group != "data" and name != "steps"
        ],
        "needRows": [name for name, each in METHODS.items() if _needs_rows(each)],
        "groups": [[group, translator(f"option.group_{group}")] for group in groups],
    }


def _needs_rows(method: type[Method]) -> bool:
    if method.needs_all_rows:
        return True
    try:
        method().fit(given_moments(Schema(["x", "y"], ["a", "b"]), np.eye(2), None, None), None)
    except DiscrimError:
        return True
    return False


def _own_options(method: str) -> dict[str, Option]:
    declared = options_of(METHODS[method]).items()
    return {name: each for name, each in declared if OPTIONS[name].group == "method"}


def barred_choices(classes: Sequence[str]) -> list[tuple[str, ...]]:
    """What cannot work with these classes: an option, or a method, option and choice."""
    barred: list[tuple[str, ...]] = [] if len(classes) == 2 else [("cutoff",)]
    for method in METHODS:
        for name, option in _own_options(method).items():
            for choice in option.kind.choices:
                try:
                    if option.for_classes and not option.is_default(choice):
                        option.for_classes(choice, classes)
                except DiscrimError:
                    barred.append((method, name, choice))
    return barred


def request_of(options: Mapping[str, Any], command: str, files: Mapping[str, Path]) -> Request:
    """The page can name neither a path on this machine nor a machine to connect to."""
    paths = {name: files.get(name) for name, each in OPTIONS.items() if each.kind is FILE}
    typed = {name: _typed(name, value) for name, value in options.items()}
    return Request.of(typed | paths | {"scheduler": None}, command)


def _typed(name: str, value: Any, *cell: str) -> Any:
    """A grid comes as its cells' texts, by label."""
    if isinstance(value, dict):
        return {label: _typed(name, each, *cell, label) for label, each in value.items()}
    if cell:
        try:
            return number(_plain(str(value)))
        except (ValueError, ArithmeticError) as error:
            raise DiscrimError("bad_cell", option=name, value=str(value), cell=cell) from error
    words = not isinstance(value, str) or name not in OPTIONS or OPTIONS[name].kind.name in _NAMES
    return value if words else _plain(value)


def _plain(text: str) -> str:
    """As a Chinese keyboard may have typed it: ０。５"""
    return unicodedata.normalize("NFKC", text).translate(_KEYBOARD).strip()


def as_cell(text: str) -> str:
    """A typed number as a table would hold it, which has no fractions."""
    text = _plain(text)
    found = re.fullmatch(r"([-+]?\d{1,15})\s*/\s*([1-9]\d{0,14})", text)
    return f"{int(found[1]) / int(found[2]):.16e}" if found else text
