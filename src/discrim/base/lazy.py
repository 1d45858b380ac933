"""A cached attribute with no lock.

Before Python 3.12, `functools.cached_property` has one lock for all instances, so threads that
factor different matrices would take turns.
"""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

T = TypeVar("T")


class lazy(Generic[T]):
    """A decorator that makes a method an attribute, computed when it is first read.

    It works on frozen dataclasses. Two threads that read it at once may both compute it.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...

    def __get__(self, instance: object, owner: type | None = None) -> Self | T:
        if instance is None:
            return self
        value = self._compute(instance)
        # The instance's own entry hides this descriptor, so later reads cost no call.
        instance.__dict__[self._compute.__name__] = value
        return value
