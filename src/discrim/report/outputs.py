"""Saves an analysis in the format that a file's name asks for."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from discrim.analysis.results import Outcome
from discrim.base import progress
from discrim.base.files import PathLike, atomic_write, check_outputs
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.data.tables.writing import ROW_FORMATS, check_sheet_size, write_rows
from discrim.model.file import write_model
from discrim.report.formats import FORMATS


def check_formats(reports: Sequence[PathLike], predictions: PathLike | None) -> None:
    for option, paths, formats in (
        ("out", reports, FORMATS),
        ("predictions", [predictions] if predictions else [], ROW_FORMATS),
    ):
        for path in paths:
            if Path(path).suffix.lower() not in formats:
                raise DiscrimError(
                    "unknown_format", option=option, path=str(path), formats=list(formats)
                )


def save(
    outcome: Outcome,
    translator: Translator,
    reports: Sequence[PathLike] = (),
    predictions: PathLike | None = None,
    model: PathLike | None = None,
) -> list[Message]:
    """Write each file whole or not at all, and return what the user should know about them."""
    check_formats(reports, predictions)
    paths = [*reports, *filter(None, [predictions, model])]
    origin = outcome.origin
    check_outputs(paths, origin.paths)
    rows = outcome.classified if predictions or model else outcome.predictions
    if rows and any(Path(path).suffix.lower() == ".xlsx" for path in paths):
        check_sheet_size(origin.counts.total(), origin.width + len(outcome.classes))
    progress.begin("write")
    notices = write_model(outcome.model, model) if model else []
    for path in reports:
        module = import_module(f"discrim.report.formats.{FORMATS[Path(path).suffix.lower()]}")
        with atomic_write(path) as stream:
            module.write(outcome, translator, stream)
    if predictions:
        write_rows(outcome.classified.frames(translator), predictions)
    return notices
