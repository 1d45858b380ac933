"""Tells what kind a file is, by its bytes before its name, since files are often misnamed.

The library puremagic matches a file's first bytes against known signatures. The rules here weigh
those matches against the file's ending, and against whether the bytes look like text.
"""

import codecs
import re
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import puremagic
from puremagic.main import PureMagicWithConfidence

from discrim.base.messages import DiscrimError, Message

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TEXT = ".csv"
# A binary file with one of these endings is taken at its word, unless its bytes show another kind.
_KNOWN_BY_ENDING = (*PARQUET, ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
# These signatures decide, whatever the file's ending.
_KNOWN_BY_SIGNATURE = (".sav", ".zsav", ".xpt")
# Only these signatures count against text. Short ones begin ordinary words too: BMI is no bitmap.
_TEXT_DOCUMENTS = (".pdf", ".html", ".xml", ".rtf")


class _Foreign(Enum):
    """A kind of file that cannot be read. Its value is the catalog's key for its name."""

    R = "error.kind_r"
    MATLAB = "error.kind_matlab"
    DOCUMENT = "error.kind_document"
    PDF = "error.kind_pdf"
    WEB_PAGE = "error.kind_web_page"
    ARCHIVE = "error.kind_archive"
    PICTURE = "error.kind_picture"
    UNKNOWN = "error.kind_unknown"


# A clue is an ending, or the first part of a media type.
_FOREIGN_BY_CLUE = {
    **dict.fromkeys((".rdata", ".rda", ".rds"), _Foreign.R),
    ".mat": _Foreign.MATLAB,
    **dict.fromkeys((".doc", ".docx", ".pptx", ".odt", ".rtf"), _Foreign.DOCUMENT),
    ".pdf": _Foreign.PDF,
    **dict.fromkeys((".html", ".xml"), _Foreign.WEB_PAGE),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".7z", ".rar"), _Foreign.ARCHIVE),
    "image": _Foreign.PICTURE,
}

# Enough bytes to hold a signature, and to show how common control characters are.
_OPENING_BYTES = 1 << 13
# Control characters, without the white space, end-of-file mark and escape that text may hold.
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
# Text may have one stray control character in so many bytes. Random bytes have one in 12.
_BYTES_PER_STRAY_CONTROL = 200
# Any zip archive is also a weak match for another program's .xpt, so SAS's must be surer than this.
_XPT_CONFIDENCE = 0.5
# A match no surer than this may be chance, so its media type cannot overrule `_KNOWN_BY_ENDING`.
_CHANCE_CONFIDENCE = 0.25


def file_kind(path: Path, name: str, encoding: str | None) -> str:
    """Return the ending that a file of this kind would have, which is ".csv" for any text.

    A file that cannot hold a table is refused, with the name of its kind. `encoding` is the one
    that the user gave, if any.
    """
    with path.open("rb") as stream:
        opening = stream.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    matches = _signature_matches(opening)
    signatures = [match.extension for match in matches]
    ending = path.suffix.lower()

    if _looks_like_text(opening, ending, encoding):
        clues = _clues_in_text(signatures, ending)
        if not clues and ".xpt" not in signatures:  # A SAS transport file begins with plain text.
            return _TEXT
    else:
        clues = _clues_in_binary(matches, ending)

    if kind := _kind_by_signature(signatures, ending):
        return kind
    foreign_kinds = [_FOREIGN_BY_CLUE[clue] for clue in clues if clue in _FOREIGN_BY_CLUE]
    foreign = foreign_kinds[0] if foreign_kinds else _Foreign.UNKNOWN
    # Most workbooks are zip archives, so an archive's signature says nothing against the ending.
    if ending in WORKBOOKS + _KNOWN_BY_ENDING and foreign in (_Foreign.UNKNOWN, _Foreign.ARCHIVE):
        return ending
    if foreign is _Foreign.UNKNOWN and not _CONTROL.search(opening.replace(b"\0", b"")):
        return _TEXT  # Perhaps UTF-16 without its mark, which needs its encoding named.
    raise DiscrimError("foreign_file", path=name, kind=Message(foreign.value))


def _signature_matches(opening: bytes) -> list[PureMagicWithConfidence]:
    """Return the kinds of file whose signatures the bytes match, the likeliest first."""
    if not opening:
        return []
    try:
        matches = puremagic.magic_string(opening)
    except puremagic.PureError:
        return []
    return [
        match
        for match in matches
        if match.extension != ".xpt" or match.confidence > _XPT_CONFIDENCE
    ]


def _looks_like_text(opening: bytes, ending: str, encoding: str | None) -> bool:
    """Tell whether the file is text by its byte-order mark, the user's word, or its bytes."""
    # UTF-16 is full of zero bytes, so the first two tests come before the count.
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    if encoding is not None and ending not in (*WORKBOOKS, *_KNOWN_BY_ENDING, *_FOREIGN_BY_CLUE):
        return True
    return len(_CONTROL.findall(opening)) <= len(opening) // _BYTES_PER_STRAY_CONTROL


def _clues_in_text(signatures: Sequence[str], ending: str) -> list[str]:
    """Return the clues that a file of text is no table."""
    clues = [signature for signature in signatures if signature in _TEXT_DOCUMENTS]
    if _FOREIGN_BY_CLUE.get(ending) is _Foreign.R:  # R can save its data as text.
        clues.append(ending)
    return clues


def _clues_in_binary(matches: Sequence[PureMagicWithConfidence], ending: str) -> list[str]:
    """Return the clues to a binary file's kind, in the order in which they are trusted."""
    clues = [ending]
    if matches:
        best = matches[0]
        if best.confidence > _CHANCE_CONFIDENCE or ending not in _KNOWN_BY_ENDING:
            clues.append(best.mime_type.partition("/")[0])
    return clues + [match.extension for match in matches]


def _kind_by_signature(signatures: Sequence[str], ending: str) -> str | None:
    """Return the readable kind that the signatures show, if they show one."""
    for kind in _KNOWN_BY_SIGNATURE:
        if kind in signatures:
            return kind
    # Workbooks share their containers with documents and with each other, so the ending decides.
    if ending not in _FOREIGN_BY_CLUE:
        for kind in WORKBOOKS:
            if kind in signatures:
                return ending if ending in WORKBOOKS else kind
    return None
