"""Several of the user's names in one cell of text, such that they can be told apart again.

As in a CSV file, a name that could be misread goes in double quotes, and its own are doubled.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class NameList:
    """The way of listing names with `separator` between them."""

    separator: str

    def join(self, names: Iterable[str]) -> str:
        """Return the text of a list of names."""
        return self.separator.join(map(self._written, names))

    def split(self, text: str) -> list[str]:
        """Return the names that `join` made this text from."""
        name = rf'(?:"((?:[^"]|"")*)"|(.*?)){re.escape(self.separator)}'
        found = re.findall(name, text + self.separator, re.DOTALL)
        return [plain or quoted.replace('""', '"') for quoted, plain in found]

    def _written(self, name: str) -> str:
        if self.separator in name or name.startswith('"'):
            return '"' + name.replace('"', '""') + '"'
        return name


CLASS_LIST = NameList("; ")  # Labels hold commas far more often than semicolons.
COLUMN_LIST = NameList(", ")
