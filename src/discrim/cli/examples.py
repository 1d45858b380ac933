"""`discrim examples`: copies the example data to the current folder."""

from pathlib import Path

import click

from discrim.base.files import EXAMPLES, atomic_write
from discrim.base.messages import DiscrimError, Translator


def run(command: str, translator: Translator) -> None:
    folder = Path("examples")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise DiscrimError("cannot_write", path=str(folder), reason=error.strerror) from error
    for source in sorted(EXAMPLES.iterdir()):
        # A file that is already there may hold the user's changes.
        if source.is_file() and not (folder / source.name).exists():
            with atomic_write(folder / source.name) as stream:
                stream.write(source.read_bytes())
    click.echo(translator("help.examples_written", folder=str(folder)))
    click.echo(translator("help.example"))
