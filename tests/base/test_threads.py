import subprocess
import sys
import threading

import numpy as np
import pytest
import threadpoolctl
from support import blobs

import discrim
from discrim.base import threads


def counts():
    """Return the thread counts of NumPy's BLAS libraries."""
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    return {library.get_num_threads() for library in libraries if "numpy" in library.filepath}


def set_to(count):
    """Set BLAS's count from a thread that then ends, so that no thread keeps control of it."""
    setter = threading.Thread(target=threadpoolctl.threadpool_limits, args=(count, "blas"))
    setter.start()
    setter.join()


@pytest.fixture(autouse=True)
def three_threads():
    """Give BLAS three threads whatever the machine has, so that a limit of one shows."""
    before = counts()
    if not before:
        pytest.skip("threadpoolctl does not know this BLAS")
    set_to(3)
    assert counts() == {3}
    yield
    set_to(min(before))


def test_blas_has_one_thread_while_ours_run():
    assert threads.parallel_map(lambda _: counts(), [1, 2]) == [{1}, {1}]
    assert counts() == {3}


def test_blas_threads_come_back_after_errors_and_concurrent_fits():
    X, y = blobs(200_000)
    spoilt = X.copy()
    spoilt[-1, 2] = np.nan
    model = discrim.LinearDiscriminant().fit(X, y)
    with pytest.raises(discrim.DiscrimError, match=r"'x2' has NaN.* 199999"):
        model.predict(spoilt)
    fits = [
        threading.Thread(target=discrim.LinearDiscriminant().fit, args=(X, y)) for _ in range(4)
    ]
    for action in ("start", "join"):
        for fit in fits:
            getattr(fit, action)()
    assert counts() == {3}


class Block(threading.Thread):
    """A `with` block on its own thread, which is entered and left when the test says."""

    def __init__(self, context):
        super().__init__(daemon=True)
        self.context, self.entered, self.may_leave = context, threading.Event(), threading.Event()
        self.start()
        self.entered.wait()

    def run(self):
        with self.context():
            self.entered.set()
            self.may_leave.wait()

    def leave(self):
        self.may_leave.set()
        self.join()


def users_block(limit):
    return Block(lambda: threadpoolctl.threadpool_limits(limit))


@pytest.mark.parametrize("limit", [1, 2])
def test_a_users_limit_around_ours_binds_us_and_leaves_no_trace(limit):
    users = users_block(limit)
    with threads.blas_at_rest() as allowed:
        assert allowed <= limit
    assert counts() == {limit}
    users.leave()
    assert counts() == {3}


@pytest.mark.parametrize("limit", [1, 2])
def test_a_users_limit_within_ours_leaves_no_trace(limit):
    with threads.blas_at_rest():
        users_block(limit).leave()
    assert counts() == {3}


@pytest.mark.parametrize("limit", [1, 2])
def test_a_users_limit_that_ends_during_ours_leaves_no_trace(limit):
    users = users_block(limit)
    with threads.blas_at_rest():
        users.leave()
    assert counts() == {3}


def test_a_users_limit_that_begins_during_ours_and_outlasts_it_restores_one_thread():
    """This is the one unsafe order, which docs/large-data.md describes with its remedy."""
    with threads.blas_at_rest():
        users = users_block(2)
    assert counts() == {2}
    users.leave()
    assert counts() == {1}
    set_to(3)
    assert threads.parallel_map(lambda _: counts(), [1, 2]) == [{1}, {1}]
    assert counts() == {3}


def test_a_threaded_fit_leaves_threadpoolctls_classes_untouched():
    """A fresh process is needed, to see the classes before discrim is imported."""
    script = """
import threading, numpy as np, threadpoolctl

def attributes():
    base = threadpoolctl.LibController
    classes = [base, *base.__subclasses__(), threadpoolctl.ThreadpoolController]
    return [dict(vars(cls)) for cls in classes]

threadpoolctl.threadpool_info()
before = attributes()
import discrim
X = np.random.default_rng(0).normal(size=(100_000, 8))
discrim.LinearDiscriminant().fit(X, X[:, 0] > 0)
assert any(thread.name.startswith("discrim") for thread in threading.enumerate())
assert attributes() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
