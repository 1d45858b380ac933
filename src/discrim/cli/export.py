"""`discrim export`: writes a saved model as SQL, ONNX or a calculator."""

from collections.abc import Sequence
from pathlib import Path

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
    precision: str | None,
) -> None:
    """Export the model saved at the path `model` to the one path in `out`.

    For SQL, `table` names the table to read, and `keep` the columns to pass through: the
    model's identifier if it is empty, and none if it is one empty name. `precision` is for ONNX.
    """
    if len(out) != 1:
        raise DiscrimError("export_where")
    check_outputs(out, [model])
    kept_columns = [column for column in keep if column] if keep else None
    # For the other formats, --lang chooses only the language of this command's own messages.
    lang = translator.lang if Path(out[0]).suffix.lower() == ".html" else None
    notices = write_export(read_model(model), out[0], table, kept_columns, precision, lang)
    for notice in notices:
        click.echo(printable(f"! {translator.say(notice)}"))
    click.echo(printable(translator("report.written", paths=out)))
