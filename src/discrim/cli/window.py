"""What a double-click starts in the Windows download: the page, and a window that says it runs.

A user has one such page at a time. Its process holds the lock `running` in the user's own folder,
and has written its address beside it. A lock ends with its process, so an address that was left
behind is never believed, and no port is probed to see what answers there. The lock `starting`
makes double-clicks take turns, so that none finds a page that has no address yet.
"""

import sqlite3
import sys
import threading
import traceback
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import click

from discrim.base.messages import DiscrimError, Translator, locale_language
from discrim.base.own_folder import own_folder
from discrim.cli.main import prepare_process

# A first start can be this slow while an antivirus program reads each new file.
_LONGEST_START_SECONDS = 180


def main() -> int:
    """Open the page, and return the exit status. The launcher pauses unless that is 0."""
    prepare_process()
    translator = Translator(locale_language(), "command")
    try:
        _open_page(translator, own_folder())
    except KeyboardInterrupt:
        return 0
    except DiscrimError as error:
        click.echo(translator.say(error.message), err=True)
        return 1
    except Exception as error:
        traceback.print_exc()  # For a bug report. The plain words come last, where they are seen.
        click.echo("\n" + translator("error.cannot_start", reason=str(error)), err=True)
        return 1
    return 0


def _open_page(translator: Translator, folder: Path) -> None:
    """Open the user's running page if there is one. Otherwise serve one, until it is stopped."""
    click.echo(translator("page.window_starting"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as while_running:
        address, serve = _find_or_start_page(folder, while_running)
        # The page would otherwise take the browser's language, which need not be the system's.
        link = f"{address}?lang={translator.lang}"
        if serve is None:
            click.echo(translator("page.window_running_already", address=address))
            webbrowser.open(link)
            return
        click.echo("\n" + translator("page.window_running", address=address))
        # In a thread, because opening some browsers does not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        serve()


def _find_or_start_page(
    folder: Path, while_running: ExitStack
) -> tuple[str, Callable[[], None] | None]:
    """Return the page's address, and the function that serves it, or None if it is served already.

    A new page's lock and server last as long as `while_running`.
    """
    record = folder / "address"
    with ExitStack() as while_starting:
        if not _take_lock(folder / "starting", while_starting, _LONGEST_START_SECONDS):
            raise DiscrimError("another_window_stuck")
        if not _take_lock(folder / "running", while_running, patience_seconds=0):
            return record.read_text(encoding="ascii"), None

        from discrim.web.server import serving  # Here, since it is most of the time to start.

        address, serve = while_running.enter_context(serving(port=None))
        record.write_text(address, encoding="ascii")
        return address, serve


def _take_lock(path: Path, holder: ExitStack, patience_seconds: float) -> bool:
    """Lock the file until `holder` ends, and return whether that could be done in time.

    The file is an empty SQLite database, which gives such a lock on every system.
    """
    database = holder.enter_context(closing(sqlite3.connect(path, timeout=patience_seconds)))
    try:
        database.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
