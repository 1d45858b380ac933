"""Analyses that the page has asked for, and the background work that makes their products."""

from __future__ import annotations

import logging
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from discrim.analysis.analyze import analyze
from discrim.analysis.compare import compare
from discrim.analysis.contenders import COMPARED_METHODS
from discrim.analysis.predict import predict
from discrim.analysis.results import Outcome
from discrim.base import progress
from discrim.base.files import atomic_write
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.model.exports.file import write_export
from discrim.model.file import read_model
from discrim.report import outputs
from discrim.report.formats.html import as_html
from discrim.request.options import Request
from discrim.web.store import Files, Recent, Stored

# Product → what it is, and its file's ending.
PRODUCTS = {
    "view": ("view", ".html"),
    "html": ("report", ".html"),
    "docx": ("report", ".docx"),
    "xlsx": ("report", ".xlsx"),
    "json": ("report", ".json"),
    "predictions_csv": ("predictions", ".csv"),
    "predictions_xlsx": ("predictions", ".xlsx"),
    "model": ("model", ".json"),
    "sql": ("rule", ".sql"),
    "onnx": ("rule", ".onnx"),
    "parameters": ("parameters", ".csv"),
}
# An order is small, and repeats exactly, so a result that was let go is simply worked out again.
_MOST_ORDERS, _MOST_RESULTS, _MOST_RUNNING = 1000, 3, 4
# Work stops once its tab has not asked after it for so many ticks.
_TICK_SECONDS, _MOST_SILENT_TICKS = 0.25, 20
_CLOSING_SECONDS = 3


class _Cancelled(BaseException):
    pass


@dataclass
class RunningJob:
    stage: str = "page.working"  # A catalog key.
    share: float = 0.0
    file: str | None = None
    error: Message | None = None
    notices: list[Message] = field(default_factory=list)
    reports: list[dict[str, Any]] = field(default_factory=list)
    silent_ticks: int = 0
    cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    def watch(self) -> None:
        """Ticks, unlike the clock, stand still while the computer sleeps or Python is held up."""
        while not self.ended.wait(_TICK_SECONDS):
            self.silent_ticks += 1
            self.cancelled |= self.silent_ticks > _MOST_SILENT_TICKS


@dataclass(frozen=True)
class Order:
    kind: str
    request: Request
    files: Mapping[str, Stored]  # By role: "data", "model", or an option that takes a file.
    tasks: dict[tuple[str, str], RunningJob] = field(default_factory=dict)

    def run(self) -> Outcome:
        names = {role: each.name for role, each in self.files.items()}
        data = self.files["data"].path if "data" in self.files else None
        if model := self.files.get("model"):
            return predict(read_model(model.path, model.name), data, self.request, names["data"])
        return (compare if self.kind == "compare" else analyze)(data, self.request, names)


class JobQueue:
    def __init__(self, folder: Path) -> None:
        self.files = Files(folder)
        self.orders: Recent[Order] = Recent(_MOST_ORDERS)
        self._results: Recent[Outcome] = Recent(_MOST_RESULTS)
        self._running = threading.Semaphore(_MOST_RUNNING)

    def start(self, key: str, product: str, translator: Translator) -> None:
        """Begin making a product, unless it is made or under way."""
        order = self.orders[key]
        task = order.tasks.get((product, translator.lang))
        if (
            task is None
            or task.cancelled
            or task.error
            or (task.file and not self.files.get(task.file))
        ):
            task = order.tasks[product, translator.lang] = RunningJob()
            threading.Thread(
                target=self._work, args=(key, order, product, translator, task), daemon=True
            ).start()
            threading.Thread(target=task.watch, daemon=True).start()

    def close(self) -> None:
        """Stop all work, before its files go."""
        tasks = [task for order in self.orders.values() for task in list(order.tasks.values())]
        deadline = time.monotonic() + _CLOSING_SECONDS
        for task in tasks:
            task.cancelled = True
        for task in tasks:
            task.ended.wait(deadline - time.monotonic())

    def _work(
        self, key: str, order: Order, product: str, translator: Translator, task: RunningJob
    ) -> None:
        def listen(stage: str, share: float) -> None:
            if task.cancelled:
                raise _Cancelled
            task.stage, task.share = f"report.stage_{stage}", share

        try:
            with self._turn(task), progress.listening(listen):
                outcome = self._results.get(key) or order.run()
                self._results.add(outcome, key)
                self._make(outcome, order, product, translator, task)
        except _Cancelled:
            pass
        except DiscrimError as error:
            task.error = error.message
        except BaseException as error:  # A panic in a Rust library is not an `Exception`.
            task.error = None if task.cancelled else unexpected(error)
        finally:
            task.ended.set()

    @contextmanager
    def _turn(self, task: RunningJob) -> Iterator[None]:
        while not self._running.acquire(timeout=_TICK_SECONDS):
            task.stage = "page.waiting"
            if task.cancelled:
                raise _Cancelled
        try:
            task.stage = RunningJob.stage
            yield
        finally:
            self._running.release()

    def _make(
        self, outcome: Outcome, order: Order, product: str, translator: Translator, task: RunningJob
    ) -> None:
        what, suffix = PRODUCTS[product]
        source = order.files.get("data") or order.files["parameters"]
        name = f"{PurePosixPath(source.name).stem}-{translator(f'page.file_{what}')}{suffix}"
        path = self.files.fresh_path(name)
        if what == "view":
            progress.begin("write")
            with atomic_write(path) as stream:
                stream.write(as_html(outcome, translator, "fragment", previewed=True).encode())
            task.reports = _reports(outcome, translator)
        elif what == "report":
            outputs.save(outcome, translator, [path])
        elif what == "predictions":
            outputs.save(outcome, translator, predictions=path)
        elif what == "rule":
            task.notices = write_export(outcome.model, path)
        elif what == "parameters":
            shutil.copyfile(source.path, path)
            name = source.name
        else:
            task.notices = outputs.save(outcome, translator, model=path)
        task.file = self.files.keep(path, name)


def _reports(outcome: Outcome, translator: Translator) -> list[dict[str, Any]]:
    """The rows of a comparison that can be analysed in full, with the options for that."""
    compared = outcome.tables["comparison"]["method"] if "comparison" in outcome.results else ()
    return [
        {"name": translator(f"report.contender_{name}"), "method": method, "options": options}
        for name in compared
        if name not in outcome.skipped
        for method, options in [map(vars(COMPARED_METHODS[name]).get, ("method", "options"))]
        if method
    ]


def unexpected(error: BaseException) -> Message:
    if isinstance(error, MemoryError):
        return Message("error.out_of_memory")
    logging.getLogger("discrim").error("unexpected failure", exc_info=error)
    return Message("error.unexpected", {"kind": type(error).__name__})
