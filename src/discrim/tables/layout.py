"""The options for reading a file."""

from dataclasses import dataclass
from functools import partial

from discrim.core.options import COUNT, FLAG, TEXT, choice, option

_option = partial(option, group="file")


@dataclass(frozen=True)
class Layout:
    """What the user said about a file. None leaves it to be found out."""

    sheet: str | None = _option(TEXT)
    encoding: str | None = _option(TEXT)
    header_row: int | None = _option(COUNT)
    no_header: bool = _option(FLAG, False, excludes=("header_row",))
    delimiter: str | None = _option(TEXT)
    decimal: str | None = _option(choice(".", ","))
    duplicate_headers: str | None = _option(choice("number"))
