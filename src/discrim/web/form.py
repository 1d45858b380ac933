"""The page's form: describes the options to the scripts that build it, and reads what was typed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Translator, catalog
from discrim.core.labels import label_text
from discrim.core.options import FILE, Option, number, options_of
from discrim.data.tables.numbers import Notation, numbers_of
from discrim.methods import METHODS
from discrim.request.options import COMMAND_OPTIONS, OPTIONS, SECTIONS, WITH_PARAMETERS, Request
from discrim.web.roles import ROLE_OPTIONS
from discrim.web.wording import Json

# Options of these kinds hold the user's own words, which must stay as they are.
_VERBATIM_KINDS = ("text", "column", "columns", "label", "labels")
# The point, slash and minus signs that Unicode's normalization leaves outside ASCII.
_ASCII_SIGNS = str.maketrans("。⁄−", "./-")
_FRACTION = re.compile(r"(?P<numerator>[-+]?\d{1,15})\s*/\s*(?P<denominator>[1-9]\d{0,14})")

READING_OPTIONS = [name for name, option in OPTIONS.items() if option.group == "file"]
# The options that bear on how a table is read, and so on its preview.
PREVIEW_OPTIONS = [
    *READING_OPTIONS,
    *(name for name, option in OPTIONS.items() if option.group == "data" and name != "parameters"),
    *("groups", "independent_rows", "split", "split=", "missing", "convention"),
]
# The most that the grids of typed means hold: a judgement of what a page can well show.
GRID_LIMITS = {"classes": 20, "variables": 30, "samples": 200}


def describe_form(translator: Translator) -> Json:
    """Return all that the page's scripts need to know to build the form.

    Returns
    -------
    dict
        "options" describes every option, and "methods" each method's own, since two methods may
        declare one option differently. "commands" lists the options that each command takes.
        "withParameters" lists those that apply to typed parameters, and "needRows" the methods
        that do not. "groups" has each group of options, with its heading. "roles" are a column's
        roles with their labels, and "roleOptions" the options that they stand for.
        "previewOptions" bear on the preview, and "gridLimits" on typed parameters.
    """
    groups = dict.fromkeys(option.group for option in OPTIONS.values())
    return {
        "options": _describe_options(OPTIONS, translator),
        "methods": {name: _describe_options(_method_options(name), translator) for name in METHODS},
        "commands": COMMAND_OPTIONS,
        # Typed samples have no columns to choose, and their steps are always worked.
        "withParameters": [
            name for name in WITH_PARAMETERS if OPTIONS[name].group != "data" and name != "steps"
        ],
        "needRows": [name for name, method in METHODS.items() if not method.fits_from_moments],
        "groups": [[group, translator(f"option.group_{group}")] for group in groups],
        "roles": [[role, translator(f"page.column_role_{role}")] for role in ROLE_OPTIONS],
        "roleOptions": [*ROLE_OPTIONS.values(), "predictors"],
        "previewOptions": PREVIEW_OPTIONS,
        "gridLimits": GRID_LIMITS,
    }


def _describe_options(options: Mapping[str, Option], translator: Translator) -> Json:
    """Return, by name, each option's texts and what its control accepts."""
    return {
        name: {
            "label": translator(f"option.{name}"),
            "hint": _hint(name, translator),
            "group": option.group,
            "kind": option.kind.name,
            "several": option.kind.repeatable,
            # As with COLUMN[=VALUE], which has a second box for the value.
            "valued": "[=" in (option.kind.metavar or ""),
            "choices": _labelled_choices(name, option, translator),
            "words": [[word, _choice_label(name, word, translator)] for word in _words(option)],
            "default": option.default,
            "needs": option.needs,
            "excludes": option.excludes,
        }
        for name, option in options.items()
    }


def _hint(name: str, translator: Translator) -> str | None:
    """Return the page's own hint for an option, or else the command line's help, if it has any."""
    if f"hint_{name}" in catalog("page"):
        return translator(f"page.hint_{name}")
    if name in catalog("help"):
        return translator(f"help.{name}")
    return None


def _labelled_choices(name: str, option: Option, translator: Translator) -> list[list[str]]:
    """Return each of an option's choices as a value and its label."""
    if name == "sections":
        return [[section, translator(f"report.section_{section}")] for section in SECTIONS]
    return [[choice, _choice_label(name, choice, translator)] for choice in option.kind.choices]


def _choice_label(name: str, choice: str, translator: Translator) -> str:
    if f"{name}:{choice}" in catalog("choice"):
        return translator(f"choice.{name}:{choice}")
    return translator("report.value_auto") if choice == "auto" else choice


def _words(option: Option) -> list[str]:
    """Return the words that an option takes in place of a number, as in P|youden."""
    first, *others = (option.kind.metavar or "").split("|")
    return [word for word in others if word.islower()] if first.isupper() else []


def setting_text(name: str, value: object, translator: Translator) -> str:
    """Return an option with its value, by their labels in the form."""
    label = translator(f"option.{name}")
    if value is True:
        return label
    if isinstance(value, Mapping):
        return translator("page.setting", option=label, value=_grid_texts(value))
    values = value if isinstance(value, list | tuple) else [value]
    texts = [_choice_label(name, label_text(each), translator) for each in values]
    return translator("report.setting_is", label=label, value=texts)


def _grid_texts(grid: Mapping[str, object]) -> list[str]:
    """Return a text for each cell of a grid of priors or costs, as it was typed."""
    texts = []
    for label, inner in grid.items():
        if isinstance(inner, Mapping):
            texts += [f"{label} → {text}" for text in _grid_texts(inner)]
        else:
            texts.append(f"{label} = {inner}")
    return texts


def _method_options(method: str) -> dict[str, Option]:
    """Return the options that the form shows under a method, as that method declares them."""
    declared = options_of(METHODS[method])
    return {name: option for name, option in declared.items() if OPTIONS[name].group == "method"}


def barred_choices(classes: Sequence[str]) -> list[tuple[str, ...]]:
    """Return what cannot work with these classes, so that the form need not offer it.

    An entry is either (option,) or (method, option, choice).
    """
    barred: list[tuple[str, ...]] = []
    if len(classes) != 2:
        barred.append(("cutoff",))
    for method in METHODS:
        for name, option in _method_options(method).items():
            for choice in option.kind.choices:
                if not _suits_classes(option, choice, classes):
                    barred.append((method, name, choice))
    return barred


def _suits_classes(option: Option, choice: str, classes: Sequence[str]) -> bool:
    """Return whether the option's own check accepts the choice for these classes."""
    if option.for_classes is None or option.is_default(choice):
        return True
    try:
        option.for_classes(choice, classes)
    except DiscrimError:
        return False
    return True


def make_request(
    options: Mapping[str, object], command: str, files: Mapping[str, Path | list[Path]]
) -> Request:
    """Return the request for the options that the page has sent.

    The page can name neither a path on this machine nor a machine to connect to. So an option that
    takes a file gets the stored one in `files`, or none, whatever was sent for it.
    """
    values = {name: _read_field(name, value) for name, value in options.items()}
    for name, option in OPTIONS.items():
        if option.kind.name == FILE.name:
            values[name] = files.get(name)
    values["scheduler"] = None
    return Request.of(values, command)


def _read_field(name: str, value: object) -> object:
    """Return one field's value in the form that `Request.of` takes, which then checks it."""
    if isinstance(value, dict):
        return _read_grid(name, value, labels=())
    if isinstance(value, str) and name == "candidates":  # The page has one box for them all.
        return [text for text in re.split("[;；]", value) if text.strip()]
    if isinstance(value, str) and name in OPTIONS:
        is_verbatim = OPTIONS[name].kind.name in _VERBATIM_KINDS
        return value if is_verbatim else _normalized(value)
    return value


def _read_grid(name: str, cells: object, labels: tuple[str, ...]) -> object:
    """Return a grid of priors or costs with its cells' texts as numbers.

    A grid comes as dictionaries by class, nested for costs. `labels` are the keys that lead to
    `cells`, by which a refusal tells the page which cell to mark.
    """
    if isinstance(cells, dict):
        return {label: _read_grid(name, inner, (*labels, label)) for label, inner in cells.items()}
    text = str(cells)
    try:
        return number(as_cell(text))
    except (ValueError, ArithmeticError) as error:
        raise DiscrimError("bad_cell", option=name, value=text, cell=labels) from error


def _normalized(text: str) -> str:
    """Return the text with a Chinese keyboard's digits and signs in ASCII: ０。５ becomes 0.5."""
    return unicodedata.normalize("NFKC", text).translate(_ASCII_SIGNS).strip()


def as_cell(text: str) -> str:
    """Return a typed number in ASCII, with a fraction divided out, and without commas.

    Both of the page's languages write a decimal point. So a comma marks thousands where it can, as
    in 85,000, and is otherwise a decimal comma, as in 6,5.
    """
    text = _normalized(text)
    if "," in text:
        values, _ = numbers_of(pl.DataFrame({"cell": [text]}), Notation(decimal=".", given=True))
        return f"{values.item():.15g}" if np.isfinite(values.item()) else text
    fraction = _FRACTION.fullmatch(text)
    if fraction is None:
        return text
    quotient = int(fraction["numerator"]) / int(fraction["denominator"])
    return f"{quotient:.16e}"  # Seventeen digits, which read back as the same float.
