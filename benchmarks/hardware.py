"""This machine's accelerator and cores: python benchmarks/run.py hardware

The device is the accelerator that PyTorch finds. Without one it is the CPU, which runs the same
code but says nothing of a card's speed.
"""

import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from unittest import mock

import numpy as np
import sklearn
from measuring import Row, agreeing, best, classes, versus
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_info, threadpool_limits

import discrim

SHAPES = [(1_000_000, 50, 10), (100_000, 384, 10)]
RULES = {"linear": discrim.LinearDiscriminant, "quadratic": discrim.QuadraticDiscriminant}
OPERATIONS = ("fit", "predict", "predict_proba")
# The quadratic rule costs so much more for each row that it predicts only one in so many.
QUADRATIC_STRIDE = 5
# Our two paths differ only in the order of their sums. The peer divides the scatter by n, where we
# divide by n − k, and it keeps single precision.
OWN_TOLERANCE = 1e-6
PEER_TOLERANCE = 2e-3


def hardware():
    """This machine's accelerator, and its cores from one to all"""
    if find_spec("torch") is None:
        yield Row("the device", "skipped: no PyTorch")
    else:
        # scikit-learn's array API path needs this to be set before SciPy is imported. A process of
        # its own also keeps PyTorch's threads away from the other timings.
        with (
            mock.patch.dict(os.environ, SCIPY_ARRAY_API="1"),
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            yield from process.submit(device_rows).result()
    yield from core_rows()


class TorchDevice:
    """PyTorch's accelerator, or else its CPU."""

    def __init__(self):
        import torch

        self.torch = torch
        found = torch.accelerator.current_accelerator(check_available=True)
        self.place = found or torch.device("cpu")
        self.name = torch.cuda.get_device_name() if self.place.type == "cuda" else self.place.type
        # Apple's GPUs have no double precision.
        self.dtypes = [np.float32] if self.place.type == "mps" else [np.float32, np.float64]

    def put(self, values):
        """Return a copy on the device. The CPU copies too, so that it also pays for a transfer."""
        return self.torch.from_numpy(values).to(self.place, copy=True)

    def seconds(self, work):
        """Return the best time of `work`, until the device has done all that it was given."""

        def finished():
            work()
            if self.place.type != "cpu":
                self.torch.accelerator.synchronize()

        finished()  # The first call also loads the device's kernels.
        return best(finished, least=2)


def device_rows():
    """Return the lines and rows for the device."""
    warnings.simplefilter("ignore")
    device = TorchDevice()
    rows = [
        f"The device is PyTorch {device.torch.__version__}'s `{device.name}`. Times on it are warm,"
        " and last until it has finished. We compute in double precision, and scikit-learn in that"
        " of X. Its array API path has only the linear rule, by the `svd` solver."
    ]
    for shape in SHAPES:
        X, y = classes(*shape)
        for dtype in device.dtypes:
            case = f"{shape[0]:,} × {shape[1]} {dtype.__name__}"
            rows += against_scikit_learn(device, X.astype(dtype), y, case)
            for name in RULES:
                rows += against_our_cpu_path(device, X.astype(dtype), y, case, name)
    return rows


def against_scikit_learn(device, X, y, case):
    """Yield the linear rule's rows for data that lies on the device, where the results stay."""
    X = device.put(X)
    y = device.put(y)
    ours = discrim.LinearDiscriminant()
    peer = LinearDiscriminantAnalysis(solver="svd")
    with sklearn.config_context(array_api_dispatch=True):
        check_agreement(ours.fit(X, y), X, peer.fit(X, y), X, PEER_TOLERANCE)
        for operation in OPERATIONS:
            arguments = (X, y) if operation == "fit" else (X,)
            yield versus(
                f"linear {operation}, {case} on the device, against scikit-learn there",
                device.seconds(partial(getattr(ours, operation), *arguments)),
                device.seconds(partial(getattr(peer, operation), *arguments)),
            )


def against_our_cpu_path(device, X, y, case, name):
    """Yield a rule's rows against our CPU path, without transfers and with them."""
    new = rows_to_predict(name, X)
    on_device = RULES[name]().fit(device.put(X), device.put(y))
    on_cpu = RULES[name]().fit(X, y)
    check_agreement(on_device, device.put(new), on_cpu, new, OWN_TOLERANCE)
    for operation in OPERATIONS:
        arguments = (X, y) if operation == "fit" else (new,)
        method = getattr(on_device, operation)
        cpu_seconds = best(partial(getattr(on_cpu, operation), *arguments))
        yield versus(
            f"{name} {operation}, {case} on the device, against our CPU path",
            device.seconds(partial(method, *map(device.put, arguments))),
            cpu_seconds,
        )
        yield versus(
            "the same, with the transfers there and back",
            device.seconds(partial(with_transfers, device, method, arguments)),
            cpu_seconds,
        )


def rows_to_predict(name, X):
    return X if name == "linear" else X[: len(X) // QUADRATIC_STRIDE]


def with_transfers(device, method, arguments):
    """Call a method on copies of NumPy arrays on the device, and fetch its result."""
    return on_host(method(*map(device.put, arguments)))


def on_host(result):
    return result.cpu().numpy() if hasattr(result, "cpu") else result


def check_agreement(model, X, other, other_X, tolerance):
    """Raise unless two fitted models give the same classes and posteriors, each on its own X."""
    agreeing(on_host(model.predict(X)), on_host(other.predict(other_X)))
    np.testing.assert_allclose(
        on_host(model.predict_proba(X)), on_host(other.predict_proba(other_X)), atol=tolerance
    )


def thread_counts():
    """Return 1, 2, 4, … and the number of threads that BLAS is allowed, which we follow."""
    allowed = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    most = min(allowed, default=os.cpu_count())
    return sorted({2**power for power in range(most.bit_length())} | {most})


def core_rows():
    """Yield the rows for each number of threads, against one thread."""
    counts = thread_counts()
    if len(counts) == 1:
        yield Row("the cores", "skipped: only one thread is allowed")
        return
    for shape in SHAPES:
        X, y = classes(*shape)
        for name, rule in RULES.items():
            model = rule().fit(X, y)
            for operation in OPERATIONS:
                arguments = (X, y) if operation == "fit" else (rows_to_predict(name, X),)
                seconds = seconds_by_threads(partial(getattr(model, operation), *arguments), counts)
                case = f"{name} {operation}, {shape[0]:,} × {shape[1]}"
                for count in counts[1:]:
                    yield versus(f"{case}, {count} threads against one", seconds[count], seconds[1])


def seconds_by_threads(work, counts):
    """Return the best time for each number of threads.

    Each is timed before and after the others, so that none gains by a kernel loaded meanwhile.
    """
    seconds = dict.fromkeys(counts, np.inf)
    for count in [*counts, *reversed(counts)]:
        with threadpool_limits(count):
            seconds[count] = min(seconds[count], best(work, budget=0.3, least=2))
    return seconds
