"""The analyses that the page has asked for, and the background work that makes their files.

An *order* is a command with its options and files. A *product* is a file that can be made from
the order's outcome, such as a report or the saved model. A *job* makes one product in one
language, in a thread of its own.
"""

from __future__ import annotations

import logging
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from discrim.analysis.analyze import analyze
from discrim.analysis.compare import compare
from discrim.analysis.contenders import COMPARED_METHODS
from discrim.analysis.predict import predict
from discrim.analysis.results import Comparison, Outcome
from discrim.base import progress
from discrim.base.files import atomic_write
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.model.exports.file import write_export
from discrim.model.file import read_model
from discrim.report import outputs
from discrim.report.formats.html import as_html
from discrim.request.options import Request
from discrim.web.store import FileStore, RecentItems, StoredFile
from discrim.web.wording import Json


class Product(NamedTuple):
    """A kind of file that the page can ask for."""

    content: str  # What it holds. The catalog's `file_<content>` goes into the file's name.
    suffix: str


PRODUCTS = {
    "view": Product("view", ".html"),  # The report as the page itself shows it.
    "html": Product("report", ".html"),
    "docx": Product("report", ".docx"),
    "xlsx": Product("report", ".xlsx"),
    "json": Product("report", ".json"),
    "predictions_csv": Product("predictions", ".csv"),
    "predictions_xlsx": Product("predictions", ".xlsx"),
    "model": Product("model", ".json"),
    "sql": Product("rule", ".sql"),
    "onnx": Product("rule", ".onnx"),
    "parameters": Product("parameters", ".csv"),
}

# An order is small, and repeats exactly, so a result that was let go is simply worked out again.
_MOST_ORDERS = 1000
_MOST_RESULTS = 3
_MOST_RUNNING = 4  # Further jobs wait their turn.
# A job stops once its tab has not asked after it for so many ticks.
_TICK_SECONDS = 0.25
_MOST_SILENT_TICKS = 20
_CLOSING_SECONDS = 3  # How long a server that is closing waits for its jobs to stop.

_WORKING = "page.working"
_WAITING = "page.waiting"


class _Cancelled(BaseException):
    """Unwinds a cancelled job. It is no `Exception`, so that no handler on the way catches it."""


@dataclass
class Job:
    """The state of the making of one product. Its thread writes it, and the page polls it."""

    stage: str = _WORKING  # The catalog's key for what is being done.
    share: float = 0.0  # How much of that stage is done, from 0 to 1.
    file_key: str | None = None  # The stored product's, once it is made.
    error: Message | None = None
    notices: list[Message] = field(default_factory=list)  # What to know about the product.
    full_reports: list[Json] = field(default_factory=list)  # What a comparison can lead on to.
    silent_ticks: int = 0  # Since the page last asked after it.
    cancelled: bool = False  # Once set, the work stops at its next checkpoint.
    ended: threading.Event = field(default_factory=threading.Event)

    def keep_alive(self) -> None:
        """Note that the page has asked after the job, and so still wants it."""
        self.silent_ticks = 0

    def cancel_if_abandoned(self) -> None:
        """Watch the job until it ends, and cancel it if the page falls silent.

        Silence is counted in ticks because they, unlike the clock, stand still while the computer
        sleeps or Python is held up.
        """
        while not self.ended.wait(_TICK_SECONDS):
            self.silent_ticks += 1
            if self.silent_ticks > _MOST_SILENT_TICKS:
                self.cancelled = True

    def record_progress(self, stage: str, share: float) -> None:
        """Record how far the work has come, or stop it if the job has been cancelled."""
        if self.cancelled:
            raise _Cancelled
        self.stage = f"report.stage_{stage}"
        self.share = share


@dataclass(frozen=True)
class Order:
    """All that is needed to run one analysis, and the jobs that have been started for it."""

    command: str  # "analyze", "compare" or "predict"
    request: Request
    files: Mapping[str, StoredFile]  # By role: "data", "model", or an option that takes a file.
    jobs: dict[tuple[str, str], Job] = field(default_factory=dict)  # By product and language.

    def run(self) -> Outcome:
        """Run the command, and return its outcome, which calls the files by the user's names."""
        names = {role: stored.name for role, stored in self.files.items()}
        data = self.files["data"].path if "data" in self.files else None
        if self.command == "predict":
            model = read_model(self.files["model"].path, names["model"])
            return predict(model, data, self.request, names["data"])
        if self.command == "compare":
            return compare(data, self.request, names)
        return analyze(data, self.request, names)


class JobQueue:
    """The server's whole state: its files, which lie in `folder`, its orders, and their jobs."""

    def __init__(self, folder: Path) -> None:
        self.files = FileStore(folder)
        self.orders: RecentItems[Order] = RecentItems(_MOST_ORDERS)
        self._results: RecentItems[Outcome] = RecentItems(_MOST_RESULTS)  # By their orders' keys.
        self._running = threading.Semaphore(_MOST_RUNNING)

    def start(self, order_key: str, product: str, translator: Translator) -> None:
        """Begin making a product, unless it is made or under way."""
        order = self.orders[order_key]
        earlier = order.jobs.get((product, translator.lang))
        if earlier is not None and self._is_made_or_under_way(earlier):
            return
        job = Job()
        order.jobs[product, translator.lang] = job
        arguments = (job, order_key, order, PRODUCTS[product], translator)
        threading.Thread(target=self._work, args=arguments, daemon=True).start()
        threading.Thread(target=job.cancel_if_abandoned, daemon=True).start()

    def close(self) -> None:
        """Cancel every job, and wait briefly for them to stop, since their files are to go."""
        # The inner list is a copy, since a request may still add a job.
        jobs = [job for order in self.orders.values() for job in list(order.jobs.values())]
        deadline = time.monotonic() + _CLOSING_SECONDS
        for job in jobs:
            job.cancelled = True
        for job in jobs:
            job.ended.wait(deadline - time.monotonic())

    def _is_made_or_under_way(self, job: Job) -> bool:
        """Return whether the job is still at work, or has made a file that is still stored."""
        if job.cancelled or job.error:
            return False
        return job.file_key is None or self.files.get(job.file_key) is not None

    def _work(
        self, job: Job, order_key: str, order: Order, product: Product, translator: Translator
    ) -> None:
        """Do a job in its own thread, and leave in `job` its file or the reason for having none."""
        try:
            with self._turn(job), progress.listening(job.record_progress):
                outcome = self._results.get(order_key)
                if outcome is None:
                    outcome = order.run()
                self._results.add(outcome, order_key)
                self._make_product(job, order, outcome, product, translator)
        except _Cancelled:
            pass
        except DiscrimError as error:
            job.error = error.message
        except BaseException as error:  # A panic in a Rust library is not an `Exception`.
            if not job.cancelled:
                job.error = unexpected_failure(error)
        finally:
            job.ended.set()

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        """Wait for a place among the running jobs, and hold it for the block."""
        while not self._running.acquire(timeout=_TICK_SECONDS):
            job.stage = _WAITING
            if job.cancelled:
                raise _Cancelled
        try:
            job.stage = _WORKING
            yield
        finally:
            self._running.release()

    def _make_product(
        self, job: Job, order: Order, outcome: Outcome, product: Product, translator: Translator
    ) -> None:
        """Store the product as a file that is named after the order's, and give `job` its key."""
        source = order.files.get("data") or order.files["parameters"]
        content_name = translator(f"page.file_{product.content}")
        name = f"{PurePosixPath(source.name).stem}-{content_name}{product.suffix}"
        path = self.files.fresh_path(name)
        if product.content == "view":
            progress.begin("write")
            with atomic_write(path) as stream:
                stream.write(as_html(outcome, translator, "fragment", previewed=True).encode())
            job.full_reports = _full_reports(outcome, translator)
        elif product.content == "report":
            outputs.save(outcome, translator, reports=[path])
        elif product.content == "predictions":
            outputs.save(outcome, translator, predictions=path)
        elif product.content == "model":
            job.notices = outputs.save(outcome, translator, model=path)
        elif product.content == "rule":
            job.notices = write_export(outcome.model, path)
        else:  # The sheet of parameters, just as it was stored.
            shutil.copyfile(source.path, path)
            name = source.name
        job.file_key = self.files.keep(path, name)


def _full_reports(outcome: Outcome, translator: Translator) -> list[Json]:
    """Return the rows of a comparison that can be analysed in full, with the options for that."""
    if not isinstance(outcome, Comparison) or outcome.titles:
        return []
    reports = []
    for name in outcome.tables["comparison"]["method"]:
        compared = COMPARED_METHODS[name]
        # scikit-learn's reference classifiers are no method of ours, and have no report.
        if name in outcome.skipped or compared.method is None:
            continue
        title = translator(f"report.contender_{name}")
        options = dict(compared.options)
        reports.append({"name": title, "method": compared.method, "options": options})
    return reports


def unexpected_failure(error: BaseException) -> Message:
    """Return the message for a failure that is no refusal. Any but lack of memory is logged."""
    if isinstance(error, MemoryError):
        return Message("error.out_of_memory")
    logging.getLogger("discrim").error("unexpected failure", exc_info=error)
    return Message("error.unexpected", {"kind": type(error).__name__})
