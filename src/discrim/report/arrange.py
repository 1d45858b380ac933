"""Sets a document out for reading: a body and an appendix, numbered and cited."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from discrim.base.messages import Translator
from discrim.report.document import Block, Chart, Document, Paragraph, Section, TableBlock

_OPTION = "\ufdd0"  # Not a character, so no one's text has it.
_SENTENCE = re.compile(r"(?<=\. )|(?<=。)")


@dataclass(frozen=True)
class MarkingOptions(Translator):
    """Marks each option that a text names, so that `arranged` moves it out of the body."""

    speller: Translator = field(default_factory=Translator)

    def _option(self, name: str, value: str | None) -> str:
        return _OPTION + self.speller._option(name, value)


def arranged(document: Document, translator: Translator, whole: bool = False) -> Document:
    """If `whole`, the appendix is left only the commands and the advice on options."""

    def behind(block: Block) -> bool:
        return _is_advice(block) or (block.appendix and not whole)

    setter, body, appendix = _Setter(translator), list[Section](), []
    # What each section of the body points to: its own appendix, and that of any with no body.
    further: list[list[Block]] = [[]]
    for section in document.sections:
        if own := setter.numbered(block for block in section.blocks if not behind(block)):
            body.append(replace(section, blocks=list(setter.body(own))))
            further.append([])
        if moved := setter.numbered(filter(behind, section.blocks), "appendix_"):
            appendix.append(replace(section, blocks=moved))
            further[-1] += moved
    body = [
        replace(section, blocks=[*section.blocks, *setter.listed("in_appendix", moved, "note")])
        for section, moved in zip(body, further[1:], strict=True)
    ]
    if setter.advice:
        appendix.append(Section("advice", setter.say("section_advice"), setter.advice))
    return replace(document, sections=setter.finished(body), appendix=setter.finished(appendix))


def _is_advice(block: Block) -> bool:
    if not isinstance(block, Paragraph) or block.style == "notice":
        return False
    return block.style in ("advice", "code") or _OPTION in block.text


@dataclass
class _Setter:
    translator: Translator
    numbers: Counter[str] = field(default_factory=Counter)
    said: set[str] = field(default_factory=set)
    advice: list[Block] = field(default_factory=list)

    def say(self, key: str, /, **fields: object) -> str:
        return self.translator(f"report.{key}", **fields)

    def _label(self, kind: str) -> str:
        self.numbers[kind] += 1
        return self.say(f"{kind}_number", number=self.numbers[kind])

    def numbered(self, blocks: Iterable[Block], part: str = "") -> list[Block]:
        return [
            block if isinstance(block, Paragraph) else self._cited(block, part) for block in blocks
        ]

    def _cited(self, block: TableBlock | Chart, part: str) -> TableBlock | Chart:
        label = self._label(part + ("table" if isinstance(block, TableBlock) else "figure"))
        finding, guide = (
            text if part else self._without_advice(text, label)
            for text in (block.finding, block.guide)
        )
        if finding:
            # "(p = 0.01) (Table 4)" would be two brackets running.
            opened = re.fullmatch(r"(.* [<=] -?[\d.]+)\)\.", finding)
            clause = opened[1] if opened else finding.removesuffix(".")
            finding = self.say("cited_within" if opened else "cited", finding=clause, label=label)
        return replace(block, label=label, finding=finding, guide=guide)

    def _without_advice(self, text: str, label: str) -> str:
        sentences = _SENTENCE.split(text)
        if advice := "".join(each for each in sentences if _OPTION in each).strip():
            self.advice.append(Paragraph(self.say("labelled", label=label, text=advice)))
        return "".join(each for each in sentences if _OPTION not in each).strip()

    def body(self, blocks: Sequence[Block]) -> Iterator[Block]:
        uncited = [each for each in blocks if not (isinstance(each, Paragraph) or each.finding)]
        marked = isinstance(self.translator, MarkingOptions)
        for block in blocks:
            if uncited and block is uncited[0]:
                yield from self.listed("below", uncited, "plain")
            if marked and isinstance(block, Paragraph) and block.style == "notice":
                yield from self._notice(block)
            else:
                yield block

    def _notice(self, notice: Paragraph) -> Iterator[Paragraph]:
        """Numbered, so that the appendix can give its remedy without repeating it."""
        if _OPTION in _SENTENCE.split(notice.text)[0]:
            self.advice.append(Paragraph(notice.text))
        else:
            label = self._label("notice")
            fact = self._without_advice(notice.text, label)
            yield replace(notice, text=self.say("labelled", label=label, text=fact))

    def listed(self, key: str, blocks: Sequence[Block], style: str) -> Iterator[Paragraph]:
        if items := [
            self.say("listed_item", caption=each.subject or each.caption, label=each.label)
            for each in blocks
            if not isinstance(each, Paragraph)
        ]:
            yield Paragraph(self.say(key, items=self.say("semicolon").join(items)), style)

    def _new(self, text: str) -> str:
        """A note without the sentences that an earlier one had."""
        sentences = [each for each in _SENTENCE.split(text) if each.strip() not in self.said]
        self.said.update(map(str.strip, sentences))
        return "".join(sentences).strip().replace(_OPTION, "")

    def _finished(self, block: Block) -> Block:
        if isinstance(block, Paragraph):
            text = self._new(block.text) if block.style == "note" else block.text
            return replace(block, text=text.replace(_OPTION, ""))
        if isinstance(block, TableBlock):
            block = replace(block, cut=self._new(block.cut))
        return replace(
            block, guide=self._new(block.guide), finding=block.finding.replace(_OPTION, "")
        )

    def finished(self, sections: Sequence[Section]) -> list[Section]:
        return [replace(each, blocks=list(map(self._finished, each.blocks))) for each in sections]
