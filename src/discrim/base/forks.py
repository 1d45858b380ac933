"""Refuses work with polars in a forked child, where it would hang."""

import functools
import os

from discrim.base.messages import DiscrimError

# Returns the id of the process in which it was first called, even in a forked child.
_first_process_id = functools.cache(os.getpid)


def refuse_after_fork() -> None:
    """Refuse to go on in a process that was forked after its parent had read a table.

    Polars's threads do not survive a fork, and the child would wait for them for ever. So each way
    into polars calls this first: reading a table or a column of text, and making a report.
    """
    if _first_process_id() != os.getpid():
        raise DiscrimError("forked")
