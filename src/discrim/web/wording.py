"""Messages as the page says them: by its own controls, and with their remedies as buttons."""

from dataclasses import dataclass, field
from typing import Any

from discrim.base.messages import Message, Translator, catalog
from discrim.core.labels import split_list
from discrim.core.options import FLAG
from discrim.request.options import OPTIONS

Json = dict[str, Any]  # An object that is sent to the page's scripts, or comes from them.

# A message about more columns than this has no buttons for them, which would crowd it.
_MOST_COLUMN_BUTTONS = 3
# The options that answer a question by a button. The others are set in the form.
_ANSWERING = ("id", "numeric", "exclude", "missing_values")


class PageTranslator(Translator):
    """A translator that prefers the page's own wording, where its catalog has one.

    The page's entry `error_stray_text` stands in for `error.stray_text`, and its entry
    `control_exclude` names the control that stands for the option `exclude`.
    """

    def __call__(self, key: str, /, **fields: Any) -> str:
        page_entry = key.replace(".", "_", 1)
        if page_entry in catalog("page"):
            key = f"page.{page_entry}"
        return super().__call__(key, **fields)

    def option_text(self, name: str, value: str | None) -> str:
        if self.interface == "page" and f"control_{name}" in catalog("page"):
            return self(f"page.control_{name}")
        return super().option_text(name, value)


@dataclass(frozen=True)
class _OptionRecorder(Translator):
    """A translator that records each option that a text names, with the value suggested, if any."""

    mentions: list[tuple[str, str | None]] = field(default_factory=list)

    def option_text(self, name: str, value: str | None) -> str:
        self.mentions.append((name, value))
        return name


def describe_problem(message: Message, translator: Translator) -> Json:
    """Return a refusal as the page shows it.

    Returns
    -------
    dict
        "error" is the text. "remedies" are settings that would get past the cause, each of which
        the page offers as a button. The rest say what to mark, and may be None: the "field" of an
        option, the "column" of a table, the "cell" of a grid, or a "row". "asks" is whether it
        puts questions about how to read the table.
    """
    fields = message.fields
    remedies = _remedies(message)
    # A refusal of a typed matrix has its row in the inner message that names the matrix.
    located = fields.get("matrix", message)
    return {
        "error": translator.say(message),
        # An option that is only a remedy is not marked as the fault.
        "field": fields.get("option") if remedies else message.option,
        "column": fields.get("column"),
        "cell": fields.get("cell"),
        "row": located.fields.get("row"),
        "remedies": remedies,
        "asks": "questions" in fields,
    }


def _remedies(message: Message) -> list[Json]:
    """Return an option and a value for each setting that the message's text suggests."""
    recorder = _OptionRecorder()
    recorder.say(message)
    remedies: list[Json] = []
    for option, suggested in dict.fromkeys(recorder.mentions):
        if option not in OPTIONS:
            continue
        values = [suggested] if suggested else _implied_values(option, message)
        remedies += [{"option": option, "value": value} for value in values]
    return remedies + _answers(message)


def _answers(message: Message) -> list[Json]:
    """Return the remedies for those answers to a table's questions that one control gives."""
    remedies: list[Json] = []
    for question in message.fields.get("questions", ()):
        for answer in question.answers:
            (option, given), *other_options = answer.options.items()
            values = [given] if isinstance(given, str) else given
            if option in _ANSWERING and not other_options and len(values) <= _MOST_COLUMN_BUTTONS:
                remedies += [{"option": option, "value": value} for value in values]
    return remedies


def _implied_values(option: str, message: Message) -> list[object]:
    """Return what an option would be set to, or given, to get past the message's cause.

    This is for an option that the text names without a value. The list is empty if the message's
    fields imply none.
    """
    fields = message.fields
    if option == "skip_rows":
        # A row's place names its file only if there are several, and then a number is ambiguous.
        place = fields.get("where")
        if place and not place.fields.get("path"):
            return [place.fields["row"]]
    elif option == "missing_values":
        # The option is a list, so a value that would be split cannot go into it.
        value = fields.get("value")
        if value and split_list(value) == [value]:
            return [value]
    elif option in ("exclude", "categorical"):
        columns = [fields["column"]] if fields.get("column") else fields.get("columns")
        if isinstance(columns, list) and len(columns) <= _MOST_COLUMN_BUTTONS:
            return list(columns)
    elif option == "decimal":
        return list(OPTIONS[option].kind.choices)
    elif OPTIONS[option].kind is FLAG:
        return [True]
    return []
