"""Reads SAS data sets, some of which ReadStat would read four bytes out of place.

On a page that holds both metadata and rows, SAS aligns the rows to eight bytes, and Stat/Transfer
does not. ReadStat takes any file of release 9.0000M0 for Stat/Transfer's, though SAS 9.0 wrote that
too (https://github.com/WizardMac/ReadStat/issues/275). So such a file is tried both ways.
"""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from discrim.base.messages import DiscrimError

if TYPE_CHECKING:
    from pyreadstat import metadata_container

_HEADER_BYTES = 288  # The release is named within these.
_DOUBTFUL_RELEASE = re.compile(rb"(?<=[89]\.0000M)0")
_TRIED_ROWS = 100
# A number that is read out of place takes its exponent from another's last digits. Most such
# numbers are larger than this, or smaller than its inverse, which data hardly ever is.
_WILD_SIZE = 1e50
_MOST_WILD_SHARE = 0.1


def read_sas7bdat(path: str, name: str, **options: Any) -> tuple[Any, metadata_container]:
    """Return what `pyreadstat.read_sas7bdat` does, but with the rows read in their right place.

    A file that comes out wrong both ways is refused, under its `name`.
    """
    import pyreadstat

    with Path(path).open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
        if not _DOUBTFUL_RELEASE.search(header):
            return pyreadstat.read_sas7bdat(path, **options)
        body = stream.read()
    # Under any other release, ReadStat aligns the rows.
    readings = [header + body, _DOUBTFUL_RELEASE.sub(b"1", header) + body]
    shares = [_wild_share(reading) for reading in readings]
    if min(shares) > _MOST_WILD_SHARE:
        raise DiscrimError("misplaced_sas_rows", path=name)
    return pyreadstat.read_sas7bdat(io.BytesIO(readings[int(np.argmin(shares))]), **options)


def _wild_share(content: bytes) -> float:
    """Return the share of the cells in a file's first rows that look misread; 1 if that fails."""
    import pyreadstat

    try:
        columns, metadata = pyreadstat.read_sas7bdat(
            io.BytesIO(content),
            output_format="dict",
            encoding="iso-8859-1",  # Any bytes are text in it.
            row_limit=_TRIED_ROWS,
            disable_datetime_conversion=True,
        )
    except pyreadstat.ReadstatError:
        return 1.0
    n_wild = 0
    for name, cells in columns.items():
        if metadata.readstat_variable_types[name] == "string":
            n_wild += sum(min(cell, default=" ") < " " for cell in cells if cell)
        else:
            sizes = np.abs(np.array(cells, np.float64))
            n_wild += int(((sizes > _WILD_SIZE) | ((sizes > 0) & (sizes < 1 / _WILD_SIZE))).sum())
    return n_wild / max(sum(map(len, columns.values())), 1)
