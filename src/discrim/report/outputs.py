"""Saves the reports, predictions and model of an outcome, in the formats that their names ask."""

from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path

from discrim.analysis.results import Outcome
from discrim.base import progress
from discrim.base.files import PathLike, atomic_write, check_outputs
from discrim.base.forks import refuse_after_fork
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.data.tables.writing import ROW_FORMATS, check_sheet_size
from discrim.model.file import write_model
from discrim.report.formats import FORMATS


def check_formats(reports: Sequence[PathLike], predictions: PathLike | None) -> None:
    """Refuse any file whose suffix is not that of a format in which it can be written."""
    for path in reports:
        _check_format(path, FORMATS, option="out")
    if predictions:
        _check_format(predictions, ROW_FORMATS, option="predictions")


def _check_format(path: PathLike, formats: Collection[str], option: str) -> None:
    if _suffix(path) not in formats:
        raise DiscrimError("unknown_format", option=option, path=str(path), formats=list(formats))


def _suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()


def save(
    outcome: Outcome,
    translator: Translator,
    reports: Sequence[PathLike] = (),
    predictions: PathLike | None = None,
    model: PathLike | None = None,
) -> list[Message]:
    """Write each file whole or not at all, and return what the user should know about them.

    `reports`, `predictions` and `model` are the paths to write. All of them are checked before
    the first is written.
    """
    refuse_after_fork()
    check_formats(reports, predictions)
    origin = outcome.origin
    paths = [*reports, *filter(None, [predictions, model])]
    check_outputs(paths, origin.paths)
    # A comparison has no rows and no model to save. `required_predictions` refuses them.
    rows = outcome.required_predictions if predictions or model else outcome.predictions
    if rows and any(_suffix(path) == ".xlsx" for path in paths):
        check_sheet_size(origin.counts.total(), origin.width + len(outcome.classes))

    progress.begin("write")
    notices = write_model(outcome.model, model) if model else []
    for path in reports:
        # Each format needs libraries of its own, so only those asked for are imported.
        module = import_module(f"discrim.report.formats.{FORMATS[_suffix(path)]}")
        with atomic_write(path) as stream:
            module.write(outcome, translator, stream)
    if predictions:
        outcome.required_predictions.write(predictions, translator)
    return notices
