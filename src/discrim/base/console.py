"""Clearing up when the user closes a console window on Windows.

Other systems send SIGHUP, which can unwind the program. Windows calls the process's handlers in a
new thread and ends the process as soon as one returns, so a signal handler never gets to run.
https://learn.microsoft.com/windows/console/handlerroutine
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# The events CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT and CTRL_SHUTDOWN_EVENT.
_FINAL_EVENTS = (2, 5, 6)


@contextmanager
def when_window_closes(clear_up: Callable[[], None]) -> Iterator[None]:
    """Call `clear_up` if Windows is about to end the process during the block.

    It is called in another thread, and has five seconds. On other systems it is never called.
    """

    def handle(event: int) -> bool:
        if event in _FINAL_EVENTS:
            clear_up()
        return False  # The event goes on to the other handlers, such as Python's for Ctrl-C.

    if sys.platform == "win32":
        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)(handle)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)
    else:
        yield
