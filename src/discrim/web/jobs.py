"""The analyses that the page has asked for, and the background work that makes their files.

An *order* is a command with its options and files. A *product* is a file that can be made from
the order's outcome, such as a report or the saved model. A *job* makes one product in one
language, in a thread of its own.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from discrim.analysis.results import Outcome
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.model.model import Model
from discrim.web.earlier import Analysed
from discrim.web.orders import Order
from discrim.web.problems import describe_problem
from discrim.web.products import PRODUCTS, Product, describe_result, file_name, write_product
from discrim.web.store import FileStore, RecentItems
from discrim.web.wording import Json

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

    product: Product
    translator: Translator
    settings: Mapping[str, Any]  # The product's own, such as the table that SQL is to read.
    stage: str = _WORKING  # The catalog's key for what is being done.
    share: float = 0.0  # How much of that stage is done, from 0 to 1.
    file_key: str | None = None  # The stored product's, once it is made.
    problem: Json | None = None  # Why there is no product, as the page shows that.
    notices: list[Message] = field(default_factory=list)  # What to know about the product.
    about: Json = field(default_factory=dict)  # What the page shows around its view of a report.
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


@dataclass
class PlacedOrder:
    """An order, and what has come of it."""

    order: Order
    jobs: dict[tuple[str, str], Job] = field(default_factory=dict)  # By product and language.
    analysed: Analysed | None = None  # If it is an analysis of a table, and has been run.


class JobQueue:
    """The server's whole state: its files, which lie in `folder`, its orders, and their jobs."""

    def __init__(self, folder: Path) -> None:
        self.files = FileStore(folder)
        self.orders: RecentItems[PlacedOrder] = RecentItems(_MOST_ORDERS)
        self._results: RecentItems[Outcome | Model] = RecentItems(_MOST_RESULTS)
        self._running = threading.Semaphore(_MOST_RUNNING)

    def start(
        self, order_key: str, product: str, settings: Mapping[str, Any], translator: Translator
    ) -> None:
        """Begin making a product, unless it is made or under way with these settings."""
        placed = self.orders[order_key]
        earlier = placed.jobs.get((product, translator.lang))
        if earlier and earlier.settings == settings and self._is_made_or_under_way(earlier):
            return
        job = Job(PRODUCTS[product], translator, settings)
        placed.jobs[product, translator.lang] = job
        threading.Thread(target=self._work, args=(job, order_key, placed), daemon=True).start()
        threading.Thread(target=job.cancel_if_abandoned, daemon=True).start()

    def held_result(self, order_key: str, translator: Translator) -> Outcome | Model | None:
        """Return an order's result if it is still in memory, and otherwise None."""
        placed = self.orders.get(order_key)
        if placed is None:
            return None
        return self._results.get(_result_key(order_key, placed.order, translator))

    def close(self) -> None:
        """Cancel every job, and wait briefly for them to stop, since their files are to go."""
        # The inner list is a copy, since a request may still add a job.
        jobs = [job for placed in self.orders.values() for job in list(placed.jobs.values())]
        deadline = time.monotonic() + _CLOSING_SECONDS
        for job in jobs:
            job.cancelled = True
        for job in jobs:
            job.ended.wait(deadline - time.monotonic())

    def _is_made_or_under_way(self, job: Job) -> bool:
        """Return whether the job is still at work, or has made a file that is still stored."""
        if job.cancelled or job.problem:
            return False
        return job.file_key is None or self.files.get(job.file_key) is not None

    def _work(self, job: Job, order_key: str, placed: PlacedOrder) -> None:
        """Do a job in its own thread, and leave in `job` its file or the reason for having none."""
        try:
            with self._turn(job), progress.listening(job.record_progress):
                self._make_product(job, order_key, placed)
        except _Cancelled:
            pass
        except BaseException as error:  # A panic in a Rust library is not an `Exception`.
            if not job.cancelled:
                job.problem = describe_problem(unexpected_failure(error), job.translator)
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

    def _make_product(self, job: Job, order_key: str, placed: PlacedOrder) -> None:
        """Store the job's product and give `job` its key, or else give it the refusal."""
        order = placed.order
        translator = job.translator
        name = file_name(order, job.product, translator)
        path = self.files.fresh_path(name)
        try:
            result = self.held_result(order_key, translator) or order.run(translator)
            self._results.add(result, _result_key(order_key, order, translator))
            job.notices = write_product(order, result, job.product, job.settings, path, translator)
        except DiscrimError as error:
            job.problem = describe_problem(error.message, translator, order.asked())
            return
        if isinstance(result, Outcome) and result.kind == "analyze":
            placed.analysed = Analysed.of(order, result)
        if isinstance(result, Outcome) and job.product.content == "view":
            job.about = describe_result(order, result, translator)
        job.file_key = self.files.keep(path, name)


def _result_key(order_key: str, order: Order, translator: Translator) -> str:
    """Return the key of a result. It quotes its files' names, which may depend on the language."""
    return f"{order_key} {order.names(translator)}"


def unexpected_failure(error: BaseException) -> Message:
    """Return the message for a failure that is no refusal. Any but lack of memory is logged."""
    if isinstance(error, MemoryError):
        return Message("error.out_of_memory")
    logging.getLogger("discrim").error("unexpected failure", exc_info=error)
    return Message("error.unexpected", {"kind": type(error).__name__})
