"""The document as plain text, with Chinese columns aligned."""

import re
from collections.abc import Iterator

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.report.build import build
from discrim.report.document import Paragraph, TableBlock, display_width

_GAP = 2
# A line may break at a space, or after a Chinese character that no closing mark follows.
_WORDS = re.compile(
    r"[（“]*(?:[\u4e00-\u9fff]|[^\s\u4e00-\u9fff，。；：、（]+|.)[，。；：、）”]* *"
)


def as_text(outcome: Outcome, translator: Translator, full: bool = False, width: int = 100) -> str:
    full = full or bool(outcome.request.sections)
    limits = {"most_listed": 100 if full else 20, "most_variables": 100}
    document = build(outcome, translator, chosen=True, previewed=False, plain=True, **limits)
    lines = [f"{document.title} · {document.subtitle}"]
    for section in document.sections:
        blocks = [
            block
            for block in section.blocks
            if isinstance(block, Paragraph | TableBlock) and (full or block.brief)
        ]
        if blocks:
            lines += ["", f"== {section.title} =="]
        for block in blocks:
            if isinstance(block, TableBlock):
                lines += _table(block, full or section.key in ("steps", "comparison"), width)
            else:
                lines += _paragraph(block, width)
    return "\n".join(
        lines
        if full
        else [*lines, "", *wrapped(translator(f"report.more_{translator.interface}"), width)]
    )


def wrapped(
    text: str, width: int, first: str = "", later: str = "", words: list[str] | None = None
) -> list[str]:
    lines = [first]
    for word in words or _WORDS.findall(text):
        if lines[-1] not in (first, later) and display_width(lines[-1] + word.rstrip()) > width:
            lines.append(later)
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _paragraph(paragraph: Paragraph, width: int) -> list[str]:
    if paragraph.style == "code":
        return [f"  {paragraph.text}"]
    if paragraph.style == "equation":
        return wrapped("", width, "  ", "      ", re.split(r"(?<= )(?=[+−] \d)", paragraph.text))
    return wrapped(
        paragraph.text, width, *(("! ", "  ") if paragraph.style == "notice" else ("", ""))
    )


def _spans(table: TableBlock, widths: list[int], columns: list[int]) -> str:
    cells = []
    for span, under in table.groups(columns):
        spare = sum(widths[at] + _GAP for at in under) - _GAP - display_width(span)
        cells.append(" " * (spare - spare // 2) + span + " " * (spare // 2))
    return (" " * _GAP).join(["", *cells]).rstrip()


def _table(table: TableBlock, explained: bool, width: int) -> Iterator[str]:
    widths = table.widths()
    numeric = [table.is_numeric(column) for column in range(len(widths))]

    def line(texts: list[str], columns: list[int]) -> str:
        pads = [" " * (widths[at] - display_width(texts[at])) for at in columns]
        cells = [
            pad + texts[at] if numeric[at] else texts[at] + pad
            for at, pad in zip(columns, pads, strict=True)
        ]
        return (" " * _GAP).join(["", *cells]).rstrip()

    yield from ("", table.caption)
    if explained and table.guide:
        yield from wrapped(table.guide, width)
    for columns in table.panels([each + _GAP for each in widths], width):
        if table.spans:
            yield _spans(table, widths, columns)
        yield line(list(table.header), columns)
        yield line(["-" * each for each in widths], columns)
        yield from (line([cell.text for cell in row], columns) for row in table.rows)
    for remark in filter(None, [table.cut, table.finding * explained]):
        yield from wrapped(remark, width)
