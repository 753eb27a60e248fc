"""Whether kernels are being compiled, and a clock that stands still meanwhile.

Compiling happens once, and takes as long for any data. So it says nothing of the pace of the work that is left.
"""

import threading
import time
from collections.abc import Callable

from numba.core import event

STAGE = "Compiling the kernels, which happens only once"
BETWEEN_KERNELS = 0.3  # seconds; a shorter gap between two kernels still counts as compiling


class Stopwatch(event.Listener):
    """Adds up the time in which any thread is between the start and the end of one of numba's events."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._depth, self._total, self._changed = 0, 0.0, -float("inf")

    def on_start(self, _: event.Event) -> None:
        self._step(1)

    def on_end(self, _: event.Event) -> None:
        self._step(-1)

    def _step(self, change: int) -> None:
        with self._lock:
            now = self._clock()
            self._total += now - self._changed if self._depth else 0
            self._depth, self._changed = max(self._depth + change, 0), now

    def ran_lately(self) -> bool:
        """Whether an event is under way, or ended less than BETWEEN_KERNELS ago."""
        return self._depth > 0 or self._clock() - self._changed < BETWEEN_KERNELS

    def time_outside(self) -> float:
        """The clock's time, less all that was spent inside the events."""
        with self._lock:
            return (self._changed if self._depth else self._clock()) - self._total


_compiling, _preparing = Stopwatch(), Stopwatch()
event.register("numba:compile", _compiling)
# numba also holds this lock while it loads a cached kernel, or waits for the process that compiles one.
event.register("numba:compiler_lock", _preparing)

is_under_way = _compiling.ran_lately
clock = _preparing.time_outside
