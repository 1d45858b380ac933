"""`discrim serve`: starts the web page and opens it."""

import threading
import webbrowser

import click

from discrim.base.messages import Translator
from discrim.web.server import serving


def run(command: str, translator: Translator, port: int | None, no_browser: bool) -> None:
    """Serve the page until Ctrl-C, and open it in the user's browser unless `no_browser`."""
    with serving(port) as (address, serve):
        click.echo(translator("page.serving", address=address))
        if not no_browser:
            # In a thread, because opening some browsers does not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve()
