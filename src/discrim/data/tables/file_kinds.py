"""What kind of file it is, by its bytes before its name."""

import codecs
import re
from pathlib import Path

import puremagic

from discrim.base.messages import DiscrimError, Message

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_BY_NAME = (*PARQUET, ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
# What cannot be read, by its ending or the first part of its media type.
_FOREIGN = {
    **dict.fromkeys((".rdata", ".rda", ".rds"), "r"),
    ".mat": "matlab",
    **dict.fromkeys((".doc", ".docx", ".pptx", ".odt", ".rtf"), "document"),
    ".pdf": "pdf",
    **dict.fromkeys((".html", ".xml"), "web_page"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".7z", ".rar"), "archive"),
    "image": "picture",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_OPENING_BYTES = 1 << 13


def file_kind(path: Path, name: str, encoding: str | None) -> str:
    """The ending that a file of its kind would have; ".csv" for any text. Others are refused."""
    with path.open("rb") as stream:
        opening = stream.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    try:
        matches = puremagic.magic_string(opening) if opening else []
    except puremagic.PureError:
        matches = []
    # Any zip archive is also a weak match for another program's .xpt.
    matches = [each for each in matches if each.extension != ".xpt" or each.confidence > 0.5]
    endings, ending = [each.extension for each in matches], path.suffix.lower()
    wide = opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (
        encoding is not None and ending not in (*WORKBOOKS, *_BY_NAME, *_FOREIGN)
    )
    if wide or len(_CONTROL.findall(opening)) <= len(opening) // 200:
        # Short signatures begin ordinary words too: BMI is no bitmap.
        clues = [each for each in endings if each in (".pdf", ".html", ".xml", ".rtf")]
        clues += [ending] * (_FOREIGN.get(ending) == "r")  # R can save its data as text.
        if not clues and ".xpt" not in endings:
            return ".csv"
    else:
        clues = [
            ending,
            *(
                each.mime_type.partition("/")[0]
                for each in matches[:1]
                if each.confidence > 0.25 or ending not in _BY_NAME
            ),
            *endings,
        ]
    if known := next((each for each in (".sav", ".zsav", ".xpt") if each in endings), None):
        return known
    if ending not in _FOREIGN and (sheet := next((e for e in WORKBOOKS if e in endings), None)):
        return ending if ending in WORKBOOKS else sheet
    kind = next((_FOREIGN[clue] for clue in clues if clue in _FOREIGN), None)
    if ending in (*WORKBOOKS, *_BY_NAME) and kind in (None, "archive"):
        return ending
    if kind is None and not _CONTROL.search(opening.replace(b"\0", b"")):
        return ".csv"  # Perhaps UTF-16 without its mark, which needs its encoding named.
    raise not_a_table(name, kind)


def not_a_table(name: str, kind: str | None) -> DiscrimError:
    said = {
        "r": "error.kind_r",
        "matlab": "error.kind_matlab",
        "document": "error.kind_document",
        "pdf": "error.kind_pdf",
        "web_page": "error.kind_web_page",
        "archive": "error.kind_archive",
        "picture": "error.kind_picture",
        None: "error.kind_unknown",
    }
    return DiscrimError("foreign_file", path=name, kind=Message(said[kind]))
