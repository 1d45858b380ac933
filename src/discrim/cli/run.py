"""Runs `analyze`, `predict` and `compare`, and shows the result."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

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
from discrim.report.formats.terminal import as_text, wrapped
from discrim.request.options import Request

_QUIET_SECONDS = 1.0
_BAR = 30


def run(
    command: str,
    translator: Translator,
    file: str | None,
    out: Sequence[str],
    full: bool,
    model: str | None = None,
    predictions: str | None = None,
    save: str | None = None,
    **options: Any,
) -> None:
    request = Request.of({name: value for name, value in options.items() if value != ()}, command)
    written = [*out, *filter(None, [predictions, save])]
    outputs.check_formats(out, predictions)
    check_outputs(written, filter(None, [file, model, request.test, request.parameters]))
    with _progress_bar(translator):
        if model is not None:
            outcome: Outcome = predict(read_model(model), file, request)
        else:
            outcome = (analyze if command == "analyze" else compare)(file, request)
    width = min(shutil.get_terminal_size((100, 24)).columns, 140)
    text = as_text(outcome, translator, full, width)
    # The files come first, so that a closed pipe such as `| head` cannot lose them.
    with _progress_bar(translator):
        notices = outputs.save(outcome, translator, out, predictions, save)
    click.echo(text)
    for message in notices:
        click.echo("\n".join(wrapped(translator.say(message), width, "! ", "  ")))
    if written:
        click.echo(printable(translator("report.written", paths=written)))


@contextmanager
def _progress_bar(translator: Translator) -> Iterator[None]:
    """On a terminal, once the work has proved long."""
    due, shown = time.monotonic() + _QUIET_SECONDS, False
    blank = "\r" + " " * (_BAR + 40) + "\r"

    def show(stage: str, share: float) -> None:
        nonlocal due, shown
        if sys.stderr.isatty() and time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, True
            bar = ("#" * round(share * _BAR)).ljust(_BAR, "-")
            click.echo(
                f"{blank}[{bar}] {share:4.0%} {translator(f'report.stage_{stage}')}",
                nl=False,
                err=True,
            )

    try:
        with progress.listening(show):
            yield
    finally:
        if shown:
            click.echo(blank, nl=False, err=True)
