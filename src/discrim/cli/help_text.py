"""Lays out `--help` and `--help-all`.

Click's own layout is not used, since it takes a Chinese character to be one column wide.
"""

import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from discrim.base.messages import Translator, catalog
from discrim.base.wrapping import fill, wrap

_WIDEST_HELP = 100  # In columns. Longer lines are hard to follow.
_INDENT = "  "
_WIDEST_TERM = 22  # A longer option has a line to itself, above its text.

_Paragraph = Sequence[str]  # Its lines.


@dataclass(frozen=True)
class OptionHelp:
    """What the full help says of an option."""

    name: str
    flags: str
    metavar: str | None  # What stands for its value; None for a flag.
    text: str
    group: str  # The heading under which it is listed.

    @property
    def term(self) -> str:
        """The option as it is typed, such as "--folds N"."""
        return f"{self.flags} {self.metavar}" if self.metavar else self.flags


@dataclass(frozen=True)
class CommandHelp:
    """The two helps of a command."""

    command: str
    arguments: Sequence[str]
    options: Sequence[OptionHelp]
    common_options: Sequence[str]  # The names of those that the short help lists.
    translator: Translator

    def short(self) -> str:
        """Return the examples and the common options, or all options if none is singled out."""
        if not self.common_options:
            return self.full()
        by_name = {option.name: option for option in self.options}
        entries = [self._brief_entry(by_name[name]) for name in self.common_options]
        see_all = self.translator("help.see_all", command=self.command, count=len(self.options))
        return _joined(
            *self._opening(),
            _listing(self.translator("help.common_options"), entries, self.translator),
            wrap(see_all, _width()),
        )

    def full(self) -> str:
        """Return the examples, and every option under its group's heading."""
        entries_by_group: dict[str, list[tuple[str, str]]] = {}
        for option in self.options:
            entries_by_group.setdefault(option.group, []).append((option.term, option.text))
        listings = []
        for group, entries in entries_by_group.items():
            title = f"option.group_{group}" if len(entries_by_group) > 1 else "help.options"
            listings.append(_listing(self.translator(title), entries, self.translator))
        return _joined(*self._opening(), *listings)

    def _opening(self) -> list[_Paragraph]:
        """Return the usage, what the command does, and its examples if it has any."""
        usage = self.translator("help.usage", command=" ".join([self.command, *self.arguments]))
        paragraphs: list[_Paragraph] = [
            [usage],
            wrap(self.translator(f"help.{self.command}"), _width()),
        ]
        if f"{self.command}_examples" in catalog("help"):
            lines = [_heading(self.translator("help.examples_title"), self.translator)]
            for line in self.translator(f"help.{self.command}_examples").splitlines():
                # A command is never wrapped, so that it can be copied.
                depth = 2 if line.startswith("discrim") else 1
                lines.append(_INDENT * depth + line)
            paragraphs.append(lines)
        return paragraphs

    def _brief_entry(self, option: OptionHelp) -> tuple[str, str]:
        """Return an option's term and text for the short help, which may have words of its own."""
        term = option.term
        if len(term) > _WIDEST_TERM:  # The text then says what the value may be.
            term = f"{option.flags} ..."
        for entry in (f"brief_{self.command}_{option.name}", f"brief_{option.name}"):
            if entry in catalog("help"):
                return term, self.translator(f"help.{entry}")
        return term, option.text


def of_program(commands: Iterable[str], translator: Translator) -> str:
    """Return the help of `discrim` itself, which lists the commands."""
    entries = [(command, translator(f"help.{command}")) for command in commands]
    return _joined(
        [translator("help.usage", command=translator("help.any_command"))],
        wrap(translator("help.discrim"), _width()),
        _listing(translator("help.commands"), entries, translator),
        [translator("help.example")],
        wrap(translator("help.see_command"), _width()),
    )


def _listing(title: str, entries: Sequence[tuple[str, str]], translator: Translator) -> _Paragraph:
    """Return a heading, and under it each entry's term with its text alongside."""
    term_width = min(max(len(term) for term, _ in entries), _WIDEST_TERM)
    margin = _INDENT + " " * term_width + _INDENT
    lines = [_heading(title, translator)]
    for term, text in entries:
        if len(term) > term_width:
            choices = re.split(r"(?<=\|)", term)
            lines += fill(choices, _width(), _INDENT, _INDENT * 2)
            lines += wrap(text, _width(), margin, margin)
        else:
            lines += wrap(text, _width(), (_INDENT + term).ljust(len(margin)), margin)
    return lines


def _heading(title: str, translator: Translator) -> str:
    return translator("help.heading", title=title)


def _joined(*paragraphs: _Paragraph) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs)


def _width() -> int:
    # One less than the terminal's, since some terminals follow a full line with an empty one.
    return min(shutil.get_terminal_size().columns, _WIDEST_HELP) - 1
