"""Serves the application with Waitress, to this machine alone."""

import os
import shutil
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from importlib import import_module
from pathlib import Path

from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from discrim.base.console import when_window_closes
from discrim.base.messages import LANGUAGES, DiscrimError, Translator
from discrim.web.app import MOST_UPLOAD_BYTES, MOST_UPLOAD_MEGABYTES, create_app
from discrim.web.jobs import JobQueue
from discrim.web.store import private_folder

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8765
_ANY_FREE_PORT = 0


@contextmanager
def serving(port: int | None) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yield the page's address, and a function that serves until Ctrl-C.

    When the block ends or the window is closed, the jobs are stopped and every stored file is
    removed.
    """
    with (
        _listen(port) as listener,
        private_folder() as folder,
        closing(JobQueue(folder)) as jobs,
        when_window_closes(partial(_discard, jobs, folder)),
    ):
        server = create_server(
            create_app(jobs),
            sockets=[listener],
            threads=12,
            max_request_body_size=MOST_UPLOAD_BYTES + 1,
        )
        server.channel_class = _Channel
        # Matplotlib loads while the user is still choosing a file.
        threading.Thread(
            target=import_module, args=["discrim.report.charts.style"], daemon=True
        ).start()
        bound_port = listener.getsockname()[1]
        yield f"http://{_LOOPBACK}:{bound_port}/", server.run


def _discard(jobs: JobQueue, folder: Path) -> None:
    """Stop the jobs and remove the user's files, when there is no time to stop the server first.

    The folder's lock is still held, and so stays. The next server to start removes it.
    """
    jobs.close()
    shutil.rmtree(folder, ignore_errors=True)


def _listen(port: int | None) -> socket.socket:
    """Return a socket listening on the port. None means the usual one, or any if that is busy."""
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(_ANY_FREE_PORT)
        raise DiscrimError("busy_port", port=port, reason=os.strerror(error.errno or 0)) from error


class _WordedErrorTask(ErrorTask):  # type: ignore[misc]
    """Waitress's answer to a request that it refuses, with our words for too large an upload.

    Waitress refuses that from its header alone, before the application is asked, so the text is
    given in every language.
    """

    def execute(self) -> None:
        if self.request.error.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            self.request.error.body = "\n".join(
                Translator(lang)("error.upload_too_large", most=MOST_UPLOAD_MEGABYTES)
                for lang in LANGUAGES
            )
        super().execute()


class _Channel(HTTPChannel):  # type: ignore[misc]
    """A connection whose refusals are answered by `_WordedErrorTask`."""

    error_task_class = _WordedErrorTask
