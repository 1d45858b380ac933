"""Refusals, notices and questions as the page shows them, with their remedies as buttons.

A remedy is read from the message's own text: each option that it names, with the value that it
suggests or that its fields imply. One is offered only if it changes something, and makes a request
that would be accepted.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from discrim.base.messages import DiscrimError, Message, Translator, catalog
from discrim.base.questions import Question
from discrim.core.labels import split_list
from discrim.core.options import FLAG
from discrim.data.tables.columns import may_be_categories
from discrim.data.tables.table import Table
from discrim.methods import METHODS
from discrim.report.writer import number_text
from discrim.request.options import OPTIONS
from discrim.web.form import make_request
from discrim.web.roles import OPTION_ROLES, with_roles
from discrim.web.wording import Json

# Options with their values, which together get past a message's cause.
_Suggestion = Mapping[str, Any]

# Up to so many columns have a button each. More would crowd a message, and share one.
_MOST_COLUMN_BUTTONS = 3
# A value for one of these is added to those that were given.
_CUMULATIVE = ("missing_values", "skip_rows")
# An analysis cannot do without these, so no button clears them.
_NEVER_CLEARED = ("method", *OPTION_ROLES)

# A named option as `_OptionMarker` writes it, and a run of them that is one piece of advice.
_MARKED = r"\x02(\w+)=([^\x03]*)\x03"
_JOINT_ADVICE = re.compile(rf"{_MARKED}(?: (?:and|with) {_MARKED})*")


@dataclass(frozen=True)
class Asked:
    """What the page had asked for when a message arose. The remedies are changes to it.

    Attributes
    ----------
    command : str
    options : mapping
        As the page sent them, with those that the columns' roles stand for.
    files : mapping
        The paths for the options that take files.
    open_table : callable
        Returns the main table, or None. It is called only if a remedy is about a row or a column.
    """

    command: str
    options: Mapping[str, Any]
    files: Mapping[str, Path | list[Path]] = field(default_factory=dict)
    open_table: Callable[[], Table | None] = lambda: None

    @cached_property
    def table(self) -> Table | None:
        return self.open_table()

    def has(self, option: str | None) -> bool:
        """Return whether the option is set."""
        return option is not None and self.options.get(option) not in (None, "", False, [], {})


class _OptionMarker(Translator):
    """A translator that writes each option that a text names so that `_MARKED` finds it."""

    def option_text(self, name: str, value: str | None) -> str:
        return f"\x02{name}={value or ''}\x03"


def describe_problem(message: Message, translator: Translator, asked: Asked | None = None) -> Json:
    """Return a refusal as the page shows it. Without `asked`, it has no buttons.

    Returns
    -------
    dict
        "error" is the text. "remedies" would each get past the cause, and "questions" are those
        that it puts about the table. The rest say what to mark, and may be None: the "field" of
        the option at fault, the "column" of a table, the "cell" of a grid, or a "row".
    """
    fields = message.fields
    questions = []
    remedies = []
    at_fault = fields.get("option")
    if asked is not None and "questions" in fields:
        questions = [describe_question(each, translator, asked) for each in fields["questions"]]
    elif asked is not None:
        remedies = _remedies(message, translator, asked)
        at_fault = _option_at_fault(message, asked, has_remedies=bool(remedies))
        remedies = remedies or _clearings(message, at_fault, translator, asked)

    column = fields.get("column")
    if column is None and asked is not None and at_fault in ("target", "weights", "groups", "id"):
        column = asked.options.get(at_fault)
    # A refusal of a typed matrix has its row in the inner message that names the matrix.
    located = fields.get("matrix", message)
    return {
        "error": translator.say(message),
        "field": at_fault,
        "column": column,
        "cell": fields.get("cell"),
        "row": located.fields.get("row"),
        "remedies": remedies,
        "questions": questions,
    }


def describe_notice(message: Message, translator: Translator, asked: Asked) -> Json:
    """Return a notice's "text", and the "remedies" that follow its advice."""
    return {"text": translator.say(message), "remedies": _remedies(message, translator, asked)}


def describe_question(question: Question, translator: Translator, asked: Asked) -> Json:
    """Return a question about the table, with a remedy and a figure for each of its readings."""
    text = translator(
        f"error.question_{question.kind}", columns=question.columns, values=question.values
    )
    if question.changed_rows:
        text += translator("page.between_sentences")
        text += translator("error.answer_changes_rows", count=question.changed_rows)
    readings = []
    for answer in question.answers:
        figure = translator("page.reading_unfitted")
        if answer.accuracy is not None:
            figure = number_text(answer.accuracy, ".0%")
        label = translator(f"page.answer_{answer.reading}")
        reading = {"label": label, "accuracy": answer.accuracy, "figure": figure}
        readings.append(reading | _changes(answer.options, asked))
    return {"text": text, "columns": list(question.columns), "readings": readings}


# The option at fault


def _option_at_fault(message: Message, asked: Asked, has_remedies: bool) -> str | None:
    """Return the option by whose field a refusal belongs, or None if it is about no one option."""
    fields = message.fields
    if fields.get("option"):
        return str(fields["option"])
    if "cause" in fields:
        return _option_at_fault(fields["cause"], asked, has_remedies)
    if "target" in fields:
        return "target"
    if "column" in fields:
        roles = ("target", "weights", "groups", "split")
        return next((name for name in roles if asked.options.get(name) == fields["column"]), None)

    named = [name for name, _ in re.findall(_MARKED, _OptionMarker().say(message))]
    given = [name for name in named if asked.has(name) and name != "method"]
    if given:
        return str(given[0])
    # An option that is only a remedy is not the fault, but is where to look if no button does it.
    return None if has_remedies or not named else str(named[0])


def _clearings(
    message: Message, at_fault: str | None, translator: Translator, asked: Asked
) -> list[Json]:
    """Return a remedy that clears each option that may be the cause."""
    suspects = [at_fault]
    if message.code == "error.options_conflict":
        suspects.append(message.fields["other"])
    if asked.command == "predict":  # Its ways of reading were carried over from the training file.
        suspects += [name for name in asked.options if name in OPTIONS]
    return [
        {
            "label": translator("page.remedy_clear", option=translator(f"option.{name}")),
            "options": {name: None},
            "roles": {},
        }
        for name in dict.fromkeys(suspects)
        if name in OPTIONS and name not in _NEVER_CLEARED and asked.has(name)
    ]


# Remedies


def _remedies(message: Message, translator: Translator, asked: Asked) -> list[Json]:
    """Return a labelled remedy for each of the message's suggestions that can be followed."""
    remedies = []
    for suggestion in _suggestions(message):
        changes = _changes(suggestion, asked)
        if not _can_apply(changes, asked):
            continue
        remedy = {"label": _label(suggestion, translator), **changes}
        if remedy not in remedies:
            remedies.append(remedy)
    return remedies


def _suggestions(message: Message) -> Iterator[_Suggestion]:
    """Yield the settings that the message suggests. Those that it joins by "and" come as one."""
    for advice in _JOINT_ADVICE.finditer(_OptionMarker().say(message)):
        named = [pair for pair in re.findall(_MARKED, advice[0]) if pair[0] in OPTIONS]
        if valued := {option: value for option, value in named if value}:
            yield valued
        for option, value in named:
            if not value:
                yield from ({option: each} for each in _implied_values(option, message))


def _implied_values(option: str, message: Message) -> list[object]:
    """Return what an option that the text names without a value would be set to, or given.

    The list is empty if the message's fields imply nothing.
    """
    fields = message.fields
    if "cause" in fields:
        return _implied_values(option, fields["cause"])
    if option == "skip_rows":
        # A row's place names its file only if there are several, and then a number is ambiguous.
        place = fields.get("where")
        if place and not place.fields.get("path"):
            return [str(place.fields["row"])]
    elif option == "missing_values":
        # The option is a list, so a value that would be split cannot go into it.
        value = fields.get("value") or fields.get("example")
        if value and split_list(value) == [value]:
            return [value]
    elif option in ("exclude", "categorical", "numeric"):
        columns = [fields["column"]] if fields.get("column") else fields.get("columns")
        if isinstance(columns, list) and len(columns) <= _MOST_COLUMN_BUTTONS:
            return [[column] for column in columns]
        if isinstance(columns, list):
            return [columns]
    elif option == "decimal":
        return list(OPTIONS[option].kind.choices)
    elif OPTIONS[option].kind is FLAG:
        return [True]
    return []


def _changes(suggestion: _Suggestion, asked: Asked) -> Json:
    """Return the "options" and the "roles" that the page must set to follow a suggestion."""
    options: Json = {}
    roles: dict[str, str] = {}
    for option, value in suggestion.items():
        values = value if isinstance(value, list) else [value]
        given = asked.options.get(option)
        if option in OPTION_ROLES:
            roles |= dict.fromkeys(values, OPTION_ROLES[option])
        elif option in _CUMULATIVE and value != "none":
            earlier = [item for item in _items(given) if item != "none"]
            options[option] = ",".join(dict.fromkeys([*earlier, *values]))
        elif option == "unsigned":
            options[option] = [*(given or ()), *values]
        else:
            options[option] = value
    return {"options": _displaced(options, asked) | options, "roles": roles}


def _items(given: object) -> list[str]:
    """Return the items of an option that was sent as a list or as one text."""
    texts = given if isinstance(given, list | tuple) else [given or ""]
    return [item for text in texts for item in split_list(str(text))]


def _displaced(options: Json, asked: Asked) -> Json:
    """Return None for each given option that has no meaning beside these new ones."""
    displaced = []
    for name in filter(asked.has, OPTIONS):
        declared = OPTIONS[name]
        is_excluded = any(name in OPTIONS[new].excludes for new in options)
        lacks_need = any(
            new in options and allowed and options[new] not in allowed
            for new, allowed in declared.needs.items()
        )
        is_of_old_method = (
            "method" in options
            and declared.group == "method"
            and not METHODS[options["method"]].takes(name, options)
        )
        if is_excluded or lacks_need or is_of_old_method:
            displaced.append(name)
    return dict.fromkeys(displaced)


def _can_apply(changes: Json, asked: Asked) -> bool:
    """Return whether the changes make another request, which passes the checks of its options."""
    roles = changes["roles"]
    if roles or "skip_rows" in changes["options"]:
        table = asked.table
        # A message may name what a step made of a column, such as one indicator of a category.
        if table is None or not set(roles) <= set(table.columns):
            return False
        categories = [column for column, role in roles.items() if role == "category"]
        if not all(may_be_categories(table, column) for column in categories):
            return False
        if table.layout.transpose and "skip_rows" in changes["options"]:
            return False
    if all(_holds(asked, option, value) for option, value in _as_options(changes)):
        return False
    try:
        changed = with_roles({**asked.options, **changes["options"]}, roles)
        make_request(changed, asked.command, asked.files)
    except DiscrimError:
        return False
    return True


def _as_options(changes: Json) -> Iterator[tuple[str, object]]:
    yield from changes["options"].items()
    yield from with_roles({}, changes["roles"]).items()


def _holds(asked: Asked, option: str, value: object) -> bool:
    """Return whether the option has this value already or, if it is a list, all of its items."""
    given = asked.options.get(option)
    if isinstance(given, list | tuple):
        return set(value if isinstance(value, list) else [value]) <= set(given)
    return value == given


def _label(suggestion: _Suggestion, translator: Translator) -> str:
    """Return the text of the button that follows a suggestion."""
    (option, value), *others = suggestion.items()
    if not others and f"remedy_{option}" in catalog("page") and value != "none":
        return translator(f"page.remedy_{option}", value=value)
    settings: Sequence[str] = [
        translator.option_text(name, None if value is True else value)
        for name, value in suggestion.items()
    ]
    return translator("page.remedy_settings", settings=settings)
