"""A real HTTP server on loopback, with a private folder that goes when it does."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module

from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from discrim.base.messages import LANGUAGES, DiscrimError, Translator
from discrim.web.app import MOST_UPLOAD_BYTES, create_app
from discrim.web.jobs import JobQueue
from discrim.web.store import private_folder

_USUAL_PORT = 8765


class _Refusal(ErrorTask):  # type: ignore[misc]
    """Waitress refuses a large upload from its header alone, before the application is asked."""

    def execute(self) -> None:
        if self.request.error.code == 413:
            texts = (
                Translator(lang)("error.upload_too_large", most=MOST_UPLOAD_BYTES >> 20)
                for lang in LANGUAGES
            )
            self.request.error.body = "\n".join(texts)
        super().execute()


class _Channel(HTTPChannel):  # type: ignore[misc]
    error_task_class = _Refusal


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        raise DiscrimError("busy_port", port=port, reason=os.strerror(error.errno or 0)) from error


@contextmanager
def serving(port: int | None) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yield the page's address, and a function that serves until Ctrl-C."""
    with (
        _listener(port) as listener,
        private_folder() as folder,
        closing(JobQueue(folder)) as jobs,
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
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/", server.run
