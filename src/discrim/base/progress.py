"""Report the progress of long work to an interface, which may stop it.

The work names its stage with `begin`, and loops with `tracked`. An interface watches with
`listening`, and stops the work by raising an exception from its listener. The state is held in
context variables, so analyses on different threads do not mix.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# It is called with the name of the stage and the share of it that is done, from 0 to 1.
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_stage_and_share: ContextVar[tuple[str, float]] = ContextVar("position", default=("read", 0.0))
_in_tracked_loop: ContextVar[bool] = ContextVar("tracking", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, share_done)` as the work in the block goes on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def begin(stage: str) -> None:
    """Start a new stage, with none of it done, and tell the listener."""
    _stage_and_share.set((stage, 0.0))
    _in_tracked_loop.set(False)
    checkpoint()


def checkpoint() -> None:
    """Tell the listener, if there is one, where the work stands. It may raise to stop the work."""
    listener = _listener.get()
    if listener is not None:
        listener(*_stage_and_share.get())


def tracked(items: Iterable[T], total: int) -> Iterator[T]:
    """Yield the `total` items, with a checkpoint before each.

    When tracked loops are nested, only the outermost advances the share of the stage that is done.
    """
    is_nested = _in_tracked_loop.get()
    _in_tracked_loop.set(True)
    try:
        for n_done, item in enumerate(items):
            if not is_nested:
                stage, _ = _stage_and_share.get()
                _stage_and_share.set((stage, n_done / total))
            checkpoint()
            yield item
    finally:
        _in_tracked_loop.set(is_nested)
