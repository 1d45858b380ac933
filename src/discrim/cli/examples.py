"""`discrim examples`: copies the example data to the current folder."""

from pathlib import Path

import click

from discrim.base.files import EXAMPLES, atomic_write
from discrim.base.messages import DiscrimError, Translator


def run(command: str, translator: Translator) -> None:
    """Copy each example that is not yet in ./examples, and print a command to try."""
    folder = Path("examples")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise DiscrimError("cannot_write", path=str(folder), reason=error.strerror) from error
    for source in sorted(EXAMPLES.iterdir()):
        destination = folder / source.name
        # A file that is already there may hold the user's changes.
        if source.is_file() and not destination.exists():
            with atomic_write(destination) as stream:
                stream.write(source.read_bytes())
    click.echo(translator("help.examples_written", folder=str(folder)))
    click.echo(translator("help.example"))
