"""Messages as the page says them: by its own controls, and with their remedies as buttons."""

from dataclasses import dataclass, field
from typing import Any

from discrim.base.messages import Message, Translator, catalog
from discrim.core.labels import split_list
from discrim.core.options import FLAG
from discrim.request.options import OPTIONS

Json = dict[str, Any]


class PageTranslator(Translator):
    """The page's catalog may reword a message, or name the control that stands for an option."""

    def __call__(self, key: str, /, **fields: Any) -> str:
        own = key.replace(".", "_", 1)
        return super().__call__(f"page.{own}" if own in catalog("page") else key, **fields)

    def _option(self, name: str, value: str | None) -> str:
        if self.interface == "page" and f"control_{name}" in catalog("page"):
            return self(f"page.control_{name}")
        return super()._option(name, value)


@dataclass(frozen=True)
class _Mentions(Translator):
    """Collects the options that a message names, each with the value that it suggests."""

    found: list[tuple[str, str | None]] = field(default_factory=list)

    def _option(self, name: str, value: str | None) -> str:
        self.found.append((name, value))
        return name


def problem(message: Message, translator: Translator) -> Json:
    mentions, fields = _Mentions(), message.fields
    mentions.say(message)
    remedies = [
        {"option": name, "value": each}
        for name, value in dict.fromkeys(mentions.found)
        if name in OPTIONS
        for each in ([value] if value else _values(name, message))
    ]
    return {
        "error": translator.say(message),
        # An option that is only a remedy is not marked as the fault.
        "field": fields.get("option") if remedies else message.option,
        "column": fields.get("column"),
        "cell": fields.get("cell"),
        "row": fields.get("matrix", message).fields.get("row"),
        "remedies": remedies,
    }


def _values(option: str, message: Message) -> list[Any]:
    """What an option would be set to, or given, to get past the message's cause."""
    where, value, column = map(message.fields.get, ("where", "value", "column"))
    if option == "skip_rows" and where and not where.fields.get("path"):
        return [where.fields["row"]]
    if option == "missing_values" and value and split_list(value) == [value]:
        return [value]
    if option in ("exclude", "categorical"):
        columns = [column] if column else message.fields.get("columns")
        return list(columns) if isinstance(columns, list) and len(columns) <= 3 else []
    kind = OPTIONS[option].kind
    return [True] if kind is FLAG else list(kind.choices) if option == "decimal" else []
