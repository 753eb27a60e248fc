"""Runs a page's computations on worker threads. A newer request replaces an older one, and results are cached."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from whichk.core import ahead
from whichk.core.errors import InputError
from whichk.core.runtime import compiling
from whichk.core.runtime.scheduler import QUICK, Cancelled, Job, JobExecutor
from whichk.core.wording import duration

T = TypeVar("T")

PROGRESS_INTERVAL = 0.15  # seconds between updates of a progress bar
LEAST_TIME_LEFT_SHOWN = 2.0  # seconds; with less than this to go, the time left is not shown
SHOW_PROGRESS_AFTER = 0.3  # seconds; shorter work gets no progress bar, which would only flash and delay the result
QUICK_FIT_GRACE = 0.5  # seconds; a quick fit younger than this may finish, so that dragging a slider shows results
CACHE_SIZE = 96  # results; the largest takes about 4 MB

log = logging.getLogger("whichk")


@dataclass(eq=False)
class _Entry:
    result: Any


class Cache:
    """The most recently used results, shared by all visitors. Only simulated data belong here.

    Pages must ask whether a result is there without computing it, which `lru_cache` alone cannot tell. So
    `lru_cache` only keeps the latest entries alive, and they are looked up through weak references.
    """

    def __init__(self, size: int = CACHE_SIZE) -> None:
        self._entries: WeakValueDictionary[Hashable, _Entry] = WeakValueDictionary()
        self._use: Callable[[_Entry], Any] = lru_cache(size)(attrgetter("result"))

    def find(self, key: Hashable) -> Any:
        """The result stored under this key, or None."""
        entry = self._entries.get(key)
        return entry and self._use(entry)

    def keep(self, key: Hashable, result: T) -> T:
        """Store a result, and return it."""
        self._entries[key] = entry = _Entry(result)
        self._use(entry)
        return result

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result stored under this key, which is computed and stored first if there is none."""
        return self.find(key) or self.keep(key, compute())


cache = Cache()


@dataclass(frozen=True)
class Step:
    """One piece of background work, and how to show its result."""

    compute: Callable[[], Any]  # on a worker thread
    show: Callable[[Any], None]  # on the server's thread, with the document locked
    rank: int = QUICK  # its priority in the scheduler
    delay: float = 0.0  # seconds without a newer request before the step starts


class Runner:
    """Runs the steps of one page's latest request, in order."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        paint: Callable[[Callable[[], None]], None],
        busy: Callable[[str, float], None],
        failed: Callable[[str], None],
    ) -> None:
        """`paint` schedules a change of the page. `busy` shows a stage and its progress, and `failed` an error."""
        self._loop, self._paint, self._busy, self._failed = loop, paint, busy, failed
        self._wanted: tuple[Step, ...] | None = None
        self._stopped = False
        self._changed = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def request(self, *steps: Step) -> None:
        """Replace the steps to be run. Safe on any thread, as newer Bokeh runs callbacks outside the server's loop."""
        self._stopped = not steps
        self._loop.call_soon_threadsafe(self._take, steps)

    def _take(self, steps: tuple[Step, ...]) -> None:
        """Make these the steps to run next. This runs on the server's loop."""
        self._wanted = steps
        self._changed.set()
        if self._task is None:
            self._task = asyncio.ensure_future(self._serve())

    def stop(self) -> None:
        self.request()

    async def _serve(self) -> None:
        """Run the requested steps in order, and switch to a newer request as soon as one comes."""
        while self._wanted is not None:
            steps, self._wanted = self._wanted, None
            self._changed.clear()
            for step in steps:
                await self._wait(step.delay)
                if self._wanted is not None or not await self._run(step):
                    break
        self._task = None

    def _still_busy(self, stage: str, fraction: float) -> None:
        if not self._stopped:  # Stop may have come while this waited to be painted
            self._busy(stage, fraction)

    async def _wait(self, seconds: float) -> None:
        """Sleep, unless a new request comes."""
        if seconds:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)

    async def _run(self, step: Step) -> bool:
        """Run one step and show its progress. Returns whether it succeeded, so that the next step may start."""
        job, began, reported_at, stage = Job(step.rank), time.monotonic(), 0.0, ""
        future = asyncio.wrap_future(JobExecutor(job).submit(step.compute))
        future.add_done_callback(lambda _: self._changed.set())
        while not future.done():
            self._changed.clear()
            await self._wait(PROGRESS_INTERVAL)
            age = time.monotonic() - began
            if self._wanted is not None and (self._stopped or step.rank != QUICK or age > QUICK_FIT_GRACE):
                job.cancel()
            if (
                age >= max(reported_at + PROGRESS_INTERVAL, SHOW_PROGRESS_AFTER)
                and not future.done()
                and not self._stopped
            ):
                reported_at = age
                is_compiling = compiling.is_under_way() or ahead.is_coming()
                before, stage = stage, compiling.STAGE if is_compiling else job.stage
                if not before == stage == compiling.STAGE:  # repeating this message would only slow the compiler
                    text, fraction = stage or "Waiting for a turn", job.fraction
                    if not is_compiling and (left := job.seconds_left()) is not None:
                        text, fraction = (
                            text + f", about {duration(left)} left" * (left > LEAST_TIME_LEFT_SHOWN),
                            age / (age + left),
                        )
                    self._paint(partial(self._still_busy, text, fraction))
        await asyncio.sleep(0)  # the future's own wake-up call must not end the next step's delay
        self._changed.clear()
        error = future.exception()
        if job.cancelled or self._stopped or isinstance(error, Cancelled):
            return False
        if error is None:
            self._paint(partial(step.show, future.result()))
        elif self._wanted is None:
            self._paint(partial(self._failed, explain(error)))
        return error is None


def explain(error: BaseException) -> str:
    """The message that a visitor sees for an error. Unexpected errors are also logged."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Try fewer individuals or SNPs."
    log.error("A computation failed", exc_info=error)
    return f"This failed with an unexpected {type(error).__name__}. The server's log has the details."
