"""`discrim serve`: starts the web page and opens it."""

import threading
import webbrowser

import click

from discrim.base.messages import Translator
from discrim.web.server import serving


def run(command: str, translator: Translator, port: int | None, no_browser: bool) -> None:
    with serving(port) as (address, serve):
        click.echo(translator("page.serving", address=address))
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve()
