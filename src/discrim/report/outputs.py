"""Saves an analysis in the format that a file's name asks for."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from discrim.analysis.results import Analysis
from discrim.core import progress
from discrim.estimators.model_file import write_model
from discrim.files import PathLike, atomic_write, check_outputs
from discrim.messages import DiscrimError, Message, Voice
from discrim.report.method import command
from discrim.report.writer import Writer
from discrim.tables.writing import ROW_FORMATS, check_sheet_size, write_rows
from discrim.version import __version__

REPORT_FORMATS = (".html", ".docx", ".xlsx", ".json")


def check_formats(reports: Sequence[PathLike], predictions: PathLike | None) -> None:
    for option, paths, formats in (
        ("out", reports, REPORT_FORMATS),
        ("predictions", [predictions] if predictions else [], ROW_FORMATS),
    ):
        for path in paths:
            if Path(path).suffix.lower() not in formats:
                raise DiscrimError(
                    "unknown_format", option=option, path=str(path), formats=list(formats)
                )


def save(
    analysis: Analysis,
    voice: Voice,
    reports: Sequence[PathLike] = (),
    predictions: PathLike | None = None,
    model: PathLike | None = None,
) -> list[Message]:
    """Write each file whole or not at all, and return what the user should know about them."""
    check_formats(reports, predictions)
    paths = [*reports, *filter(None, [predictions, model])]
    check_outputs(
        paths, [path for source in analysis.dataset.survey.sources for path in source.table.paths]
    )
    if analysis.classifier is None and (predictions or model):
        raise DiscrimError("no_model_in_comparison")
    if analysis.classifier and any(Path(path).suffix.lower() == ".xlsx" for path in paths):
        check_sheet_size(
            analysis.dataset.attendance.counts.total(),
            len(analysis.dataset.table.columns) + len(analysis.classes),
        )
    progress.begin("write")
    notices = write_model(analysis.classifier.model, model) if model and analysis.classifier else []
    for path in reports:
        with atomic_write(path) as stream:
            _write_report(analysis, voice, Path(path).suffix.lower(), stream)
    if predictions:
        write_rows(analysis.predictions(voice), predictions)
    return notices


def _write_report(analysis: Analysis, voice: Voice, suffix: str, stream: BinaryIO) -> None:
    if suffix == ".html":
        from discrim.report.html import as_html

        stream.write(as_html(analysis, voice).encode())
    elif suffix == ".docx":
        from discrim.report.word import write_word

        write_word(analysis, voice, stream)
    elif suffix == ".xlsx":
        from discrim.report.excel import write_excel

        write_excel(analysis, voice, stream)
    else:
        stream.write(
            json.dumps(
                as_json(analysis, voice), ensure_ascii=False, indent=1, allow_nan=False
            ).encode()
        )


def _finite(record: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, so it is spelt out."""
    return {
        key: str(value) if isinstance(value, float) and math.isinf(value) else value
        for key, value in record.items()
    }


def as_json(analysis: Analysis, voice: Voice) -> dict[str, Any]:
    def said(message: Message) -> dict[str, str]:
        return {"code": message.code.partition(".")[2], "text": voice.say(message)}

    rule = analysis.classifier.model.rule if analysis.classifier else None
    return {
        "version": __version__,
        "classes": list(analysis.classes),
        "variables": list((rule.moments if rule else analysis.dataset.rows).schema.columns),
        "notices": [said(message) for message in analysis.notices],
        "skipped": {key: said(message) for key, message in analysis.skipped.items()},
        "tables": {
            key: list(map(_finite, table.to_dicts()))
            for key, table in tables_of(analysis, voice).items()
        },
    }


def tables_of(analysis: Analysis, voice: Voice) -> dict[str, pl.DataFrame]:
    """The result's tables, and "settings": what it takes to repeat the run."""
    writer = Writer(analysis, voice, 0, 0, 0)
    settings = {"version": __version__, "seed": analysis.request.seed, "command": command(writer)}
    return analysis.tables | {
        "settings": pl.DataFrame([settings | vars(analysis.dataset.table.layout)])
    }
