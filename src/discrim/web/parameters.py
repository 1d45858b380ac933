"""Typed means and covariances: converts the page's grids to a sheet of parameters, and back.

The sheet is the file that `--parameters` takes, so what is typed goes the same way as a file does.
"""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from discrim.base.messages import DiscrimError, Translator
from discrim.data.parameter_sheet import ParameterSheet
from discrim.data.tables.table import unused_name
from discrim.request.layout import Layout
from discrim.web.form import as_cell
from discrim.web.store import StoredFile
from discrim.web.wording import Json

# Every upload is tried as a sheet of parameters, but only up to this size. It is a judgement: a
# larger file is slower to try, and has more numbers than grids could well show.
_MOST_SHEET_BYTES = 1 << 15


def write_sheet(
    path: Path, variables: Sequence[str], lines: Sequence[Sequence[str]], translator: Translator
) -> None:
    """Write a sheet of parameters as CSV.

    Each of the `lines` has its kind (such as "mean"), its name, and a typed number for each
    variable. The names' heading is in the translator's language, since a report repeats it.
    """
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        kind_heading = unused_name("kind", variables)
        name_heading = unused_name(translator("page.grid_name"), variables)
        writer.writerow([kind_heading, name_heading, *variables])
        for line in lines:
            numbers = [as_cell(text) for text in line[2:]]
            writer.writerow([*line[:2], *numbers])


def read_grids(stored: StoredFile) -> Json | None:
    """Return a sheet of parameters as the page's grids, or None if the file is no such sheet.

    A grid is a list of rows, each a name and its numbers as text. The grids are "mean", whose
    first row names the variables; "sample"; "count"; "common", the covariance that the classes
    share; and "own0", "own1", …, if each class has a covariance of its own.
    """
    if stored.size > _MOST_SHEET_BYTES:
        return None
    try:
        sheet = ParameterSheet.read(stored.path, Layout())
    except DiscrimError:
        return None

    classes = sheet.schema.classes
    variables = sheet.schema.columns
    grids = {
        "mean": [["", *variables], *_grid(classes, sheet.means)],
        "sample": _grid(sheet.samples[:, 0].to_list(), sheet.samples[:, 1:].rows()),
        "count": [],
        "common": [],
    }
    if sheet.counts:
        grids["count"] = _grid(classes, [[count] for count in sheet.counts])
    if sheet.common_covariance is not None:
        grids["common"] = _grid(variables, sheet.common_covariance)
    if sheet.class_covariances:
        for code, label in enumerate(classes):
            grids[f"own{code}"] = _grid(variables, sheet.class_covariances[label])
    return grids


def _grid(names: Sequence[str], matrix: Iterable[Iterable[float]]) -> list[list[str]]:
    """Return the matrix's rows as texts, each after its name. A missing value is left empty."""
    rows = []
    for name, values in zip(names, matrix, strict=True):
        texts = ["" if np.isnan(value) else f"{value:.15g}" for value in values]
        rows.append([name, *texts])
    return rows
