"""Typed means and covariances: the page's grids as a sheet of parameters, and back."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.data.parameter_sheet import ParameterSheet
from discrim.data.tables.table import unused_name
from discrim.request.layout import Layout
from discrim.web.form import as_cell
from discrim.web.store import Stored
from discrim.web.wording import Json

_MOST_SHEET_BYTES = 1 << 15


def write_sheet(path: Path, variables: Sequence[str], lines: Sequence[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow([*(unused_name(each, variables) for each in ("kind", "name")), *variables])
        writer.writerows([*line[:2], *map(as_cell, line[2:])] for line in lines)


def grids_of(stored: Stored) -> Json | None:
    """By grid, its rows: each a name and its numbers. None if the file is no such sheet."""
    if stored.size > _MOST_SHEET_BYTES:
        return None
    try:
        sheet = ParameterSheet.read(stored.path, Layout(), stored.name)
    except DiscrimError:
        return None

    def rows(names: Sequence[str], numbers: Any) -> list[list[str]]:
        return [
            [name, *("" if np.isnan(each) else f"{each:.15g}" for each in row)]
            for name, row in zip(names, numbers, strict=True)
        ]

    classes, variables = sheet.schema.classes, sheet.schema.columns
    grids = {
        "mean": [["", *variables], *rows(classes, sheet.means)],
        "sample": rows(sheet.samples[:, 0].to_list(), sheet.samples[:, 1:].rows()),
        "count": rows(classes, np.c_[sheet.counts]) if sheet.counts else [],
        "common": [] if sheet.common is None else rows(variables, sheet.common),
    }
    for at, label in enumerate(classes if sheet.own else ()):
        grids[f"own{at}"] = rows(variables, sheet.own[label])
    return grids
