import threading

import numpy as np
import pytest
import threadpoolctl
from support import blobs

import discrim
from discrim.base import threads


def counts():
    """As BLAS itself has them."""
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    return {each.get_num_threads() for each in libraries if "numpy" in each.filepath}


@pytest.fixture(autouse=True)
def three_threads():
    """Whatever the machine has, so that a limit of one shows. Set from a thread that then ends."""

    def set_to(count):
        setter = threading.Thread(target=threadpoolctl.threadpool_limits, args=(count, "blas"))
        setter.start()
        setter.join()

    if not (before := counts()):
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


@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize("entering", [1, -1])
@pytest.mark.parametrize("leaving", [1, -1])
def test_a_users_limit_that_overlaps_ours_leaves_no_trace(limit, entering, leaving):
    contexts = [threads._limit.held, lambda: threadpoolctl.threadpool_limits(limit)]
    for block in [Block(context) for context in contexts[::entering]][::leaving]:
        block.leave()
    assert counts() == {3}
