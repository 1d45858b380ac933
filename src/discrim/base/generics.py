"""Reads the type that a class gave to its generic base, so that it need not be stated twice."""

from typing import Any, get_args


def type_argument(cls: type[Any]) -> type[Any] | None:
    """Return `B` for a class declared as `class A(Base[B])`, and None if it names no class."""
    for base in vars(cls).get("__orig_bases__", ()):
        for argument in get_args(base):
            if isinstance(argument, type):
                return argument
    return None
