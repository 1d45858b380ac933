"""Measures and wraps text in terminal columns, of which a Chinese character takes two."""

import re
import unicodedata
from collections.abc import Iterable

# The pieces between which a line may break: at a space, or after a Chinese character that no
# closing mark follows.
_WORD = re.compile(
    r"[（“]*"  # Opening marks stay with what follows them.
    r"(?:[\u4e00-\u9fff]|[^\s\u4e00-\u9fff，。；：、（]+|.)"  # A Chinese character, or a word.
    r"[，。；：、）”]* *"  # Closing marks and spaces stay with what they follow.
)


def display_width(text: str) -> int:
    """Return the columns that a text takes in a terminal, where a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def wrap(text: str, width: int, first_indent: str = "", later_indent: str = "") -> list[str]:
    """Return English or Chinese text as lines of at most `width` columns."""
    return fill(_WORD.findall(text), width, first_indent, later_indent)


def fill(
    words: Iterable[str], width: int, first_indent: str = "", later_indent: str = ""
) -> list[str]:
    """Return lines filled with the words, which bring their own trailing spaces.

    A word that is longer than `width` is not broken.
    """
    lines = [first_indent]
    for word in words:
        has_words = lines[-1] not in (first_indent, later_indent)
        if has_words and display_width(lines[-1] + word.rstrip()) > width:
            lines.append(later_indent)
        lines[-1] += word
    return [line.rstrip() for line in lines]
