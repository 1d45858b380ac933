"""Messages as the page says them: by its own controls, and with no advice for another interface."""

import re
from functools import cache
from typing import Any

from discrim.base.messages import Message, Translator, catalog, named_options
from discrim.request.options import OPTIONS

Json = dict[str, Any]  # An object that is sent to the page's scripts, or comes from them.

# What only a terminal can follow: a flag, a command, or a file in discrim's own folder.
_FOR_A_TERMINAL = re.compile(
    r"--[a-z]|\bdiscrim (analyze|predict|compare|export|serve)\b|\bpip install\b|\bexamples/"
)
# The options that the page has a control for, though they are no part of a request.
_EXPORT_OPTIONS = ("table", "keep")
# The page can name no machine to connect to.
_NOT_OFFERED = ("scheduler",)
# Chinese sets a flag off with spaces, and a label in quotation marks with none.
_SPACED_OPTION = re.compile(r" ?(\[\[.*?\]\]) ?")
_SENTENCE_END = re.compile(r"(?<=[.?] )|(?<=[。？])")


class PageTranslator(Translator):
    """A translator that prefers the page's own wording, where its catalog has one.

    The page's entry `error_stray_text` stands in for `error.stray_text`, and its entry
    `control_exclude` names the control that stands for the option `exclude`. Any other error,
    notice or hint loses the sentences whose advice cannot be followed on the page.
    """

    def __call__(self, key: str, /, **fields: Any) -> str:
        # The page shows a method by its label, and never by the word that is typed for it.
        if "method" in fields:
            fields["method"] = _method_label(fields["method"])
        if key.startswith("error.") and "methods" in fields:
            fields["methods"] = [_method_label(name) for name in fields["methods"]]
        return super().__call__(key, **fields)

    def template(self, key: str) -> str:
        template = self._template_for_page(key)
        return _SPACED_OPTION.sub(r"\1", template) if self.lang == "zh" else template

    def _template_for_page(self, key: str) -> str:
        page_entry = key.replace(".", "_", 1)
        if page_entry in catalog("page"):
            return super().template(f"page.{page_entry}")
        if key.startswith(("error.", "notice.", "help.")):
            return _without_foreign_advice(super().template(key))
        return super().template(key)

    def option_text(self, name: str, value: str | None) -> str:
        if f"control_{name}" in catalog("page"):
            return self(f"page.control_{name}")
        return super().option_text(name, value)


def _method_label(method: object) -> object:
    if isinstance(method, str) and f"method:{method}" in catalog("choice"):
        return Message(f"choice.method:{method}")
    return method


@cache
def _without_foreign_advice(template: str) -> str:
    """Return the template without the sentences that need a terminal, or an option not offered."""
    sentences = _SENTENCE_END.split(template)
    kept = [sentence for sentence in sentences if _suits_the_page(sentence)]
    return template if kept == sentences else "".join(kept).rstrip()


def _suits_the_page(sentence: str) -> bool:
    offered = {*OPTIONS, *_EXPORT_OPTIONS}.difference(_NOT_OFFERED)
    # A name in braces is a field, which holds an option that the user has set.
    names = {name for name in named_options(sentence) if not name.startswith("{")}
    return names <= offered and not _FOR_A_TERMINAL.search(sentence)
