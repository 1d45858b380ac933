"""Text that remembers the parts from which it was composed.

The formats print text as it is. But `arrange` has to cite a table inside a sentence, set advice
apart and leave out what was already said, and it does so by composing the parts anew. `Prose` and
`CitingText` are therefore strings that also keep their parts.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string import Formatter
from typing import Any, NamedTuple

from discrim.base.messages import LANGUAGES, Message, Translator, catalog, printable


@dataclass(frozen=True)
class Passage:
    """One or more whole sentences, which are kept, moved or left out together."""

    text: str
    names_option: bool = False  # Whether it is advice on one of the user's options.
    # Only a finding has the next two, from which `cited` composes it again with a citation.
    clause: str = ""  # Its words, without the aside and the full stop.
    aside: str = ""  # What follows those words in brackets, such as a p-value.


class Prose(str):
    """A string that keeps the passages from which `joined` made it."""

    passages: Sequence[Passage]


def passages_of(text: str) -> Sequence[Passage]:
    """Return the passages of a text. An ordinary string is one passage, or none if empty."""
    if isinstance(text, Prose):
        return text.passages
    return [Passage(text)] if text else []


def joined(translator: Translator, passages: Iterable[Passage]) -> Prose:
    """Return the passages as one text, with the language's space between them."""
    kept = [passage for passage in passages if passage.text]
    prose = Prose(translator("report.space").join(passage.text for passage in kept))
    prose.passages = kept
    return prose


def from_catalog(translator: Translator, key: str, fields: Mapping[str, Any]) -> Prose:
    """Return a catalog's entry, with a passage for each of the parts that it has there."""
    passages = [
        Passage(printable(translator(part, **fields)), _names_option(part, fields))
        for part in _part_keys(key)
    ]
    return joined(translator, passages)


def finding_from_catalog(translator: Translator, key: str, fields: Mapping[str, Any]) -> Prose:
    """Return a finding as a full sentence, into which `cited` can later put a citation.

    The catalog holds a finding without its full stop. One that ends in brackets has two parts
    there, `clause` and `aside`, so that the citation can share those brackets.
    """
    if f"{key}.aside" in _part_keys(key):
        clause = printable(translator(f"{key}.clause", **fields))
        aside = printable(translator(f"{key}.aside", **fields))
    else:
        clause = printable(translator(key, **fields))
        aside = ""
    ending = "report.uncited_with_aside" if aside else "report.uncited"
    text = translator(ending, finding=clause, aside=aside)
    return joined(translator, [Passage(text, clause=clause, aside=aside)])


def _template(key: str, lang: str = "en") -> str:
    """Return the text of a catalog's entry, such as "report.cited", with its fields unfilled."""
    name, _, entry = key.partition(".")
    return catalog(name)[entry][LANGUAGES.index(lang)]


def _part_keys(key: str) -> list[str]:
    """Return the keys of an entry's parts, in order; or its own key, if it is written whole."""
    name, _, entry = key.partition(".")
    return _parts_by_entry(name).get(entry, [key])


@cache
def _parts_by_entry(name: str) -> dict[str, list[str]]:
    """Return the keys of the parts of each entry of a catalog that is written in parts."""
    parts: dict[str, list[str]] = {}
    for key in catalog(name):
        entry, _, part = key.partition(".")
        if part:
            parts.setdefault(entry, []).append(f"{name}.{key}")
    return parts


def _names_option(key: str, fields: Mapping[str, Any]) -> bool:
    """Return whether an entry names an option, as [[name]], or quotes a message that does."""
    template = _template(key)
    if "[[" in template:
        return True
    quoted = [
        value
        for name, value in fields.items()
        if isinstance(value, Message) and "{" + name + "}" in template
    ]
    return any(_names_option(message.code, message.fields) for message in quoted)


class Run(NamedTuple):
    """A stretch of a text that cites tables or charts."""

    text: str
    is_label: bool  # Whether it is the label of a table or chart, which a format may link.


class CitingText(str):
    """A string that knows which stretches of it are labels, such as "Table 4"."""

    runs: Sequence[Run]


def runs_of(text: str) -> Sequence[Run]:
    """Return the runs of a text. An ordinary string is one run, or none if empty."""
    if isinstance(text, CitingText):
        return text.runs
    return [Run(text, is_label=False)] if text else []


def citation(label: str) -> CitingText:
    """Return the label of a table or chart, marked as a citation of it."""
    text = CitingText(label)
    text.runs = [Run(label, is_label=True)]
    return text


def concatenated(texts: Iterable[str]) -> CitingText:
    """Return the texts end to end, with the citations in them still marked."""
    runs: list[Run] = []
    for text in texts:
        for run in runs_of(text):
            if runs and not runs[-1].is_label and not run.is_label:
                runs[-1] = Run(runs[-1].text + run.text, is_label=False)
            else:
                runs.append(run)
    whole = CitingText("".join(run.text for run in runs))
    whole.runs = runs
    return whole


def citing(translator: Translator, key: str, **fields: str) -> CitingText:
    """Return a catalog's entry, with the citations in its fields still marked."""
    pieces = []
    for words, field, _, _ in Formatter().parse(_template(key, translator.lang)):
        pieces.append(words)
        if field:
            pieces.append(fields[field])
    return concatenated(pieces)


def cited(translator: Translator, finding: str, label: str) -> CitingText:
    """Return a finding that cites the table or chart with this label.

    The citation goes before the last full stop. If the text does not end with a sentence from
    `finding_from_catalog`, the citation follows the whole of it.
    """
    *earlier, last = passages_of(finding)
    if not last.clause:
        return citing(translator, "report.listed_item", caption=finding, label=citation(label))
    unclosed = joined(translator, [*earlier, Passage(last.clause)])
    ending = "report.cited_with_aside" if last.aside else "report.cited"
    return citing(translator, ending, finding=unclosed, aside=last.aside, label=citation(label))
