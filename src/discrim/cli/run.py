"""`discrim analyze`, `predict` and `compare`: runs one, writes its files and prints its report."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from discrim.analysis.analyze import analyze
from discrim.analysis.compare import compare
from discrim.analysis.predict import predict
from discrim.analysis.results import Outcome
from discrim.base import progress
from discrim.base.files import check_outputs
from discrim.base.messages import Translator, printable
from discrim.model.file import read_model
from discrim.report import outputs
from discrim.report.formats.terminal import as_text, notice_lines
from discrim.request.options import Request

_DEFAULT_TERMINAL_SIZE = (100, 24)
_WIDEST_REPORT = 140  # In characters.

_QUIET_SECONDS = 1.0  # Work that ends within this time shows no progress bar.
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 30
_ERASE_LINE = "\r" + " " * (_BAR_WIDTH + 40) + "\r"  # The bar, its percentage and its stage.


def run(
    command: str,
    translator: Translator,
    file: str | None,
    out: Sequence[str],
    full: bool,
    model: str | None = None,
    predictions: str | None = None,
    save: str | None = None,
    **options: object,
) -> None:
    """Run the command on the table in `file`, write the files asked for, and print the report.

    Parameters
    ----------
    out : sequence of str
        The paths of the reports to write.
    full : bool
        Whether to print the whole report, and not only its brief part.
    model : str, optional
        The path of the saved model, for `predict`.
    predictions, save : str, optional
        The paths to which the predictions and the fitted model are written.
    **options
        The options of the `Request`, as they were typed.
    """
    # Click gives () for a repeatable option that was not used.
    given = {name: value for name, value in options.items() if value != ()}
    request = Request.of(given, command)

    # A path that will not do is refused before the work, which may be long.
    output_paths = [*out, *filter(None, [predictions, save])]
    input_paths = filter(
        None, [file, model, request.test, *request.further_tests, request.parameters]
    )
    outputs.check_formats(out, predictions)
    check_outputs(output_paths, input_paths)

    with _progress_bar(translator):
        outcome = _compute(command, file, model, request)
    width = min(shutil.get_terminal_size(_DEFAULT_TERMINAL_SIZE).columns, _WIDEST_REPORT)
    report = as_text(outcome, translator, full, width)

    # The files come first, so that a closed pipe such as `| head` cannot lose them.
    with _progress_bar(translator):
        notices = outputs.save(outcome, translator, out, predictions, save)
    click.echo(report)
    for notice in notices:
        click.echo("\n".join(notice_lines(translator.say(notice), width)))
    if output_paths:
        click.echo(printable(translator("report.written", paths=output_paths)))


def _compute(command: str, file: str | None, model: str | None, request: Request) -> Outcome:
    """Return the command's outcome. Only `predict` has a model."""
    if model is not None:
        return predict(read_model(model), file, request)
    if command == "analyze":
        return analyze(file, request)
    return compare(file, request)


@contextmanager
def _progress_bar(translator: Translator) -> Iterator[None]:
    """Show the block's progress on a terminal once it has proved long, and erase it at the end."""
    next_drawing = time.monotonic() + _QUIET_SECONDS
    is_drawn = False

    def draw(stage: str, share: float) -> None:
        nonlocal next_drawing, is_drawn
        if not sys.stderr.isatty() or time.monotonic() < next_drawing:
            return
        next_drawing = time.monotonic() + _REDRAW_SECONDS
        is_drawn = True
        bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
        stage_name = translator(f"report.stage_{stage}")
        click.echo(f"{_ERASE_LINE}[{bar}] {share:4.0%} {stage_name}", nl=False, err=True)

    try:
        with progress.listening(draw):
            yield
    finally:
        if is_drawn:
            click.echo(_ERASE_LINE, nl=False, err=True)
