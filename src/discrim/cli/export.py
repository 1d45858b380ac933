"""`discrim export`: writes a saved model as SQL or ONNX."""

from collections.abc import Sequence

import click

from discrim.base.files import check_outputs
from discrim.base.messages import DiscrimError, Translator, printable
from discrim.model.exports.file import write_export
from discrim.model.file import read_model


def run(
    command: str,
    translator: Translator,
    model: str,
    out: Sequence[str],
    table: str | None,
    keep: Sequence[str],
) -> None:
    if len(out) != 1:
        raise DiscrimError("export_where")
    check_outputs(out, [model])
    for message in write_export(read_model(model), out[0], table, keep):
        click.echo(printable(f"! {translator.say(message)}"))
    click.echo(printable(translator("report.written", paths=out)))
