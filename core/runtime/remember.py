"""A cached property without a lock.

On Python 3.11, `functools.cached_property` has one lock for all instances. A job that paused at a checkpoint
while holding it would leave every core to threads that wait for it.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class remembered(Generic[T]):
    """Decorate a method to make a property that is computed once. Two threads may both compute it; one result stays."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.__dict__.setdefault(self.compute.__name__, self.compute(instance))
