"""Sets a document out for reading: a body and an appendix, with numbered tables and charts.

The body cites every table and chart, and no note or guide repeats what an earlier one said.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from discrim.base.messages import Translator
from discrim.report.document import Block, Chart, Document, Paragraph, Section, TableBlock
from discrim.report.prose import citation, cited, citing, concatenated, joined, passages_of


def arranged(
    document: Document, translator: Translator, whole: bool = False, advice_apart: bool = False
) -> Document:
    """Return the document divided into a body and an appendix, numbered and cited.

    Parameters
    ----------
    document : Document
        As `build` makes it, with every block in `sections`.
    translator : Translator
    whole : bool, default=False
        Keep in the body even the blocks that ask for the appendix. The appendix is then left
        only the commands and the advice on options.
    advice_apart : bool, default=False
        Let the body name no option, as befits a paper. Each notice gets a number, and its advice
        stands under that number at the end of the appendix.
    """
    typesetter = _Typesetter(translator, whole, advice_apart)
    body, appendix = typesetter.divided(document.sections)
    # The order matters: a passage stays where the reader first meets it.
    body = typesetter.without_repeats(body)
    appendix = typesetter.without_repeats(appendix)
    return replace(document, sections=body, appendix=appendix)


@dataclass
class _Typesetter:
    """Goes through one document in reading order, and keeps count of what it has met."""

    translator: Translator
    whole: bool
    advice_apart: bool
    last_numbers: Counter[str] = field(default_factory=Counter)  # By kind of label.
    seen_passages: set[str] = field(default_factory=set)
    advice: list[Block] = field(default_factory=list)  # Taken from the notices.

    def divided(self, sections: Sequence[Section]) -> tuple[list[Section], list[Section]]:
        """Return the sections of the body and those of the appendix."""
        body: list[Section] = []
        appendix: list[Section] = []
        # For each section of the body, the blocks of the appendix that it points to: its own,
        # and those of any sections after it that have nothing in the body.
        pointed_to: list[list[Block]] = []
        for section in sections:
            kept = [block for block in section.blocks if not self._goes_to_appendix(block)]
            moved = [block for block in section.blocks if self._goes_to_appendix(block)]
            if kept:
                kept = self._set_in_body(self._numbered(kept, prefix=""))
                body.append(replace(section, blocks=kept))
                pointed_to.append([])
            if moved:
                moved = self._numbered(moved, prefix="appendix_")
                appendix.append(replace(section, blocks=moved))
                if body:
                    pointed_to[-1].extend(moved)

        for index, blocks in enumerate(pointed_to):
            pointer = self._list_of(blocks, "report.in_appendix", style="note")
            body[index] = replace(body[index], blocks=[*body[index].blocks, *pointer])
        if self.advice:
            appendix.append(
                Section("advice", self.translator("report.section_advice"), self.advice)
            )
        return body, appendix

    def _goes_to_appendix(self, block: Block) -> bool:
        return self._is_advice(block) or (block.appendix and not self.whole)

    def _is_advice(self, block: Block) -> bool:
        """Return whether a whole block is advice. A notice is not: `_set_notice` divides it."""
        if not isinstance(block, Paragraph) or block.style == "notice":
            return False
        if block.style in ("advice", "code"):
            return True
        names_option = any(passage.names_option for passage in passages_of(block.text))
        return self.advice_apart and names_option

    def _next_label(self, kind: str) -> str:
        """Return the next label of a kind, such as "Table 4" for "table"."""
        self.last_numbers[kind] += 1
        return self.translator(f"report.{kind}_number", number=self.last_numbers[kind])

    def _numbered(self, blocks: Sequence[Block], prefix: str) -> list[Block]:
        """Return the blocks with a label on each table and chart, cited by its own finding."""
        numbered: list[Block] = []
        for block in blocks:
            if isinstance(block, Paragraph):
                numbered.append(block)
                continue
            kind = "table" if isinstance(block, TableBlock) else "figure"
            label = self._next_label(prefix + kind)
            finding = cited(self.translator, block.finding, label) if block.finding else ""
            numbered.append(replace(block, label=label, finding=finding))
        return numbered

    def _set_in_body(self, blocks: Sequence[Block]) -> list[Block]:
        """Return a section's blocks, with a sentence that cites those which have no finding."""
        uncited = [block for block in _tables_and_charts(blocks) if not block.finding]
        body: list[Block] = []
        for block in blocks:
            if uncited and block is uncited[0]:
                body.extend(self._list_of(uncited, "report.below", style="plain"))
            if self.advice_apart and isinstance(block, Paragraph) and block.style == "notice":
                body.extend(self._set_notice(block))
            else:
                body.append(block)
        return body

    def _set_notice(self, notice: Paragraph) -> list[Paragraph]:
        """Return what stays of a notice in the body, and keep its advice for the appendix.

        The notice is numbered, so that the appendix can give the remedy without repeating the
        facts. One that opens with advice cannot be divided, and goes there whole.
        """
        passages = passages_of(notice.text)
        if passages[0].names_option:
            self.advice.append(Paragraph(notice.text))
            return []
        label = self._next_label("notice")
        facts = joined(self.translator, [part for part in passages if not part.names_option])
        advice = joined(self.translator, [part for part in passages if part.names_option])
        if advice:
            labelled_advice = self.translator("report.labelled", label=label, text=advice)
            self.advice.append(Paragraph(labelled_advice))
        return [replace(notice, text=self.translator("report.labelled", label=label, text=facts))]

    def _list_of(self, blocks: Sequence[Block], key: str, style: str) -> list[Paragraph]:
        """Return a paragraph that cites the tables and charts among the blocks, if any."""
        pieces: list[str] = []
        for block in _tables_and_charts(blocks):
            if pieces:
                pieces.append(self.translator("report.semicolon"))
            name = block.subject or block.caption
            label = citation(block.label)
            pieces.append(citing(self.translator, "report.listed_item", caption=name, label=label))
        if not pieces:
            return []
        return [Paragraph(citing(self.translator, key, items=concatenated(pieces)), style)]

    def without_repeats(self, sections: Sequence[Section]) -> list[Section]:
        """Return the sections with each passage of their notes and guides said only once."""
        return [
            replace(section, blocks=[self._without_repeats(block) for block in section.blocks])
            for section in sections
        ]

    def _without_repeats(self, block: Block) -> Block:
        if isinstance(block, Paragraph):
            return replace(block, text=self._unseen(block.text)) if block.style == "note" else block
        if isinstance(block, TableBlock):
            block = replace(block, cut=self._unseen(block.cut))
        return replace(block, guide=self._unseen(block.guide))

    def _unseen(self, text: str) -> str:
        """Return a text without the passages that an earlier call was given."""
        passages = passages_of(text)
        unseen = [passage for passage in passages if passage.text not in self.seen_passages]
        self.seen_passages.update(passage.text for passage in unseen)
        # A text that loses nothing is handed back itself, with any citations that it has.
        return text if len(unseen) == len(passages) else joined(self.translator, unseen)


def _tables_and_charts(blocks: Sequence[Block]) -> list[TableBlock | Chart]:
    return [block for block in blocks if not isinstance(block, Paragraph)]
